//! Fetch requests, several of which are sent ahead on one connection, and their replies, which are never copied.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::FetchRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::protocol::StrBytes;
use tokio::time::Instant;

use super::Client;
use super::connection::Connection;
use super::metadata::topic_name;
use crate::config::Isolation;
use crate::kafka::KafkaError;

/// For all reads together. They come on top of those for the cluster's state.
pub const FETCH_CONNECTIONS_PER_BROKER: usize = 8;
/// Later versions add nothing that a reader with no session needs.
const VERSIONS: std::ops::RangeInclusive<i16> = 4..=11;

/// One partition's part of a request.
#[derive(Clone, Debug)]
pub struct PartitionFetch {
    pub topic: Arc<str>,
    pub partition: i32,
    /// With it, a broker refuses the fetch once there has been an election.
    pub leader_epoch: Option<i32>,
    pub offset: i64,
    /// The first batch of a reply comes whole whatever this says (KIP-74). The last may be cut short.
    pub max_bytes: usize,
}

/// One fetch request to one broker.
#[derive(Clone, Debug)]
pub struct Fetch {
    /// None may repeat.
    pub partitions: Vec<PartitionFetch>,
    pub isolation: Isolation,
    /// How long the broker may take if it has nothing at hand.
    pub wait: Duration,
    /// Lets the leader name a replica in `client.rack` (KIP-392).
    pub prefers_near_replica: bool,
}

/// A broker's reply to a [`Fetch`].
pub struct FetchReply {
    /// A throttled fetch is answered with no partitions (KIP-219).
    pub throttle: Duration,
    pub partitions: Vec<PartitionReply>,
}

pub struct PartitionReply {
    pub topic: Bytes,
    pub partition: i32,
    pub outcome: Result<LogBytes, KafkaError>,
}

/// A stretch of one log as the broker sent it.
#[derive(Clone, Debug, Default)]
pub struct LogBytes {
    pub batches: Bytes,
    pub high_watermark: i64,
    /// The first offset and the producer of each aborted transaction that reaches into these batches.
    pub aborted: Vec<(i64, i64)>,
    /// The broker to ask instead.
    pub near_replica: Option<i32>,
}

impl Client {
    /// Hands over the replies in order. It fails if the broker says nothing for `silence` beyond a fetch's own wait.
    pub async fn fetch(
        &self,
        broker: i32,
        fetches: &[Fetch],
        silence: Duration,
        mut receive: impl FnMut(FetchReply),
    ) -> Result<(), KafkaError> {
        let target = self.target(broker)?;
        let places = self.state().line(&target.address).fetch_places.clone();
        let _place = places.acquire().await;
        let throttled_until = self.state().line(&target.address).throttled_until;
        if let Some(until) = throttled_until {
            tokio::time::sleep_until(until).await;
        }
        let fetching = async {
            let mut connection = match self.idle_connection(&target) {
                Some(connection) => connection,
                None => {
                    let opening = tokio::time::timeout(self.timeout, self.open(&target));
                    let mut connection = opening.await.map_err(|_| target.silent())??;
                    connection.is_for_fetching = true;
                    connection
                }
            };
            let version = connection.version::<FetchRequest>(&VERSIONS)?;
            fetches.iter().try_for_each(|fetch| connection.queue(version, &self.fetch_request(fetch, version)))?;
            for fetch in fetches {
                let reply = receive_fetch(&mut connection, version, silence + fetch.wait).await?;
                let until = (!reply.throttle.is_zero()).then(|| Instant::now() + reply.throttle);
                receive(reply);
                // The broker mutes this connection meanwhile, so no lane may be given it.
                if let Some(until) = until {
                    self.state().line(&target.address).throttled_until = Some(until);
                    tokio::time::sleep_until(until).await;
                }
            }
            self.keep(connection);
            Ok(())
        };
        fetching.await.map_err(|error: KafkaError| {
            self.forget_connections(&target.address);
            error.of_known_broker()
        })
    }

    /// Of the idle connections that reads have opened, keeps at most this many, and only those used within `ttl`.
    pub fn close_idle_fetch_connections(&self, mut most: usize, ttl: Duration) {
        let mut is_kept = |connection: &Connection| {
            let has_place = most > 0 && connection.last_used.elapsed() < ttl;
            most -= usize::from(has_place && connection.is_for_fetching);
            has_place || !connection.is_for_fetching
        };
        self.state().lines.values_mut().for_each(|line| line.idle.retain(&mut is_kept));
    }

    fn fetch_request(&self, fetch: &Fetch, version: i16) -> FetchRequest {
        let size = |bytes: usize| i32::try_from(bytes).unwrap_or(i32::MAX);
        let partition = |wanted: &PartitionFetch| {
            FetchPartition::default()
                .with_partition(wanted.partition)
                .with_current_leader_epoch(wanted.leader_epoch.filter(|_| version >= 9).unwrap_or(-1))
                .with_fetch_offset(wanted.offset)
                .with_partition_max_bytes(size(wanted.max_bytes))
        };
        let topics = fetch.partitions.chunk_by(|left, right| left.topic == right.topic).map(|run| {
            let partitions = run.iter().map(partition).collect();
            FetchTopic::default().with_topic(topic_name(&run[0].topic)).with_partitions(partitions)
        });
        let rack = self.settings.property("client.rack").filter(|_| fetch.prefers_near_replica && version >= 11);
        FetchRequest::default()
            .with_min_bytes(1)
            .with_max_wait_ms(size(fetch.wait.as_millis() as usize))
            .with_max_bytes(size(fetch.partitions.iter().map(|wanted| wanted.max_bytes).sum()))
            .with_isolation_level(i8::from(fetch.isolation == Isolation::Committed))
            .with_rack_id(StrBytes::from_string(rack.unwrap_or_default().to_owned()))
            .with_topics(topics.collect())
    }

    /// The most that the user's `max.partition.fetch.bytes` and `fetch.max.bytes` let one partition's fetch take.
    pub fn max_fetch_bytes(&self) -> usize {
        let limits = ["max.partition.fetch.bytes", "fetch.max.bytes"].map(|key| self.settings.property(key));
        limits.into_iter().filter_map(|limit| limit?.trim().parse().ok()).min().unwrap_or(usize::MAX)
    }
}

async fn receive_fetch(connection: &mut Connection, version: i16, silence: Duration) -> Result<FetchReply, KafkaError> {
    let body = connection.receive(Some(silence)).await?.body;
    let (code, reply) = parse_reply(body, version).ok_or_else(|| connection.garbled("a fetch reply is cut short"))?;
    KafkaError::check(code).map(|()| reply)
}

/// Gives the error code of the whole reply too. Nothing is allocated on the strength of a count.
pub fn parse_reply(mut body: Bytes, version: i16) -> Option<(i16, FetchReply)> {
    let body = &mut body;
    let throttle = Duration::from_millis(body.try_get_i32().ok()?.try_into().unwrap_or(0));
    let code = if version >= 7 { take(body, 6)?.get_i16() } else { 0 };
    let mut partitions = Vec::new();
    for _ in 0..body.try_get_i32().ok()? {
        let name_length = body.try_get_u16().ok()?;
        let topic = take(body, name_length.into())?;
        for _ in 0..body.try_get_i32().ok()? {
            // The last stable offset and the log's start follow, which a plan has already.
            let mut fixed = take(body, if version >= 5 { 30 } else { 22 })?;
            let (partition, code, high_watermark) = (fixed.get_i32(), fixed.get_i16(), fixed.get_i64());
            let mut aborted = Vec::new();
            for _ in 0..body.try_get_i32().ok()? {
                let producer = body.try_get_i64().ok()?;
                let first_offset = body.try_get_i64().ok()?;
                aborted.push((first_offset, producer));
            }
            let near_replica = if version >= 11 { Some(body.try_get_i32().ok()?).filter(|&id| id >= 0) } else { None };
            let length = usize::try_from(body.try_get_i32().ok()?).unwrap_or(0);
            let log = LogBytes { batches: take(body, length)?, high_watermark, aborted, near_replica };
            partitions.push(PartitionReply {
                topic: topic.clone(),
                partition,
                outcome: KafkaError::check(code).map(|()| log),
            });
        }
    }
    Some((code, FetchReply { throttle, partitions }))
}

fn take(body: &mut Bytes, length: usize) -> Option<Bytes> {
    (length <= body.len()).then(|| body.split_to(length))
}
