//! Where a tail stands in each partition, and how that is put right against a fresh plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::TailFrame;
use crate::kafka::EpochMark;
use crate::model::{GapReason, Warning, WarningKind};
use crate::records::LogEnds;
use crate::records::read::plan::{Extent, GapCause, LogId, ReadPlan};

/// Where a tail stands in one partition.
#[derive(Debug, Default)]
pub struct Position {
    pub log: LogId,
    /// The next offset to read. `None` until the partition's leader has answered once.
    pub next: Option<i64>,
    pub end: i64,
    /// An open transaction is holding the end back, so the high watermark is no guide to it.
    pub held_back: bool,
    pub fetching: bool,
    /// Fetching failed, and waits for a plan made since then.
    pub lost: bool,
    /// The reader has reached the end since it was last started.
    pub caught_up: bool,
    /// In which leader epoch the last records that were read had been written.
    pub mark: Option<EpochMark>,
    /// The log is known to go on from the mark, so the next record may be of any epoch.
    pub is_mark_confirmed: bool,
    /// librdkafka found a damaged batch at `next`.
    pub met_damage: bool,
}

impl Position {
    pub fn behind(&self) -> u64 {
        self.next.map_or(0, |next| u64::try_from(self.end - next).unwrap_or(0))
    }

    /// Moves on to `offset`, and gives how many offsets that leaves out.
    pub fn jump_to(&mut self, offset: i64) -> u64 {
        let Some(next) = self.next.filter(|&next| next < offset) else { return 0 };
        self.next = Some(offset);
        self.fetching = false;
        offset.abs_diff(next)
    }

    /// Moves past a record. It refuses one of a new leader until the log is known not to have been cut.
    pub fn take(&mut self, offset: i64, epoch: Option<i32>) -> bool {
        let end = offset + 1;
        self.mark = match (self.mark, epoch) {
            (Some(mark), Some(epoch)) if mark.epoch == epoch => {
                Some(EpochMark { end, first: mark.first.min(offset), ..mark })
            }
            (Some(mark), Some(_)) if mark.end > 0 && !self.is_mark_confirmed => return false,
            (_, epoch) => epoch.map(|epoch| EpochMark { epoch, first: offset, end }),
        };
        (self.next, self.is_mark_confirmed) = (Some(end), false);
        true
    }

    /// The log has lost what it had from this offset on, and what it has there now is new.
    pub fn rewind(&mut self, cut: i64, frame: &mut TailFrame) {
        if let Some(next) = self.next.filter(|&next| cut < next) {
            let detail =
                "the log was truncated and lost these offsets; the tail continues with the records that replace them";
            frame.gaps.push(self.log.gap(Some(cut..next), &GapCause::new(GapReason::Deleted, detail)));
            (self.next, self.fetching) = (Some(cut), false);
        }
        self.mark = None;
    }

    fn update(&mut self, extent: &Extent, frame: &mut TailFrame) {
        self.end = extent.end;
        self.held_back = extent.has_open_transaction;
        let next = match self.next {
            // The plan is a moment old, so a partition that is being fetched is rightly ahead of it.
            Some(_) if self.fetching => return,
            Some(next) if next < extent.start => {
                frame.gaps.push(self.log.gap(Some(next..extent.start), &GapCause::expired()));
                extent.start
            }
            // As an unclean election does.
            Some(next) if self.lost && next > extent.end => {
                self.rewind(extent.end, frame);
                extent.end
            }
            Some(next) => next,
            None => {
                let late = GapCause::new(GapReason::Unavailable, "its leader answered only after the tail had begun");
                frame.gaps.push(self.log.gap(None, &late));
                extent.end
            }
        };
        (self.next, self.lost) = (Some(next), false);
    }
}

/// By the topic's place in the plan, and partition.
pub type Positions = BTreeMap<(usize, i32), Position>;

/// Positions for a plan. `known` says where earlier reading stands; a log that it lacks is new, and read whole.
pub fn positions(plan: &ReadPlan, known: &LogEnds, frame: &mut TailFrame) -> Positions {
    for topic in &plan.topics {
        if known.0.keys().any(|log| log.topic == topic.name && log.topic_id != topic.id) {
            let message =
                format!("`{}` was deleted and recreated; the tail follows the new topic from its start", topic.name);
            frame.warnings.push(Warning::new(WarningKind::Recreated, message));
        }
    }
    let positions = plan.logs.iter().map(|log| {
        let from_the_start = (Some(log.extent.as_ref().map_or(0, |extent| extent.start)), None);
        let (next, mark) = known.0.get(&log.id).copied().unwrap_or(from_the_start);
        let mark = mark.zip(next).map(|(mark, next)| mark.up_to(next));
        let position = Position { log: log.id.clone(), next, mark, ..Position::default() };
        ((log.topic, log.id.partition), position)
    });
    let mut positions = positions.collect();
    refresh(&mut positions, plan, frame);
    positions
}

/// For a plan of the same logs.
pub fn refresh(positions: &mut Positions, plan: &ReadPlan, frame: &mut TailFrame) {
    for (position, log) in positions.values_mut().zip(&plan.logs) {
        if let Ok(extent) = &log.extent {
            position.update(extent, frame);
        }
    }
}

pub fn ends(positions: &Positions) -> LogEnds {
    let ends = positions.values().map(|position| (position.log.clone(), (position.next, position.mark)));
    LogEnds(Arc::new(ends.collect()))
}
