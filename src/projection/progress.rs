//! What only successive reads of a group's commits can tell.

use std::time::{Duration, Instant};

use super::offsets::distance;
use super::{Group, GroupOffsets, PartitionOffsets};

/// What each commit leaves of the longest pause, so that one outage is not taken for the rhythm for ever.
const PAUSE_MEMORY: f32 = 0.98;
const COURSE_SPAN: Duration = Duration::from_secs(300);
const MOST_WAYPOINTS: usize = 12;

/// When a commit, or the lack of one, was first seen as it is now with offsets after it, and where the log ended then.
#[derive(Clone, Copy, Debug)]
pub struct Stall {
    pub since: Instant,
    pub end: i64,
    /// The read before found it elsewhere, or at the end.
    pub is_exact: bool,
    /// When the log was first seen to be longer. Until then the offsets may be a transaction's leftovers.
    pub grown_at: Option<Instant>,
    /// How many later reads found it still there, up to 255.
    pub reads: u8,
}

/// How a partition's commit has been seen to move.
#[derive(Clone, Copy, Debug, Default)]
pub struct CommitCadence {
    pub moved_at: Option<Instant>,
    /// By how many offsets, the last time.
    pub step: u64,
    /// Waits that were seen whole, from one move to the next.
    pub pauses: u8,
    pub longest_pause: Duration,
    /// Some pause lasted from one read to the next. Until then `longest_pause` is only the time between two reads.
    pub has_outlasted_a_read: bool,
}

impl CommitCadence {
    /// How long records have waited for a commit that then came.
    pub fn usual_pause(&self) -> Option<Duration> {
        (self.pauses >= 2).then_some(self.longest_pause)
    }
}

/// A group's sums over its partitions, at a read that found its commits moved. One with no commit is all unread.
#[derive(Clone, Copy, Debug)]
pub struct LagSample {
    pub at: Instant,
    pub committed: i64,
    pub end: i64,
    pub lag: u64,
}

/// Lag rises between commits even in a healthy group, so it is compared only just after them.
#[derive(Clone, Debug, Default)]
pub struct LagHistory {
    /// Oldest first.
    pub waypoints: Vec<LagSample>,
    /// Of the latest read.
    pub last: Option<OffsetSums>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OffsetSums {
    /// How many partitions have a commit, and how many have none.
    pub partitions: (usize, usize),
    pub committed: i64,
}

impl LagHistory {
    fn and<'a>(&self, partitions: impl Iterator<Item = &'a PartitionOffsets>, at: Instant) -> Self {
        let mut sums = OffsetSums::default();
        let mut now = LagSample { at, committed: 0, end: 0, lag: 0 };
        for (committed, end, lag) in partitions.filter_map(|it| Some((it.committed, it.end?, it.unread()?))) {
            *(if committed.is_some() { &mut sums.partitions.0 } else { &mut sums.partitions.1 }) += 1;
            sums.committed = sums.committed.saturating_add(committed.unwrap_or(0));
            (now.end, now.lag) = (now.end.saturating_add(end), now.lag.saturating_add(lag));
        }
        now.committed = sums.committed;
        let mut waypoints = match self.last.filter(|last| last.partitions == sums.partitions) {
            Some(last) if last == sums => return self.clone(),
            Some(last) if last.committed < sums.committed => [&self.waypoints[..], &[now]].concat(),
            // Other partitions, a reset, or a first commit, which may have skipped to the end: the sums do not compare.
            _ => Vec::new(),
        };
        while waypoints.len() > 3 && at.saturating_duration_since(waypoints[0].at) > COURSE_SPAN {
            waypoints.remove(0);
        }
        if waypoints.len() > MOST_WAYPOINTS {
            let gap_left = |&place: &usize| waypoints[place + 1].at - waypoints[place - 1].at;
            let least_missed = (1..waypoints.len() - 2).min_by_key(gap_left).unwrap_or(0);
            waypoints.remove(least_missed);
        }
        Self { waypoints, last: Some(sums) }
    }
}

impl GroupOffsets {
    /// This fresh read, with what follows from it and the one before.
    pub fn following(mut self, earlier: Option<&Self>, group: &Group) -> Self {
        let blank = Self::blank(self.read_at, self.read_at_ms);
        let earlier = earlier.unwrap_or(&blank);
        for now in &mut self.partitions {
            follow(now, earlier.partition(&now.topic, now.partition), earlier.read_at, self.read_at);
        }
        let total = self.partitions.iter().filter_map(PartitionOffsets::lag).reduce(u64::saturating_add);
        self.trend = earlier.trend.and(total.map(|lag| lag as f32));
        // Commits outlive a subscription, and the lag in a topic that was dropped only grows.
        let assigned = group.assigned_topics();
        let is_read = |it: &&PartitionOffsets| match &assigned {
            Some(topics) => topics.contains(&*it.topic),
            // A group that assigns partitions by hand shows which it reads only by its commits.
            None => it.committed.is_some(),
        };
        self.course = earlier.course.and(self.partitions.iter().filter(is_read), self.read_at);
        self.rebalancing_since = group.is_rebalancing().then(|| earlier.rebalancing_since.unwrap_or(self.read_at));
        self
    }
}

fn follow(now: &mut PartitionOffsets, then: Option<&PartitionOffsets>, then_at: Instant, at: Instant) {
    let is_exact = then.is_some_and(|then| then.unread().is_some());
    let fresh = now.end.map(|end| Stall { since: at, end, is_exact, grown_at: None, reads: 0 });
    let mut standstill = fresh.filter(|_| now.committed.is_some() || now.has_no_commit());
    if let Some(then) = then {
        now.rhythm = then.rhythm;
        if then.committed == now.committed {
            let has_grown = |it: &Stall| it.grown_at.or((now.end > Some(it.end)).then_some(at));
            let again = |it: Stall| Stall { grown_at: has_grown(&it), reads: it.reads.saturating_add(1), ..it };
            standstill = then.standstill.map(again).or(standstill);
        } else if let Some((from, to)) = then.committed.zip(now.committed) {
            let rhythm = &mut now.rhythm;
            if let Some(began) = wait_began(then, then_at).filter(|_| rhythm.moved_at.is_some()) {
                rhythm.longest_pause = rhythm.longest_pause.mul_f32(PAUSE_MEMORY).max(at - began);
                rhythm.pauses = rhythm.pauses.saturating_add(1);
                rhythm.has_outlasted_a_read |= began < then_at;
            }
            (rhythm.moved_at, rhythm.step) = (Some(at), distance(from, to));
        } else if then.has_no_commit() {
            now.rhythm.moved_at = Some(at);
        }
    }
    now.standstill = standstill.filter(|_| now.unread() != Some(0));
}

/// `None` where the one offset that waited may have been a commit marker, before which a group can sit for days.
fn wait_began(then: &PartitionOffsets, then_at: Instant) -> Option<Instant> {
    match then.standstill.zip(then.committed) {
        Some((it, committed)) if it.since < then_at && distance(committed, it.end) <= 1 => it.grown_at,
        Some((it, _)) => Some(it.since),
        None => Some(then_at),
    }
}
