//! A log that an unclean election cuts, and that grows back past its old end.

use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{ElectLeadersRequest, TopicName};
use rustix::process::Signal;
use serde_json::json;

use crate::support::lab::{self, Topic, value};
use crate::support::outage::Outage;
use crate::support::{eventually, wire};

const UNCLEAN: i8 = 1;

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn the_index_cursors_tails_and_the_redrive_ledger_notice() {
    let mut outage = Outage::begin();
    let topic = Topic::placed("unclean", &[&[2, 3]]);
    let target = Topic::placed("target", &[&[1]]);
    let klane = lab::klane();
    let name = topic.name.as_str();
    let has = |field: &str, wanted: serde_json::Value| {
        eventually(field, || {
            (klane.run(&["topic", name]).rows().pop()?["partitions"][0][field] == wanted).then_some(())
        });
    };
    topic.produce(vec![value("shared"); 10]);
    let early_cursor = klane.ok(&["read", name, "--oldest", "-n", "5"]).cursor("next").unwrap();
    outage.stop(3);
    let tail = klane.follow(&[name, "-n", "250"]);
    topic.produce(vec![value("lost"); 100]);
    (0..100).for_each(|_| assert_eq!(tail.row()["value"], "lost"));
    tail.signal(Signal::STOP);
    klane.ok(&["index", "sync", name]);
    let cursor = klane.ok(&["read", name, "-n", "5"]).cursor("next").unwrap();
    let redrive = ["--writable", "redrive", name, "--to", &target.name, "--yes"];
    klane.ok(&redrive);

    outage.stop(2);
    outage.start(3);
    let partitions = TopicPartitions::default().with_topic(TopicName(wire::text(name))).with_partitions(vec![0]);
    let election =
        ElectLeadersRequest::default().with_election_type(UNCLEAN).with_topic_partitions(Some(vec![partitions]));
    eventually("broker 3 is elected", || {
        let reply = wire::ask(&lab::bootstrap(), 2, &election);
        (reply.replica_election_results.first()?.partition_result[0].error_code == 0).then_some(())
    });
    has("leader", json!(3));
    topic.produce(vec![value("new"); 150]);

    let count = |text| klane.run(&["search", name, text, "--count"]);
    assert_eq!([count("new").row()["count"].clone(), count("lost").row()["count"].clone()], [150, 0]);
    assert!(count("new").warning("index").contains("cut short"));
    assert_eq!(klane.ok(&["index", "sync", name]).row()["records"], 160);
    assert_eq!(json!([count("new").row()["count"], count("new").summary()["scanned"]]), json!([150, 0]));

    klane.run(&["read", name, "--cursor", &cursor]).fails("bad_cursor", &["truncated at offset 10"]);
    assert_eq!(klane.ok(&["read", name, "--oldest", "-n", "1", "--cursor", &early_cursor]).places(), [(0, 5)]);

    klane.ok(&redrive);
    assert_eq!(target.end(0), 260);

    tail.signal(Signal::CONT);
    let rest = tail.finish().exits(3);
    assert!(rest.places().into_iter().eq((10..160).map(|offset| (0, offset))), "{rest:?}");
    assert_eq!(rest.gaps(), json!([["deleted", 0, 10, 110]]));
}
