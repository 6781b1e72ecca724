//! How many records there are in each stretch of time.

use super::Aggregation;
use super::aggregation::{Aggregate, FieldsOfRecord, IndexedFields, ScannedRecord, Undecodable};
use super::question::{Question, Reads};
use crate::model::Problem;
use crate::model::histogram::Histogram;
use crate::records::{ReadSummary, Selection};

/// The question of `histogram`.
pub struct OverTime {
    pub selection: Selection,
    /// No bar is shorter than this many milliseconds.
    pub step: i64,
}

/// Records by their time.
pub struct TimeCounts {
    pub histogram: Histogram,
    /// Records that have no timestamp, and so no bar.
    pub untimed: u64,
}

impl TimeCounts {
    #[inline]
    fn add(&mut self, millis: Option<i64>) {
        match millis {
            Some(millis) => self.histogram.add(millis),
            None => self.untimed += 1,
        }
    }
}

/// Counts records into bars of at least `step` milliseconds.
pub struct TimeCounter {
    pub step: i64,
}

impl Aggregate for TimeCounter {
    type Part = TimeCounts;

    fn part(&self) -> TimeCounts {
        TimeCounts { histogram: Histogram::new(self.step), untimed: 0 }
    }

    #[inline]
    fn add(&self, part: &mut TimeCounts, scanned: &ScannedRecord) -> Result<(), Undecodable> {
        part.add(scanned.record.millis());
        Ok(())
    }

    fn indexed_fields(&self) -> Option<IndexedFields<'_>> {
        Some(IndexedFields { facets: &[], scans_if_absent: false })
    }

    fn add_fields(&self, part: &mut TimeCounts, fields: &FieldsOfRecord) {
        part.add(fields.millis);
    }
}

impl Aggregation<TimeCounter> {
    pub fn sum_up(&self) -> TimeCounts {
        let mut all = self.aggregate.part();
        self.each_part(|part| {
            all.histogram.merge(&part.histogram);
            all.untimed += part.untimed;
        });
        all
    }
}

impl Question for OverTime {
    type Answer = TimeCounts;

    fn answer(self, reads: &Reads<TimeCounts>) -> Result<(TimeCounts, ReadSummary), Problem> {
        let read = reads.plan(self.selection)?;
        let counting = reads.aggregation(TimeCounter { step: self.step });
        let mut summary = reads.run(&read, &counting, || Some(counting.sum_up()))?;
        let counts = counting.sum_up();
        summary.records = counts.histogram.total() + counts.untimed;
        Ok((counts, summary))
    }
}
