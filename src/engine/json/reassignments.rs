//! Partitions that are moving.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnosis::MoveRow;

/// One partition's move.
#[derive(Serialize, JsonSchema)]
pub struct ReassignmentJson {
    topic: Arc<str>,
    partition: i32,
    from: Vec<i32>,
    to: Vec<i32>,
    adding: Vec<i32>,
    removing: Vec<i32>,
    state: &'static str,
    brokers_down: Vec<i32>,
    bytes: Option<u64>,
    bytes_left: Option<u64>,
    throttle: Option<u64>,
    time_left_ms: Option<u64>,
}

pub fn reassignment_json(row: &MoveRow) -> ReassignmentJson {
    ReassignmentJson {
        topic: row.topic.clone(),
        partition: row.partition,
        from: row.reassignment.origin(),
        to: row.reassignment.target(),
        adding: row.reassignment.adding.clone(),
        removing: row.reassignment.removing.clone(),
        state: row.state.name(),
        brokers_down: row.brokers_down.clone(),
        bytes: row.bytes,
        bytes_left: row.bytes_left,
        throttle: row.throttle,
        time_left_ms: row.time_left.and_then(|time| time.as_millis().try_into().ok()),
    }
}
