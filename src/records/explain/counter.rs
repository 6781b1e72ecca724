//! Counts and samples the records of both sides, on every thread of a read.

use std::sync::Arc;

use super::contrast::Contrast;
use super::counts::Counts;
use super::sample::Sample;
use super::statistics::{BASELINE, BySide, CHOSEN};
use crate::query::flat::{FlatRecord, Flattener, SharedTree};
use crate::query::{FieldReport, MatchResult, Matcher, Query};
use crate::records::aggregate::{Aggregate, Aggregation, ScannedRecord, Undecodable};

/// The aggregate of `explain`.
pub struct SideCounter {
    pub contrast: Contrast,
    /// The query that parts the sides, if one does.
    pub query: Option<Arc<Query>>,
    pub tree: SharedTree,
    /// In a second pass: the only values to count.
    pub recounted: Option<Counts>,
}

/// What one thread has counted, or all of them.
#[derive(Default)]
pub struct Counted {
    pub counts: Counts,
    pub samples: BySide<Sample>,
    pub query_fields: FieldReport,
}

/// One thread's part.
pub struct SidePart {
    matcher: Option<Matcher>,
    flattener: Flattener,
    flat: FlatRecord,
    counts: Counts,
    samples: BySide<Sample>,
}

impl Aggregate for SideCounter {
    type Part = SidePart;

    fn part(&self) -> SidePart {
        SidePart {
            matcher: self.query.clone().map(Matcher::new),
            flattener: Flattener::new(self.tree.clone()),
            flat: FlatRecord::default(),
            counts: self.recounted.clone().unwrap_or_default(),
            samples: Default::default(),
        }
    }

    fn add(&self, part: &mut SidePart, scanned: &ScannedRecord) -> Result<(), Undecodable> {
        let ScannedRecord { record, decoder, .. } = scanned;
        let side = match part.matcher.as_mut().map(|matcher| matcher.test(record, decoder)) {
            Some(MatchResult::Match) => Some(CHOSEN),
            Some(MatchResult::NoMatch) => Some(BASELINE),
            Some(MatchResult::Undecodable) => return Err(Undecodable),
            None => self.contrast.side(record),
        };
        let Some(side) = side else { return Ok(()) };
        part.flattener.read(record, decoder, &mut part.flat);
        if self.recounted.is_some() {
            part.counts.recount(side, &part.flat, part.flattener.tree());
        } else {
            part.counts.add(side, &part.flat, part.flattener.tree());
            part.samples[side].offer(record, &part.flat);
        }
        // Its headers and its schema count all the same, and may be why it does not decode.
        if part.flat.is_decoded() { Ok(()) } else { Err(Undecodable) }
    }
}

impl Aggregation<SideCounter> {
    pub fn sum_up(&self) -> Counted {
        let mut all = Counted::default();
        self.each_part(|part| {
            all.counts.merge(&part.counts);
            all.samples.iter_mut().zip(&part.samples).for_each(|(sum, sample)| sum.merge(sample));
            part.matcher.iter().for_each(|matcher| all.query_fields.merge(matcher.fields()));
        });
        all
    }
}
