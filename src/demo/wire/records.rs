//! ListOffsets and Fetch.

use std::time::Duration;

use bytes::BytesMut;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
use kafka_protocol::messages::{FetchRequest, FetchResponse, ListOffsetsRequest, ListOffsetsResponse};

use super::ConnectionError;
use super::cluster::{Broker, TICK};
use crate::demo::shop::{Event, Partition};
use crate::kafka::batch::{self, BatchOptions, HEADER_BYTES, OutgoingRecord};
use crate::model::Header;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const GREATEST_TIMESTAMP: i64 = -3;

/// Records are made on demand, so a small reply is a quick one.
const MAX_FETCH_BYTES: i32 = 512 * 1024;
const MAX_WAIT_MS: i32 = 30_000;
/// The records of a partition within each such span are one batch.
const BATCH_MS: i64 = 100;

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

pub async fn fetch(broker: &Broker, request: FetchRequest) -> Result<FetchResponse, ConnectionError> {
    tokio::time::sleep(wait(broker, &request)).await;
    let broker = broker.clone();
    // Making the records takes milliseconds, and the runtime is shared with the front end.
    Ok(tokio::task::spawn_blocking(move || read(&broker, request)).await?)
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

fn read(broker: &Broker, request: FetchRequest) -> FetchResponse {
    let now = broker.cluster.now();
    let bytes = request.max_bytes.clamp(0, MAX_FETCH_BYTES) as usize;
    let partitions: usize = request.topics.iter().map(|topic| topic.partitions.len()).sum();
    let mut budget = Budget { bytes, share: bytes / partitions.max(1), first: true };
    let mut topics = Vec::new();
    for topic in request.topics {
        let mut partitions = Vec::new();
        for wanted in &topic.partitions {
            let data = match broker.led_partition(&topic.topic, wanted.partition) {
                Ok(log) => read_partition(log, wanted, now, &mut budget),
                Err(error) => refusal(error),
            };
            partitions.push(data.with_partition_index(wanted.partition));
        }
        topics.push(FetchableTopicResponse::default().with_topic(topic.topic).with_partitions(partitions));
    }
    FetchResponse::default().with_responses(topics)
}

fn refusal(error: ResponseError) -> PartitionData {
    PartitionData::default().with_error_code(error.code()).with_high_watermark(-1)
}

fn read_partition(log: Partition<'_>, wanted: &FetchPartition, now: i64, budget: &mut Budget) -> PartitionData {
    let held = log.offsets(now);
    if !(held.start..=held.end).contains(&wanted.fetch_offset) {
        return refusal(ResponseError::OffsetOutOfRange);
    }
    let limit = budget.bytes.min(budget.share).min(wanted.partition_max_bytes.max(0) as usize);
    let mut records = Vec::<(i64, OutgoingRecord)>::new();
    let mut size = 0;
    let mut last = None;
    for offset in log.surviving(wanted.fetch_offset..held.end) {
        // A user's batch goes as it came, and the next fetch goes on after it.
        if let Some(produced) = log.produced(offset) {
            let fits = std::mem::take(&mut budget.first) || size + produced.bytes.len() <= limit;
            last = fits.then_some(produced.bytes);
            break;
        }
        let record = record(log.event(offset), log.timestamp(offset));
        if !records.last().is_some_and(|(_, previous)| share_a_batch(previous, &record)) {
            size += HEADER_BYTES;
        }
        size += record.size();
        if !std::mem::take(&mut budget.first) && size > limit {
            break;
        }
        records.push((offset, record));
    }
    let mut batches = BytesMut::with_capacity(size);
    let records = Vec::from_iter(records.iter().map(|(offset, record)| (*offset, record)));
    for records in records.chunk_by(|(_, previous), (_, record)| share_a_batch(previous, record)) {
        batches.extend_from_slice(&batch::encode(
            records,
            BatchOptions { leader_epoch: Some(0), ..BatchOptions::default() },
        ));
    }
    batches.extend(last);
    budget.bytes = budget.bytes.saturating_sub(batches.len());
    PartitionData::default()
        .with_log_start_offset(held.start)
        .with_high_watermark(held.end)
        .with_last_stable_offset(held.end)
        .with_records(Some(batches.freeze()))
}

fn share_a_batch(previous: &OutgoingRecord, record: &OutgoingRecord) -> bool {
    previous.millis / BATCH_MS == record.millis / BATCH_MS
}

fn record(event: Event, millis: i64) -> OutgoingRecord {
    let header = |(name, value): (&str, _)| Header { name: name.into(), value: Some(value) };
    let headers = Vec::from_iter(event.headers.into_iter().map(header));
    OutgoingRecord::new(Some(event.key.as_bytes()), event.value.as_deref(), &headers, millis)
}
