//! The shop's consumer groups: one healthy, and three with something wrong.

use super::{MINUTE, Partition, SECOND};

const COMMIT_INTERVAL: i64 = SECOND / 2;

enum Progress {
    KeepsUp,
    /// Was level at `since`, and has read at 70% of the rate of writing from then on.
    Slow {
        since: i64,
    },
    Stuck {
        partition: i32,
        since: i64,
    },
    /// Never got as far as a commit on the partition `unread`.
    Stopped {
        since: i64,
        unread: i32,
    },
}

pub struct Group {
    pub name: &'static str,
    pub topics: &'static [&'static str],
    pub members: i32,
    progress: Progress,
}

pub fn all(opened: i64) -> Vec<Group> {
    let ago = |minutes: i64| opened - minutes * MINUTE;
    let group = |name, topics, members, progress| Group { name, topics, members, progress };
    vec![
        group("mailer", &["orders", "shipments"], 2, Progress::KeepsUp),
        group("billing", &["orders", "payments"], 3, Progress::Slow { since: ago(20) }),
        group("fraud-check", &["orders"], 4, Progress::Stuck { partition: 3, since: ago(12) }),
        group("analytics", &["orders"], 0, Progress::Stopped { since: ago(1), unread: 11 }),
    ]
}

impl Group {
    pub fn committed(&self, partition: Partition<'_>, now: i64) -> Option<i64> {
        if !self.topics.contains(&partition.topic.name) {
            return None;
        }
        let last_commit = now - now.rem_euclid(COMMIT_INTERVAL);
        let read_until = match self.progress {
            Progress::Slow { since } => since + (last_commit - since) * 7 / 10,
            Progress::Stuck { partition: stuck, since } if stuck == partition.index => since,
            Progress::KeepsUp | Progress::Stuck { .. } => last_commit,
            Progress::Stopped { unread, .. } if unread == partition.index => return None,
            Progress::Stopped { since, .. } => since,
        };
        Some(partition.end_at(read_until))
    }

    /// The member that reads this partition, counting from 0.
    pub fn owner(&self, partition: Partition<'_>) -> Option<i32> {
        partition.index.checked_rem(self.members)
    }
}
