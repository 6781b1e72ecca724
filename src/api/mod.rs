//! How do other programs ask? Read-only front ends over the engine, in the shapes of `report`.

pub mod http;
pub mod mcp;
mod reading;

use std::sync::Arc;

use crate::model::Problem;
use crate::projection::{LaneId, Snapshot};

/// A table that could not be read is an error, never an empty list.
fn required<Table>(snapshot: &Snapshot, table: &Option<Arc<Table>>, lane: LaneId) -> Result<Arc<Table>, Problem> {
    table.clone().ok_or_else(|| {
        let unread = || Problem::new("unavailable", format!("the {} could not be read", lane.name()), "Ask again.");
        snapshot.lane(lane).and_then(|health| health.error.clone()).unwrap_or_else(unread)
    })
}
