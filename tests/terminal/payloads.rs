//! Schemas, formats, columns, exports, masking and the pager, with the real engine behind them.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::pty::{KLANE, Pty, command};

fn with_pager(home: &Path, pager: &str, arguments: &[&str]) -> Pty {
    let mut klane = command(home, KLANE, arguments);
    klane.env("PAGER", pager);
    let mut pty = Pty::start(klane);
    pty.wait_for("shipments");
    pty
}

#[test]
fn avro_is_shown_with_its_schema_which_leads_to_its_versions() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press(":read invoices\r");
    pty.wait_for("{\"");
    pty.press("\r");
    pty.wait_for("schema invoices-value v2, id");
    pty.press("$");
    pty.wait_for("shop.Address");
    pty.wait_for("v1");
    pty.press("D");
    pty.wait_for("- invoices-value v1  + v2");
    pty.wait_for(">+ ");
}

#[test]
fn a_column_and_a_format_are_remembered_after_a_restart() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press("\r");
    pty.wait_for("the newest");
    pty.press("ccustomer.id\rF");
    pty.wait_for("not int32: it has");
    pty.press("\t");
    pty.wait_for("[key]");
    pty.wait_for("READS AS");
    pty.press("/bytes\r\r");
    pty.wait_for("The key of orders is read as bytes");
    pty.wait_for("hex 6");
    pty.press(":q\r");
    assert_eq!(pty.process.exit_code(), 0);

    let mut pty = Pty::demo(home.path());
    pty.press("\r");
    pty.wait_for("the newest");
    pty.wait_for("customer.id");
    pty.wait_for("hex 6");
}

#[test]
fn a_search_is_exported_as_csv_and_a_file_is_replaced_only_on_request() {
    let home = tempdir().unwrap();
    let file = home.path().join("hits.csv");
    fs::write(&file, "mine").unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press(":search orders.dlq @offset<3\r");
    pty.wait_for("3 matches");
    pty.press("e\x15hits.csv\tc\t\x15@offset\r");
    pty.wait_for("Overwrite it?");
    assert_eq!(fs::read_to_string(&file).unwrap(), "mine");
    pty.press("y");
    pty.wait_for("Exported 3 records");
    assert_eq!(fs::read_to_string(&file).unwrap(), "offset\n0\n1\n2\n");
}

#[test]
fn the_pager_has_the_keyboard_until_it_ends() {
    let home = tempdir().unwrap();
    let pager = "cat >paged; echo 'pager waits'; read line </dev/tty; echo \"$line\" >typed";
    let mut pty = with_pager(home.path(), pager, &["demo"]);
    pty.press("\r");
    pty.wait_for("the newest");
    pty.press("v");
    pty.wait_for("pager waits");
    pty.press("qqq\r");
    pty.wait_for("the newest");
    assert_eq!(fs::read_to_string(home.path().join("typed")).unwrap(), "qqq\n");
    serde_json::from_slice::<serde_json::Value>(&fs::read(home.path().join("paged")).unwrap()).unwrap();
    pty.press(":q\r");
    assert_eq!(pty.process.exit_code(), 0);
    pty.assert_restored();
}

#[test]
fn a_masked_field_is_not_in_the_hex_the_clipboard_a_file_or_the_pager() {
    let home = tempdir().unwrap();
    let (_server, bootstrap) = Pty::served_demo(home.path());
    let config = format!(
        "[clusters.shop]\nbootstrap = \"{bootstrap}\"\n[[clusters.shop.mask]]\nfields = [\"customer.email\"]\n"
    );
    fs::create_dir_all(home.path().join(".config/klane")).unwrap();
    fs::write(home.path().join(".config/klane/config.toml"), config).unwrap();
    let mut pty = with_pager(home.path(), "cat >paged; exit 3", &[]);
    pty.press(":read orders\r");
    pty.wait_for("the newest");
    pty.press("y:save saved\r");
    pty.wait_for("Saved");
    let copied = pty.parser.callbacks().0.clone().unwrap();
    pty.press("\r");
    pty.wait_for("masked");
    pty.press("\x1b[Zv");
    pty.wait_for("it ended with status 3");
    let [saved, paged] = ["saved", "paged"].map(|name| fs::read_to_string(home.path().join(name)).unwrap());
    let margin: String = paged.lines().map(|line| &line[57..]).collect();
    for text in [copied, saved, margin] {
        assert!(text.contains(r#""email":"***""#) && !text.contains('@'), "{text}");
    }
}
