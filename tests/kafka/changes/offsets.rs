use std::time::Duration;

use kafka_protocol::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use kafka_protocol::messages::{GroupId, OffsetCommitRequest, OffsetFetchRequest, TopicName};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use serde_json::json;

use super::witness::{change, commits, contents, words};
use crate::support::lab::{self, Topic, value};
use crate::support::{eventually, wire};

/// Two partitions of ten records, a second apart, and a group with a commit in the first.
fn setting(stem: &str) -> (Topic, String) {
    let topic = Topic::new(stem, 2);
    let group = lab::unique(stem);
    topic.produce(
        (0..20).map(|n| value(format!("r{}", n / 2)).to(n % 2).at(1_700_000_000_000 + i64::from(n / 2) * 1000)),
    );
    topic.commit(&group, &[(0, 4)]);
    (topic, group)
}

fn join(topic: &Topic, group: &str, protocol: &str) -> BaseConsumer {
    let settings =
        [("group.id", group), ("client.id", "worker"), ("enable.auto.commit", "false"), ("group.protocol", protocol)];
    let consumer: BaseConsumer = lab::client(&settings).create().unwrap();
    consumer.subscribe(&[&topic.name]).unwrap();
    eventually("it has joined", || consumer.poll(Duration::from_secs(1))?.ok());
    consumer
}

#[test]
#[ignore = "needs Kafka"]
fn offsets_go_to_each_kind_of_position_and_back_step_by_step() {
    let (topic, group) = setting("reset");
    let klane = lab::klane();
    let mut states = vec![vec![Some(4), None]];
    for (arguments, expected) in [
        ("+3", [Some(7), None]),
        ("latest", [Some(10), Some(10)]),
        ("2 -p 1", [Some(10), Some(2)]),
        ("-5", [Some(5), Some(0)]),
        ("2023-11-14T22:13:25.5Z", [Some(6), Some(6)]),
        ("earliest", [Some(0), Some(0)]),
    ] {
        change(&klane, &format!("reset offsets {group} --to {arguments}")).exits(0);
        assert_eq!(commits(&topic, &group, 2), expected, "{arguments}");
        states.push(expected.into());
    }
    for earlier in states.iter().rev().skip(1) {
        change(&klane, "undo").exits(0);
        assert_eq!(&commits(&topic, &group, 2), earlier);
    }
    change(&klane, "undo").fails("not_found", &["no change to undo"]);

    for deletion in ["offsets", "group"] {
        assert_eq!(change(&klane, &format!("delete {deletion} {group}")).exits(0).row()["destroys"], true);
        assert_eq!(commits(&topic, &group, 2), [None, None]);
        change(&klane, "undo").exits(0);
        assert_eq!(commits(&topic, &group, 2), [Some(4), None]);
    }

    change(&klane, &format!("reset offsets {group} --to 1")).exits(0);
    topic.commit(&group, &[(1, 9)]);
    change(&klane, "undo").fails("moved", &["p1 is 9, not 1"]);
    assert_eq!(commits(&topic, &group, 2), [Some(1), Some(9)]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_commit_s_metadata_is_kept_when_it_moves_and_an_undo_restores_its_leader_epoch_too() {
    let (topic, group) = setting("metadata");
    let klane = lab::klane();
    let brokers = super::gate::brokers();
    let id = GroupId(wire::text(&group));
    let metadata = "AgAAAY/+ \"é\"";
    let mut partition = OffsetCommitRequestPartition::default().with_committed_metadata(Some(wire::text(metadata)));
    (partition.committed_offset, partition.committed_leader_epoch) = (4, 0);
    let written = OffsetCommitRequestTopic::default().with_name(TopicName(wire::text(&topic.name)));
    let commit = OffsetCommitRequest::default().with_topics(vec![written.with_partitions(vec![partition])]);
    let commit = commit.with_group_id(id.clone()).with_generation_id_or_member_epoch(-1);
    let takes_it = |broker: &&str| wire::ask(broker, 7, &commit).topics[0].partitions[0].error_code == 0;
    let coordinator = brokers.split(',').find(takes_it).unwrap();
    let stored = || {
        let fetch = OffsetFetchRequest::default().with_group_id(id.clone()).with_topics(None);
        let partition = wire::ask(coordinator, 5, &fetch).topics.pop()?.partitions.pop()?;
        Some((partition.committed_offset, partition.metadata?.to_string(), partition.committed_leader_epoch))
    };

    for (line, offset) in [
        (format!("reset offsets {group} --to 2 -p 0"), Some(2)),
        (format!("skip {group} {} 0", topic.name), Some(5)),
        (format!("delete offsets {group}"), None),
        (format!("delete group {group}"), None),
    ] {
        change(&klane, &line).exits(0);
        assert_eq!(stored(), offset.map(|offset| (offset, metadata.to_owned(), -1)), "{line}");
        change(&klane, "undo").exits(0);
        assert_eq!(stored(), Some((4, metadata.to_owned(), 0)), "{line}");
    }
}

#[test]
#[ignore = "needs Kafka"]
fn since_4_members_of_the_new_protocol_are_named_too() {
    let (topic, group) = setting("active");
    let consumer = join(&topic, &group, "consumer");
    let reset = format!("reset offsets {group} --to 1");
    change(&lab::klane(), &reset).fails("group_active", &["worker on 127.0.0.1"]);
    drop(consumer);
    eventually("the group is empty", || (change(&lab::klane(), &reset).status == Some(0)).then_some(()));
    assert_eq!(commits(&topic, &group, 2), [Some(1), Some(1)]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_skip_saves_the_record_waits_for_the_members_and_sees_progress() {
    let (topic, group) = setting("skip");
    let klane = lab::klane();
    topic.commit(&group, &[(1, 2)]);
    let consumer = join(&topic, &group, "classic");
    for line in
        [format!("reset offsets {group} --to 0"), format!("delete group {group}"), format!("delete offsets {group}")]
    {
        change(&klane, &line).fails("group_active", &["worker on 127.0.0.1"]);
    }
    let skip = klane.spawn(&words(&format!("skip {group} {} 0 --writable --yes --watch 5m", topic.name)));
    let note =
        |words: &str| skip.message(|it| it["message"].as_str().is_some_and(|it| it.contains(words)))["message"].clone();
    let saved = note("Saved").as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    note("worker on 127.0.0.1");
    assert_eq!(commits(&topic, &group, 2), [Some(4), Some(2)]);
    drop(consumer);
    note("Start the consumers");
    assert_eq!(commits(&topic, &group, 2), [Some(5), Some(2)]);
    topic.commit(&group, &[(0, 8)]);
    note("moved on, to offset 8");
    let step = &skip.finish().exits(0).row()["steps"][0];
    assert_eq!(json!([step["before"], step["after"], step["outcome"]]), json!([4, 5, "done"]));

    let copy = Topic::new("saved", 1);
    change(&klane, &format!("produce {} --file {saved}", copy.name)).exits(0);
    assert_eq!(contents(&copy, 0), [(None, Some("r4".into()), vec![])]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_skip_gives_up_if_the_group_gets_past_the_record_itself() {
    let (topic, group) = setting("unstuck");
    let klane = lab::klane();
    let consumer = join(&topic, &group, "classic");
    let skip = klane.spawn(&words(&format!("skip {group} {} 0 --writable --yes", topic.name)));
    skip.message(|it| it["message"].as_str().is_some_and(|it| it.starts_with("Waiting")));
    let message = eventually("a later record", || consumer.poll(Duration::from_secs(1))?.ok());
    consumer.commit_message(&message, CommitMode::Sync).unwrap();
    skip.finish().fails("moved", &["is 6, not 4"]);
    assert_eq!(commits(&topic, &group, 1), [Some(6)]);
}
