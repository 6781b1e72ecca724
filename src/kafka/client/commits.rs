//! OffsetFetch: what each group has committed.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::OffsetFetchRequest;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use serde::{Deserialize, Serialize};

use super::groups::group_id;
use super::routing::{RoutedResults, unanswered};
use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::Group;

/// A group's committed offset in one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
    pub extras: CommitExtras,
}

/// What a consumer stores beside an offset. The journal keeps it, so its serialized names must not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct CommitExtras {
    pub metadata: String,
    /// Of the last record consumed, by which a consumer notices that the log was cut short (KIP-320).
    pub leader_epoch: Option<i32>,
}

impl CommitExtras {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A partition that the coordinator gave an error for. Whether it has a commit is unknown.
#[derive(Clone, Debug)]
pub struct FailedCommit {
    pub topic: Arc<str>,
    pub partition: i32,
    pub error: KafkaError,
}

/// One group's partitions.
pub type GroupCommits<T> = Vec<Result<T, Box<FailedCommit>>>;

impl FailedCommit {
    /// `None` for no error, and for a topic that has been deleted.
    pub(super) fn of(topic: &Arc<str>, partition: i32, error_code: i16) -> Option<Box<Self>> {
        match KafkaError::check(error_code).err()? {
            KafkaError::Refused(ResponseError::UnknownTopicOrPartition | ResponseError::UnknownTopicId) => None,
            error => Some(Box::new(Self { topic: topic.clone(), partition, error })),
        }
    }
}

/// The batched and the single reply name their parts alike, but share no type.
macro_rules! commits {
    ($group:expr) => {
        KafkaError::check($group.error_code).map(|()| {
            let mut commits = Vec::with_capacity($group.topics.iter().map(|topic| topic.partitions.len()).sum());
            for topic in &$group.topics {
                let name = Arc::<str>::from(topic.name.as_str());
                let committed = topic.partitions.iter().filter(|p| p.error_code == 0 && p.committed_offset >= 0);
                let failed = topic.partitions.iter().map(|p| FailedCommit::of(&name, p.partition_index, p.error_code));
                commits.extend(failed.flatten().map(Err));
                commits.extend(
                    committed
                        .map(|p| Commit {
                            topic: name.clone(),
                            partition: p.partition_index,
                            offset: p.committed_offset,
                            extras: CommitExtras {
                                metadata: p.metadata.as_deref().unwrap_or_default().to_owned(),
                                leader_epoch: Some(p.committed_leader_epoch).filter(|&epoch| epoch >= 0),
                            },
                        })
                        .map(Ok),
                );
            }
            commits
        })
    };
}

impl Client {
    /// In the order of `groups`, and each whole or not at all. Commits in topics that the user may not see are left out with no error.
    pub async fn commits(&self, groups: &[Arc<Group>]) -> Vec<Result<Vec<Commit>, KafkaError>> {
        let whole = |fetched: GroupCommits<Commit>| {
            fetched.into_iter().map(|commit| commit.map_err(|failed| failed.error)).collect()
        };
        self.fetch_commits(groups).await.into_iter().map(|fetched| fetched.and_then(whole)).collect()
    }

    pub(super) async fn fetch_commits(&self, groups: &[Arc<Group>]) -> RoutedResults<GroupCommits<Commit>> {
        self.ask_coordinators(groups, |broker, batch| self.commits_at(broker, batch)).await
    }

    async fn commits_at(
        &self,
        broker: i32,
        groups: Vec<Arc<Group>>,
    ) -> Result<RoutedResults<GroupCommits<Commit>>, KafkaError> {
        let wanted =
            |group: &Arc<Group>| OffsetFetchRequestGroup::default().with_group_id(group_id(group)).with_topics(None);
        let batched = call(8..=8, |_| OffsetFetchRequest::default().with_groups(groups.iter().map(wanted).collect()));
        let reply = match self.ask_broker(broker, &batched).await {
            Err(KafkaError::Unsupported { .. }) => {
                let one_by_one: Vec<_> = groups.iter().map(|group| self.commits_of(broker, group)).collect();
                return Ok(join_all(one_by_one).await);
            }
            reply => reply?,
        };
        let found: HashMap<&str, _> = reply.groups.iter().map(|group| (group.group_id.as_str(), group)).collect();
        Ok(groups
            .iter()
            .map(|group| found.get(&*group.name).map_or_else(unanswered, |found| commits!(found)))
            .collect())
    }

    /// For brokers before 3.0.
    async fn commits_of(&self, broker: i32, group: &Group) -> Result<GroupCommits<Commit>, KafkaError> {
        let request = call(2..=7, |_| OffsetFetchRequest::default().with_group_id(group_id(group)).with_topics(None));
        let reply = self.ask_broker(broker, &request).await?;
        commits!(reply)
    }
}
