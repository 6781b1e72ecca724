//! One partition's part in a merged read: what is still unread, what waits to be merged, and how wide to read next.

use std::collections::VecDeque;
use std::ops::Range;

use super::cursor::CursorOffsets;
use super::plan::{Extent, GapCause, LogId};
use super::window::{Direction, UndecodableRanges, UnreadOffsets, Window, WindowEnd, WindowLimit};
use crate::model::{Gap, Hit};

/// What the merged read wants of a partition's next window.
#[derive(Clone, Copy, Debug)]
pub struct WindowDemand {
    pub room: WindowLimit,
    /// Offsets to read for each record that is expected to be needed.
    pub multiplier: u64,
    pub max_scanned: u64,
    pub min_width: u64,
    /// How many times as wide as the last it may be.
    pub growth: u64,
}

/// One partition's part in a merged read.
#[derive(Default)]
pub struct PartitionCursor {
    direction: Direction,
    /// All that the selection means. `None` if the partition's offsets are unknown.
    wanted: Option<Range<i64>>,
    /// Where this merged read began.
    origin: Option<CursorOffsets>,
    unread: Range<i64>,
    /// Matches that wait for their turn, in the order of travel.
    waiting: VecDeque<Hit>,
    waiting_bytes: usize,
    /// The timestamp at the edge of what has been read. Where timestamps rise with offsets, the rest lies beyond it.
    edge_millis: Option<i64>,
    width: u64,
    failure: Option<GapCause>,
    /// The merge came to the point where this partition failed, so records may be missing from what it gave.
    was_passed_over: bool,
    expired: Vec<Range<i64>>,
    lost: UnreadOffsets,
    undecodable: UndecodableRanges,
}

impl PartitionCursor {
    /// With no `place` the partition begins at its edge. `at_top` says whether that is the highest offset.
    pub fn new(
        extent: Result<Extent, GapCause>,
        place: Option<CursorOffsets>,
        at_top: bool,
        direction: Direction,
        width: u64,
    ) -> Self {
        let failure = extent.as_ref().err().cloned();
        let mut partition = Self { direction, origin: place, width, failure, ..Self::default() };
        let Ok(Extent { start, wanted, .. }) = &extent else { return partition };
        let edge = CursorOffsets { boundary: if at_top { wanted.end } else { wanted.start }, floor: wanted.start };
        let place = place.unwrap_or(edge);
        let boundary = place.boundary.clamp(wanted.start, wanted.end);
        let (unread, expired) = match direction {
            Direction::Forward => (boundary..wanted.end, place.boundary.max(place.floor)..*start),
            Direction::Backward => (wanted.start..boundary, place.floor..place.boundary.min(*start)),
        };
        partition.unread = unread;
        partition.expired.extend((!expired.is_empty()).then_some(expired));
        partition.origin = Some(CursorOffsets { boundary, floor: place.floor.min(wanted.start) });
        partition.wanted = Some(wanted.clone());
        partition
    }

    /// How soon this partition's next record could be due: the greater, the sooner. `None` if it has no more.
    pub fn urgency(&self) -> Option<i64> {
        let millis = match self.waiting.front() {
            // A record with no time is due at once, so that it holds up nothing.
            Some(record) => record.millis(),
            None if self.was_passed_over || (self.unread.is_empty() && self.wanted.is_some()) => return None,
            None => self.edge_millis,
        };
        Some(millis.map_or(i64::MAX, |millis| if self.direction == Direction::Backward { millis } else { !millis }))
    }

    pub fn take(&mut self) -> Option<Hit> {
        let record = self.waiting.pop_front()?;
        self.waiting_bytes -= record.footprint();
        Some(record)
    }

    pub fn waiting(&self) -> (usize, usize) {
        (self.waiting.len(), self.waiting_bytes)
    }

    pub fn unread(&self) -> u64 {
        self.unread.end.abs_diff(self.unread.start)
    }

    pub fn can_read(&self) -> bool {
        self.failure.is_none() && !self.unread.is_empty()
    }

    pub fn stop(&mut self, cause: &GapCause) {
        if self.can_read() {
            self.failure = Some(cause.clone());
        }
    }

    /// The merge needs this partition's next record, and must go on without it.
    pub fn pass_over(&mut self) {
        self.was_passed_over = true;
    }

    pub fn next_window(&self, log: usize, room: WindowLimit) -> Window {
        let width = i64::try_from(self.width.min(self.unread())).unwrap_or(i64::MAX);
        let range = match self.direction {
            Direction::Forward => self.unread.start..self.unread.start + width,
            Direction::Backward => self.unread.end - width..self.unread.end,
        };
        Window::new(log, range, self.direction, room)
    }

    pub fn absorb(&mut self, mut window: Window, ending: WindowEnd, demand: WindowDemand) {
        self.width = next_width(&window, &ending, self.direction, demand);
        // A window that stopped part-way touches the unread part's edge only when travelling forwards.
        let covered = match (self.direction, &ending) {
            (Direction::Forward, WindowEnd::Finished) => window.range.clone(),
            (Direction::Forward, _) => window.range.start..window.reached,
            (Direction::Backward, WindowEnd::Finished) => {
                window.evicted_below.unwrap_or(window.range.start)..window.range.end
            }
            (Direction::Backward, _) => window.range.end..window.range.end,
        };
        if !covered.is_empty() {
            self.advance(&mut window, &covered);
        }
        match ending {
            WindowEnd::Finished | WindowEnd::Declined => {}
            WindowEnd::Expired { start } => {
                let start = start.clamp(self.unread.start, self.unread.end);
                self.expired.extend((self.unread.start < start).then_some(self.unread.start..start));
                self.unread.start = start;
            }
            WindowEnd::Failed(cause) => self.stop(&cause),
        }
    }

    fn advance(&mut self, window: &mut Window, covered: &Range<i64>) {
        self.waiting_bytes += window.kept.iter().map(|record| record.footprint()).sum::<usize>();
        let runs = window.undecodable.runs.iter().map(|run| run.start.max(covered.start)..run.end);
        let mut runs: Vec<Range<i64>> = runs.filter(|run| !run.is_empty()).collect();
        window.lost.within(covered.clone()).for_each(|(offsets, cause)| self.lost.add(offsets, cause));
        if window.has_edge {
            self.edge_millis = window.edge_millis;
        }
        match self.direction {
            Direction::Forward => {
                self.unread.start = covered.end;
                self.waiting.append(&mut window.kept);
            }
            Direction::Backward => {
                if window.evicted_below.is_some() {
                    self.edge_millis = window.kept.front().and_then(|record| record.millis());
                }
                self.unread.end = covered.start;
                self.waiting.extend(window.kept.drain(..).rev());
                runs.reverse();
            }
        }
        self.undecodable.records += if runs.is_empty() { 0 } else { window.undecodable.records };
        runs.into_iter().for_each(|run| self.undecodable.add(run, false));
    }

    /// Between what has been given and what has not.
    fn boundary(&self) -> i64 {
        match (self.direction, self.waiting.front()) {
            (Direction::Forward, Some(next)) => next.offset,
            (Direction::Forward, None) => self.unread.start,
            (Direction::Backward, Some(next)) => next.offset + 1,
            (Direction::Backward, None) => self.unread.end,
        }
    }

    fn is_exhausted(&self) -> bool {
        self.waiting.is_empty() && self.unread.is_empty()
    }

    pub fn origin(&self) -> Option<CursorOffsets> {
        self.origin
    }

    /// Where the merged read stands now.
    pub fn place(&self) -> Option<CursorOffsets> {
        let (origin, Some(wanted)) = (self.origin?, &self.wanted) else { return self.origin };
        let boundary = self.boundary();
        // What this page reports as expired, the next must not report again.
        let floor = match self.direction {
            Direction::Backward if self.is_exhausted() => boundary,
            Direction::Backward => origin.floor,
            Direction::Forward => wanted.start,
        };
        Some(CursorOffsets { boundary, floor })
    }

    /// Whether a further page could get anything from this partition. Waiting cures only some gaps.
    pub fn has_more(&self) -> bool {
        match &self.failure {
            _ if !self.waiting.is_empty() => true,
            Some(cause) => cause.reason.is_resumable() || !self.was_passed_over,
            None => !self.unread.is_empty(),
        }
    }

    /// Whether anything lies on the other side of where the merged read began.
    pub fn has_more_behind(&self) -> bool {
        self.wanted.as_ref().zip(self.origin).is_some_and(|(wanted, origin)| match self.direction {
            Direction::Forward => origin.boundary > wanted.start,
            Direction::Backward => origin.boundary < wanted.end,
        })
    }

    /// The offsets beyond this page, in the direction in which `next` leads, unless a gap names them already.
    pub fn onward(&self, direction: Direction) -> Option<Range<i64>> {
        let wanted = self.wanted.as_ref().filter(|_| !self.was_passed_over)?;
        let from = if direction == self.direction { self.boundary() } else { self.origin?.boundary };
        let offsets = if direction == Direction::Forward { from..wanted.end } else { wanted.start..from };
        (!offsets.is_empty()).then_some(offsets)
    }

    pub fn undecodable(&self) -> u64 {
        if self.passed_undecodable().next().is_some() { self.undecodable.records } else { 0 }
    }

    /// Those beyond the boundary belong to the next page.
    fn passed_undecodable(&self) -> impl Iterator<Item = Range<i64>> {
        let boundary = self.boundary();
        let clip = move |run: &Range<i64>| match self.direction {
            Direction::Forward => run.start..run.end.min(boundary),
            Direction::Backward => run.start.max(boundary)..run.end,
        };
        self.undecodable.runs.iter().map(clip).filter(|run| !run.is_empty())
    }

    pub fn gaps(&self, log: &LogId) -> Vec<Gap> {
        let mut gaps: Vec<Gap> =
            self.passed_undecodable().map(|run| log.gap(Some(run), &GapCause::undecodable())).collect();
        let travelled =
            if self.direction == Direction::Forward { 0..self.boundary() } else { self.boundary()..i64::MAX };
        gaps.extend(self.lost.gaps(log, travelled));
        let passed = |expired: &&Range<i64>| match self.direction {
            Direction::Forward => expired.start < self.boundary(),
            Direction::Backward => self.is_exhausted(),
        };
        gaps.extend(
            self.expired.iter().filter(passed).map(|expired| log.gap(Some(expired.clone()), &GapCause::expired())),
        );
        if let Some(cause) = self.failure.as_ref().filter(|_| self.was_passed_over) {
            gaps.push(log.gap(self.wanted.as_ref().map(|_| self.unread.clone()), cause));
        }
        gaps
    }
}

/// Grows geometrically, up to what the last window suggests will be needed, can be kept, and is quick to scan.
fn next_width(window: &Window, ending: &WindowEnd, direction: Direction, demand: WindowDemand) -> u64 {
    let width = window.range.end.abs_diff(window.range.start);
    let seen = if *ending == WindowEnd::Finished { width } else { window.reached.abs_diff(window.range.start) };
    let offsets_for = |wanted: u64, found: u64| match found {
        0 => u64::MAX,
        _ => u64::try_from(u128::from(seen) * u128::from(wanted) / u128::from(found)).unwrap_or(u64::MAX),
    };
    let needed = offsets_for((demand.room.records as u64).saturating_mul(demand.multiplier), window.matched);
    let keepable = offsets_for(demand.room.bytes as u64 / 4 * 3, window.matched_bytes);
    let quick = offsets_for(demand.max_scanned, window.scanned);
    let most = if *ending == WindowEnd::Declined && direction == Direction::Backward {
        width / 2
    } else {
        width.saturating_mul(demand.growth)
    };
    needed.max(demand.min_width).min(keepable).min(quick).min(most).max(1)
}
