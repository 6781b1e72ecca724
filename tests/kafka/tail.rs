//! Following a topic.

use rustix::process::Signal;
use serde_json::json;

use crate::support::lab::{self, Topic, value};

const QUICK: &str = "tuning.end_offsets_period = '100ms'";

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_batch_with_one_timestamp_is_shown_whole() {
    let topic = Topic::new("batch", 1);
    topic.produce([value("old")]);
    let tail = lab::klane().follow(&[&topic.name, "-n", "4"]);
    topic.produce(["a", "b", "c", "d"].map(|text| value(text).at(1_700_000_000_000)));
    let run = tail.finish().exits(0);
    assert_eq!(run.column("value"), ["a", "b", "c", "d"]);
    assert_eq!((&run.summary()["limited"], &run.summary()["complete"]), (&json!(true), &json!(true)));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_filtered_backlog_runs_into_new_records_with_no_hole() {
    let topic = Topic::new("backlog", 2);
    let klane = lab::klane();
    let numbered = |n: i32| value(format!(r#"{{"n":{n},"even":{}}}"#, n % 2 == 0)).to(n / 2 % 2).at(1 + i64::from(n));
    topic.produce((0..20).map(numbered));
    let tail = klane.follow(&[&topic.name, "even=true", "--last", "3"]);
    assert_eq!([(); 3].map(|()| tail.row()["value"]["n"].clone()), [14, 16, 18]);
    topic.produce((20..22).map(numbered));
    assert_eq!(tail.row()["value"]["n"], 20);
    tail.signal(Signal::INT);
    assert_eq!(tail.finish().exits(130).summary()["records"], 4);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_slow_pipe_gets_every_record_in_offset_order() {
    let topic = Topic::new("flood", 3);
    let klane = lab::klane();
    let tail = klane.follow(&[&topic.name, "-n", "60000"]);
    // Nothing reads the pipe until all are written, so the tail falls far behind.
    topic.produce((0..60_000).map(|n| value(format!("{n:0400}")).to(n % 3)));
    let places = tail.finish().exits(0).places();
    for partition in 0..3 {
        assert!(places.iter().filter(|place| place.0 == partition).map(|place| place.1).eq(0..20_000));
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_tail_takes_in_new_partitions() {
    let topic = Topic::new("widened", 1);
    let klane = lab::klane().config(QUICK);
    let tail = klane.follow(&[&topic.name, "-n", "2"]);
    topic.widen(2);
    topic.produce([value("first").to(0), value("second").to(1)]);
    let mut places = tail.finish().exits(0).places();
    places.sort_unstable();
    assert_eq!(places, [(0, 0), (1, 0)]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_deleted_topic_is_reported_not_created_and_its_successor_is_read_from_the_start() {
    let topic = Topic::new("reborn", 1);
    let klane = lab::klane().config(QUICK);
    topic.produce(["old", "older"].map(value));
    let tail = klane.follow(&[&topic.name]);
    topic.delete();
    tail.message(|message| message["code"] == "not_found");
    assert!(!lab::topic_names().contains(&topic.name));

    topic.create(1, rdkafka::admin::TopicReplication::Fixed(1), &[]);
    topic.produce([value("new")]);
    tail.message(|message| message["code"] == "recreated");
    let row = tail.row();
    assert_eq!(json!([row["offset"], row["value"]]), json!([0, "new"]));
}
