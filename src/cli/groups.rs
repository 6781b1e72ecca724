//! `groups` and `group`.

use std::sync::Arc;

use serde::Serialize;

use super::cluster::report_lanes;
use super::console::Format;
use super::table::{self, Table, figure};
use super::{Context, Outcome};
use crate::engine::Need;
use crate::insight::{self, GroupRow, LagRow};
use crate::model::Problem;
use crate::projection::{Member, PartitionOffsets, Snapshot};
use crate::text;

#[derive(Serialize)]
struct GroupJson<Members> {
    name: Arc<str>,
    state: Option<String>,
    #[serde(rename = "type")]
    kind: &'static str,
    protocol: String,
    coordinator: i32,
    members: Option<Members>,
    lag: Option<u64>,
    partial: bool,
}

fn group_json<'a, Members>(row: &'a GroupRow, members: impl FnOnce(&'a [Member]) -> Members) -> GroupJson<Members> {
    GroupJson {
        name: row.group.name.clone(),
        state: row.group.state.clone(),
        kind: row.group.kind.name(),
        protocol: row.group.protocol.clone(),
        coordinator: row.group.coordinator,
        members: row.group.members.as_deref().map(members),
        lag: row.lag.value,
        partial: row.lag.partial,
    }
}

const GROUP_HEADINGS: [&str; 6] = ["NAME", "STATE", "TYPE", "PROTOCOL", ">MEMBERS", ">LAG"];

fn group_cells(GroupRow { group, lag, .. }: &GroupRow) -> Vec<String> {
    let (state, members) = (figure(group.state.as_ref()), figure(group.members.as_ref().map(Vec::len)));
    vec![
        group.name.to_string(),
        state,
        group.kind.name().to_owned(),
        group.protocol.clone(),
        members,
        table::total(*lag),
    ]
}

pub async fn groups(context: Context<'_>) -> Outcome {
    let snapshot = context.engine.read_once(Need::Groups { only: None }).await?;
    let rows = insight::group_rows(&snapshot, None);
    context.console.list(&rows, |row| group_json(row, <[Member]>::len), &GROUP_HEADINGS, group_cells)?;
    context.console.if_none(&rows, "no groups are visible to you");
    Ok(report_lanes(context.console, &snapshot))
}

#[derive(Serialize)]
struct DetailJson<'a> {
    #[serde(flatten)]
    group: GroupJson<Vec<MemberJson<'a>>>,
    partitions: Vec<LagJson<'a>>,
}

#[derive(Serialize)]
struct MemberJson<'a> {
    id: &'a str,
    client_id: &'a str,
    host: &'a str,
    assignment: Vec<AssignedJson<'a>>,
}

#[derive(Serialize)]
struct AssignedJson<'a> {
    topic: &'a str,
    partition: i32,
}

#[derive(Serialize)]
pub struct LagJson<'a> {
    topic: &'a str,
    partition: i32,
    committed: Option<i64>,
    start: Option<i64>,
    end: Option<i64>,
    lag: Option<u64>,
    expired: Option<u64>,
    member: Option<&'a str>,
    host: Option<&'a str>,
}

fn member_json(member: &Member) -> MemberJson<'_> {
    let assignment = member.assignment.iter().map(|(topic, partition)| AssignedJson { topic, partition: *partition });
    MemberJson { id: &member.id, client_id: &member.client_id, host: &member.host, assignment: assignment.collect() }
}

fn member_cells(member: &Member) -> Vec<String> {
    let topics = member.assignment.chunk_by(|a, b| a.0 == b.0);
    let topics = topics.map(|assigned| format!("{}:{}", assigned[0].0, table::list(assigned.iter().map(|(_, id)| id))));
    vec![member.id.clone(), member.client_id.clone(), member.host.clone(), topics.collect::<Vec<_>>().join(" ")]
}

pub fn lag_json(LagRow { offsets, owner, .. }: &LagRow) -> LagJson<'_> {
    LagJson {
        topic: &offsets.topic,
        partition: offsets.partition,
        committed: offsets.committed,
        start: offsets.start,
        end: offsets.end,
        lag: offsets.lag(),
        expired: offsets.expired(),
        member: owner.as_ref().map(|owner| owner.id.as_str()),
        host: owner.as_ref().map(|owner| owner.host.as_str()),
    }
}

pub fn note(offsets: &PartitionOffsets) -> Option<String> {
    match (offsets.committed, offsets.unread_at_most(), offsets.expired()) {
        (_, Some(unread), _) => Some(format!("no commit, up to {unread} unread")),
        (None, ..) => Some("no commit".to_owned()),
        (_, _, Some(expired @ 1..)) => Some(format!("{expired} offsets expired unread")),
        _ => None,
    }
}

fn lag_cells(LagRow { offsets, owner, .. }: &LagRow) -> Vec<String> {
    vec![
        offsets.topic.to_string(),
        offsets.partition.to_string(),
        figure(offsets.committed),
        figure(offsets.start),
        figure(offsets.end),
        figure(offsets.lag()),
        figure(owner.as_ref().map(|owner| &owner.client_id)),
        figure(owner.as_ref().map(|owner| &owner.host)),
        note(offsets).unwrap_or_default(),
    ]
}

pub async fn group(context: Context<'_>, name: &str) -> Outcome {
    let snapshot = context.engine.read_once(Need::Groups { only: Some(name.into()) }).await?;
    let console = context.console;
    let Some(detail) = insight::group_detail(&snapshot, name) else {
        report_lanes(console, &snapshot);
        return Err(not_found(name, &snapshot).into());
    };
    if console.format == Format::Json {
        let group = group_json(&detail.row, |members| members.iter().map(member_json).collect());
        console.json(&DetailJson { group, partitions: detail.partitions.iter().map(lag_json).collect() })?;
    } else {
        console.table(&Table::new(&GROUP_HEADINGS, [group_cells(&detail.row)].into_iter()))?;
        if let Some(members) = detail.row.group.members.as_ref().filter(|members| !members.is_empty()) {
            console
                .section(&Table::new(&["MEMBER", "CLIENT", "HOST", "ASSIGNED"], members.iter().map(member_cells)))?;
        }
        if !detail.partitions.is_empty() {
            let headings = ["TOPIC", ">PARTITION", ">COMMITTED", ">START", ">END", ">LAG", "CLIENT", "HOST", "NOTE"];
            console.section(&Table::new(&headings, detail.partitions.iter().map(lag_cells)))?;
        }
    }
    Ok(report_lanes(console, &snapshot))
}

pub fn not_found(name: &str, snapshot: &Snapshot) -> Problem {
    let groups = snapshot.groups.clone().unwrap_or_default();
    let near = text::near_misses(name, groups.by_name.keys().map(|name| &**name));
    let next_step = match near.as_slice() {
        [] => "`klane groups` lists them; seeing a group needs Describe on it.".to_owned(),
        near => format!("Did you mean `{}`?", near.join("` or `")),
    };
    let among = if groups.partial { "on the brokers that answered" } else { "among those visible to you" };
    Problem::new("not_found", format!("the group `{name}` was not found {among}"), next_step)
}
