//! What `lab/change-events` recorded of Debezium and Java's Avro, read, copied and edited on real Kafka.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::witness::{change, contents};
use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, value};

fn recorded(case: &str, name: &str) -> String {
    let lines = include_str!("../../fixtures/change-events.jsonl").lines();
    let mut events = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.find(|event| event["case"] == case).unwrap()[name].as_str().unwrap().to_owned()
}

fn encoded(name: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(recorded("encodings", name)).unwrap()
}

#[test]
#[ignore = "needs Kafka"]
fn change_events_are_searched_and_read_as_one_line() {
    let topic = Topic::new("cdc", 1);
    let name = topic.name.as_str();
    let cases = ["snapshot", "update", "update-several", "update-without-before"];
    topic.produce(cases.map(|case| value(recorded(case, "json")).key("row-1")));
    let klane = lab::klane();
    let table = |arguments: &[&str]| klane.ok(&[arguments, &["-o", "table"]].concat()).stdout;
    let query = "payload.after.total>100 payload.after.at>2024-01-01";
    assert_eq!(klane.ok(&["search", name, query, "--count"]).row()["count"], 2);
    klane.ok(&["index", "sync", name]);
    assert_eq!(klane.ok(&["search", name, query, "--count"]).row()["count"], 2);

    for shown in [table(&["read", name]), table(&["search", name, query]), table(&["trace", "row-1", name])] {
        assert!(shown.lines().any(|line| line.ends_with("UPDATE qty 4 → 12")), "{shown}");
    }
    // The last event has no old row, so the one before it stands in.
    let history = table(&["key-history", name, "row-1"]);
    assert!(history.lines().count() == 5 && history.ends_with("UPDATE qty 12 → 13\n"), "{history}");
}

#[test]
#[ignore = "needs Kafka"]
fn each_encoding_is_copied_exactly_and_keeps_its_form_through_an_edit() {
    let [from, copy, edited] = ["cdc-from", "cdc-copy", "cdc-edited"].map(|stem| Topic::new(stem, 1));
    let json = ["json", "json_with_numeric_decimals"].map(|name| recorded("update", name).into_bytes());
    from.produce(json.iter().chain(&[encoded("single_object"), encoded("snappy")]).map(value));
    let klane = Klane::new(&[]);
    let schema = klane.file("event.avsc", recorded("update", "avro_schema"));
    let klane = klane.config(&format!("[clusters.lab]\nbootstrap = '{}'\nschemas = [{schema:?}]", lab::bootstrap()));

    let export = klane.ok(&["export", &from.name]);
    assert_eq!(export.column("value_format"), ["connect-json", "connect-json", "avro", "avro"]);
    klane.file("export", &export.stdout);
    change(&klane, &format!("produce {} --file export", copy.name)).exits(0);
    assert_eq!(contents(&copy, 0), contents(&from, 0));

    klane.file("edit", export.stdout.replace("\"2024-05-01\"", "\"2024-05-02\""));
    change(&klane, &format!("produce {} --file edit", edited.name)).exits(0);
    let written: Vec<_> = contents(&edited, 0).into_iter().filter_map(|(_, value, _)| value).collect();
    assert_eq!(written[0], recorded("update", "json").replace(":19844,", ":19845,").into_bytes());
    assert!(written[2].starts_with(&encoded("single_object")[..10]) && written[3].starts_with(b"Obj\x01"));
    let query = "after.day=2024-05-02 or payload.after.day=2024-05-02";
    assert_eq!(klane.ok(&["search", &edited.name, query, "--count"]).row()["count"], 4);
}
