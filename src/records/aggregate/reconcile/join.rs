//! Walks the sorted ids of both sides, and decides the outcome of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::doubt::Doubts;
use super::ids::StoredPlace;
use super::row::{Doubt, Outcome, ReconciledId, RecordPlace, signed_delay};
use crate::model::histogram::Histogram;
use crate::model::{Problem, Record};
use crate::records::aggregate::percentiles::Percentiles;
use crate::records::aggregate::spill::{Entry, Rows, Sorted, Sorter, SpillSpace, codec, damaged};
use crate::records::explain::RecordSet;

/// How long the counterparts took, in milliseconds, with the late ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delays {
    pub p50: i64,
    pub p90: i64,
    pub p99: i64,
    pub max: i64,
}

impl std::fmt::Display for Delays {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [p50, p90, p99, max] = [self.p50, self.p90, self.p99, self.max].map(signed_delay);
        write!(out, "p50 {p50}, p90 {p90}, p99 {p99}, max {max}")
    }
}

/// The answer of `reconcile`.
pub struct Reconciled {
    /// By outcome.
    counts: [u64; Outcome::ALL.len()],
    /// How many ids have a counterpart, in time or not.
    pub(super) found: u64,
    /// How many are unknown for each reason.
    pub doubts: BTreeMap<Doubt, u64>,
    /// FROM's records that have no id.
    pub without_id: u64,
    pub delays: Option<Delays>,
    /// The missing and the late, by the time of their source. It spans the times of all sources.
    pub failures: Histogram,
    /// The times of the first of those and the last.
    pub failure_times: Option<(i64, i64)>,
    /// The records of some of the rows, which the read came across.
    pub records: Vec<Arc<Record>>,
    /// By outcome: where all the sources are, listed or not.
    sources: [RecordSet; Outcome::ALL.len()],
    pub(super) rows: Rows<ReconciledId>,
}

impl Reconciled {
    /// Oldest first. They can be taken once.
    pub fn take_rows(&mut self) -> Rows<ReconciledId> {
        std::mem::replace(&mut self.rows, Box::new(std::iter::empty()))
    }

    pub fn count(&self, outcome: Outcome) -> u64 {
        self.counts[outcome as usize]
    }

    pub fn sources(&self, outcome: Outcome) -> &RecordSet {
        &self.sources[outcome as usize]
    }

    pub fn ids(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub fn has_failures(&self) -> bool {
        self.count(Outcome::Missing) + self.count(Outcome::Late) > 0
    }

    /// Before any limit.
    pub fn row_count(&self, with_matched: bool) -> u64 {
        self.ids() - if with_matched { 0 } else { self.count(Outcome::Matched) }
    }
}

/// What a join needs beside the ids.
#[derive(Clone)]
pub struct Join {
    pub space: Arc<SpillSpace>,
    /// By their place in each plan.
    pub from_topics: Vec<Arc<str>>,
    pub to_topics: Vec<Arc<str>>,
    pub within: Option<i64>,
    /// When TO's end was fixed.
    pub now: i64,
    pub all: bool,
    pub limit: Option<usize>,
}

/// What the walk over both sides gives.
struct Paired {
    /// By time. A key is the source's place, tag and id, and a value the counterpart's place if there is one.
    rows: Sorted,
    found: u64,
    /// Those that are matched, and are not among the rows.
    unlisted: u64,
    unlisted_sources: RecordSet,
    delays: Percentiles,
    /// The shortest and the longest.
    delay_range: Option<(i64, i64)>,
    times: Option<(i64, i64)>,
}

fn widened(range: Option<(i64, i64)>, value: i64) -> Option<(i64, i64)> {
    Some(range.map_or((value, value), |(least, greatest)| (least.min(value), greatest.max(value))))
}

impl Join {
    pub fn run(&self, sources: &Sorted, counterparts: &Sorted, doubts: Doubts) -> Result<Reconciled, Problem> {
        let mut paired = self.pair(sources, counterparts)?;
        let mut sources: [RecordSet; Outcome::ALL.len()] = Default::default();
        sources[Outcome::Matched as usize] = std::mem::take(&mut paired.unlisted_sources);
        let lead = paired.delay_range.map_or(0, |(shortest, _)| shortest.saturating_neg().max(0));
        let judge = Arc::new(Judge { join: self.clone(), doubts, lead });
        let rows = || {
            let judge = judge.clone();
            paired.rows.rows(move |entry| judge.row(entry))
        };

        let mut counts = [0; Outcome::ALL.len()];
        let mut doubts = BTreeMap::new();
        let mut failures = Histogram::default();
        let mut failure_times = None;
        for row in rows()? {
            let row = row?;
            counts[row.outcome as usize] += 1;
            sources[row.outcome as usize].insert(&row.source.topic, row.source.partition, row.source.offset);
            row.doubt.into_iter().for_each(|doubt| *doubts.entry(doubt).or_default() += 1);
            if let Some(millis) = row.source.millis.filter(|_| row.outcome.is_failure()) {
                failures.add(millis);
                failure_times = widened(failure_times, millis);
            }
        }
        paired.times.into_iter().flat_map(<[i64; 2]>::from).for_each(|millis| failures.reach(millis));
        let rows = worst_of(rows()?, counts, self.limit.unwrap_or(usize::MAX) as u64);
        counts[Outcome::Matched as usize] += paired.unlisted;
        let percentile = |percent| paired.delays.at(percent).map_or(0, |delay| delay.round() as i64);
        let delays = paired.delay_range.map(|(_, max)| Delays {
            p50: percentile(50),
            p90: percentile(90),
            p99: percentile(99),
            max,
        });
        Ok(Reconciled {
            counts,
            found: paired.found,
            doubts,
            without_id: 0,
            delays,
            failures,
            failure_times,
            records: Vec::new(),
            sources,
            rows,
        })
    }

    fn is_late(&self, delay: Option<i64>) -> bool {
        delay.zip(self.within).is_some_and(|(delay, within)| delay > within)
    }

    fn pair(&self, sources: &Sorted, counterparts: &Sorted) -> Result<Paired, Problem> {
        let mut sources = sources.entries()?;
        let mut counterparts = counterparts.entries()?;
        let mut rows = Sorter::new(&self.space);
        let mut found = 0;
        let mut unlisted = 0;
        let mut unlisted_sources = RecordSet::default();
        let mut delays = Percentiles::default();
        let mut delay_range = None;
        let mut times = None;
        let mut key = Vec::new();
        let time_of = |entry: &Entry| codec::read_time(&mut { entry.value }).ok_or_else(damaged);
        while let Some(source) = sources.current() {
            while counterparts.current().is_some_and(|other| other.identity() < source.identity()) {
                counterparts.advance()?;
            }
            let counterpart = counterparts.current().filter(|other| other.identity() == source.identity());
            let sent = time_of(&source)?;
            let arrived = counterpart.as_ref().map(time_of).transpose()?.flatten();
            let delay = arrived.zip(sent).map(|(arrived, sent)| arrived.saturating_sub(sent));
            if let Some(delay) = delay {
                delays.add(delay as f64);
                delay_range = widened(delay_range, delay);
            }
            times = sent.map_or(times, |sent| widened(times, sent));
            found += u64::from(counterpart.is_some());
            if self.all || counterpart.is_none() || self.is_late(delay) {
                key.clear();
                key.extend_from_slice(source.value);
                key.extend_from_slice(source.key);
                let value = counterpart.map_or(&[][..], |counterpart| counterpart.value);
                rows.push(Entry { rank: sent.map_or(u64::MAX, codec::rank_of), key: &key, value });
            } else {
                unlisted += 1;
                let place = StoredPlace::read(&mut { source.value }).ok_or_else(damaged)?;
                let topic = self.from_topics.get(place.topic).ok_or_else(damaged)?;
                unlisted_sources.insert(topic, place.partition, place.offset);
            }
            sources.advance()?;
        }
        Ok(Paired { rows: rows.into_sorted()?, found, unlisted, unlisted_sources, delays, delay_range, times })
    }
}

/// At most `limit` rows, in their order. An outcome gets room only when all rows with a worse one have it.
fn worst_of(rows: Rows<ReconciledId>, counts: [u64; Outcome::ALL.len()], limit: u64) -> Rows<ReconciledId> {
    let mut left = limit;
    let mut room = counts.map(|count| {
        let taken = count.min(left);
        left -= taken;
        taken
    });
    let has_room = move |row: &Result<ReconciledId, Problem>| {
        let Ok(row) = row else { return true };
        let room = &mut room[row.outcome as usize];
        room.checked_sub(1).map(|less| *room = less).is_some()
    };
    Box::new(rows.filter(has_room).take((limit - left) as usize))
}

/// Decides outcomes, once all delays are known.
struct Judge {
    join: Join,
    doubts: Doubts,
    /// The most by which a counterpart was older than its source. One that is gone may have been so too.
    lead: i64,
}

impl Judge {
    fn row(&self, entry: Entry) -> Option<ReconciledId> {
        let place = |input: &mut &[u8], topics: &[Arc<str>]| {
            let StoredPlace { millis, topic, partition, offset } = StoredPlace::read(input)?;
            Some(RecordPlace { topic: topics.get(topic)?.clone(), partition, offset, millis })
        };
        let mut rest = entry.key;
        let source = place(&mut rest, &self.join.from_topics)?;
        let counterpart = match entry.value {
            [] => None,
            mut stored => Some(place(&mut stored, &self.join.to_topics)?),
        };
        let mut row = ReconciledId { id: rest.into(), source, counterpart, outcome: Outcome::Unknown, doubt: None };
        match self.outcome(&row) {
            Ok(outcome) => row.outcome = outcome,
            Err(doubt) => row.doubt = Some(doubt),
        }
        Some(row)
    }

    fn outcome(&self, row: &ReconciledId) -> Result<Outcome, Doubt> {
        let sent = row.source.millis;
        let may_be_before = |until: Option<i64>| {
            until.is_some_and(|until| sent.is_none_or(|sent| sent.saturating_sub(self.lead) <= until))
        };
        if row.counterpart.is_some() {
            return match self.join.is_late(row.delay()) {
                false => Ok(Outcome::Matched),
                true if may_be_before(self.doubts.replaced_until) => Err(Doubt::Compaction),
                true => Ok(Outcome::Late),
            };
        }
        let due = sent.zip(self.join.within).map(|(sent, within)| sent.saturating_add(within));
        match self.doubts.about_all {
            Some(doubt) => Err(doubt),
            None if may_be_before(self.doubts.expired_until) => Err(Doubt::Retention),
            None if may_be_before(self.doubts.compacted_until) => Err(Doubt::Compaction),
            None if due.is_some_and(|due| self.join.now <= due) => Ok(Outcome::Pending),
            None => Ok(Outcome::Missing),
        }
    }
}
