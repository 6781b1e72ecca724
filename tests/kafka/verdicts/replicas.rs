//! What only looks like a change or a fault of the brokers.

use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, BrokerId, TopicName};
use serde_json::json;

use super::*;
use crate::support::wire;

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_throttled_reassignment_is_moving_and_no_finding() {
    let topic = Topic::placed("throttled", &[&[2]]);
    let group = lab::unique("throttled");
    let klane = lab::klane();
    // A throttle lets the first fetch through, which takes a megabyte.
    topic.produce((0..24).map(|_| value(vec![b'x'; 500_000])));
    topic.commit(&group, &[(0, 24)]);
    wire::set_config(wire::TOPIC, &topic.name, "leader.replication.throttled.replicas", "*");
    // It holds back only the topics that ask for it.
    wire::set_config(wire::BROKER, "2", "leader.replication.throttled.rate", "1000");
    eventually("the leader has the throttle", || {
        klane.ok(&["broker", "2"]).stdout.contains(r#"throttled.rate","value":"1000""#).then_some(())
    });
    let partition = ReassignablePartition::default().with_replicas(Some(vec![BrokerId(3)]));
    let moved =
        ReassignableTopic::default().with_name(TopicName(wire::text(&topic.name))).with_partitions(vec![partition]);
    wire::ask(&lab::bootstrap(), 0, &AlterPartitionReassignmentsRequest::default().with_topics(vec![moved]));

    let row = eventually("it has begun", || {
        klane.run(&["topic", &topic.name]).rows().pop().filter(|row| row["partitions"][0]["replicas"] == json!([3, 2]))
    });
    let figures =
        json!([row["partitions"][0]["state"], row["moving"], row["under_replicated"], row["replication_factor"]]);
    assert_eq!(figures, json!(["moving", 1, 0, 1]));
    assert!(!klane.ok(&["unhealthy"]).stdout.contains(&topic.name));
    assert_eq!(klane.ok(&["check", &group]).stdout, "");
    assert!(!klane.run(&["path", &topic.name]).row().to_string().contains("lack a replica"));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn another_listener_is_no_change_of_the_brokers() {
    let plain = lab::klane();
    let over_sasl = User("admin".to_owned()).klane(&[]);
    let folder = plain.data_dir().display().to_string();
    for klane in [&plain, &over_sasl, &plain] {
        assert_eq!(klane.run(&["changed", "--kind", "broker", "--data-dir", &folder]).exits(3).stdout, "");
    }
    assert_eq!(
        plain
            .data_dir()
            .join("history")
            .read_dir()
            .unwrap()
            .filter(|it| it.as_ref().unwrap().path().join("known").exists())
            .count(),
        1
    );
}
