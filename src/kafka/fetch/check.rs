//! Which batches of a reply may be read: those that are whole, undamaged and not aborted.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use bytes::{Buf, Bytes};

use super::sizing::Density;
use crate::kafka::batch::{Batch, BatchError};
use crate::kafka::client::LogBytes;

/// A batch whose checksum is right, and the offsets that it stands for.
#[derive(Clone, Debug)]
pub struct VerifiedBatch {
    pub offsets: Range<i64>,
    bytes: Bytes,
}

impl VerifiedBatch {
    pub fn batch(&self) -> Result<Batch<'_>, BatchError> {
        Batch::split_first(&self.bytes).map_or(Err(BatchError::Header), |(batch, _)| batch)
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// The sound batches of one partition's reply, up to any damage.
#[derive(Debug)]
pub struct CheckedBatches {
    /// With neither markers nor aborted batches.
    pub batches: Vec<VerifiedBatch>,
    /// Every record from the fetch's offset up to this one is among them.
    pub reached: i64,
    /// What is wrong at `reached`, and the offset from which to fetch again.
    pub damage: Option<(BatchError, i64)>,
    pub density: Option<Density>,
}

/// `leads_reply` says that the broker had to send the first batch whole.
///
/// It stops at damage. That batch may be a transaction's marker, so only a new fetch can tell what is aborted after it.
pub fn check(mut log: LogBytes, from: i64, leads_reply: bool) -> CheckedBatches {
    let mut checked = CheckedBatches { batches: Vec::new(), reached: from, damage: None, density: None };
    log.aborted.sort_unstable_by_key(|&(first_offset, _)| Reverse(first_offset));
    let mut aborting = HashSet::new();
    let mut rest = &log.batches[..];
    let mut start = None;
    let mut largest = 0;
    while let Some((batch, after)) = Batch::split_first(rest) {
        let position = BatchPosition { reached: checked.reached, is_first: start.is_none(), after };
        let batch = match batch.and_then(Batch::verify).and_then(|batch| position.admit(batch, log.high_watermark)) {
            Ok(batch) => batch,
            Err(error) => {
                checked.damage = Some((error, position.end_of_damage(batch.ok())));
                break;
            }
        };
        let offsets = batch.first_offset().unwrap_or(checked.reached)..batch.end_offset();
        while let Some((_, producer)) = log.aborted.pop_if(|(first_offset, _)| *first_offset < offsets.end) {
            aborting.insert(producer);
        }
        start.get_or_insert(offsets.start);
        largest = largest.max(batch.bytes().len());
        (checked.reached, rest) = (offsets.end, after);
        let producer = batch.producer_id().filter(|_| batch.is_transactional() || batch.is_control());
        if batch.is_control() {
            producer.map(|producer| aborting.remove(&producer));
        } else if batch.record_count() != 0 && producer.is_none_or(|producer| !aborting.contains(&producer)) {
            checked.batches.push(VerifiedBatch { offsets, bytes: log.batches.slice_ref(batch.bytes()) });
        }
    }
    match start {
        Some(start) => {
            let bytes = log.batches.len() - rest.len();
            checked.density = Some(Density::new(bytes, checked.reached.abs_diff(start), largest));
        }
        None if leads_reply && !rest.is_empty() => {
            checked.damage.get_or_insert((BatchError::Header, from.saturating_add(1)));
        }
        None => {}
    }
    checked
}

/// Where a batch lies among the others of its reply.
struct BatchPosition<'a> {
    reached: i64,
    is_first: bool,
    after: &'a [u8],
}

impl BatchPosition<'_> {
    /// No checksum covers a batch's offset, so it is held against those of its neighbours.
    fn admit<'b>(&self, batch: Batch<'b>, high_watermark: i64) -> Result<Batch<'b>, BatchError> {
        let first = batch.first_offset().unwrap_or(self.reached);
        let end = batch.end_offset();
        let next = self.after.get(..8).map(|mut next| next.get_i64());
        let is_early = end <= self.reached || first < if self.is_first { 0 } else { self.reached };
        let overlaps_next = next.is_some_and(|next| (self.reached..end).contains(&next));
        let is_late = first > self.reached && end > high_watermark || first != self.reached && overlaps_next;
        if is_early || is_late { Err(BatchError::Header) } else { Ok(batch) }
    }

    /// Where the next batch starts or, if the reply lacks it, the least that the damaged one can span.
    fn end_of_damage(&self, damaged: Option<Batch>) -> i64 {
        let next = Batch::all_in(self.after).next().and_then(|next| next.and_then(Batch::verify).ok()?.first_offset());
        let guess = || {
            let (first, count) = damaged.and_then(|batch| Some((batch.first_offset()?, batch.record_count())))?;
            Some(damaged?.end_offset().min(first.min(self.reached).saturating_add(count.into())))
        };
        next.or_else(guess).unwrap_or(0).max(self.reached.saturating_add(1))
    }
}
