//! Each group's commits, paired with the watermarks read just after them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::{CommitCadence, LagHistory, Stall, Trend};
use crate::model::Problem;

/// The commits of all groups.
#[derive(Clone, Debug, Default)]
pub struct Offsets {
    pub groups: HashMap<Arc<str>, Arc<GroupOffsets>>,
}

/// One group's commits and lag.
#[derive(Clone, Debug)]
pub struct GroupOffsets {
    pub read_at: Instant,
    /// The same moment in epoch milliseconds.
    pub read_at_ms: i64,
    /// Every partition of every topic that the group has a commit in or is assigned, by topic and id.
    pub partitions: Vec<PartitionOffsets>,
    /// Of the total lag.
    pub trend: Trend,
    pub lag_history: LagHistory,
    /// The first of the latest reads that all found it rebalancing.
    pub rebalancing_since: Option<Instant>,
    /// Why the last read failed. The figures are then those of `read_at`.
    pub error: Option<Problem>,
    /// Why the figures leave out some of its partitions or topics.
    pub gap: Option<Arc<Problem>>,
}

/// A group's commit in one partition, with that partition's start and end.
#[derive(Clone, Debug, Default)]
pub struct PartitionOffsets {
    pub topic: Arc<str>,
    pub partition: i32,
    pub committed: Option<i64>,
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub stall: Option<Stall>,
    pub cadence: CommitCadence,
    /// Why its commit, its start or its end is unknown.
    pub error: Option<Arc<Problem>>,
}

impl GroupOffsets {
    pub fn blank(read_at: Instant, read_at_ms: i64) -> Self {
        let (trend, lag_history) = Default::default();
        Self {
            read_at,
            read_at_ms,
            partitions: Vec::new(),
            trend,
            lag_history,
            rebalancing_since: None,
            error: None,
            gap: None,
        }
    }

    pub fn partition(&self, topic: &str, partition: i32) -> Option<&PartitionOffsets> {
        let index =
            self.partitions.binary_search_by(|commit| (&*commit.topic, commit.partition).cmp(&(topic, partition)));
        self.partitions.get(index.ok()?)
    }
}

pub(super) fn distance(from: i64, to: i64) -> u64 {
    u64::try_from(to.saturating_sub(from)).unwrap_or(0)
}

impl PartitionOffsets {
    /// The offset that the group will read next.
    pub fn position(&self) -> Option<i64> {
        Some(self.committed?.max(self.start?))
    }

    /// Whether a commit or two like its last would bring it to the end.
    pub fn is_level(&self) -> bool {
        self.lag().is_some_and(|lag| lag <= self.cadence.step.saturating_mul(2).max(1))
    }

    /// What is left to read. Offsets that expired unread do not count.
    pub fn lag(&self) -> Option<u64> {
        Some(distance(self.position()?, self.end?))
    }

    /// Offsets that retention removed before the group reached them.
    pub fn expired(&self) -> Option<u64> {
        Some(distance(self.committed?, self.start?))
    }

    /// Known to have none, as opposed to one that could not be read.
    pub fn has_no_commit(&self) -> bool {
        self.committed.is_none() && self.error.is_none()
    }

    /// With no commit, the most that the group may have left to read.
    pub fn unread_at_most(&self) -> Option<u64> {
        self.has_no_commit().then_some(distance(self.start?, self.end?))
    }

    /// The lag, or with no commit all that the log holds.
    pub fn unread(&self) -> Option<u64> {
        self.lag().or(self.unread_at_most())
    }
}
