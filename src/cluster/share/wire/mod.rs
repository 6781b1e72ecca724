//! The tables as the topic holds them. These types are a released format: add optional fields, or raise the version.
//!
//! What is restored from them came from outside, so it is put in order and in range on the way.

mod cluster;
mod evidence;
mod groups;
mod settings;
mod values;

use std::any::Any;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::projection::{LaneHealth, LaneId, LaneState, Snapshot};
pub use values::RunClock;
use values::{LaneError, Tick, duration, millis};

trait Wire: Serialize + DeserializeOwned {
    type Table;

    fn of(table: &Self::Table, clock: RunClock) -> Self;

    fn restore(self, clock: RunClock) -> Self::Table;
}

/// One table of the projection, and its way to and from JSON.
pub struct Table {
    pub name: &'static str,
    pub lane: LaneId,
    pub get: fn(&Snapshot) -> Option<Arc<dyn Any + Send + Sync>>,
    pub clear: fn(&mut Snapshot),
    pub write: fn(&Snapshot, RunClock) -> Option<Vec<u8>>,
    pub read: fn(&mut Snapshot, &[u8], RunClock) -> serde_json::Result<()>,
}

macro_rules! table {
    ($field:ident, $lane:ident, $wire:ty) => {
        Table {
            name: stringify!($field),
            lane: LaneId::$lane,
            get: |snapshot| Some(snapshot.$field.clone()?),
            clear: |snapshot| snapshot.$field = None,
            write: |snapshot, clock| serde_json::to_vec(&<$wire>::of(snapshot.$field.as_ref()?, clock)).ok(),
            read: |snapshot, json, clock| {
                snapshot.$field = Some(Arc::new(serde_json::from_slice::<$wire>(json)?.restore(clock)));
                Ok(())
            },
        }
    };
}

pub static TABLES: [Table; 11] = [
    table!(topology, Topology, cluster::Topology),
    table!(groups, Topology, groups::Groups),
    table!(watermarks, Watermarks, cluster::Watermarks),
    table!(offsets, Offsets, groups::Offsets),
    table!(evidence, Offsets, evidence::Evidence),
    table!(subjects, Subjects, settings::Subjects),
    table!(configs, Configs, settings::Configs),
    table!(log_dirs, LogDirs, cluster::LogDirs),
    table!(acls, Acls, settings::Acls),
    table!(quotas, Quotas, settings::Quotas),
    table!(users, Users, settings::Users),
];

/// A lane's health.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PublishedHealth {
    state: String,
    read_at: Option<Tick>,
    duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<LaneError>,
    stale: bool,
}

impl PublishedHealth {
    pub fn of(health: &LaneHealth, clock: RunClock) -> Self {
        // The registry's errors quote its address and its replies.
        let publish = if health.id == LaneId::Subjects { LaneError::code_only } else { LaneError::of };
        Self {
            state: health.state.name().into(),
            read_at: health.read_at.map(|at| clock.tick(at)),
            duration_ms: health.duration.map(millis),
            error: health.error.as_ref().map(publish),
            stale: health.stale,
        }
    }

    pub fn restore(&self, id: LaneId, clock: RunClock) -> LaneHealth {
        use LaneState::*;
        let state = [Pending, Ok, Denied, Unsupported, Off].into_iter().find(|state| state.name() == self.state);
        LaneHealth {
            id,
            state: state.unwrap_or(Failing),
            read_at: self.read_at.map(|tick| clock.instant(tick)),
            duration: self.duration_ms.map(duration),
            error: self.error.clone().map(LaneError::restore),
            stale: self.stale,
        }
    }
}
