//! Topics joined with their watermarks, sizes and configs.

use std::sync::Arc;

use super::{MoveRow, Replication, Total, move_rows};
use crate::projection::{
    ConfigsResult, Partition, PartitionWatermarks, Snapshot, Topic, TopicSizes, TopicWatermarks, Trend,
};

/// One topic in a list.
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
    /// Bytes in one copy of its logs.
    pub size: Total,
    /// Bytes in all its replicas.
    pub disk: Total,
    /// The most replicas that a partition has, less any that are being added.
    pub replicas: usize,
    /// How many partitions are in each state. A partition counts once, under its worst.
    pub offline: usize,
    pub under_minimum: usize,
    pub under_replicated: usize,
    pub moving: usize,
}

/// One topic, with its partitions and configs.
#[derive(Clone, Debug)]
pub struct TopicDetail {
    pub row: TopicRow,
    pub partitions: Vec<PartitionRow>,
    /// `None` if they were not read.
    pub configs: Option<ConfigsResult>,
    /// `None` unless a Kafka Connect has been read.
    pub connectors: Option<Vec<super::TopicConnector>>,
}

/// One partition of a topic.
#[derive(Clone, Debug)]
pub struct PartitionRow {
    pub partition: Partition,
    pub marks: PartitionWatermarks,
    /// Bytes in its largest replica.
    pub size: Option<u64>,
    pub replication: Replication,
    /// Its move, if one is under way.
    pub moving: Option<MoveRow>,
}

/// By name.
pub fn topic_rows(snapshot: &Snapshot) -> Vec<TopicRow> {
    snapshot.topology.iter().flat_map(|topology| topology.topics.values()).map(|topic| row(snapshot, topic)).collect()
}

pub fn topic_detail(snapshot: &Snapshot, name: &str) -> Option<TopicDetail> {
    let topic = snapshot.topology.as_ref()?.topics.get(name)?;
    let partitions = topic.partitions.iter().zip(partition_watermarks(topic_watermarks(snapshot, topic)));
    let sizes = topic_sizes(snapshot, topic);
    let is_moving = snapshot.topology.as_ref()?.moves().is_some_and(|moves| moves.has_topic(name));
    let moves = if is_moving { move_rows(snapshot) } else { Vec::new() };
    let move_of = |id| moves.binary_search_by(|row| (&*row.topic, row.partition).cmp(&(name, id))).ok();
    let partitions = partitions.map(|(partition, marks)| PartitionRow {
        partition: partition.clone(),
        marks,
        size: sizes.and_then(|sizes| sizes.of_partition(partition.id)),
        replication: Replication::of(snapshot, topic, partition),
        moving: move_of(partition.id).map(|place| moves[place].clone()),
    });
    Some(TopicDetail {
        row: row(snapshot, topic),
        partitions: partitions.collect(),
        configs: topic_configs(snapshot, topic).cloned(),
        connectors: super::topic_connectors(snapshot, name),
    })
}

/// The tables are read at different moments, and the topic may have been made again in between.
pub(super) fn topic_watermarks<'a>(snapshot: &'a Snapshot, topic: &Topic) -> Option<&'a TopicWatermarks> {
    snapshot.watermarks.as_ref()?.topics.get(&topic.name).filter(|marks| marks.id == topic.id)
}

pub(super) fn topic_sizes<'a>(snapshot: &'a Snapshot, topic: &Topic) -> Option<&'a TopicSizes> {
    snapshot.log_dirs.as_ref()?.topics.get(&topic.name).filter(|sizes| sizes.id == topic.id)
}

pub(super) fn topic_configs<'a>(snapshot: &'a Snapshot, topic: &Topic) -> Option<&'a ConfigsResult> {
    let (id, described) = snapshot.configs.as_ref()?.topics.get(&topic.name)?;
    (*id == topic.id).then_some(described)
}

/// Endless, since partitions may have been added since the watermarks were read.
fn partition_watermarks(marks: Option<&TopicWatermarks>) -> impl Iterator<Item = PartitionWatermarks> {
    let known = marks.into_iter().flat_map(|marks| marks.partitions.iter().copied());
    known.chain(std::iter::repeat(PartitionWatermarks::default()))
}

fn row(snapshot: &Snapshot, topic: &Topic) -> TopicRow {
    let marks = topic_watermarks(snapshot, topic);
    let mut states = [0; Replication::Offline as usize + 1];
    let mut all_replicas = 0;
    let mut replicas = 0;
    for partition in &topic.partitions {
        states[Replication::of(snapshot, topic, partition) as usize] += 1;
        all_replicas += partition.replicas.len();
        let factor = snapshot.topology.as_ref().map(|topology| topology.replication_factor(&topic.name, partition));
        replicas = factor.unwrap_or(0).max(replicas);
    }
    let (size, disk) = topic_sizes(snapshot, topic).map_or_else(Default::default, |sizes| {
        (
            Total { value: Some(sizes.one_copy), partial: sizes.partitions < topic.partitions.len() },
            Total { value: Some(sizes.all_copies), partial: sizes.replicas().len() < all_replicas },
        )
    });
    TopicRow {
        name: topic.name.clone(),
        internal: topic.internal,
        partitions: topic.partitions.len(),
        records: partition_watermarks(marks).take(topic.partitions.len()).map(|marks| marks.records()).collect(),
        rate: marks.and_then(TopicWatermarks::rate),
        trend: marks.map(|marks| marks.trend.clone()).unwrap_or_default(),
        size,
        disk,
        replicas,
        offline: states[Replication::Offline as usize],
        under_minimum: states[Replication::UnderMinimum as usize],
        under_replicated: states[Replication::UnderReplicated as usize],
        moving: states[Replication::Moving as usize],
    }
}
