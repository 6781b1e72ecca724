//! What the headers of stored record batches say, and how large their records were before compression.

pub use crate::kafka::batch::Codec;
use crate::kafka::batch::{Batch, Decompressor, HEADER_BYTES};

/// For one reply.
const MOST_INFLATED_BYTES: usize = 64_000_000;

/// One that a producer wrote: neither a transaction's marker nor what compaction has emptied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchSummary {
    pub records: u32,
    /// With its header, as `batch.size` and `max.message.bytes` count.
    pub bytes: u64,
    pub codec: Codec,
    /// Of its records before compression. `None` if they do not inflate, or only past the limit.
    pub inflated: Option<u64>,
    pub idempotent: bool,
    pub transactional: bool,
}

impl BatchSummary {
    /// Of its records as stored.
    pub fn payload(&self) -> u64 {
        self.bytes.saturating_sub(HEADER_BYTES as u64)
    }
}

/// Stops at a batch that is cut short, as the last of a reply may be. Formats before Kafka 0.11 are passed over.
pub fn parse(log: &[u8]) -> Vec<BatchSummary> {
    let mut decompressor = Decompressor::with_limit(MOST_INFLATED_BYTES);
    let describe = |batch: Batch| {
        let records = u32::try_from(batch.record_count()).ok().filter(|&records| records > 0)?;
        Some(BatchSummary {
            records,
            bytes: batch.bytes().len() as u64,
            codec: batch.codec(),
            inflated: decompressor.decompress(batch).ok().map(|body| decompressor.bytes(&body).len() as u64),
            idempotent: batch.producer_id().is_some(),
            transactional: batch.is_transactional(),
        })
    };
    Batch::all_in(log)
        .flatten()
        .filter(|batch| !batch.is_legacy() && !batch.is_control())
        .filter_map(describe)
        .collect()
}
