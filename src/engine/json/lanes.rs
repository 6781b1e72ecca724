//! The lanes' health.

use schemars::JsonSchema;
use serde::Serialize;

use crate::projection::LaneHealth;

/// One lane's health.
#[derive(Serialize, JsonSchema)]
pub struct LaneJson {
    name: &'static str,
    state: &'static str,
    error: Option<String>,
    age_ms: Option<u128>,
    duration_ms: Option<u128>,
}

pub fn lane_json(lane: &LaneHealth) -> LaneJson {
    LaneJson {
        name: lane.id.name(),
        state: lane.state.name(),
        error: lane.error.as_ref().map(ToString::to_string),
        age_ms: lane.read_at.map(|at| at.elapsed().as_millis()),
        duration_ms: lane.duration.map(|duration| duration.as_millis()),
    }
}
