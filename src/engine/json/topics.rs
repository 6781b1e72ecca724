//! Topics and their partitions.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::configs::{self, ConfigJson};
use super::connectors::{TopicConnectorJson, topic_connector_json};
use super::reassignments::{ReassignmentJson, reassignment_json};
use crate::diagnosis::{PartitionRow, TopicDetail, TopicRow};

/// A row of the list of topics.
#[derive(Serialize, JsonSchema)]
pub struct TopicJson<Partitions> {
    name: Arc<str>,
    partitions: Partitions,
    records: Option<u64>,
    rate: Option<f32>,
    size: Option<u64>,
    partial: bool,
    internal: bool,
    replication_factor: usize,
    disk: Option<u64>,
    size_partial: bool,
    offline: usize,
    under_minimum: usize,
    under_replicated: usize,
    moving: usize,
}

fn topic_json<Partitions>(row: &TopicRow, partitions: Partitions) -> TopicJson<Partitions> {
    TopicJson {
        name: row.name.clone(),
        partitions,
        records: row.records.value,
        rate: row.rate,
        size: row.size.value,
        partial: row.records.partial,
        internal: row.internal,
        replication_factor: row.replicas,
        disk: row.disk.value,
        size_partial: row.size.partial || row.disk.partial,
        offline: row.offline,
        under_minimum: row.under_minimum,
        under_replicated: row.under_replicated,
        moving: row.moving,
    }
}

pub fn row_json(row: &TopicRow) -> TopicJson<usize> {
    topic_json(row, row.partitions)
}

/// A topic with its partitions and configs.
#[derive(Serialize, JsonSchema)]
pub struct DetailJson<'a> {
    #[serde(flatten)]
    topic: TopicJson<Vec<PartitionJson<'a>>>,
    configs: Option<Vec<ConfigJson<'a>>>,
    /// Only if a Kafka Connect is set up, and has answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    connectors: Option<Vec<TopicConnectorJson<'a>>>,
}

pub fn detail_json(detail: &TopicDetail) -> DetailJson<'_> {
    let topic = topic_json(&detail.row, detail.partitions.iter().map(partition_json).collect());
    let connectors = detail.connectors.as_ref().map(|users| users.iter().map(topic_connector_json).collect());
    DetailJson { topic, configs: configs::json(&detail.configs), connectors }
}

#[derive(Serialize, JsonSchema)]
struct PartitionJson<'a> {
    partition: i32,
    leader: Option<i32>,
    replicas: &'a [i32],
    in_sync: &'a [i32],
    start: Option<i64>,
    end: Option<i64>,
    records: Option<u64>,
    rate: Option<f32>,
    size: Option<u64>,
    state: &'static str,
    reassignment: Option<ReassignmentJson>,
}

fn partition_json(PartitionRow { partition, marks, size, replication, moving }: &PartitionRow) -> PartitionJson<'_> {
    PartitionJson {
        partition: partition.id,
        leader: partition.leader,
        replicas: &partition.replicas,
        in_sync: &partition.in_sync,
        start: marks.start,
        end: marks.end,
        records: marks.records(),
        rate: marks.rate,
        size: *size,
        state: replication.name(),
        reassignment: moving.as_ref().map(reassignment_json),
    }
}
