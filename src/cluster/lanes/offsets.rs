//! Each group's commits, with the end offsets read just after them: an old commit against a fresh end invents lag.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::{Lane, LaneContext, ReadOutcome, RefreshesSeen};
use crate::kafka::{Commit, GroupCommits, KafkaError, OffsetSpec, SweptOffsets};
use crate::model::{ErrorCode, Problem, time};
use crate::projection::{Group, GroupOffsets, LaneId, Offsets, PartitionOffsets, Topic, Topology};

/// Which groups somebody has looked at, and when.
#[derive(Default)]
pub(super) struct WatchedGroups {
    looked_at: Mutex<HashMap<Arc<str>, Instant>>,
}

impl WatchedGroups {
    /// Says whether any of them is newly of interest.
    pub fn note(&self, names: impl IntoIterator<Item = Arc<str>>, now: Instant, ttl: Duration) -> bool {
        let mut looked_at = self.current(now, ttl);
        names.into_iter().filter(|name| looked_at.insert(name.clone(), now).is_none()).count() > 0
    }

    fn current(&self, now: Instant, ttl: Duration) -> MutexGuard<'_, HashMap<Arc<str>, Instant>> {
        let mut looked_at = self.looked_at.lock();
        looked_at.retain(|_, &mut at| now.saturating_duration_since(at) < ttl);
        looked_at
    }
}

/// Reads the groups' commits.
#[derive(Clone, Default)]
pub(super) struct OffsetsLane {
    all_read_at: Option<Instant>,
    refreshes: RefreshesSeen,
}

/// With the lag, where the broker counts it.
type Position = (Commit, Option<i64>);

/// The starts and ends of some topics' partitions.
struct LogBounds<'a> {
    /// By topic: the place of its first partition.
    places: foldhash::HashMap<&'a str, usize>,
    starts: SweptOffsets,
    ends: SweptOffsets,
}

/// The topics that members hold and the topology lacks. One that has been deleted is not among them.
type UnlistedTopics = HashMap<Arc<str>, Result<Arc<Topic>, KafkaError>>;

/// A group with a partition that failed is read again this many times as often as an idle one.
const RETRIES_PER_IDLE_PERIOD: u32 = 4;

impl Lane for OffsetsLane {
    const ID: LaneId = LaneId::Offsets;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let projection = &context.projection;
        let (Some(topology), Some(groups)) = (projection.topology.load_full(), projection.groups.load_full()) else {
            return Ok(ReadOutcome::Skipped);
        };
        let before = projection.offsets.load_full().unwrap_or_default();
        let now = Instant::now();
        let all = self.refreshes.any_new(context)
            || self.all_read_at.is_none_or(|at| now - at >= context.tuning.idle_offsets_period);
        let due: Vec<Arc<Group>> = {
            let looked_at = context.watched_groups.current(now, context.tuning.interest_ttl);
            let is_due = |group: &&Arc<Group>| match before.groups.get(&group.name) {
                // A wake-up for one group must not read all that are watched again, however fast the keys come.
                Some(earlier) if !all => {
                    let watched = looked_at.contains_key(&group.name) || earlier.error.is_some();
                    let age = now - earlier.read_at;
                    let tuning = &context.tuning;
                    (watched && age >= tuning.offsets_period / 2)
                        || (failure(earlier).is_some() && age >= tuning.idle_offsets_period / RETRIES_PER_IDLE_PERIOD)
                }
                _ => true,
            };
            groups.by_name.values().filter(is_due).cloned().collect()
        };
        if due.is_empty() && !all {
            return Ok(ReadOutcome::Skipped);
        }

        let unlisted = look_up_unlisted(context, &due, &topology).await;
        let commits = context.client.positions(&due).await;
        let read_at = Instant::now();
        let read_at_ms = time::now_ms();
        let find = |name: &Arc<str>| topology.topics.get(name).or_else(|| unlisted.get(name)?.as_ref().ok());
        let consumed: Vec<Vec<&Arc<Topic>>> = (due.iter().zip(&commits))
            .map(|(group, commits)| consumed(group, commits).into_iter().filter_map(find).collect())
            .collect();
        let bounds = read_bounds(context, &consumed).await;

        let mut table = Offsets::clone(&before);
        table.groups.retain(|name, _| groups.by_name.contains_key(name));
        for ((group, commits), topics) in due.iter().zip(commits).zip(consumed) {
            let earlier = before.groups.get(&group.name).map(Arc::as_ref);
            let blank = GroupOffsets::blank(read_at, read_at_ms);
            let offsets = match commits {
                Ok(commits) => {
                    let partitions = partitions(&topics, &commits, &bounds);
                    let gap = partitions.iter().find_map(|partition| partition.error.clone());
                    let gap = gap.or_else(|| hidden_topic(group, &commits, &unlisted).map(Arc::new));
                    GroupOffsets { partitions, gap, ..blank }.following(earlier, group)
                }
                Err(cause) => GroupOffsets { error: Some(cause.into()), ..earlier.cloned().unwrap_or(blank) },
            };
            table.groups.insert(group.name.clone(), Arc::new(offsets));
        }
        // Of the whole table, since most reads are of a few groups.
        let in_order = groups.by_name.keys().filter_map(|name| table.groups.get(name));
        let problem = in_order.into_iter().find_map(|group| failure(group)).cloned();
        let got_something = table.groups.values().any(|group| group.error.is_none());
        projection.offsets.store(Some(Arc::new(table)));
        if all {
            self.all_read_at = Some(read_at);
        }
        ReadOutcome::of(problem, got_something)
    }
}

/// A topic that this user may not see is a gap in one group's figures, but no fault of the lane's.
fn failure(group: &GroupOffsets) -> Option<&Problem> {
    group.error.as_ref().or(group.gap.as_deref().filter(|gap| gap.code != ErrorCode::Denied))
}

fn assigned(group: &Group) -> impl Iterator<Item = &Arc<str>> {
    let members = group.members.iter().flatten();
    members.flat_map(|member| member.assignment.chunk_by(|a, b| a.0 == b.0)).map(|of_topic| &of_topic[0].0)
}

/// The topics that the group has a commit in or is assigned.
fn consumed<'a>(group: &'a Group, commits: &'a Result<GroupCommits<Position>, KafkaError>) -> BTreeSet<&'a Arc<str>> {
    let committed =
        commits.iter().flatten().map(|at| at.as_ref().map_or_else(|failed| &failed.topic, |(it, _)| &it.topic));
    committed.chain(assigned(group)).collect()
}

/// Kafka leaves a hidden topic out of both the metadata and the commits, so only an assignment betrays it. Asking for
/// it by name tells it from one that has just been created or deleted.
async fn look_up_unlisted(context: &LaneContext, groups: &[Arc<Group>], topology: &Topology) -> UnlistedTopics {
    let names = groups.iter().flat_map(|group| assigned(group)).filter(|name| !topology.topics.contains_key(*name));
    let names = Vec::from_iter(names.cloned().collect::<BTreeSet<_>>());
    if names.is_empty() {
        return UnlistedTopics::new();
    }
    let metadata = context.client.metadata(Some(&names)).await;
    let look_up = |name: Arc<str>| {
        let found = metadata.as_ref().map_err(KafkaError::clone).and_then(|metadata| metadata.topic(&name).cloned());
        (!matches!(found, Err(KafkaError::NoTopic(_)))).then_some((name, found))
    };
    names.into_iter().filter_map(look_up).collect()
}

fn hidden_topic(group: &Group, commits: &GroupCommits<Position>, unlisted: &UnlistedTopics) -> Option<Problem> {
    let held = assigned(group).find_map(|name| Some((name, unlisted.get(name)?.as_ref().err()?)));
    let refused = || commits.iter().find_map(|at| at.as_ref().err()).map(|failed| (&failed.topic, &failed.error));
    let (topic, error) = held.or_else(refused)?;
    if !error.is_denied() {
        return Some(error.clone().into());
    }
    let cause = format!("`{}` reads `{topic}`, a topic that this user cannot see", group.name);
    Some(Problem::new(ErrorCode::Denied, cause, "Ask for Describe on that topic; until then its lag is left out."))
}

async fn read_bounds<'a>(context: &LaneContext, consumed: &[Vec<&'a Arc<Topic>>]) -> LogBounds<'a> {
    let mut places = foldhash::HashMap::default();
    let mut partitions = Vec::new();
    for &topic in consumed.iter().flatten() {
        if let Entry::Vacant(place) = places.entry(&*topic.name) {
            place.insert(partitions.len());
            partitions.extend(topic.each_partition());
        }
    }
    let (starts, ends) = tokio::join!(
        context.client.sweep_offsets(&partitions, OffsetSpec::Start),
        context.client.sweep_offsets(&partitions, OffsetSpec::End)
    );
    LogBounds { places, starts, ends }
}

/// The topics are in the order of their names.
fn partitions(topics: &[&Arc<Topic>], commits: &GroupCommits<Position>, bounds: &LogBounds) -> Vec<PartitionOffsets> {
    let problem = |cause: &KafkaError| Arc::new(Problem::from(cause.clone()));
    let mut all = Vec::with_capacity(topics.iter().map(|topic| topic.partitions.len()).sum());
    for topic in topics {
        for (partition, place) in topic.partitions.iter().zip(bounds.places[&*topic.name]..) {
            let (start, end) = (bounds.starts.get(place), bounds.ends.get(place));
            let cause = end.err().or(start.err()).filter(|cause| !matches!(cause, KafkaError::NoTopic(_)));
            all.push(PartitionOffsets {
                topic: topic.name.clone(),
                partition: partition.id,
                start: start.ok(),
                end: end.ok(),
                error: cause.map(problem),
                ..PartitionOffsets::default()
            });
        }
    }
    for position in commits {
        let wanted = match position {
            Ok((commit, _)) => (&commit.topic, commit.partition),
            Err(failed) => (&failed.topic, failed.partition),
        };
        let Ok(index) = all.binary_search_by(|known| (&known.topic, known.partition).cmp(&wanted)) else { continue };
        let known = &mut all[index];
        match position {
            Ok((commit, None)) => known.committed = Some(commit.offset),
            // A share group stands where a consumer group with the same lag would.
            Ok((commit, Some(lag))) => {
                known.committed = known.end.map(|end| end.saturating_sub(*lag).max(commit.offset))
            }
            Err(failed) => known.error = Some(problem(&failed.error)),
        }
    }
    all
}
