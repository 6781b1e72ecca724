//! Groups joined with their commits.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Total;
use super::forecast::{Expiry, LagDirection, LagForecast, Retention};
use super::group_analysis::{GroupAnalysis, PATIENCE, StallAnalysis, StallVerdict};
use super::undecided::UndecidedReason;
use crate::model::Problem;
use crate::projection::evidence::NextRecord;
use crate::projection::{Group, GroupKind, GroupOffsets, LaneId, Member, PartitionOffsets, Snapshot, Trend};

/// Of one group's commits, in one round.
const MOST_PROBES: usize = 32;

/// One group in a list.
#[derive(Clone, Debug)]
pub struct GroupRow {
    pub group: Arc<Group>,
    pub lag: Total,
    /// The age of the oldest unread record.
    pub behind: Option<Duration>,
    pub status: GroupStatus,
    /// This and the trend are of the group's whole lag, even in a list for one topic.
    pub forecast: Option<LagForecast>,
    pub trend: Trend,
    /// When the lag was read.
    pub read_at: Option<Instant>,
    /// Why the lag is blank or old.
    pub error: Option<Problem>,
    /// Why it leaves out partitions or topics.
    pub gap: Option<Arc<Problem>>,
}

/// What klane has seen a group do. `Group::state` says the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupStatus {
    /// It has been judged, and is neither stuck nor falling behind.
    Unremarkable,
    /// What it would be judged by is old, or missing in part.
    Unread,
    Undecided(UndecidedReason),
    Growing,
    /// It has not committed in a while, and nothing says whether that is usual.
    Silent {
        at_least: Duration,
    },
    Stuck {
        partition: i32,
        at_least: Duration,
    },
}

impl GroupRow {
    /// Its status as the stable word that scripts see. `None` if it is unread, or its members have left.
    pub fn progress(&self) -> Option<&'static str> {
        Some(match self.status {
            GroupStatus::Unremarkable if !self.group.is_abandoned() => "normal",
            GroupStatus::Unremarkable | GroupStatus::Unread => return None,
            GroupStatus::Undecided(_) => "undecided",
            GroupStatus::Growing => "growing",
            GroupStatus::Silent { .. } => "silent",
            GroupStatus::Stuck { .. } => "stuck",
        })
    }
}

/// One group, with each of its partitions.
#[derive(Clone, Debug)]
pub struct GroupDetail {
    pub row: GroupRow,
    pub partitions: Vec<LagRow>,
}

/// A group's lag in one partition.
#[derive(Clone, Debug)]
pub struct LagRow {
    pub offsets: PartitionOffsets,
    pub owner: Option<Arc<Member>>,
    pub behind: Option<Duration>,
    pub stall: Option<StallAnalysis>,
    pub expiry: Option<Expiry>,
}

/// By name. With a topic: the groups that consume it, and their lag on it alone.
pub fn group_rows(snapshot: &Snapshot, topic: Option<&str>) -> Vec<GroupRow> {
    let groups = snapshot.groups.iter().flat_map(|groups| groups.by_name.values());
    let groups = groups.filter(|group| topic.is_none_or(|topic| consumes(snapshot, group, topic)));
    groups.map(|group| row(snapshot, group, topic, PATIENCE)).collect()
}

pub fn group_detail(snapshot: &Snapshot, name: &str) -> Option<GroupDetail> {
    judged_detail(snapshot, name, PATIENCE)
}

pub fn judged_detail(snapshot: &Snapshot, name: &str, patience: Duration) -> Option<GroupDetail> {
    let group = snapshot.groups.as_ref()?.by_name.get(name)?;
    let mut partitions = Vec::new();
    if let Some(analysis) = GroupAnalysis::of(snapshot, group, patience) {
        let mut shared: HashMap<&str, Arc<Member>> = HashMap::new();
        for commit in &analysis.offsets.partitions {
            let owner = analysis
                .owner(commit)
                .map(|member| shared.entry(&member.id).or_insert_with(|| Arc::new(member.clone())).clone());
            let stall = analysis.stall_at(commit).filter(|_| analysis.has_unread(commit));
            let behind = analysis.behind(commit);
            let retention = Retention::of(snapshot, &commit.topic).ok().flatten();
            let expiry = retention.and_then(|retention| Expiry::of(&analysis, commit, &retention));
            partitions.push(LagRow { offsets: commit.clone(), owner, behind, stall, expiry });
        }
    }
    Some(GroupDetail { row: row(snapshot, group, None, patience), partitions })
}

impl LagRow {
    /// Whether the record at its commit may be why it has stalled.
    pub fn is_blocked(&self) -> bool {
        let may_hang = |stall: StallAnalysis| {
            matches!(stall.verdict, StallVerdict::Stuck | StallVerdict::Stalled | StallVerdict::Unknown)
        };
        self.offsets.committed.is_some() && self.stall.is_some_and(may_hang)
    }
}

impl GroupDetail {
    /// The partition that is most likely to be blocked. `None` if nothing waits in any.
    pub fn likeliest_blocked(&self) -> Option<&LagRow> {
        let suspicion = |row: &&LagRow| {
            let verdict = row.stall.map(|stall| stall.verdict);
            let rank = [StallVerdict::Unknown, StallVerdict::Stalled, StallVerdict::Stuck]
                .iter()
                .position(|&ranked| Some(ranked) == verdict);
            (rank, row.behind, row.offsets.lag())
        };
        self.partitions.iter().filter(|row| row.offsets.lag() > Some(0)).max_by_key(suspicion)
    }
}

pub(super) fn offsets_of<'a>(snapshot: &'a Snapshot, group: &Group) -> Option<&'a GroupOffsets> {
    snapshot.offsets.as_ref()?.groups.get(&group.name).map(Arc::as_ref)
}

pub(super) fn consumes(snapshot: &Snapshot, group: &Group, topic: &str) -> bool {
    let assigned = |member: &Member| member.assignment.binary_search_by(|(name, _)| (**name).cmp(topic)).is_ok();
    let committed = |offsets: &GroupOffsets| offsets.partitions.binary_search_by(|p| (*p.topic).cmp(topic)).is_ok();
    group.members.iter().flatten().any(assigned) || offsets_of(snapshot, group).is_some_and(committed)
}

fn row(snapshot: &Snapshot, group: &Arc<Group>, topic: Option<&str>, patience: Duration) -> GroupRow {
    let analysis = GroupAnalysis::of(snapshot, group, patience);
    let offsets = analysis.as_ref().map(|analysis| analysis.offsets);
    let partitions = offsets.into_iter().flat_map(|offsets| &offsets.partitions);
    let partitions: Vec<_> = partitions.filter(|commit| topic.is_none_or(|topic| &*commit.topic == topic)).collect();
    let error = offsets.and_then(|offsets| offsets.error.clone());
    let gap = offsets.and_then(|offsets| match topic {
        None => offsets.gap.clone(),
        Some(_) => partitions.iter().find_map(|commit| commit.error.clone()),
    });
    // Without its members, nothing says which other topics it reads.
    let is_short = error.is_some() || gap.is_some() || (topic.is_none() && group.members.is_none());
    let is_stale =
        [LaneId::Topology, LaneId::Offsets].iter().any(|&id| snapshot.lane(id).is_some_and(|lane| lane.stale));
    let lag: Total = partitions.iter().map(|partition| partition.lag()).collect();
    let forecast = offsets.and_then(LagForecast::of);
    let behind = analysis.as_ref().and_then(|analysis| {
        let ages = || partitions.iter().filter(|commit| commit.lag().is_some()).map(|commit| analysis.behind(commit));
        // A partition that is level says nothing of one whose age is unknown.
        let is_all_known = || {
            !is_short
                && ages().all(|age| age.is_some())
                && partitions.iter().all(|commit| commit.unread_at_most() < Some(1))
        };
        ages().max().flatten().filter(|most| !most.is_zero() || is_all_known())
    });
    GroupRow {
        group: group.clone(),
        lag: Total { partial: lag.partial || is_short, ..lag },
        behind,
        status: match &analysis {
            Some(_) if group.is_abandoned() => GroupStatus::Unremarkable,
            None if !group.is_abandoned() && !is_stale => GroupStatus::Undecided(UndecidedReason::NotReadYet),
            Some(analysis) if error.is_none() => match status(analysis, topic, forecast, behind) {
                GroupStatus::Unremarkable if is_stale || group.members.is_none() || analysis.offsets.gap.is_some() => {
                    GroupStatus::Unread
                }
                status => status,
            },
            _ => GroupStatus::Unread,
        },
        forecast,
        trend: offsets.map(|offsets| offsets.trend.clone()).unwrap_or_default(),
        read_at: offsets.map(|offsets| offsets.read_at),
        error,
        gap,
    }
}

fn status(
    analysis: &GroupAnalysis,
    topic: Option<&str>,
    forecast: Option<LagForecast>,
    behind: Option<Duration>,
) -> GroupStatus {
    let is_listed = |commit: &PartitionOffsets| topic.is_none_or(|topic| &*commit.topic == topic);
    let worst = (analysis.stalls().iter())
        .filter(|(commit, _)| is_listed(commit) && analysis.has_unread(commit))
        .filter(|(_, stall)| {
            matches!(stall.verdict, StallVerdict::Stuck | StallVerdict::Stalled | StallVerdict::Unknown)
        })
        .max_by_key(|(_, stall)| (stall.verdict == StallVerdict::Stuck, stall.since.length));
    let grows = |forecast: LagForecast| {
        forecast.direction == LagDirection::Growing && behind.unwrap_or(forecast.over) >= analysis.patience
    };
    match worst.map(|(commit, stall)| (commit.partition, stall.verdict, stall.since.length)) {
        Some((partition, StallVerdict::Stuck, at_least)) => GroupStatus::Stuck { partition, at_least },
        _ if forecast.is_some_and(grows) => GroupStatus::Growing,
        Some((_, _, at_least)) if at_least >= analysis.patience => GroupStatus::Silent { at_least },
        _ => analysis.undecided_reason().map_or(GroupStatus::Unremarkable, GroupStatus::Undecided),
    }
}

/// A group that more should be known about.
pub struct SuspectGroup<'a> {
    pub group: Arc<str>,
    /// Further reads of its commits may settle it.
    pub is_undecided: bool,
    pub is_abandoned: bool,
    /// Where the record at the commit, and the commit's own past, have yet to be looked up. The oldest few.
    pub unprobed: Vec<&'a PartitionOffsets>,
}

/// Those that have somebody to commit first, then by how long they have waited.
pub fn suspects(snapshot: &Snapshot, patience: Duration) -> Vec<SuspectGroup<'_>> {
    let mut suspects = Vec::new();
    for group in snapshot.groups.iter().flat_map(|groups| groups.by_name.values()) {
        let Some(analysis) = GroupAnalysis::of_fresh(snapshot, group, patience) else {
            continue;
        };
        let mut stalls: Vec<_> = analysis.unusual_stalls().collect();
        stalls.sort_by_key(|(commit, stall)| std::cmp::Reverse((commit.lag() > Some(1), stall.waited)));
        let is_undecided = analysis.undecided_reason().is_some();
        if stalls.is_empty() && !is_undecided {
            continue;
        }
        // A commit that has been read only once may well be moving, or waiting for its turn.
        let is_due = |commit: &&PartitionOffsets| {
            let is_unknown = analysis.probe(commit).is_none_or(|probe| probe.next == NextRecord::Unknown);
            let was_read_twice = commit.stall.is_some_and(|stall| stall.since < analysis.offsets.read_at);
            commit.committed.is_some() && is_unknown && (was_read_twice || analysis.is_only_backlog(commit))
        };
        let unprobed = stalls.iter().map(|(commit, _)| *commit).filter(is_due).take(MOST_PROBES).collect();
        let is_abandoned = analysis.is_abandoned();
        let worst = stalls.first();
        let may_be_a_marker = worst.is_some_and(|(commit, _)| !analysis.has_unread(commit));
        let waited = std::cmp::Reverse(worst.map(|(_, stall)| stall.waited));
        let rank = (is_abandoned, may_be_a_marker, !is_undecided, waited);
        suspects.push((rank, SuspectGroup { group: group.name.clone(), is_undecided, is_abandoned, unprobed }));
    }
    suspects.sort_by_key(|(rank, _)| *rank);
    suspects.into_iter().map(|(_, suspect)| suspect).collect()
}

/// Where a group stands to one record.
#[derive(Clone, Debug)]
pub struct RecordConsumer {
    pub group: Arc<str>,
    pub committed: Option<i64>,
    /// Its commit there could not be read.
    pub is_unknown: bool,
    /// How many offsets it has to go until the record is its next. `None` once it is past it, or with no commit.
    pub short_by: Option<u64>,
    pub read_at: Instant,
}

impl RecordConsumer {
    pub fn is_past(&self) -> Option<bool> {
        self.committed.map(|_| self.short_by.is_none())
    }

    pub fn words(&self) -> String {
        match (self.committed, self.short_by) {
            (None, _) if self.is_unknown => "its commit could not be read".to_owned(),
            (None, _) => "no commit in this partition".to_owned(),
            (_, None) => "committed past it".to_owned(),
            (_, Some(0)) => "it is the next to be read".to_owned(),
            (_, Some(offsets)) => format!("{} before it", crate::model::text::count(offsets)),
        }
    }
}

/// The groups of the record's topic, by name. A share group is left out: it settles records one by one.
pub fn readers(snapshot: &Snapshot, topic: &str, partition: i32, offset: i64) -> Vec<RecordConsumer> {
    let groups = snapshot.groups.iter().flat_map(|groups| groups.by_name.values());
    let reader = |group: &Arc<Group>| {
        let offsets = offsets_of(snapshot, group)?;
        let commit = offsets.partition(topic, partition)?;
        let committed = commit.committed;
        let is_unknown = commit.committed.is_none() && !commit.has_no_commit();
        let short_by = committed.and_then(|committed| u64::try_from(offset.saturating_sub(committed)).ok());
        Some(RecordConsumer { group: group.name.clone(), committed, is_unknown, short_by, read_at: offsets.read_at })
    };
    groups.filter(|group| group.kind != GroupKind::Share).filter_map(reader).collect()
}
