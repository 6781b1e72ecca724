//! What a sync asks Kafka about records that are already indexed.

use std::ops::Range;

use crate::codec::{Decoder, Side};
use crate::index::{Piece, Snapshot, record_hash};
use crate::model::RecordRef;
use crate::records::{Log, Scanner};

fn still_there(log: &Log, offset: i64) -> Option<Range<i64>> {
    log.extent.as_ref().ok().filter(|extent| (extent.start..extent.end).contains(&offset)).map(|_| offset..offset + 1)
}

/// Whether a log no longer has what was indexed of it, as after an unclean election.
pub fn is_cut_short(scanner: &mut Scanner, snapshot: &Snapshot, may_be_compacted: bool) -> bool {
    let plan = scanner.plan();
    let is_shorter = |log: &Log| {
        log.extent
            .as_ref()
            .ok()
            .zip(snapshot.hull(log.id.partition))
            .is_some_and(|(extent, hull)| hull.end > extent.end)
    };
    let anchored = plan.logs.iter().enumerate().filter_map(|(place, log)| {
        let anchor = snapshot.anchor(log.id.partition)?;
        Some(((place, still_there(log, anchor.offset)?), anchor.hash))
    });
    let (ranges, hashes): (Vec<_>, Vec<u64>) = anchored.unzip();
    // A record that does not decode is masked whole, and differently once it does. Compaction may take any record.
    let has_undecodable = snapshot.segments().iter().flat_map(|it| &it.spans).any(|span| span.undecodable.is_some());
    let look = |record: &RecordRef| (record_hash(record), record.stand_in.is_some() && has_undecodable);
    plan.logs.iter().any(is_shorter)
        || scanner.firsts(ranges, look).into_iter().zip(hashes).any(|found| match found {
            (Ok(Some((now, is_unsure))), then) => now != then && !is_unsure,
            (Ok(None), _) => !may_be_compacted && !snapshot.state().compacted,
            (Err(_), _) => false,
        })
}

/// The segments with a record that did not decode and now does, as after an outage of the registry.
pub fn decodable_now(scanner: &mut Scanner, snapshot: &Snapshot, decoder: &Decoder) -> Vec<u64> {
    let plan = scanner.plan();
    let suspects = |log: &Log| -> Vec<(u64, Range<i64>)> {
        let suspect = |Piece { segment, span }| Some((segment.id, still_there(log, span.undecodable?)?));
        snapshot.pieces(log.id.partition).filter_map(suspect).collect()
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
        let verdicts = ids.into_iter().zip(scanner.firsts(ranges, decodes));
        found.extend(verdicts.filter(|(_, verdict)| *verdict == Ok(Some(true))).map(|(id, _)| id));
    }
}
