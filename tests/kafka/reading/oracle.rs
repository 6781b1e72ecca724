//! klane's own reader and librdkafka's give the same records for seeded random logs.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::Headers;
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::support::klane::Run;
use crate::support::lab::{self, Sent, Topic, value};
use crate::support::{PATIENCE, eventually};

const PARTITIONS: i32 = 3;
const CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

fn random_record(random: &mut Rng) -> Sent {
    let length = if random.u16(..400) == 0 { random.usize(100_000..900_000) } else { random.usize(..300) };
    let bytes = Vec::from_iter((0..length.min(500)).map(|_| random.u8(..8))).repeat(length / 500 + 1);
    let header =
        |random: &mut Rng| (format!("h{}", random.u8(..3)), random.bool().then(|| vec![b'a'; random.usize(..4)]));
    Sent {
        partition: Some(random.i32(0..PARTITIONS)),
        millis: Some(random.i64(1..1_000_000)),
        key: Some(format!("k{}", random.u16(..4_000)).into()),
        value: (random.u8(..20) > 0).then_some(bytes),
        headers: (0..random.u8(..3)).map(|_| header(random)).collect(),
    }
}

/// Plain batches of every codec, between the transactions of two producers that commit or abort.
fn fill(topic: &Topic, random: &mut Rng) {
    let plain = CODECS.map(|codec| lab::producer(&[("compression.type", codec), ("batch.num.messages", "200")]));
    let transactional = |(number, codec): (u8, &str)| {
        let id = format!("{}-{number}", topic.name);
        let producer = lab::producer(&[("transactional.id", &id), ("compression.type", codec)]);
        producer.init_transactions(PATIENCE).and_then(|()| producer.begin_transaction()).unwrap();
        producer
    };
    let transactional = [(0, "lz4"), (1, "none")].map(transactional);
    let finish = |producer: &BaseProducer, commits| {
        if commits { producer.commit_transaction(PATIENCE) } else { producer.abort_transaction(PATIENCE) }.unwrap();
    };
    for turn in 0..30 {
        let records = Vec::from_iter((0..[3, 40, 3_000][random.usize(..3)]).map(|_| random_record(random)));
        if turn % 2 == 0 {
            topic.produce_by(&plain[turn / 2 % CODECS.len()], records);
            continue;
        }
        let producer = &transactional[random.usize(..2)];
        topic.produce_by(producer, records);
        if random.bool() {
            finish(producer, random.bool());
            producer.begin_transaction().unwrap();
        }
    }
    finish(&transactional[0], false);
    finish(&transactional[1], true);
}

fn by_librdkafka(topic: &Topic, isolation: &str) -> Vec<Value> {
    let level = format!("read_{isolation}");
    let settings = [("group.id", "oracle"), ("enable.auto.commit", "false"), ("enable.partition.eof", "true")];
    let eager = [("isolation.level", &*level), ("check.crcs", "true"), ("fetch.wait.max.ms", "10")];
    let consumer: BaseConsumer = lab::client(&[settings, eager].concat()).create().unwrap();
    let mut partitions = TopicPartitionList::new();
    (0..PARTITIONS).for_each(|id| partitions.add_partition_offset(&topic.name, id, Offset::Beginning).unwrap());
    consumer.assign(&partitions).unwrap();
    let mut records = Vec::new();
    let mut ended = BTreeSet::new();
    while ended.len() < PARTITIONS as usize {
        match consumer.poll(PATIENCE).unwrap() {
            Err(KafkaError::PartitionEOF(partition)) => drop(ended.insert(partition)),
            message => {
                let message = message.unwrap();
                let headers = message.headers().into_iter().flat_map(Headers::iter);
                let headers = headers.map(|it| json!([it.key, it.value.map(String::from_utf8_lossy)]));
                let [key, value] = [message.key(), message.payload()].map(|it| it.map(|it| BASE64_STANDARD.encode(it)));
                let millis = message.timestamp().to_millis();
                let headers = Vec::from_iter(headers);
                records.push(json!([message.partition(), message.offset(), millis, key, value, headers]));
            }
        }
    }
    records.sort_by_key(|record| record[0].as_i64());
    records
}

/// In the order in which each partition's were printed.
fn by_klane(run: &Run) -> Vec<Value> {
    let brief = |row: &Value| {
        let headers =
            Vec::from_iter(row["headers"].as_array().unwrap().iter().map(|it| json!([it["name"], it["value"]])));
        json!([row["partition"], row["offset"], row["timestamp"], row["key"], row["value"], headers])
    };
    let mut records = Vec::from_iter(run.rows().iter().map(brief));
    records.sort_by_key(|record| record[0].as_i64());
    records
}

fn compare(topic: &Topic) -> [usize; 2] {
    let klane = lab::klane().config("tuning.scan_threads = 3");
    let read = |arguments: &[&str]| {
        by_klane(&klane.ok(&[arguments, &["--key-format=base64", "--value-format=base64"]].concat()))
    };
    eventually("the last markers are written", || (klane.run(&["count", &topic.name]).status == Some(0)).then_some(()));
    ["committed", "uncommitted"].map(|isolation| {
        let expected = by_librdkafka(topic, isolation);
        let export = ["export", &topic.name, "--isolation", isolation];
        assert!(read(&export) == expected, "{isolation}");
        // Fetches then begin within transactions, and end within batches.
        assert!(read(&[&export[..], &["-X", "max.partition.fetch.bytes=3000"]].concat()) == expected, "{isolation}");
        let mut newest_first = read(&["search", &topic.name, "@offset>=0", "--isolation", isolation]);
        newest_first.chunk_by_mut(|left, right| left[0] == right[0]).for_each(<[Value]>::reverse);
        assert!(newest_first == expected, "{isolation}");
        expected.len()
    })
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn on_logs_of_every_codec_with_transactions_and_large_records() {
    let topic = Topic::with("oracle", PARTITIONS, &[("max.message.bytes", "20000000")]);
    fill(&topic, &mut Rng::with_seed(1));
    topic.delete_before(0, 7);
    let [committed, uncommitted] = compare(&topic);
    assert!(committed > 10_000 && uncommitted > committed, "{committed} of {uncommitted}");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn on_a_compacted_log() {
    let settings = [("max.message.bytes", "20000000"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "2000000")];
    let topic = Topic::with("oracle", PARTITIONS, &settings);
    fill(&topic, &mut Rng::with_seed(2));
    // Far enough past the markers' timestamps to roll the segment, which lets the cleaner at it.
    let later = jiff::Timestamp::now().as_millisecond() + 2_500_000;
    topic.produce((0..PARTITIONS).map(|partition| value("last").key("last").to(partition).at(later)));
    crate::support::wire::set_config(crate::support::wire::TOPIC, &topic.name, "cleanup.policy", "compact");
    eventually("every partition is compacted", || {
        let records = by_librdkafka(&topic, "uncommitted");
        let keys = BTreeSet::from_iter(records.iter().map(|record| (record[0].as_i64(), record[3].as_str())));
        (keys.len() == records.len()).then_some(())
    });
    assert!(compare(&topic)[0] > 3_000);
}
