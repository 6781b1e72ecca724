//! Browsing and searching: which reads to ask for, and what they have covered.

use std::time::{Duration, Instant};

use super::cursor::Motion;
use super::effect::{Effect, Effects, JobId};
use super::window::{Edge, Window};
use super::{Findings, Moment, Scope};
use crate::model::Hit;
use crate::model::{GapReason, Problem};
use crate::records::{LogEnds, Order, ReadDeadline, ReadEvent, ReadProgress, ReadRequest, ReadSummary, Start};
use crate::tui::content::{Decoders, FieldColumns, Row};
use crate::tui::keys::Invocation;
use crate::tui::sheets::trace::histogram::Chart;

const PAGE_RECORDS: usize = 300;
/// Most searches end within one read of this size, and so need no second pass to be counted.
const SEARCH_RECORDS: usize = 5000;
pub const RETRY_AFTER: Duration = Duration::from_secs(3);
/// The start of the year 3000: after any record whose clock is sane.
const END_OF_TIME: i64 = 32_503_680_000_000;

pub struct Running {
    id: JobId,
    pub progress: ReadProgress,
    pub started: Instant,
}

/// How many records a read went through, by where they came from.
#[derive(Clone, Copy)]
pub struct Effort {
    pub indexed: u64,
    pub scanned: u64,
    pub took: Duration,
}

/// Where the cursor is to go when the rows for it have come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Errand {
    By(isize),
    Last,
}

pub struct Browser {
    pub scope: Scope,
    pub order: Order,
    pub window: Window,
    pub columns: FieldColumns,
    /// How far the values are scrolled sideways, in cells.
    pub shift: usize,
    pub zoomed: bool,
    /// The chart is made when the state settles.
    pub shows_chart: bool,
    pub chart: Option<Chart>,
    pub reading: Option<(Edge, Running)>,
    pub counting: Option<Running>,
    pub total: Option<u64>,
    /// That of the widest read so far.
    pub effort: Option<Effort>,
    /// The topic has just been opened, which is when a manual index syncs.
    pub wants_sync: bool,
    pub findings: Findings,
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
    start: Option<Start>,
    retry_at: Option<Instant>,
    errand: Option<Errand>,
    page_bytes: usize,
}

impl Browser {
    pub fn new(scope: Scope, order: Order, start: Start, page_bytes: usize) -> Self {
        Self {
            window: Window::new(page_bytes, matches!(start, Start::Edge).then_some(0)),
            columns: FieldColumns::default(),
            scope,
            order,
            shift: 0,
            zoomed: false,
            shows_chart: false,
            chart: None,
            reading: None,
            counting: None,
            total: None,
            effort: None,
            wants_sync: false,
            findings: Findings::default(),
            failure: None,
            stopped: false,
            ends: None,
            missed: None,
            began_millis: None,
            start: Some(start),
            retry_at: None,
            errand: None,
            page_bytes,
        }
    }

    /// Reads again after a change to the scope or the order.
    pub fn restart(&mut self, start: Start) {
        let fresh = Self::new(self.scope.clone(), self.order, start, self.page_bytes);
        *self = Self {
            zoomed: self.zoomed,
            shift: self.shift,
            shows_chart: self.shows_chart,
            chart: self.chart.take(),
            ..fresh
        };
    }

    /// Goes elsewhere in the same list, which keeps its count.
    pub fn jump(&mut self, start: Start) {
        let kept = (self.counting.take(), self.total, self.effort, std::mem::take(&mut self.columns));
        self.restart(start);
        (self.counting, self.total, self.effort, self.columns) = kept;
    }

    pub fn redraw_rows(&mut self) {
        self.window.rows.iter_mut().for_each(Row::redraw);
    }

    pub fn owns(&self, id: JobId) -> bool {
        self.jobs().any(|own| own == id)
    }

    fn jobs(&self) -> impl Iterator<Item = JobId> {
        self.reading.iter().map(|(_, running)| running).chain(&self.counting).map(|running| running.id)
    }

    pub fn selected(&self) -> Option<&Hit> {
        self.window.selected().map(|row| &row.hit)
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
    pub fn stop(&mut self, effects: &mut Effects) -> bool {
        let running = !self.stopped && self.jobs().next().is_some();
        if running {
            self.jobs().for_each(|id| effects.push(Effect::Cancel(id)));
            (self.stopped, self.errand) = (true, None);
        }
        self.chart.as_mut().is_some_and(Chart::stop) || running
    }

    pub fn travel(&mut self, invocation: Invocation) {
        let Some(motion) = self.window.cursor.motion(invocation) else { return };
        self.errand = None;
        let index = self.window.cursor.index;
        let length = self.window.rows.len();
        let first = self.window.rows_above.and_then(|above| usize::try_from(above).ok());
        let distance = |from: usize, to: usize| to.checked_signed_diff(from).unwrap_or(0);
        match (motion, first) {
            (Motion::By(rows), _) => {
                self.stopped &= index.checked_add_signed(rows).is_some_and(|to| to < length);
                self.window.cursor.apply(motion, length);
                let short = rows - distance(index, self.window.cursor.index);
                self.errand = (short != 0 && invocation.count.is_some()).then_some(Errand::By(short));
            }
            (Motion::To(row), Some(first)) if row >= first => {
                self.errand = Some(Errand::By(distance(first + index, row)))
            }
            (Motion::To(row), _) => {
                self.jump(Start::Edge);
                self.errand = Some(Errand::By(distance(0, row)));
            }
            (Motion::Last, _) => {
                // A search shows the last of what it has found, until the cursor is there already.
                let searching = self.scope.is_search() && (self.reading.is_some() || self.stopped);
                if self.ends_at(Edge::Bottom) || (searching && (index + 1 < length || self.reading.is_some())) {
                    return self.window.cursor.apply(motion, length);
                }
                self.jump(Start::Time(if self.order == Order::Newest { 0 } else { END_OF_TIME }));
                self.errand = Some(Errand::Last);
            }
        }
    }

    /// Finishes a move, drops far pages, and asks for the next read if one is due.
    pub fn settle(&mut self, now: Instant, effects: &mut Effects) {
        self.run_errand();
        let busy = self.reading.as_ref().map(|(edge, _)| *edge);
        for edge in [Edge::Top, Edge::Bottom].into_iter().filter(|edge| Some(*edge) != busy) {
            self.window.trim(edge);
        }
        if busy.is_some() || self.stopped || self.retry_at.is_some_and(|due| now < due) {
            return;
        }
        let onward = |edge| {
            let cursor = self.window.beyond(edge).filter(|_| self.window.runs_short(edge))?;
            Some((edge, Start::Cursor(cursor.clone())))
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
            patience: if search { ReadDeadline::Search } else { ReadDeadline::Page },
        };
        self.window.open(edge);
        let id = effects.start(|id| Effect::Read(id, request));
        self.reading = Some((edge, Running { id, progress: ReadProgress::default(), started: now }));
    }

    fn run_errand(&mut self) {
        let index = self.window.cursor.index;
        let length = self.window.rows.len();
        let Some(errand) = self.errand.filter(|_| length > 0) else { return };
        self.errand = match errand {
            Errand::Last => {
                self.window.cursor.apply(Motion::Last, length);
                Some(errand).filter(|_| !self.ends_at(Edge::Bottom) && self.retry_at.is_none())
            }
            Errand::By(rows) => {
                self.window.cursor.apply(Motion::By(rows), length);
                let short = rows - self.window.cursor.index.checked_signed_diff(index).unwrap_or(0);
                let edge = if short < 0 { Edge::Top } else { Edge::Bottom };
                (short != 0 && !self.ends_at(edge)).then_some(Errand::By(short))
            }
        };
    }

    pub fn on_event(
        &mut self,
        id: JobId,
        event: ReadEvent<Vec<Hit>>,
        decoders: &Decoders,
        at: Moment,
        effects: &mut Effects,
    ) {
        let now = at.instant;
        if self.counting.as_ref().is_some_and(|counting| counting.id == id) {
            return self.on_count(event, now);
        }
        let Some((edge, running)) = &mut self.reading else { return };
        let edge = *edge;
        let took = now.saturating_duration_since(running.started);
        match event {
            ReadEvent::Progress(progress) => running.progress = progress,
            ReadEvent::Records(records) => {
                self.failure = None;
                self.columns.learn(&self.scope.selection, &records, decoders);
                self.window.add(edge, records.into_iter().map(Row::new).collect());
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
        self.note_effort(&summary, took);
        self.findings.forget_passing_gaps();
        self.findings.add(summary.gaps, summary.warnings);
        self.window.close(edge, summary.prev, summary.next);
        // Late records come last, so a list that has reached its end has checked for them, whatever a page above says.
        if self.window.beyond(Edge::Bottom).is_none() {
            self.findings.gaps.retain(|gap| gap.reason != GapReason::Unchecked);
        }
        let Some(start) = self.start.take() else { return };
        match start {
            Start::Edge => self.ends = Some(summary.ends),
            Start::Offset { partition, offset } => {
                let came =
                    self.window.rows.iter().any(|row| (row.hit.partition, row.hit.offset) == (partition, offset));
                self.missed = (!came).then_some((partition, offset));
            }
            Start::Time(_) | Start::Cursor(_) => {}
        }
        let uncounted = self.total.is_none() && self.counting.is_none();
        if self.scope.is_search() && uncounted && !self.stopped && summary.limited {
            let id = effects.start(|id| Effect::Count(id, self.scope.selection.clone()));
            self.counting = Some(Running { id, progress: ReadProgress::default(), started: now });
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
                self.note_effort(&summary, now.saturating_duration_since(running.started));
                summary.gaps.retain(|gap| gap.reason != GapReason::Cancelled);
                self.findings.add(summary.gaps, summary.warnings);
            }
            ReadEvent::Failed(problem) => self.failure = Some(problem),
            ReadEvent::Progress(progress) => {
                running.progress = progress;
                self.counting = Some(running);
            }
            ReadEvent::Records(_) => self.counting = Some(running),
        }
    }

    fn note_effort(&mut self, &ReadSummary { indexed, scanned, .. }: &ReadSummary, took: Duration) {
        if self.effort.is_none_or(|widest| indexed + scanned > widest.indexed + widest.scanned) {
            self.effort = Some(Effort { indexed, scanned, took });
        }
    }
}
