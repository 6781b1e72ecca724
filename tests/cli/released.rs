//! The stores that releases wrote. `lab/record-stores` saved each release's, with what it printed from them.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse, TopicName};
use rdkafka::admin::TopicReplication;
use regex::Regex;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::klane::{Demo, Klane};
use crate::support::lab::{self, Sent, Topic};
use crate::support::wire;

/// The broker that the releases wrote on had the demo's id.
const CLUSTER_ID: &str = "klane-demo";

/// The folder of one release's fixtures.
struct Release(PathBuf);

fn releases() -> Vec<Release> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/stores");
    let releases: Vec<_> = folder.read_dir().unwrap().map(|entry| Release(entry.unwrap().path())).collect();
    assert!(!releases.is_empty());
    releases
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// Today's output may have fields that the release's lacked, and nothing else may differ.
fn holds(today: &Value, released: &Value) -> bool {
    match (today, released) {
        (Value::Object(today), Value::Object(released)) => {
            released.iter().all(|(name, then)| today.get(name).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(today), Value::Array(released)) => {
            today.len() == released.len() && today.iter().zip(released).all(|(now, then)| holds(now, then))
        }
        // jq, which saved them, writes 2.0 as 2.
        (Value::Number(today), Value::Number(released)) => today.as_f64() == released.as_f64(),
        _ => today == released,
    }
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

impl Release {
    /// With a copy of the release's data folder. It records no history, since only recording drops what has grown old.
    fn klane(&self, bootstrap: &str) -> Klane {
        let config = format!("[clusters.shop]\nbootstrap = '{bootstrap}'\n[history]\nrecord = false");
        let klane = Klane::new(&["-c", "shop"]).config(&config);
        copy(&self.0.join("data"), &klane.data_dir());
        klane
    }

    fn lines(&self, file: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.0.join(file)).unwrap();
        assert!(!text.is_empty(), "{file}");
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Runs the commands that the release ran, and compares the results.
    #[track_caller]
    fn assert_prints_the_same(&self, klane: &Klane, commands: &str) {
        for printed in self.lines(&format!("printed/{commands}.jsonl")) {
            let arguments: Vec<String> = serde_json::from_value(printed["arguments"].clone()).unwrap();
            let run = klane.run(&Vec::from_iter(arguments.iter().map(String::as_str)));
            let is_same = Value::from(run.status) == printed["status"] && holds(&run.rows().into(), &printed["rows"]);
            assert!(is_same, "{}\nthen: {printed}\nnow: {run:?}", self.0.display());
        }
    }
}

fn assert_prints_the_same_on_the_demo(commands: &str) {
    let demo = Demo::start();
    for release in releases() {
        release.assert_prints_the_same(&release.klane(&demo.bootstrap), commands);
    }
}

#[test]
fn the_journal_lists_every_change_with_its_outcome_and_whether_it_can_be_undone() {
    assert_prints_the_same_on_the_demo("journal");
}

#[test]
fn history_has_the_samples_of_every_tier_and_the_changes() {
    assert_prints_the_same_on_the_demo("history");
}

#[test]
fn history_is_found_while_the_cluster_is_down() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for release in releases() {
        let klane = release.klane(&silent.local_addr().unwrap().to_string());
        let config = klane.home().join(".config/klane/config.toml");
        let impatient = fs::read_to_string(config).unwrap() + "\n[tuning]\nrequest_timeout = '100ms'";
        release.assert_prints_the_same(&klane.config(&impatient), "history");
    }
}

#[test]
fn the_index_answers_alone() {
    assert_prints_the_same_on_the_demo("index");
}

#[test]
fn saved_searches_and_remembered_formats_are_kept() {
    assert_prints_the_same_on_the_demo("saved");
}

#[test]
fn the_terminal_ui_has_the_place_the_columns_and_the_lines_that_were_typed() {
    let demo = Demo::start();
    for release in releases() {
        let klane = release.klane(&demo.bootstrap);
        // A place is offered for a week, and only once its process has ended.
        let path = klane.data_dir().join("places.json");
        let mut places: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        places["entries"][0]["at"] = now_ms().into();
        places["entries"][0]["process"] = i32::MAX.into();
        fs::write(&path, places.to_string()).unwrap();

        let mut terminal = klane.on_terminal(&[]);
        terminal.wait_for("orders /status=PAID");
        terminal.press(":resume\r");
        terminal.wait_until("the columns", |it| it.screen().contents().to_lowercase().contains("customer.id"));
        terminal.press(":\x1b[A\x1b[A");
        terminal.wait_for("save-query from the screen");
    }
}

fn topic(name: &str, partitions: i32, settings: &[(&str, &str)]) -> Topic {
    let topic = Topic { name: name.to_owned() };
    topic.create(partitions, TopicReplication::Fixed(1), settings);
    topic
}

fn metadata(topic: &Topic) -> MetadataResponse {
    let wanted = MetadataRequestTopic::default().with_name(Some(TopicName(wire::text(&topic.name))));
    let request = MetadataRequest::default().with_topics(Some(vec![wanted])).with_allow_auto_topic_creation(false);
    wire::ask(&lab::bootstrap(), 12, &request)
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn the_journal_undoes_its_changes_and_knows_what_was_redriven() {
    let fingerprints = Regex::new(r#""fingerprints":\[\d+\]"#).unwrap();
    for release in releases() {
        let (orders, letters) = (topic("released", 2, &[]), topic("released.dlq", 1, &[]));
        orders.produce((0..20).map(|number| lab::value("an order").to(number % 2)));
        let letter = lab::value("a dead letter").header("__connect.errors.topic", "released");
        letters.produce(vec![letter.header("__connect.errors.partition", "0"); 2]);
        release.assert_prints_the_same(&lab::klane(), "changes");

        // The journal's folder is named after the cluster's id, and a redrive's file after the topic's.
        let klane = release.klane(&lab::bootstrap());
        let folder = |id: &str| klane.data_dir().join(format!("journal/{:016x}", xxh3_64(id.as_bytes())));
        let journal = folder(&metadata(&letters).cluster_id.unwrap());
        fs::rename(folder(CLUSTER_ID), &journal).unwrap();
        let ledger = |id: &[u8]| journal.join(format!("{:016x}.redrive", xxh3_64(&[b"released.dlq", id].concat())));
        let old_id = fs::read_to_string(release.0.join("dead-letters.id")).unwrap();
        let old_id = BASE64_URL_SAFE_NO_PAD.decode(old_id.trim()).unwrap();
        // A fingerprint holds the id of the record's producer, which cannot be the same on another cluster.
        let sent = fs::read_to_string(ledger(&old_id)).unwrap();
        let sent = fingerprints.replace(&sent, r#""fingerprints":[]"#);
        fs::write(ledger(metadata(&letters).topics[0].topic_id.as_bytes()), &*sent).unwrap();

        release.assert_prints_the_same(&klane, "redrive");
        release.assert_prints_the_same(&klane, "undo");
        orders.delete();
        letters.delete();
    }
}

/// As if the publisher had just written them on another cluster, whose id is in the manifest and in the topology.
fn published_now(lines: Vec<Value>, cluster_id: &str) -> Vec<Sent> {
    let record = |(offset, line): (usize, Value)| {
        assert_eq!(line["offset"], offset, "a manifest names its documents by their offsets");
        let value = line["value"].as_str().map(|value| BASE64_STANDARD.decode(value).unwrap());
        Sent { value, ..lab::value("").key(line["key"].as_str().unwrap()) }
    };
    let mut records: Vec<Sent> = lines.into_iter().enumerate().map(record).collect();
    let is_manifest = |record: &Sent| record.key.as_ref().unwrap().ends_with(b"manifest");
    let last = records.iter().rfind(|record| is_manifest(record)).unwrap();
    let mut manifest: Value = serde_json::from_slice(last.value.as_ref().unwrap()).unwrap();
    manifest["cluster_id"] = cluster_id.into();
    manifest["written_at_ms"] = now_ms().into();
    manifest["period_ms"] = 60_000.into();

    let location = &mut manifest["documents"]["topology"];
    let packed = records[location["offsets"][0].as_u64().unwrap() as usize].value.as_mut().unwrap();
    let topology = String::from_utf8(zstd::decode_all(&packed[..]).unwrap()).unwrap().replace(CLUSTER_ID, cluster_id);
    *packed = zstd::encode_all(topology.as_bytes(), 0).unwrap();
    location["packed_bytes"] = packed.len().into();
    location["bytes"] = topology.len().into();
    location["checksum"] = xxh3_64(topology.as_bytes()).into();

    for record in records.iter_mut().filter(|record| is_manifest(record)) {
        record.value = Some(manifest.to_string().into_bytes());
    }
    records
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn the_shared_topic_gives_the_tables_of_its_publisher() {
    for release in releases() {
        let state = topic("released-state", 1, &[("cleanup.policy", "compact")]);
        state.produce(published_now(release.lines("shared-topic.jsonl"), &metadata(&state).cluster_id.unwrap()));
        release.assert_prints_the_same(&lab::klane(), "shared");
        state.delete();
    }
}
