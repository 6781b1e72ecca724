//! History, with a clock and a cluster that the tests move by hand.

mod recording;
mod storing;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Clocks, HistoryStore, Measure, Recorder, Series, TimeSpan, Viewer};
use crate::config::Tuning;
use crate::config::history::HistoryConfig;
use crate::projection::*;

/// 2024-05-01 00:00 UTC.
const START: i64 = 1_714_521_600_000;

fn series(measure: Measure, name: &str) -> Series {
    Series { measure, name: name.into() }
}

/// In seconds from the start.
fn span(from: i64, to: i64) -> TimeSpan {
    TimeSpan { from: START + from * 1000, to: START + to * 1000 }
}

fn store_in(folder: &Path) -> HistoryStore {
    HistoryStore::at(folder.to_owned(), super::store::CHAIN)
}

fn recorder(folder: &Path) -> Recorder {
    Recorder::new(store_in(folder), HistoryConfig::default(), Tuning::default(), Viewer::default())
}

fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries.map(|it| (it.file_name().into_string().unwrap(), std::fs::read(it.path()).unwrap())).collect()
}

/// Each topic has one partition, which grows by 5 records a second. The group `billing` reads `orders`.
struct World {
    now: Clocks,
    topics: Vec<&'static str>,
    leader: Option<i32>,
    configs: Vec<(&'static str, ConfigValue)>,
    members: Option<Vec<&'static str>>,
    schema_versions: u32,
    end: i64,
    committed: i64,
    stall: Option<(i64, Stall)>,
    saw_it_stop: bool,
    is_reachable: bool,
}

impl World {
    fn new() -> Self {
        Self {
            now: Clocks { instant: Instant::now(), millis: START },
            topics: vec!["orders"],
            leader: Some(1),
            configs: Vec::new(),
            members: Some(vec!["a"]),
            schema_versions: 1,
            end: 0,
            committed: 0,
            stall: None,
            saw_it_stop: true,
            is_reachable: true,
        }
    }

    fn wait(&mut self, seconds: i64) {
        self.now.instant += Duration::from_secs(seconds.unsigned_abs());
        self.now.millis += seconds * 1000;
        self.end += seconds * 5;
    }

    fn show(&mut self, recorder: &mut Recorder) -> bool {
        recorder.turn(&self.snapshot(), self.now).unwrap()
    }

    /// A turn now, and one every ten seconds.
    fn watch(&mut self, recorder: &mut Recorder, seconds: i64) {
        assert!(self.show(recorder));
        for _ in 0..seconds / 10 {
            self.wait(10);
            assert!(self.show(recorder));
        }
    }

    fn offsets(&mut self) -> GroupOffsets {
        let read_at = self.now.instant;
        let earlier = self.stall.filter(|(committed, _)| *committed == self.committed);
        let fresh = (
            self.committed,
            Stall { since: read_at, end: self.end, is_exact: self.saw_it_stop, grown_at: None, reads: 0 },
        );
        self.stall = earlier.or(Some(fresh)).filter(|_| self.end - self.committed > 1);
        let partitions = vec![PartitionOffsets {
            topic: "orders".into(),
            partition: 0,
            committed: Some(self.committed),
            start: Some(0),
            end: Some(self.end),
            stall: self.stall.map(|(_, stall)| stall),
            ..PartitionOffsets::default()
        }];
        GroupOffsets { partitions, ..GroupOffsets::blank(read_at, self.now.millis) }
    }

    fn snapshot(&mut self) -> Snapshot {
        let read_at = self.now.instant;
        let id = TopicId::default();
        let offsets = self.offsets();
        let names = || self.topics.iter().map(|&name| Arc::<str>::from(name));
        let topic = |name| {
            let partitions =
                vec![Partition { id: 0, leader: self.leader, leader_epoch: None, replicas: vec![1], in_sync: vec![1] }];
            Arc::new(Topic { name, id, internal: false, partitions })
        };
        let topology = Topology { topics: names().map(|it| (it.clone(), topic(it))).collect(), ..Topology::default() };
        let partitions =
            vec![PartitionWatermarks { start: Some(0), end: Some(self.end), ..PartitionWatermarks::default() }];
        let marks = TopicWatermarks { partitions, ..TopicWatermarks::default() };
        let watermarks = Watermarks { read_at, topics: names().map(|name| (name, marks.clone())).collect() };
        let config = |(name, value): &(&str, ConfigValue)| {
            let source = ConfigSource::Topic;
            Arc::new(ConfigEntry { name: (*name).into(), value: value.clone(), source, read_only: false })
        };
        let topics = [("orders".into(), (id, Ok(self.configs.iter().map(config).collect())))].into();
        let member =
            |id: &&str| Member { id: (*id).into(), client_id: (*id).into(), host: "/h".into(), assignment: vec![] };
        let group = Group {
            name: "billing".into(),
            kind: GroupKind::Classic,
            protocol: String::new(),
            state: None,
            coordinator: 1,
            members: self.members.as_ref().map(|members| members.iter().map(member).collect()),
        };
        let version = |version| subjects::SubjectVersion {
            version,
            id: Some(version + 10),
            kind: subjects::SchemaKind::Avro,
            references: Vec::new(),
            seen_in: Vec::new(),
        };
        let versions = Some((1..=self.schema_versions).map(version).collect());
        let subject =
            subjects::Subject { name: "orders-value".into(), versions, topics: vec![], referenced_by: vec![] };
        let lane = |id| LaneHealth { read_at: Some(read_at), stale: !self.is_reachable, ..LaneHealth::pending(id) };
        Snapshot {
            topology: Some(Arc::new(topology)),
            groups: Some(Arc::new(Groups { by_name: [("billing".into(), Arc::new(group))].into(), partial: false })),
            watermarks: Some(Arc::new(watermarks)),
            offsets: Some(Arc::new(Offsets { groups: [("billing".into(), Arc::new(offsets))].into() })),
            subjects: Some(Arc::new(subjects::Subjects { subjects: vec![Arc::new(subject)] })),
            configs: Some(Arc::new(Configs { topics, ..Configs::default() })),
            lanes: LaneId::ALL.map(lane).map(Arc::new).into(),
            ..Snapshot::default()
        }
    }
}

/// Oldest first.
fn changes(store: &HistoryStore) -> Vec<String> {
    let mut changes = store.feed(span(0, 1_000_000_000), 100, |_| true).unwrap().changes;
    changes.sort_by_key(|change| change.at);
    changes.iter().map(|it| format!("{} {}: {}", it.kind.name(), it.name, it.in_words())).collect()
}

fn unwatched(store: &HistoryStore, span: TimeSpan) -> Vec<TimeSpan> {
    store.feed(span, 100, |_| true).unwrap().unwatched
}
