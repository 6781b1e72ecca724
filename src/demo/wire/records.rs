//! ListOffsets and Fetch.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
use kafka_protocol::messages::{FetchRequest, FetchResponse, ListOffsetsRequest, ListOffsetsResponse};
use kafka_protocol::records::{
    Compression, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};

use super::Hangup;
use super::cluster::{Broker, TICK};
use crate::demo::shop::{Event, Partition};

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const GREATEST_TIMESTAMP: i64 = -3;

/// Records are made on demand, so a small reply is a quick one.
const MAX_FETCH_BYTES: i32 = 512 * 1024;
const MAX_WAIT_MS: i32 = 30_000;
/// The records of a partition within each such span are one batch.
const BATCH_MS: i64 = 100;
const BATCH_HEADER_BYTES: usize = 61;
/// At least what the lengths and deltas of a record, and of a header, take.
const RECORD_OVERHEAD: usize = 24;
const HEADER_OVERHEAD: usize = 4;

/// The shop has no transactions, so both isolation levels see the same end.
pub fn list_offsets(broker: &Broker, request: ListOffsetsRequest) -> ListOffsetsResponse {
    let now = broker.cluster.now();
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|wanted| list_offset(broker, &topic.name, wanted, now)).collect();
        ListOffsetsTopicResponse::default().with_partitions(partitions).with_name(topic.name)
    });
    ListOffsetsResponse::default().with_topics(topics.collect())
}

fn list_offset(broker: &Broker, topic: &str, wanted: &ListOffsetsPartition, now: i64) -> ListOffsetsPartitionResponse {
    let reply = ListOffsetsPartitionResponse::default().with_partition_index(wanted.partition_index);
    let log = match broker.led_partition(topic, wanted.partition_index) {
        Ok(log) => log,
        Err(error) => return reply.with_error_code(error.code()),
    };
    let found = match wanted.timestamp {
        LATEST => return reply.with_offset(log.offsets(now).end),
        EARLIEST => return reply.with_offset(log.offsets(now).start),
        GREATEST_TIMESTAMP => log.offsets(now).next_back(),
        time => log.seek(time, now),
    };
    match found {
        Some(offset) => reply.with_offset(offset).with_timestamp(log.timestamp(offset)),
        None => reply,
    }
}

pub async fn fetch(broker: &Broker, request: FetchRequest) -> Result<FetchResponse, Hangup> {
    tokio::time::sleep(wait(broker, &request)).await;
    let broker = broker.clone();
    // Making the records takes milliseconds, and the runtime is shared with the front end.
    tokio::task::spawn_blocking(move || read(&broker, request)).await?
}

/// The long poll. The future is known, so this is simply the time until there is something to say.
pub fn wait(broker: &Broker, request: &FetchRequest) -> Duration {
    let now = broker.cluster.now();
    let mut wait = if request.min_bytes > 0 { request.max_wait_ms.clamp(0, MAX_WAIT_MS).into() } else { 0 };
    for topic in &request.topics {
        for wanted in &topic.partitions {
            wait = match broker.led_partition(&topic.topic, wanted.partition) {
                Ok(log) if wanted.fetch_offset == log.end_at(now) => {
                    wait.min(log.timestamp(wanted.fetch_offset) + TICK - now)
                }
                _ => return Duration::ZERO,
            };
        }
    }
    Duration::from_millis(wait.unsigned_abs())
}

struct Budget {
    /// What is left for the whole reply.
    bytes: usize,
    /// One partition's part of it, so that none starves.
    share: usize,
    /// KIP-74: the first record is sent whatever its size, so that a reader always advances.
    first: bool,
}

fn read(broker: &Broker, request: FetchRequest) -> Result<FetchResponse, Hangup> {
    let now = broker.cluster.now();
    let bytes = request.max_bytes.clamp(0, MAX_FETCH_BYTES) as usize;
    let partitions: usize = request.topics.iter().map(|topic| topic.partitions.len()).sum();
    let mut budget = Budget { bytes, share: bytes / partitions.max(1), first: true };
    let mut topics = Vec::new();
    for topic in request.topics {
        let mut partitions = Vec::new();
        for wanted in &topic.partitions {
            let data = match broker.led_partition(&topic.topic, wanted.partition) {
                Ok(log) => read_partition(log, wanted, now, &mut budget)?,
                Err(error) => refusal(error),
            };
            partitions.push(data.with_partition_index(wanted.partition));
        }
        topics.push(FetchableTopicResponse::default().with_topic(topic.topic).with_partitions(partitions));
    }
    Ok(FetchResponse::default().with_responses(topics))
}

fn refusal(error: ResponseError) -> PartitionData {
    PartitionData::default().with_error_code(error.code()).with_high_watermark(-1)
}

fn read_partition(
    log: Partition<'_>,
    wanted: &FetchPartition,
    now: i64,
    budget: &mut Budget,
) -> Result<PartitionData, Hangup> {
    let held = log.offsets(now);
    if !(held.start..=held.end).contains(&wanted.fetch_offset) {
        return Ok(refusal(ResponseError::OffsetOutOfRange));
    }
    let limit = budget.bytes.min(budget.share).min(wanted.partition_max_bytes.max(0) as usize);
    let mut records = Vec::<Record>::new();
    let mut size = 0;
    let mut sequence_base = wanted.fetch_offset;
    let mut last = None;
    for offset in log.surviving(wanted.fetch_offset..held.end) {
        // A user's batch goes as it came, and the next fetch goes on after it.
        if let Some(produced) = log.produced(offset) {
            let fits = std::mem::take(&mut budget.first) || size + produced.bytes.len() <= limit;
            last = fits.then_some(produced.bytes);
            break;
        }
        let event = log.event(offset);
        let timestamp = log.timestamp(offset);
        if records.last().is_none_or(|last| last.timestamp / BATCH_MS != timestamp / BATCH_MS) {
            (sequence_base, size) = (offset, size + BATCH_HEADER_BYTES);
        }
        size += size_bound(&event);
        if !std::mem::take(&mut budget.first) && size > limit {
            break;
        }
        records.push(record(event, offset, timestamp, sequence_base));
    }
    let mut batch = BytesMut::with_capacity(size);
    let options = RecordEncodeOptions { version: 2, compression: Compression::None };
    RecordBatchEncoder::encode(&mut batch, &records, &options)?;
    batch.extend(last);
    budget.bytes = budget.bytes.saturating_sub(batch.len());
    Ok(PartitionData::default()
        .with_log_start_offset(held.start)
        .with_high_watermark(held.end)
        .with_last_stable_offset(held.end)
        .with_records(Some(batch.freeze())))
}

fn size_bound(event: &Event) -> usize {
    let headers: usize = event.headers.iter().map(|(name, value)| HEADER_OVERHEAD + name.len() + value.len()).sum();
    RECORD_OVERHEAD + event.key.len() + event.value.as_ref().map_or(0, Vec::len) + headers
}

fn record(event: Event, offset: i64, timestamp: i64, base_offset: i64) -> Record {
    Record {
        offset,
        timestamp,
        timestamp_type: TimestampType::Creation,
        key: Some(event.key.into()),
        value: event.value.map(Bytes::from),
        headers: event.headers.into_iter().map(|(name, value)| (name.into(), Some(value.into()))).collect(),
        // The encoder starts a new batch wherever sequences and offsets fall out of step.
        sequence: (offset - base_offset) as i32,
        producer_id: NO_PRODUCER_ID,
        producer_epoch: NO_PRODUCER_EPOCH,
        partition_leader_epoch: 0,
        transactional: false,
        control: false,
        delete_horizon: false,
    }
}
