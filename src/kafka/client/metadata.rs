//! Metadata: brokers, topics and leaders.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{BrokerId, MetadataRequest, TopicName};
use kafka_protocol::protocol::StrBytes;

use super::{Client, call};
use crate::config::Address;
use crate::kafka::KafkaError;
use crate::projection::{Broker, Partition, Topic, TopicId, Topology};

const STARTING_PAUSE: Duration = Duration::from_millis(200);

/// The brokers and topics, and the topics that could not be described.
pub struct Metadata {
    pub topology: Topology,
    /// Topics that were asked for by name and not described.
    refused: BTreeMap<Arc<str>, KafkaError>,
}

impl Metadata {
    pub fn topic(&self, name: &str) -> Result<&Arc<Topic>, KafkaError> {
        let missing = || self.refused.get(name).cloned().unwrap_or_else(|| KafkaError::NoTopic(name.into()));
        self.topology.topics.get(name).ok_or_else(missing)
    }

    pub fn partition(&self, topic: &str, partition: i32) -> Result<&Partition, KafkaError> {
        let partitions = &self.topic(topic)?.partitions;
        let place = partitions.binary_search_by_key(&partition, |partition| partition.id);
        Ok(&partitions[place.map_err(|_| KafkaError::NoTopic(topic.into()))?])
    }

    pub fn leader(&self, topic: &str, partition: i32) -> Result<i32, KafkaError> {
        self.partition(topic, partition)?.leader.ok_or(KafkaError::NoLeader)
    }
}

pub(super) fn topic_name(name: &str) -> TopicName {
    TopicName(StrBytes::from_string(name.to_owned()))
}

impl Client {
    /// Of the named topics, or with `None` of all that the user may see.
    pub async fn metadata(&self, topics: Option<&[Arc<str>]>) -> Result<Metadata, KafkaError> {
        let named = |name: &Arc<str>| MetadataRequestTopic::default().with_name(Some(topic_name(name)));
        // Before version 4 the request cannot forbid creating the topics that it names, and by default it asks for it.
        let request = call(4..=12, |_| {
            MetadataRequest::default()
                .with_topics(topics.map(|topics| topics.iter().map(named).collect()))
                .with_allow_auto_topic_creation(false)
        });
        let give_up = tokio::time::Instant::now() + self.timeout;
        let reply = loop {
            // A broker that is starting lists no brokers and no topics, which says nothing of the cluster.
            match self.ask_any_until(&request, |reply| reply.brokers.is_empty().then_some(KafkaError::Starting)).await {
                Err(KafkaError::Starting) if tokio::time::Instant::now() + STARTING_PAUSE < give_up => {
                    tokio::time::sleep(STARTING_PAUSE).await;
                }
                outcome => break outcome?,
            }
        };

        let mut brokers: Vec<Broker> = Vec::new();
        for broker in &reply.brokers {
            let address = Address::new(&broker.host, u16::try_from(broker.port).unwrap_or(0));
            brokers.push(Broker { id: broker.node_id.0, address, rack: broker.rack.as_deref().map(str::to_owned) });
        }
        brokers.sort_by_key(|broker| broker.id);
        self.learn_brokers(&brokers);

        let cluster_id = reply.cluster_id.as_deref().map(str::to_owned);
        let mut metadata =
            Metadata { topology: Topology { cluster_id, brokers, ..Topology::default() }, refused: BTreeMap::new() };
        for topic in reply.topics {
            let Some(name) = topic.name.as_ref().map(|name| Arc::<str>::from(name.as_str())) else { continue };
            match ResponseError::try_from_code(topic.error_code) {
                None => drop(metadata.topology.topics.insert(name.clone(), Arc::new(described(name, topic)))),
                Some(ResponseError::UnknownTopicOrPartition | ResponseError::InvalidTopicException) => {}
                Some(error) => drop(metadata.refused.insert(name, KafkaError::Refused(error))),
            }
        }
        self.seen_topics.lock().add(metadata.topology.topics.keys().cloned(), topics.is_none());
        Ok(metadata)
    }

    fn learn_brokers(&self, brokers: &[Broker]) {
        let mut state = self.state();
        state.brokers = brokers.iter().map(|broker| (broker.id, broker.address.clone())).collect();
        state.lines.retain(|address, _| {
            self.settings.bootstrap.contains(address) || brokers.iter().any(|broker| broker.address == *address)
        });
    }
}

fn described(name: Arc<str>, topic: MetadataResponseTopic) -> Topic {
    let ids = |brokers: Vec<BrokerId>| brokers.into_iter().map(|id| id.0).collect();
    let mut partitions: Vec<Partition> = topic
        .partitions
        .into_iter()
        .map(|partition| Partition {
            id: partition.partition_index,
            leader: Some(partition.leader_id.0).filter(|&id| id >= 0),
            leader_epoch: Some(partition.leader_epoch).filter(|&epoch| epoch >= 0),
            replicas: ids(partition.replica_nodes),
            in_sync: ids(partition.isr_nodes),
        })
        .collect();
    partitions.sort_by_key(|partition| partition.id);
    Topic { name, id: TopicId(topic.topic_id.into_bytes()), internal: topic.is_internal, partitions }
}
