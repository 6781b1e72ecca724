//! Reads dead letters as Kafka holds them. Their bytes go to the producer and nowhere else, so no mask applies.

use std::sync::Arc;
use std::time::Duration;

use xxhash_rust::xxh3::Xxh3;

use super::LetterOffset;
use crate::kafka::batch::{Batch, Decompressor};
use crate::kafka::change::OutgoingRecord;
use crate::kafka::fetch::{Delivery, OffsetRanges, RangeReader, ReadError};
use crate::model::dead_letter::{added_headers, is_retry_header};
use crate::model::{Problem, Record, RecordRef, time};
use crate::records::{GapCause, PlannedLog, Records, Selection};

const POLL: Duration = Duration::from_secs(1);

/// Tells a dead letter from another at the same offset, in a log that was cut or a topic that was made again.
pub type Fingerprint = u64;

/// Reads the unmasked records of one dead-letter topic.
pub struct DeadLetterReader {
    pub records: Records,
    pub topic: Arc<str>,
}

impl DeadLetterReader {
    /// Hands over each of the sorted `spots` that is still there, with its place among them, while `take` gives `true`.
    pub fn fetch(
        &self,
        spots: &[LetterOffset],
        mut take: impl FnMut(usize, &RecordRef, Fingerprint) -> bool,
    ) -> Result<(), Problem> {
        let selection = Selection { topics: vec![self.topic.to_string()], ..Selection::default() };
        let plan = self.records.runtime.block_on(self.records.plan_after_elections(&selection, &Default::default()))?;
        let mut reader = self.records.range_reader(&plan, self.records.read_limits());
        for (place, log) in plan.logs.iter().enumerate() {
            let mut take = |record: &RecordRef, fingerprint| {
                spots.binary_search(&(record.partition, record.offset)).map_or(true, |at| take(at, record, fingerprint))
            };
            let offsets: Vec<i64> = spots.iter().filter(|spot| spot.0 == log.id.partition).map(|spot| spot.1).collect();
            let read = read_log(&mut reader, (place, log), &offsets, &mut take).map_err(|gap_cause| {
                let cause = format!("{} p{} cannot be read: {}", self.topic, log.id.partition, gap_cause.detail);
                Problem::new(gap_cause.reason.error_code(), cause, "Run it again; it goes on where it stopped.")
            });
            if !read? {
                break;
            }
        }
        Ok(())
    }

    pub fn fetch_all(&self, spots: &[LetterOffset], strip: bool) -> Result<Vec<OutgoingRecord>, Problem> {
        let mut records = Vec::new();
        self.fetch(spots, |_, record, _| {
            records.push(outgoing(record, strip, time::now_ms()));
            true
        })?;
        Ok(records)
    }
}

/// Says whether `take` wants more.
fn read_log(
    reader: &mut RangeReader,
    (place, log): (usize, &PlannedLog),
    offsets: &[i64],
    take: &mut impl FnMut(&RecordRef, Fingerprint) -> bool,
) -> Result<bool, GapCause> {
    if offsets.is_empty() {
        return Ok(true);
    }
    let extent = log.extent.clone()?;
    let wanted_from = |start: i64| -> OffsetRanges {
        let held = &offsets
            [offsets.partition_point(|&at| at < start)..offsets.partition_point(|&at| at < extent.end.max(start))];
        held.chunk_by(|earlier, later| earlier + 1 == *later).map(|run| run[0]..run[run.len() - 1] + 1).collect()
    };
    reader.open(place, wanted_from(extent.start));
    let mut decompressor = Decompressor::default();
    loop {
        let (delivered, batches) = match reader.next(POLL).map(|(_, delivery)| delivery) {
            None => continue,
            Some(Delivery::Batches(delivered, batches)) => (delivered, batches),
            Some(Delivery::Damaged(damaged, _)) if wanted_from(0).within(damaged.clone()).next().is_none() => continue,
            Some(Delivery::Damaged(_, error)) => return Err(GapCause::damaged(error)),
            Some(Delivery::End(Ok(()))) => return Ok(true),
            Some(Delivery::End(Err(ReadError::Failed(fault)))) => return Err(fault.into()),
            Some(Delivery::End(Err(ReadError::Expired { start }))) => {
                reader.open(place, wanted_from(start));
                continue;
            }
        };
        for verified in &batches {
            decompressor.clear();
            let batch = verified.batch().map_err(GapCause::damaged)?;
            let records = decompressor.records(batch).map_err(GapCause::damaged)?;
            for stored in records.iter().filter(|stored| delivered.contains(&stored.offset)) {
                let record = stored.view(&log.id.topic, log.id.partition);
                if !take(&record, fingerprint(batch, &record)) {
                    return Ok(false);
                }
            }
        }
    }
}

/// The leader epoch and the producer's id tell apart even two letters of the same content.
fn fingerprint(batch: Batch, record: &RecordRef) -> Fingerprint {
    let mut hash = Xxh3::new();
    for number in [batch.leader_epoch().map(i64::from), batch.producer_id(), record.millis()] {
        hash.update(&number.unwrap_or(-1).to_be_bytes());
    }
    let headers = record.headers().flat_map(|(name, value)| [Some(name), value]);
    for part in [record.key, record.value].into_iter().chain(headers) {
        hash.update(&part.map_or(-1, |bytes| bytes.len() as i64).to_be_bytes());
        hash.update(part.unwrap_or_default());
    }
    hash.digest()
}

/// A negative time stands for the moment of sending.
pub fn outgoing(record: &RecordRef, strip: bool, millis: i64) -> OutgoingRecord {
    let mut record = record.to_record();
    remove_headers(&mut record, strip);
    OutgoingRecord::new(record.key.as_deref(), record.value.as_deref(), &record.headers, millis)
}

pub fn remove_headers(record: &mut Record, strip: bool) {
    let is_added = added_headers(&record.view());
    record.headers.retain(|header| !(is_retry_header(&header.name) || strip && is_added(&header.name)));
}
