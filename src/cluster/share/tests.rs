//! Publishers and readers on a log in memory, which a test can break off and compact at any record.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::log::{Entry, LogIdentity, LogWriter, Page, SharedLog};
use super::*;
use crate::cluster::history::{HistoryStore, Migration, TimeSpan};
use crate::model::{ErrorCode, time};
use crate::projection::{Group, GroupKind, Groups, Projection, Snapshot, Topic, TopicId, Topology};

/// So long that no publisher goes quiet during a test.
const PERIOD: Duration = Duration::from_secs(60);

/// Just after the end of the history in `tests/fixtures`, none of which is then too old to keep.
const FIXTURE_TIME: i64 = 1_718_500_000_000;

#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Vec<Entry>>>);

struct Opened(Memory, LogIdentity);

impl Memory {
    fn entries(&self) -> Vec<Entry> {
        self.0.lock().clone()
    }

    fn end(&self) -> i64 {
        self.0.lock().last().map_or(0, |last| last.offset + 1)
    }

    fn open_in(&self, cluster: &str) -> Opened {
        let name = "state".into();
        let cluster_id = Some(cluster.into());
        Opened(self.clone(), LogIdentity { name, id: TopicId::default(), cluster_id, extent: 0..self.end() })
    }

    fn open(&self) -> Opened {
        self.open_in("c")
    }

    fn compact(&self) {
        let latest: HashMap<_, _> = self.entries().into_iter().map(|entry| (entry.key, entry.offset)).collect();
        self.0.lock().retain(|entry| latest[&entry.key] == entry.offset);
    }

    fn holds_version(&self, version: u32) -> bool {
        let prefix = format!("klane/{version}/");
        self.entries().iter().any(|it| it.value.is_some() && it.key.as_ref().unwrap().starts_with(prefix.as_bytes()))
    }
}

impl SharedLog for Opened {
    fn identity(&self) -> &LogIdentity {
        &self.1
    }

    async fn read(&self, from: i64, _: usize, _: Duration) -> Result<Page, Problem> {
        let entries = Vec::from_iter(self.0.entries().into_iter().filter(|entry| entry.offset >= from).take(3));
        Ok(Page { next: entries.last().map_or(from, |last| last.offset + 1), end: self.0.end(), entries })
    }
}

/// It writes so many records, and then fails.
struct Failing(Memory, usize);

impl LogWriter for Failing {
    fn room(&self) -> usize {
        100
    }

    async fn append(&mut self, key: &str, value: Option<&[u8]>) -> Result<i64, Problem> {
        self.1 = self.1.checked_sub(1).ok_or_else(|| Problem::new(ErrorCode::Unavailable, "cut off", "None."))?;
        let entry =
            Entry { offset: self.0.end(), key: Some(key.to_owned().into()), value: value.map(|it| it.to_vec().into()) };
        self.0.0.lock().push(entry);
        Ok(self.0.end() - 1)
    }
}

/// Its topics and its groups have the same names, which tell one edition from another.
fn edition(number: u64) -> Snapshot {
    let mut random = fastrand::Rng::with_seed(number);
    let names: Vec<Arc<str>> = (0..20).map(|_| format!("{number}-{:x}", random.u64(..)).into()).collect();
    let topic =
        |name: &Arc<str>| Topic { name: name.clone(), id: TopicId::default(), internal: false, partitions: vec![] };
    let group = |name: &Arc<str>| Group {
        name: name.clone(),
        kind: GroupKind::Classic,
        protocol: String::new(),
        state: None,
        coordinator: 1,
        members: None,
    };
    let topics = names.iter().map(|name| (name.clone(), Arc::new(topic(name)))).collect();
    let by_name = names.iter().map(|name| (name.clone(), Arc::new(group(name)))).collect();
    Snapshot {
        topology: Some(Arc::new(Topology { cluster_id: Some("c".into()), topics, ..Topology::default() })),
        groups: Some(Arc::new(Groups { by_name, partial: false })),
        ..Projection::default().snapshot()
    }
}

struct Host {
    publisher: Publisher,
    history: LocalHistory,
    _folder: TempDir,
}

impl Host {
    fn new(version: u32, chain: &'static [Migration]) -> Self {
        let folder = tempdir().unwrap();
        let store = HistoryStore::at(folder.path().join("history"), chain);
        let history = LocalHistory { store, budget: u64::MAX, clock: || FIXTURE_TIME };
        Self {
            publisher: Publisher::new(PublishOptions { version, period: PERIOD, access: false }),
            history,
            _folder: folder,
        }
    }

    fn with_history(self) -> Self {
        std::fs::create_dir_all(&self.history.store.folder).unwrap();
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/history-1");
        for file in fixture.read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), self.history.store.folder.join(file.file_name())).unwrap();
        }
        self
    }

    async fn publish_up_to(&mut self, records: usize, log: &Memory, number: u64) -> Result<PublisherRole, Problem> {
        let opened = log.open();
        let snapshot = edition(number);
        self.publisher.open(&opened).await?;
        self.publisher.round((&opened, &mut Failing(log.clone(), records)), || snapshot.clone(), &self.history).await
    }

    async fn publish(&mut self, log: &Memory, number: u64) -> Result<PublisherRole, Problem> {
        self.publish_up_to(usize::MAX, log, number).await
    }

    async fn take_history(&self, log: &Opened, version: u32) -> Result<(), Problem> {
        let mut subscriber = Subscriber::join(log, version).await?;
        while !subscriber.take_history(log, &self.history).await? {}
        Ok(())
    }

    fn changes(&self) -> Vec<String> {
        let feed = self.history.store.feed(TimeSpan { from: 0, to: time::now_ms() }, 100, |_| true).unwrap();
        feed.changes.iter().map(|change| change.in_words()).collect()
    }
}

async fn read(log: &Opened, version: u32) -> Result<Snapshot, Problem> {
    Ok(Subscriber::join(log, version).await?.tables(log).await?.snapshot)
}

/// The number of the edition that a new reader gets, which must be whole.
async fn edition_in(log: &Memory, version: u32) -> u64 {
    let snapshot = read(&log.open(), version).await.unwrap();
    let topology = snapshot.topology.unwrap();
    let groups = snapshot.groups.unwrap();
    let number = topology.topics.keys().next().unwrap().split('-').next().unwrap().parse().unwrap();
    let whole = edition(number);
    assert_eq!((&topology.topics, &groups.by_name), (&whole.topology.unwrap().topics, &whole.groups.unwrap().by_name));
    number
}

#[tokio::test]
async fn a_round_that_breaks_off_anywhere_leaves_the_one_before_it_whole() {
    for records in 0.. {
        let log = Memory::default();
        let mut host = Host::new(1, &[]);
        host.publish(&log, 1).await.unwrap();
        let is_done = host.publish_up_to(records, &log, 2).await.is_ok();
        log.compact();
        assert_eq!(edition_in(&log, 1).await, if is_done { 2 } else { 1 }, "after {records} records");
        if is_done {
            return assert!(records > 5, "the tables took only {records} records");
        }
        host.publish_up_to(records, &log, 3).await.ok();
        log.compact();
        assert!([1, 3].contains(&edition_in(&log, 1).await));
        host.publish(&log, 4).await.unwrap();
        assert_eq!(edition_in(&log, 1).await, 4);
    }
}

#[tokio::test]
async fn a_damaged_chunk_is_an_error_and_no_table() {
    let log = Memory::default();
    let mut host = Host::new(1, &[]);
    host.publish(&log, 1).await.unwrap();
    log.0.lock()[1].value = Some(vec![7; 100].into());
    assert_eq!(read(&log.open(), 1).await.unwrap_err().code, "damaged");
}

#[tokio::test]
async fn of_two_publishers_one_writes() {
    let log = Memory::default();
    let mut first = Host::new(1, &[]);
    let mut second = Host::new(1, &[]);
    assert_eq!(first.publish(&log, 1).await, Ok(PublisherRole::Writing));
    let end = log.end();
    assert_eq!((second.publish(&log, 2).await, log.end()), (Ok(PublisherRole::StandingBy), end));

    // As if each had begun before it could see the other.
    let elsewhere = Memory::default();
    let mut third = Host::new(1, &[]);
    third.publish(&elsewhere, 3).await.unwrap();
    let mut writer = Failing(log.clone(), usize::MAX);
    for Entry { key, value, .. } in elsewhere.entries().into_iter().rev().skip(1) {
        writer.append(str::from_utf8(&key.unwrap()).unwrap(), value.as_deref()).await.unwrap();
    }
    log.compact();
    assert_eq!(first.publish(&log, 1).await, Ok(PublisherRole::Writing));
    assert_eq!(edition_in(&log, 1).await, 1);
}

#[tokio::test]
async fn another_clusters_state_is_neither_read_nor_replaced() {
    let log = Memory::default();
    let mut host = Host::new(1, &[]);
    host.publish(&log, 1).await.unwrap();
    assert_eq!(read(&log.open_in("mirror"), 1).await.unwrap_err().code, "other_cluster");
    assert_eq!(Host::new(1, &[]).publisher.open(&log.open_in("mirror")).await.unwrap_err().code, "other_cluster");
}

#[tokio::test]
async fn a_rolling_upgrade_migrates_the_history_and_halts_the_old_without_loss() {
    static TO_2: [Migration; 1] = [|folder| std::fs::write(folder.with_extension("migrated"), "")];
    let log = Memory::default();
    let mut old = Host::new(1, &[]).with_history();
    let mut new = Host::new(2, &TO_2);
    let past = old.changes();
    assert_eq!(past.len(), 4);
    old.publish(&log, 1).await.unwrap();

    let early = Host::new(2, &TO_2);
    assert_eq!(read(&log.open(), 2).await.unwrap_err().code, "older_version");
    for _ in 0..2 {
        early.take_history(&log.open(), 2).await.unwrap();
        assert_eq!(early.changes(), past);
    }
    assert!(early.history.store.folder.with_extension("migrated").exists());

    assert_eq!(new.publish(&log, 2).await, Ok(PublisherRole::Writing));
    let end = log.end();
    assert_eq!(old.publish(&log, 3).await.unwrap_err().code, NEWER);
    assert_eq!(read(&log.open(), 1).await.unwrap_err().code, NEWER);
    assert_eq!((log.end(), old.changes()), (end, past.clone()));

    while log.holds_version(1) {
        new.publish(&log, 2).await.unwrap();
        log.compact();
    }
    let late = Host::new(2, &TO_2);
    late.take_history(&log.open(), 2).await.unwrap();
    assert_eq!((edition_in(&log, 2).await, late.changes()), (2, past));
}

#[tokio::test]
async fn format_1_is_read() {
    let log = Memory::default();
    let mut cluster = String::new();
    for line in include_str!("../../../tests/fixtures/share-1.jsonl").lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        let key = record["key"].as_str().unwrap();
        let mut value = record["value"].as_str().map(|value| BASE64_STANDARD.decode(value).unwrap());
        if let Some(value) = value.as_mut().filter(|_| key.ends_with("manifest")) {
            let mut manifest: Value = serde_json::from_slice(value).unwrap();
            (cluster, manifest["written_at_ms"]) =
                (manifest["cluster_id"].as_str().unwrap().into(), time::now_ms().into());
            *value = manifest.to_string().into_bytes();
        }
        let offset = record["offset"].as_i64().unwrap();
        let key = Some(key.to_owned().into());
        log.0.lock().push(Entry { offset, key, value: value.map(Into::into) });
    }
    let log = log.open_in(&cluster);
    let host = Host::new(VERSION, crate::cluster::history::CHAIN);
    host.take_history(&log, VERSION).await.unwrap();
    assert_eq!(host.changes(), ["partitions 1 -> 3"]);

    let snapshot = read(&log, 1).await.unwrap();
    assert_eq!(crate::diagnosis::group_detail(&snapshot, "billing").unwrap().row.lag.value, Some(7));
    let orders = crate::diagnosis::topic_detail(&snapshot, "invoices").unwrap();
    assert_eq!((orders.row.partitions, orders.row.records.value), (3, Some(10)));
    assert!(orders.configs.unwrap().is_ok() && snapshot.evidence.is_some() && snapshot.acls.is_some());
}
