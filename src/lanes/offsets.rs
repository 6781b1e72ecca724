//! Each group's commits, with the end offsets read just after them: an old commit against a fresh end invents lag.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Context, Lane, Reading, Refreshes, Trouble};
use crate::config::Tuning;
use crate::kafka::{At, Commit, Fault, PartitionRef};
use crate::model::time;
use crate::projection::{Group, GroupOffsets, LaneId, Offsets, PartitionOffsets, Topology};

/// Which groups somebody has looked at, and when.
#[derive(Default)]
pub(super) struct Interest {
    looked_at: Mutex<HashMap<Arc<str>, Instant>>,
}

impl Interest {
    /// Says whether any of them is newly of interest.
    pub fn note(&self, names: impl IntoIterator<Item = Arc<str>>, now: Instant, ttl: Duration) -> bool {
        let mut looked_at = self.current(now, ttl);
        names.into_iter().filter(|name| looked_at.insert(name.clone(), now).is_none()).count() > 0
    }

    fn current(&self, now: Instant, ttl: Duration) -> MutexGuard<'_, HashMap<Arc<str>, Instant>> {
        let mut looked_at = self.looked_at.lock().unwrap_or_else(PoisonError::into_inner);
        looked_at.retain(|_, &mut at| now.saturating_duration_since(at) < ttl);
        looked_at
    }
}

#[derive(Default)]
pub(super) struct OffsetsLane {
    all_read_at: Option<Instant>,
    refreshes: Refreshes,
}

/// With the lag, where the broker counts it.
type Position = (Commit, Option<i64>);

/// A partition's start and end, by topic and id.
type Bounds = HashMap<(Arc<str>, i32), (Option<i64>, Option<i64>)>;

impl Lane for OffsetsLane {
    const ID: LaneId = LaneId::Offsets;

    fn period(tuning: &Tuning) -> Duration {
        tuning.offsets_period.min(tuning.idle_offsets_period)
    }

    async fn read(&mut self, context: &Context) -> Result<Reading, Trouble> {
        let projection = &context.projection;
        let (Some(topology), Some(groups)) = (projection.topology.load_full(), projection.groups.load_full()) else {
            return Ok(Reading::Skipped);
        };
        let before = projection.offsets.load_full().unwrap_or_default();
        let now = Instant::now();
        let all = self.refreshes.any_new(context)
            || self.all_read_at.is_none_or(|at| now - at >= context.tuning.idle_offsets_period);
        let due: Vec<Arc<Group>> = {
            let looked_at = context.interest.current(now, context.tuning.interest_ttl);
            let is_due = |group: &&Arc<Group>| match before.groups.get(&group.name) {
                // A wake-up for one group must not read all that are watched again, however fast the keys come.
                Some(earlier) if !all => {
                    let watched = looked_at.contains_key(&group.name) || earlier.error.is_some();
                    watched && now - earlier.read_at >= context.tuning.offsets_period / 2
                }
                _ => true,
            };
            groups.by_name.values().filter(is_due).cloned().collect()
        };
        if due.is_empty() && !all {
            return Ok(Reading::Skipped);
        }

        let commits = context.admin.positions(&due).await;
        let (read_at, read_at_ms) = (Instant::now(), time::now_ms());
        let consumed: Vec<_> =
            due.iter().zip(&commits).map(|(group, commits)| consumed(group, commits, &topology)).collect();
        let (bounds, bounds_fault) =
            read_bounds(context, &topology, consumed.iter().flatten().cloned().collect()).await;
        let fault = commits.iter().find_map(|commits| commits.as_ref().err()).cloned().or(bounds_fault);
        let got_nothing = !commits.is_empty() && commits.iter().all(Result::is_err);

        let mut table = Offsets::clone(&before);
        table.groups.retain(|name, _| groups.by_name.contains_key(name));
        for ((group, commits), topics) in due.iter().zip(commits).zip(consumed) {
            let earlier = before.groups.get(&group.name).map(Arc::as_ref);
            let blank = GroupOffsets::blank(read_at, read_at_ms);
            let offsets = match commits {
                Ok(commits) => {
                    let partitions = partitions(&topics, &commits, &topology, &bounds);
                    GroupOffsets { partitions, ..blank }.following(earlier, group)
                }
                Err(fault) => GroupOffsets { error: Some(fault.into()), ..earlier.cloned().unwrap_or(blank) },
            };
            table.groups.insert(group.name.clone(), Arc::new(offsets));
        }
        projection.offsets.store(Some(Arc::new(table)));
        if all {
            self.all_read_at = Some(read_at);
        }
        match fault {
            Some(fault) if got_nothing => Err(fault.into()),
            fault => Ok(fault.into()),
        }
    }
}

/// The topics that still exist, of those that the group has a commit in or is assigned.
fn consumed(group: &Group, commits: &Result<Vec<Position>, Fault>, topology: &Topology) -> BTreeSet<Arc<str>> {
    let assigned = group.members.iter().flatten().flat_map(|member| &member.assignment).map(|(topic, _)| topic);
    let committed = commits.iter().flatten().map(|(commit, _)| &commit.topic);
    committed.chain(assigned).filter_map(|name| Some(topology.topics.get(name)?.name.clone())).collect()
}

async fn read_bounds(context: &Context, topology: &Topology, topics: BTreeSet<Arc<str>>) -> (Bounds, Option<Fault>) {
    let topics = topics.iter().filter_map(|name| topology.topics.get(name));
    let partitions: Vec<PartitionRef> = topics.flat_map(|topic| PartitionRef::all_of(topic)).collect();
    let (starts, ends) = tokio::join!(
        context.admin.log_offsets(&partitions, At::Start),
        context.admin.log_offsets(&partitions, At::End)
    );
    let mut faults = starts.iter().chain(&ends).filter_map(|answer| answer.as_ref().err());
    let fault = faults.find(|fault| !matches!(fault, Fault::NoTopic(_))).cloned();
    let bounds = starts.into_iter().zip(ends).map(|(start, end)| (start.ok(), end.ok()));
    (partitions.into_iter().map(|partition| (partition.topic, partition.partition)).zip(bounds).collect(), fault)
}

fn partitions(
    topics: &BTreeSet<Arc<str>>,
    commits: &[Position],
    topology: &Topology,
    bounds: &Bounds,
) -> Vec<PartitionOffsets> {
    let committed: BTreeMap<(&str, i32), &Position> =
        commits.iter().map(|at| ((&*at.0.topic, at.0.partition), at)).collect();
    let all = topics.iter().filter_map(|name| topology.topics.get(name)).flat_map(|topic| PartitionRef::all_of(topic));
    all.map(|PartitionRef { topic, partition, .. }| {
        let (start, end) = bounds.get(&(topic.clone(), partition)).copied().unwrap_or_default();
        let committed = committed.get(&(&*topic, partition)).and_then(|(commit, lag)| match *lag {
            // A share group stands where a consumer group with the same lag would.
            Some(lag) => Some(end?.saturating_sub(lag).max(commit.offset)),
            None => Some(commit.offset),
        });
        PartitionOffsets { topic, partition, committed, start, end, ..PartitionOffsets::default() }
    })
    .collect()
}
