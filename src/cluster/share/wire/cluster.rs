//! The topology, the watermarks and the log directories.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::groups::{ByPartition, flat, nested};
use super::values::{LaneError, Tick, duration, hex, millis, rate, topic_id, trend};
use super::{RunClock, Wire};
use crate::config::Address;
use crate::projection as own;

/// The published brokers and topics.
#[derive(Serialize, Deserialize)]
pub struct Topology {
    cluster_id: Option<String>,
    brokers: BTreeMap<i32, Broker>,
    topics: BTreeMap<Arc<str>, Topic>,
    /// The replicas that are being added.
    reassignments: Option<ByPartition<Vec<i32>>>,
    /// Those that the same moves are removing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    removing: ByPartition<Vec<i32>>,
}

#[derive(Serialize, Deserialize)]
struct Broker {
    host: String,
    port: u16,
    rack: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Topic {
    id: String,
    internal: bool,
    partitions: BTreeMap<i32, Partition>,
}

#[derive(Serialize, Deserialize)]
struct Partition {
    leader: Option<i32>,
    replicas: Vec<i32>,
    in_sync: Vec<i32>,
}

impl Wire for Topology {
    type Table = own::Topology;

    fn of(table: &own::Topology, _: RunClock) -> Self {
        let broker = |broker: &own::Broker| {
            (
                broker.id,
                Broker { host: broker.address.host.clone(), port: broker.address.port, rack: broker.rack.clone() },
            )
        };
        let partition = |partition: &own::Partition| {
            (
                partition.id,
                Partition {
                    leader: partition.leader,
                    replicas: partition.replicas.clone(),
                    in_sync: partition.in_sync.clone(),
                },
            )
        };
        let topic = |topic: &Arc<own::Topic>| {
            let partitions = topic.partitions.iter().map(partition).collect();
            (topic.name.clone(), Topic { id: hex(topic.id), internal: topic.internal, partitions })
        };
        let moves = table.reassignments.as_ref();
        let each_move = moves.into_iter().flat_map(|all| all.iter());
        Self {
            cluster_id: table.cluster_id.clone(),
            brokers: table.brokers.iter().map(broker).collect(),
            topics: table.topics.values().map(topic).collect(),
            reassignments: moves.map(|all| nested(all.iter().map(|(topic, id, one)| (topic, id, one.adding.clone())))),
            removing: nested(each_move.map(|(topic, id, one)| (topic, id, one.removing.clone()))),
        }
    }

    fn restore(self, _: RunClock) -> own::Topology {
        let broker = |(id, Broker { host, port, rack })| own::Broker { id, address: Address { host, port }, rack };
        let partition = |(id, Partition { leader, replicas, in_sync })| own::Partition {
            id,
            leader,
            leader_epoch: None,
            replicas,
            in_sync,
        };
        let topic = |(name, Topic { id, internal, partitions }): (Arc<str>, _)| {
            let partitions = partitions.into_iter().map(partition).collect();
            (name.clone(), Arc::new(own::Topic { name, id: topic_id(&id), internal, partitions }))
        };
        let mut topology = own::Topology {
            cluster_id: self.cluster_id,
            brokers: self.brokers.into_iter().map(broker).collect(),
            topics: self.topics.into_iter().map(topic).collect(),
            reassignments: None,
        };
        topology.reassignments = self.reassignments.map(|adding| {
            let moves = flat(adding, |topic, id, adding| {
                let replicas = topology.partition(&topic, id).map_or(&adding, |known| &known.replicas).clone();
                let removing = self.removing.get(&topic).and_then(|all| all.get(&id)).cloned().unwrap_or_default();
                ((topic, id), own::Reassignment { replicas, adding, removing })
            });
            moves.into_iter().collect()
        });
        topology
    }
}

/// The published start and end offsets.
#[derive(Serialize, Deserialize)]
pub struct Watermarks {
    read_at: Tick,
    topics: BTreeMap<Arc<str>, TopicWatermarks>,
}

#[derive(Serialize, Deserialize)]
struct TopicWatermarks {
    id: String,
    /// Each start, end and rate.
    partitions: Vec<(Option<i64>, Option<i64>, Option<f32>)>,
    trend: Vec<Option<f32>>,
}

impl Wire for Watermarks {
    type Table = own::Watermarks;

    fn of(table: &own::Watermarks, clock: RunClock) -> Self {
        let topic = |(name, topic): (&Arc<str>, &own::TopicWatermarks)| {
            let partitions = topic.partitions.iter().map(|marks| (marks.start, marks.end, marks.rate)).collect();
            (name.clone(), TopicWatermarks { id: hex(topic.id), partitions, trend: topic.trend.samples().collect() })
        };
        Self { read_at: clock.tick(table.read_at), topics: table.topics.iter().map(topic).collect() }
    }

    fn restore(self, clock: RunClock) -> own::Watermarks {
        let marks = |(start, end, per_second)| own::PartitionWatermarks { start, end, rate: rate(per_second) };
        let topic = |(name, topic): (_, TopicWatermarks)| {
            let partitions = topic.partitions.into_iter().map(marks).collect();
            (name, own::TopicWatermarks { id: topic_id(&topic.id), partitions, trend: trend(topic.trend) })
        };
        own::Watermarks { read_at: clock.instant(self.read_at), topics: self.topics.into_iter().map(topic).collect() }
    }
}

/// The published log directories.
#[derive(Serialize, Deserialize)]
pub struct LogDirs {
    brokers: BTreeMap<i32, Vec<LogDir>>,
    topics: BTreeMap<Arc<str>, TopicSizes>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    moves: ByPartition<MoveSizes>,
}

#[derive(Serialize, Deserialize)]
struct MoveSizes {
    now: BTreeMap<i32, u64>,
    earlier: BTreeMap<i32, u64>,
    span_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct LogDir {
    path: String,
    bytes: u64,
    replicas: u32,
    /// Its total and free bytes.
    volume: Option<(u64, u64)>,
    error: Option<LaneError>,
}

#[derive(Serialize, Deserialize)]
struct TopicSizes {
    id: String,
    /// Each partition, broker and size.
    replicas: Vec<(i32, i32, u64)>,
}

impl Wire for LogDirs {
    type Table = own::LogDirs;

    fn of(table: &own::LogDirs, _: RunClock) -> Self {
        let dir = |dir: &own::LogDir| LogDir {
            path: dir.path.clone(),
            bytes: dir.bytes,
            replicas: dir.replicas.try_into().unwrap_or(u32::MAX),
            volume: dir.volume.map(|volume| (volume.total, volume.free)),
            error: dir.error.as_ref().map(LaneError::of),
        };
        let topic = |(name, sizes): (&Arc<str>, &own::TopicSizes)| {
            let replicas = sizes.replicas().iter().map(|copy| (copy.partition, copy.broker, copy.bytes)).collect();
            (name.clone(), TopicSizes { id: hex(sizes.id), replicas })
        };
        Self {
            brokers: table.brokers.iter().map(|(&id, dirs)| (id, dirs.iter().map(dir).collect())).collect(),
            topics: table.topics.iter().map(topic).collect(),
            moves: nested(table.moves.iter().map(|((topic, id), sizes)| {
                let own::MoveSizes { now, earlier, span } = sizes.clone();
                (topic, *id, MoveSizes { now, earlier, span_ms: millis(span) })
            })),
        }
    }

    fn restore(self, _: RunClock) -> own::LogDirs {
        let dir = |dir: LogDir| own::LogDir {
            path: dir.path,
            bytes: dir.bytes,
            replicas: dir.replicas as usize,
            volume: dir.volume.map(|(total, free)| own::Volume { total, free }),
            error: dir.error.map(LaneError::restore),
        };
        let copy = |(partition, broker, bytes)| own::ReplicaSize { partition, broker, bytes };
        let topic = |(name, sizes): (_, TopicSizes)| {
            (name, own::TopicSizes::new(topic_id(&sizes.id), sizes.replicas.into_iter().map(copy).collect()))
        };
        let moves = flat(self.moves, |topic, id, MoveSizes { now, earlier, span_ms }| {
            ((topic, id), own::MoveSizes { now, earlier, span: duration(span_ms) })
        });
        own::LogDirs {
            moves: moves.into_iter().collect(),
            brokers: self.brokers.into_iter().map(|(id, dirs)| (id, dirs.into_iter().map(dir).collect())).collect(),
            topics: self.topics.into_iter().map(topic).collect(),
        }
    }
}
