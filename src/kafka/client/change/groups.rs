//! OffsetCommit, OffsetDelete and DeleteGroups. The coordinator refuses each while it would disturb a member.

use std::collections::{BTreeMap, HashMap};

use kafka_protocol::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use kafka_protocol::messages::offset_delete_request::{OffsetDeleteRequestPartition, OffsetDeleteRequestTopic};
use kafka_protocol::messages::{DeleteGroupsRequest, GroupId, OffsetCommitRequest, OffsetDeleteRequest, TopicName};

use super::{ChangeError, ClusterWriter, ItemReply, Outcomes, Recipient, call, text};
use crate::kafka::Commit;

/// The two replies name their parts alike, but share no type.
macro_rules! replies {
    ($reply:expr, $asked:expr) => {{
        let mut codes = HashMap::new();
        for topic in &$reply.topics {
            codes.extend(topic.partitions.iter().map(|p| ((topic.name.as_str(), p.partition_index), p.error_code)));
        }
        $asked
            .map(|place| codes.get(&place).map_or_else(ItemReply::missing, |&code| ItemReply::new(code, None)))
            .collect()
    }};
}

fn by_topic<'a, T>(items: impl Iterator<Item = (&'a str, T)>) -> impl Iterator<Item = (TopicName, Vec<T>)> {
    let mut topics: BTreeMap<&str, Vec<T>> = BTreeMap::new();
    items.for_each(|(topic, item)| topics.entry(topic).or_default().push(item));
    topics.into_iter().map(|(topic, items)| (TopicName(text(topic)), items))
}

impl ClusterWriter {
    pub async fn commit(&self, group: &str, commits: &[Commit]) -> Outcomes {
        let request = call(2..=9, |version| {
            let partitions = commits.iter().map(|commit| {
                let partition = OffsetCommitRequestPartition::default()
                    .with_partition_index(commit.partition)
                    .with_committed_offset(commit.offset)
                    .with_committed_metadata(Some(text(&commit.extras.metadata)))
                    .with_committed_leader_epoch(commit.extras.leader_epoch.filter(|_| version >= 6).unwrap_or(-1));
                (&*commit.topic, partition)
            });
            let topics = by_topic(partitions).map(|(name, partitions)| {
                OffsetCommitRequestTopic::default().with_name(name).with_partitions(partitions)
            });
            // With no generation it is an outsider's commit, which only an empty group takes.
            OffsetCommitRequest::default()
                .with_group_id(GroupId(text(group)))
                .with_generation_id_or_member_epoch(-1)
                .with_topics(topics.collect())
        });
        let about = (commits.len(), "Read on the group and on the topic");
        self.send(Recipient::Coordinator(group), about, &request, |reply| {
            replies!(reply, commits.iter().map(|commit| (&*commit.topic, commit.partition)))
        })
        .await
    }

    pub async fn delete_offsets(&self, group: &str, partitions: &[(String, i32)]) -> Outcomes {
        let places = || partitions.iter().map(|(topic, partition)| (topic.as_str(), *partition));
        let request = call(0..=0, |_| {
            let partition = |id| OffsetDeleteRequestPartition::default().with_partition_index(id);
            let topics = by_topic(places().map(|(topic, id)| (topic, partition(id)))).map(|(name, partitions)| {
                OffsetDeleteRequestTopic::default().with_name(name).with_partitions(partitions)
            });
            OffsetDeleteRequest::default().with_group_id(GroupId(text(group))).with_topics(topics.collect())
        });
        let about = (partitions.len(), "Delete on the group and Read on the topic");
        self.send(Recipient::Coordinator(group), about, &request, |reply| match reply.error_code {
            0 => replies!(reply, places()),
            code => vec![ItemReply::new(code, None); partitions.len()],
        })
        .await
    }

    pub async fn delete_group(&self, group: &str) -> Result<(), ChangeError> {
        let request = call(0..=2, |_| DeleteGroupsRequest::default().with_groups_names(vec![GroupId(text(group))]));
        self.send_one(Recipient::Coordinator(group), "Delete on the group", &request, |reply| {
            reply.results.first().map(|result| ItemReply::new(result.error_code, None))
        })
        .await
    }
}
