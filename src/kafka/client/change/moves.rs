//! AlterPartitionReassignments and ElectLeaders.

use std::collections::{BTreeMap, HashMap};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, BrokerId, ElectLeadersRequest, TopicName};

use super::{ClusterWriter, ItemReply, Outcomes, Recipient, call, text};
use crate::projection::PartitionName;

/// The controller refuses a request that would take it more than 10,000 records.
const PARTITIONS_PER_REQUEST: usize = 1000;
const NEEDS: &str = "Alter on the cluster";

type Replies<'a> = HashMap<(&'a str, i32), ItemReply>;

fn in_order<'a>(partitions: impl Iterator<Item = &'a PartitionName>, replies: &Replies<'a>) -> Vec<ItemReply> {
    partitions.map(|(topic, id)| replies.get(&(&**topic, *id)).cloned().unwrap_or_else(ItemReply::missing)).collect()
}

impl ClusterWriter {
    /// Gives each partition these replicas, or with `None` cancels its move. The brokers copy afterwards.
    pub async fn reassign(&self, targets: &[(PartitionName, Option<Vec<i32>>)]) -> Outcomes {
        let mut outcomes = Outcomes::new();
        for batch in targets.chunks(PARTITIONS_PER_REQUEST) {
            let request = call(0..=0, |_| {
                let mut topics: BTreeMap<&str, Vec<ReassignablePartition>> = BTreeMap::new();
                for ((topic, id), replicas) in batch {
                    let replicas = replicas.as_ref().map(|replicas| replicas.iter().copied().map(BrokerId).collect());
                    let partition = ReassignablePartition::default().with_partition_index(*id).with_replicas(replicas);
                    topics.entry(topic).or_default().push(partition);
                }
                let topics = topics.into_iter().map(|(name, partitions)| {
                    ReassignableTopic::default().with_name(TopicName(text(name))).with_partitions(partitions)
                });
                AlterPartitionReassignmentsRequest::default()
                    .with_timeout_ms(self.broker_timeout_ms())
                    .with_topics(topics.collect())
            });
            let sending = self.send(Recipient::Controller, (batch.len(), NEEDS), &request, |reply| {
                if reply.error_code != 0 {
                    return vec![ItemReply::new(reply.error_code, reply.error_message); batch.len()];
                }
                let mut replies = Replies::new();
                for topic in &reply.responses {
                    for partition in &topic.partitions {
                        let answer = ItemReply::new(partition.error_code, partition.error_message.clone());
                        replies.insert((topic.name.as_str(), partition.partition_index), answer);
                    }
                }
                in_order(batch.iter().map(|(name, _)| name), &replies)
            });
            outcomes.extend(sending.await);
        }
        outcomes
    }

    /// Makes the first replica of each partition its leader. It never elects one that is out of sync.
    pub async fn elect_preferred_leaders(&self, partitions: &[PartitionName]) -> Outcomes {
        let mut outcomes = Outcomes::new();
        for batch in partitions.chunks(PARTITIONS_PER_REQUEST) {
            let request = call(1..=2, |_| {
                let mut topics: BTreeMap<&str, Vec<i32>> = BTreeMap::new();
                for (topic, id) in batch {
                    topics.entry(topic).or_default().push(*id);
                }
                let topics = topics.into_iter().map(|(name, ids)| {
                    TopicPartitions::default().with_topic(TopicName(text(name))).with_partitions(ids)
                });
                ElectLeadersRequest::default()
                    .with_timeout_ms(self.broker_timeout_ms())
                    .with_topic_partitions(Some(topics.collect()))
            });
            let sending = self.send(Recipient::Controller, (batch.len(), NEEDS), &request, |reply| {
                if reply.error_code != 0 {
                    return vec![ItemReply::new(reply.error_code, None); batch.len()];
                }
                let mut replies = Replies::new();
                for topic in &reply.replica_election_results {
                    for partition in &topic.partition_result {
                        // The controller's own rebalancing may have come first.
                        let is_leader = partition.error_code == ResponseError::ElectionNotNeeded.code();
                        let code = if is_leader { 0 } else { partition.error_code };
                        let answer = ItemReply::new(code, partition.error_message.clone());
                        replies.insert((topic.topic.as_str(), partition.partition_id), answer);
                    }
                }
                in_order(batch.iter(), &replies)
            });
            outcomes.extend(sending.await);
        }
        outcomes
    }
}
