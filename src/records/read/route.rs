//! One log's way through a scan: which offsets are read from Kafka, and what a scan plan knows of those between.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};

use super::plan::GapCause;
use super::scan_plan::{ScanCursor, ScanStep};
use super::window::Sink;
use crate::kafka::fetch::OffsetRanges;
use crate::model::{Hit, RecordRef};
use crate::query::MatchResult;

/// In steps: what a preview that waits for its turn takes of memory.
const PREVIEW_WEIGHT: usize = 16;

enum RouteStep {
    Skip {
        to: i64,
        matches: u64,
        newest_millis: Option<i64>,
    },
    Preview(Box<Hit>),
    /// The records of a scan count as scanned. The others are known to match.
    Read {
        offsets: Range<i64>,
        is_scan: bool,
    },
}

/// The offsets of one partition that a scan fetches, and those that it skips.
/// The scan plan is asked ahead of the read, so that many of its hits can be fetched at once. The sink hears of
/// everything in offset order all the same.
pub struct ScanRoute {
    log: usize,
    /// The offsets that the scan plan has not been asked about.
    unplanned: Range<i64>,
    steps: VecDeque<RouteStep>,
    pub scanned: u64,
}

impl ScanRoute {
    pub fn new((log, unplanned): (usize, Range<i64>)) -> Self {
        Self { log, unplanned, steps: VecDeque::new(), scanned: 0 }
    }

    /// The sink has heard of every offset below it.
    pub fn position(&self) -> i64 {
        match self.steps.front() {
            Some(RouteStep::Read { offsets, .. }) => offsets.start,
            _ => self.unplanned.start,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.steps.is_empty() && self.unplanned.is_empty()
    }

    /// Plans about this many further steps. Those before the first read go to the sink at once.
    pub fn extend(
        &mut self,
        scan_cursor: Option<&mut dyn ScanCursor>,
        sink: &mut dyn Sink,
        most: usize,
    ) -> ControlFlow<()> {
        let mut recorder = StepRecorder { sink, steps: &mut self.steps, room: most, is_declined: false };
        let Some(scan_cursor) = scan_cursor else {
            recorder.read(&mut self.unplanned, i64::MAX, true);
            return ControlFlow::Continue(());
        };
        while recorder.room > 0 && !self.unplanned.is_empty() {
            let (until, is_scan) = match scan_cursor.advance(self.log, &mut self.unplanned, &mut recorder) {
                ScanStep::Scan { until } => (until, true),
                ScanStep::Fetch => (self.unplanned.start + 1, false),
                ScanStep::Finished | ScanStep::Declined => break,
            };
            recorder.read(&mut self.unplanned, until, is_scan);
        }
        if recorder.is_declined { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// What Kafka must give for the steps that are planned.
    pub fn wanted(&self) -> OffsetRanges {
        let offsets =
            |step: &RouteStep| if let RouteStep::Read { offsets, .. } = step { Some(offsets.clone()) } else { None };
        self.steps.iter().filter_map(offsets).collect()
    }

    /// For a wanted record, in offset order.
    #[inline]
    pub fn offer(&mut self, record: &RecordRef, verdict: MatchResult, sink: &mut impl Sink) -> ControlFlow<()> {
        if !matches!(self.steps.front(), Some(RouteStep::Read { offsets, .. }) if record.offset < offsets.end) {
            self.pass(record.offset, sink)?;
        }
        self.scanned += u64::from(matches!(self.steps.front(), Some(RouteStep::Read { is_scan: true, .. })));
        sink.offer(record, verdict)
    }

    /// Kafka has no further wanted record below `to`. It goes on up to the next offset that must be read.
    pub fn pass(&mut self, to: i64, sink: &mut impl Sink) -> ControlFlow<()> {
        let is_passed = |step: &mut RouteStep| !matches!(step, RouteStep::Read { offsets, .. } if offsets.end > to);
        while let Some(step) = self.steps.pop_front_if(is_passed) {
            match step {
                RouteStep::Skip { to, matches, newest_millis } => sink.skip(to, matches, newest_millis),
                RouteStep::Preview(hit) => sink.offer_preview(*hit)?,
                RouteStep::Read { .. } => {}
            }
        }
        if let Some(RouteStep::Read { offsets, .. }) = self.steps.front_mut() {
            offsets.start = offsets.start.max(to);
        }
        ControlFlow::Continue(())
    }

    /// For wanted offsets whose records cannot be had.
    pub fn lose(&mut self, offsets: Range<i64>, cause: &GapCause, sink: &mut impl Sink) -> ControlFlow<()> {
        self.pass(offsets.start, sink)?;
        sink.lose(offsets.clone(), cause)?;
        self.pass(offsets.end, sink)
    }
}

/// Stands in for the sink while a scan plan is asked ahead.
struct StepRecorder<'a> {
    sink: &'a mut dyn Sink,
    steps: &'a mut VecDeque<RouteStep>,
    room: usize,
    is_declined: bool,
}

impl StepRecorder<'_> {
    fn push(&mut self, step: RouteStep, weight: usize) {
        self.steps.push_back(step);
        self.room = self.room.saturating_sub(weight);
    }

    fn read(&mut self, unplanned: &mut Range<i64>, until: i64, is_scan: bool) {
        let wanted = unplanned.start..until.min(unplanned.end);
        unplanned.start = wanted.end;
        match self.steps.back_mut() {
            _ if wanted.is_empty() => {}
            Some(RouteStep::Read { offsets, is_scan: kind }) if *kind == is_scan && offsets.end == wanted.start => {
                offsets.end = wanted.end;
            }
            _ => self.push(RouteStep::Read { offsets: wanted, is_scan }, 1),
        }
    }
}

impl Sink for StepRecorder<'_> {
    fn wants(&self) -> (usize, Range<i64>) {
        self.sink.wants()
    }

    fn offer(&mut self, record: &RecordRef, verdict: MatchResult) -> ControlFlow<()> {
        self.sink.offer(record, verdict)
    }

    fn offer_preview(&mut self, hit: Hit) -> ControlFlow<()> {
        if self.steps.is_empty() {
            let answer = self.sink.offer_preview(hit);
            self.is_declined = answer.is_break();
            return answer;
        }
        self.push(RouteStep::Preview(hit.into()), PREVIEW_WEIGHT);
        if self.room == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn skip(&mut self, to: i64, matches: u64, newest_millis: Option<i64>) {
        if self.steps.is_empty() {
            self.sink.skip(to, matches, newest_millis);
        } else {
            self.push(RouteStep::Skip { to, matches, newest_millis }, 1);
        }
    }

    fn lose(&mut self, offsets: Range<i64>, cause: &GapCause) -> ControlFlow<()> {
        self.sink.lose(offsets, cause)
    }
}
