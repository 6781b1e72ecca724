//! The planner by example and by property, the throttle's rate, and the files.

mod examples;
mod files;
mod properties;

use super::layout::{BrokerState, Brokers, Move, PartitionState};
use super::planner::{Placement, place};
use crate::projection::Volume;

const GB: u64 = 1_000_000_000;

/// With so many gigabytes of logs, on a disk of 1,000.
fn broker(rack: &str, gigabytes: u64) -> BrokerState {
    BrokerState {
        rack: Some(rack.to_owned()).filter(|rack| !rack.is_empty()),
        bytes: gigabytes * GB,
        volume: Some(Volume { total: 1000 * GB, free: (1000 - gigabytes) * GB }),
        ..BrokerState::default()
    }
}

fn partition(id: i32, replicas: &[i32], gigabytes: u64) -> PartitionState {
    PartitionState {
        topic: "orders".into(),
        id,
        replicas: replicas.to_vec(),
        moving_to: None,
        in_sync: replicas.to_vec(),
        leader: replicas.first().copied(),
        bytes: Some(gigabytes * GB),
        min_in_sync: Some(1),
    }
}

fn draining(broker: i32) -> Placement {
    Placement { from: [broker].into(), ..Placement::default() }
}

fn with_factor(factor: usize) -> Placement {
    Placement { replication_factor: Some(factor), ..Placement::default() }
}
