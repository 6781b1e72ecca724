//! Each group's commits, paired with the watermarks read just after them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::Trend;
use crate::model::Problem;

#[derive(Clone, Debug, Default)]
pub struct Offsets {
    pub groups: HashMap<Arc<str>, Arc<GroupOffsets>>,
}

#[derive(Clone, Debug)]
pub struct GroupOffsets {
    pub read_at: Instant,
    /// Every partition of every topic that the group has a commit in or is assigned, by topic and id.
    pub partitions: Vec<PartitionOffsets>,
    /// Of the total lag.
    pub trend: Trend,
    /// Why the last read failed. The figures are then those of `read_at`.
    pub error: Option<Problem>,
}

#[derive(Clone, Debug)]
pub struct PartitionOffsets {
    pub topic: Arc<str>,
    pub partition: i32,
    pub committed: Option<i64>,
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub standstill: Option<Standstill>,
}

/// When a commit was first seen at its present value with something to read, and where the log ended then.
#[derive(Clone, Copy, Debug)]
pub struct Standstill {
    pub since: Instant,
    pub end: i64,
}

fn distance(from: i64, to: i64) -> u64 {
    u64::try_from(to.saturating_sub(from)).unwrap_or(0)
}

impl PartitionOffsets {
    /// What is left to read. Offsets that expired unread do not count.
    pub fn lag(&self) -> Option<u64> {
        Some(distance(self.committed?.max(self.start?), self.end?))
    }

    /// Offsets that retention removed before the group reached them.
    pub fn expired(&self) -> Option<u64> {
        Some(distance(self.committed?, self.start?))
    }

    /// With no commit, the most that the group may have left to read.
    pub fn unread_at_most(&self) -> Option<u64> {
        self.committed.is_none().then_some(distance(self.start?, self.end?))
    }
}
