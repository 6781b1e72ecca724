//! Batches that a user has produced to a partition, between the shop's own records.

use bytes::Bytes;
use parking_lot::RwLock;

use crate::kafka::batch::{self, BatchIdentity};

/// A batch that a user produced.
#[derive(Clone)]
pub struct ProducedBatch {
    pub first: i64,
    pub count: i64,
    /// Just before it came, so that it is part of the log at once.
    pub time: i64,
    /// As it came, but for its offset.
    pub bytes: Bytes,
    identity: Option<BatchIdentity>,
    /// How many records were added before it.
    earlier: i64,
}

/// The batches that users have produced to one partition.
#[derive(Default)]
pub struct ProducedBatches(RwLock<Vec<ProducedBatch>>);

impl ProducedBatches {
    fn last_where(&self, holds: impl Fn(&ProducedBatch) -> bool) -> Option<ProducedBatch> {
        let batches = self.0.read();
        batches[..batches.partition_point(holds)].last().cloned()
    }

    pub fn count_before(&self, time: i64) -> i64 {
        self.last_where(|batch| batch.time < time).map_or(0, |batch| batch.earlier + batch.count)
    }

    /// The batch that holds the offset, or else which of the shop's own records is there.
    pub fn locate(&self, offset: i64) -> Result<ProducedBatch, i64> {
        match self.last_where(|batch| batch.first <= offset) {
            Some(batch) if offset < batch.first + batch.count => Ok(batch),
            other => Err(offset - other.map_or(0, |batch| batch.earlier + batch.count)),
        }
    }

    /// Gives its first offset, or `None` if it is no batch. `clock` gives the time, and the shop's records before it.
    pub fn push(&self, bytes: &[u8], clock: impl FnOnce() -> (i64, i64)) -> Option<i64> {
        let batch = batch::Batch::split_first(bytes)?.0.ok()?;
        let count = i64::from(batch.record_count());
        let identity = batch.identity();
        let mut batches = self.0.write();
        let is_repeat = |batch: &&ProducedBatch| identity.is_some() && batch.identity == identity;
        if let Some(repeated) = batches.iter().rfind(is_repeat) {
            return Some(repeated.first);
        }
        // Under the lock, so that no reader has seen a later end.
        let (now, made) = clock();
        let earlier = batches.last().map_or(0, |batch| batch.earlier + batch.count);
        let first = made + earlier;
        let bytes = [&first.to_be_bytes(), &bytes[8..]].concat().into();
        (count > 0)
            .then(|| batches.push(ProducedBatch { first, count, time: now - 1, bytes, identity, earlier }))
            .map(|()| first)
    }
}
