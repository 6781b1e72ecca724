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

/// One group's, in the order of topics and partitions. Successive looks share it while it stays the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GroupStalls(Arc<[StalledCommit]>);

impl GroupStalls {
    /// `None` unless it was seen standing at this very commit.
    pub fn since(&self, topic: &str, partition: i32, committed: i64) -> Option<RecordedStall> {
        let index =
            self.0.binary_search_by(|commit| (&*commit.topic, commit.partition).cmp(&(topic, partition))).ok()?;
        (self.0[index].committed == committed).then_some(self.0[index].stood)
    }

    fn entry(&self, now: &PartitionOffsets, time: Clocks) -> Option<StalledCommit> {
        let committed = now.committed.filter(|_| now.stall.is_some() || now.lag().is_none())?;
        // A log that ends before it did is another log.
        let known = self.since(&now.topic, now.partition, committed);
        let stood = known.filter(|known| now.end.is_none_or(|end| end >= known.end)).or_else(|| {
            let Stall { since, end, is_exact, .. } = now.stall?;
            Some(RecordedStall { since_ms: time.millis_at(since), end, is_exact })
        })?;
        Some(StalledCommit { topic: now.topic.clone(), partition: now.partition, committed, stood })
    }

    /// `None` if there are no entries.
    fn replaced_by(&self, entries: impl Iterator<Item = StalledCommit>) -> Option<Self> {
        let entries = Some(Vec::from_iter(entries)).filter(|entries| !entries.is_empty())?;
        Some(if *self.0 == *entries { self.clone() } else { Self(entries.into()) })
    }
}

/// The commits that have stopped moving, by group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedStalls(BTreeMap<Arc<str>, GroupStalls>);

impl RecordedStalls {
    pub fn of_group(&self, group: &str) -> GroupStalls {
        self.0.get(group).cloned().unwrap_or_default()
    }

    pub(super) fn after(&self, snapshot: &Snapshot, now: Clocks) -> Self {
        let (Some(groups), Some(offsets)) = (&snapshot.groups, &snapshot.offsets) else { return self.clone() };
        let is_read = |name: &str| offsets.groups.get(name).is_some_and(|group| group.error.is_none());
        let may_exist = |name: &str| groups.partial || groups.by_name.contains_key(name);
        let unread = self.0.iter().filter(|(name, _)| !is_read(name) && may_exist(name));
        let mut next: BTreeMap<_, _> = unread.map(|(name, entries)| (name.clone(), entries.clone())).collect();
        for (name, group) in offsets.groups.iter().filter(|(_, group)| group.error.is_none()) {
            let known = self.of_group(name);
            let entries =
                known.replaced_by(group.partitions.iter().filter_map(|partition| known.entry(partition, now)));
            next.extend(entries.map(|entries| (name.clone(), entries)));
        }
        Self(next)
    }

    /// Of each partition it keeps the later commit, and of one commit the earlier sighting.
    pub(super) fn join(&mut self, other: Self) {
        for (group, more) in other.0 {
            let mut entries = self.of_group(&group).0.to_vec();
            entries.extend(more.0.iter().filter(|entry| entry.stood.since_ms >= 0).cloned());
            entries.sort_by_cached_key(|commit| {
                (commit.topic.clone(), commit.partition, Reverse(commit.committed), commit.stood.since_ms)
            });
            entries.dedup_by(|later, kept| (&later.topic, later.partition) == (&kept.topic, kept.partition));
            self.0.insert(group, GroupStalls(entries.into()));
        }
    }

    /// Those worth keeping on disk.
    pub(super) fn lasting(&self, now_ms: i64) -> Self {
        let groups = self.0.iter().filter_map(|(name, entries)| {
            let lasting = entries.0.iter().filter(|entry| now_ms.saturating_sub(entry.stood.since_ms) >= LASTING_MS);
            Some((name.clone(), entries.replaced_by(lasting.cloned())?))
        });
        Self(groups.collect())
    }
}
