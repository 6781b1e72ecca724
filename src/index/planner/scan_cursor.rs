//! Steps through a log's offsets: past what the index rules out, and up to what Kafka must give.

use std::ops::Range;
use std::sync::Arc;

use super::scan_plan::{HitAction, IndexScanPlan, OpenIndex};
use crate::index::store::{IndexError, RowReader, SegmentMatches, SegmentSpan};
use crate::records::{ScanCursor, ScanStep, Sink};

/// One thread's way through an [`IndexScanPlan`].
pub struct IndexScanCursor {
    scan_plan: Arc<IndexScanPlan>,
    rows: RowReader,
}

impl IndexScanCursor {
    pub fn new(scan_plan: Arc<IndexScanPlan>) -> Self {
        Self { scan_plan, rows: RowReader::default() }
    }
}

impl ScanCursor for IndexScanCursor {
    fn advance(&mut self, log: usize, left: &mut Range<i64>, sink: &mut dyn Sink) -> ScanStep {
        let scan_plan = &*self.scan_plan;
        let from = left.start;
        let mut stepper = LogStepper { scan_plan, rows: &mut self.rows, log, left, sink };
        let step = loop {
            match stepper.step() {
                None => {}
                // What is stepped over here is reported as a gap. A cancelled read reports its own.
                Some(ScanStep::Scan { until }) if scan_plan.is_offline && !scan_plan.meter.is_cancelled() => {
                    stepper.skip(until, 0, None)
                }
                Some(step) => break step,
            }
        };
        scan_plan.note_reach(log, from..left.start + i64::from(step == ScanStep::Fetch));
        step
    }
}

struct LogStepper<'a> {
    scan_plan: &'a IndexScanPlan,
    rows: &'a mut RowReader,
    log: usize,
    left: &'a mut Range<i64>,
    sink: &'a mut dyn Sink,
}

impl LogStepper<'_> {
    fn skip(&mut self, to: i64, matches: u64, newest_millis: Option<i64>) {
        if to > self.left.start {
            self.left.start = to;
            self.sink.skip(to, matches, newest_millis);
        }
    }

    /// Gives `None` if it got somewhere without Kafka.
    fn step(&mut self) -> Option<ScanStep> {
        if self.left.is_empty() {
            return Some(ScanStep::Finished);
        }
        let partition = self.scan_plan.plan.logs[self.log].id.partition;
        let end = self.left.end;
        let Some(index) = self.scan_plan.index_of(self.log) else { return Some(ScanStep::Scan { until: end }) };
        let mut spans = index.snapshot.spans_from(partition, self.left.start);
        let Some(stored) = spans.next() else { return Some(ScanStep::Scan { until: end }) };
        if stored.span.offsets.start > self.left.start {
            return Some(ScanStep::Scan { until: stored.span.offsets.start.min(end) });
        }
        let until = stored.span.offsets.end.min(end);
        let later = spans.take_while(|later| later.span.offsets.start < end).map(|later| later.segment);
        let Some(answer) = self.scan_plan.answer_or_work_ahead(index, stored.segment, later) else {
            return Some(ScanStep::Scan { until });
        };
        self.cross(index, stored, answer, until).unwrap_or_else(|error| {
            index.fail(stored.segment, error);
            None
        })
    }

    fn cross(
        &mut self,
        index: &OpenIndex,
        stored: SegmentSpan,
        answer: &SegmentMatches,
        until: i64,
    ) -> Result<Option<ScanStep>, IndexError> {
        let SegmentSpan { segment, span } = stored;
        let first = self.rows.doc_at(segment, span, self.left.start)?;
        let docs = first..self.rows.doc_at(segment, span, until)?;
        let counted = |docs| if index.action == HitAction::Count { answer.matches.count(docs) } else { 0 };
        let stops = if index.action == HitAction::Count { &answer.doubtful } else { &answer.possible };
        let mut columns = None;
        for doc in stops.among(docs.clone()) {
            let offset = self.rows.facts(segment, doc)?.offset;
            self.skip(offset, counted(first..doc), span.newest_millis);
            let may_be_gone = match index.action {
                _ if answer.doubtful.contains(doc) => return Ok(Some(ScanStep::Scan { until: offset + 1 })),
                HitAction::Preview { may_be_gone } => may_be_gone,
                HitAction::Count | HitAction::Fetch => return Ok(Some(ScanStep::Fetch)),
            };
            let columns = match &mut columns {
                Some(columns) => columns,
                None => columns.insert(index.columns(segment, answer)?),
            };
            let id = &self.scan_plan.plan.logs[self.log].id;
            let hit = self.rows.preview(segment, doc, (&id.topic, id.partition), |preview| {
                (preview.fields, preview.may_be_gone) = (columns.of(doc), may_be_gone);
            })?;
            self.left.start = offset + 1;
            if self.sink.offer_preview(hit).is_break() {
                return Ok(Some(ScanStep::Declined));
            }
        }
        self.skip(until, counted(docs), span.newest_millis);
        Ok(None)
    }
}
