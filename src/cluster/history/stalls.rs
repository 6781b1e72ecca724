//! Since when each commit has been stalled with something to read. Unlike the projection's, it outlives a run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Clocks;
use crate::projection::{PartitionOffsets, Snapshot, Stall};

/// A busy group's commits all stall for a moment. Those are not worth a write.
const LASTING_MS: i64 = 30_000;

/// Since when a commit has not moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedStall {
    /// When the commit was first seen at this value with something to read.
    pub since_ms: i64,
    /// Where the log ended then.
    pub end: i64,
    /// It was seen moving, or with nothing to read, just before. Otherwise it has been stalled at least this long.
    pub is_exact: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct StalledCommit {
    topic: Arc<str>,
    partition: i32,
    committed: i64,
    stood: RecordedStall,
}

/// The commits that have stopped moving. By group, then in the order of topics and partitions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedStalls(BTreeMap<Arc<str>, Vec<StalledCommit>>);

impl RecordedStalls {
    /// `None` unless it was seen standing at this very commit.
    pub fn since(&self, group: &str, topic: &str, partition: i32, committed: i64) -> Option<RecordedStall> {
        let entries = self.0.get(group)?;
        let index =
            entries.binary_search_by(|commit| (&*commit.topic, commit.partition).cmp(&(topic, partition))).ok()?;
        (entries[index].committed == committed).then_some(entries[index].stood)
    }

    pub(super) fn after(&self, snapshot: &Snapshot, now: Clocks) -> Self {
        let (Some(groups), Some(offsets)) = (&snapshot.groups, &snapshot.offsets) else { return self.clone() };
        let is_read = |name: &str| offsets.groups.get(name).is_some_and(|group| group.error.is_none());
        let may_exist = |name: &str| groups.partial || groups.by_name.contains_key(name);
        let unread = self.0.iter().filter(|(name, _)| !is_read(name) && may_exist(name));
        let mut next: BTreeMap<_, _> = unread.map(|(name, entries)| (name.clone(), entries.clone())).collect();
        for (name, group) in offsets.groups.iter().filter(|(_, group)| group.error.is_none()) {
            let entries =
                Vec::from_iter(group.partitions.iter().filter_map(|partition| self.entry(name, partition, now)));
            if !entries.is_empty() {
                next.insert(name.clone(), entries);
            }
        }
        Self(next)
    }

    fn entry(&self, group: &str, now: &PartitionOffsets, time: Clocks) -> Option<StalledCommit> {
        let committed = now.committed.filter(|_| now.stall.is_some() || now.lag().is_none())?;
        // A log that ends before it did is another log.
        let known = self.since(group, &now.topic, now.partition, committed);
        let stood = known.filter(|known| now.end.is_none_or(|end| end >= known.end)).or_else(|| {
            let Stall { since, end, is_exact, .. } = now.stall?;
            Some(RecordedStall { since_ms: time.millis_at(since), end, is_exact })
        })?;
        Some(StalledCommit { topic: now.topic.clone(), partition: now.partition, committed, stood })
    }

    /// Of each partition it keeps the later commit, and of one commit the earlier sighting.
    pub(super) fn join(&mut self, other: Self) {
        for (group, more) in other.0 {
            let entries = self.0.entry(group).or_default();
            entries.extend(more.into_iter().filter(|entry| entry.stood.since_ms >= 0));
            entries.sort_by_cached_key(|commit| {
                (commit.topic.clone(), commit.partition, Reverse(commit.committed), commit.stood.since_ms)
            });
            entries.dedup_by(|later, kept| (&later.topic, later.partition) == (&kept.topic, kept.partition));
        }
    }

    /// Those worth keeping on disk.
    pub(super) fn lasting(&self, now_ms: i64) -> Self {
        let groups = self.0.iter().map(|(name, entries)| {
            let lasting = entries.iter().filter(|entry| now_ms.saturating_sub(entry.stood.since_ms) >= LASTING_MS);
            (name.clone(), Vec::from_iter(lasting.cloned()))
        });
        Self(groups.filter(|(_, entries)| !entries.is_empty()).collect())
    }
}
