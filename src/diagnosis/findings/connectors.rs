//! Findings about connectors.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Severity::{Critical, Warning};
use super::stalls::place_name;
use super::{Candidates, FindingKind, FindingSubject, FindingText, counted, some_of};
use crate::diagnosis::connectors::{ConnectorRow, row};
use crate::model::{ErrorCode, Problem, text};
use crate::projection::connectors::{Connector, RunState};
use crate::projection::{PartitionOffsets, Snapshot};

/// What a group looks like while its sink does not run. The connector's finding says why.
const SYMPTOMS: [FindingKind; 5] = [
    FindingKind::Stuck,
    FindingKind::Stalled,
    FindingKind::NoMembers,
    FindingKind::Unassigned,
    FindingKind::FallingBehind,
];
const MOST_CAUSES: usize = 3;

/// The connectors that have a finding or may soon have one, as their workers have just described them.
fn not_running(snapshot: &Snapshot) -> impl Iterator<Item = ConnectorRow> {
    let all = snapshot.connectors.iter().flat_map(|table| table.all());
    let troubled = all.filter(|(_, connector)| connector.worst_state() != RunState::Running);
    troubled.map(|(cluster, connector)| row(snapshot, cluster, connector)).filter(|row| !row.is_stale)
}

fn unassigned_for(connector: &Connector) -> Option<Duration> {
    Some(connector.read_at.saturating_duration_since(connector.unassigned_since?))
}

/// Every rebalance leaves tasks with no worker for a moment.
fn is_being_assigned(connector: &Connector, patience: Duration) -> bool {
    connector.worst_state() == RunState::Unassigned && unassigned_for(connector) < Some(patience / 3)
}

/// A connector that has not been without a worker for long enough to be judged. With a group, only its sink counts.
pub fn connector_being_assigned(snapshot: &Snapshot, only: Option<&str>, patience: Duration) -> Option<Arc<str>> {
    let mut rows = not_running(snapshot).filter(|row| only.is_none() || row.group().map(|group| &**group) == only);
    rows.find(|row| is_being_assigned(&row.connector, patience)).map(|row| row.connector.id.clone())
}

pub(super) fn being_assigned(id: &str) -> Problem {
    Problem::new(ErrorCode::Pending, format!("the workers are still assigning {id}"), "Ask again in a moment.")
}

/// Call it after the groups' findings, some of which it replaces.
pub(super) fn find<'a>(snapshot: &'a Snapshot, patience: Duration, candidates: &mut Candidates<'a>) {
    let mut explained = BTreeSet::new();
    for row in not_running(snapshot) {
        let unread = row.waiting().filter_map(PartitionOffsets::unread).fold(0, u64::saturating_add);
        let group = row.group().cloned();
        let subject = FindingSubject::Connector { id: row.connector.id.clone(), group: group.clone() };
        match row.connector.worst_state() {
            RunState::Failed => {
                candidates
                    .add((FindingKind::ConnectorFailed, Critical), subject, unread, move || failed(snapshot, &row));
            }
            RunState::Unassigned if !is_being_assigned(&row.connector, patience) => {
                candidates.add((FindingKind::ConnectorUnassigned, Warning), subject, unread, move || unassigned(&row));
            }
            RunState::Paused | RunState::Stopped if unread > 0 => {
                candidates.add((FindingKind::ConnectorPaused, Warning), subject, unread, move || paused(&row, unread));
            }
            _ => continue,
        }
        explained.extend(group);
    }
    candidates.undecided.retain(|(group, _)| !explained.contains(group));
    candidates.found.retain(|candidate| match &candidate.subject {
        FindingSubject::Group(group) => !(explained.contains(group) && SYMPTOMS.contains(&candidate.kind)),
        _ => true,
    });
}

/// `the connector`, `task 0`, `2 of 4 tasks`.
fn parts_in(connector: &Connector, state: RunState) -> String {
    let ids: Vec<i32> = connector.tasks.iter().filter(|task| task.status.state == state).map(|task| task.id).collect();
    let tasks = match ids[..] {
        [] => return "the connector".to_owned(),
        [only] => format!("task {only}"),
        _ => format!("{} of {} tasks", ids.len(), connector.tasks.len()),
    };
    if connector.status.state == state { format!("the connector and {tasks}") } else { tasks }
}

fn failed(snapshot: &Snapshot, row: &ConnectorRow) -> FindingText {
    let connector = &row.connector;
    let failed: Vec<_> = connector.statuses().filter(|(_, status)| status.state == RunState::Failed).collect();
    let first = connector.failure();
    let cause = first.map_or("the worker gave no stack trace", |failure| &failure.root_cause);
    let places = failed.iter().map(|(task, status)| {
        let part = task.map_or("the connector".to_owned(), |id| format!("task {id}"));
        format!("{part} on {}", status.worker.as_deref().unwrap_or("an unknown worker"))
    });
    let mut evidence = vec![some_of(places)];
    evidence.extend(first.and_then(|failure| failure.thrown_as.as_ref()).map(|outer| format!("thrown as {outer}")));
    let causes = failed.iter().filter_map(|(_, status)| Some(status.failure.as_ref()?.root_cause.as_str()));
    let others: BTreeSet<&str> = causes.filter(|other| *other != cause).collect();
    evidence.extend(others.into_iter().take(MOST_CAUSES).map(|other| format!("also {other}")));

    let blocked = row.likeliest_blocked(snapshot).filter(|_| connector.tasks_in(RunState::Failed) > 0);
    if let Some((offsets, group)) = blocked.zip(row.group()) {
        let (start, end) = (offsets.start.unwrap_or_default(), offsets.end.unwrap_or_default());
        evidence.push(match offsets.committed {
            Some(commit) => format!("{}: its group {group} has committed {commit}, end {end}", place_name(offsets)),
            None => format!("{}: its group {group} has no commit, start {start}, end {end}", place_name(offsets)),
        });
        let waiting = row.waiting().count() as u64;
        evidence.extend((waiting > 1).then(|| format!("records wait in {}", counted(waiting, "partition"))));
    }
    FindingText {
        summary: format!("{} failed: {cause}", parts_in(connector, RunState::Failed)),
        place: blocked.map(|offsets| (offsets.topic.clone(), offsets.partition)),
        since: None,
        evidence,
        next_step: match blocked.map(|offsets| offsets.committed) {
            Some(Some(_)) => {
                "If a record is the cause, open its group's blockage. Otherwise fix the cause, and restart the connector."
            }
            Some(None) => {
                "If a record is the cause, read the first ones there. Otherwise fix the cause, and restart the connector."
            }
            None => "Fix the cause, and restart the connector.",
        },
    }
}

fn unassigned(row: &ConnectorRow) -> FindingText {
    let span = text::span(unassigned_for(&row.connector).unwrap_or_default());
    FindingText {
        summary: format!("no worker has run {} for at least {span}", parts_in(&row.connector, RunState::Unassigned)),
        evidence: vec!["after a worker leaves, the others wait for scheduled.rebalance.max.delay.ms".to_owned()],
        next_step: "Start the missing worker, or wait for the rebalance.",
        ..FindingText::default()
    }
}

fn paused(row: &ConnectorRow, unread: u64) -> FindingText {
    let waiting: Vec<String> = row.waiting().map(place_name).collect();
    FindingText {
        summary: format!("is {}, with {} unread", row.connector.status.state.name(), counted(unread, "record")),
        evidence: vec![format!("they wait in {}", some_of(waiting.into_iter()))],
        next_step: "Resume it before retention removes them.",
        ..FindingText::default()
    }
}
