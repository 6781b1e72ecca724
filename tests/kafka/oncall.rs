//! Findings about real consumers and real transactions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::Producer;
use serde_json::{Value, json};

use crate::support::lab::{self, Topic, value};
use crate::support::{PATIENCE, eventually};

const QUICK: [&str; 4] = ["--patience", "1s", "--watch", "2s"];

fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

/// A member that commits each record, and gets no further in a partition than one that is not JSON.
struct Worker {
    group: String,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    fn start(topic: &Topic) -> Self {
        let group = lab::unique("workers");
        let stop = Arc::<AtomicBool>::default();
        let settings =
            [("group.id", group.as_str()), ("enable.auto.commit", "false"), ("auto.offset.reset", "earliest")];
        let consumer: BaseConsumer = lab::client(&settings).set("client.id", "worker").create().unwrap();
        consumer.subscribe(&[&topic.name]).unwrap();
        let stopped = stop.clone();
        let thread = std::thread::spawn(move || {
            let mut blocked = Vec::new();
            while !stopped.load(Relaxed) {
                let Some(Ok(message)) = consumer.poll(Duration::from_millis(50)) else { continue };
                if serde_json::from_slice::<Value>(message.payload().unwrap()).is_err() {
                    blocked.push(message.partition());
                }
                if !blocked.contains(&message.partition()) {
                    eventually("the commit is taken", || consumer.commit_message(&message, CommitMode::Sync).ok());
                }
            }
        });
        Self { group, stop, thread: Some(thread) }
    }

    fn reaches(&self, offset: i64) {
        eventually("the worker has committed", || {
            let row = lab::klane().run(&["group", &self.group]).rows().pop()?;
            (row["partitions"][0]["committed"] == offset).then_some(())
        });
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

fn finding(group: &str, kind: &str) -> Value {
    eventually(kind, || {
        let run = lab::klane().run(&[&["check", group][..], &QUICK].concat());
        let found = run.rows().into_iter().find(|row| row["kind"] == kind)?;
        (run.status == Some(1)).then_some(found)
    })
}

fn order(number: i64) -> lab::Sent {
    value(format!(r#"{{"id":{number},"amount":1.5}}"#))
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_consumer_stuck_on_a_malformed_record_is_found_dated_and_explained() {
    let topic = Topic::new("poisoned", 1);
    let broken = || value(r#"{"id":20,"amount":1,5}"#);
    topic.produce((0..20).map(order).chain([broken(), order(21), broken(), value(r#"{"id":"x","amount":1.5}"#)]));
    let began = now_ms();
    let worker = Worker::start(&topic);
    worker.reaches(20);
    let stopped = now_ms();

    let stuck = finding(&worker.group, "stuck");
    assert_eq!(
        json!([stuck["since"]["source"], stuck["since"]["exact"]]),
        json!(["__consumer_offsets", true]),
        "{stuck}"
    );
    assert!((began..=stopped).contains(&stuck["since"]["time"].as_i64().unwrap()), "{stuck}");

    let row = lab::klane().ok(&["blockage", &worker.group, "--watch", "1s"]).row();
    assert_eq!(json!([row["record"]["offset"], row["host"], row["compared"]]), json!([20, "127.0.0.1", 20]));
    assert_eq!(json!([row["parse_error"]["byte"], row["parse_error"]["field"]]), json!([20, "amount"]));
    let ahead = &row["ahead"];
    assert_eq!(
        json!([ahead[0]["offset"], ahead[1]["differences"][0]["kind"], row["ahead_odd"]]),
        json!([22, "type", 2])
    );
    let past = |offset| lab::klane().run(&["readers", &topic.name, "0", offset]).row()["past"].clone();
    assert_eq!([past("19"), past("20")], [true, false]);

    let group = worker.group.clone();
    drop(worker);
    assert_eq!(finding(&group, "no-members")["topic"], topic.name);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_consumer_before_markers_and_aborted_records_raises_nothing() {
    let topic = Topic::new("settled", 1);
    let producer = topic.transactional();
    producer.begin_transaction().unwrap();
    topic.produce_by(&producer, (0..5).map(|number| order(number).at(now_ms() - 3_600_000)));
    producer.commit_transaction(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    topic.produce_by(&producer, (5..8).map(|number| order(number).at(now_ms() - 3_600_000)));
    producer.abort_transaction(PATIENCE).unwrap();
    let worker = Worker::start(&topic);
    worker.reaches(5);

    let arguments = |command| [&[command, worker.group.as_str()][..], &QUICK].concat();
    let run = lab::klane().ok(&arguments("check"));
    assert_eq!(json!([run.rows(), run.summary()["undecided"]]), json!([[], []]));
    let row = lab::klane().ok(&arguments("lag")).row();
    assert_eq!(json!([row["lag"], row["behind_ms"], row["diagnoses"]]), json!([5, 0, []]));
    lab::klane().run(&arguments("blockage")).exits(1);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_transaction_left_open_is_named_and_the_consumer_behind_it_is_not_blamed() {
    let topic = Topic::new("held", 1);
    topic.produce((0..5).map(order));
    let producer = topic.transactional();
    producer.begin_transaction().unwrap();
    topic.produce_by(&producer, [order(5)]);
    topic.produce((6..10).map(order));
    let worker = Worker::start(&topic);
    worker.reaches(5);

    let open = finding(&worker.group, "open-transaction");
    assert_eq!(
        json!([open["topic"], open["partition"], open["since"]["source"]]),
        json!([topic.name, 0, "coordinator"])
    );
    assert!(open["evidence"][1].as_str().unwrap().contains(&format!("`{}`", topic.name)), "{open}");
    let row = lab::klane().ok(&[&["lag", worker.group.as_str()][..], &QUICK].concat()).row();
    assert_eq!(row["partitions"][0]["standstill"], "held", "{row}");

    producer.commit_transaction(PATIENCE).unwrap();
    worker.reaches(10);
    assert_eq!(lab::klane().ok(&[&["check", worker.group.as_str()][..], &QUICK].concat()).stdout, "");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn lag_is_told_as_time_with_a_countdown_to_retention() {
    const HOUR: i64 = 3_600_000;
    let topic = Topic::with("ageing", 2, &[("retention.ms", "36000000")]);
    let group = lab::unique("group");
    let now = now_ms();
    topic.produce((0..18).map(|number| order(number).to(number as i32 % 2).at(now - (9 - number / 2) * HOUR)));
    topic.commit(&group, &[(0, 1), (1, 6)]);
    let row = lab::klane().ok(&["lag", &group, "--watch", "1s"]).row();
    let hours = |partition: usize, field| (row["partitions"][partition][field].as_f64().unwrap() / HOUR as f64).round();
    assert_eq!([hours(0, "behind_ms"), hours(1, "behind_ms"), hours(0, "expires_in_ms")], [8.0, 3.0, 2.0], "{row}");
    assert_eq!(json!([row["diagnoses"][0]["kind"], row["trend"]]), json!(["expiring", null]));

    topic.delete_before(0, 5);
    assert!(finding(&group, "expired")["summary"].as_str().unwrap().starts_with("up to 4 records"));
}
