//! The newest batches of a partition, within a budget of bytes.

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;

use super::batches::{self, BatchSummary};
use crate::kafka::{Client, KafkaError, PartitionRef};

pub const MAX_PARTITIONS: usize = 16;
/// For a topic. A batch larger than its partition's share is still read whole.
pub const BUDGET_BYTES: usize = 2 << 20;
/// How many batches like the last to go back, at most.
const REACH_BATCHES: u64 = 200;

/// The newest batches of one partition.
#[derive(Default)]
pub struct BatchSample {
    pub batches: Vec<BatchSummary>,
    pub throttle: Duration,
}

/// The last batch tells how far back the budget reaches.
pub async fn newest(
    client: &Client,
    partition: &PartitionRef,
    held: Range<i64>,
    budget: usize,
) -> Result<BatchSample, KafkaError> {
    let (log, throttle) = client.stored_bytes(partition, held.end - 1, 1, Duration::ZERO).await?;
    let last = BatchSample { batches: parse(log).await, throttle };
    let reach = match last.batches.last() {
        // Asking again would only wait for the quota, and use more of it.
        _ if !throttle.is_zero() => return Ok(last),
        Some(batch) if batch.bytes >= budget as u64 => return Ok(last),
        Some(batch) => u64::from(batch.records) * (budget as u64 / batch.bytes).min(REACH_BATCHES),
        None => REACH_BATCHES,
    };
    let from = held.end.saturating_sub_unsigned(reach).max(held.start);
    let (log, throttle) = match client.stored_bytes(partition, from, budget as i32, Duration::ZERO).await {
        // Retention has moved the start since it was read.
        Err(KafkaError::Refused(kafka_protocol::ResponseError::OffsetOutOfRange)) => return Ok(last),
        outcome => outcome?,
    };
    let batches = parse(log).await;
    Ok(BatchSample { batches: if batches.is_empty() { last.batches } else { batches }, throttle })
}

/// Inflating takes too long for a thread of the runtime.
async fn parse(log: Bytes) -> Vec<BatchSummary> {
    tokio::task::spawn_blocking(move || batches::parse(&log)).await.unwrap_or_default()
}
