//! Spares `latest` the records that a later one with the same key has replaced, and those of keys that it does not want.
//!
//! A record too many does no harm, so wherever the index is in doubt, or a limit is met, the records are read.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::scan_plan::IndexScanPlan;
use crate::index::store::{IndexError, RowReader, SegmentMatches, SegmentSpan};
use crate::query::FieldReport;
use crate::query::indexed::{KeyTerms, TermRef, TermTable};
use crate::records::{ReadSummary, ScanCursor, ScanPlan, ScanStep, Sink};

/// Of one partition's keys.
const MOST_KEY_BYTES: usize = 24_000_000;
/// Of all partitions together.
const MOST_RANGES: usize = 1_000_000;
/// If none of so many rows tells its key for sure, as with Avro, a partition's other rows are not read.
const TRIAL_ROWS: usize = 1_000;

/// The offsets at which each key's last record may lie.
pub struct LatestScanPlan {
    inner: IndexScanPlan,
    /// For each log, rising.
    needed: Vec<OnceLock<Vec<Range<i64>>>>,
    spared: AtomicU64,
}

impl LatestScanPlan {
    /// The plan is that of a read with no query.
    pub fn new(mut inner: IndexScanPlan, keys: Option<Arc<KeyTerms>>) -> Self {
        if let Some(keys) = keys {
            inner.condition = inner.condition.clone().with_keys(keys);
        }
        Self { needed: inner.plan.logs.iter().map(|_| OnceLock::new()).collect(), inner, spared: 0.into() }
    }

    fn find_needed(&self, log: usize) -> Vec<Range<i64>> {
        let logs = &self.inner.plan.logs;
        let wanted = logs[log].extent.as_ref().map_or(0..0, |extent| extent.wanted.clone());
        let Some(index) = self.inner.index_of(log) else { return vec![wanted] };
        let mut walk = BackwardWalk::default();
        let mut needed = Vec::new();
        let mut undecided = wanted;
        for stored in index.snapshot.spans(logs[log].id.partition).rev() {
            if needed.len() > MOST_RANGES / logs.len() || self.inner.meter.is_cancelled() {
                break;
            }
            let offsets = stored.span.offsets.start.max(undecided.start)..stored.span.offsets.end.min(undecided.end);
            let answer = (!offsets.is_empty()).then(|| self.inner.answer(index, stored.segment)).flatten();
            match answer.map(|answer| walk.through(stored, offsets.clone(), answer)) {
                None => {}
                Some(Err(error)) => index.fail(stored.segment, error),
                Some(Ok((kept, spared))) => {
                    extend_down(&mut needed, offsets.end..undecided.end);
                    kept.into_iter().for_each(|offset| extend_down(&mut needed, offset..offset + 1));
                    undecided.end = offsets.start;
                    self.spared.fetch_add(spared, Relaxed);
                }
            }
        }
        extend_down(&mut needed, undecided);
        needed.reverse();
        needed
    }
}

fn extend_down(falling: &mut Vec<Range<i64>>, offsets: Range<i64>) {
    match falling.last_mut() {
        _ if offsets.is_empty() => {}
        Some(lowest) if lowest.start == offsets.end => lowest.start = offsets.start,
        _ => falling.push(offsets),
    }
}

/// Goes through one partition from its newest record back, and remembers the keys that it has met.
#[derive(Default)]
struct BackwardWalk {
    rows: RowReader,
    keys: TermTable,
    rows_read: usize,
}

impl BackwardWalk {
    /// Gives the offsets to read, falling, and how many records it passed over.
    fn through(
        &mut self,
        SegmentSpan { segment, span }: SegmentSpan,
        offsets: Range<i64>,
        answer: &SegmentMatches,
    ) -> Result<(Vec<i64>, u64), IndexError> {
        let docs = self.rows.doc_at(segment, span, offsets.start)?..self.rows.doc_at(segment, span, offsets.end)?;
        let mut kept = Vec::new();
        for doc in Vec::from_iter(answer.possible.among(docs.clone())).into_iter().rev() {
            let is_futile = self.keys.is_empty() && self.rows_read >= TRIAL_ROWS;
            if answer.matches.contains(doc) && !is_futile && self.keys.memory() < MOST_KEY_BYTES {
                self.rows_read += 1;
                if self.rows.key_identity(segment, doc)?.is_some_and(|key| !self.keys.intern(TermRef::text(key)).1) {
                    continue;
                }
            }
            kept.push(self.rows.facts(segment, doc)?.offset);
        }
        let spared = (docs.len() - kept.len()) as u64;
        Ok((kept, spared))
    }
}

impl ScanPlan for LatestScanPlan {
    fn scan_cursor(self: Arc<Self>) -> Box<dyn ScanCursor> {
        Box::new(self)
    }

    fn unindexed(&self, log: usize, offsets: Range<i64>) -> u64 {
        self.inner.unindexed(log, offsets)
    }

    fn conclude(&self, summary: &mut ReadSummary, fields: &mut FieldReport) {
        self.inner.conclude(summary, fields);
        summary.indexed += self.spared.load(Relaxed);
    }
}

impl ScanCursor for Arc<LatestScanPlan> {
    fn advance(&mut self, log: usize, left: &mut Range<i64>, sink: &mut dyn Sink) -> ScanStep {
        let needed = self.needed[log].get_or_init(|| self.find_needed(log));
        let next = needed.get(needed.partition_point(|range| range.end <= left.start));
        left.start = next.map_or(left.end, |range| range.start.max(left.start).min(left.end));
        sink.skip(left.start, 0, None);
        next.filter(|_| !left.is_empty()).map_or(ScanStep::Finished, |range| ScanStep::Scan { until: range.end })
    }
}
