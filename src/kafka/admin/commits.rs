//! OffsetFetch: what each group has committed.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;
use kafka_protocol::messages::OffsetFetchRequest;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;

use super::groups::group_id;
use super::routing::{Answers, unanswered};
use super::{Admin, call};
use crate::kafka::Fault;
use crate::projection::Group;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
}

/// The batched and the single reply name their parts alike, but share no type.
macro_rules! commits {
    ($group:expr) => {
        Fault::check($group.error_code).map(|()| {
            let mut commits = Vec::new();
            for topic in &$group.topics {
                let name = Arc::<str>::from(topic.name.as_str());
                let committed = topic.partitions.iter().filter(|p| p.error_code == 0 && p.committed_offset >= 0);
                commits.extend(committed.map(|p| Commit {
                    topic: name.clone(),
                    partition: p.partition_index,
                    offset: p.committed_offset,
                }));
            }
            commits
        })
    };
}

impl Admin {
    /// In the order of `groups`. Commits in topics that the user may not see are left out with no error.
    pub async fn commits(&self, groups: &[Arc<Group>]) -> Vec<Result<Vec<Commit>, Fault>> {
        self.ask_coordinators(groups, |broker, batch| self.commits_at(broker, batch)).await
    }

    async fn commits_at(&self, broker: i32, groups: Vec<Arc<Group>>) -> Result<Answers<Vec<Commit>>, Fault> {
        let wanted =
            |group: &Arc<Group>| OffsetFetchRequestGroup::default().with_group_id(group_id(group)).with_topics(None);
        let batched = call(8..=8, |_| OffsetFetchRequest::default().with_groups(groups.iter().map(wanted).collect()));
        let reply = match self.ask_broker(broker, &batched).await {
            Err(Fault::Unsupported { .. }) => {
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
    async fn commits_of(&self, broker: i32, group: &Group) -> Result<Vec<Commit>, Fault> {
        let request = call(2..=7, |_| OffsetFetchRequest::default().with_group_id(group_id(group)).with_topics(None));
        let reply = self.ask_broker(broker, &request).await?;
        commits!(reply)
    }
}
