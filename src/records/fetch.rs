//! One range of one log on its way from Kafka to a sink.

use std::ops::{ControlFlow, Range};

use super::guide::{Leg, Pilot};
use super::plan::Obstacle;
use super::window::{Ending, Sink};
use crate::kafka::{Event, PartitionError};
use crate::model::{GapReason, RecordRef};

/// Reading past this much takes about as long as fetching anew from further on.
const LEAP_BYTES: u64 = 600_000;
const DENIED: &str = "this user needs Read on the topic. Ask for that ACL, or log in as another user.";

/// How a range ended, before the brokers are asked why.
pub enum Outcome {
    Plain(Ending),
    /// With the offset that was to be read.
    OutOfRange(i64),
    /// The reader says little about its troubles; metadata may know better than this.
    Suspect(Obstacle),
}

pub struct Fetch {
    pub sink: usize,
    log: usize,
    pub left: Range<i64>,
    /// Below this offset every record goes to the sink. There the pilot is asked again.
    until: i64,
    /// Whether those records count as scanned.
    is_scan: bool,
    /// The next offset that is wanted lies far beyond the reader's.
    pub should_leap: bool,
}

/// What a thread brings to all its fetches.
#[derive(Default)]
pub struct Crew {
    pub pilot: Option<Box<dyn Pilot>>,
    pub scanned: u64,
}

impl Fetch {
    pub fn new(sink: usize, (log, left): (usize, Range<i64>)) -> Self {
        Self { sink, log, until: left.start, left, is_scan: true, should_leap: false }
    }

    /// Moves on to the next offset that must be read, or says how the range ended.
    #[inline]
    pub fn advance(&mut self, crew: &mut Crew, sink: &mut dyn Sink) -> Option<Outcome> {
        let leg = match &mut crew.pilot {
            _ if self.left.is_empty() => Leg::Finished,
            Some(pilot) if self.left.start >= self.until => pilot.advance(self.log, &mut self.left, sink),
            _ => return None,
        };
        (self.until, self.is_scan) = match leg {
            Leg::Scan { until } => (until, true),
            Leg::Fetch => (self.left.start + 1, false),
            Leg::Finished => return Some(Outcome::Plain(Ending::Finished)),
            Leg::Declined => return Some(Outcome::Plain(Ending::Declined)),
        };
        None
    }

    /// A range is finished at its last offset, at a record beyond it, or at the log's end; never at an empty poll.
    pub fn receive<S: Sink>(
        &mut self,
        event: Event,
        crew: &mut Crew,
        sink: &mut S,
        offer: impl FnOnce(&RecordRef, &mut S) -> ControlFlow<()>,
    ) -> Option<Outcome> {
        let suspect = |reason, detail: String| Some(Outcome::Suspect(Obstacle::new(reason, detail)));
        match event {
            Event::Record(record) if record.offset < self.left.start => return None,
            Event::Record(record) if record.offset < self.left.end => {
                // Kafka has nothing at the offsets between, whatever the pilot expected there.
                self.left.start = record.offset;
                if let Some(outcome) = self.advance(crew, sink) {
                    return Some(outcome);
                }
                if self.left.start == record.offset {
                    self.left.start += 1;
                    crew.scanned += u64::from(self.is_scan);
                    if offer(&record, sink).is_break() {
                        return Some(Outcome::Plain(Ending::Declined));
                    }
                }
                let outcome = self.advance(crew, sink);
                let between = self.left.start.abs_diff(record.offset + 1);
                self.should_leap = between > 0 && between.saturating_mul(record.size() as u64 + 64) > LEAP_BYTES;
                return outcome;
            }
            // A new leader may not have caught up with the end that the plan saw. The rest is waited for.
            Event::End(end) if end < self.left.end => return None,
            Event::Record(_) | Event::End(_) => self.left.start = self.left.end,
            Event::Error(PartitionError::OutOfRange) => return Some(Outcome::OutOfRange(self.left.start)),
            Event::Error(PartitionError::Denied) => return suspect(GapReason::Denied, DENIED.to_owned()),
            Event::Error(PartitionError::Other(words)) => return suspect(GapReason::Failed, words),
        }
        Some(Outcome::Plain(Ending::Finished))
    }
}
