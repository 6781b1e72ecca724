//! A topic and a group on a clock that the test winds.

mod cluster;
mod groups;
pub mod moves;
mod neighbours;
mod undecided;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::undecided::UndecidedReason;
use super::*;
use crate::projection::evidence::{Backlog, Evidence, GroupProbe, LoggedCommit, NextRecord, PartitionProbe, WriteTime};
use crate::projection::*;

/// In records a second, for each partition.
const RATE: i64 = 10;
/// How long the topic has been written to when the test begins, in seconds.
const PAST: i64 = 3600;

/// Offset `n` of every partition is written at second `n / RATE`, for as long as `is_written`.
pub struct Scene {
    pub group: Group,
    /// A negative one is none.
    pub commits: Vec<i64>,
    pub start: i64,
    pub end: i64,
    pub is_written: bool,
    pub evidence: Evidence,
    pub configs: Vec<(&'static str, &'static str)>,
    second: i64,
    /// The clock at second 0.
    origin: (Instant, i64),
    offsets: Option<GroupOffsets>,
    /// By how much the reads so far have come late, in all.
    delay: Duration,
}

impl Scene {
    /// Each partition has a member of its own, and is level. `now` is the clock when the test begins.
    pub fn at(partitions: i32, now: (Instant, i64)) -> Self {
        let member = |id: i32| Member {
            id: format!("m{id}"),
            client_id: format!("worker-{id}"),
            host: format!("192.0.2.{id}"),
            assignment: vec![("orders".into(), id)],
        };
        let group = Group {
            name: "billing".into(),
            kind: GroupKind::Classic,
            protocol: "consumer".into(),
            state: Some("Stable".into()),
            coordinator: 1,
            members: Some((0..partitions).map(member).collect()),
        };
        Self {
            group,
            commits: vec![PAST * RATE; partitions as usize],
            start: 0,
            end: PAST * RATE,
            is_written: true,
            evidence: Evidence::default(),
            configs: Vec::new(),
            second: PAST,
            origin: (now.0, now.1 - PAST * 1000),
            offsets: None,
            delay: Duration::ZERO,
        }
    }

    fn new(partitions: i32) -> Self {
        Self::at(partitions, (Instant::now(), 1_800_000_000_000))
    }

    fn now_ms(&self) -> i64 {
        self.origin.1 + self.second * 1000
    }

    fn written(&self, offset: i64) -> i64 {
        self.origin.1 + offset * 1000 / RATE
    }

    /// Reads every two seconds. `consume` gets the partition, its commit, the end and the second, and gives the commit.
    pub fn run(&mut self, seconds: i64, consume: impl Fn(usize, i64, i64, i64) -> i64) -> &mut Self {
        for _ in 0..seconds / 2 {
            self.second += 2;
            self.end += if self.is_written { 2 * RATE } else { 0 };
            for (partition, commit) in self.commits.iter_mut().enumerate() {
                *commit = consume(partition, *commit, self.end, self.second);
            }
            self.read();
        }
        self
    }

    fn read(&mut self) {
        let partition = |(&committed, partition): (&i64, i32)| PartitionOffsets {
            topic: "orders".into(),
            partition,
            committed: (committed >= 0).then_some(committed),
            start: Some(self.start),
            end: Some(self.end),
            ..PartitionOffsets::default()
        };
        let partitions: Vec<PartitionOffsets> = self.commits.iter().zip(0..).map(partition).collect();
        let backlog = |commit: &PartitionOffsets| {
            let position = commit.position().unwrap();
            let topic = commit.topic.clone();
            let as_of_ms = self.now_ms();
            let written =
                WriteTime { from_ms: Some(self.written(position)), before_ms: Some(self.written(position) + 1) };
            Backlog { topic, partition: commit.partition, position, as_of_ms, written, remembered: None }
        };
        let backlogs = partitions.iter().filter(|commit| commit.lag() > Some(0)).map(backlog).collect();
        self.evidence.backlogs.insert(self.group.name.clone(), backlogs);
        self.evidence.read_at_ms = self.now_ms();
        let read_at = self.origin.0 + Duration::from_secs((self.second - PAST) as u64) + self.delay;
        let fresh = GroupOffsets { partitions, ..GroupOffsets::blank(read_at, self.now_ms()) };
        self.offsets = Some(fresh.following(self.offsets.as_ref(), &self.group));
    }

    /// As if partition 0 had been looked into. With no `next`, a record was found.
    fn probe(&mut self, next: Option<NextRecord>, logged: Option<LoggedCommit>) {
        let next = next.unwrap_or(NextRecord::Record { millis: Some(self.written(self.commits[0])) });
        let probe = PartitionProbe { topic: "orders".into(), partition: 0, committed: self.commits[0], next, logged };
        let group_probe = GroupProbe { probes: vec![probe], ..GroupProbe::default() };
        self.evidence.group_probes.insert(self.group.name.clone(), Arc::new(group_probe));
    }

    pub fn snapshot(&self) -> Snapshot {
        let partition = |id| Partition { id, leader: Some(1), leader_epoch: None, replicas: vec![1], in_sync: vec![1] };
        let partitions = (0..self.commits.len() as i32).map(partition).collect();
        let topic = Topic { name: "orders".into(), id: TopicId::default(), internal: false, partitions };
        let brokers = vec![Broker { id: 1, address: "kafka-1:9092".parse().unwrap(), rack: None }];
        let config = |&(name, value): &(&str, &str)| {
            let value = ConfigValue::Text(value.into());
            let source = ConfigSource::Topic;
            Arc::new(ConfigEntry { name: name.into(), value, source, read_only: false })
        };
        let configs = [(topic.name.clone(), (topic.id, Ok(self.configs.iter().map(config).collect())))].into();
        let name = &self.group.name;
        let offsets = self.offsets.iter().map(|offsets| (name.clone(), Arc::new(offsets.clone())));
        Snapshot {
            topology: Some(Arc::new(Topology {
                cluster_id: None,
                brokers,
                topics: [(topic.name.clone(), Arc::new(topic))].into(),
                reassignments: Some(Reassignments::default()),
            })),
            groups: Some(Arc::new(Groups {
                by_name: [(name.clone(), Arc::new(self.group.clone()))].into(),
                partial: false,
            })),
            offsets: Some(Arc::new(Offsets { groups: HashMap::from_iter(offsets) })),
            configs: Some(Arc::new(Configs { topics: configs, ..Configs::default() })),
            evidence: Some(Arc::new(self.evidence.clone())),
            ..Snapshot::default()
        }
    }

    /// With so many groups whose members left while records came.
    pub fn abandoned_by(mut self, count: usize) -> Snapshot {
        self.group.members = Some(Vec::new());
        let snapshot = self.run(40, |_, commit, _, _| commit).snapshot();
        let mut groups = Groups::default();
        let mut offsets = Offsets::default();
        for name in (0..count).map(|number| Arc::<str>::from(format!("g{number}"))) {
            groups.by_name.insert(name.clone(), Arc::new(Group { name: name.clone(), ..self.group.clone() }));
            offsets.groups.insert(name, Arc::new(self.offsets.clone().unwrap()));
        }
        Snapshot { groups: Some(Arc::new(groups)), offsets: Some(Arc::new(offsets)), ..snapshot }
    }

    fn findings(&self) -> Vec<Finding> {
        findings(&self.snapshot(), &CheckOptions::listing(usize::MAX)).value.listed
    }

    fn undecided_reason(&self) -> Option<UndecidedReason> {
        let coverage = findings(&self.snapshot(), &CheckOptions::listing(0)).coverage;
        let reason = coverage.undecided.first().map(|(_, reason)| *reason);
        assert!(reason.is_none() || (!coverage.is_complete() && self.row().status != GroupStatus::Unremarkable));
        reason
    }

    fn kinds(&self) -> Vec<&'static str> {
        self.findings().iter().map(|finding| finding.kind.name()).collect()
    }

    fn notes(&self) -> Vec<&'static str> {
        let all = diagnoses(&self.snapshot(), &self.group, PATIENCE);
        all.iter().filter(|it| it.severity == Severity::Note).map(|it| it.kind.name()).collect()
    }

    fn row(&self) -> GroupRow {
        group_rows(&self.snapshot(), Some("orders")).remove(0)
    }

    /// Checks after every read.
    #[track_caller]
    fn raises_nothing(&mut self, seconds: i64, consume: impl Fn(usize, i64, i64, i64) -> i64) {
        for passed in 0..seconds / 2 {
            self.run(2, &consume);
            assert_eq!(self.kinds(), [""; 0], "after {} s: {:#?}", passed * 2, self.findings());
            assert!(!matches!(self.row().status, GroupStatus::Growing | GroupStatus::Stuck { .. }));
        }
    }
}

#[test]
fn a_total_that_misses_parts_is_marked_and_one_of_nothing_is_blank() {
    let total = |parts: &[Option<u64>]| parts.iter().copied().collect::<Total>();
    assert_eq!(total(&[Some(1), Some(2)]), Total { value: Some(3), partial: false });
    assert_eq!(total(&[Some(1), None]), Total { value: Some(1), partial: true });
    assert_eq!(total(&[None]), Total { value: None, partial: true });
}

#[test]
fn every_kind_has_its_own_name() {
    let words = "broker-down offline under-minimum hanging-transaction open-transaction \
                 connector-failed connector-unassigned connector-paused stuck stalled expired expiring \
                 rebalancing unassigned falling-behind dead-letters move-blocked throttle-left-behind \
                 under-replicated lopsided idle-members \
                 hot-partition no-members undecided waiting";
    assert!(FindingKind::ALL.iter().map(|kind| kind.name()).eq(words.split(' ')));
}
