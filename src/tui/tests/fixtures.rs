//! A small cluster and its records, the same on every run.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::NOW;
use crate::model::{ErrorCode, Gap, GapReason, Header, Problem, Record, Timestamp, TimestampKind};
use crate::projection::*;
use crate::records::ReadSummary;

fn trend(samples: impl IntoIterator<Item = f32>) -> Trend {
    samples.into_iter().fold(Trend::default(), |trend, sample| trend.and(Some(sample)))
}

pub fn snapshot(now: Instant) -> Snapshot {
    let read_at = now - Duration::from_secs(2);
    // Each topic's name, and the end and rate of each of its three partitions.
    let topics = [
        ("__consumer_offsets", Some(9), Some(0.0)),
        ("customers", Some(30_700), Some(1.3)),
        ("orders", Some(400_000), Some(1370.0)),
        ("orders.dlq", Some(0), Some(0.0)),
        ("payments", None, None),
    ];
    let topic = |name: &str| {
        let partition = |id| Partition {
            id,
            leader: Some(id + 1),
            leader_epoch: None,
            replicas: vec![1, 2, 3],
            in_sync: vec![1, 2, 3],
        };
        let partitions = (0..3).map(partition).collect();
        Arc::new(Topic { name: name.into(), id: TopicId::default(), internal: name.starts_with("__"), partitions })
    };
    let marks = |end: Option<i64>, rate: Option<f32>| TopicWatermarks {
        id: TopicId::default(),
        partitions: vec![PartitionWatermarks { start: end.map(|_| 0), end, rate }; 3],
        trend: trend((1..=8).filter_map(|step| Some(rate? * step as f32))),
    };
    let broker = |id| Broker { id, address: format!("kafka-{id}:9092").parse().unwrap(), rack: None };
    let topology = Topology {
        cluster_id: None,
        brokers: (1..=3).map(broker).collect(),
        topics: topics.iter().map(|&(name, ..)| (name.into(), topic(name))).collect(),
        reassignments: Some(Default::default()),
    };
    let watermarks = topics.iter().map(|&(name, end, rate)| (name.into(), marks(end, rate))).collect();

    let groups = [
        ("analytics", "Empty", [Some(399_400), Some(399_400), None]),
        ("billing", "Stable", [Some(340_000), Some(339_000), Some(339_000)]),
        ("mailer", "Stable", [Some(399_996); 3]),
    ];
    let group = |name: &str, state: &str| {
        let member = Member {
            id: format!("{name}-1-6f1c"),
            client_id: format!("{name}-1"),
            host: "/10.0.0.7".into(),
            assignment: (0..3).map(|partition| ("orders".into(), partition)).collect(),
        };
        let members = Some(if state == "Empty" { Vec::new() } else { vec![member] });
        let kind = GroupKind::Classic;
        let protocol = "consumer".into();
        Arc::new(Group { name: name.into(), kind, protocol, state: Some(state.into()), coordinator: 1, members })
    };
    let offsets = |name: &str, commits: [Option<i64>; 3]| {
        let partition = |(committed, partition)| {
            let (start, end) = (Some(0), Some(400_000));
            PartitionOffsets { topic: "orders".into(), partition, committed, start, end, ..PartitionOffsets::default() }
        };
        let trend = trend((1..=8).map(|step| if name == "billing" { step as f32 } else { 1.0 }));
        let partitions = commits.into_iter().zip(0..).map(partition).collect();
        Arc::new(GroupOffsets { partitions, trend, ..GroupOffsets::blank(read_at, NOW - 2000) })
    };
    let lane = |id| {
        let duration = Some(Duration::from_millis(12));
        Arc::new(LaneHealth { state: LaneState::Ok, read_at: Some(read_at), duration, ..LaneHealth::pending(id) })
    };
    let by_name = groups.iter().map(|&(name, state, _)| (name.into(), group(name, state))).collect();
    let commits = groups.iter().map(|&(name, _, commits)| (name.into(), offsets(name, commits))).collect();
    Snapshot {
        topology: Some(Arc::new(topology)),
        groups: Some(Arc::new(Groups { by_name, partial: false })),
        watermarks: Some(Arc::new(Watermarks { read_at, topics: watermarks })),
        offsets: Some(Arc::new(Offsets { groups: commits })),
        evidence: Some(Arc::default()),
        lanes: [LaneId::Topology, LaneId::Watermarks, LaneId::Offsets].map(lane).into(),
        ..Snapshot::default()
    }
}

pub fn unreachable() -> Problem {
    Problem::new(ErrorCode::Unreachable, "kafka-1:9092 refused the connection", "Check that the broker is running.")
}

/// The same tables, after every lane's read has failed.
pub fn cut_off(snapshot: Snapshot) -> Snapshot {
    let failing = |lane: &Arc<LaneHealth>| {
        let stale = lane.read_at.is_some();
        Arc::new(LaneHealth { state: LaneState::Failing, error: Some(unreachable()), stale, ..(**lane).clone() })
    };
    Snapshot { lanes: snapshot.lanes.iter().map(failing).collect(), ..snapshot }
}

pub fn gap(reason: GapReason) -> Gap {
    let detail =
        "broker 2 did not answer within 5s. Check that broker, or raise consume_timeout under [tuning].".into();
    Gap { topic: "orders".into(), partition: 1, from: Some(100), to: Some(900), reason, detail }
}

pub fn with_gap(reason: GapReason) -> ReadSummary {
    ReadSummary { gaps: vec![gap(reason)], ..ReadSummary::default() }
}

pub fn record(number: i64, key: Option<&[u8]>, value: Option<&[u8]>) -> Record {
    Record {
        topic: "orders".into(),
        partition: (number % 3) as i32,
        offset: 91_000 + number,
        timestamp: Some(Timestamp { millis: NOW - 600_000 + number * 1237, kind: TimestampKind::Create }),
        key: key.map(<[u8]>::to_vec),
        value: value.map(<[u8]>::to_vec),
        headers: vec![Header { name: b"trace".to_vec(), value: Some(format!("ab{number}").into_bytes()) }],
        masked: None,
    }
}

/// Oldest first.
pub fn orders(numbers: Range<i64>) -> Vec<Arc<Record>> {
    let order = |number: i64| {
        let value = format!(
            r#"{{"status":"CANCELLED","amount":{}.10,"customer":{{"id":9007199254740993,"city":"\u6771\u4eac"}},
                "items":[{{"sku":"A-{number}"}}],"tags":[],"coupon":null,"note":"card declined by issuer"}}"#,
            100 + number * 7
        );
        Arc::new(record(number, Some(format!("ord-{number}").as_bytes()), Some(value.as_bytes())))
    };
    numbers.map(order).collect()
}

pub fn newest_first(mut records: Vec<Arc<Record>>) -> Vec<Arc<Record>> {
    records.reverse();
    records
}

pub const HOSTILE: &str = "\x1b[31m\x1b]0;x\x07\0\t\r\u{202e}!";

type KeyAndValue<'a> = (Option<&'a [u8]>, Option<&'a [u8]>);

/// Payloads that other tools confuse, or let through to the terminal.
pub fn oddities() -> Vec<Arc<Record>> {
    let wide = "東京👩‍👩‍👧‍👦".repeat(30);
    let payloads: [KeyAndValue; 7] = [
        (Some(HOSTILE.as_bytes()), Some(HOSTILE.as_bytes())),
        (Some(b"tombstone"), None),
        (Some(b""), Some(b"")),
        (None, Some(b"null")),
        (Some(b"\xff\xfe\0\x80"), Some(b"\xff\xfe\0\x80")),
        (Some(wide.as_bytes()), Some(wide.as_bytes())),
        (Some(br#"{"id":7}"#), Some(br#"[{"\u001b":"\u001b[2J \"q\""},[],{}]"#)),
    ];
    let with_header = |((key, value), number): (KeyAndValue, i64)| {
        let headers = vec![Header { name: key.unwrap_or_default().to_vec(), value: value.map(<[u8]>::to_vec) }];
        Arc::new(Record { headers, ..record(number, key, value) })
    };
    payloads.into_iter().zip(0..).map(with_header).collect()
}
