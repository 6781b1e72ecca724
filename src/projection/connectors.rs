//! Kafka Connect's connectors and their tasks. Nothing here holds a secret.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use regex::Regex;

use crate::model::Problem;

/// The connectors of every Connect cluster that is set up.
#[derive(Clone, Debug, Default)]
pub struct Connectors {
    pub clusters: Vec<ConnectCluster>,
}

impl Connectors {
    /// Each with its Connect cluster.
    pub fn all(&self) -> impl Iterator<Item = (&ConnectCluster, &Arc<Connector>)> {
        self.clusters.iter().flat_map(|cluster| cluster.connectors.iter().map(move |connector| (cluster, connector)))
    }
}

/// A group of workers, and their connectors.
#[derive(Clone, Debug, Default)]
pub struct ConnectCluster {
    pub name: Arc<str>,
    /// Of the Kafka cluster that its workers use.
    pub kafka_cluster_id: Option<String>,
    /// By name.
    pub connectors: Vec<Arc<Connector>>,
    /// Why the last read failed. The connectors are then those of an earlier one.
    pub error: Option<Problem>,
    /// Why the topics of some sources are unknown, though the workers track them.
    pub gap: Option<Problem>,
}

/// One connector.
#[derive(Clone, Debug)]
pub struct Connector {
    /// Its name, or `CONNECT/NAME` if there are several Connect clusters.
    pub id: Arc<str>,
    pub name: Arc<str>,
    pub class: Option<String>,
    pub status: RunStatus,
    /// By id.
    pub tasks: Vec<ConnectorTask>,
    pub kind: ConnectorKind,
    /// By key.
    pub config: Vec<ConnectorSetting>,
    /// Its config names brokers of its own, which need not be those of its workers.
    pub overrides_brokers: bool,
    /// The first of the latest reads that all found it, or one of its tasks, with no worker.
    pub unassigned_since: Option<Instant>,
    pub read_at: Instant,
}

/// Which way a connector copies records.
#[derive(Clone, Debug)]
pub enum ConnectorKind {
    Sink(Sink),
    /// With the topics that it has written to, if the workers say.
    Source(Option<ActiveTopics>),
}

/// What a sink reads.
#[derive(Clone, Debug)]
pub struct Sink {
    pub group: Arc<str>,
    pub subscription: Subscription,
    pub dead_letter_topic: Option<Arc<str>>,
}

/// A sink's `topics` or `topics.regex`.
#[derive(Clone, Debug)]
pub enum Subscription {
    Topics(BTreeSet<Arc<str>>),
    /// `None` for a Java pattern that klane cannot read.
    Pattern(Option<Regex>),
}

/// The topics that Connect has seen a connector use.
#[derive(Clone, Debug)]
pub struct ActiveTopics {
    pub names: BTreeSet<Arc<str>>,
    pub read_at: Instant,
}

/// One of a connector's tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConnectorTask {
    pub id: i32,
    pub status: RunStatus,
}

/// How a connector or a task is doing, and on which worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunStatus {
    pub state: RunState,
    pub worker: Option<String>,
    pub failure: Option<Failure>,
}

/// The state of a connector or a task, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum RunState {
    Failed,
    Unassigned,
    Restarting,
    /// One that Apache Kafka's workers do not have.
    Unknown,
    Stopped,
    Paused,
    Running,
}

/// Why a connector or a task failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The innermost exception, on one line.
    pub root_cause: String,
    /// The outermost one, if that is another.
    pub thrown_as: Option<String>,
    pub trace: String,
}

/// One line of a connector's config.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConnectorSetting {
    pub key: String,
    /// With `(hidden)` in the place of each secret.
    pub value: String,
    pub has_secret: bool,
}

impl RunState {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Connector {
    pub fn sink(&self) -> Option<&Sink> {
        if let ConnectorKind::Sink(sink) = &self.kind { Some(sink) } else { None }
    }

    pub fn kind_name(&self) -> &'static str {
        if self.sink().is_some() { "sink" } else { "source" }
    }

    /// Its own status with no id, and then each task's.
    pub fn statuses(&self) -> impl Iterator<Item = (Option<i32>, &RunStatus)> {
        [(None, &self.status)].into_iter().chain(self.tasks.iter().map(|task| (Some(task.id), &task.status)))
    }

    /// Connect calls a connector running even when all its tasks have failed.
    pub fn worst_state(&self) -> RunState {
        let is_trouble = |state: &RunState| *state <= RunState::Restarting;
        self.statuses().map(|(_, status)| status.state).filter(is_trouble).min().unwrap_or(self.status.state)
    }

    pub fn tasks_in(&self, state: RunState) -> usize {
        self.tasks.iter().filter(|task| task.status.state == state).count()
    }

    /// Its own, or else that of its first failed task.
    pub fn failure(&self) -> Option<&Failure> {
        self.statuses().find_map(|(_, status)| status.failure.as_ref())
    }

    /// An unassigned task still names the worker that it has left.
    pub fn workers(&self) -> BTreeSet<&str> {
        let assigned = self.statuses().filter(|(_, status)| status.state != RunState::Unassigned);
        assigned.filter_map(|(_, status)| status.worker.as_deref()).collect()
    }
}

impl Subscription {
    /// In name order. `None` if that cannot be told.
    pub fn among<'a>(&self, topics: Option<impl Iterator<Item = &'a Arc<str>>>) -> Option<Vec<Arc<str>>> {
        match self {
            Self::Topics(names) => Some(names.iter().cloned().collect()),
            Self::Pattern(pattern) => {
                let pattern = pattern.as_ref()?;
                Some(topics?.filter(|name| pattern.is_match(name)).cloned().collect())
            }
        }
    }
}
