//! A topic as a numbered series of events, dealt to its partitions in turn.

use std::collections::HashSet;
use std::f64::consts::TAU;
use std::ops::Range;

use super::added::{ProducedBatch, ProducedBatches};
use super::commits::CommitLog;
use super::{Event, MINUTE};
use crate::projection::COMMIT_LOG_TOPIC;

/// Each is a period in seconds and a share of the rate. The shares add up to less than one, so time never runs back.
const SWELLS: [(f64, f64); 3] = [(23.0, 0.12), (97.0, 0.2), (2400.0, 0.15)];
/// More events than the fastest topic sees in a century, and few enough to be exact in an `f64`.
const MAX_EVENTS: i64 = 1 << 47;

/// The numbers `first`, `first + every`, and so on.
#[derive(Clone, Copy)]
pub struct Sequence {
    pub first: i64,
    pub every: i64,
}

impl Sequence {
    pub fn nth(self, index: i64) -> i64 {
        self.first + index * self.every
    }

    pub fn contains(self, number: i64) -> bool {
        number % self.every == self.first
    }
}

/// When each event happens: at a mean rate, with swells that give the sparklines a shape.
#[derive(Clone, Copy)]
pub struct Schedule {
    origin: i64,
    per_second: i64,
    series: Sequence,
}

impl Schedule {
    pub fn new(origin: i64, per_second: i64) -> Self {
        Self { origin, per_second, series: Sequence { first: 0, every: 1 } }
    }

    pub fn after(self, delay: i64) -> Self {
        Self { origin: self.origin + delay, ..self }
    }

    pub fn only(self, series: Sequence) -> Self {
        Self { series, ..self }
    }

    fn time_of(self, number: i64) -> i64 {
        let even = self.series.nth(number) as f64 / self.per_second as f64;
        let drift: f64 = SWELLS.iter().map(|(period, share)| share * period / TAU * (even * TAU / period).sin()).sum();
        self.origin.saturating_add(((even + drift) * 1000.0) as i64)
    }

    pub fn count_before(self, time: i64) -> i64 {
        let (mut low, mut high) = (0, MAX_EVENTS);
        while low < high {
            let middle = low.midpoint(high);
            if self.time_of(middle) < time { low = middle + 1 } else { high = middle }
        }
        low
    }
}

/// A topic's cleanup policy.
pub enum Cleanup {
    Keep,
    /// Old records go a minute's worth at a time, as a broker drops whole segments.
    Expire {
        after: i64,
    },
    Compacted {
        superseded: HashSet<i64>,
    },
}

impl Cleanup {
    /// Among the first `cleaned` events, keeps only the last of each key.
    pub fn compacted(cleaned: i64, key_of: fn(i64) -> i64) -> Self {
        let mut seen = HashSet::new();
        Self::Compacted { superseded: (0..cleaned).rev().filter(|&number| !seen.insert(key_of(number))).collect() }
    }
}

/// Where a topic's own records come from.
enum Content {
    /// `make` gives the event of a number and a time.
    Events { pace: Schedule, make: fn(i64, i64) -> Event },
    /// By partition.
    Commits(Vec<CommitLog>),
}

/// One of the shop's topics.
pub struct Topic {
    pub name: &'static str,
    partition_count: i32,
    content: Content,
    cleanup: Cleanup,
    /// By partition.
    added: Vec<ProducedBatches>,
}

impl Topic {
    pub(super) fn new(name: &'static str, partition_count: i32, pace: Schedule, make: fn(i64, i64) -> Event) -> Self {
        Self::holding(name, partition_count, Content::Events { pace, make })
    }

    pub(super) fn of_commits(logs: Vec<CommitLog>) -> Self {
        Self::holding(COMMIT_LOG_TOPIC, logs.len() as i32, Content::Commits(logs))
    }

    fn holding(name: &'static str, partition_count: i32, content: Content) -> Self {
        let added = (0..partition_count).map(|_| ProducedBatches::default()).collect();
        Self { name, partition_count, content, cleanup: Cleanup::Keep, added }
    }

    pub fn is_internal(&self) -> bool {
        matches!(self.content, Content::Commits(_))
    }

    pub(super) fn with_cleanup(self, cleanup: Cleanup) -> Self {
        Self { cleanup, ..self }
    }

    pub fn partition(&self, index: i32) -> Option<Partition<'_>> {
        (0..self.partition_count).contains(&index).then_some(Partition { topic: self, index })
    }

    pub fn partitions(&self) -> impl Iterator<Item = Partition<'_>> {
        (0..self.partition_count).map(|index| Partition { topic: self, index })
    }
}

/// One partition of a shop's topic.
#[derive(Clone, Copy)]
pub struct Partition<'a> {
    pub topic: &'a Topic,
    pub index: i32,
}

impl<'a> Partition<'a> {
    /// From the log's start to its end.
    pub fn offsets(self, now: i64) -> Range<i64> {
        let start = match self.topic.cleanup {
            Cleanup::Expire { after } => self.end_at(now - after - now.rem_euclid(MINUTE)),
            Cleanup::Keep | Cleanup::Compacted { .. } => 0,
        };
        start..self.end_at(now)
    }

    /// The offset after all that was written before `time`.
    pub fn end_at(self, time: i64) -> i64 {
        self.made_before(time) + self.added().count_before(time)
    }

    fn made_before(self, time: i64) -> i64 {
        let Sequence { first, every } = self.series();
        match &self.topic.content {
            Content::Events { pace, .. } => (pace.count_before(time) - first + every - 1) / every,
            Content::Commits(logs) => logs[self.index as usize].count_before(time),
        }
    }

    pub fn timestamp(self, offset: i64) -> i64 {
        match (self.added().locate(offset), &self.topic.content) {
            (Ok(batch), _) => batch.time,
            (Err(own), Content::Events { pace, .. }) => pace.time_of(self.series().nth(own)),
            (Err(own), Content::Commits(logs)) => logs[self.index as usize].time_of(own),
        }
    }

    /// The user's batch that holds the offset, if one does.
    pub fn produced(self, offset: i64) -> Option<ProducedBatch> {
        self.added().locate(offset).ok()
    }

    /// Gives the batch's first offset, or `None` if it is no batch.
    pub fn append(self, batch: &[u8], now: impl FnOnce() -> i64) -> Option<i64> {
        self.added().push(batch, || {
            let now = now();
            (now, self.made_before(now))
        })
    }

    /// Those of `offsets` that compaction has left.
    pub fn surviving(self, offsets: Range<i64>) -> impl Iterator<Item = i64> {
        offsets.filter(move |&offset| match &self.topic.cleanup {
            Cleanup::Compacted { superseded } => {
                self.added().locate(offset).err().is_none_or(|own| !superseded.contains(&self.series().nth(own)))
            }
            Cleanup::Keep | Cleanup::Expire { .. } => true,
        })
    }

    /// The first record that is not older than `time`.
    pub fn seek(self, time: i64, now: i64) -> Option<i64> {
        let held = self.offsets(now);
        self.surviving(self.end_at(time).max(held.start)..held.end).next()
    }

    /// For an offset that is not `produced`.
    pub fn event(self, offset: i64) -> Event {
        let own = self.added().locate(offset).err().unwrap_or(offset);
        match &self.topic.content {
            Content::Events { make, .. } => make(self.series().nth(own), self.timestamp(offset)),
            Content::Commits(logs) => logs[self.index as usize].event(own).unwrap_or_default(),
        }
    }

    fn added(self) -> &'a ProducedBatches {
        &self.topic.added[self.index as usize]
    }

    fn series(self) -> Sequence {
        Sequence { first: self.index.into(), every: self.topic.partition_count.into() }
    }
}
