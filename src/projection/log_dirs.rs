//! What each broker keeps on its disks.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{MoveSizes, PartitionName, TopicId};
use crate::model::Problem;

/// What each broker keeps on its disks.
#[derive(Clone, Debug, Default)]
pub struct LogDirs {
    /// Of the brokers that answered.
    pub brokers: BTreeMap<i32, Vec<LogDir>>,
    pub topics: HashMap<Arc<str>, TopicSizes>,
    /// The partitions that are being reassigned, which are measured more often than the rest.
    pub moves: BTreeMap<PartitionName, MoveSizes>,
}

/// One log directory of a broker.
#[derive(Clone, Debug, Default)]
pub struct LogDir {
    pub path: String,
    /// Of the logs in it.
    pub bytes: u64,
    pub replicas: usize,
    /// Brokers tell from 3.3 on.
    pub volume: Option<Volume>,
    /// Why it is offline. Its figures then mean nothing.
    pub error: Option<Problem>,
}

/// The file system that holds a log directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Volume {
    pub total: u64,
    pub free: u64,
}

impl Volume {
    /// From 0 to 1, whoever uses it.
    pub fn used_share(self) -> f64 {
        self.total.saturating_sub(self.free) as f64 / self.total.max(1) as f64
    }
}

/// The bytes in one replica's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReplicaSize {
    pub partition: i32,
    pub broker: i32,
    pub bytes: u64,
}

/// A topic's size on disk. The sums are made once, since every refresh of a list of topics needs them.
#[derive(Clone, Debug)]
pub struct TopicSizes {
    pub id: TopicId,
    /// Of each partition's largest replica.
    pub one_copy: u64,
    pub all_copies: u64,
    /// How many have a measured replica.
    pub partitions: usize,
    replicas: Box<[ReplicaSize]>,
}

impl TopicSizes {
    pub fn new(id: TopicId, mut replicas: Vec<ReplicaSize>) -> Self {
        replicas.sort_unstable();
        let partitions = || replicas.chunk_by(|a, b| a.partition == b.partition);
        let largest = partitions().filter_map(|copies| copies.iter().map(|copy| copy.bytes).max());
        Self {
            id,
            one_copy: largest.fold(0, u64::saturating_add),
            all_copies: replicas.iter().map(|copy| copy.bytes).fold(0, u64::saturating_add),
            partitions: partitions().count(),
            replicas: replicas.into(),
        }
    }

    /// By partition and broker.
    pub fn replicas(&self) -> &[ReplicaSize] {
        &self.replicas
    }

    /// That of its largest replica.
    pub fn of_partition(&self, partition: i32) -> Option<u64> {
        let from = &self.replicas[self.replicas.partition_point(|copy| copy.partition < partition)..];
        from.iter().take_while(|copy| copy.partition == partition).map(|copy| copy.bytes).max()
    }
}
