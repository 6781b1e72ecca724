//! How each lane is doing.

use std::time::{Duration, Instant};

use strum::VariantArray;

use crate::model::Problem;

/// Names a lane: a task that keeps some tables fresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum LaneId {
    Topology,
    Watermarks,
    Offsets,
    Subjects,
    Configs,
    LogDirs,
    Acls,
    Quotas,
    Users,
    Connect,
}

impl LaneId {
    pub const ALL: [Self; LaneId::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether many users, and most hosted services, do without it.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::Configs | Self::LogDirs | Self::Acls | Self::Quotas | Self::Users)
    }
}

/// How a lane's last read went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LaneState {
    Pending,
    Ok,
    Failing,
    Denied,
    Unsupported,
    /// There is nothing for it to read, as with no registry.
    Off,
}

impl LaneState {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A lane's state, with its age and its error.
#[derive(Clone, Debug, PartialEq)]
pub struct LaneHealth {
    pub id: LaneId,
    pub state: LaneState,
    /// When the lane's table was last replaced: its age.
    pub read_at: Option<Instant>,
    /// How long the last read took, good or bad.
    pub duration: Option<Duration>,
    /// Why the last read failed, in whole or in part.
    pub error: Option<Problem>,
    /// The last read gave nothing, so the table is an older one. A read that lost one broker is failing but not stale.
    pub stale: bool,
}

impl LaneHealth {
    pub fn pending(id: LaneId) -> Self {
        Self { id, state: LaneState::Pending, read_at: None, duration: None, error: None, stale: false }
    }

    /// Kafka Connect's lane is off until it is given workers to ask.
    pub(super) fn at_start(id: LaneId) -> Self {
        Self { state: if id == LaneId::Connect { LaneState::Off } else { LaneState::Pending }, ..Self::pending(id) }
    }

    /// Most clusters have no Kafka Connect, and are not told so.
    pub(super) fn exists(&self) -> bool {
        self.id != LaneId::Connect || self.state != LaneState::Off
    }

    /// Whether something is wrong. An optional lane that is denied or unsupported says nothing of the cluster's health.
    pub fn is_troubled(&self) -> bool {
        self.error.is_some() && (self.state == LaneState::Failing || !self.id.is_optional())
    }
}
