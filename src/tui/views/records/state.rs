//! Browsing and searching: which reads to ask for, and what they have covered.

use super::histogram::HistogramPane;
use super::sorted::ReadSorted;
use super::tasks::{CountRecords, HitEvent};
use super::window::{Edge, RecordWindow};
use crate::model::GapReason;
use crate::records::{LogEnds, ReadDeadline, ReadEvent, ReadProgress, ReadRequest};
use crate::tui::prelude::*;
use crate::tui::views::inspector::InspectorView;

const PAGE_RECORDS: usize = 300;
/// Most searches end within one read of this size, and so need no second pass to be counted.
const SEARCH_RECORDS: usize = 5000;
/// The start of the year 3000: after any record whose clock is sane.
const END_OF_TIME: i64 = 32_503_680_000_000;

/// A read or a count that has yet to end.
pub struct RunningRead {
    events: TaskReceiver<HitEvent>,
    pub progress: ReadProgress,
    pub started: Instant,
}

/// How many records a read went through, by where they came from.
#[derive(Clone, Copy)]
pub struct ReadStats {
    pub indexed: u64,
    pub scanned: u64,
    pub took: Duration,
}

/// Where the cursor is to go when the rows for it have come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PendingMove {
    By(isize),
    Last,
}

/// A list of records that is read as it is scrolled.
#[derive(Default)]
pub struct RecordsView {
    pub scope: Scope,
    pub order: Order,
    /// With any but the default, the list is the first records of that order, and has no further pages.
    pub sort: RecordSort,
    /// How many records those are the first of.
    pub sorted_records: Option<u64>,
    pub window: RecordWindow,
    pub columns: FieldColumns,
    /// How far the values are scrolled sideways, in cells.
    pub shift: usize,
    pub zoomed: bool,
    /// The chart is made when the state settles.
    pub shows_chart: bool,
    pub chart: Option<HistogramPane>,
    /// The selected record, beside the list on a wide screen.
    pub preview: Option<InspectorView>,
    pub fetcher: PreviewFetcher,
    pub reading: Option<(Edge, RunningRead)>,
    pub counting: Option<RunningRead>,
    pub total: Option<u64>,
    /// That of the widest read so far.
    pub stats: Option<ReadStats>,
    /// The topic has just been opened, which is when a manual index syncs.
    pub wants_sync: bool,
    pub gaps: ReadGaps,
    pub failure: Option<Problem>,
    /// The user stopped it, so nothing more is read until they move past the last row.
    pub stopped: bool,
    /// Where the logs ended, if this list began at its edge.
    pub ends: Option<LogEnds>,
    /// When its first read ended, in epoch milliseconds. Later records may not be in it.
    pub began_millis: Option<i64>,
    /// The partition and offset that it was to begin at, if no such record came.
    pub missed: Option<(i32, i64)>,
    /// Where the first read begins, until one has succeeded.
    start: Option<ReadStart>,
    retry_at: Option<Instant>,
    pending_move: Option<PendingMove>,
    page_bytes: usize,
}

impl RecordsView {
    pub fn new(scope: Scope, order: Order, start: ReadStart, page_bytes: usize) -> Self {
        let window = RecordWindow::new(page_bytes, matches!(start, ReadStart::Edge).then_some(0));
        Self { scope, order, window, start: Some(start), page_bytes, ..Self::default() }
    }

    /// Reads again after a change to the scope or the order.
    pub fn restart(&mut self, start: ReadStart) {
        let fresh = Self::new(self.scope.clone(), self.order, start, self.page_bytes);
        *self = Self {
            sort: std::mem::take(&mut self.sort),
            zoomed: self.zoomed,
            shift: self.shift,
            shows_chart: self.shows_chart,
            chart: self.chart.take(),
            ..fresh
        };
    }

    pub fn set_sort(&mut self, sort: RecordSort) {
        self.sort = if sort.column == SortColumn::Arrival { RecordSort::default() } else { sort };
        self.restart(ReadStart::Edge);
    }

    /// Goes elsewhere in the same list, which keeps its count.
    pub fn jump(&mut self, start: ReadStart) {
        if !std::mem::take(&mut self.sort).is_default() {
            return self.restart(start);
        }
        let kept = (self.counting.take(), self.total, self.stats, std::mem::take(&mut self.columns));
        self.restart(start);
        (self.counting, self.total, self.stats, self.columns) = kept;
    }

    pub fn redraw_rows(&mut self) {
        self.window.rows.iter_mut().for_each(RecordRow::redraw);
    }

    pub fn running(&self) -> impl Iterator<Item = &RunningRead> {
        self.reading.iter().map(|(_, running)| running).chain(&self.counting)
    }

    /// Whether nothing lies beyond an edge of what is in memory.
    pub fn ends_at(&self, edge: Edge) -> bool {
        let being_read = self.reading.as_ref().is_some_and(|(reading, _)| *reading == edge);
        self.start.is_none() && !being_read && self.window.beyond(edge).is_none()
    }

    /// The length of the whole list, if it is known.
    pub fn length(&self) -> Option<u64> {
        let seen = self.window.rows_above.map(|above| above + self.window.rows.len() as u64);
        seen.filter(|_| self.ends_at(Edge::Bottom)).or(self.total)
    }

    /// The selected row's place in the whole list, from 0, if it is known.
    pub fn position(&self) -> Option<u64> {
        let from_the_end =
            || self.total.filter(|_| self.ends_at(Edge::Bottom))?.checked_sub(self.window.rows.len() as u64);
        Some(self.window.rows_above.or_else(from_the_end)? + self.window.cursor.index as u64)
    }

    /// Returns whether anything was running.
    pub fn stop(&mut self) -> bool {
        let running = !self.stopped && self.running().next().is_some();
        if running {
            self.running().for_each(|running| running.events.signal(Signal::Stop));
            (self.stopped, self.pending_move) = (true, None);
        }
        self.chart.as_mut().is_some_and(HistogramPane::stop) || running
    }

    pub fn travel(&mut self, motion: Motion, is_counted: bool) {
        self.pending_move = None;
        let index = self.window.cursor.index;
        let length = self.window.rows.len();
        let first = self.window.rows_above.and_then(|above| usize::try_from(above).ok());
        let distance = |from: usize, to: usize| to.checked_signed_diff(from).unwrap_or(0);
        match (motion, first) {
            _ if !self.sort.is_default() => self.window.cursor.apply(motion, length),
            (Motion::By(rows), _) => {
                self.stopped &= index.checked_add_signed(rows).is_some_and(|to| to < length);
                self.window.cursor.apply(motion, length);
                let short = rows - distance(index, self.window.cursor.index);
                self.pending_move = (short != 0 && is_counted).then_some(PendingMove::By(short));
            }
            (Motion::To(row), Some(first)) if row >= first => {
                self.pending_move = Some(PendingMove::By(distance(first + index, row)))
            }
            (Motion::To(row), _) => {
                self.jump(ReadStart::Edge);
                self.pending_move = Some(PendingMove::By(distance(0, row)));
            }
            (Motion::Last, _) => {
                // A search shows the last of what it has found, until the cursor is there already.
                let searching = self.scope.is_search() && (self.reading.is_some() || self.stopped);
                if self.ends_at(Edge::Bottom) || (searching && (index + 1 < length || self.reading.is_some())) {
                    return self.window.cursor.apply(motion, length);
                }
                self.jump(ReadStart::Time(if self.order == Order::Newest { 0 } else { END_OF_TIME }));
                self.pending_move = Some(PendingMove::Last);
            }
        }
    }

    /// Finishes a move, drops far pages, and asks for the next read if one is due.
    pub fn read_ahead(&mut self, now: Instant, effects: &mut Effects) {
        self.finish_move();
        let busy = self.reading.as_ref().map(|(edge, _)| *edge);
        for edge in [Edge::Top, Edge::Bottom].into_iter().filter(|edge| Some(*edge) != busy) {
            self.window.trim(edge);
        }
        if busy.is_some() || self.stopped || self.retry_at.is_some_and(|due| now < due) {
            return;
        }
        let onward = |edge| {
            let cursor = self.window.beyond(edge).filter(|_| self.window.runs_short(edge))?;
            Some((edge, ReadStart::Cursor(cursor.clone())))
        };
        let first = self.start.clone().map(|start| (Edge::Bottom, start));
        // A bottom edge that cannot be read must not starve the top one.
        let edges = if self.retry_at.is_some() { [Edge::Top, Edge::Bottom] } else { [Edge::Bottom, Edge::Top] };
        let Some((edge, start)) = first.or_else(|| edges.into_iter().find_map(onward)) else { return };
        let search = self.scope.is_search();
        let request = ReadRequest {
            selection: self.scope.selection.clone(),
            order: self.order,
            start,
            // A page before the cursor shows nothing until it is whole, so it is kept short.
            limit: Some(if search && edge == Edge::Bottom { SEARCH_RECORDS } else { PAGE_RECORDS }),
            byte_limit: Some(self.page_bytes / 2),
            deadline: if search { ReadDeadline::Search } else { ReadDeadline::Page },
        };
        self.window.open(edge);
        let events = match self.sort.is_default() {
            true => effects.start(request),
            false => {
                let selection = self.scope.clone().verified().selection;
                effects.start(ReadSorted { selection, sort: self.sort.clone(), byte_limit: self.page_bytes })
            }
        };
        self.reading = Some((edge, RunningRead { events, progress: ReadProgress::default(), started: now }));
    }

    fn finish_move(&mut self) {
        let index = self.window.cursor.index;
        let length = self.window.rows.len();
        let Some(pending_move) = self.pending_move.filter(|_| length > 0) else { return };
        self.pending_move = match pending_move {
            PendingMove::Last => {
                self.window.cursor.apply(Motion::Last, length);
                Some(pending_move).filter(|_| !self.ends_at(Edge::Bottom) && self.retry_at.is_none())
            }
            PendingMove::By(rows) => {
                self.window.cursor.apply(Motion::By(rows), length);
                let short = rows - self.window.cursor.index.checked_signed_diff(index).unwrap_or(0);
                let edge = if short < 0 { Edge::Top } else { Edge::Bottom };
                (short != 0 && !self.ends_at(edge)).then_some(PendingMove::By(short))
            }
        };
    }

    pub fn collect_answers(&mut self, decoders: &Decoders, at: Moment, effects: &mut Effects) {
        while let Some(event) = self.reading.as_mut().and_then(|(_, running)| running.events.next()) {
            self.on_read(event, decoders, at, effects);
        }
        while let Some(event) = self.counting.as_mut().and_then(|running| running.events.next()) {
            self.on_count(event, at.instant);
        }
    }

    fn on_read(&mut self, event: HitEvent, decoders: &Decoders, at: Moment, effects: &mut Effects) {
        let now = at.instant;
        let Some((edge, running)) = &mut self.reading else { return };
        let edge = *edge;
        let took = now.saturating_duration_since(running.started);
        match event {
            ReadEvent::Progress(progress) => running.progress = progress,
            ReadEvent::Records(records) => {
                self.failure = None;
                self.columns.learn(&self.scope.selection, self.scope.spans_topics(), &records, decoders);
                self.window.add(edge, records.into_iter().map(RecordRow::new).collect());
            }
            ReadEvent::Failed(problem) => {
                self.window.abandon(edge);
                (self.reading, self.failure, self.retry_at) = (None, Some(problem), Some(now + RETRY_AFTER));
            }
            ReadEvent::Done(summary) => {
                self.began_millis.get_or_insert(at.epoch_millis);
                self.on_done(edge, summary, took, now, effects);
            }
        }
    }

    fn on_done(&mut self, edge: Edge, summary: ReadSummary, took: Duration, now: Instant, effects: &mut Effects) {
        (self.reading, self.failure) = (None, None);
        // Short of both its limit and its end, a read was held up, and trying again at once would only spin.
        let onward = if edge == Edge::Top { &summary.prev } else { &summary.next };
        let held_up = onward.is_some() && !self.stopped && (summary.records == 0 || !summary.limited);
        self.retry_at = held_up.then(|| now + RETRY_AFTER);
        self.note_stats(&summary, took);
        self.sorted_records = (!self.sort.is_default()).then_some(summary.records);
        self.gaps.forget_passing_gaps();
        self.gaps.add(summary.gaps, summary.warnings);
        self.window.close(edge, summary.prev, summary.next);
        // Late records come last, so a list that has reached its end has checked for them, whatever a page above says.
        if self.window.beyond(Edge::Bottom).is_none() {
            self.gaps.list.retain(|gap| gap.reason != GapReason::Unchecked);
        }
        let Some(start) = self.start.take() else { return };
        match start {
            ReadStart::Edge => self.ends = Some(summary.ends),
            ReadStart::Offset { partition, offset } => {
                let came =
                    self.window.rows.iter().any(|row| (row.hit.partition, row.hit.offset) == (partition, offset));
                self.missed = (!came).then_some((partition, offset));
            }
            ReadStart::Time(_) | ReadStart::Cursor(_) => {}
        }
        let uncounted = self.total.is_none() && self.counting.is_none();
        if self.scope.is_search() && uncounted && !self.stopped && summary.limited {
            let events = effects.start(CountRecords(self.scope.selection.clone()));
            self.counting = Some(RunningRead { events, progress: ReadProgress::default(), started: now });
        }
        self.total = self.length().filter(|_| self.scope.is_search());
    }

    fn on_count(&mut self, event: ReadEvent<Vec<Hit>>, now: Instant) {
        let Some(mut running) = self.counting.take() else { return };
        match event {
            ReadEvent::Done(mut summary) => {
                // A count that missed records is no total.
                let whole = summary.gaps.iter().all(|gap| gap.reason == GapReason::Undecodable);
                self.total = whole.then_some(summary.records);
                self.note_stats(&summary, now.saturating_duration_since(running.started));
                summary.gaps.retain(|gap| gap.reason != GapReason::Cancelled);
                self.gaps.add(summary.gaps, summary.warnings);
            }
            ReadEvent::Failed(problem) => self.failure = Some(problem),
            ReadEvent::Progress(progress) => {
                running.progress = progress;
                self.counting = Some(running);
            }
            ReadEvent::Records(_) => self.counting = Some(running),
        }
    }

    fn note_stats(&mut self, &ReadSummary { indexed, scanned, .. }: &ReadSummary, took: Duration) {
        if self.stats.is_none_or(|widest| indexed + scanned > widest.indexed + widest.scanned) {
            self.stats = Some(ReadStats { indexed, scanned, took });
        }
    }
}
