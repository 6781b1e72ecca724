//! Each partition's start and end offsets, and the rates that follow from them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Lane, LaneContext, ReadOutcome, RefreshesSeen};
use crate::kafka::{KafkaError, OffsetSpec};
use crate::model::Problem;
use crate::projection::{LaneId, PartitionWatermarks, TopicWatermarks, Watermarks};

/// Reads where each log starts and ends.
#[derive(Clone, Default)]
pub(super) struct WatermarksLane {
    only: Option<Arc<str>>,
    starts_read_at: Option<Instant>,
    refreshes: RefreshesSeen,
}

impl WatermarksLane {
    pub fn once(only: Option<Arc<str>>) -> Self {
        Self { only, ..Self::default() }
    }
}

impl Lane for WatermarksLane {
    const ID: LaneId = LaneId::Watermarks;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let Some(topology) = context.projection.topology.load_full() else { return Ok(ReadOutcome::Skipped) };
        let before = context.projection.watermarks.load_full();
        let all_starts = self.refreshes.any_new(context)
            || self.starts_read_at.is_none_or(|at| at.elapsed() >= context.tuning.start_offsets_period);
        let known_start = |earlier: Option<PartitionWatermarks>| earlier?.start.filter(|_| !all_starts);
        let mut topics = Vec::new();
        let mut partitions = Vec::new();
        let mut lacking_start = Vec::new();
        for topic in topology.topics.values().filter(|topic| self.only.as_ref().is_none_or(|only| topic.name == *only))
        {
            let earlier = before.as_ref().and_then(|before| before.topics.get(&topic.name));
            let earlier = earlier.filter(|marks| marks.id == topic.id);
            for (index, partition) in topic.each_partition().enumerate() {
                lacking_start.extend(known_start(marks_at(earlier, index)).is_none().then_some(partition));
                partitions.push(partition);
            }
            topics.push((topic, earlier));
        }

        // The brokers sample as the request arrives. A slow one delays the end of the read, not the samples.
        let read_at = Instant::now();
        let (ends, starts) = tokio::join!(
            context.client.sweep_offsets(&partitions, OffsetSpec::End),
            context.client.sweep_offsets(&lacking_start, OffsetSpec::Start)
        );
        let is_deleted = |error: &KafkaError| matches!(error, KafkaError::NoTopic(_));
        let error = ends.errors().chain(starts.errors()).find(|error| !is_deleted(error)).cloned();
        if ends.errors().any(is_deleted) {
            context.wake(LaneId::Topology);
        }
        if let Some(error) = error.clone().filter(|_| ends.errors().len() == partitions.len()) {
            return Err(error.into());
        }
        if all_starts {
            self.starts_read_at = Some(read_at);
        }

        let elapsed = before.as_ref().map(|before| read_at - before.read_at);
        let elapsed = elapsed.filter(|&elapsed| elapsed <= context.tuning.rate_gap);
        let mut ends = (0..partitions.len()).map(|place| ends.get(place).ok());
        let mut starts = (0..lacking_start.len()).map(|place| starts.get(place).ok());
        let mut table = HashMap::with_capacity(topics.len());
        for (topic, earlier) in topics {
            let partitions = (0..topic.partitions.len()).map(|index| {
                let earlier = marks_at(earlier, index);
                let start = known_start(earlier).or_else(|| starts.next()?);
                let end = ends.next().flatten();
                PartitionWatermarks { start, end, rate: rate(earlier.and_then(|marks| marks.end), end, elapsed) }
            });
            let mut marks =
                TopicWatermarks { id: topic.id, partitions: partitions.collect(), ..TopicWatermarks::default() };
            if let Some(earlier) = earlier {
                marks.trend = earlier.trend.and(marks.rate());
            }
            table.insert(topic.name.clone(), marks);
        }
        context.projection.watermarks.store(Some(Arc::new(Watermarks { read_at, topics: table })));
        Ok(error.into())
    }
}

fn marks_at(topic: Option<&TopicWatermarks>, index: usize) -> Option<PartitionWatermarks> {
    topic?.partitions.get(index).copied()
}

/// None if the end went backwards, as it can when a leader changes.
fn rate(earlier_end: Option<i64>, end: Option<i64>, elapsed: Option<Duration>) -> Option<f32> {
    let added = u64::try_from(end?.checked_sub(earlier_end?)?).ok()?;
    Some(added as f32 / elapsed.filter(|elapsed| !elapsed.is_zero())?.as_secs_f32())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_needs_two_samples_of_a_log_that_did_not_shrink() {
        let two_seconds = Some(Duration::from_secs(2));
        assert_eq!(rate(Some(100), Some(300), two_seconds), Some(100.0));
        assert_eq!(rate(Some(100), Some(100), two_seconds), Some(0.0));
        assert_eq!(rate(None, Some(300), two_seconds), None);
        assert_eq!(rate(Some(100), None, two_seconds), None);
        assert_eq!(rate(Some(300), Some(100), two_seconds), None);
        assert_eq!(rate(Some(100), Some(300), None), None);
    }
}
