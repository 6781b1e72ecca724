//! How full each broker becomes as the planner gives out replicas.

use std::collections::BTreeMap;

use super::checks;
use super::layout::{Brokers, PartitionState};
use crate::model::Problem;

/// What a replica counts for besides its bytes, so that empty partitions are spread too.
const REPLICA_WEIGHT: u64 = 1_000_000;

pub fn weight(partition: &PartitionState) -> u64 {
    partition.size().saturating_add(REPLICA_WEIGHT)
}

/// The brokers' disks, with the moves that have been chosen so far.
pub struct Loads<'a> {
    brokers: &'a Brokers,
    max_disk: u8,
    /// Of all the replicas that each will hold.
    weights: BTreeMap<i32, u64>,
    /// The bytes that this plan copies to each.
    incoming: BTreeMap<i32, u64>,
    /// Only then can a larger disk be given more.
    knows_volumes: bool,
}

impl<'a> Loads<'a> {
    pub fn new(brokers: &'a Brokers, max_disk: u8) -> Self {
        let weights = brokers.iter().map(|(&id, broker)| {
            let bytes = broker.bytes.saturating_add(broker.arriving).saturating_sub(broker.leaving);
            (id, bytes.saturating_add(broker.replicas as u64 * REPLICA_WEIGHT))
        });
        let knows_volumes = brokers.values().all(|broker| broker.volume.is_some() || broker.obstacle.is_some());
        Self { brokers, max_disk, weights: weights.collect(), incoming: BTreeMap::new(), knows_volumes }
    }

    /// For comparing brokers: the emptier has the lower number. One that is down has the highest.
    pub fn of(&self, broker: i32) -> u128 {
        let Some(&weight) = self.weights.get(&broker) else { return u128::MAX };
        let volume = self.brokers[&broker].volume.filter(|_| self.knows_volumes);
        (u128::from(weight) << 64) / u128::from(volume.map_or(1, |volume| volume.total.max(1)))
    }

    fn incoming_with(&self, broker: i32, partition: &PartitionState) -> u64 {
        self.incoming.get(&broker).copied().unwrap_or(0).saturating_add(copied_to(broker, partition))
    }

    pub fn has_room(&self, broker: i32, partition: &PartitionState) -> bool {
        self.brokers[&broker].has_room(self.incoming_with(broker, partition), self.max_disk)
    }

    pub fn too_full(&self, broker: i32, partition: &PartitionState) -> Problem {
        checks::too_full(broker, &self.brokers[&broker], self.incoming_with(broker, partition), self.max_disk)
    }

    pub fn add(&mut self, broker: i32, partition: &PartitionState) {
        self.incoming.insert(broker, self.incoming_with(broker, partition));
        self.weights.entry(broker).and_modify(|sum| *sum = sum.saturating_add(weight(partition)));
    }

    pub fn remove(&mut self, broker: i32, partition: &PartitionState) {
        self.incoming.entry(broker).and_modify(|sum| *sum = sum.saturating_sub(copied_to(broker, partition)));
        self.weights.entry(broker).and_modify(|sum| *sum = sum.saturating_sub(weight(partition)));
    }
}

fn copied_to(broker: i32, partition: &PartitionState) -> u64 {
    if partition.replicas.contains(&broker) { 0 } else { partition.size() }
}
