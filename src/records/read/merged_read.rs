//! A page or a search: partitions read in windows and merged by time.
//!
//! Within a partition the order is always by offset. A record is given once no other partition can have one that is
//! due sooner, judged by that partition's next match or, lacking one, by the time at the edge of what has been read.
//! So a rare hit shows as soon as the scan has passed its time everywhere, not when the scan ends.
//!
//! Under an upper time bound, the offsets whose timestamps have passed it may still hold records that came late. If
//! they are many, they have partition cursors of their own, which are read after all others.

use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::cursor::{self, Bookmark, Cursor, CursorOffsets};
use super::job::ReadMeter;
use super::partition_cursor::{PartitionCursor, WindowDemand};
use super::plan::{Extent, GapCause, ReadPlan};
use super::window::{Direction, Window, WindowLimit, WindowSource};
use crate::config::Tuning;
use crate::model::{Gap, GapReason, Hit, Problem, text};
use crate::records::{Deliver, Order, ReadDeadline, ReadRequest, ReadSummary};

/// A page's records seldom come evenly from all partitions; first windows assume that a quarter of them have a share.
const UNEVENNESS: u64 = 4;
/// Before anything is known of a partition's records.
const MAX_FIRST_WIDTH: u64 = 4_096;
/// What a search with no limit sizes its first windows for.
const FIRST_HITS: u64 = 200;
/// Hits wait for the end of their round, so a round is kept to about a second's scanning.
const MAX_SCANNED_PER_ROUND: u64 = 2_000_000;
/// So few offsets past an upper time bound are read in their ordinary turn.
pub const FEW_LATE_OFFSETS: u64 = 20_000;
/// Each round costs a round trip, so few wide windows beat many narrow ones. With no limit, none is read in vain.
const GROWTH: u64 = 8;
const GROWTH_WITH_NO_LIMIT: u64 = 32;
const MIN_ROOM_BYTES: usize = 16_000;
const RECORDS_PER_EVENT: usize = 512;

/// Where a merged read begins in each partition.
pub enum ReadOrigin {
    Edge,
    Cursor(Cursor),
    /// A boundary for each of the plan's logs.
    At(Vec<Result<i64, GapCause>>),
}

/// A read that merges its partitions by time.
pub struct MergedRead<'a> {
    plan: &'a ReadPlan,
    request: &'a ReadRequest,
    tuning: &'a Tuning,
    direction: Direction,
    /// One for each of the plan's logs, then those for late records.
    partitions: Vec<PartitionCursor>,
    /// For each of the latter, its log's place in the plan and its first offset.
    late: Vec<(usize, i64)>,
    /// What the cursor knew of each log.
    earlier: Vec<Bookmark>,
    given: usize,
    given_bytes: usize,
}

/// The direction in which `next` leads.
fn onward(order: Order) -> Direction {
    if order == Order::Newest { Direction::Backward } else { Direction::Forward }
}

fn multiplier(request: &ReadRequest, tuning: &Tuning) -> u64 {
    (if request.selection.filters() { tuning.search_window_multiplier } else { tuning.window_multiplier }) as u64
}

impl<'a> MergedRead<'a> {
    pub fn new(
        plan: &'a ReadPlan,
        request: &'a ReadRequest,
        origin: &ReadOrigin,
        tuning: &'a Tuning,
        source: &impl WindowSource,
    ) -> Result<Self, Problem> {
        let direction = match origin {
            ReadOrigin::Cursor(cursor) => {
                cursor.check_topics(plan)?;
                cursor.check_request(cursor::query_hash(&request.selection), request.order)?;
                cursor.direction()
            }
            _ => onward(request.order),
        };
        let whole = request.limit.map_or(FIRST_HITS, |limit| limit as u64).saturating_mul(multiplier(request, tuning));
        let share = whole.saturating_mul(UNEVENNESS) / (plan.logs.len() as u64).max(UNEVENNESS);
        let width = share.min(MAX_FIRST_WIDTH).max(tuning.min_window as u64);

        let late_offsets = |index: usize| plan.logs[index].extent.as_ref().ok()?.late();
        let unindexed = (0..plan.logs.len()).filter_map(|index| Some(source.unindexed(index, late_offsets(index)?)));
        let defers_late = unindexed.fold(0, u64::saturating_add) > FEW_LATE_OFFSETS;

        let at_top = request.order == Order::Newest;
        let mut partitions = Vec::new();
        let mut late_partitions = Vec::new();
        let mut late = Vec::new();
        let mut earlier = Vec::new();
        for (index, log) in plan.logs.iter().enumerate() {
            let mut extent = log.extent.clone();
            let mut bookmark = Bookmark::default();
            let mut late_from = late_offsets(index).filter(|_| defers_late).map(|offsets| offsets.start);
            match (origin, &log.extent) {
                (ReadOrigin::Cursor(cursor), _) => {
                    bookmark = cursor.bookmark(&log.id);
                    late_from = bookmark.late.map(|(from, _)| from);
                }
                (ReadOrigin::At(boundaries), Ok(known)) => {
                    let boundary = boundaries[index].clone().map_err(|cause| extent = Err(cause)).ok();
                    bookmark.place =
                        boundary.map(|at| CursorOffsets { boundary: at.max(known.start), floor: known.wanted.start });
                    late_from = late_from.filter(|&from| boundary.is_some_and(|boundary| boundary <= from));
                }
                _ => {}
            }
            let partition = |part: Range<i64>, place| {
                let clip = |extent: Extent| {
                    let [start, end] =
                        [part.start, part.end].map(|at| at.clamp(extent.wanted.start, extent.wanted.end));
                    Extent { wanted: start..end, ..extent }
                };
                PartitionCursor::new(extent.clone().map(clip), place, at_top, direction, width)
            };
            partitions.push(partition(0..late_from.unwrap_or(i64::MAX), bookmark.place));
            if let Some(from) = late_from {
                late_partitions.push(partition(from..i64::MAX, bookmark.late.map(|(_, place)| place)));
                late.push((index, from));
            }
            earlier.push(bookmark);
        }
        partitions.append(&mut late_partitions);
        Ok(Self { plan, request, tuning, direction, partitions, late, earlier, given: 0, given_bytes: 0 })
    }

    fn is_late(&self, partition: usize) -> bool {
        partition >= self.plan.logs.len()
    }

    fn log_of(&self, partition: usize) -> usize {
        partition.checked_sub(self.plan.logs.len()).map_or(partition, |late| self.late[late].0)
    }

    pub fn run(mut self, source: &mut impl WindowSource, meter: &ReadMeter, deliver: Deliver<Vec<Hit>>) -> ReadSummary {
        let deadline =
            (self.request.deadline == ReadDeadline::Page).then(|| Instant::now() + self.tuning.consume_timeout);
        // A `prev` page is found from its far end, so it can be given only once it is whole.
        let reversed = self.direction != onward(self.request.order);
        let total = self.partitions.iter().map(PartitionCursor::unread).sum();
        meter.total.store(total, Relaxed);
        let mut due = Vec::new();
        loop {
            let ran_dry = self.merge(&mut due);
            if !reversed {
                due.chunks(RECORDS_PER_EVENT).all(|batch| deliver(batch.to_vec()));
                due.clear();
            }
            let Some(ran_dry) = ran_dry else { break };
            if meter.is_cancelled() {
                self.stop(&GapCause::cancelled());
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                self.stop(&out_of_time(self.tuning));
            } else {
                self.read_round(source, deadline, self.is_late(ran_dry));
                let waiting: usize = self.partitions.iter().map(|partition| partition.waiting().0).sum();
                meter.matched.store((self.given + waiting) as u64, Relaxed);
                meter.done.store(total - self.partitions.iter().map(PartitionCursor::unread).sum::<u64>(), Relaxed);
            }
        }
        if !due.is_empty() {
            due.reverse();
            deliver(due);
        }
        self.summary(reversed)
    }

    fn is_full(&self) -> bool {
        self.request.limit.is_some_and(|limit| self.given >= limit)
            || self.request.byte_limit.is_some_and(|limit| self.given > 0 && self.given_bytes >= limit)
    }

    /// Gives every record that is due. If more must be read, gives the partition that ran dry.
    fn merge(&mut self, due: &mut Vec<Hit>) -> Option<usize> {
        // Ties go by partition, mirrored in the two directions, so that `prev` retraces `next`.
        let sign = if self.direction == Direction::Backward { 1 } else { -1 };
        let logs = self.plan.logs.len();
        let is_onward = self.direction == onward(self.request.order);
        let entry = |index: usize, partition: &PartitionCursor| {
            Some(((index < logs) == is_onward, partition.urgency()?, sign * index as isize, index))
        };
        let mut queue: BinaryHeap<_> =
            self.partitions.iter().enumerate().filter_map(|(index, partition)| entry(index, partition)).collect();
        while let Some((.., index)) = queue.pop().filter(|_| !self.is_full()) {
            let partition = &mut self.partitions[index];
            match partition.take() {
                Some(record) => {
                    self.given += 1;
                    self.given_bytes += record.footprint();
                    due.push(record);
                    queue.extend(entry(index, partition));
                }
                None if partition.can_read() => return Some(index),
                None => partition.pass_over(),
            }
        }
        None
    }

    fn stop(&mut self, cause: &GapCause) {
        self.partitions.iter_mut().for_each(|partition| partition.stop(cause));
    }

    fn read_round(&mut self, source: &mut impl WindowSource, deadline: Option<Instant>, late: bool) {
        let readable =
            self.partitions.iter().filter(|partition| partition.can_read() || partition.waiting().0 > 0).count().max(1);
        let max_bytes = self.request.byte_limit.unwrap_or(usize::MAX);
        let room = WindowLimit {
            records: self.request.limit.map_or(usize::MAX, |limit| limit - self.given),
            bytes: (self.tuning.page_bytes.saturating_mul(2) / readable).max(MIN_ROOM_BYTES).min(max_bytes),
        };
        let demand = WindowDemand {
            room,
            multiplier: self.tuning.window_multiplier as u64,
            max_scanned: (MAX_SCANNED_PER_ROUND / readable as u64).max(MAX_FIRST_WIDTH),
            min_width: self.tuning.min_window as u64,
            growth: if self.request.limit.is_some() { GROWTH } else { GROWTH_WITH_NO_LIMIT },
        };
        // A plain page reads only where the merge has run dry. A search would soon run dry everywhere, one by one.
        let eager = self.request.selection.filters() || self.request.limit.is_none();
        let needs_records = |partition: &PartitionCursor| match partition.waiting() {
            (0, _) => true,
            (records, bytes) => eager && records < room.records && bytes < room.bytes / 2,
        };
        let is_due = |&index: &usize| {
            self.is_late(index) == late && self.partitions[index].can_read() && needs_records(&self.partitions[index])
        };
        let due: Vec<usize> = (0..self.partitions.len()).filter(is_due).collect();
        let mut windows: Vec<Window> =
            due.iter().map(|&index| self.partitions[index].next_window(self.log_of(index), room)).collect();
        let endings = source.fill(&mut windows, deadline);
        for ((index, window), ending) in due.into_iter().zip(windows).zip(endings) {
            self.partitions[index].absorb(window, ending, demand);
        }
    }

    fn gaps(&self) -> Vec<Gap> {
        let unchecked = GapCause::new(
            GapReason::Unchecked,
            "their timestamps are past the upper time bound, but a record may have come late; the next pages check them",
        );
        let mut gaps = Vec::new();
        for (index, partition) in self.partitions.iter().enumerate() {
            let log = &self.plan.logs[self.log_of(index)].id;
            gaps.extend(partition.gaps(log));
            let onward = partition.onward(onward(self.request.order)).filter(|_| self.is_late(index));
            gaps.extend(onward.map(|offsets| log.gap(Some(offsets), &unchecked)));
        }
        gaps.dedup();
        gaps
    }

    fn summary(&self, reversed: bool) -> ReadSummary {
        let query = cursor::query_hash(&self.request.selection);
        let cursor = |direction, place: fn(&PartitionCursor) -> Option<CursorOffsets>| {
            let bookmark = |(index, earlier): (usize, &Bookmark)| Bookmark {
                place: place(&self.partitions[index]),
                late: None,
                mark: self.plan.logs[index].mark().or(earlier.mark),
            };
            let mut bookmarks: Vec<Bookmark> = self.earlier.iter().enumerate().map(bookmark).collect();
            for (&(log, from), partition) in self.late.iter().zip(&self.partitions[self.plan.logs.len()..]) {
                bookmarks[log].late = place(partition).map(|place| (from, place));
            }
            Cursor::new(self.plan, query, self.request.order, direction, &bookmarks)
        };
        let back = if self.direction == Direction::Forward { Direction::Backward } else { Direction::Forward };
        let has_more = self.partitions.iter().any(PartitionCursor::has_more);
        let ahead = has_more.then(|| cursor(self.direction, PartitionCursor::place));
        let behind =
            self.partitions.iter().any(PartitionCursor::has_more_behind).then(|| cursor(back, PartitionCursor::origin));
        let limited = self.is_full();
        let (next, prev) = if reversed { (behind, ahead) } else { (ahead, behind) };
        ReadSummary {
            records: self.given as u64,
            undecodable: self.partitions.iter().map(PartitionCursor::undecodable).sum(),
            limited,
            gaps: self.gaps(),
            next,
            prev,
            ..ReadSummary::default()
        }
    }
}

pub fn out_of_time(tuning: &Tuning) -> GapCause {
    let limit = text::span(tuning.consume_timeout);
    GapCause::new(GapReason::Timeout, format!("not reached within the page's {limit}; the cursor continues from here"))
}
