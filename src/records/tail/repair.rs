//! What librdkafka cannot tell a tail: whether a log was cut, and how far a damaged batch reaches.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::Instant;

use super::TailFrame;
use super::position::{Position, Positions};
use crate::model::RecordRef;
use crate::query::MatchResult;
use crate::records::read::plan::{GapCause, LogId, ReadPlan};
use crate::records::read::window::{Sink, UnreadOffsets, WindowEnd};
use crate::records::{Records, Scanner, Selection};

/// Moves each position back to a cut, or on past damage. Gives the logs whose leaders could not be asked.
pub fn check(records: &Records, plan: &Arc<ReadPlan>, positions: &mut Positions, frame: &mut TailFrame) -> Vec<LogId> {
    let readable = plan.logs.iter().enumerate().filter(|(_, log)| log.extent.is_ok());
    let indexes: HashMap<&LogId, usize> = readable.map(|(index, log)| (&log.id, index)).collect();
    let mut known: Vec<(usize, &mut Position)> =
        positions.values_mut().filter_map(|position| Some((*indexes.get(&position.log)?, position))).collect();
    let mut unchecked = rewind_to_cuts(records, plan, &mut known, frame);
    known.retain(|(_, position)| position.met_damage);
    unchecked.extend(pass_damage(records, plan, known, frame));
    unchecked
}

fn rewind_to_cuts(
    records: &Records,
    plan: &ReadPlan,
    known: &mut [(usize, &mut Position)],
    frame: &mut TailFrame,
) -> Vec<LogId> {
    let mut doubtful = Vec::new();
    let mut marks = Vec::new();
    for (index, position) in known {
        let log = &plan.logs[*index];
        // A partition that is being fetched is rightly ahead of the plan.
        let is_running = position.fetching && position.mark.map(|mark| mark.epoch) >= log.mark().map(|mark| mark.epoch);
        if let Some(mark) = position.mark.filter(|_| !is_running) {
            marks.push((log, mark));
            doubtful.push(position);
        }
    }
    let mut unchecked = Vec::new();
    for (position, cut) in doubtful.into_iter().zip(records.runtime.block_on(records.cuts(&marks))) {
        match cut {
            Ok(Some(cut)) => position.rewind(cut, frame),
            Ok(None) => position.is_mark_confirmed = position.lost,
            Err(_) => unchecked.push(position.log.clone()),
        }
    }
    unchecked
}

fn pass_damage(
    records: &Records,
    plan: &Arc<ReadPlan>,
    damaged: Vec<(usize, &mut Position)>,
    frame: &mut TailFrame,
) -> Vec<LogId> {
    let probe = |(log, position): &(usize, &mut Position)| {
        let end = plan.logs[*log].extent.as_ref().map_or(0, |extent| extent.end);
        DamageProbe { log: *log, unread: position.next.unwrap_or(end).min(end)..end, lost: UnreadOffsets::default() }
    };
    let mut probes: Vec<DamageProbe> = damaged.iter().map(probe).collect();
    let mut scanner = Scanner::new(records.clone(), Selection::default(), plan.clone(), Arc::default());
    let endings = scanner.scan(&mut probes, Some(Instant::now() + records.tuning.consume_timeout));
    let mut unchecked = Vec::new();
    for (((_, position), probe), ending) in damaged.into_iter().zip(probes).zip(endings) {
        frame.gaps.extend(probe.lost.gaps(&position.log, 0..i64::MAX));
        position.next = position.next.max(Some(probe.unread.start));
        position.met_damage = matches!(ending, WindowEnd::Failed(_));
        unchecked.extend(position.met_damage.then(|| position.log.clone()));
    }
    unchecked
}

/// Reads up to the first sound record. If the damage was on the wire, that is the very one that the tail lacks.
struct DamageProbe {
    log: usize,
    unread: Range<i64>,
    lost: UnreadOffsets,
}

impl Sink for DamageProbe {
    fn wants(&self) -> (usize, Range<i64>) {
        (self.log, self.unread.clone())
    }

    fn offer(&mut self, record: &RecordRef, _: MatchResult) -> ControlFlow<()> {
        self.unread.start = record.offset;
        ControlFlow::Break(())
    }

    fn lose(&mut self, offsets: Range<i64>, cause: &GapCause) -> ControlFlow<()> {
        self.unread.start = offsets.end;
        self.lost.add(offsets, cause);
        ControlFlow::Continue(())
    }
}
