//! All the offsets that planning a read needs, in one round trip to each leader.

use kafka_protocol::messages::OffsetForLeaderEpochRequest;

use super::connection::Connection;
use super::epochs::{self, EpochMark};
use super::list_offsets::OffsetQuestions;
use super::routing::RoutedResults;
use super::{Client, OffsetSpec, PartitionRef};
use crate::kafka::KafkaError;

/// Where a log starts and ends, and where two times fall in it.
#[derive(Clone, Copy, Debug)]
pub struct LogBounds {
    pub start: i64,
    pub stable_end: i64,
    pub high_watermark: i64,
    /// For each time, the first offset with that timestamp or a later one. `i64::MAX` if there is none.
    pub at_times: [Option<i64>; 2],
    pub mark: Option<EpochMark>,
}

/// A partition and its leader's epoch, as the metadata gave them.
type PartitionAtEpoch = (PartitionRef, Option<i32>);

impl Client {
    pub async fn log_bounds(
        &self,
        partitions: &[PartitionAtEpoch],
        times: [Option<i64>; 2],
    ) -> RoutedResults<LogBounds> {
        let leader = |(partition, _): &PartitionAtEpoch| partition.leader.ok_or(KafkaError::NoLeader);
        let locate =
            |batch: Vec<PartitionAtEpoch>| self.leaders(batch.into_iter().map(|(partition, _)| partition).collect());
        self.routed(partitions, leader, |broker, batch| self.bounds_on(broker, batch, times), locate).await
    }

    async fn bounds_on(
        &self,
        broker: i32,
        partitions: Vec<PartitionAtEpoch>,
        times: [Option<i64>; 2],
    ) -> Result<RoutedResults<LogBounds>, KafkaError> {
        // A broker answers in turn. Read after the high watermark, a stable end is lower only if a transaction is open.
        let points = [OffsetSpec::Start, OffsetSpec::End, OffsetSpec::StableEnd]
            .into_iter()
            .chain(times.into_iter().flatten().map(OffsetSpec::Time));
        let questions: Vec<OffsetQuestions> =
            points.map(|at| OffsetQuestions::of(partitions.iter().map(|(partition, _)| (partition, at)))).collect();
        let earlier_epochs: Vec<(&PartitionRef, i32)> = partitions
            .iter()
            .filter_map(|(partition, epoch)| Some((partition, epoch.filter(|&epoch| epoch > 0)? - 1)))
            .collect();
        let queue = |connection: &mut Connection| {
            questions.iter().try_for_each(|questions| questions.queue_on(connection))?;
            match connection.version::<OffsetForLeaderEpochRequest>(&epochs::VERSIONS) {
                Ok(version) if !earlier_epochs.is_empty() => {
                    connection.queue(version, &epochs::request(earlier_epochs.iter().copied()))
                }
                _ => Ok(()),
            }
        };
        let replies = self.ask_ahead(&self.target(broker)?, &queue).await.map_err(KafkaError::of_known_broker)?;

        let mut replies = replies.into_iter();
        let mut found = Vec::new();
        for (questions, reply) in questions.iter().zip(&mut replies) {
            found.push(questions.answers_in_order(reply)?);
        }
        let earlier = replies.next().map(|reply| reply.decode()).transpose()?;
        let earlier = earlier.map(|reply| epochs::answers(&reply, partitions.iter().map(|(partition, _)| partition)));
        let bounds = |(place, (_, known_epoch)): (usize, &PartitionAtEpoch)| {
            let answers = found.iter().map(|answers| answers[place].clone()).collect::<Result<Vec<_>, _>>()?;
            let (high_watermark, leader_epoch) = answers[1];
            // After an election since the metadata, the question was about the wrong epoch.
            let earlier = earlier.as_ref().filter(|_| leader_epoch == *known_epoch);
            let earlier = earlier.and_then(|ends| ends[place].clone().ok());
            let mut at_times = answers[3..].iter().map(|&(offset, _)| offset);
            Ok(LogBounds {
                start: answers[0].0,
                stable_end: answers[2].0,
                high_watermark,
                at_times: times.map(|time| time.and_then(|_| at_times.next())),
                mark: leader_epoch.map(|epoch| EpochMark::at_end(high_watermark, epoch, earlier)),
            })
        };
        Ok(partitions.iter().enumerate().map(bounds).collect())
    }
}
