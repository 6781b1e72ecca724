//! Groups, their members and their commits.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::values::{LaneError, Tick, dated, duration, millis, trend};
use super::{RunClock, Wire};
use crate::projection as own;

/// By topic and partition.
pub type ByPartition<T> = BTreeMap<Arc<str>, BTreeMap<i32, T>>;

pub fn nested<'a, T>(items: impl Iterator<Item = (&'a Arc<str>, i32, T)>) -> ByPartition<T> {
    let mut topics = ByPartition::new();
    items.for_each(|(topic, partition, item)| drop(topics.entry(topic.clone()).or_default().insert(partition, item)));
    topics
}

pub fn flat<T, Own>(topics: ByPartition<T>, restore: impl Fn(Arc<str>, i32, T) -> Own) -> Vec<Own> {
    let mut items = Vec::new();
    for (topic, partitions) in topics {
        items.extend(partitions.into_iter().map(|(partition, item)| restore(topic.clone(), partition, item)));
    }
    items
}

/// The published groups and members.
#[derive(Serialize, Deserialize)]
pub struct Groups {
    groups: BTreeMap<Arc<str>, Group>,
    partial: bool,
}

#[derive(Serialize, Deserialize)]
struct Group {
    kind: String,
    protocol: String,
    state: Option<String>,
    coordinator: i32,
    members: Option<Vec<Member>>,
}

#[derive(Serialize, Deserialize)]
struct Member {
    id: String,
    client_id: String,
    host: String,
    assignment: Vec<(Arc<str>, i32)>,
}

impl Wire for Groups {
    type Table = own::Groups;

    fn of(table: &own::Groups, _: RunClock) -> Self {
        let member = |own::Member { id, client_id, host, assignment }| Member { id, client_id, host, assignment };
        let group = |group: &own::Group| Group {
            kind: group.kind.name().into(),
            protocol: group.protocol.clone(),
            state: group.state.clone(),
            coordinator: group.coordinator,
            members: group.members.as_ref().map(|members| members.iter().cloned().map(member).collect()),
        };
        Self {
            groups: table.by_name.iter().map(|(name, it)| (name.clone(), group(it))).collect(),
            partial: table.partial,
        }
    }

    fn restore(self, _: RunClock) -> own::Groups {
        use own::GroupKind::*;
        let member = |Member { id, client_id, host, mut assignment }| {
            assignment.sort();
            own::Member { id, client_id, host, assignment }
        };
        let group = |(name, Group { kind, protocol, state, coordinator, members }): (Arc<str>, _)| {
            let kind =
                [Classic, Consumer, Share, Streams].into_iter().find(|known| known.name() == kind).unwrap_or(Unknown);
            let members = members.map(|members| members.into_iter().map(member).collect());
            (name.clone(), Arc::new(own::Group { name, kind, protocol, state, coordinator, members }))
        };
        own::Groups { by_name: self.groups.into_iter().map(group).collect(), partial: self.partial }
    }
}

/// The published commits.
#[derive(Serialize, Deserialize)]
pub struct Offsets {
    groups: BTreeMap<Arc<str>, GroupOffsets>,
}

#[derive(Serialize, Deserialize)]
struct GroupOffsets {
    read_at: Tick,
    read_at_ms: i64,
    topics: ByPartition<PartitionOffsets>,
    trend: Vec<Option<f32>>,
    #[serde(rename = "waypoints")]
    samples: Vec<LagSample>,
    /// The count of partitions with a commit, and the sum of those.
    sums: Option<(usize, i64)>,
    rebalancing_since: Option<Tick>,
    error: Option<LaneError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<LaneError>,
}

#[derive(Serialize, Deserialize)]
struct PartitionOffsets {
    committed: Option<i64>,
    start: Option<i64>,
    end: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "standstill")]
    stall: Option<Stall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "rhythm")]
    cadence: Option<CommitCadence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<LaneError>,
}

#[derive(Serialize, Deserialize)]
struct Stall {
    since: Tick,
    end: i64,
    exact: bool,
    grown_at: Option<Tick>,
    #[serde(default)]
    reads: u8,
}

#[derive(Serialize, Deserialize)]
struct CommitCadence {
    moved_at: Tick,
    step: u64,
    pauses: u8,
    longest_pause_ms: u64,
    #[serde(default)]
    between_reads: bool,
}

#[derive(Serialize, Deserialize)]
struct LagSample {
    at: Tick,
    committed: i64,
    end: i64,
    lag: u64,
}

impl PartitionOffsets {
    fn of(offsets: &own::PartitionOffsets, clock: RunClock) -> Self {
        let stall = offsets.stall.map(|stall| Stall {
            since: clock.tick(stall.since),
            end: stall.end,
            exact: stall.is_exact,
            grown_at: stall.grown_at.map(|at| clock.tick(at)),
            reads: stall.reads,
        });
        let cadence = offsets.cadence.moved_at.map(|at| CommitCadence {
            moved_at: clock.tick(at),
            step: offsets.cadence.step,
            pauses: offsets.cadence.pauses,
            longest_pause_ms: millis(offsets.cadence.longest_pause),
            between_reads: !offsets.cadence.has_outlasted_a_read,
        });
        Self {
            committed: offsets.committed,
            start: offsets.start,
            end: offsets.end,
            stall,
            cadence,
            error: offsets.error.as_deref().map(LaneError::of),
        }
    }

    fn restore(self, topic: Arc<str>, partition: i32, clock: RunClock) -> own::PartitionOffsets {
        let Self { committed, start, end, stall, cadence, error } = self;
        let stall = stall.map(|stall| own::Stall {
            since: clock.instant(stall.since),
            end: stall.end,
            is_exact: stall.exact,
            grown_at: stall.grown_at.map(|tick| clock.instant(tick)),
            reads: stall.reads,
        });
        let cadence = cadence.map(|cadence| own::CommitCadence {
            moved_at: Some(clock.instant(cadence.moved_at)),
            step: cadence.step,
            pauses: cadence.pauses,
            longest_pause: duration(cadence.longest_pause_ms),
            has_outlasted_a_read: !cadence.between_reads,
        });
        own::PartitionOffsets {
            topic,
            partition,
            committed,
            start,
            end,
            stall,
            cadence: cadence.unwrap_or_default(),
            error: error.map(|error| Arc::new(error.restore())),
        }
    }
}

impl Wire for Offsets {
    type Table = own::Offsets;

    fn of(table: &own::Offsets, clock: RunClock) -> Self {
        let sample = |&own::LagSample { at, committed, end, lag }: &own::LagSample| LagSample {
            at: clock.tick(at),
            committed,
            end,
            lag,
        };
        let group = |group: &own::GroupOffsets| GroupOffsets {
            read_at: clock.tick(group.read_at),
            read_at_ms: group.read_at_ms,
            topics: nested(
                group
                    .partitions
                    .iter()
                    .map(|commit| (&commit.topic, commit.partition, PartitionOffsets::of(commit, clock))),
            ),
            trend: group.trend.samples().collect(),
            samples: group.lag_history.samples.iter().map(sample).collect(),
            sums: group.lag_history.last.map(|sums| (sums.partitions.0, sums.committed)),
            rebalancing_since: group.rebalancing_since.map(|at| clock.tick(at)),
            error: group.error.as_ref().map(LaneError::of),
            gap: group.gap.as_deref().map(LaneError::of),
        };
        Self { groups: table.groups.iter().map(|(name, it)| (name.clone(), group(it))).collect() }
    }

    fn restore(self, clock: RunClock) -> own::Offsets {
        let sample =
            |LagSample { at, committed, end, lag }| own::LagSample { at: clock.instant(at), committed, end, lag };
        let group = |group: GroupOffsets| own::GroupOffsets {
            read_at: clock.instant(group.read_at),
            read_at_ms: dated(group.read_at_ms),
            partitions: flat(group.topics, |topic, partition, it| it.restore(topic, partition, clock)),
            trend: trend(group.trend),
            lag_history: own::LagHistory {
                samples: group.samples.into_iter().map(sample).collect(),
                last: group.sums.map(|(count, committed)| own::OffsetSums { partitions: (count, 0), committed }),
            },
            rebalancing_since: group.rebalancing_since.map(|tick| clock.instant(tick)),
            error: group.error.map(LaneError::restore),
            gap: group.gap.map(|gap| Arc::new(gap.restore())),
        };
        own::Offsets { groups: self.groups.into_iter().map(|(name, it)| (name, Arc::new(group(it)))).collect() }
    }
}
