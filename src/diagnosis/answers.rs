//! One function for each question about the tables: the rows, and how complete they are.
//!
//! A table that could not be read is an error, never an empty list.

use std::sync::Arc;
use std::time::Duration;

use super::coverage::{self, Coverage};
use super::{
    BrokerDetail, BrokerRow, CheckOptions, ConnectorRow, Finding, Findings, GroupDetail, GroupRow, MoveRow, PATIENCE,
    RecordConsumer, ThrottleRow, TopicDetail, TopicRow, UnhealthyRow,
};
use crate::connect::{ambiguous, no_connect};
use crate::model::{ErrorCode, Named, Problem, advice, text};
use crate::payload::SchemaMissing;
use crate::projection::connectors::Connectors;
use crate::projection::subjects::{Subject, Subjects};
use crate::projection::{Acl, LaneId, LaneState, Quota, ScramUser, Snapshot, Topic};

/// Rows, with how complete they are.
#[derive(Clone, Debug, Default)]
pub struct Answer<T> {
    pub value: T,
    pub coverage: Coverage,
}

/// A group, with what is wrong with it and the notes on it.
#[derive(Clone, Debug)]
pub struct GroupDiagnosis {
    pub detail: GroupDetail,
    pub diagnoses: Vec<Finding>,
}

/// The moves under way, and the brokers that have a throttle.
#[derive(Clone, Debug, Default)]
pub struct MoveTables {
    pub moves: Vec<MoveRow>,
    pub throttles: Vec<ThrottleRow>,
}

/// An answer, or why its table could not be read.
pub type AnswerResult<T> = Result<Answer<T>, Problem>;

fn lane_error(snapshot: &Snapshot, lane: LaneId) -> Option<Problem> {
    snapshot.lane(lane)?.error.clone()
}

fn required<'a, T>(snapshot: &Snapshot, table: &'a Option<Arc<T>>, lane: LaneId) -> Result<&'a Arc<T>, Problem> {
    let unread =
        || Problem::new(ErrorCode::Unavailable, format!("the {} could not be read", lane.name()), "Ask again.");
    table.as_ref().ok_or_else(|| lane_error(snapshot, lane).unwrap_or_else(unread))
}

fn whole_table<T>(snapshot: &Snapshot, table: &Option<Arc<T>>, lane: LaneId) -> AnswerResult<Arc<T>> {
    Ok(Answer { value: required(snapshot, table, lane)?.clone(), coverage: coverage::table(snapshot, lane) })
}

fn no_topic(name: &str) -> Problem {
    let next_step = "A new topic shows at the next read of the topology, and only if klane's user may describe it.";
    Problem::new(ErrorCode::NotFound, format!("the topic `{name:.249}` was not found"), next_step)
}

fn find_topic<'a>(snapshot: &'a Snapshot, name: &str) -> Result<&'a Arc<Topic>, Problem> {
    required(snapshot, &snapshot.topology, LaneId::Topology)?.topics.get(name).ok_or_else(|| no_topic(name))
}

fn find_group(snapshot: &Snapshot, name: &str, patience: Duration) -> Result<GroupDetail, Problem> {
    let groups = required(snapshot, &snapshot.groups, LaneId::Topology)?;
    super::judged_detail(snapshot, name, patience).ok_or_else(|| {
        if let Some(problem) = lane_error(snapshot, LaneId::Topology).filter(|_| groups.partial) {
            let cause = format!("the group `{name}` is on none of the brokers that answered; {}", problem.cause);
            return Problem { cause, ..problem };
        }
        let next_step = match text::near_misses(name, groups.by_name.keys().map(|name| &**name)).as_slice() {
            [] => "`klane groups` lists them; seeing a group needs Describe on it.".to_owned(),
            near => format!("Did you mean `{}`?", near.join("` or `")),
        };
        let cause = format!("the group `{name}` was not found among those visible to you");
        Problem::new(ErrorCode::NotFound, cause, next_step)
    })
}

pub fn topics(snapshot: &Snapshot) -> AnswerResult<Vec<TopicRow>> {
    required(snapshot, &snapshot.topology, LaneId::Topology)?;
    Ok(Answer { value: super::topic_rows(snapshot), coverage: coverage::topics(snapshot) })
}

pub fn topic(snapshot: &Snapshot, name: &str) -> AnswerResult<TopicDetail> {
    required(snapshot, &snapshot.topology, LaneId::Topology)?;
    let value = super::topic_detail(snapshot, name).ok_or_else(|| no_topic(name))?;
    Ok(Answer { value, coverage: coverage::topic(snapshot, name) })
}

/// With a topic: the groups that read it, and their lag on it alone.
pub fn groups(snapshot: &Snapshot, topic: Option<&str>) -> AnswerResult<Vec<GroupRow>> {
    required(snapshot, &snapshot.groups, LaneId::Topology)?;
    topic.map(|name| find_topic(snapshot, name)).transpose()?;
    Ok(Answer { value: super::group_rows(snapshot, topic), coverage: coverage::groups(snapshot, topic) })
}

pub fn group(snapshot: &Snapshot, name: &str) -> AnswerResult<GroupDetail> {
    Ok(Answer { value: find_group(snapshot, name, PATIENCE)?, coverage: coverage::group(snapshot, name) })
}

pub fn lag(snapshot: &Snapshot, name: &str, patience: Duration) -> AnswerResult<GroupDiagnosis> {
    let detail = find_group(snapshot, name, patience)?;
    let diagnoses = super::diagnoses(snapshot, &detail.row.group, patience);
    Ok(Answer { value: GroupDiagnosis { detail, diagnoses }, coverage: coverage::lag(snapshot, name) })
}

pub fn check(snapshot: &Snapshot, check: &CheckOptions) -> AnswerResult<Findings> {
    required(snapshot, &snapshot.topology, LaneId::Topology)?;
    check.only.as_ref().map(|name| find_group(snapshot, name, check.patience)).transpose()?;
    Ok(super::findings(snapshot, check))
}

pub fn readers(snapshot: &Snapshot, topic: &str, partition: i32, offset: i64) -> AnswerResult<Vec<RecordConsumer>> {
    let partitions = &find_topic(snapshot, topic)?.partitions;
    if partitions.iter().all(|known| known.id != partition) {
        let next_step = format!("Its partitions are 0 to {}.", partitions.len().saturating_sub(1));
        return Err(Problem::new(ErrorCode::NotFound, format!("`{topic}` has no partition {partition}"), next_step));
    }
    let value = super::readers(snapshot, topic, partition, offset);
    Ok(Answer { value, coverage: coverage::groups(snapshot, Some(topic)) })
}

pub fn brokers(snapshot: &Snapshot) -> AnswerResult<Vec<BrokerRow>> {
    required(snapshot, &snapshot.topology, LaneId::Topology)?;
    Ok(Answer { value: super::broker_rows(snapshot), coverage: coverage::brokers(snapshot) })
}

pub fn broker(snapshot: &Snapshot, id: i32) -> AnswerResult<BrokerDetail> {
    required(snapshot, &snapshot.topology, LaneId::Topology)?;
    let value = super::broker_detail(snapshot, id).ok_or_else(|| {
        let known = Vec::from_iter(super::broker_rows(snapshot).iter().map(|row| row.id.to_string())).join(",");
        Problem::new(ErrorCode::NotFound, format!("the broker {id} was not found"), format!("The brokers are {known}."))
    })?;
    Ok(Answer { value, coverage: coverage::broker(snapshot, id) })
}

pub fn unhealthy(snapshot: &Snapshot) -> AnswerResult<Vec<UnhealthyRow>> {
    required(snapshot, &snapshot.topology, LaneId::Topology)?;
    Ok(Answer { value: super::unhealthy_rows(snapshot), coverage: coverage::unhealthy(snapshot) })
}

pub fn reassignments(snapshot: &Snapshot) -> AnswerResult<MoveTables> {
    if required(snapshot, &snapshot.topology, LaneId::Topology)?.reassignments.is_none() {
        return Err(coverage::moves_not_listed());
    }
    let value = MoveTables { moves: super::move_rows(snapshot), throttles: super::throttle_rows(snapshot) };
    Ok(Answer { value, coverage: coverage::reassignments(snapshot) })
}

pub fn no_registry() -> Problem {
    Problem {
        next_step: "Give --registry URL, or set `registry` in the config file.".into(),
        ..SchemaMissing::NoRegistry.problem()
    }
}

pub fn subjects(snapshot: &Snapshot) -> AnswerResult<Arc<Subjects>> {
    match snapshot.lane(LaneId::Subjects) {
        Some(lane) if lane.state == LaneState::Off => Err(no_registry()),
        _ => whole_table(snapshot, &snapshot.subjects, LaneId::Subjects),
    }
}

pub fn subject(snapshot: &Snapshot, name: &str) -> AnswerResult<Arc<Subject>> {
    let Answer { value: table, mut coverage } = subjects(snapshot)?;
    let value = table.get(name).cloned().ok_or_else(|| {
        let near = text::near_misses(name, table.subjects.iter().map(|subject| &*subject.name));
        let next_step =
            near.first().map_or("`klane subjects` lists them.".into(), |name| format!("Did you mean {name}?"));
        Problem::new(ErrorCode::NotFound, format!("the registry has no subject {name}"), next_step)
    })?;
    if value.versions.is_some() && snapshot.lane(LaneId::Subjects).is_some_and(|lane| !lane.stale) {
        coverage.gaps.clear();
    }
    Ok(Answer { value, coverage })
}

fn connect_table(snapshot: &Snapshot) -> Result<&Arc<Connectors>, Problem> {
    snapshot.lane(LaneId::Connect).ok_or_else(no_connect)?;
    required(snapshot, &snapshot.connectors, LaneId::Connect)
}

pub fn connectors(snapshot: &Snapshot) -> AnswerResult<Vec<ConnectorRow>> {
    connect_table(snapshot)?;
    let value = super::connector_rows(snapshot);
    Ok(Answer { coverage: coverage::connectors(snapshot, &value), value })
}

/// By its id, or by a name that only one Connect cluster has.
pub fn connector(snapshot: &Snapshot, name: &str) -> AnswerResult<ConnectorRow> {
    let table = connect_table(snapshot)?;
    let mut found = super::connectors_named(snapshot, name);
    if found.len() > 1 {
        return Err(ambiguous(name, &Vec::from_iter(found.iter().map(|row| row.connector.id.to_string()))));
    }
    let value = found.pop().ok_or_else(|| {
        if let Some(problem) = table.clusters.iter().find_map(|cluster| cluster.error.clone()) {
            let cause = format!("the connector `{name}` is on none of the workers that answered; {}", problem.cause);
            return Problem { cause, ..problem };
        }
        let next_step = match text::near_misses(name, table.all().map(|(_, connector)| &*connector.id)).as_slice() {
            [] => advice![Named::Connectors, " lists them."],
            near => format!("Did you mean `{}`?", near.join("` or `")).into(),
        };
        Problem::new(ErrorCode::NotFound, format!("the connector `{name}` was not found"), next_step)
    })?;
    Ok(Answer { coverage: coverage::connector(snapshot, &value), value })
}

pub fn acls(snapshot: &Snapshot) -> AnswerResult<Arc<Vec<Acl>>> {
    whole_table(snapshot, &snapshot.acls, LaneId::Acls)
}

pub fn quotas(snapshot: &Snapshot) -> AnswerResult<Arc<Vec<Quota>>> {
    whole_table(snapshot, &snapshot.quotas, LaneId::Quotas)
}

pub fn users(snapshot: &Snapshot) -> AnswerResult<Arc<Vec<ScramUser>>> {
    whole_table(snapshot, &snapshot.users, LaneId::Users)
}
