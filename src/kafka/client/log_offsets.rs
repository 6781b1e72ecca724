//! ListOffsets: where logs start and end, and where a time falls in them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{BrokerId, ListOffsetsRequest, ListOffsetsResponse};

use super::metadata::topic_name;
use super::routing::{RoutedResults, unanswered};
use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::Topic;

pub(super) const VERSIONS: std::ops::RangeInclusive<i16> = 2..=7;

/// A partition, and the broker to ask about it.
#[derive(Clone, Debug)]
pub struct PartitionRef {
    pub topic: Arc<str>,
    pub partition: i32,
    /// As last known.
    pub leader: Option<i32>,
}

impl PartitionRef {
    pub fn all_of(topic: &Topic) -> impl Iterator<Item = Self> + '_ {
        topic.partitions.iter().map(|p| Self { topic: topic.name.clone(), partition: p.id, leader: p.leader })
    }
}

/// Which of a log's offsets is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetSpec {
    Start,
    /// The high watermark.
    End,
    /// The first offset of the oldest open transaction, or else the high watermark.
    StableEnd,
    /// The first record with this timestamp or a later one. With no such record the answer is `i64::MAX`.
    Time(i64),
}

impl Client {
    /// One request per leader. The answers are in the order of `partitions`, which must not repeat.
    pub async fn log_offsets(&self, partitions: &[PartitionRef], at: OffsetSpec) -> Vec<Result<i64, KafkaError>> {
        let questions: Vec<_> = partitions.iter().map(|partition| (partition.clone(), at)).collect();
        self.each_log_offset(&questions).await
    }

    /// The same, with a point for each partition. Either all of them are `StableEnd` or none is.
    pub async fn each_log_offset(&self, questions: &[(PartitionRef, OffsetSpec)]) -> Vec<Result<i64, KafkaError>> {
        let leader = |question: &(PartitionRef, OffsetSpec)| question.0.leader.ok_or(KafkaError::NoLeader);
        let locate = |batch: Vec<(PartitionRef, OffsetSpec)>| {
            self.leaders(batch.into_iter().map(|question| question.0).collect())
        };
        self.routed(questions, leader, |broker, batch| self.ask_leader(broker, batch), locate).await
    }

    pub(super) async fn leaders(&self, partitions: Vec<PartitionRef>) -> Result<RoutedResults<i32>, KafkaError> {
        let topics: BTreeSet<Arc<str>> = partitions.iter().map(|partition| partition.topic.clone()).collect();
        let metadata = self.metadata(Some(&Vec::from_iter(topics))).await?;
        Ok(partitions.iter().map(|wanted| metadata.leader(&wanted.topic, wanted.partition)).collect())
    }

    pub(super) async fn ask_leader(
        &self,
        broker: i32,
        questions: Vec<(PartitionRef, OffsetSpec)>,
    ) -> Result<RoutedResults<i64>, KafkaError> {
        let reply = self.ask_broker(broker, &call(VERSIONS, |_| request(&questions))).await?;
        Ok(answers(&reply, &questions).into_iter().map(|answer| answer.map(|(offset, _)| offset)).collect())
    }
}

pub(super) fn request(questions: &[(PartitionRef, OffsetSpec)]) -> ListOffsetsRequest {
    let timestamp = |at| match at {
        OffsetSpec::Start => -2,
        OffsetSpec::End | OffsetSpec::StableEnd => -1,
        // Negative times are the protocol's special values.
        OffsetSpec::Time(millis) => millis.max(0),
    };
    let mut by_topic: BTreeMap<&str, Vec<ListOffsetsPartition>> = BTreeMap::new();
    for (wanted, at) in questions {
        let partition = ListOffsetsPartition::default().with_partition_index(wanted.partition);
        by_topic.entry(&wanted.topic).or_default().push(partition.with_timestamp(timestamp(*at)));
    }
    let topics = by_topic
        .into_iter()
        .map(|(name, partitions)| ListOffsetsTopic::default().with_name(topic_name(name)).with_partitions(partitions));
    ListOffsetsRequest::default()
        .with_replica_id(BrokerId(-1))
        .with_isolation_level(i8::from(questions.iter().any(|(_, at)| *at == OffsetSpec::StableEnd)))
        .with_topics(topics.collect())
}

/// Each offset comes with a leader epoch, which for a log's end is the present one.
pub(super) fn answers(
    reply: &ListOffsetsResponse,
    questions: &[(PartitionRef, OffsetSpec)],
) -> RoutedResults<(i64, Option<i32>)> {
    let mut found = HashMap::with_capacity(questions.len());
    for topic in &reply.topics {
        found.extend(topic.partitions.iter().map(|p| ((topic.name.as_str(), p.partition_index), p)));
    }
    let answer = |(wanted, at): &(PartitionRef, OffsetSpec)| {
        let Some(answer) = found.get(&(&*wanted.topic, wanted.partition)) else { return unanswered() };
        KafkaError::check(answer.error_code)?;
        match at {
            _ if answer.offset >= 0 => Ok((answer.offset, Some(answer.leader_epoch).filter(|&epoch| epoch >= 0))),
            OffsetSpec::Time(_) => Ok((i64::MAX, None)),
            _ => unanswered(),
        }
    };
    questions.iter().map(answer).collect()
}
