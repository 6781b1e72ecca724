//! Whether a log is still the one that was read earlier, by its leader epochs (KIP-320).
//!
//! An unclean election cuts a log short, and it then grows back with other records at the same offsets.

use kafka_protocol::messages::offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};
use kafka_protocol::messages::{BrokerId, OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse};
use serde::{Deserialize, Serialize};

use super::metadata::topic_name;
use super::routing::{RoutedResults, unanswered};
use super::{Client, OffsetSpec, PartitionRef, call};
use crate::kafka::KafkaError;

/// From version 3 on, a client may ask.
pub(super) const VERSIONS: std::ops::RangeInclusive<i16> = 3..=4;

/// The offsets `first..end` of a log were written in this leader epoch. That also identifies all records before them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EpochMark {
    pub epoch: i32,
    pub first: i64,
    pub end: i64,
}

/// The last epoch that a log has at or before the one asked about, and where it ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct EpochEnd {
    epoch: i32,
    end: i64,
}

impl EpochMark {
    /// For a log that ends at `end` under this leader, given where the epoch before the leader's ended.
    pub(super) fn at_end(end: i64, leader_epoch: i32, earlier: Option<EpochEnd>) -> Self {
        let last = (end - 1).max(0);
        match earlier.filter(|earlier| earlier.epoch >= 0) {
            // A leader that has written nothing leaves no trace of its epoch on the other replicas.
            Some(earlier) if earlier.end >= end => Self { epoch: earlier.epoch, first: last, end },
            Some(earlier) => Self { epoch: leader_epoch, first: earlier.end, end },
            None => Self { epoch: leader_epoch, first: if leader_epoch == 0 { 0 } else { end }, end },
        }
    }

    /// The same for one who read no further than `end`.
    pub fn up_to(self, end: i64) -> Self {
        Self { end: self.end.min(end), ..self }
    }

    /// Whether a later mark of the log shows, with no request, that nothing was cut.
    pub fn is_confirmed_by(self, later: Option<Self>) -> bool {
        self.end == 0 || later.is_some_and(|later| later.epoch == self.epoch && later.end >= self.end)
    }

    fn cut_at(self, now: EpochEnd) -> Option<i64> {
        let kept = if now.epoch == self.epoch { now.end } else { now.end.min(self.first) };
        (kept < self.end).then_some(kept.max(0))
    }
}

pub(super) fn request<'a>(epochs: impl Iterator<Item = (&'a PartitionRef, i32)>) -> OffsetForLeaderEpochRequest {
    let epochs: Vec<_> = epochs.collect();
    let partition = |(wanted, epoch): &(&PartitionRef, i32)| {
        OffsetForLeaderPartition::default().with_partition(wanted.partition).with_leader_epoch(*epoch)
    };
    let topics = epochs.chunk_by(|left, right| left.0.topic == right.0.topic).map(|run| {
        let partitions = run.iter().map(partition).collect();
        OffsetForLeaderTopic::default().with_topic(topic_name(&run[0].0.topic)).with_partitions(partitions)
    });
    OffsetForLeaderEpochRequest::default().with_replica_id(BrokerId(-1)).with_topics(topics.collect())
}

pub(super) fn answers<'a>(
    reply: &OffsetForLeaderEpochResponse,
    partitions: impl Iterator<Item = &'a PartitionRef>,
) -> RoutedResults<EpochEnd> {
    let mut found = foldhash::HashMap::default();
    for topic in &reply.topics {
        found.extend(topic.partitions.iter().map(|answer| ((topic.topic.as_str(), answer.partition), answer)));
    }
    let answer = |wanted: &PartitionRef| {
        let Some(answer) = found.get(&(&*wanted.topic, wanted.partition)) else { return unanswered() };
        KafkaError::check(answer.error_code).map(|()| EpochEnd { epoch: answer.leader_epoch, end: answer.end_offset })
    };
    partitions.map(answer).collect()
}

impl Client {
    /// For each mark, the offset below its end from which the log no longer has what it had, if there is one.
    pub async fn cuts(&self, marks: &[(PartitionRef, EpochMark)]) -> RoutedResults<Option<i64>> {
        type Marks = Vec<(PartitionRef, EpochMark)>;
        let leader = |(partition, _): &(PartitionRef, EpochMark)| partition.leader.ok_or(KafkaError::NoLeader);
        let locate = |marks: Marks| self.leaders(marks.into_iter().map(|(partition, _)| partition).collect());
        self.routed(marks, leader, |broker, marks| self.cuts_on(broker, marks), locate).await
    }

    async fn cuts_on(
        &self,
        broker: i32,
        marks: Vec<(PartitionRef, EpochMark)>,
    ) -> Result<RoutedResults<Option<i64>>, KafkaError> {
        let asking = call(VERSIONS, |_| request(marks.iter().map(|(partition, mark)| (partition, mark.epoch))));
        let ends = match self.ask_broker(broker, &asking).await {
            Ok(reply) => answers(&reply, marks.iter().map(|(partition, _)| partition)),
            // A service with no epochs to give can still show that a log is shorter than it was.
            Err(KafkaError::Unsupported { .. }) => {
                let questions = marks.iter().map(|(partition, _)| (partition.clone(), OffsetSpec::End)).collect();
                let ends = self.ask_leader(broker, questions).await?.into_iter().zip(&marks);
                ends.map(|(end, (_, mark))| end.map(|end| EpochEnd { epoch: mark.epoch, end })).collect()
            }
            Err(error) => return Err(error),
        };
        Ok(ends.into_iter().zip(&marks).map(|(now, (_, mark))| now.map(|now| mark.cut_at(now))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_where_the_two_histories_part() {
        let mark = EpochMark { epoch: 2, first: 10, end: 100 };
        let cut = |epoch, end| mark.cut_at(EpochEnd { epoch, end });
        assert_eq!([cut(2, 100), cut(2, 150), cut(2, 60)], [None, None, Some(60)]);
        // The leader never saw epoch 2, though its own epoch 1 ran as far.
        assert_eq!([cut(1, 100), cut(1, 4), cut(-1, -1)], [Some(10), Some(4), Some(0)]);
        assert_eq!(mark.up_to(50).cut_at(EpochEnd { epoch: 2, end: 60 }), None);
    }

    #[test]
    fn a_leader_that_wrote_nothing_leaves_the_mark_to_the_one_before() {
        let mark = |end| EpochMark::at_end(end, 5, Some(EpochEnd { epoch: 3, end: 40 }));
        assert_eq!(mark(40), EpochMark { epoch: 3, first: 39, end: 40 });
        assert_eq!(mark(41), EpochMark { epoch: 5, first: 40, end: 41 });
    }
}
