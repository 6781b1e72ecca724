//! Who the brokers are, and which of them leads each partition and coordinates each group.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{BrokerId, MetadataRequest, MetadataResponse, TopicName};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::settings::SHORT_OF_A_REPLICA;
use crate::demo::shop::{Partition, Shop, Topic};

/// Records appear in steps of this many milliseconds, as if their producers lingered. Otherwise a reader at the end of
/// the firehose would fetch them one by one.
pub const TICK: i64 = 10;

/// What the demo's brokers share.
pub struct Cluster {
    pub shop: Shop,
    /// Broker 1 comes first.
    addresses: Vec<SocketAddr>,
    clock: fn() -> i64,
    latest: AtomicI64,
    pub stored_bytes: AtomicUsize,
}

impl Cluster {
    /// `clock` gives epoch milliseconds.
    pub fn new(addresses: Vec<SocketAddr>, clock: fn() -> i64) -> Self {
        let opened = clock();
        Self {
            shop: Shop::open(opened),
            addresses,
            clock,
            latest: AtomicI64::new(opened),
            stored_bytes: AtomicUsize::new(0),
        }
    }

    /// Never goes back, even if the clock does: that would truncate every log.
    pub fn now(&self) -> i64 {
        let read = (self.clock)();
        let now = self.latest.fetch_max(read, Ordering::Relaxed).max(read);
        now - now.rem_euclid(TICK)
    }

    pub fn coordinator(&self, group: &str) -> MetadataResponseBroker {
        self.describe_broker(self.place(group, 0))
    }

    /// Spreads things over the brokers: the id of the one that is `steps` along from this name's own.
    fn place(&self, name: &str, steps: i32) -> i32 {
        (i32::from(xxh3_64(name.as_bytes()) as u8) + steps) % self.addresses.len() as i32 + 1
    }

    fn describe_broker(&self, id: i32) -> MetadataResponseBroker {
        let address = self.addresses[id as usize - 1];
        MetadataResponseBroker::default()
            .with_node_id(BrokerId(id))
            .with_host(address.ip().to_string().into())
            .with_port(address.port().into())
            .with_rack(Some(format!("zone-{id}").into()))
    }

    pub fn metadata(&self, request: MetadataRequest) -> MetadataResponse {
        let topics = match request.topics {
            None => self.shop.topics.iter().map(|topic| self.describe_topic(topic)).collect(),
            Some(wanted) => wanted.into_iter().map(|wanted| self.look_up(wanted)).collect(),
        };
        MetadataResponse::default()
            .with_cluster_id(Some("klane-demo".into()))
            .with_controller_id(BrokerId(1))
            .with_brokers((1..=self.addresses.len() as i32).map(|id| self.describe_broker(id)).collect())
            .with_topics(topics)
    }

    fn look_up(&self, wanted: MetadataRequestTopic) -> MetadataResponseTopic {
        let found = match &wanted.name {
            Some(name) => self.shop.topic(name).ok_or(ResponseError::UnknownTopicOrPartition),
            None => {
                let has_id = |topic: &&Topic| self.topic_id(topic) == wanted.topic_id.as_u128();
                self.shop.topics.iter().map(Arc::as_ref).find(has_id).ok_or(ResponseError::UnknownTopicId)
            }
        };
        match found {
            Ok(topic) => self.describe_topic(topic),
            Err(error) => MetadataResponseTopic::default()
                .with_error_code(error.code())
                .with_name(wanted.name)
                .with_topic_id(wanted.topic_id),
        }
    }

    /// New in each run, as the records are, so that a cursor from an earlier run is refused.
    fn topic_id(&self, topic: &Topic) -> u128 {
        xxh3_128_with_seed(topic.name.as_bytes(), self.shop.opened.cast_unsigned())
    }

    fn describe_topic(&self, topic: &Topic) -> MetadataResponseTopic {
        let partitions = topic.partitions().map(|Partition { index, .. }| {
            let replica = |rank| BrokerId(self.place(topic.name, index + rank));
            let replicas: Vec<_> = (0..self.addresses.len() as i32).map(replica).collect();
            let in_sync = replicas.len() - usize::from((topic.name, index) == SHORT_OF_A_REPLICA);
            MetadataResponsePartition::default()
                .with_partition_index(index)
                .with_leader_id(replica(0))
                .with_leader_epoch(0)
                .with_isr_nodes(replicas[..in_sync].to_vec())
                .with_replica_nodes(replicas)
        });
        MetadataResponseTopic::default()
            .with_name(Some(TopicName(topic.name.into())))
            .with_topic_id(format!("{:032x}", self.topic_id(topic)).parse().unwrap_or_default())
            .with_is_internal(topic.is_internal())
            .with_partitions(partitions.collect())
    }
}

/// The broker that a request came to. It refuses what belongs to another, as a real one does.
#[derive(Clone)]
pub struct Broker {
    pub id: i32,
    pub cluster: Arc<Cluster>,
}

impl Broker {
    pub fn led_partition(&self, topic: &str, index: i32) -> Result<Partition<'_>, ResponseError> {
        let found = self.cluster.shop.topic(topic).and_then(|topic| topic.partition(index));
        let partition = found.ok_or(ResponseError::UnknownTopicOrPartition)?;
        if self.cluster.place(topic, index) == self.id {
            Ok(partition)
        } else {
            Err(ResponseError::NotLeaderOrFollower)
        }
    }

    pub fn coordinates(&self, group: &str) -> bool {
        self.cluster.place(group, 0) == self.id
    }
}
