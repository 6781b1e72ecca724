//! `klane path` on real Kafka, with the real exporter.

use kafka_protocol::messages::AlterClientQuotasRequest;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::Headers;
use rdkafka::producer::Producer;
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::support::klane::{Klane, Run};
use crate::support::lab::{self, Sent, Topic, value};
use crate::support::wire::{self, Right};
use crate::support::{PATIENCE, eventually};

fn path(klane: &Klane, topic: &Topic, more: &[&str]) -> Run {
    klane.run(&[&["path", &topic.name, "--rate-over", "50ms"], more].concat())
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("no {name} in {list}"))
}

fn figure<'a>(report: &'a Value, stage: &str, name: &str) -> &'a Value {
    named(&named(&report["stages"], stage)["measured"], name)
}

fn number(report: &Value, stage: &str, name: &str) -> f64 {
    figure(report, stage, name)["value"].as_f64().unwrap_or_else(|| panic!("{name} is blank in {report}"))
}

fn setting<'a>(report: &'a Value, stage: &str, name: &str) -> &'a Value {
    named(&named(&report["stages"], stage)["settings"], name)
}

/// Each value is 200 bytes.
fn orders(count: usize) -> impl Iterator<Item = Sent> {
    (0..count).map(|number| value(format!("{number:08}{}", "order paid, ".repeat(16))))
}

/// In batches of exactly 50: the producer lingers until one is full.
fn produce_batches(topic: &Topic, codec: &str, records: impl IntoIterator<Item = Sent>) {
    let producer = lab::producer(&[("compression.type", codec), ("batch.num.messages", "50"), ("linger.ms", "60000")]);
    // A flush would send short batches while the producer is still finding the leader.
    topic.produce_by(&producer, [value("first")]);
    topic.produce_by(&producer, records);
}

#[test]
#[ignore = "needs Kafka"]
fn batches_are_measured_in_every_codec_as_librdkafka_and_java_write_them() {
    std::thread::scope(|scope| {
        // The broker compresses again, with Java's libraries, for a topic that names a codec.
        let ways =
            ["gzip", "snappy", "lz4", "zstd"].into_iter().flat_map(|it| [(it, "producer", it), ("none", it, it)]);
        for (sent, of_topic, stored) in ways.chain([("none", "producer", "none")]) {
            scope.spawn(move || {
                let topic = Topic::with("path-codec", 1, &[("compression.type", of_topic)]);
                produce_batches(&topic, sent, orders(500));
                topic.delete_before(0, 1);
                let report = path(&lab::klane(), &topic, &[]).exits(0).row();
                let codec = &report["sample"]["codecs"][0];
                assert_eq!((&codec["codec"], &codec["batches"]), (&json!(stored), &json!(10)), "{sent} {of_topic}");
                assert_eq!(number(&report, "batch", "batch_records_p50"), 50.0);
                // A record adds nine bytes to its value, or ten once its timestamp's delta is large.
                let record = number(&report, "serialize", "record_bytes");
                assert!((209.0..=211.0).contains(&record), "{record} for {sent} {of_topic}");
                let ratio = number(&report, "compress", "ratio");
                assert!(if stored == "none" { ratio == 1.0 } else { ratio > 5.0 }, "{ratio} for {stored}");
                assert_eq!(setting(&report, "compress", "compression.type")["value"], of_topic);
            });
        }
    });
}

#[test]
#[ignore = "needs Kafka"]
fn skew_settings_and_round_trips_are_the_clusters_own() {
    let topic = Topic::placed("path-skew", &[&[1], &[2], &[3], &[3]]);
    topic.produce(orders(1000).enumerate().map(|(number, sent)| sent.to(if number < 700 { 1 } else { 2 })));
    let report = path(&lab::klane(), &topic, &[]).exits(0).row();
    assert_eq!(number(&report, "partition", "records_skew"), 2.8);
    assert_eq!(report["stages"][1]["findings"], json!(["partition 1 holds 70% of the records, 2.8x the mean"]));
    assert_eq!((number(&report, "partition", "rate"), number(&report, "request", "idempotent")), (0.0, 1.0));
    let threads = setting(&report, "io_thread", "num.io.threads");
    assert_eq!((&threads["value"], &threads["source"]), (&json!("4"), &json!("file")));
    let trips = figure(&report, "request", "round_trip")["brokers"].as_array().unwrap();
    assert!(trips.len() == 3 && trips.iter().all(|trip| trip["value"].as_f64() > Some(0.0)), "{trips:?}");

    // Every name must be one that Kafka knows.
    let settings = report["stages"].as_array().unwrap().iter().flat_map(|stage| stage["settings"].as_array().unwrap());
    let unknown: Vec<_> = settings.filter(|it| it["scope"] != "client" && it["value"].is_null()).collect();
    assert!(unknown.is_empty(), "{unknown:?}");
}

#[test]
#[ignore = "needs Kafka"]
fn markers_are_no_batches_and_a_huge_batch_is_read_whole() {
    let topic = Topic::with("path-odd", 2, &[("max.message.bytes", "3200000")]);
    assert_eq!(path(&lab::klane(), &topic, &[]).exits(0).row()["sample"]["batches"], 0);
    let producer = topic.transactional();
    producer.begin_transaction().unwrap();
    topic.produce_by(&producer, orders(1));
    producer.commit_transaction(PATIENCE).unwrap();
    eventually("the marker is written", || (topic.end(0) == 2).then_some(()));
    topic.produce([value(vec![b'x'; 3_000_000]).to(1)]);
    let report = path(&lab::klane(), &topic, &[]).exits(0).row();
    assert_eq!((&report["sample"]["batches"], number(&report, "request", "transactional")), (&json!(2), 0.5));
    assert_eq!(report["stages"][2]["findings"], json!(["a batch of 3.0 MB is close to max.message.bytes"]));
}

#[test]
#[ignore = "needs Kafka"]
fn the_real_exporter_is_read_under_three_sets_of_naming_rules() {
    let topic = Topic::placed("path-metrics", &[&[1, 2], &[2, 3], &[3, 1]]);
    for _ in 0..3 {
        topic.produce((0..3).map(|partition| value("x").to(partition)));
    }
    let urls = [1, 2, 3].map(|id| format!("{id}=http://{}", lab::listener(id, 7))).join(",");
    let report = path(&lab::klane(), &topic, &["--metrics-url", &urls]).exits(0).row();
    let timed = ["request_queue", "io_thread", "purgatory", "response_queue", "send_buffer"];
    let gauges = [("request_queue", "waiting"), ("purgatory", "waiting"), ("response_queue", "waiting")];
    let others = [("network_thread", "idle"), ("io_thread", "idle"), ("receive_buffer", "request_bytes_p50")];
    for (stage, name) in timed.map(|stage| (stage, "time_p99")).into_iter().chain(gauges).chain(others) {
        let brokers = figure(&report, stage, name)["brokers"].as_array().unwrap();
        assert!(brokers.len() == 3 && brokers.iter().all(|it| it["value"].is_number()), "{stage} {name}: {brokers:?}");
    }
    let longest = timed.map(|stage| number(&report, stage, "time_p99")).into_iter().fold(0.0, f64::max);
    assert_eq!(named(&report["stages"], report["slowest"].as_str().unwrap())["time_ms"], longest);

    let swapped = format!("2=http://{}", lab::listener(1, 7));
    let run = path(&lab::klane(), &topic, &["--metrics-url", &swapped]).exits(3);
    assert!(run.warning("metrics").contains("is broker 1's, not broker 2's"));
}

#[test]
#[ignore = "needs Kafka"]
fn a_quota_shows_as_a_setting_and_as_throttling() {
    let topic = Topic::new("path-quota", 1);
    topic.produce(orders(3000));
    let limit = |is_removed| {
        let entity = EntityData::default()
            .with_entity_type(wire::text("client-id"))
            .with_entity_name(Some(wire::text(&topic.name)));
        let ops = ["producer_byte_rate", "consumer_byte_rate"]
            .map(|key| OpData::default().with_key(wire::text(key)).with_value(1024.0).with_remove(is_removed));
        let entry = EntryData::default().with_entity(vec![entity]).with_ops(ops.into());
        let reply = wire::ask(&lab::bootstrap(), 1, &AlterClientQuotasRequest::default().with_entries(vec![entry]));
        assert_eq!(reply.entries[0].error_code, 0);
    };
    limit(false);
    let report = eventually("the quota bites", || {
        let report = path(&lab::klane(), &topic, &["-X", &format!("client.id={}", topic.name)]).row();
        let is_listed = report["stages"][4]["settings"].to_string().contains(&format!("client-id={}", topic.name));
        (is_listed && number(&report, "request", "own_throttle") > 0.0).then_some(report)
    });
    limit(true);
    assert!(report["stages"][4]["findings"].to_string().contains("throttles klane's own requests"));
}

#[test]
#[ignore = "needs Kafka"]
fn missing_rights_leave_their_parts_blank_and_are_named() {
    let topic = Topic::new("path-denied", 1);
    topic.produce(orders(5));
    wire::grant(&topic.name, Right::Describe);
    let run = path(&lab::klane_as_reader(), &topic, &[]).exits(3);
    for right in ["Read on the topic", "DescribeConfigs on the topic", "DescribeConfigs on the cluster"] {
        assert!(run.stderr.contains(right), "{}", run.stderr);
    }
    let report = run.row();
    assert_eq!(number(&report, "partition", "records"), 5.0);
    assert!(figure(&report, "batch", "batch_bytes_p50")["value"].is_null());
    assert!(setting(&report, "request", "producer_byte_rate")["value"].is_null());
}

#[test]
#[ignore = "needs Kafka"]
fn a_probe_writes_only_with_consent_and_times_each_leader() {
    let topic = Topic::placed("path-probe", &[&[2, 3], &[2, 1], &[3, 1]]);
    let klane = lab::klane();
    let ends = || [0, 1, 2].map(|partition| topic.end(partition));
    assert!(path(&klane, &topic, &["--probe", "--yes"]).exits(2).stderr.contains("--writable"));
    path(&klane, &topic, &["--probe", "--writable"]).fails("not_confirmed", &["--yes"]);
    let plan = path(&klane, &topic, &["--probe", "--writable", "--yes", "--dry-run"]).exits(0).row();
    assert_eq!((plan["steps"].as_array().unwrap().len(), &plan["undoable"]), (2, &json!(false)));
    klane.run(&["path", "__consumer_offsets", "--probe", "--writable", "--yes"]).fails("internal_topic", &[]);
    assert_eq!(ends(), [0, 0, 0]);

    let rows = path(&klane, &topic, &["--probe", "--writable", "--yes"]).exits(0).rows();
    assert!(rows[0]["id"].is_u64() && rows[0]["complete"] == true);
    let timings = rows[1]["probe"].as_array().unwrap();
    let facts: Value =
        timings.iter().map(|it| json!([it["broker"], it["partition"], it["acks"], it["records"]])).collect();
    assert_eq!(facts, json!([[2, 0, "1", 5], [2, 0, "all", 5], [3, 2, "1", 5], [3, 2, "all", 5]]));
    for timing in timings {
        let [acknowledged, readable] = ["acknowledged_ms", "readable_ms"].map(|name| timing[name].as_f64().unwrap());
        assert!(0.0 < acknowledged && acknowledged < readable, "{timing}");
    }
    assert_eq!(ends(), [10, 0, 10]);

    let consumer: BaseConsumer =
        lab::client(&[("group.id", &topic.name), ("enable.auto.commit", "false")]).create().unwrap();
    let mut start = TopicPartitionList::new();
    start.add_partition_offset(&topic.name, 0, Offset::Beginning).unwrap();
    consumer.assign(&start).unwrap();
    let record = eventually("a record is read", || consumer.poll(PATIENCE)?.ok());
    assert_eq!((record.key(), record.headers().unwrap().get(0).key), (Some(&b"klane-probe"[..]), "klane-probe"));
}

#[test]
#[ignore = "needs Kafka"]
fn a_probe_without_the_right_to_write_says_so() {
    let topic = Topic::new("path-probe-denied", 1);
    wire::grant(&topic.name, Right::Read);
    path(&lab::klane_as_reader(), &topic, &["--probe", "--writable", "--yes"]).fails("denied", &["Write on the topic"]);
    assert_eq!(topic.end(0), 0);
}
