//! What the indexes know about one search. A segment is asked only once the read comes to it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::early::Answers;
use super::scan_cursor::IndexScanCursor;
use super::{not_used, tally};
use crate::index::store::{
    IndexError, IndexSnapshot, IndexStore, MatchedValues, RowReader, Segment, SegmentMatches, SegmentSpan, evaluate,
};
use crate::model::{GapReason, Warning};
use crate::query::indexed::Condition;
use crate::query::{FieldReport, Query};
use crate::records::aggregate::FieldSink;
use crate::records::{
    GapCause, IndexUse, ReadMeter, ReadPlan, ReadSummary, ScanCursor, ScanPlan, Selection, UndecodableRanges,
    total_width,
};

/// Columns take memory by their segment's size, so only those of the last few are kept.
const SEGMENTS_WITH_COLUMNS: usize = 8;

/// What becomes of a record that is sure to match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HitAction {
    Count,
    Preview { may_be_gone: bool },
    Fetch,
}

/// One topic's index.
pub struct OpenIndex {
    store: Arc<IndexStore>,
    pub snapshot: Arc<IndexSnapshot>,
    pub action: HitAction,
    /// By the segment's id.
    answers: BTreeMap<u64, SegmentEvaluation>,
    columns: Mutex<VecDeque<(u64, Arc<MatchedValues>)>>,
}

#[derive(Default)]
struct SegmentEvaluation {
    /// The segment's answer, if it was asked before the read began.
    early: Mutex<Option<SegmentMatches>>,
    /// A thread has set out to ask it.
    is_claimed: AtomicBool,
    answer: OnceLock<Option<SegmentMatches>>,
    /// From now on the segment's offsets are scanned.
    failure: OnceLock<IndexError>,
}

impl OpenIndex {
    pub fn new(store: Arc<IndexStore>, snapshot: Arc<IndexSnapshot>, action: HitAction) -> Self {
        let answers = snapshot.segments().iter().map(|segment| (segment.id, SegmentEvaluation::default())).collect();
        Self { store, snapshot, action, answers, columns: Mutex::default() }
    }

    pub fn with_early_answers(self, answers: Answers) -> Self {
        answers.into_iter().for_each(|(id, answer)| *self.answers[&id].early.lock() = Some(answer));
        self
    }

    pub fn fail(&self, segment: &Segment, error: IndexError) {
        self.answers[&segment.id].failure.get_or_init(|| error);
    }

    fn answered(&self, segment: &Segment) -> Option<&SegmentMatches> {
        let asked = &self.answers[&segment.id];
        asked.answer.get()?.as_ref().filter(|_| asked.failure.get().is_none())
    }

    pub fn columns(&self, segment: &Segment, answer: &SegmentMatches) -> Result<Arc<MatchedValues>, IndexError> {
        let mut kept = self.columns.lock();
        if let Some((_, columns)) = kept.iter().find(|(id, _)| *id == segment.id) {
            return Ok(columns.clone());
        }
        let columns = Arc::new(MatchedValues::read(segment, answer)?);
        kept.truncate(SEGMENTS_WITH_COLUMNS - 1);
        kept.push_front((segment.id, columns.clone()));
        Ok(columns)
    }

    /// Damage is noted in the catalogue, so that the next sync makes it good.
    fn report_failures(&self, warnings: &mut Vec<Warning>) {
        for (&id, error) in self.answers.iter().filter_map(|(id, asked)| Some((id, asked.failure.get()?))) {
            if let IndexError::Damaged(what) = error {
                // If this fails, the next search finds the same damage, and the next sync too.
                let _ = self.store.report_damage(id, what);
            }
            let warning = not_used(&error.problem(&self.store.topic));
            if !matches!(error, IndexError::Cancelled) && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
}

/// What the indexes say of one read's query. Its threads share it.
pub struct IndexScanPlan {
    pub plan: Arc<ReadPlan>,
    pub is_offline: bool,
    pub meter: Arc<ReadMeter>,
    /// A segment's matches are added to it when the segment is first asked.
    pub field_sink: Option<Arc<dyn FieldSink>>,
    query: Option<Arc<Query>>,
    pub condition: Condition,
    /// In the plan's order.
    topics: Vec<Option<OpenIndex>>,
    /// For each log, the least and the greatest offset that the read has come to.
    reach: Vec<(AtomicI64, AtomicI64)>,
    warnings: Vec<Warning>,
}

impl IndexScanPlan {
    pub fn new(
        selection: &Selection,
        plan: Arc<ReadPlan>,
        meter: Arc<ReadMeter>,
        topics: Vec<Option<OpenIndex>>,
        warnings: Vec<Warning>,
    ) -> Self {
        Self {
            is_offline: selection.index == IndexUse::Offline,
            query: selection.query.clone(),
            condition: Condition::new(selection.query.as_deref(), selection.since, selection.until),
            reach: plan.logs.iter().map(|_| (i64::MAX.into(), 0.into())).collect(),
            plan,
            meter,
            field_sink: None,
            topics,
            warnings,
        }
    }

    pub fn index_of(&self, log: usize) -> Option<&OpenIndex> {
        self.topics[self.plan.logs[log].topic].as_ref()
    }

    /// `None` if the segment cannot say.
    pub fn answer<'a>(&self, index: &'a OpenIndex, segment: &Segment) -> Option<&'a SegmentMatches> {
        let asked = &index.answers[&segment.id];
        asked.answer.get_or_init(|| {
            let early = asked.early.lock().take();
            let answer = early.map_or_else(|| evaluate(segment, &self.condition, &|| !self.meter.is_cancelled()), Ok);
            let answer = answer.and_then(|mut answer| {
                if let Some(sink) = self.field_sink.as_deref().filter(|_| index.action == HitAction::Count) {
                    tally::count(sink, (&self.plan, &index.store.topic), segment, &mut answer, &self.meter)?;
                }
                Ok(answer)
            });
            answer.map_err(|error| index.fail(segment, error)).ok()
        });
        index.answered(segment)
    }

    /// The same, but while another thread asks this segment, it asks those that the read comes to `later`.
    pub fn answer_or_work_ahead<'a>(
        &self,
        index: &'a OpenIndex,
        segment: &Segment,
        later: impl Iterator<Item = &'a Segment>,
    ) -> Option<&'a SegmentMatches> {
        let claim = |segment: &Segment| !index.answers[&segment.id].is_claimed.swap(true, Relaxed);
        let is_pending = || index.answers[&segment.id].answer.get().is_none();
        if is_pending() && !claim(segment) {
            for other in later.take_while(|_| is_pending()).filter(|&other| claim(other)) {
                self.answer(index, other);
            }
        }
        self.answer(index, segment)
    }

    pub fn note_reach(&self, log: usize, offsets: Range<i64>) {
        self.reach[log].0.fetch_min(offsets.start, Relaxed);
        self.reach[log].1.fetch_max(offsets.end, Relaxed);
    }

    /// How many records the index decided among those that the read came to, and offline the offsets of the others.
    fn covered(&self, log: usize, rows: &mut RowReader) -> (u64, UndecodableRanges) {
        let mut left = self.reach[log].0.load(Relaxed)..self.reach[log].1.load(Relaxed);
        let mut decided = 0;
        let mut undecided = UndecodableRanges::default();
        let partition = self.plan.logs[log].id.partition;
        let spans = self
            .index_of(log)
            .into_iter()
            .flat_map(|index| index.snapshot.spans(partition).map(move |stored| (index, stored)));
        for (index, SegmentSpan { segment, span }) in spans {
            let offsets = span.offsets.start.max(left.start)..span.offsets.end.min(left.end);
            let Some(answer) = index.answered(segment).filter(|_| !offsets.is_empty()) else { continue };
            let ends = (rows.doc_at(segment, span, offsets.start), rows.doc_at(segment, span, offsets.end));
            let (Ok(first), Ok(end)) = ends else { continue };
            decided += u64::from(end - first) - answer.doubtful.count(first..end);
            if left.start < offsets.start {
                undecided.add(left.start..offsets.start, false);
            }
            for doc in answer.doubtful.among(first..end).take_while(|_| self.is_offline) {
                undecided.add(
                    rows.facts(segment, doc).map_or(offsets.clone(), |facts| facts.offset..facts.offset + 1),
                    false,
                );
            }
            left.start = offsets.end;
        }
        if !left.is_empty() {
            undecided.add(left, false);
        }
        (decided, undecided)
    }
}

impl ScanPlan for IndexScanPlan {
    fn scan_cursor(self: Arc<Self>) -> Box<dyn ScanCursor> {
        Box::new(IndexScanCursor::new(self))
    }

    fn offset_since(&self, log: usize, millis: i64) -> Option<i64> {
        let mut rows = RowReader::default();
        let mut spans = self.index_of(log)?.snapshot.spans(self.plan.logs[log].id.partition);
        // The read comes to a damaged segment by itself, and reports it.
        spans.find_map(|SegmentSpan { segment, span }| {
            rows.first_since(segment, span, millis).unwrap_or(Some(span.offsets.start))
        })
    }

    fn unindexed(&self, log: usize, offsets: Range<i64>) -> u64 {
        let holes =
            self.index_of(log).map(|index| index.snapshot.holes(self.plan.logs[log].id.partition, offsets.clone()));
        total_width(holes.unwrap_or_else(|| vec![offsets]).into_iter())
    }

    fn conclude(&self, summary: &mut ReadSummary, fields: &mut FieldReport) {
        let unknown = GapCause::new(GapReason::Offline, "the index cannot answer for these offsets; search online");
        let mut rows = RowReader::default();
        for (place, log) in self.plan.logs.iter().enumerate() {
            let (decided, undecided) = self.covered(place, &mut rows);
            summary.indexed += decided;
            if self.is_offline {
                summary.gaps.extend(undecided.runs.into_iter().map(|run| log.id.gap(Some(run), &unknown)));
            }
        }
        summary.warnings.extend(self.warnings.iter().cloned());
        for index in self.topics.iter().flatten() {
            index.report_failures(&mut summary.warnings);
            let asked = index.snapshot.segments().iter().filter(|segment| index.answered(segment).is_some());
            let stored =
                asked.flat_map(|segment| segment.data.directory.fields.iter().map(move |field| (segment, field)));
            let names = stored.map(|(segment, field)| {
                let blocks = move || field.blocks(&segment.data.file).into_iter().flat_map(|blocks| blocks.entries);
                (&field.name, move || blocks().map(|block| block.summary).collect())
            });
            if let Some(query) = self.query.as_ref().filter(|_| names.clone().next().is_some()) {
                fields.merge(&query.report_on(names));
            }
        }
    }
}
