//! Groups, their members and their commits.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnosis::{GroupDetail, GroupRow, LagRow};
use crate::projection::Member;

/// A row of the list of groups.
#[derive(Serialize, JsonSchema)]
pub struct GroupJson<Members> {
    name: Arc<str>,
    state: Option<String>,
    #[serde(rename = "type")]
    kind: &'static str,
    protocol: String,
    coordinator: i32,
    members: Option<Members>,
    lag: Option<u64>,
    partial: bool,
    /// `normal`, `undecided`, `growing`, `silent` or `stuck`. Null if it is unread, or its members have left.
    progress: Option<&'static str>,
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
        progress: row.progress(),
    }
}

pub fn row_json(row: &GroupRow) -> GroupJson<usize> {
    group_json(row, <[Member]>::len)
}

/// A group with its members and commits.
#[derive(Serialize, JsonSchema)]
pub struct DetailJson<'a> {
    #[serde(flatten)]
    group: GroupJson<Vec<MemberJson<'a>>>,
    partitions: Vec<LagJson<'a>>,
}

pub fn detail_json(detail: &GroupDetail) -> DetailJson<'_> {
    let group = group_json(&detail.row, |members| members.iter().map(member_json).collect());
    DetailJson { group, partitions: detail.partitions.iter().map(lag_json).collect() }
}

#[derive(Serialize, JsonSchema)]
struct MemberJson<'a> {
    id: &'a str,
    client_id: &'a str,
    host: &'a str,
    assignment: Vec<AssignedJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct AssignedJson<'a> {
    topic: &'a str,
    partition: i32,
}

fn member_json(member: &Member) -> MemberJson<'_> {
    let assignment = member.assignment.iter().map(|(topic, partition)| AssignedJson { topic, partition: *partition });
    MemberJson { id: &member.id, client_id: &member.client_id, host: &member.host, assignment: assignment.collect() }
}

/// A group's commit and lag in one partition.
#[derive(Serialize, JsonSchema)]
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
    /// Why the commit, the start or the end is unknown. With none, a null `committed` means that there is no commit.
    error: Option<&'a str>,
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
        error: offsets.error.as_ref().map(|problem| problem.cause.as_str()),
    }
}
