//! Changes on the demo cluster, and the questions that come before them.

mod read_only;

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::klane::{Demo, Klane};

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn change(klane: &Klane, line: &str) -> Value {
    klane.ok(&words(&format!("{line} --writable --yes"))).row()
}

fn commit(klane: &Klane, group: &str, partition: usize) -> Value {
    klane.run(&["group", group]).rows().pop().unwrap_or_default()["partitions"][partition]["committed"].clone()
}

#[test]
fn the_demo_takes_resets_skips_records_and_redrives() {
    let demo = Demo::start();
    let registry = demo.server.line();
    let klane = demo.klane();
    let before = commit(&klane, "analytics", 0);
    change(&klane, "reset offsets analytics --to 5");
    assert_eq!(commit(&klane, "analytics", 11), 5);
    change(&klane, "undo");
    assert_eq!([commit(&klane, "analytics", 0), commit(&klane, "analytics", 11)], [before, Value::Null]);

    let stuck = commit(&klane, "fraud-check", 3).as_i64().unwrap();
    klane.run(&words("skip fraud-check orders 3 --wait 0s --writable --yes")).fails("group_active", &["fraud-check-4"]);
    ureq::post(format!("{registry}/groups/fraud-check/stop")).send_empty().unwrap();
    assert_eq!(change(&klane, "skip fraud-check orders 3")["steps"][0]["after"], stuck + 1);
    eventually("it catches up", || (commit(&klane, "fraud-check", 3).as_i64() > Some(stuck + 100)).then_some(()));

    let written = |line: &str| {
        let step = &change(&klane, &format!("{line} --registry {registry}"))["steps"][0];
        let place = format!("{} {} {}", step["topic"].as_str().unwrap(), step["partition"], step["last_offset"]);
        klane.ok(&words(&format!("get {place} --registry {registry}"))).row()
    };
    let row = written("produce orders -k mine --value hello -H a=1 -H a=2");
    assert_eq!(json!([row["key"], row["value"], row["headers"][1]["value"]]), json!(["mine", "hello", "2"]));
    let row = written("redrive orders.dlq --record 0:0 --strip-error-headers");
    assert_eq!(
        json!([row["topic"], row["partition"], row["key"], row["headers"][2]]),
        json!(["orders", 11, "ord-100407", null])
    );
    for topic in ["invoices", "stock"] {
        let exported = klane.ok(&words(&format!("get {topic} 0 9 --registry {registry}")));
        klane.file("one", &exported.stdout);
        assert_eq!(written(&format!("produce {topic} --file one"))["value"], exported.row()["value"]);
    }
}

#[test]
fn what_destroys_or_touches_production_takes_the_name() {
    let demo = Demo::start();
    let test = format!("[clusters.test]\nbootstrap = '{}'\nwritable = true\n", demo.bootstrap);
    // The mark is the cluster's, so it also holds for the other entry.
    let marked = format!("{test}[clusters.prod]\nbootstrap = '{}'\nproduction = true", demo.bootstrap);
    let klane = Klane::new(&[]);
    for (config, line, question, answer, verdict, expected) in [
        (&test, "-c test reset offsets analytics --to 1", "[y/N]", "y\r", "Done", json!(1)),
        (&test, "-c test reset offsets analytics --to 2", "[y/N]", "\r", "nothing was changed", json!(1)),
        (&marked, "-c test reset offsets analytics --to 3", "Type analytics", "y\r", "not the name", json!(1)),
        (
            &marked,
            "-c prod --writable reset offsets analytics --to 3",
            "Type analytics",
            "analytics\r",
            "Done",
            json!(3),
        ),
        (&test, "-c test delete group analytics", "Type analytics", "analytics\r", "Done", Value::Null),
    ] {
        klane.file(".config/klane/config.toml", config);
        let mut pty = klane.on_terminal(&words(line));
        pty.wait_for(question);
        pty.press(answer);
        pty.wait_for(verdict);
        assert_eq!(commit(&demo.klane(), "analytics", 0), expected, "{line}");
    }
    klane.config(&marked).run(&words("-c prod undo --yes")).fails("read_only", &["prod"]);
}

#[test]
fn a_journal_from_a_newer_klane_stops_changes_alone() {
    let demo = Demo::start();
    let klane = demo.klane();
    change(&klane, "reset offsets analytics --to 5");
    let version = klane.file(".local/share/klane/journal/version", "2\n");
    for line in ["undo --writable --yes", "reset offsets analytics --to 6 --writable --yes", "journal"] {
        klane.run(&words(line)).fails("store", &["newer klane"]);
    }
    assert_eq!((commit(&klane, "analytics", 0), std::fs::read(version).unwrap()), (json!(5), b"2\n".to_vec()));
}
