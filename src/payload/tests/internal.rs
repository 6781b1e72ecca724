//! What the transaction coordinator, MirrorMaker and Kafka Streams really wrote, as `lab/record-fixtures` recorded it.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{damaged, record};
use crate::model::Record;
use crate::payload::*;

#[derive(Deserialize)]
struct Recorded {
    topic: String,
    /// In base64.
    key: String,
    value: Option<String>,
    /// By JSON pointers into the printed record.
    expected: BTreeMap<String, Value>,
}

impl Recorded {
    fn record(&self) -> Record {
        let bytes = |text: &String| BASE64_STANDARD.decode(text).unwrap();
        let value = self.value.as_ref().map(bytes);
        Record { topic: self.topic.as_str().into(), key: Some(bytes(&self.key)), value, ..record("") }
    }
}

fn recorded() -> impl Iterator<Item = Recorded> {
    let lines = include_str!("../../../tests/fixtures/internal-records.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap())
}

/// Every id is the schema of the recorded Avro keys.
struct KeySchema;

impl SchemaSource for KeySchema {
    fn schema(&self, _: &SchemaKey, _: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        let schema = json!({"type": "record", "name": "Key", "fields": [{"name": "id", "type": "string"}]});
        Ok(Schema::avro(&schema, &[]).unwrap().into())
    }

    fn label(&self, _: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        None
    }

    fn identity(&self) -> &str {
        "keys"
    }
}

fn decoder(key: FormatChoice) -> Decoder {
    Decoder::for_topic("t", Formats { key, ..Formats::default() }, Arc::new(KeySchema), None)
}

fn printed(record: &Record, decoder: &Decoder) -> Value {
    let mut line = Vec::new();
    write_record_json(&mut line, &record.view(), decoder);
    serde_json::from_slice(&line).unwrap()
}

#[test]
fn each_reads_as_kafkas_own_classes_read_it() {
    let auto = decoder(FormatChoice::Auto);
    for recorded in recorded() {
        let record = recorded.record();
        let mut line = printed(&record, &auto);
        let topic = &recorded.topic;
        if topic.contains("long") {
            assert_eq!(line["key_format"], "base64");
            line = printed(&record, &decoder(auto.suggestions(Side::Key, &record.view()).remove(0).choice));
        }
        for (pointer, expected) in &recorded.expected {
            assert_eq!(line.pointer(pointer), Some(expected), "{pointer} of {line}");
        }
        assert_eq!(line["key_bytes"], recorded.key, "a copy needs the bytes: {line}");
        if line["key"].get("window_start").is_some() {
            let key = match topic {
                _ if topic.contains("long") => json!(300),
                _ if topic.contains("json") || topic.contains("avro") => json!({"id": "user-7"}),
                _ => json!("user-7"),
            };
            assert_eq!(line["key"]["key"], key, "{line}");
            assert_eq!(line["key_schema"]["id"].as_u64(), topic.contains("avro").then_some(1));
        }
        assert!(
            topic.contains("long") || auto.verbatim(Side::Key, &record.view()).is_none(),
            "queries must decode {line}"
        );
    }
}

#[test]
fn a_transaction_goes_through_its_states_in_both_layouts() {
    let auto = decoder(FormatChoice::Auto);
    let lines: Vec<Value> = recorded().map(|recorded| printed(&recorded.record(), &auto)).collect();
    for (id, outcome, version) in [("pay-1", "Commit", Some(2)), ("pay-2", "Abort", Some(2)), ("pay-3", "Commit", None)]
    {
        let own = lines.iter().filter(|line| line["key"]["transactional_id"] == id);
        let values: Vec<&Value> = own.map(|line| &line["value"]).collect();
        let states = Vec::from_iter(values.iter().map(|value| value["state"].as_str().unwrap()));
        assert_eq!(states, ["Empty", "Ongoing", &format!("Prepare{outcome}"), &format!("Complete{outcome}")]);
        assert_eq!(values[1]["partitions"], json!([{"topic": "ledger", "partitions": [0]}]));
        assert_eq!(values[2]["transaction_version"].as_i64(), version);
        assert!(values[1]["started"].as_str().unwrap() <= values[3]["updated"].as_str().unwrap());
    }
}

#[test]
fn an_offset_sync_is_not_taken_for_apicurios_frame() {
    let value = [300_i64, 7].map(i64::to_be_bytes).concat();
    let key = Some(b"\0\x01t\0\0\0\x02".to_vec());
    let sync = Record { topic: "mm2-offset-syncs.dr.internal".into(), key, ..record(value) };
    let expected = json!({"type": "offset_sync", "upstream_offset": 300, "offset": 7});
    assert_eq!(printed(&sync, &decoder(FormatChoice::Auto))["value"], expected);
}

#[test]
fn look_alikes_stay_as_they_are_and_damage_is_survived() {
    let auto = decoder(FormatChoice::Auto);
    let millis = 1_700_000_000_000_i64.to_be_bytes();
    for key in
        [millis.to_vec(), [millis, millis].concat(), [&b"id"[..], &7_i64.to_be_bytes()].concat(), b"\0\x01a".to_vec()]
    {
        let own = Record { topic: "heartbeats".into(), key: Some(key), ..record(r#"{"up":true}"#) };
        let line = printed(&own, &auto);
        assert!(line["key"].is_string() && line["value_format"] == "json", "{line}");
    }
    let mut random = Rng::with_seed(16);
    let decoders = ["auto", "session-window", "window-store:uuid"].map(|word| decoder(word.parse().unwrap()));
    for recorded in recorded() {
        let whole = recorded.record();
        for decoder in decoders.iter().cycle().take(60) {
            let mut damage = |bytes: &Option<Vec<u8>>| bytes.as_ref().map(|bytes| damaged(&mut random, bytes));
            let record = Record { key: damage(&whole.key), value: damage(&whole.value), ..whole.clone() };
            assert_eq!(printed(&record, decoder)["offset"], 7);
        }
    }
}
