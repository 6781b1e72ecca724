//! The cluster as the planner sees it: plain figures, with no way to ask for more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::projection::{PartitionName, Volume};

/// The brokers that are up, by id.
pub type Brokers = BTreeMap<i32, BrokerState>;

/// A broker that is up.
#[derive(Clone, Debug, Default)]
pub struct BrokerState {
    pub rack: Option<String>,
    /// Why it can take no replica, such as a disk that could not be read.
    pub obstacle: Option<String>,
    /// In its logs.
    pub bytes: u64,
    pub replicas: usize,
    /// All its disks together. Brokers tell from 3.3 on.
    pub volume: Option<Volume>,
    /// The paths of those that are online.
    pub log_dirs: Vec<String>,
    /// What the moves under way have yet to copy to it.
    pub arriving: u64,
    /// What they will take from it.
    pub leaving: u64,
}

impl BrokerState {
    /// Whether it stays within this percentage. A move frees no space until it ends, so nothing is taken off.
    pub fn has_room(&self, incoming: u64, max_disk: u8) -> bool {
        let fits = |volume: Volume| {
            let used = [volume.total.saturating_sub(volume.free), self.arriving, incoming].map(u128::from);
            used.iter().sum::<u128>() * 100 <= u128::from(volume.total) * u128::from(max_disk)
        };
        incoming == 0 || self.volume.is_none_or(fits)
    }
}

/// A partition that may be moved.
#[derive(Clone, Debug)]
pub struct PartitionState {
    pub topic: Arc<str>,
    pub id: i32,
    /// The preferred leader first. During a move, those from before it.
    pub replicas: Vec<i32>,
    /// The target of its move, if one is under way.
    pub moving_to: Option<Vec<i32>>,
    pub in_sync: Vec<i32>,
    pub leader: Option<i32>,
    /// Of its largest replica. `None` if no replica could be measured.
    pub bytes: Option<u64>,
    /// `None` if the topic's configs could not be read.
    pub min_in_sync: Option<usize>,
}

impl PartitionState {
    pub fn name(&self) -> PartitionName {
        (self.topic.clone(), self.id)
    }

    pub fn label(&self) -> String {
        format!("{} p{}", self.topic, self.id)
    }

    /// The replicas that it has once any move under way has ended.
    pub fn assignment(&self) -> &[i32] {
        self.moving_to.as_ref().unwrap_or(&self.replicas)
    }

    pub fn size(&self) -> u64 {
        self.bytes.unwrap_or(0)
    }

    pub fn has_replica_in_sync(&self) -> bool {
        self.replicas.iter().any(|id| self.in_sync.contains(id))
    }
}

/// A partition, and the replicas that it is to have.
#[derive(Clone, Debug)]
pub struct Move {
    pub partition: PartitionState,
    pub target: Vec<i32>,
}

impl Move {
    pub fn adding(&self) -> Vec<i32> {
        without(&self.target, &self.partition.replicas)
    }

    pub fn removing(&self) -> Vec<i32> {
        without(&self.partition.replicas, &self.target)
    }

    pub fn bytes_to_copy(&self) -> u64 {
        self.partition.size().saturating_mul(self.adding().len() as u64)
    }

    /// Whether it takes a partition that is moving back to the brokers that it came from.
    pub fn cancels(&self) -> bool {
        self.partition.moving_to.is_some() && self.adding().is_empty() && self.removing().is_empty()
    }
}

pub fn without(brokers: &[i32], others: &[i32]) -> Vec<i32> {
    brokers.iter().copied().filter(|id| !others.contains(id)).collect()
}

pub fn rack_of(brokers: &Brokers, id: i32) -> Option<&str> {
    brokers.get(&id)?.rack.as_deref()
}

/// How many racks these replicas are in. A broker whose rack is not known counts as a rack of its own.
pub fn rack_count(brokers: &Brokers, replicas: &[i32]) -> usize {
    replicas.iter().map(|&id| rack_of(brokers, id).ok_or(id)).collect::<BTreeSet<_>>().len()
}
