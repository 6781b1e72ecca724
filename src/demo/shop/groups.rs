//! The shop's consumer groups: one healthy, and three with something wrong.

use std::collections::HashMap;
use std::ops::Range;

use parking_lot::Mutex;

use super::events::{MALFORMED, ORDER_PARTITIONS};
use super::{MINUTE, Partition, SECOND};

const COMMIT_INTERVAL: i64 = SECOND / 2;

/// Members that were stopped come back after this long, or this soon after a commit.
const LONGEST_STOP: i64 = 10 * MINUTE;
const RESTART: i64 = 3 * SECOND;
/// How fast they then catch up in each partition.
const RECORDS_PER_SECOND: i64 = 200;

enum Behaviour {
    KeepsUp,
    /// Was level at `since`, and has read at 70% of the rate of writing from then on.
    Slow {
        since: i64,
    },
    Stuck {
        partition: i32,
        offset: i64,
    },
    /// Never got as far as a commit on the partition `unread`.
    Stopped {
        since: i64,
        unread: i32,
    },
}

/// One of the shop's consumer groups.
pub struct Group {
    pub name: &'static str,
    pub topics: &'static [&'static str],
    pub members: i32,
    progress: Behaviour,
    changes: Mutex<UserChanges>,
}

/// What a user has done to a group.
#[derive(Default)]
struct UserChanges {
    /// Each with when it was made. `None` was deleted.
    commits: HashMap<(&'static str, i32), (Option<i64>, i64)>,
    stopped: Range<i64>,
    /// Its own commits went when it was deleted, and it is gone until it gets another or its members return.
    deleted: bool,
}

pub fn all(opened: i64) -> Vec<Group> {
    let ago = |minutes: i64| opened - minutes * MINUTE;
    let group = |name, topics, members, progress| Group { name, topics, members, progress, changes: Mutex::default() };
    let partitions = i64::from(ORDER_PARTITIONS);
    vec![
        group("mailer", &["orders", "shipments"], 2, Behaviour::KeepsUp),
        group("billing", &["orders", "payments"], 3, Behaviour::Slow { since: ago(20) }),
        group(
            "fraud-check",
            &["orders"],
            4,
            Behaviour::Stuck { partition: (MALFORMED % partitions) as i32, offset: MALFORMED / partitions },
        ),
        group("analytics", &["orders"], 0, Behaviour::Stopped { since: ago(1), unread: 11 }),
    ]
}

impl Group {
    pub fn members_at(&self, now: i64) -> i32 {
        if self.changes.lock().stopped.contains(&now) { 0 } else { self.members }
    }

    pub fn exists(&self, now: i64) -> bool {
        self.members_at(now) > 0 || {
            let changes = self.changes.lock();
            !changes.deleted || !changes.commits.is_empty()
        }
    }

    pub fn stop(&self, now: i64) {
        let stopped = &mut self.changes.lock().stopped;
        *stopped = if stopped.contains(&now) { stopped.start } else { now }..now + LONGEST_STOP;
    }

    pub fn commit(&self, partition: Partition<'_>, offset: Option<i64>, now: i64) {
        let mut changes = self.changes.lock();
        changes.commits.insert((partition.topic.name, partition.index), (offset, now));
        changes.stopped.end = now + RESTART;
        if self.members == 0 {
            changes.stopped = 0..0;
        }
    }

    pub fn delete(&self, now: i64) {
        *self.changes.lock() = UserChanges { deleted: true, stopped: now..now + LONGEST_STOP, commits: HashMap::new() };
    }

    pub fn committed(&self, partition: Partition<'_>, now: i64) -> Option<i64> {
        let is_running = self.members_at(now) > 0;
        let changes = self.changes.lock();
        let clock = if changes.stopped.contains(&now) { changes.stopped.start } else { now };
        let usual = self.usual_commit(partition, clock).filter(|_| is_running || !changes.deleted);
        match changes.commits.get(&(partition.topic.name, partition.index)) {
            Some(&(Some(offset), at)) if self.members > 0 && self.topics.contains(&partition.topic.name) => {
                // Only a commit past the bad record frees a group that is stuck.
                let goal = usual.filter(|&usual| offset <= usual).unwrap_or(partition.end_at(clock));
                let read = (clock - at - RESTART).max(0) * RECORDS_PER_SECOND / SECOND;
                Some(offset.saturating_add(read).min(goal).max(offset))
            }
            Some(&(None, _)) if is_running => usual,
            Some(&(offset, _)) => offset,
            None => usual,
        }
    }

    fn usual_commit(&self, partition: Partition<'_>, now: i64) -> Option<i64> {
        if !self.topics.contains(&partition.topic.name) {
            return None;
        }
        let last_commit = now - now.rem_euclid(COMMIT_INTERVAL);
        let read_until = match self.progress {
            Behaviour::Slow { since } => since + (last_commit - since) * 7 / 10,
            Behaviour::Stuck { partition: stuck, offset } if stuck == partition.index => return Some(offset),
            Behaviour::KeepsUp | Behaviour::Stuck { .. } => last_commit,
            Behaviour::Stopped { unread, .. } if unread == partition.index => return None,
            Behaviour::Stopped { since, .. } => since,
        };
        Some(partition.end_at(read_until))
    }

    /// The member that reads this partition, counting from 0.
    pub fn owner(&self, partition: Partition<'_>) -> Option<i32> {
        partition.index.checked_rem(self.members)
    }
}
