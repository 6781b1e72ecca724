//! The shop's consumer groups: one healthy, and three with something wrong.

use std::collections::HashMap;
use std::ops::Range;

use parking_lot::Mutex;

use super::events::{MALFORMED, ORDER_PARTITIONS};
use super::{MINUTE, Partition, SECOND};

/// Between two commits: the clients' default, and a short one that gives a trend sooner.
const DEFAULT_INTERVAL: i64 = 5 * SECOND;
const SHORT_INTERVAL: i64 = SECOND / 2;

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
    /// Fails on the record at `offset`, and commits that offset again and again.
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
    pub commit_interval: i64,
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

pub fn all(opened: i64) -> [Group; 4] {
    let ago = |minutes: i64| opened - minutes * MINUTE;
    let group = |name, topics, members, commit_interval, progress| Group {
        name,
        topics,
        members,
        commit_interval,
        progress,
        changes: Mutex::default(),
    };
    let partitions = i64::from(ORDER_PARTITIONS);
    [
        group("mailer", &["orders", "shipments"], 2, SHORT_INTERVAL, Behaviour::KeepsUp),
        group("billing", &["orders", "payments"], 3, SHORT_INTERVAL, Behaviour::Slow { since: ago(20) }),
        group(
            "fraud-check",
            &["orders"],
            4,
            DEFAULT_INTERVAL,
            Behaviour::Stuck { partition: (MALFORMED % partitions) as i32, offset: MALFORMED / partitions },
        ),
        group("analytics", &["orders"], 0, DEFAULT_INTERVAL, Behaviour::Stopped { since: ago(1), unread: 11 }),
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
        match changes.commits.get(&(partition.topic.name, partition.index)).filter(|(_, at)| *at <= now) {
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

    /// When its members last committed, or would have if no user had stopped them.
    pub fn last_commit(&self, now: i64) -> i64 {
        let now = if let Behaviour::Stopped { since, .. } = self.progress { now.min(since) } else { now };
        now - now.rem_euclid(self.commit_interval)
    }

    pub fn commits_in(&self, partition: i32) -> bool {
        !matches!(self.progress, Behaviour::Stopped { unread, .. } if unread == partition)
    }

    fn usual_commit(&self, partition: Partition<'_>, now: i64) -> Option<i64> {
        if !self.topics.contains(&partition.topic.name) || !self.commits_in(partition.index) {
            return None;
        }
        let last_commit = self.last_commit(now);
        Some(match self.progress {
            Behaviour::Slow { since } => partition.end_at(since + (last_commit - since) * 7 / 10),
            Behaviour::Stuck { partition: stuck, offset } if stuck == partition.index => {
                partition.end_at(last_commit).min(offset)
            }
            _ => partition.end_at(last_commit),
        })
    }

    /// The member that reads this partition, counting from 0.
    pub fn owner(&self, partition: Partition<'_>) -> Option<i32> {
        partition.index.checked_rem(self.members)
    }
}
