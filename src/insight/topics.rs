//! Topics joined with their watermarks.

use std::sync::Arc;

use super::Total;
use crate::projection::{Marks, Partition, Snapshot, Topic, TopicMarks, Trend};

#[derive(Clone, Debug)]
pub struct TopicRow {
    pub name: Arc<str>,
    pub internal: bool,
    pub partitions: usize,
    /// End minus start, which counts offsets: always shown as an upper bound on the records.
    pub records: Total,
    /// Records per second. A lower bound when `records` is partial.
    pub rate: Option<f32>,
    pub trend: Trend,
    /// Partitions with no leader.
    pub offline: usize,
    pub under_replicated: usize,
}

#[derive(Clone, Debug)]
pub struct TopicDetail {
    pub row: TopicRow,
    pub partitions: Vec<PartitionRow>,
}

#[derive(Clone, Debug)]
pub struct PartitionRow {
    pub partition: Partition,
    pub marks: Marks,
}

/// By name.
pub fn topic_rows(snapshot: &Snapshot) -> Vec<TopicRow> {
    snapshot.topology.iter().flat_map(|topology| topology.topics.values()).map(|topic| row(snapshot, topic)).collect()
}

pub fn topic_detail(snapshot: &Snapshot, name: &str) -> Option<TopicDetail> {
    let topic = snapshot.topology.as_ref()?.topics.get(name)?;
    let partitions = topic.partitions.iter().zip(partition_marks(topic_marks(snapshot, topic)));
    Some(TopicDetail {
        row: row(snapshot, topic),
        partitions: partitions.map(|(partition, marks)| PartitionRow { partition: partition.clone(), marks }).collect(),
    })
}

/// The two tables are read at different moments, and the topic may have been made again in between.
fn topic_marks<'a>(snapshot: &'a Snapshot, topic: &Topic) -> Option<&'a TopicMarks> {
    snapshot.watermarks.as_ref()?.topics.get(&topic.name).filter(|marks| marks.id == topic.id)
}

/// Endless, since partitions may have been added since the watermarks were read.
fn partition_marks(marks: Option<&TopicMarks>) -> impl Iterator<Item = Marks> {
    marks.into_iter().flat_map(|marks| marks.partitions.iter().copied()).chain(std::iter::repeat(Marks::default()))
}

fn row(snapshot: &Snapshot, topic: &Topic) -> TopicRow {
    let marks = topic_marks(snapshot, topic);
    let count = |test: fn(&Partition) -> bool| topic.partitions.iter().filter(|partition| test(partition)).count();
    TopicRow {
        name: topic.name.clone(),
        internal: topic.internal,
        partitions: topic.partitions.len(),
        records: partition_marks(marks).take(topic.partitions.len()).map(|marks| marks.records()).collect(),
        rate: marks.and_then(TopicMarks::rate),
        trend: marks.map(|marks| marks.trend.clone()).unwrap_or_default(),
        offline: count(|partition| partition.leader.is_none()),
        under_replicated: count(|partition| partition.in_sync.len() < partition.replicas.len()),
    }
}
