//! What only successive reads of a group's commits can tell.

use std::time::{Duration, Instant};

use super::offsets::distance;
use super::{Group, GroupOffsets, PartitionOffsets};

/// What each commit leaves of the longest pause, so that one outage is not taken for the cadence for ever.
const PAUSE_MEMORY: f32 = 0.98;
const HISTORY_SPAN: Duration = Duration::from_secs(300);
const MAX_SAMPLES: usize = 12;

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

/// A group's recent lag. Lag rises between commits even in a healthy group, so it is compared only just after them.
#[derive(Clone, Debug, Default)]
pub struct LagHistory {
    /// Oldest first.
    pub samples: Vec<LagSample>,
    /// Of the latest read.
    pub last: Option<OffsetSums>,
}

/// A group's commits, summed over its partitions.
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
        for (committed, end, lag) in
            partitions.filter_map(|commit| Some((commit.committed, commit.end?, commit.unread()?)))
        {
            *(if committed.is_some() { &mut sums.partitions.0 } else { &mut sums.partitions.1 }) += 1;
            sums.committed = sums.committed.saturating_add(committed.unwrap_or(0));
            (now.end, now.lag) = (now.end.saturating_add(end), now.lag.saturating_add(lag));
        }
        now.committed = sums.committed;
        let mut samples = match self.last.filter(|last| last.partitions == sums.partitions) {
            Some(last) if last == sums => return self.clone(),
            Some(last) if last.committed < sums.committed => [&self.samples[..], &[now]].concat(),
            // Other partitions, a reset, or a first commit, which may have skipped to the end: the sums do not compare.
            _ => Vec::new(),
        };
        while samples.len() > 3 && at.saturating_duration_since(samples[0].at) > HISTORY_SPAN {
            samples.remove(0);
        }
        if samples.len() > MAX_SAMPLES {
            let gap_left = |&index: &usize| samples[index + 1].at - samples[index - 1].at;
            let least_missed = (1..samples.len() - 2).min_by_key(gap_left).unwrap_or(0);
            samples.remove(least_missed);
        }
        Self { samples, last: Some(sums) }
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
        let is_read = |commit: &&PartitionOffsets| match &assigned {
            Some(topics) => topics.contains(&*commit.topic),
            // A group that assigns partitions by hand shows which it reads only by its commits.
            None => commit.committed.is_some(),
        };
        self.lag_history = earlier.lag_history.and(self.partitions.iter().filter(is_read), self.read_at);
        self.rebalancing_since = group.is_rebalancing().then(|| earlier.rebalancing_since.unwrap_or(self.read_at));
        self
    }
}

fn follow(now: &mut PartitionOffsets, then: Option<&PartitionOffsets>, then_at: Instant, at: Instant) {
    let is_exact = then.is_some_and(|then| then.unread().is_some());
    let fresh = now.end.map(|end| Stall { since: at, end, is_exact, grown_at: None, reads: 0 });
    let mut stall = fresh.filter(|_| now.committed.is_some() || now.has_no_commit());
    if let Some(then) = then {
        now.cadence = then.cadence;
        if then.committed == now.committed {
            let has_grown = |stall: &Stall| stall.grown_at.or((now.end > Some(stall.end)).then_some(at));
            let again =
                |stall: Stall| Stall { grown_at: has_grown(&stall), reads: stall.reads.saturating_add(1), ..stall };
            stall = then.stall.map(again).or(stall);
        } else if let Some((from, to)) = then.committed.zip(now.committed) {
            let cadence = &mut now.cadence;
            if let Some(began) = wait_began(then, then_at).filter(|_| cadence.moved_at.is_some()) {
                cadence.longest_pause = cadence.longest_pause.mul_f32(PAUSE_MEMORY).max(at - began);
                cadence.pauses = cadence.pauses.saturating_add(1);
                cadence.has_outlasted_a_read |= began < then_at;
            }
            (cadence.moved_at, cadence.step) = (Some(at), distance(from, to));
        } else if then.has_no_commit() {
            now.cadence.moved_at = Some(at);
        }
    }
    now.stall = stall.filter(|_| now.unread() != Some(0));
}

/// `None` where the one offset that waited may have been a commit marker, before which a group can sit for days.
fn wait_began(then: &PartitionOffsets, then_at: Instant) -> Option<Instant> {
    match then.stall.zip(then.committed) {
        Some((it, committed)) if it.since < then_at && distance(committed, it.end) <= 1 => it.grown_at,
        Some((it, _)) => Some(it.since),
        None => Some(then_at),
    }
}
