//! One bounded read of one partition, and what it keeps.
//!
//! Kafka reads only forwards. To travel backwards, a window is read from its start and its last matches are kept.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::Instant;

use super::plan::{GapCause, LogId};
use crate::model::{Gap, Hit, RecordRef};
use crate::query::MatchResult;

/// Past this, a partition's last run of undecodable or lost records grows to take in the next.
const MAX_RUNS: usize = 100;

/// Which way a read travels through a partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// Towards higher offsets.
    #[default]
    Forward,
    Backward,
}

/// Takes the tested records of a range of one log, in offset order.
pub trait Sink: Send {
    /// The log's place in the plan, and the offsets to read.
    fn wants(&self) -> (usize, Range<i64>);

    fn offer(&mut self, record: &RecordRef, verdict: MatchResult) -> ControlFlow<()>;

    /// A match that only the index has seen. This default is for a sink that needs only its position and time.
    fn offer_preview(&mut self, Hit { ref topic, partition, offset, timestamp, .. }: Hit) -> ControlFlow<()> {
        let headers = &Vec::new();
        let position = RecordRef {
            topic,
            partition,
            offset,
            timestamp,
            key: None,
            value: None,
            headers,
            masked: None,
            producer: None,
        };
        self.offer(&position, MatchResult::Match)
    }

    /// A scan plan knows of the offsets below `to`: `matches` of them match, and are only counted. Where times rise with
    /// offsets, none is newer than `newest_millis`.
    fn skip(&mut self, _to: i64, _matches: u64, _newest_millis: Option<i64>) {}

    /// The records at these offsets cannot be had. Those after them still come.
    fn lose(&mut self, offsets: Range<i64>, cause: &GapCause) -> ControlFlow<()>;

    /// Follows each run of records, with what was prepared from them.
    fn flush(&mut self, _prepared: Vec<u8>) {}
}

/// Why the scan of a range ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WindowEnd {
    /// Every record of the range was offered.
    Finished,
    /// The sink had had enough.
    Declined,
    /// The log now starts here, above the offset that was to be read.
    Expired {
        start: i64,
    },
    Failed(GapCause),
}

/// Whatever can fill windows: Kafka, or a model of it.
pub trait WindowSource {
    /// One ending for each window, in their order.
    fn fill(&mut self, windows: &mut [Window], deadline: Option<Instant>) -> Vec<WindowEnd>;

    /// About how many of these offsets must be read from Kafka to be tested.
    fn unindexed(&self, _log: usize, offsets: Range<i64>) -> u64 {
        offsets.end.abs_diff(offsets.start)
    }
}

/// Offsets of one log that could not be read, merged into runs.
#[derive(Debug, Default)]
pub struct UnreadOffsets(Vec<(Range<i64>, GapCause)>);

impl UnreadOffsets {
    pub fn add(&mut self, offsets: Range<i64>, cause: &GapCause) {
        let is_full = self.0.len() >= MAX_RUNS;
        match self.0.iter_mut().rev().find(|(_, earlier)| earlier.reason == cause.reason) {
            _ if offsets.is_empty() => {}
            Some((last, _)) if is_full || last.end == offsets.start || last.start == offsets.end => {
                *last = last.start.min(offsets.start)..last.end.max(offsets.end);
            }
            _ => self.0.push((offsets, cause.clone())),
        }
    }

    pub fn within(&self, bounds: Range<i64>) -> impl DoubleEndedIterator<Item = (Range<i64>, &GapCause)> {
        let clipped =
            self.0.iter().map(move |(run, cause)| (run.start.max(bounds.start)..run.end.min(bounds.end), cause));
        clipped.filter(|(run, _)| !run.is_empty())
    }

    pub fn gaps(&self, log: &LogId, bounds: Range<i64>) -> impl Iterator<Item = Gap> {
        self.within(bounds).map(|(run, cause)| log.gap(Some(run), cause))
    }
}

/// Offsets of records that did not decode, merged into runs, in the order in which they were added.
#[derive(Debug, Default)]
pub struct UndecodableRanges {
    pub runs: Vec<Range<i64>>,
    pub records: u64,
    in_run: bool,
}

impl UndecodableRanges {
    pub fn note(&mut self, offset: i64, verdict: MatchResult) {
        let failed = verdict == MatchResult::Undecodable;
        if failed {
            self.records += 1;
            self.add(offset..offset + 1, self.in_run);
        }
        self.in_run = failed;
    }

    pub fn add(&mut self, run: Range<i64>, continues: bool) {
        let full = self.runs.len() >= MAX_RUNS;
        match self.runs.last_mut() {
            Some(last) if continues || full || last.end == run.start || last.start == run.end => {
                *last = last.start.min(run.start)..last.end.max(run.end);
            }
            _ => self.runs.push(run),
        }
    }
}

/// The most that a window keeps. It always keeps one record, however large.
#[derive(Clone, Copy, Debug, Default)]
pub struct WindowLimit {
    pub records: usize,
    pub bytes: usize,
}

/// One bounded read of one partition, and the matches that it keeps.
#[derive(Default)]
pub struct Window {
    pub log: usize,
    pub range: Range<i64>,
    direction: Direction,
    room: WindowLimit,
    /// In offset order.
    pub kept: VecDeque<Hit>,
    kept_bytes: usize,
    /// Travelling backwards: the offset above the last match that had to make room.
    pub evicted_below: Option<i64>,
    evicted_for_size: usize,
    /// The offset after the last record offered.
    pub reached: i64,
    /// The timestamp of the record that lies furthest in the direction of travel.
    pub edge_millis: Option<i64>,
    pub has_edge: bool,
    pub scanned: u64,
    pub matched: u64,
    pub matched_bytes: u64,
    pub undecodable: UndecodableRanges,
    pub lost: UnreadOffsets,
}

impl Window {
    pub fn new(log: usize, range: Range<i64>, direction: Direction, room: WindowLimit) -> Self {
        Self { log, reached: range.start, range, direction, room, ..Self::default() }
    }

    #[inline]
    fn note(&mut self, offset: i64, millis: Option<i64>, verdict: MatchResult) {
        self.reached = offset + 1;
        if !self.has_edge || self.direction == Direction::Forward {
            (self.edge_millis, self.has_edge) = (millis, true);
        }
        self.scanned += 1;
        self.undecodable.note(offset, verdict);
    }

    fn keep(&mut self, hit: Hit) -> ControlFlow<()> {
        let footprint = hit.footprint();
        self.matched += 1;
        self.matched_bytes += footprint as u64;
        self.kept_bytes += footprint;
        self.kept.push_back(hit);
        let enough = match self.direction {
            Direction::Forward => self.kept.len() >= self.room.records || self.kept_bytes >= self.room.bytes,
            Direction::Backward => {
                self.make_room();
                // Reading on would fetch far more than can be kept. A smaller window costs less than finishing this.
                self.evicted_for_size > self.room.bytes
            }
        };
        if enough && self.reached < self.range.end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn make_room(&mut self) {
        while self.kept.len() > 1 && (self.kept.len() > self.room.records || self.kept_bytes > self.room.bytes) {
            let for_size = self.kept.len() <= self.room.records;
            let Some(evicted) = self.kept.pop_front() else { return };
            self.kept_bytes -= evicted.footprint();
            self.evicted_for_size += if for_size { evicted.footprint() } else { 0 };
            self.evicted_below = Some(evicted.offset + 1);
        }
    }
}

impl Sink for Window {
    fn wants(&self) -> (usize, Range<i64>) {
        (self.log, self.range.clone())
    }

    #[inline]
    fn offer(&mut self, record: &RecordRef, verdict: MatchResult) -> ControlFlow<()> {
        self.note(record.offset, record.millis(), verdict);
        match verdict {
            MatchResult::Match => self.keep(Arc::new(record.to_record()).into()),
            _ => ControlFlow::Continue(()),
        }
    }

    fn offer_preview(&mut self, hit: Hit) -> ControlFlow<()> {
        self.note(hit.offset, hit.millis(), MatchResult::Match);
        self.keep(hit)
    }

    fn lose(&mut self, offsets: Range<i64>, cause: &GapCause) -> ControlFlow<()> {
        self.reached = offsets.end;
        self.lost.add(offsets, cause);
        ControlFlow::Continue(())
    }

    fn skip(&mut self, to: i64, _: u64, newest_millis: Option<i64>) {
        self.reached = to;
        self.undecodable.note(to, MatchResult::NoMatch);
        if !self.has_edge && self.direction == Direction::Backward && newest_millis.is_some() {
            (self.edge_millis, self.has_edge) = (newest_millis, true);
        }
    }
}
