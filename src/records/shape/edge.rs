//! Whether something began or ended within the records that were read, or was there all along.
//!
//! It began if too many records came before its first for the rate at which it then went on. Within a partition only
//! offsets say what came before. Times place the partitions against each other.

use std::borrow::Cow;
use std::ops::Range;

use super::log::{LogShape, Population};
use super::origin::Witness;
use super::series::{KEPT_POSITIONS, Series};
use crate::records::explain::ln_choose;

/// Something that came and went counts only if at least this share of the records between showed it.
const LEAST_DENSITY: f64 = 0.05;

/// The records of one partition that show something.
pub struct Trace<'a> {
    pub partition: i32,
    pub log: &'a LogShape,
    /// The records that could have shown it.
    pub population: &'a Population,
    pub series: Cow<'a, Series>,
    pub first: Option<&'a Witness>,
    /// The index and the time of the last.
    pub last: Option<(u64, Option<i64>)>,
    /// The first that could have shown it after the last that did.
    pub after_last: Option<&'a Witness>,
}

/// The record at which something began or ended.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub partition: i32,
    pub log: &'a LogShape,
    pub record: &'a Witness,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    Start,
    End,
}

/// A trace as seen from one end of its partition.
struct Approach<'a> {
    trace: &'a Trace<'a>,
    /// The records before the first that shows it, and their indexes.
    quiet: u64,
    quiet_indexes: Range<u64>,
    /// How far the first few that show it are from the first.
    distances: Vec<u64>,
    /// That of the first. From the end, times are negated, so that they too rise inwards.
    time: Option<i64>,
}

impl Edge {
    fn inwards(self, millis: i64) -> i64 {
        if self == Self::Start { millis } else { millis.saturating_neg() }
    }

    fn approach<'a>(self, trace: &'a Trace<'a>) -> Approach<'a> {
        let Trace { series, population, .. } = trace;
        let all = population.first.index..population.last[0].0 + 1;
        let (Some(first), Some((last_index, last_millis))) = (trace.first, trace.last) else {
            return Approach { trace, quiet: population.count, quiet_indexes: all, distances: Vec::new(), time: None };
        };
        let (positions, quiet_indexes, millis): (Vec<u64>, _, _) = match self {
            Self::Start => (series.earliest.clone(), all.start..first.index, first.millis),
            Self::End => {
                let from_end = series.latest.iter().rev().map(|position| population.count - 1 - position);
                (from_end.collect(), last_index + 1..all.end, last_millis)
            }
        };
        let distances = positions.iter().map(|position| position - positions[0]).collect();
        Approach {
            trace,
            quiet: positions[0],
            quiet_indexes,
            distances,
            time: millis.map(|millis| self.inwards(millis)),
        }
    }
}

impl Approach<'_> {
    /// The records that follow the first that shows it, up to the `most`th, and how many of those show it.
    fn onset(&self, most: usize) -> (f64, f64) {
        match self.distances.get(most - 1) {
            Some(&distance) => (distance as f64, (most - 1) as f64),
            None => ((self.trace.population.count - self.quiet) as f64, self.distances.len() as f64),
        }
    }
}

/// What the traces of all partitions say of one end.
struct Evidence {
    /// Minus the logarithm of the chance that the records before it are so many by luck.
    surprise: f64,
    /// How many records came before it, in all partitions.
    quiet: f64,
    /// How many came before the first of their own partition, where there is one. Unlike `quiet`, it needs no clocks.
    lead: f64,
    /// The place of the trace in which it comes first.
    leader: usize,
}

fn evidence(traces: &[Trace], edge: Edge) -> Option<Evidence> {
    let approaches: Vec<_> = traces.iter().map(|trace| edge.approach(trace)).collect();
    let showing = || approaches.iter().enumerate().filter(|(_, approach)| !approach.distances.is_empty());
    let (leader, first) =
        showing().min_by_key(|(_, approach)| (approach.time.is_none(), approach.time, approach.quiet))?;
    let before = |approach: &Approach| match first.time {
        _ if std::ptr::eq(approach, first) => approach.quiet as f64,
        None => 0.0,
        Some(time) => {
            // Records of the same millisecond count only where their own partition shows that they came earlier.
            let is_before =
                |millis| edge.inwards(millis) < time || (edge.inwards(millis) == time && approach.time.is_some());
            approach.quiet as f64 * approach.trace.log.share_of_times(approach.quiet_indexes.clone(), is_before)
        }
    };
    let quiet: f64 = approaches.iter().map(before).sum();
    let surprise = |quiet: f64, (span, shown): (f64, f64)| ln_choose(quiet + span, shown) - ln_choose(span, shown);

    // Only the first few count: a field that was rare and then became common was there all along.
    let each = KEPT_POSITIONS.div_ceil(showing().count()).max(2);
    let (mut span, mut shown) = (0.0, 0.0);
    for approach in &approaches {
        let (own_span, own_shown) = approach.onset(each);
        span += own_span + approach.quiet as f64 - before(approach);
        shown += own_shown;
    }
    // Partitions may follow each other slowly, so the first may be surer alone than all are together.
    let alone = surprise(first.quiet as f64, first.onset(KEPT_POSITIONS));
    let lead = showing().map(|(_, approach)| approach.quiet as f64).sum();
    Some(Evidence { lead, surprise: alone.max(surprise(quiet, (span, shown))), quiet, leader })
}

/// Where it began and where it ended, if it did. `surprise` is the least that counts, and `fewest` the least number of
/// records for something that did both.
pub fn turns<'a>(traces: &[Trace<'a>], surprise: f64, fewest: u64) -> [Option<Turn<'a>>; 2] {
    let (Some(start), Some(end)) = (evidence(traces, Edge::Start), evidence(traces, Edge::End)) else {
        return [None, None];
    };
    let showing = || traces.iter().filter(|trace| trace.series.count > 0);
    let count: u64 = showing().map(|trace| trace.series.count).sum();
    let between = traces.iter().map(|trace| trace.population.count).sum::<u64>() as f64 - start.quiet - end.quiet;
    let density = count as f64 / between.max(1.0);

    // Something that comes in bursts has pauses that are too long for its rate, and much like the one at the edge.
    let gaps = [0, 1].map(|rank| showing().map(|trace| trace.series.gaps[rank]).sum::<u64>() as f64);
    let spanned = showing().map(|trace| trace.population.count).sum::<u64>() as f64 - start.lead - end.lead;
    let rate = (count as f64 / spanned).min(0.99);
    let is_pause = |length: f64| length / showing().count() as f64 * -(1.0 - rate).ln() > (count as f64).ln() + 5.0;
    let is_real = |own: &Evidence, other: &Evidence, run_at_other_end: fn(&Series) -> u64| {
        let pauses = [gaps[0], gaps[1], other.quiet].into_iter().filter(|&gap| gap * 3.0 >= own.lead && is_pause(gap));
        // Old and new producers can take turns in bursts too, but then one of them stays.
        let run = showing().map(|trace| run_at_other_end(&trace.series)).sum::<u64>() as f64;
        let has_settled = !is_pause(other.quiet) && run >= 2.0 * gaps[0] && run * 3.0 >= count as f64;
        own.surprise >= surprise && (has_settled || pauses.count() < 2)
    };
    if start.surprise.min(end.surprise) >= surprise && (count < fewest || density < LEAST_DENSITY) {
        return [None, None];
    }

    let turn = |trace: &Trace<'a>, record: Option<&'a Witness>| {
        Some(Turn { partition: trace.partition, log: trace.log, record: record? })
    };
    let began = turn(&traces[start.leader], traces[start.leader].first);
    let last_time = traces[end.leader].last.and_then(|(_, millis)| millis);
    let afters = || traces.iter().filter_map(|trace| turn(trace, trace.after_last));
    let ended = afters().filter(|after| after.record.millis >= last_time).min_by_key(|after| after.record.millis);
    let ended = ended.or_else(|| afters().max_by_key(|after| after.record.millis));
    [
        began.filter(|_| is_real(&start, &end, |series| series.last_run)),
        ended.filter(|_| is_real(&end, &start, |series| series.first_run)),
    ]
}
