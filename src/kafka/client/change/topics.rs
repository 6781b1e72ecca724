//! CreateTopics, DeleteTopics, CreatePartitions, DeleteRecords and IncrementalAlterConfigs.

use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::{
    CreatePartitionsRequest, CreateTopicsRequest, DeleteRecordsRequest, DeleteTopicsRequest,
    IncrementalAlterConfigsRequest, TopicName,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{ChangeError, ClusterWriter, ItemReply, Recipient, call, text};
use crate::projection::TopicId;

/// What is left out is the brokers' default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewTopic {
    pub name: String,
    pub partitions: Option<i32>,
    pub replicas: Option<i16>,
    pub configs: Vec<(String, String)>,
}

/// The topic or broker whose config it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ConfigOwner {
    Topic(String),
    /// `None` is the default for all brokers.
    Broker(Option<i32>),
}

impl ClusterWriter {
    pub async fn create_topic(&self, topic: &NewTopic) -> Result<(), ChangeError> {
        // Only from version 4 (Kafka 2.4) does -1 ask for the default.
        let oldest = if topic.partitions.is_some() && topic.replicas.is_some() { 2 } else { 4 };
        let request = call(oldest..=7, |_| {
            let configs = (topic.configs.iter())
                .map(|(key, value)| CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value))));
            let topic = CreatableTopic::default()
                .with_name(TopicName(text(&topic.name)))
                .with_num_partitions(topic.partitions.unwrap_or(-1))
                .with_replication_factor(topic.replicas.unwrap_or(-1))
                .with_configs(configs.collect());
            CreateTopicsRequest::default()
                .with_validate_only(self.validate_only)
                .with_topics(vec![topic])
                .with_timeout_ms(self.broker_timeout_ms())
        });
        self.send_one(Recipient::Controller, "Create on the topic or the cluster", &request, |mut reply| {
            reply.topics.pop().map(|result| ItemReply::new(result.error_code, result.error_message))
        })
        .await
    }

    /// By its id where the broker allows, so that a later topic of the same name is safe.
    pub async fn delete_topic(&self, name: &str, id: TopicId) -> Result<(), ChangeError> {
        let request = call(1..=6, |version| {
            let request = DeleteTopicsRequest::default().with_timeout_ms(self.broker_timeout_ms());
            let name = TopicName(text(name));
            let topic = DeleteTopicState::default();
            match version {
                ..6 => request.with_topic_names(vec![name]),
                _ if id == TopicId::default() => request.with_topics(vec![topic.with_name(Some(name))]),
                _ => request.with_topics(vec![topic.with_name(None).with_topic_id(Uuid::from_bytes(id.0))]),
            }
        });
        self.send_one(Recipient::Controller, "Delete on the topic", &request, |mut reply| {
            reply.responses.pop().map(|result| ItemReply::new(result.error_code, result.error_message))
        })
        .await
    }

    pub async fn add_partitions(&self, name: &str, total: i32) -> Result<(), ChangeError> {
        let request = call(0..=3, |_| {
            let topic = CreatePartitionsTopic::default().with_name(TopicName(text(name))).with_count(total);
            CreatePartitionsRequest::default()
                .with_validate_only(self.validate_only)
                .with_topics(vec![topic.with_assignments(None)])
                .with_timeout_ms(self.broker_timeout_ms())
        });
        self.send_one(Recipient::Controller, "Alter on the topic", &request, |mut reply| {
            reply.results.pop().map(|result| ItemReply::new(result.error_code, result.error_message))
        })
        .await
    }

    pub async fn delete_records(&self, name: &str, partition: i32, before: i64) -> Result<(), ChangeError> {
        let request = call(0..=2, |_| {
            let partition = DeleteRecordsPartition::default().with_partition_index(partition).with_offset(before);
            let topic = DeleteRecordsTopic::default().with_name(TopicName(text(name))).with_partitions(vec![partition]);
            DeleteRecordsRequest::default().with_topics(vec![topic]).with_timeout_ms(self.broker_timeout_ms())
        });
        self.send_one(Recipient::Leader(name, partition), "Delete on the topic", &request, |reply| {
            Some(ItemReply::new(reply.topics.first()?.partitions.first()?.error_code, None))
        })
        .await
    }

    /// All or none of them change, and the owner's other configs stay. `None` takes an override away.
    pub async fn alter_configs(
        &self,
        owner: &ConfigOwner,
        configs: &[(String, Option<String>)],
    ) -> Result<(), ChangeError> {
        const SET: i8 = 0;
        const DELETE: i8 = 1;
        let (kind, name, route, needs) = match owner {
            ConfigOwner::Topic(name) => (2, name.clone(), Recipient::Controller, "AlterConfigs on the topic"),
            ConfigOwner::Broker(id) => {
                let name = id.map(|id| id.to_string()).unwrap_or_default();
                (4, name, id.map_or(Recipient::Controller, Recipient::Broker), "AlterConfigs on the cluster")
            }
        };
        let request = call(0..=1, |_| {
            let configs = configs.iter().map(|(key, value)| {
                let config = AlterableConfig::default().with_name(text(key)).with_value(value.as_deref().map(text));
                config.with_config_operation(if value.is_some() { SET } else { DELETE })
            });
            let resource = AlterConfigsResource::default().with_resource_type(kind).with_resource_name(text(&name));
            IncrementalAlterConfigsRequest::default()
                .with_validate_only(self.validate_only)
                .with_resources(vec![resource.with_configs(configs.collect())])
        });
        self.send_one(route, needs, &request, |mut reply| {
            reply.responses.pop().map(|result| ItemReply::new(result.error_code, result.error_message))
        })
        .await
    }
}
