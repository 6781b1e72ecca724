//! Groups joined with their commits.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Total;
use crate::model::Problem;
use crate::projection::{Group, GroupOffsets, Member, PartitionOffsets, Snapshot, Trend};

/// Six times the clients' default commit interval.
const STUCK_AFTER: Duration = Duration::from_secs(30);
/// A healthy group's lag rises between its commits; this many rises in a row span more than one default interval.
const GROWING_AFTER_RISES: usize = 4;

#[derive(Clone, Debug)]
pub struct GroupRow {
    pub group: Arc<Group>,
    pub lag: Total,
    pub headway: Headway,
    /// Of the group's whole lag, even in a list for one topic.
    pub trend: Trend,
    /// When the lag was read.
    pub read_at: Option<Instant>,
    /// Why the lag is blank or old.
    pub error: Option<Problem>,
}

/// What klane has seen a group with members do. `Group::state` says the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Headway {
    /// Nothing wrong was seen, which includes not having watched for long.
    Unremarkable,
    Growing,
    /// This partition's commit has stood still for at least this long while its log grew.
    Stuck {
        topic: Arc<str>,
        partition: i32,
        at_least: Duration,
    },
}

#[derive(Clone, Debug)]
pub struct GroupDetail {
    pub row: GroupRow,
    pub partitions: Vec<LagRow>,
}

#[derive(Clone, Debug)]
pub struct LagRow {
    pub offsets: PartitionOffsets,
    pub owner: Option<Arc<Member>>,
}

/// By name. With a topic: the groups that consume it, and their lag on it alone.
pub fn group_rows(snapshot: &Snapshot, topic: Option<&str>) -> Vec<GroupRow> {
    let groups = snapshot.groups.iter().flat_map(|groups| groups.by_name.values());
    groups
        .filter(|group| topic.is_none_or(|topic| consumes(snapshot, group, topic)))
        .map(|group| row(snapshot, group, topic))
        .collect()
}

pub fn group_detail(snapshot: &Snapshot, name: &str) -> Option<GroupDetail> {
    let group = snapshot.groups.as_ref()?.by_name.get(name)?;
    let mut owners = HashMap::new();
    for member in group.members.iter().flatten() {
        let shared = Arc::new(member.clone());
        owners.extend(member.assignment.iter().map(|(topic, partition)| ((&**topic, *partition), shared.clone())));
    }
    let partitions = offsets_of(snapshot, group).into_iter().flat_map(|offsets| &offsets.partitions).map(|offsets| {
        LagRow { offsets: offsets.clone(), owner: owners.get(&(&*offsets.topic, offsets.partition)).cloned() }
    });
    Some(GroupDetail { row: row(snapshot, group, None), partitions: partitions.collect() })
}

fn offsets_of<'a>(snapshot: &'a Snapshot, group: &Group) -> Option<&'a GroupOffsets> {
    snapshot.offsets.as_ref()?.groups.get(&group.name).map(Arc::as_ref)
}

fn consumes(snapshot: &Snapshot, group: &Group, topic: &str) -> bool {
    let assigned = |member: &Member| member.assignment.binary_search_by(|(name, _)| (**name).cmp(topic)).is_ok();
    let committed = |offsets: &GroupOffsets| offsets.partitions.binary_search_by(|p| (*p.topic).cmp(topic)).is_ok();
    group.members.iter().flatten().any(assigned) || offsets_of(snapshot, group).is_some_and(committed)
}

fn row(snapshot: &Snapshot, group: &Arc<Group>, topic: Option<&str>) -> GroupRow {
    let offsets = offsets_of(snapshot, group);
    let partitions: Vec<&PartitionOffsets> = offsets
        .into_iter()
        .flat_map(|offsets| &offsets.partitions)
        .filter(|partition| topic.is_none_or(|topic| &*partition.topic == topic))
        .collect();
    let error = offsets.and_then(|offsets| offsets.error.clone());
    let lag: Total = partitions.iter().map(|partition| partition.lag()).collect();
    let has_members = group.members.as_ref().is_some_and(|members| !members.is_empty());
    GroupRow {
        group: group.clone(),
        lag: Total { partial: lag.partial || error.is_some(), ..lag },
        headway: match offsets {
            Some(offsets) if has_members && error.is_none() => headway(offsets, &partitions),
            _ => Headway::Unremarkable,
        },
        trend: offsets.map(|offsets| offsets.trend.clone()).unwrap_or_default(),
        read_at: offsets.map(|offsets| offsets.read_at),
        error,
    }
}

fn headway(offsets: &GroupOffsets, partitions: &[&PartitionOffsets]) -> Headway {
    // A lag of 1 is what a group that has read everything shows when the log ends in a commit marker.
    let behind = || partitions.iter().filter(|partition| partition.lag() > Some(1));
    let stuck = behind().filter_map(|partition| {
        let standstill = partition.standstill?;
        let at_least = offsets.read_at.saturating_duration_since(standstill.since);
        (at_least >= STUCK_AFTER && partition.end > Some(standstill.end)).then_some((at_least, partition))
    });
    if let Some((at_least, partition)) = stuck.max_by_key(|(at_least, _)| *at_least) {
        return Headway::Stuck { topic: partition.topic.clone(), partition: partition.partition, at_least };
    }
    let newest_first = || offsets.trend.samples().rev();
    let rises =
        newest_first().zip(newest_first().skip(1)).take_while(|(later, earlier)| earlier.is_some() && later > earlier);
    if behind().next().is_some() && rises.count() >= GROWING_AFTER_RISES {
        Headway::Growing
    } else {
        Headway::Unremarkable
    }
}
