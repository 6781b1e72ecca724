//! `explain` and `shape` on what is planted in the demo, in JSON, Avro and Protobuf.

use serde_json::{Value, json};

use crate::support::klane::{Demo, Klane};

fn with_registry(demo: &Demo) -> Klane {
    Klane::new(&["-b", &demo.bootstrap, "--registry", &demo.server.line()])
}

#[test]
fn what_is_different_is_found_in_protobuf_and_avro() {
    let demo = Demo::start();
    let klane = with_registry(&demo);
    let damaged = klane.ok(&["explain", "stock", "reason=DAMAGED", "--since", "-30m", "-o", "table"]);
    assert!(damaged.stdout.lines().nth(1).unwrap().starts_with("@header.dock  D4 "), "{damaged:?}");
    assert!(damaged.stderr.contains("as part of the query: reason"), "{damaged:?}");

    let row = &klane.ok(&["explain", "invoices", "--since", "-60m", "--until", "-52m"]).rows()[0];
    assert_eq!(json!([row["field"], row["value"]]), json!(["@schema", 4]));
    assert_eq!(klane.ok(&["count", "invoices", row["query"].as_str().unwrap()]).row()["count"], row["count"]);
}

#[test]
fn an_empty_answer_says_why() {
    let demo = Demo::start();
    let klane = demo.klane();
    klane.run(&["explain", "orders"]).fails("usage", &["query", "--since"]);
    let said = |query| klane.ok(&["explain", "payments", query, "--since", "-2m", "-o", "table"]).stderr;
    assert!(said("currency=EUR").contains("Nothing differs"));
    assert!(said("amount>0").contains("no other records"));
    let mistyped = said("curency=EUR");
    assert!(mistyped.contains("no records to explain") && mistyped.contains("Did you mean currency"), "{mistyped}");
}

#[test]
fn changes_of_shape_come_with_their_release_or_their_schema() {
    let demo = Demo::start();
    let klane = with_registry(&demo);
    let changes = |topic, since, until| {
        let rows = klane.ok(&["shape", topic, "--changes", "--since", since, "--until", until]).rows();
        Value::from_iter(rows.iter().map(|row| json!([row["field"], row["change"], row["came_with"]])))
    };
    let release = ["@header.version=1.9.0"];
    assert_eq!(
        changes("shipments", "-56m", "-42m"),
        json!([["grams", "retyped", release], ["service", "added", release]])
    );
    assert_eq!(changes("invoices", "-66m", "-54m"), json!([["due", "added", ["@schema=4"]]]));
    assert_eq!(changes("stock", "-5m", "now"), json!([]));
}
