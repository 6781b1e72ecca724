//! Stored batches as they are, and how long a broker takes to answer.

use std::time::{Duration, Instant};

use bytes::Bytes;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::{ApiVersionsRequest, FetchRequest};

use super::metadata::topic_name;
use super::routing::unanswered;
use super::{Client, PartitionRef, call};
use crate::kafka::KafkaError;
use crate::kafka::batch::{Batch, Decompressor};

fn throttle(millis: i32) -> Duration {
    Duration::from_millis(millis.try_into().unwrap_or(0))
}

impl Client {
    /// The log's bytes from the batch that holds `offset`, and how long a quota holds this client back.
    /// The first batch comes whole whatever its size (KIP-74), and the last may be cut short.
    /// With nothing to send yet, the broker takes up to `wait`.
    pub async fn stored_bytes(
        &self,
        of: &PartitionRef,
        offset: i64,
        most: i32,
        wait: Duration,
    ) -> Result<(Bytes, Duration), KafkaError> {
        self.stored_bytes_and_end(of, offset, most, wait).await.map(|(bytes, throttle, _)| (bytes, throttle))
    }

    /// The same, and the high watermark unless a quota withheld the reply.
    pub async fn stored_bytes_and_end(
        &self,
        of: &PartitionRef,
        offset: i64,
        most: i32,
        wait: Duration,
    ) -> Result<(Bytes, Duration, Option<i64>), KafkaError> {
        // With one partition, and before version 12, the records end the reply: only there may a field pass 2 MB.
        let request = call(4..=11, |_| {
            let partition = FetchPartition::default().with_partition(of.partition).with_fetch_offset(offset);
            let topic = FetchTopic::default()
                .with_topic(topic_name(&of.topic))
                .with_partitions(vec![partition.with_partition_max_bytes(most)]);
            FetchRequest::default()
                .with_min_bytes(1)
                .with_max_wait_ms(wait.as_millis() as i32)
                .with_max_bytes(most)
                .with_topics(vec![topic])
        });
        let reply = self.ask_broker(of.leader.ok_or(KafkaError::NoLeader)?, &request).await?;
        KafkaError::check(reply.error_code)?;
        let throttle = throttle(reply.throttle_time_ms);
        let Some(partition) = reply.responses.into_iter().flat_map(|topic| topic.partitions).next() else {
            // A throttled fetch is answered with nothing (KIP-219).
            return if throttle.is_zero() { unanswered() } else { Ok((Bytes::new(), throttle, None)) };
        };
        KafkaError::check(partition.error_code)?;
        Ok((partition.records.unwrap_or_default(), throttle, Some(partition.high_watermark)))
    }

    /// Of the first record from this offset on, if the batch there can be read.
    pub async fn timestamp_at(&self, of: &PartitionRef, offset: i64) -> Option<i64> {
        let (log, _) = self.stored_bytes(of, offset, 1, Duration::ZERO).await.ok()?;
        let batch = Batch::all_in(&log).next()?.and_then(Batch::verify).ok()?;
        let mut decompressor = Decompressor::default();
        Some(decompressor.records(batch).ok()?.iter().find(|record| record.offset >= offset)?.timestamp?.millis)
    }

    /// Times a request that needs no rights and no disk, yet passes the queues and threads that a produce request
    /// does. The time includes connecting, if no connection was open. It comes with the throttle time.
    pub async fn round_trip(&self, broker: i32) -> Result<(Duration, Duration), KafkaError> {
        let began = Instant::now();
        let reply = self.ask_broker(broker, &call(2..=2, |_| ApiVersionsRequest::default())).await?;
        KafkaError::check(reply.error_code)?;
        Ok((began.elapsed(), throttle(reply.throttle_time_ms)))
    }
}
