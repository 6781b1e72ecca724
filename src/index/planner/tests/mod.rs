//! A model topic with an index on disk, searched both ways.

mod catalog_copy;
mod changed_decoding;
mod examples;
mod latest;
mod properties;
mod tallies;
mod upgrade;

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::scan_plan::{HitAction, IndexScanPlan, OpenIndex};
use crate::index::store::{IndexFolder, IndexIdentity, IndexStore, IndexWriter, Policy, SegmentBuilder};
use crate::model::{Header, Record, RecordRef, Timestamp, TimestampKind};
use crate::payload::Decoder;
use crate::projection::{Partition, Topic, TopicId};
use crate::query::{FieldReport, MatchResult, Matcher, Query};
use crate::records::{GapCause, ReadPlan, ReadSummary, ScanPlan, ScanRoute, Selection, Sink};

/// A partition and an offset.
type Spot = (i32, i64);

#[derive(Default)]
struct ModelLog {
    offsets: Range<i64>,
    records: Vec<Record>,
}

struct Model {
    folder: TempDir,
    store: Arc<IndexStore>,
    logs: Vec<ModelLog>,
    decoder: Decoder,
}

#[derive(Debug, Default, PartialEq)]
struct Found {
    matches: BTreeSet<Spot>,
    undecodable: BTreeSet<Spot>,
    counted: u64,
}

struct Collector<'a>((usize, Range<i64>), &'a mut Found);

impl Sink for Collector<'_> {
    fn wants(&self) -> (usize, Range<i64>) {
        self.0.clone()
    }

    fn offer(&mut self, record: &RecordRef, result: MatchResult) -> ControlFlow<()> {
        let spot = (record.partition, record.offset);
        assert!(self.0.1.contains(&record.offset), "{spot:?} is out of order or out of range");
        self.0.1.start = record.offset + 1;
        match result {
            MatchResult::Match => self.1.matches.insert(spot),
            MatchResult::Undecodable => self.1.undecodable.insert(spot),
            MatchResult::NoMatch => false,
        };
        ControlFlow::Continue(())
    }

    fn lose(&mut self, offsets: Range<i64>, _: &GapCause) -> ControlFlow<()> {
        panic!("the model lost {offsets:?}")
    }

    fn skip(&mut self, to: i64, matches: u64, _: Option<i64>) {
        self.0.1.start = to;
        self.1.counted += matches;
    }
}

fn open(folder: &Path) -> Arc<IndexStore> {
    IndexFolder::new(folder).store("cluster", "t")
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        std::fs::create_dir_all(to).unwrap();
        from.read_dir().unwrap().flatten().for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
    } else {
        std::fs::copy(from, to).unwrap();
    }
}

impl Model {
    fn new(partitions: usize, decoder: Decoder) -> Self {
        let folder = TempDir::new().unwrap();
        let logs = (0..partitions).map(|_| ModelLog::default()).collect();
        Self { store: open(folder.path()), folder, logs, decoder }
    }

    fn writer(&self) -> IndexWriter {
        let writer = IndexWriter::new(&self.store, Duration::from_secs(60)).unwrap();
        if !self.store.exists() {
            let cluster_id = "cluster".into();
            let topic = "t".into();
            let identity = IndexIdentity {
                cluster_id,
                topic,
                topic_id: [7; 16],
                read_committed: true,
                decoding: 0,
                masked: Some(Vec::new()),
                inherited: None,
                local_types: None,
            };
            writer.start_anew(identity, Policy::default()).unwrap();
        }
        writer.open().unwrap();
        writer
    }

    fn index_folder(&self) -> PathBuf {
        let inside = |folder: &Path, stem: &str| {
            let mut entries = folder.read_dir().unwrap().flatten();
            entries.find(|entry| entry.file_name().to_string_lossy().starts_with(stem)).unwrap().path()
        };
        inside(&inside(&self.folder.path().join("index"), "cluster-"), "t-")
    }

    fn append(
        &mut self,
        partition: usize,
        millis: i64,
        key: Option<Vec<u8>>,
        value: Option<Vec<u8>>,
        headers: Vec<Header>,
    ) {
        let log = &mut self.logs[partition];
        let timestamp = (millis >= 0).then_some(Timestamp { millis, kind: TimestampKind::Create });
        let (topic, partition, offset) = ("t".into(), partition as i32, log.offsets.end);
        log.records.push(Record { topic, partition, offset, timestamp, key, value, headers, masked: None });
        log.offsets.end += 1;
    }

    /// Commits at most this many offsets of each partition's first hole.
    fn sync(&self, writer: &IndexWriter, most: i64) {
        let snapshot = writer.latest().unwrap();
        let mut builder = SegmentBuilder::new(&snapshot.manifest.policy);
        for (log, partition) in self.logs.iter().zip(0..) {
            let Some(hole) = snapshot.holes(partition, log.offsets.clone()).into_iter().next() else { continue };
            let (hole, mut from) = (hole.start..hole.end.min(hole.start + most), hole.start);
            for record in log.records.iter().filter(|record| hole.contains(&record.offset)) {
                builder.add(from, &record.view(), &self.decoder);
                from = record.offset + 1;
            }
            builder.cover(partition, from..hole.end);
        }
        writer.commit(builder).unwrap();
    }

    fn plan(&self) -> Arc<ReadPlan> {
        let partition =
            |id| Partition { id, leader: None, leader_epoch: None, replicas: Vec::new(), in_sync: Vec::new() };
        let partitions = (0..self.logs.len() as i32).map(partition).collect();
        let topic = Arc::new(Topic { name: "t".into(), id: TopicId([7; 16]), internal: false, partitions });
        let known = vec![(topic, self.logs.iter().map(|log| log.offsets.clone()).collect())];
        Arc::new(ReadPlan::remembered(known, &Selection::default()).unwrap())
    }

    /// With no `action`, a plain scan.
    fn search(&self, query: &Arc<Query>, action: Option<HitAction>, window: i64) -> (Found, ReadSummary) {
        let selection = Selection { query: Some(query.clone()), ..Selection::default() };
        let plan = self.plan();
        let scan_plan = action.map(|action| {
            let index = OpenIndex::new(self.store.clone(), self.store.load().unwrap(), action);
            Arc::new(IndexScanPlan::new(&selection, plan, Arc::default(), vec![Some(index)], Vec::new()))
        });
        let mut cursor = scan_plan.clone().map(ScanPlan::scan_cursor);
        let mut scanned = 0;
        let mut found = Found::default();
        let mut matcher = Matcher::new(query.clone());
        for (place, log) in self.logs.iter().enumerate() {
            for start in log.offsets.clone().step_by(window as usize) {
                let mut sink = Collector((place, start..log.offsets.end.min(start + window)), &mut found);
                let mut route = ScanRoute::new(sink.wants());
                while !route.is_finished() {
                    // Few steps at a time, so that a route is often taken up again.
                    let cursor = cursor.as_mut().map(|cursor| &mut **cursor as &mut dyn crate::records::ScanCursor);
                    assert!(route.extend(cursor, &mut sink, 1 + window as usize % 40).is_continue());
                    let wanted = route.wanted();
                    let is_wanted = |record: &&Record| wanted.within(record.offset..record.offset + 1).next().is_some();
                    for record in log.records.iter().filter(is_wanted).map(Record::view) {
                        assert!(route.offer(&record, matcher.test(&record, &self.decoder), &mut sink).is_continue());
                    }
                    assert!(route.pass(i64::MAX, &mut sink).is_continue());
                }
                scanned += route.scanned;
            }
        }
        let mut summary = ReadSummary { scanned, ..ReadSummary::default() };
        scan_plan.iter().for_each(|scan_plan| scan_plan.conclude(&mut summary, &mut FieldReport::default()));
        (found, summary)
    }

    /// Every way of using the index must give the scan's result. Gives that, and the summary of the last way.
    #[track_caller]
    fn check(&self, text: &str, window: i64) -> (Found, ReadSummary) {
        let query = Arc::new(Query::parse(text, 0).unwrap_or_else(|error| panic!("{text}: {error:?}")));
        let (scanned, _) = self.search(&query, None, window);
        let (counted, _) = self.search(&query, Some(HitAction::Count), window);
        assert_eq!(counted.counted as usize + counted.matches.len(), scanned.matches.len(), "counting {text}");
        assert_eq!(self.search(&query, Some(HitAction::Fetch), window).0, scanned, "fetching {text}");
        let (previewed, summary) = self.search(&query, Some(HitAction::Preview { may_be_gone: false }), window);
        assert_eq!(previewed, scanned, "previewing {text}");
        (scanned, summary)
    }
}
