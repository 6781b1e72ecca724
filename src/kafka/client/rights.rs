//! What the broker says that this user may do with a resource (KIP-430).

use std::collections::BTreeMap;

use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeGroupsRequest, MetadataRequest};

use super::access::{OPERATIONS, code};
use super::groups::group_id;
use super::metadata::topic_name;
use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::{Group, Operation};

/// The default is that of a broker that does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rights(pub(super) i32);

impl Rights {
    /// `None` if the broker does not say. Whoever sees a resource may describe it, so no right at all is no answer.
    pub fn allows(self, operation: Operation) -> Option<bool> {
        (self.0 > 0).then_some(self.0 & 1 << code(&OPERATIONS, operation) != 0)
    }

    pub fn lacks(self, operation: Operation) -> bool {
        self.allows(operation) == Some(false)
    }
}

impl Client {
    pub async fn topic_rights(&self, topics: &[&str]) -> Result<BTreeMap<String, Rights>, KafkaError> {
        let named = |name: &&str| MetadataRequestTopic::default().with_name(Some(topic_name(name)));
        let request = call(8..=12, |_| {
            MetadataRequest::default()
                .with_topics(Some(topics.iter().map(named).collect()))
                .with_allow_auto_topic_creation(false)
                .with_include_topic_authorized_operations(true)
        });
        let described = self.ask_any(&request).await?.topics.into_iter();
        Ok(described
            .filter_map(|topic| Some((topic.name?.to_string(), Rights(topic.topic_authorized_operations))))
            .collect())
    }

    pub async fn group_rights(&self, group: &Group) -> Result<Rights, KafkaError> {
        // Up to version 5 a group of another kind is called dead, with no error, and its rights are still given.
        let request = call(3..=5, |_| {
            DescribeGroupsRequest::default().with_groups(vec![group_id(group)]).with_include_authorized_operations(true)
        });
        let reply = self.ask_broker(group.coordinator, &request).await?;
        Ok(reply.groups.first().map(|group| Rights(group.authorized_operations)).unwrap_or_default())
    }

    pub async fn cluster_rights(&self) -> Result<Rights, KafkaError> {
        let request =
            call(0..=1, |_| DescribeClusterRequest::default().with_include_cluster_authorized_operations(true));
        Ok(Rights(self.ask_any(&request).await?.cluster_authorized_operations))
    }
}
