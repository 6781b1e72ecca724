//! Groups of every kind, and their lag.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{FindCoordinatorRequest, GroupId, JoinGroupRequest, SyncGroupRequest};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::Producer;
use serde_json::{Value, json};

use crate::support::lab::{self, Topic, value};
use crate::support::wire::{self, text};
use crate::support::{PATIENCE, eventually};

fn describe(group: &str) -> Value {
    lab::klane().ok(&["group", group]).row()
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_commit_marker_leaves_a_lag_of_one() {
    let topic = Topic::new("marker", 1);
    let group = lab::unique("group");
    let producer = topic.transactional();
    producer.begin_transaction().unwrap();
    topic.produce_by(&producer, [value("only")]);
    producer.commit_transaction(PATIENCE).unwrap();
    eventually("the marker is written", || (topic.end(0) == 2).then_some(()));
    topic.commit(&group, &[(0, 1)]);
    let row = describe(&group);
    assert_eq!(json!([row["lag"], row["partial"], row["state"], row["members"]]), json!([1, false, "Empty", []]));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn offsets_that_expired_unread_are_no_lag() {
    let topic = Topic::new("expired", 1);
    let group = lab::unique("group");
    topic.produce((0..1000).map(|_| value("v")));
    topic.commit(&group, &[(0, 10)]);
    topic.delete_before(0, 1000);
    let partition = &describe(&group)["partitions"][0];
    assert_eq!(
        ["committed", "start", "end", "lag", "expired"].map(|field| partition[field].clone()),
        [10, 1000, 1000, 0, 990]
    );
    assert!(lab::klane().ok(&["group", &group, "-o", "table"]).stdout.contains("990 offsets expired unread"));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_partition_with_no_commit_is_left_out_and_lag_is_never_negative() {
    let topic = Topic::new("uncommitted", 3);
    let group = lab::unique("group");
    topic.produce((0..30).map(|n| value("v").to(n % 3)));
    topic.commit(&group, &[(0, 4), (2, 500)]);
    let row = describe(&group);
    let lags: Vec<&Value> = row["partitions"].as_array().unwrap().iter().map(|partition| &partition["lag"]).collect();
    assert_eq!(json!([lags, row["lag"], row["partial"]]), json!([[6, null, 0], 6, true]));
    let table = lab::klane().ok(&["group", &group, "-o", "table"]).stdout;
    assert!(table.contains("no commit, up to 10 unread") && table.contains("≥6"), "{table}");
    lab::klane().run(&["group", &format!("{group}x")]).fails("not_found", &[&format!("`{group}`")]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_classic_consumer_shows_its_state_and_partitions() {
    check_live_consumer("classic");
}

/// A test whose name starts with `since_4` is skipped on older brokers.
#[test]
#[ignore = "needs Kafka: run lab/test"]
fn since_4_a_consumer_of_the_new_protocol_shows_its_state_and_partitions() {
    check_live_consumer("consumer");
}

fn check_live_consumer(protocol: &str) {
    let topic = Topic::new("consumed", 2);
    let group = lab::unique(protocol);
    let settings = [("group.id", group.as_str()), ("group.protocol", protocol), ("client.id", "worker")];
    let consumer: BaseConsumer = lab::client(&settings).create().unwrap();
    consumer.subscribe(&[&topic.name]).unwrap();
    let row = eventually("the group is stable", || {
        consumer.poll(Duration::from_millis(100));
        let row = lab::klane().run(&["group", &group]).rows().pop()?;
        (row["state"] == "Stable" && row["partitions"][1]["member"].is_string()).then_some(row)
    });
    let member = &row["members"][0];
    assert_eq!(json!([row["type"], member["client_id"], member["host"]]), json!([protocol, "worker", "127.0.0.1"]));
    assert_eq!(
        member["assignment"],
        json!([{"topic": topic.name, "partition": 0}, {"topic": topic.name, "partition": 1}])
    );
    assert_eq!(row["partitions"][1]["member"], member["id"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn since_4_a_share_group_shows_its_state_members_and_lag() {
    /// A tool and the script that started it, which end together.
    struct Tool(std::process::Child);
    impl Drop for Tool {
        fn drop(&mut self) {
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.0),
                rustix::process::Signal::KILL,
            );
            let _ = self.0.wait();
        }
    }
    let topic = Topic::new("queue", 1);
    let group = lab::unique("share");
    topic.produce((0..5).map(|_| value("v")));
    wire::set_config(wire::GROUP, &group, "share.auto.offset.reset", "earliest");
    let mut tool = lab::script();
    tool.args(["tool", "consumer.ConsoleShareConsumer", "--bootstrap-server", &lab::bootstrap()]);
    tool.args(["--topic", &topic.name, "--group", &group]).stdout(Stdio::null()).process_group(0);
    let consumer = Tool(tool.spawn().unwrap());
    let row = eventually("the share consumer has read everything", || {
        lab::klane().run(&["group", &group]).rows().pop().filter(|row| row["partitions"][0]["committed"] == 5)
    });
    assert_eq!(json!([row["type"], row["state"], row["lag"]]), json!(["share", "Stable", 0]));
    assert_eq!(row["members"][0]["assignment"], json!([{"topic": topic.name, "partition": 0}]));

    drop(consumer);
    topic.produce((0..3).map(|_| value("v")));
    assert_eq!(describe(&group)["lag"], 3);
}

/// StreamsGroupHeartbeat v0 with epoch 0, from an application that reads one topic. Gives the error code.
fn join_streams(coordinator: &str, group: &str, topic: &str) -> i16 {
    let text = |text: &str| [&[text.len() as u8 + 1], text.as_bytes()].concat();
    let null = &[0][..];
    let empty = &[1][..];
    let one = &[2][..];
    let present = &[1][..];
    let end = &[0][..];
    let zero = &0_i32.to_be_bytes()[..];
    let a_minute = &60_000_i32.to_be_bytes()[..];
    let header = b"\0\x58\0\0\0\0\0\0\0\x03app\0";
    let subtopology = [&text("0"), one, &text(topic), empty, empty, empty, empty, empty, end].concat();
    let topology = [present, zero, one, &subtopology, end].concat();
    let endpoint = [present, &text("localhost"), &[0, 80], end].concat();
    let tags = [one, &text("zone"), &text("a"), end].concat();
    let member = [&text(group)[..], &text("first"), zero, zero, null, null, a_minute].concat();
    let process = [empty, empty, empty, &text("process"), &endpoint, &tags, null, null, &[0], end].concat();
    let reply = wire::exchange(coordinator, &[&header[..], &member, &topology, &process].concat());
    i16::from_be_bytes([reply[9], reply[10]])
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn since_4_a_streams_group_shows_its_members_tasks_and_lag() {
    let topic = Topic::new("streamed", 2);
    let group = lab::unique("streams");
    topic.produce((0..10).map(|n| value("v").to(n % 2)));
    topic.commit(&group, &[(0, 1), (1, 2)]);
    let coordinator = lab::listener(describe(&group)["coordinator"].as_u64().unwrap() as u16, 0);
    let row = eventually("the member has its tasks", || {
        assert_eq!(join_streams(&coordinator, &group, &topic.name), 0);
        Some(describe(&group)).filter(|row| row["members"][0]["assignment"][1].is_object())
    });
    let member = &row["members"][0];
    assert_eq!(
        json!([
            row["type"],
            row["state"],
            member["id"],
            member["client_id"],
            member["host"],
            row["partitions"][1]["member"]
        ]),
        json!(["streams", "Stable", "first", "app", "127.0.0.1", "first"])
    );
    assert_eq!(row["lag"], 7);
}

/// Joins a group as its only member, and hands itself these bytes.
fn join_by_hand(group: &str, protocol: &str, assignment: &'static [u8]) {
    let find = FindCoordinatorRequest::default().with_key(text(group));
    let mut join = JoinGroupRequest::default().with_group_id(GroupId(text(group))).with_protocol_type(text(protocol));
    (join.session_timeout_ms, join.rebalance_timeout_ms) = (300_000, 1_000);
    let no_topics = bytes::Bytes::from_static(b"\0\0\0\0\0\0\xff\xff\xff\xff");
    join.protocols = vec![JoinGroupRequestProtocol::default().with_name(text("range")).with_metadata(no_topics)];
    let (address, joined) = eventually("the group is joined", || {
        let found = Some(wire::ask(&lab::bootstrap(), 2, &find)).filter(|found| found.error_code == 0)?;
        let address = format!("{}:{}", found.host, found.port);
        Some(wire::ask(&address, 3, &join)).filter(|joined| joined.error_code == 0).map(|joined| (address, joined))
    });
    let own = SyncGroupRequestAssignment::default()
        .with_member_id(joined.member_id.clone())
        .with_assignment(assignment.into());
    let sync = SyncGroupRequest::default().with_group_id(join.group_id).with_generation_id(joined.generation_id);
    assert_eq!(
        wire::ask(&address, 2, &sync.with_member_id(joined.member_id).with_assignments(vec![own])).error_code,
        0
    );
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn members_with_foreign_empty_or_false_assignments_are_listed_and_harm_no_other_group() {
    let odd: [(String, &str, &[u8]); 3] = [
        (lab::unique("connect"), "connect", b"\0\x02\0\0\0\x01\0\x01x\0\0\0\x01\0\0\0\0"),
        (lab::unique("idle"), "consumer", b""),
        (lab::unique("liar"), "consumer", b"\0\0\x7f\xff\xff\xff"),
    ];
    odd.iter().for_each(|(group, protocol, assignment)| join_by_hand(group, protocol, assignment));
    let topic = Topic::new("beside", 1);
    let plain = lab::unique("plain");
    topic.produce([value("a"), value("b")]);
    topic.commit(&plain, &[(0, 1)]);

    for (group, protocol, _) in &odd {
        let row = describe(group);
        assert_eq!(
            json!([row["state"], row["protocol"], row["members"][0]["assignment"]]),
            json!(["Stable", protocol, []])
        );
    }
    let rows = lab::klane().run(&["groups"]).rows();
    let listed =
        |name: &str| rows.iter().find(|row| row["name"] == name).map(|row| json!([row["members"], row["lag"]]));
    assert_eq!([listed(&odd[0].0), listed(&plain)], [Some(json!([1, null])), Some(json!([0, 1]))]);
}
