//! The records in a fetch's bytes.

use bytes::Bytes;

use super::log::Entry;
use crate::kafka::batch::{Batch, BatchError, Decompressor, StoredRecord};

/// For one reply. klane's producer compresses only a batch that the broker found too large.
const MOST_INFLATED_BYTES: usize = 4 << 20;

/// Those from `from` on, and where to read next. A batch that klane cannot have written is one entry with no key.
pub fn entries(log: Bytes, from: i64) -> (Vec<Entry>, i64) {
    let mut entries = Vec::new();
    let mut next = from;
    let mut decompressor = Decompressor::with_limit(MOST_INFLATED_BYTES);
    for batch in Batch::all_in(&log) {
        let keyless = Entry { offset: next, key: None, value: None };
        let batch = batch.and_then(Batch::verify);
        next = batch.map_or(next.saturating_add(1), |batch| next.max(batch.end_offset()));
        entries.extend(batch.and_then(|batch| records(batch, &mut decompressor)).unwrap_or_else(|_| vec![keyless]));
    }
    entries.retain(|entry| (from..next).contains(&entry.offset));
    (entries, next)
}

fn records(batch: Batch, decompressor: &mut Decompressor) -> Result<Vec<Entry>, BatchError> {
    if batch.is_control() || batch.is_legacy() {
        return Err(BatchError::Header);
    }
    let copy = |bytes: Option<&[u8]>| bytes.map(Bytes::copy_from_slice);
    let entry =
        |record: StoredRecord| Entry { offset: record.offset, key: copy(record.key), value: copy(record.value) };
    Ok(decompressor.records(batch)?.into_iter().map(entry).collect())
}
