//! Whether an answer from the tables is complete. This is the one place that decides it, for every front end.
//!
//! A lane's failure counts only where the answer lacks something by it. So a command that read one topic and a server
//! that reads them all say the same of that topic.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use super::connectors::{ConnectorRow, sink_of_group};
use super::groups::{consumes, offsets_of};
use super::throttles::has_a_throttle;
use super::topics::{topic_configs, topic_sizes, topic_watermarks};
use super::undecided::UndecidedReason;
use crate::kafka::KafkaError;
use crate::model::{ErrorCode, Problem};
use crate::projection::evidence::AGES;
use crate::projection::{Group, LaneId, LaneState, Snapshot, Topic};

const PENDING: ErrorCode = ErrorCode::Pending;

/// What an answer lacks, and how old it is.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// What was asked for and could not be read. Each subject is named once.
    pub gaps: Vec<MissingData>,
    /// Optional columns that this cluster never gives this user. They leave the answer complete.
    pub blanks: Vec<MissingData>,
    /// The groups that a check could not judge.
    pub undecided: Vec<(Arc<str>, UndecidedReason)>,
    /// When the oldest of its tables was read.
    pub read_at: Option<Instant>,
}

/// Something that an answer needed and could not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingData {
    pub what: &'static str,
    pub problem: Problem,
}

impl fmt::Display for MissingData {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.what, self.problem.cause)
    }
}

fn not_read_yet() -> Problem {
    Problem::new(PENDING, "not read yet", "Ask again in a moment.")
}

pub(super) fn moves_not_listed() -> Problem {
    let next_step = "That needs Describe on the cluster, a controller that answers, and Kafka 2.4.";
    Problem::new(ErrorCode::Unavailable, "the cluster did not list its reassignments", next_step)
}

impl Coverage {
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty() && self.undecided.is_empty()
    }

    /// Whether a read went wrong, as opposed to not having happened yet.
    pub fn has_failed(&self) -> bool {
        self.gaps.iter().any(|gap| gap.problem.code != PENDING)
    }

    /// What to warn of, each once.
    pub fn problems(&self) -> Vec<&Problem> {
        let mut problems = Vec::new();
        for MissingData { problem, .. } in self.gaps.iter().chain(&self.blanks) {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        problems
    }

    pub(super) fn gap(&mut self, what: &'static str, problem: Problem) {
        if self.gaps.iter().all(|gap| gap.what != what) {
            self.gaps.push(MissingData { what, problem });
        }
    }

    /// The answer uses this lane. `is_short` says whether it lacks anything that the lane reads.
    fn uses(&mut self, snapshot: &Snapshot, id: LaneId, what: &'static str, is_short: impl FnOnce() -> bool) {
        let Some(lane) = snapshot.lane(id) else { return };
        self.read_at = self.read_at.into_iter().chain(lane.read_at).min();
        let problem = match &lane.error {
            Some(problem) => problem.clone(),
            None if lane.state == LaneState::Pending => not_read_yet(),
            None => return,
        };
        match lane.stale || is_short() {
            true if lane.error.is_none() || lane.is_troubled() => self.gap(what, problem),
            true => self.blanks.push(MissingData { what, problem }),
            false => {}
        }
    }

    /// A verdict on this topic needed what an optional lane has not given, so even a missing right is a gap.
    pub(super) fn require(&mut self, snapshot: &Snapshot, what: &'static str, lane: LaneId, topic: &str) {
        let topic = snapshot.topology.as_ref().and_then(|topology| topology.topics.get(topic));
        let own =
            topic.filter(|_| lane == LaneId::Configs).and_then(|topic| topic_configs(snapshot, topic)?.as_ref().err());
        let problem = own.map(|problem| &**problem).or_else(|| snapshot.lane(lane)?.error.as_ref());
        self.gap(what, problem.cloned().unwrap_or_else(not_read_yet));
    }

    fn of_topology(snapshot: &Snapshot) -> Self {
        let mut coverage = Self::default();
        coverage.uses(snapshot, LaneId::Topology, "topics", || snapshot.topology.is_none());
        coverage
    }

    fn uses_watermarks(&mut self, snapshot: &Snapshot, topics: &[&Arc<Topic>]) {
        let is_counted = |topic: &&Arc<Topic>| {
            topic_watermarks(snapshot, topic)
                .is_some_and(|table| table.partitions.iter().all(|marks| marks.records().is_some()))
        };
        self.uses(snapshot, LaneId::Watermarks, "offsets", || !topics.iter().all(is_counted));
    }

    fn uses_configs(&mut self, snapshot: &Snapshot, topics: &[&Arc<Topic>]) {
        if !topics.is_empty() {
            let is_read = |topic: &&Arc<Topic>| topic_configs(snapshot, topic).is_some_and(Result::is_ok);
            self.uses(snapshot, LaneId::Configs, "configs", || !topics.iter().all(is_read));
        }
    }

    fn uses_sizes(&mut self, snapshot: &Snapshot, topics: &[&Arc<Topic>]) {
        let is_measured = |topic: &&Arc<Topic>| {
            let replicas: usize = topic.partitions.iter().map(|partition| partition.replicas.len()).sum();
            topic_sizes(snapshot, topic).is_some_and(|sizes| sizes.replicas().len() >= replicas)
        };
        self.uses(snapshot, LaneId::LogDirs, "sizes", || !topics.iter().all(is_measured));
    }

    /// Most logins may not read the brokers' configs, and their answers stay complete.
    pub(super) fn uses_throttles(&mut self, snapshot: &Snapshot) {
        let Some(topology) = &snapshot.topology else { return };
        let is_read =
            |id| snapshot.configs.as_ref().is_some_and(|table| table.brokers.get(id).is_some_and(Result::is_ok));
        // Configs that have a throttle are read again between the lane's turns, so its age is not theirs.
        let read_at = self.read_at;
        self.uses(snapshot, LaneId::Configs, "throttles", || {
            !topology.brokers.iter().all(|broker| is_read(&broker.id))
        });
        self.read_at = read_at;
        if topology.reassignments.is_none() && has_a_throttle(snapshot) {
            self.gap("throttles", moves_not_listed());
        }
    }

    /// For the connectors' states. With a group, Connect counts only if that may be a sink's.
    pub(super) fn uses_connect(&mut self, snapshot: &Snapshot, only: Option<&str>) {
        if only.is_none_or(|group| group.starts_with("connect-") || sink_of_group(snapshot, group).is_some()) {
            let table = snapshot.connectors.as_ref();
            let is_short = || table.is_none_or(|table| table.clusters.iter().any(|cluster| cluster.error.is_some()));
            self.uses(snapshot, LaneId::Connect, "connectors", is_short);
        }
    }

    fn uses_lag_of(&mut self, snapshot: &Snapshot, row: &ConnectorRow) {
        let Some(name) = row.group() else { return };
        let groups = snapshot.groups.as_ref();
        let group = groups.and_then(|groups| groups.by_name.get(name));
        self.uses(snapshot, LaneId::Topology, "lag", || group.is_none() && groups.is_none_or(|groups| groups.partial));
        self.uses(snapshot, LaneId::Watermarks, "lag", || row.partitions.iter().any(|offsets| offsets.end.is_none()));
        if let Some(group) = group {
            self.uses(snapshot, LaneId::Offsets, "lag", || false);
            self.uses_commits(snapshot, group, None);
        }
    }

    /// With a topic, only of the group's lag on it. One whose commits are unread may read any topic.
    fn uses_commits(&mut self, snapshot: &Snapshot, group: &Group, topic: Option<&str>) {
        let Some(offsets) = offsets_of(snapshot, group) else { return self.gap("lag", not_read_yet()) };
        let gap = offsets.gap.as_ref().and_then(|gap| match topic {
            None => Some(gap),
            Some(topic) => offsets
                .partitions
                .iter()
                .filter(|commit| &*commit.topic == topic)
                .find_map(|commit| commit.error.as_ref()),
        });
        if let Some(problem) = offsets.error.as_ref().or(gap.map(Arc::as_ref)) {
            self.gap("lag", problem.clone());
        }
    }
}

fn all_topics(snapshot: &Snapshot) -> Vec<&Arc<Topic>> {
    snapshot.topology.iter().flat_map(|topology| topology.topics.values()).collect()
}

/// Only for these does a list need the configs: they tell how bad the loss of a replica is.
fn short_of_replicas<'a>(topics: &[&'a Arc<Topic>]) -> Vec<&'a Arc<Topic>> {
    topics
        .iter()
        .copied()
        .filter(|topic| !topic.partitions.iter().all(|partition| partition.is_all_in_sync()))
        .collect()
}

pub fn topics(snapshot: &Snapshot) -> Coverage {
    let mut coverage = Coverage::of_topology(snapshot);
    let topics = all_topics(snapshot);
    coverage.uses_watermarks(snapshot, &topics);
    coverage.uses_configs(snapshot, &short_of_replicas(&topics));
    coverage.uses_sizes(snapshot, &topics);
    coverage
}

pub fn topic(snapshot: &Snapshot, name: &str) -> Coverage {
    let mut coverage = Coverage::of_topology(snapshot);
    let topic = Vec::from_iter(snapshot.topology.as_ref().and_then(|topology| topology.topics.get(name)));
    coverage.uses_watermarks(snapshot, &topic);
    coverage.uses_configs(snapshot, &topic);
    coverage.uses_sizes(snapshot, &topic);
    // A topic is told of in full without them.
    let connect_problem = snapshot.lane(LaneId::Connect).and_then(|lane| lane.error.clone());
    coverage.blanks.extend(connect_problem.map(|problem| MissingData { what: "connectors", problem }));
    coverage
}

pub fn connectors(snapshot: &Snapshot, rows: &[ConnectorRow]) -> Coverage {
    let mut coverage = Coverage::default();
    coverage.uses(snapshot, LaneId::Connect, "connectors", || true);
    rows.iter().for_each(|row| coverage.uses_lag_of(snapshot, row));
    coverage
}

pub fn connector(snapshot: &Snapshot, row: &ConnectorRow) -> Coverage {
    let mut coverage = Coverage::default();
    let mut clusters = snapshot.connectors.iter().flat_map(|table| &table.clusters);
    let cluster = clusters.find(|cluster| cluster.name == row.connect);
    let topics_gap = cluster.and_then(|cluster| cluster.gap.as_ref()).filter(|_| row.topics.is_none());
    if let Some(problem) = cluster.and_then(|cluster| cluster.error.as_ref()).or(topics_gap) {
        coverage.gap("connectors", problem.clone());
    }
    coverage.uses(snapshot, LaneId::Connect, "connectors", || false);
    coverage.uses_lag_of(snapshot, row);
    coverage
}

pub fn unhealthy(snapshot: &Snapshot) -> Coverage {
    let mut coverage = Coverage::of_topology(snapshot);
    coverage.uses_configs(snapshot, &short_of_replicas(&all_topics(snapshot)));
    coverage
}

pub fn reassignments(snapshot: &Snapshot) -> Coverage {
    let mut coverage = Coverage::of_topology(snapshot);
    let rows = super::move_rows(snapshot);
    if !rows.is_empty() {
        let read_at = coverage.read_at;
        let lacks_a_size = |row: &super::MoveRow| row.bytes_left.is_none() && row.state != super::MoveState::Blocked;
        coverage.uses(snapshot, LaneId::LogDirs, "sizes", || rows.iter().any(lacks_a_size));
        coverage.read_at = read_at;
    }
    coverage.uses_throttles(snapshot);
    coverage
}

/// With a topic: of the groups that read it, and their lag on it alone.
pub fn groups(snapshot: &Snapshot, topic: Option<&str>) -> Coverage {
    let mut coverage = Coverage::default();
    let groups = || snapshot.groups.iter().flat_map(|groups| groups.by_name.values());
    let is_listed = snapshot.groups.as_ref().is_some_and(|groups| !groups.partial);
    coverage.uses(snapshot, LaneId::Topology, "groups", || !is_listed || groups().any(|group| group.members.is_none()));
    coverage.uses(snapshot, LaneId::Offsets, "lag", || false);
    if !is_listed {
        coverage.gap("groups", not_read_yet());
    }
    groups().for_each(|group| coverage.uses_commits(snapshot, group, topic));
    coverage
}

pub fn group(snapshot: &Snapshot, name: &str) -> Coverage {
    let mut coverage = Coverage::default();
    let group = snapshot.groups.as_ref().and_then(|groups| groups.by_name.get(name));
    coverage.uses(snapshot, LaneId::Topology, "members", || group.is_none_or(|group| group.members.is_none()));
    coverage.uses(snapshot, LaneId::Offsets, "lag", || false);
    group.into_iter().for_each(|group| coverage.uses_commits(snapshot, group, None));
    coverage
}

/// Of a group with its lag as time.
pub fn lag(snapshot: &Snapshot, name: &str) -> Coverage {
    let mut coverage = group(snapshot, name);
    let Some(evidence) = &snapshot.evidence else {
        coverage.gap(AGES, not_read_yet());
        return coverage;
    };
    let is_dated =
        evidence.backlogs.get(name).is_none_or(|all| all.iter().all(|backlog| backlog.written.before_ms.is_some()));
    for (what, problem) in evidence.errors.iter().cloned() {
        if what == AGES && !is_dated {
            coverage.gap(what, problem)
        } else {
            coverage.blanks.push(MissingData { what, problem })
        }
    }
    coverage
}

/// What the findings add to it follows from the verdicts.
pub(super) fn findings(snapshot: &Snapshot, only: Option<&str>) -> Coverage {
    let mut coverage = only.map_or_else(|| groups(snapshot, None), |name| group(snapshot, name));
    let mut topics = all_topics(snapshot);
    if let Some(group) = only.and_then(|name| snapshot.groups.as_ref()?.by_name.get(name)) {
        topics.retain(|topic| consumes(snapshot, group, &topic.name));
    }
    coverage.uses_watermarks(snapshot, &topics);
    match &snapshot.evidence {
        Some(evidence) => evidence.errors.iter().for_each(|(what, problem)| coverage.gap(what, problem.clone())),
        None => coverage.gap("lag as time, open transactions and recent writes", not_read_yet()),
    }
    coverage
}

pub fn brokers(snapshot: &Snapshot) -> Coverage {
    let mut coverage = Coverage::of_topology(snapshot);
    coverage.uses(snapshot, LaneId::LogDirs, "disks", || true);
    coverage
}

pub fn broker(snapshot: &Snapshot, id: i32) -> Coverage {
    let mut coverage = Coverage::of_topology(snapshot);
    if snapshot.topology.as_ref().is_some_and(|topology| topology.brokers.iter().all(|broker| broker.id != id)) {
        coverage.gap("disks", KafkaError::BrokerDown(id).into());
        return coverage;
    }
    let has_disks = snapshot.log_dirs.as_ref().is_some_and(|log_dirs| log_dirs.brokers.contains_key(&id));
    let has_configs = snapshot.configs.as_ref().is_some_and(|table| table.brokers.get(&id).is_some_and(Result::is_ok));
    coverage.uses(snapshot, LaneId::Configs, "configs", || !has_configs);
    coverage.uses(snapshot, LaneId::LogDirs, "disks", || !has_disks);
    coverage
}

/// For an answer that is one lane's table, such as the ACLs. Even a missing right then leaves it short.
pub fn table(snapshot: &Snapshot, lane: LaneId) -> Coverage {
    let mut coverage = Coverage::default();
    coverage.uses(snapshot, lane, lane.name(), || true);
    coverage.gaps.append(&mut coverage.blanks);
    coverage
}
