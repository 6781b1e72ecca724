//! Kafka Connect's connectors.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnosis::{ConnectorRow, TopicConnector};
use crate::projection::PartitionOffsets;
use crate::projection::connectors::{ConnectorSetting, ConnectorTask, RunState, RunStatus};

/// A row of the list of connectors.
#[derive(Serialize, JsonSchema)]
pub struct ConnectorJson<Tasks> {
    /// What commands and routes take: the name, or `CONNECT/NAME` if there are several Connect clusters.
    id: Arc<str>,
    name: Arc<str>,
    connect: Arc<str>,
    #[serde(rename = "type")]
    kind: &'static str,
    class: Option<String>,
    /// Failed, unassigned or restarting if any of its tasks is.
    state: &'static str,
    /// The state of the connector alone, as Connect gives it.
    connector_state: &'static str,
    tasks: Tasks,
    running_tasks: usize,
    failed_tasks: usize,
    workers: Vec<String>,
    topics: Option<Vec<Arc<str>>>,
    group: Option<Arc<str>>,
    lag: Option<u64>,
    partial: bool,
    dead_letter_topic: Option<Arc<str>>,
    root_cause: Option<String>,
    /// Its workers use another Kafka cluster, whose topics and group these are.
    other_cluster: bool,
    /// Its Connect cluster did not answer the last time.
    stale: bool,
}

fn connector_json<Tasks>(row: &ConnectorRow, tasks: Tasks) -> ConnectorJson<Tasks> {
    let connector = &row.connector;
    let lag = row.lag();
    ConnectorJson {
        id: connector.id.clone(),
        name: connector.name.clone(),
        connect: row.connect.clone(),
        kind: connector.kind_name(),
        class: connector.class.clone(),
        state: connector.worst_state().name(),
        connector_state: connector.status.state.name(),
        tasks,
        running_tasks: connector.tasks_in(RunState::Running),
        failed_tasks: connector.tasks_in(RunState::Failed),
        workers: connector.workers().into_iter().map(str::to_owned).collect(),
        topics: row.topics.clone(),
        group: connector.sink().map(|sink| sink.group.clone()),
        lag: lag.value,
        partial: lag.partial,
        dead_letter_topic: connector.sink().and_then(|sink| sink.dead_letter_topic.clone()),
        root_cause: connector.failure().map(|failure| failure.root_cause.clone()),
        other_cluster: row.is_elsewhere,
        stale: row.is_stale,
    }
}

pub fn row_json(row: &ConnectorRow) -> ConnectorJson<usize> {
    connector_json(row, row.connector.tasks.len())
}

/// A connector with its tasks, its commits and its config.
#[derive(Serialize, JsonSchema)]
pub struct ConnectorDetailJson<'a> {
    #[serde(flatten)]
    connector: ConnectorJson<Vec<TaskJson<'a>>>,
    worker: Option<&'a str>,
    trace: Option<&'a str>,
    partitions: Vec<SinkPartitionJson<'a>>,
    config: Vec<SettingJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct TaskJson<'a> {
    id: i32,
    state: &'static str,
    worker: Option<&'a str>,
    root_cause: Option<&'a str>,
    trace: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct SinkPartitionJson<'a> {
    topic: &'a str,
    partition: i32,
    committed: Option<i64>,
    start: Option<i64>,
    end: Option<i64>,
    lag: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
struct SettingJson<'a> {
    name: &'a str,
    /// With `(hidden)` in the place of each secret.
    value: &'a str,
    sensitive: bool,
}

fn trace(status: &RunStatus) -> Option<&str> {
    status.failure.as_ref().map(|failure| failure.trace.as_str())
}

fn task_json(ConnectorTask { id, status }: &ConnectorTask) -> TaskJson<'_> {
    TaskJson {
        id: *id,
        state: status.state.name(),
        worker: status.worker.as_deref(),
        root_cause: status.failure.as_ref().map(|failure| failure.root_cause.as_str()),
        trace: trace(status),
    }
}

fn partition_json(offsets: &PartitionOffsets) -> SinkPartitionJson<'_> {
    let PartitionOffsets { partition, committed, start, end, .. } = *offsets;
    SinkPartitionJson { topic: &offsets.topic, partition, committed, start, end, lag: offsets.lag() }
}

fn setting_json(setting: &ConnectorSetting) -> SettingJson<'_> {
    SettingJson { name: &setting.key, value: &setting.value, sensitive: setting.has_secret }
}

pub fn detail_json(row: &ConnectorRow) -> ConnectorDetailJson<'_> {
    let connector = &row.connector;
    ConnectorDetailJson {
        connector: connector_json(row, connector.tasks.iter().map(task_json).collect()),
        worker: connector.status.worker.as_deref(),
        trace: trace(&connector.status),
        partitions: row.partitions.iter().map(partition_json).collect(),
        config: connector.config.iter().map(setting_json).collect(),
    }
}

/// A connector that uses a topic.
#[derive(Serialize, JsonSchema)]
pub struct TopicConnectorJson<'a> {
    id: &'a str,
    /// `writes`, `reads` or `dead_letters`.
    role: &'static str,
    state: &'static str,
}

pub fn topic_connector_json(TopicConnector { connector, usage }: &TopicConnector) -> TopicConnectorJson<'_> {
    TopicConnectorJson { id: &connector.id, role: (*usage).into(), state: connector.worst_state().name() }
}
