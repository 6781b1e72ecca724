//! Partitions that have lost replicas.

use std::cmp::Reverse;
use std::sync::Arc;

use super::topics::topic_configs;
use crate::projection::{Partition, Snapshot, Topic};

/// How well a partition is replicated. The worst comes last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Replication {
    #[default]
    Healthy,
    /// It has all its replicas, and a reassignment is copying it to more.
    Moving,
    UnderReplicated,
    /// Fewer in sync than `min.insync.replicas`: writes with `acks=all` fail. Known only where the configs are.
    UnderMinimum,
    /// No leader: nothing can be read or written.
    Offline,
}

impl Replication {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A partition with every replica in sync is healthy whatever the minimum, as it is to today's brokers.
    pub(super) fn of(snapshot: &Snapshot, topic: &Topic, partition: &Partition) -> Self {
        let Some(topology) = &snapshot.topology else { return Self::Healthy };
        match partition.leader {
            None => Self::Offline,
            Some(_) if !topology.is_under_replicated(&topic.name, partition) => {
                if topology.adding(&topic.name, partition).is_empty() { Self::Healthy } else { Self::Moving }
            }
            Some(_) if Some(partition.in_sync.len()) < min_in_sync(snapshot, topic) => Self::UnderMinimum,
            Some(_) => Self::UnderReplicated,
        }
    }
}

fn min_in_sync(snapshot: &Snapshot, topic: &Topic) -> Option<usize> {
    topic_configs(snapshot, topic)?.as_ref().ok()?.get("min.insync.replicas")?.parse().ok()
}

/// A partition that has lost replicas.
#[derive(Clone, Debug)]
pub struct UnhealthyRow {
    pub topic: Arc<str>,
    pub partition: Partition,
    pub replication: Replication,
    pub min_in_sync: Option<usize>,
}

/// The worst first, then by topic and partition.
pub fn unhealthy_rows(snapshot: &Snapshot) -> Vec<UnhealthyRow> {
    let mut rows = Vec::new();
    for topic in snapshot.topology.iter().flat_map(|topology| topology.topics.values()) {
        for partition in &topic.partitions {
            let replication = Replication::of(snapshot, topic, partition);
            if replication > Replication::Moving {
                let min_in_sync = min_in_sync(snapshot, topic);
                rows.push(UnhealthyRow {
                    topic: topic.name.clone(),
                    partition: partition.clone(),
                    replication,
                    min_in_sync,
                });
            }
        }
    }
    rows.sort_by_key(|row| Reverse(row.replication));
    rows
}
