//! A page or a search: partitions read in windows and merged by time.
//!
//! Within a partition the order is always by offset. A record is given once no other partition can have one that is
//! due sooner, judged by that partition's next match or, lacking one, by the time at the edge of what has been read.
//! So a rare hit shows as soon as the scan has passed its time everywhere, not when the scan ends.

use std::collections::BinaryHeap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::cursor::{self, Cursor, Place};
use super::job::Meter;
use super::plan::{Obstacle, Plan};
use super::track::{Appetite, Track};
use super::window::{Direction, Room, Source, Window};
use super::{Deliver, Order, Patience, ReadRequest, Summary};
use crate::config::Tuning;
use crate::model::{GapReason, Problem, Record};
use crate::text;

/// A page's records seldom come evenly from all partitions; first windows assume that a quarter of them have a share.
const UNEVENNESS: u64 = 4;
/// Before anything is known of a partition's records.
const MOST_FIRST_WIDTH: u64 = 4_096;
/// What a search with no limit sizes its first windows for.
const FIRST_HITS: u64 = 200;
/// Hits wait for the end of their round, so a round is kept to about a second's scanning.
const MOST_SCANNED_PER_ROUND: u64 = 2_000_000;
const LEAST_ROOM_BYTES: usize = 16_000;
const RECORDS_PER_EVENT: usize = 512;

pub enum Origin {
    Edge,
    Cursor(Cursor),
    /// A boundary for each of the plan's logs.
    At(Vec<Result<i64, Obstacle>>),
}

pub struct Walk<'a> {
    plan: &'a Plan,
    request: &'a ReadRequest,
    tuning: &'a Tuning,
    direction: Direction,
    tracks: Vec<Track>,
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

impl<'a> Walk<'a> {
    pub fn new(plan: &'a Plan, request: &'a ReadRequest, origin: &Origin, tuning: &'a Tuning) -> Result<Self, Problem> {
        let direction = match origin {
            Origin::Cursor(cursor) => {
                cursor.check(plan, cursor::query_hash(&request.selection), request.order)?;
                cursor.direction()
            }
            _ => onward(request.order),
        };
        let whole = request.limit.map_or(FIRST_HITS, |limit| limit as u64).saturating_mul(multiplier(request, tuning));
        let share = whole.saturating_mul(UNEVENNESS) / (plan.logs.len() as u64).max(UNEVENNESS);
        let width = share.min(MOST_FIRST_WIDTH).max(tuning.min_window as u64);

        let tracks = plan.logs.iter().enumerate().map(|(index, log)| {
            let mut extent = log.extent.as_ref().map_err(Clone::clone);
            let place = match (origin, &log.extent) {
                (Origin::Cursor(cursor), _) => cursor.place(&log.id),
                (Origin::At(boundaries), Ok(known)) => {
                    let boundary = boundaries[index].clone().map_err(|obstacle| extent = Err(obstacle)).ok();
                    boundary.map(|boundary| Place { boundary: boundary.max(known.start), floor: known.wanted.start })
                }
                _ => None,
            };
            Track::new(extent, place, request.order == Order::Newest, direction, width)
        });
        Ok(Self { plan, request, tuning, direction, tracks: tracks.collect(), given: 0, given_bytes: 0 })
    }

    pub fn run(mut self, source: &mut impl Source, meter: &Meter, deliver: Deliver) -> Summary {
        let deadline = (self.request.patience == Patience::Page).then(|| Instant::now() + self.tuning.consume_timeout);
        // A `prev` page is found from its far end, so it can be given only once it is whole.
        let reversed = self.direction != onward(self.request.order);
        let total = self.tracks.iter().map(Track::unread).sum();
        meter.total.store(total, Relaxed);
        let mut due = Vec::new();
        loop {
            let unfinished = self.merge(&mut due);
            if !reversed {
                due.chunks(RECORDS_PER_EVENT).all(|batch| deliver(batch.to_vec()));
                due.clear();
            }
            if !unfinished {
                break;
            }
            if meter.is_cancelled() {
                self.stop(&Obstacle::cancelled());
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                self.stop(&out_of_time(self.tuning));
            } else {
                self.read_round(source, deadline);
                let waiting: usize = self.tracks.iter().map(|track| track.waiting().0).sum();
                meter.matched.store((self.given + waiting) as u64, Relaxed);
                meter.done.store(total - self.tracks.iter().map(Track::unread).sum::<u64>(), Relaxed);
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

    /// Gives every record that is due. Says whether more must be read.
    fn merge(&mut self, due: &mut Vec<Arc<Record>>) -> bool {
        // Ties go by partition, mirrored in the two directions, so that `prev` retraces `next`.
        let sign = if self.direction == Direction::Backward { 1 } else { -1 };
        let entry = |index: usize, track: &Track| Some((track.urgency()?, sign * index as isize, index));
        let mut queue: BinaryHeap<_> =
            self.tracks.iter().enumerate().filter_map(|(index, track)| entry(index, track)).collect();
        while let Some((.., index)) = queue.pop().filter(|_| !self.is_full()) {
            let track = &mut self.tracks[index];
            match track.take() {
                Some(record) => {
                    self.given += 1;
                    self.given_bytes += record.footprint();
                    due.push(record);
                    queue.extend(entry(index, track));
                }
                None if track.can_read() => return true,
                None => track.pass_over(),
            }
        }
        false
    }

    fn stop(&mut self, obstacle: &Obstacle) {
        self.tracks.iter_mut().for_each(|track| track.stop(obstacle));
    }

    fn read_round(&mut self, source: &mut impl Source, deadline: Option<Instant>) {
        let readable = self.tracks.iter().filter(|track| track.can_read() || track.waiting().0 > 0).count().max(1);
        let most_bytes = self.request.byte_limit.unwrap_or(usize::MAX);
        let room = Room {
            records: self.request.limit.map_or(usize::MAX, |limit| limit - self.given),
            bytes: (self.tuning.page_bytes.saturating_mul(2) / readable).max(LEAST_ROOM_BYTES).min(most_bytes),
        };
        let appetite = Appetite {
            room,
            multiplier: self.tuning.window_multiplier as u64,
            most_scanned: (MOST_SCANNED_PER_ROUND / readable as u64).max(MOST_FIRST_WIDTH),
            least_width: self.tuning.min_window as u64,
        };
        // A plain page reads only where the merge has run dry. A search would soon run dry everywhere, one by one.
        let eager = self.request.selection.filters() || self.request.limit.is_none();
        let hungry = |track: &Track| match track.waiting() {
            (0, _) => true,
            (records, bytes) => eager && records < room.records && bytes < room.bytes / 2,
        };
        let tracks = self.tracks.iter().enumerate().filter(|(_, track)| track.can_read() && hungry(track));
        let mut windows: Vec<Window> = tracks.map(|(log, track)| track.next_window(log, room)).collect();
        let endings = source.fill(&mut windows, deadline);
        for (window, ending) in windows.into_iter().zip(endings) {
            self.tracks[window.log].absorb(window, ending, appetite);
        }
    }

    fn summary(&self, reversed: bool) -> Summary {
        let query = cursor::query_hash(&self.request.selection);
        let cursor = |direction, place: fn(&Track) -> Option<Place>| {
            let places: Vec<_> = self.tracks.iter().map(place).collect();
            Cursor::new(self.plan, query, self.request.order, direction, &places)
        };
        let back = if self.direction == Direction::Forward { Direction::Backward } else { Direction::Forward };
        let ahead = self.tracks.iter().any(Track::has_more).then(|| cursor(self.direction, Track::place));
        let behind = self.tracks.iter().any(Track::has_more_behind).then(|| cursor(back, Track::origin));
        let limited = self.is_full();
        let (next, prev) = if reversed { (behind, ahead) } else { (ahead, behind) };
        Summary {
            records: self.given as u64,
            undecodable: self.tracks.iter().map(Track::undecodable).sum(),
            limited,
            gaps: self.tracks.iter().zip(&self.plan.logs).flat_map(|(track, log)| track.gaps(&log.id)).collect(),
            next,
            prev,
            ..Summary::default()
        }
    }
}

pub fn out_of_time(tuning: &Tuning) -> Obstacle {
    let limit = text::span(tuning.consume_timeout);
    Obstacle::new(GapReason::Timeout, format!("not reached within the page's {limit}; the cursor continues from here"))
}
