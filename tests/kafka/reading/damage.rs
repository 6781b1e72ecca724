//! A changed byte is never shown, indexed or sent on, and the batches after it are read.

use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kafka_protocol::messages::{ApiKey, MetadataResponse};
use kafka_protocol::protocol::Encodable;
use serde_json::json;

use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, value};
use crate::support::proxy;

/// Three batches on broker 1. The second holds the offsets 2 and 3.
fn three_batches() -> Topic {
    let topic = Topic::placed("damaged", &[&[1]]);
    for first in [1000, 1002, 1004] {
        let producer = lab::producer(&[("linger.ms", "5000"), ("batch.num.messages", "2")]);
        topic.produce_by(&producer, [first, first + 1].map(|amount| value(format!("{{\"amount\":{amount}}}"))));
    }
    topic
}

fn digit_to_change(bytes: &[u8]) -> Option<usize> {
    bytes.windows(5).position(|window| window == b":1002").map(|colon| colon + 1)
}

fn is_a_gap_everywhere(klane: &Klane, topic: &Topic) {
    let name = topic.name.as_str();
    let gap = json!([["damaged", 0, 2, 4]]);
    for command in [&["read", name, "--oldest"][..], &["search", name, "amount>0", "--oldest"], &["export", name]] {
        let run = klane.run(command).exits(3);
        assert_eq!((json!(run.column("offset")), run.gaps()), (json!([0, 1, 4, 5]), gap.clone()), "{command:?}");
        assert!(run.summary()["gaps"][0]["detail"].as_str().unwrap().contains("checksum"));
    }
    assert_eq!(klane.run(&["read", name]).exits(3).column("offset"), [5, 4, 1, 0]);
    assert_eq!(klane.ok(&["get", name, "0", "4"]).row()["value"]["amount"], 1004);
    assert_eq!(klane.run(&["trace", "1002", name]).exits(3).summary()["topics"][0]["status"], "unreadable");

    let sync = klane.run(&["index", "sync", name]).exits(3);
    assert_eq!((&sync.row()["records"], sync.gaps()), (&json!(4), gap.clone()));
    assert_eq!(klane.run(&["search", name, "amount=9002"]).exits(3).gaps(), gap);

    let target = Topic::new("target", 1);
    let redrive = klane.run(&["--writable", "redrive", name, "--to", &target.name, "--yes"]).exits(3);
    assert!(redrive.warning("damaged").contains("offsets 2-3") && target.end(0) == 4);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn on_the_wire() {
    let topic = three_batches();
    let klane = Klane::behind(&lab::bootstrap(), |broker| {
        proxy::editing(broker, |_, reply| digit_to_change(reply).into_iter().for_each(|place| reply[place] = b'9'))
    });
    is_a_gap_everywhere(&klane, &topic);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn on_disk() {
    let topic = three_batches();
    let segment = format!("{}/1/data/{}-0/{:020}.log", std::env::var("LAB_DIR").unwrap(), topic.name, 0);
    let place = digit_to_change(&std::fs::read(&segment).unwrap()).unwrap();
    std::fs::File::options().write(true).open(segment).unwrap().write_all_at(b"9", place as u64).unwrap();
    is_a_gap_everywhere(&lab::klane(), &topic);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn in_a_tail() {
    let topic = Topic::placed("damaged", &[&[1]]);
    let klane = Klane::behind(&lab::bootstrap(), |broker| {
        proxy::editing(broker, |_, reply| digit_to_change(reply).into_iter().for_each(|place| reply[place] = b'9'))
    });
    let tail = klane.follow(&[&topic.name, "-n", "2"]);
    [":1001", ":1002", ":1003"].into_iter().for_each(|text| topic.produce([value(text)]));
    let run = tail.finish().exits(3);
    assert_eq!((json!(run.column("value")), run.gaps()), (json!([":1001", ":1003"]), json!([["damaged", 0, 1, 2]])));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn metadata_with_no_brokers_is_asked_for_again_and_never_believed() {
    let topic = three_batches();
    let starting_for = |replies: usize| {
        let left = std::sync::Arc::new(AtomicUsize::new(replies));
        let klane = Klane::behind(&lab::bootstrap(), |broker| {
            let left = left.clone();
            proxy::editing(broker, move |key, reply| {
                if key == ApiKey::Metadata && left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
                    // The length, the correlation id, and the header's count of tags.
                    reply.truncate(9);
                    MetadataResponse::default().encode(reply, 12).unwrap();
                }
            })
        });
        klane.config("tuning.request_timeout = '3s'")
    };
    assert_eq!(starting_for(2).ok(&["export", &topic.name]).rows().len(), 6);

    let sound = lab::klane();
    let starting = starting_for(usize::MAX);
    sound.ok(&["index", "sync", &topic.name]);
    starting.run(&["topics"]).fails("unavailable", &["no brokers"]);
    starting.run(&["index", "gc", "--data-dir", &sound.data_dir().display().to_string()]);
    assert_eq!(sound.ok(&["index", "status"]).row()["records"], 6);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_header_name_with_a_nul_is_whole_whatever_size_producers_may_send() {
    let topic = Topic::new("nul", 1);
    let klane = lab::klane();
    let tail = klane.follow(&[&topic.name, "-n", "1", "-X", "message.max.bytes=5000000"]);
    let mut sent = value("v").header("a\0b", "1");
    sent.headers.push(("\0".into(), None));
    topic.produce([sent]);
    for run in [tail.finish().exits(0), klane.ok(&["read", &topic.name, "-X", "message.max.bytes=5000000"])] {
        assert_eq!([0, 1].map(|place| run.row()["headers"][place]["name"].clone()), ["a\0b", "\0"]);
    }
}
