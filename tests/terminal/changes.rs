//! Changes to the demo cluster.

use std::path::Path;

use tempfile::tempdir;

use crate::pty::{KLANE, Pty, command};

fn writable_demo(home: &Path, editor: &str) -> Pty {
    let mut command = command(home, KLANE, &["demo", "--writable"]);
    command.env("EDITOR", editor);
    let mut pty = Pty::start(command);
    pty.wait_for("shipments");
    pty.wait_for("fraud-check");
    pty
}

fn confirm(pty: &mut Pty, id: u32) {
    pty.wait_for("Type yes to confirm");
    pty.press("yes\r");
    pty.wait_for(&format!("Done. It is change {id} in the journal."));
}

#[test]
fn a_stuck_group_is_freed_and_watched() {
    let home = tempdir().unwrap();
    let mut pty = writable_demo(home.path(), "false");
    pty.press(":skip\rfraud-check\t\t3\r");
    pty.wait_for("These must stop");
    pty.press("yes\r");
    pty.wait_for("Waiting for these to stop: fraud-check-1");
    pty.wait_for("The group has moved on");
    pty.press("U");
    pty.wait_for("Skip orders p3");
}

#[test]
fn a_reset_is_undone_from_the_journal() {
    let home = tempdir().unwrap();
    let mut pty = writable_demo(home.path(), "false");
    pty.press(":reset-offsets\rbilling\t\t\t5\r");
    pty.wait_for("is in use by billing-1");
    pty.press("\t\x15analytics\r");
    confirm(&mut pty, 1);
    pty.press("U");
    pty.wait_for("Change 1");
    pty.press("u");
    confirm(&mut pty, 2);
    pty.press("\r");
    pty.wait_for("undone");
}

#[test]
fn a_record_is_edited_and_resent_and_a_bad_edit_is_not_lost() {
    let home = tempdir().unwrap();
    // The first turn breaks the JSON, and the second mends what the first has left.
    let script = r#"if grep -q broken "$1"; then echo '{"key":"mended-1","value":"v"}'; else echo broken; fi >"$1.new"
        mv "$1.new" "$1""#;
    std::fs::write(home.path().join("edit"), script).unwrap();
    let drafts = || std::fs::read_dir(home.path().join(".local/share/klane/drafts")).unwrap().count();
    let mut pty = writable_demo(home.path(), "/bin/sh edit");
    pty.press(":read orders.dlq\r");
    pty.wait_for("ord-");
    pty.press("R\r");
    pty.wait_for("Nothing was sent");
    assert_eq!(drafts(), 1);
    pty.press("\r");
    confirm(&mut pty, 1);
    pty.press("\r");
    pty.wait_for("mended-1");
    pty.wait_until("the drafts are gone", |_| drafts() == 0);
}
