//! The evidence for findings: lag as time, open transactions and recent writes. Each request is batched by broker.

mod ages;
mod recent;
mod transactions;
mod visibility;

use std::sync::Arc;

use super::Lanes;
use crate::cluster::history::RecordedStalls;
use crate::kafka::{KafkaError, PartitionRef};
use crate::model::Problem;
use crate::projection::evidence::{Evidence, PARTS};
use crate::projection::{Offsets, Snapshot, Topic, TopicWatermarks, Topology};

impl Lanes {
    /// One round. The group probes are those of the round before, less the groups that have gone.
    pub async fn gather_evidence(&self, history: &RecordedStalls, now_ms: i64) -> Evidence {
        let (client, snapshot) = (&*self.context.client, &self.context.projection.snapshot());
        let before = snapshot.evidence.clone().unwrap_or_default();
        let topology = snapshot.topology.clone().unwrap_or_default();
        let offsets = snapshot.offsets.clone().unwrap_or_default();
        let ((backlogs, of_ages), (transactions, of_transactions), recent, (of_topics, of_groups)) = tokio::join!(
            ages::find_write_times(client, &topology, &offsets, &before, history),
            transactions::find(client, snapshot, &topology, &before, now_ms),
            recent::count(client, snapshot, &before.recent, now_ms),
            visibility::check(client, snapshot),
        );
        let errors = PARTS.into_iter().zip([of_ages, of_transactions, recent.error.clone(), of_topics, of_groups]);
        let errors = errors.filter_map(|(what, problem)| Some((what, problem?))).collect();
        let mut group_probes = before.group_probes.clone();
        group_probes.retain(|group, _| backlogs.contains_key(group));
        Evidence { read_at_ms: now_ms, backlogs, group_probes, transactions, recent, errors }
    }

    /// Evidence that holds only the lag as time, of these commits.
    pub async fn date_backlogs(&self, topology: &Topology, offsets: &Offsets) -> Evidence {
        let (before, history) = Default::default();
        let (backlogs, _) = ages::find_write_times(&self.context.client, topology, offsets, &before, &history).await;
        Evidence { backlogs, ..before }
    }
}

/// A topic that has just been deleted, or a partition with no leader, is told of elsewhere.
fn is_news(error: &&KafkaError) -> bool {
    !matches!(error, KafkaError::NoTopic(_) | KafkaError::NoLeader)
}

fn first_new_problem<T>(answers: &[Result<T, KafkaError>]) -> Option<Problem> {
    answers.iter().filter_map(|answer| answer.as_ref().err()).find(is_news).cloned().map(Problem::from)
}

fn locate(topology: &Topology, topic: &Arc<str>, partition: i32) -> Option<PartitionRef> {
    let partitions = &topology.topics.get(topic)?.partitions;
    let leader = partitions[partitions.binary_search_by_key(&partition, |known| known.id).ok()?].leader;
    Some(PartitionRef { topic: topic.clone(), partition, leader })
}

/// Each topic whose watermarks have been read, by name.
fn topics_with_watermarks(snapshot: &Snapshot) -> Vec<(&Topic, &TopicWatermarks)> {
    let (Some(topology), Some(watermarks)) = (&snapshot.topology, &snapshot.watermarks) else { return Vec::new() };
    let with_marks = topology.topics.values().filter_map(|topic| Some((&**topic, watermarks.topics.get(&topic.name)?)));
    with_marks.filter(|(topic, marks)| topic.id == marks.id).collect()
}
