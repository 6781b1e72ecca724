//! Whether Kafka still has the records that an index holds. `topic` is always a place in the plan.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::index::store::{IndexSnapshot, RowReader, SegmentSpan, first_release_hash, record_hash};
use crate::kafka::EpochMark;
use crate::model::RecordRef;
use crate::payload::{Decoder, Side};
use crate::records::{PlannedLog, ReadPlan, Records, Scanner};

/// In how many partitions a stretch of the oldest records is compared, and how many records that is.
const SAMPLED_PARTITIONS: usize = 16;
const SAMPLED_RECORDS: u32 = 500;

fn still_there(log: &PlannedLog, offset: i64) -> Option<Range<i64>> {
    log.extent.as_ref().ok().filter(|extent| (extent.start..extent.end).contains(&offset)).map(|_| offset..offset + 1)
}

fn logs_of(plan: &ReadPlan, topic: usize) -> impl Iterator<Item = (usize, &PlannedLog)> {
    plan.logs.iter().enumerate().filter(move |(_, log)| log.topic == topic && log.extent.is_ok())
}

/// What the leader epochs say of an index.
#[derive(Default)]
pub struct EpochCheck {
    /// A log no longer has what was indexed of it, as after an unclean election.
    pub is_cut: bool,
    /// There has been an election, and the index has no epoch to hold against it.
    pub lacks_marks: bool,
    /// The partitions whose leaders did not answer.
    pub unchecked: Vec<i32>,
}

pub fn epochs(records: &Records, plan: &ReadPlan, topic: usize, snapshot: &IndexSnapshot) -> EpochCheck {
    let mut epochs = EpochCheck::default();
    let mut marks = Vec::new();
    for (_, log) in logs_of(plan, topic) {
        let Some(indexed) = snapshot.hull(log.id.partition) else { continue };
        let mark = snapshot.state().marks.get(&log.id.partition).map(|mark| mark.up_to(indexed.end));
        epochs.lacks_marks |= mark.is_none() && log.mark().is_none_or(|now| now.epoch > 0);
        // With no mark, only a log that is shorter than the index shows. A sync may have passed the plan's end.
        let is_past = log.extent.as_ref().is_ok_and(|extent| indexed.end > extent.end);
        let present = EpochMark { epoch: log.leader_epoch.unwrap_or(0), first: indexed.end, end: indexed.end };
        marks.extend(mark.or(is_past.then_some(present)).map(|mark| (log, mark)));
    }
    for ((log, _), cut) in marks.iter().zip(records.runtime.block_on(records.cuts(&marks))) {
        match cut {
            Ok(cut) => epochs.is_cut |= cut.is_some(),
            Err(_) => epochs.unchecked.push(log.id.partition),
        }
    }
    epochs
}

/// Whether the last record that was indexed of some log is another one now.
pub fn has_other_anchor(scanner: &mut Scanner, topic: usize, snapshot: &IndexSnapshot, decoder: &Decoder) -> bool {
    let plan = scanner.plan();
    let anchored = logs_of(&plan, topic).filter_map(|(place, log)| {
        let anchor = snapshot.anchor(log.id.partition)?;
        Some(((place, still_there(log, anchor.offset)?), anchor.hash))
    });
    let (ranges, hashes): (Vec<_>, Vec<u64>) = anchored.unzip();
    // A record that does not decode is masked whole, and differently once it does. Compaction may take any record.
    let has_undecodable =
        snapshot.segments().iter().flat_map(|segment| segment.spans.iter()).any(|span| span.undecodable.is_some());
    let look = |record: &RecordRef| {
        let earlier = snapshot.manifest.identity.inherited.map(|_| first_release_hash(record, decoder));
        ([Some(record_hash(record)), earlier], record.masked.is_some() && has_undecodable)
    };
    let mut found = scanner.firsts(ranges, look).into_iter().zip(hashes);
    found.any(|found| matches!(found, (Ok(Some((now, false))), then) if !now.contains(&Some(then))))
}

/// Whether compaction has removed indexed records, though the topic's settings may no longer say so.
///
/// Kafka keeps no word of that. So the oldest records, where compaction begins, are looked for, the newest, and `spots`:
/// each a log's place in the plan and an offset.
pub fn has_lost_records(
    scanner: &mut Scanner,
    topic: usize,
    snapshot: &IndexSnapshot,
    mut spots: Vec<(usize, i64)>,
) -> bool {
    let plan = scanner.plan();
    let mut rows = RowReader::default();
    let logs: Vec<(usize, &PlannedLog)> = logs_of(&plan, topic).collect();
    for &(place, log) in logs.iter().step_by(logs.len().div_ceil(SAMPLED_PARTITIONS).max(1)) {
        let start = log.extent.as_ref().map_or(0, |extent| extent.start);
        spots.extend(snapshot.anchor(log.id.partition).map(|anchor| (place, anchor.offset)));
        let Some(SegmentSpan { segment, span }) = snapshot.spans_from(log.id.partition, start).next() else { continue };
        let Ok(first) = rows.doc_at(segment, span, start) else { continue };
        let docs = first..span.docs.end.min(first + SAMPLED_RECORDS);
        spots.extend(docs.filter_map(|doc| Some((place, rows.facts(segment, doc).ok()?.offset))));
    }
    let mut offsets: BTreeMap<usize, BTreeSet<i64>> = BTreeMap::new();
    for (place, offset) in spots.into_iter().filter(|&(place, offset)| still_there(&plan.logs[place], offset).is_some())
    {
        offsets.entry(place).or_default().insert(offset);
    }
    scanner.lacks_any(offsets)
}

/// The segments with a record that did not decode and now does, as after an outage of the registry.
pub fn decodable_now(scanner: &mut Scanner, snapshot: &IndexSnapshot, decoder: &Decoder) -> Vec<u64> {
    let plan = scanner.plan();
    let suspects = |log: &PlannedLog| -> Vec<(u64, Range<i64>)> {
        let suspect = |SegmentSpan { segment, span }| Some((segment.id, still_there(log, span.undecodable?)?));
        snapshot.spans(log.id.partition).filter_map(suspect).collect()
    };
    let mut waiting: Vec<_> = plan.logs.iter().map(suspects).collect();
    let decodes =
        |record: &RecordRef| [Side::Key, Side::Value].iter().all(|&side| decoder.decode(side, record).error.is_none());
    let mut found = Vec::new();
    loop {
        let round = waiting.iter_mut().enumerate().filter_map(|(log, suspects)| {
            suspects.retain(|(id, _)| !found.contains(id));
            suspects.pop().map(|(id, range)| (id, (log, range)))
        });
        let (ids, ranges): (Vec<u64>, Vec<_>) = round.unzip();
        if ids.is_empty() {
            return found;
        }
        let results = ids.into_iter().zip(scanner.firsts(ranges, decodes));
        found.extend(results.filter(|(_, result)| *result == Ok(Some(true))).map(|(id, _)| id));
    }
}
