//! The small cluster with all nine lanes: sound, locked down, and with a broker gone.

use std::sync::Arc;
use std::time::Instant;

use super::super::fixtures::{self, HOSTILE};
use crate::model::{ErrorCode, Problem};
use crate::projection::*;
use crate::projection::{Operation, PatternType, Permission, ResourceType};

fn configs(entries: &[(&str, Option<&str>, ConfigSource)]) -> ConfigsResult {
    let config = |&(name, value, source): &(&str, Option<&str>, ConfigSource)| {
        let value = value.map_or(ConfigValue::Sensitive, |value| ConfigValue::Text(value.into()));
        Arc::new(ConfigEntry { name: name.into(), value, source, read_only: false })
    };
    Ok(entries.iter().map(config).collect())
}

fn denied(right: &str) -> Problem {
    Problem::new(ErrorCode::Denied, "the broker refused this user", format!("It needs {right}."))
}

pub fn sound(now: Instant) -> Snapshot {
    let base = fixtures::snapshot(now);
    let mut topology = Topology::clone(base.topology.as_ref().unwrap());
    topology.brokers.iter_mut().for_each(|broker| broker.rack = Some(format!("eu-{}", broker.id)));

    let of_topic = |name: &str| match name {
        "payments" => Err(Arc::new(denied("DescribeConfigs on the topic"))),
        _ => configs(&[
            ("cleanup.policy", Some("delete"), ConfigSource::Default),
            ("min.insync.replicas", Some("2"), ConfigSource::Cluster),
            ("retention.bytes", Some("-1"), ConfigSource::Default),
            ("retention.ms", Some("259200000"), ConfigSource::Topic),
            ("segment.bytes", Some("1073741824"), ConfigSource::Default),
        ]),
    };
    let of_broker = configs(&[
        (
            "advertised.listeners",
            Some("INSIDE://kafka-1.internal:9092,OUTSIDE://kafka-1.example.com:19092"),
            ConfigSource::File,
        ),
        ("background.threads", Some("10"), ConfigSource::Default),
        ("ssl.key.password", None, ConfigSource::Broker),
    ]);
    let configs = Configs {
        topics: topology.topics.keys().map(|name| (name.clone(), (TopicId::default(), of_topic(name)))).collect(),
        brokers: (1..=3).map(|id| (id, of_broker.clone())).collect(),
    };

    let disk = |(id, free): (i32, u64)| {
        let volume = Some(Volume { total: 100_000_000_000, free: free * 1_000_000_000 });
        (id, vec![LogDir { path: "/var/lib/kafka".into(), bytes: 2_800_000_000, replicas: 15, volume, error: None }])
    };
    let sizes = |bytes| {
        let replica = |number| ReplicaSize { partition: number / 3, broker: number % 3 + 1, bytes };
        TopicSizes::new(TopicId::default(), (0..9).map(replica).collect())
    };
    let log_dirs = LogDirs {
        brokers: [(1, 60), (2, 15), (3, 3)].map(disk).into(),
        topics: [("orders", 189_000_000), ("customers", 4_000_000)]
            .map(|(name, bytes)| (name.into(), sizes(bytes)))
            .into(),
        ..LogDirs::default()
    };

    let acl = |principal: &str, permission, operation, pattern, resource: &str, host: &str| {
        let principal = principal.into();
        let resource = resource.into();
        let host = host.into();
        Acl { principal, resource_type: ResourceType::Topic, resource, pattern, operation, permission, host }
    };
    let acls = vec![
        acl("User:billing", Permission::Allow, Operation::Read, PatternType::Prefixed, "orders", "*"),
        acl("User:intern", Permission::Deny, Operation::Write, PatternType::Literal, "payments", "10.0.0.9"),
    ];
    let entity = vec![QuotaEntity { kind: "user".into(), name: Some("billing".into()) }];
    let credentials = vec![ScramCredential { mechanism: "SCRAM-SHA-512".into(), iterations: 4096 }];
    let lanes = LaneId::ALL.into_iter().filter(|&id| id != LaneId::Connect);
    Snapshot {
        topology: Some(Arc::new(topology)),
        configs: Some(Arc::new(configs)),
        log_dirs: Some(Arc::new(log_dirs)),
        acls: Some(Arc::new(acls)),
        quotas: Some(Arc::new(vec![Quota { entity, key: "consumer_byte_rate".into(), value: 5e6 }])),
        users: Some(Arc::new(vec![ScramUser { name: "billing".into(), credentials }])),
        lanes: lanes.map(|id| Arc::new(LaneHealth { id, ..LaneHealth::clone(&base.lanes[0]) })).collect(),
        ..base
    }
}

/// A hosted service: no registry, no log dirs, and no right to see the ACLs.
pub fn locked_down(now: Instant) -> Snapshot {
    let base = sound(now);
    let lane = |lane: &Arc<LaneHealth>| {
        let (state, error) = match lane.id {
            LaneId::Subjects => (LaneState::Off, None),
            LaneId::Acls => (LaneState::Denied, Some(denied("Describe on the cluster"))),
            LaneId::LogDirs => {
                let problem =
                    Problem::new(ErrorCode::Unsupported, "the broker lacks DescribeLogDirs", "Ask its operator.");
                (LaneState::Unsupported, Some(problem))
            }
            _ => return lane.clone(),
        };
        Arc::new(LaneHealth { state, stale: error.is_some(), error, ..LaneHealth::pending(lane.id) })
    };
    Snapshot { acls: None, log_dirs: None, lanes: base.lanes.iter().map(lane).collect(), ..base }
}

/// Broker 3 is gone, and `orders` has one partition in each bad state.
pub fn half_broken(now: Instant) -> Snapshot {
    let base = sound(now);
    let mut topology = Topology::clone(base.topology.as_ref().unwrap());
    topology.brokers.pop();
    let orders = Arc::make_mut(topology.topics.get_mut("orders").unwrap());
    orders.partitions[0].in_sync = vec![1, 2];
    orders.partitions[1].in_sync = vec![2];
    (orders.partitions[2].leader, orders.partitions[2].in_sync) = (None, vec![3]);
    Snapshot { topology: Some(Arc::new(topology)), ..base }
}

/// Every name that a broker is free to send holds control characters.
pub fn hostile(now: Instant) -> Snapshot {
    let mut snapshot = half_broken(now);
    Arc::make_mut(snapshot.topology.as_mut().unwrap()).brokers[0].rack = Some(HOSTILE.into());
    let groups = &mut Arc::make_mut(snapshot.groups.as_mut().unwrap()).by_name;
    let name: Arc<str> = format!("東京👩‍👩‍👧‍👦{HOSTILE}").into();
    groups.insert(name.clone(), Arc::new(Group { name, protocol: HOSTILE.into(), ..Group::clone(&groups["mailer"]) }));
    let described = configs(&[(HOSTILE, Some(&HOSTILE.repeat(40)), ConfigSource::Topic)]);
    let configs = Arc::make_mut(snapshot.configs.as_mut().unwrap());
    configs.brokers.insert(1, described.clone());
    configs.topics.insert("orders".into(), (TopicId::default(), described));
    Arc::make_mut(snapshot.acls.as_mut().unwrap())[0].principal = HOSTILE.into();
    Arc::make_mut(snapshot.users.as_mut().unwrap())[0].name = HOSTILE.into();
    snapshot
}
