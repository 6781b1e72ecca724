//! The questions that a worker answers about one connector, or about itself.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::http::{ConnectClient, RestError, escape};
use super::{RawConfig, Secrets, trace};
use crate::model::{ErrorCode, Problem};
use crate::projection::connectors::{ConnectorTask, RunState, RunStatus};

/// A sink's commits, by topic and partition.
pub type SinkOffsets = BTreeMap<(String, i32), i64>;

/// What a worker says of itself.
#[derive(Deserialize)]
pub struct Worker {
    pub version: Option<String>,
    pub kafka_cluster_id: Option<String>,
}

/// The states of a connector and its tasks. Its traces may quote secrets, so it cannot be printed.
#[derive(Deserialize)]
pub struct StatusReply {
    connector: StateReply,
    #[serde(default)]
    tasks: Vec<StateReply>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
struct StateReply {
    #[serde(default)]
    id: i32,
    state: String,
    worker_id: Option<String>,
    trace: Option<String>,
}

/// A config may hold nulls, which mean the default.
#[derive(Deserialize)]
pub(super) struct ConfigReply(BTreeMap<String, Value>);

impl From<ConfigReply> for RawConfig {
    fn from(ConfigReply(config): ConfigReply) -> Self {
        let text = |(key, value): (String, Value)| match value {
            Value::Null => None,
            Value::String(text) => Some((key, text)),
            other => Some((key, other.to_string())),
        };
        config.into_iter().filter_map(text).collect()
    }
}

impl StateReply {
    fn state(&self) -> RunState {
        self.state.parse().unwrap_or(RunState::Unknown)
    }

    fn status(&self, secrets: &Secrets) -> RunStatus {
        let trace = self.trace.as_deref().filter(|trace| self.state() == RunState::Failed && !trace.trim().is_empty());
        let failure = trace.map(|trace| trace::failure(&secrets.scrub(trace)));
        RunStatus { state: self.state(), worker: self.worker_id.clone(), failure }
    }
}

impl StatusReply {
    /// For a connector that no worker has started yet.
    fn unassigned() -> Self {
        let connector = StateReply { id: 0, state: RunState::Unassigned.name().into(), worker_id: None, trace: None };
        Self { connector, tasks: Vec::new(), kind: None }
    }

    pub fn state(&self) -> RunState {
        self.connector.state()
    }

    /// By the task's id.
    pub fn task_states(&self) -> BTreeMap<i32, RunState> {
        self.tasks.iter().map(|task| (task.id, task.state())).collect()
    }

    /// A worker that lacks the plugin does not know its type, but only a sink must name its topics.
    pub fn is_sink(&self, config: &RawConfig) -> bool {
        match self.kind.as_deref().map(str::to_ascii_lowercase).as_deref() {
            Some("sink") => true,
            Some("source") => false,
            _ => config.contains_key("topics") || config.contains_key("topics.regex"),
        }
    }

    pub(super) fn statuses(&self, secrets: &Secrets) -> (RunStatus, Vec<ConnectorTask>) {
        let task = |task: &StateReply| ConnectorTask { id: task.id, status: task.status(secrets) };
        let mut tasks: Vec<_> = self.tasks.iter().map(task).collect();
        tasks.sort_by_key(|task| task.id);
        (self.connector.status(secrets), tasks)
    }
}

pub(super) fn path_of(connector: &str, rest: &str) -> String {
    format!("/connectors/{}/{rest}", escape(connector))
}

impl ConnectClient {
    /// A gateway may not pass this request on, and the worker then stays unknown.
    pub async fn worker(&self) -> Result<Worker, Problem> {
        match self.get("/").await {
            Err(error) if matches!(error.status(), Some(403 | 404)) => {
                Ok(Worker { version: None, kafka_cluster_id: None })
            }
            reply => reply.map_err(|error| self.explain(error, None)),
        }
    }

    pub async fn names(&self) -> Result<Vec<String>, Problem> {
        self.get("/connectors").await.map_err(|error| self.explain(error, None))
    }

    pub async fn status(&self, connector: &str) -> Result<StatusReply, Problem> {
        match self.get(&path_of(connector, "status")).await {
            Err(error) if error.status() == Some(404) => Ok(StatusReply::unassigned()),
            reply => reply.map_err(|error| self.explain(error, None)),
        }
    }

    pub async fn config(&self, connector: &str) -> Result<RawConfig, Problem> {
        let reply = self.get::<ConfigReply>(&path_of(connector, "config")).await;
        reply.map(RawConfig::from).map_err(|error| self.explain(error, None))
    }

    /// `None` if the workers do not track topics, are too old to, or cannot be asked about this name.
    pub(super) async fn active_topics(&self, connector: &str) -> Result<Option<Vec<String>>, Problem> {
        #[derive(Deserialize)]
        struct Active {
            topics: Vec<String>,
        }
        match self.get::<BTreeMap<String, Active>>(&path_of(connector, "topics")).await {
            Ok(reply) => Ok(reply.into_values().next().map(|active| active.topics)),
            Err(error) if matches!(error.status(), Some(400 | 403 | 404 | 405)) => Ok(None),
            Err(error) => Err(self.explain(error, None)),
        }
    }

    pub async fn sink_offsets(&self, connector: &str) -> Result<SinkOffsets, Problem> {
        #[derive(Deserialize)]
        struct Reply {
            offsets: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            partition: Partition,
            offset: Option<Offset>,
        }
        #[derive(Deserialize)]
        struct Partition {
            kafka_topic: String,
            kafka_partition: i32,
        }
        #[derive(Deserialize)]
        struct Offset {
            kafka_offset: i64,
        }
        let reply: Reply = self.get(&path_of(connector, "offsets")).await.map_err(|error: RestError| {
            if error.is_unknown_request() { self.lacks_offsets() } else { self.explain(error, None) }
        })?;
        let commit = |Entry { partition, offset }: Entry| {
            Some(((partition.kafka_topic, partition.kafka_partition), offset?.kafka_offset))
        };
        Ok(reply.offsets.into_iter().filter_map(commit).collect())
    }

    pub fn lacks_offsets(&self) -> Problem {
        let next_step =
            "That needs workers of Kafka 3.6. Once the connector's tasks have left its group, skip for that group.";
        self.problem(ErrorCode::Unsupported, "cannot change a connector's offsets", next_step)
    }
}
