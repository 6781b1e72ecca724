//! The throttles of moves: setting them, remembering which are klane's own, and removing those once they are not needed.

mod configs;
mod ledger;
mod remove;
mod set;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(super) use configs::{EditThrottles, ThrottleConfigs};
pub use remove::ThrottleRemoval;
pub(super) use set::SetThrottle;

use crate::projection::{PartitionName, Reassignment, ThrottleSide, ThrottledReplica};

/// The configs that hold some moves back.
#[derive(Clone, Debug, Default)]
pub(super) struct Throttle {
    /// By broker, in bytes per second.
    pub rates: BTreeMap<(i32, ThrottleSide), u64>,
    /// By topic.
    pub replicas: BTreeMap<(Arc<str>, ThrottleSide), BTreeSet<ThrottledReplica>>,
}

impl Throttle {
    /// Any old replica may come to lead during the move, so all of them are throttled as leaders.
    pub fn add(&mut self, (topic, partition): &PartitionName, reassignment: &Reassignment, rate: u64) {
        for &broker in &reassignment.replicas {
            let side =
                if reassignment.adding.contains(&broker) { ThrottleSide::Follower } else { ThrottleSide::Leader };
            let listed = self.replicas.entry((topic.clone(), side)).or_default();
            listed.insert(ThrottledReplica { partition: *partition, broker });
            self.rates.extend(ThrottleSide::BOTH.map(|side| ((broker, side), rate)));
        }
    }

    pub fn brokers(&self) -> BTreeSet<i32> {
        self.rates.keys().map(|(broker, _)| *broker).collect()
    }

    pub fn topics(&self) -> BTreeSet<Arc<str>> {
        self.replicas.keys().map(|(topic, _)| topic.clone()).collect()
    }
}
