//! ListOffsets: where logs start and end, and where a time falls in them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Client;
use super::connection::{Connection, ReplyBody};
use super::list_offsets::OffsetQuestions;
use super::routing::RoutedResults;
use crate::kafka::KafkaError;
use crate::projection::Topic;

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
        let ask = |broker, batch| self.ask_leader(broker, batch);
        self.routed(questions, leader, ask, |batch| self.leaders_to_ask(batch)).await
    }

    pub(super) async fn leaders_to_ask(
        &self,
        questions: Vec<(PartitionRef, OffsetSpec)>,
    ) -> Result<RoutedResults<i32>, KafkaError> {
        let partitions = questions.into_iter().map(|question| question.0).collect();
        self.leaders(partitions).await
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
        let questions = OffsetQuestions::of(questions.iter().map(|(partition, at)| (partition, *at)));
        let answers = questions.answers_in_order(self.list_offsets(broker, &questions).await?)?;
        Ok(answers.into_iter().map(|answer| answer.map(|(offset, _)| offset)).collect())
    }

    pub(super) async fn list_offsets(
        &self,
        broker: i32,
        questions: &OffsetQuestions<'_>,
    ) -> Result<ReplyBody, KafkaError> {
        let queue = |connection: &mut Connection| questions.queue_on(connection);
        Ok(self.ask_ahead(&self.target(broker)?, &queue).await.map_err(KafkaError::of_known_broker)?.remove(0))
    }
}
