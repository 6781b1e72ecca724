//! One round of writing: the tables and files that changed, the manifest, and tombstones for what it no longer names.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::PublishOptions;
use crate::cluster::history::{FileList, HistoryStore, by_urgency};
use crate::cluster::share::format::{
    CATALOGUE, DocumentLocation, HistoryCatalogue, KeyPart, Manifest, PackedDocument, RecordKey, document_of_file, pack,
};
use crate::cluster::share::history_import::STEP_BYTES;
use crate::cluster::share::log::{Entry, LogWriter};
use crate::cluster::share::off_thread;
use crate::cluster::share::watcher::Watcher;
use crate::cluster::share::wire::{PublishedHealth, RunClock, TABLES};
use crate::model::{Problem, time};
use crate::projection::{LaneId, Snapshot};

/// A lane, or history, that has written much rests for so long that it keeps to this.
const BYTES_PER_SECOND: f64 = 200_000.0;
const TOMBSTONES_PER_ROUND: usize = 64;

/// What the publisher that writes has in the topic.
pub struct PublishedState {
    pub written_at: Instant,
    documents: BTreeMap<String, DocumentLocation>,
    lanes: BTreeMap<String, PublishedHealth>,
    /// What each table's document was made from.
    tables: HashMap<&'static str, Weak<dyn Any + Send + Sync>>,
    files: FileList,
    /// By lane, and for history.
    rests: HashMap<&'static str, Instant>,
    /// Every file of history has been written.
    is_whole: bool,
}

impl PublishedState {
    pub fn inheriting(documents: impl IntoIterator<Item = (String, DocumentLocation)>) -> Self {
        let written_at = Instant::now();
        let documents = documents.into_iter().collect();
        let (lanes, tables, files, rests) = Default::default();
        Self { written_at, documents, lanes, tables, files, rests, is_whole: false }
    }

    fn is_resting(&self, name: &str) -> bool {
        self.rests.get(name).is_some_and(|until| Instant::now() < *until)
    }

    fn rest(&mut self, name: &'static str, bytes: usize, period: Duration) {
        // The pause between two rounds is a rest already.
        let rest = Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND).saturating_sub(period);
        self.rests.insert(name, Instant::now() + rest);
    }
}

/// One round of writing.
pub struct PublishRound<'a, P> {
    pub id: u32,
    pub options: PublishOptions,
    pub clock: RunClock,
    pub watcher: &'a mut Watcher,
    pub writer: &'a mut P,
    pub state: PublishedState,
}

fn file_of(document: &str) -> Option<&str> {
    document.strip_prefix(CATALOGUE)?.strip_prefix('.')
}

impl<P: LogWriter> PublishRound<'_, P> {
    pub async fn run(mut self, snapshot: Snapshot, store: &HistoryStore) -> Result<PublishedState, Problem> {
        // Connectors' configs and stack traces are for those who may ask Connect itself.
        for lane in LaneId::ALL.into_iter().filter(|&lane| lane != LaneId::Connect) {
            self.write_lane(lane, &snapshot).await?;
        }
        self.write_history(store).await?;
        self.state.written_at = Instant::now();
        let named = self.state.documents.iter().filter(|(name, _)| file_of(name).is_none());
        let manifest = Manifest {
            publisher: self.id,
            cluster_id: snapshot.topology.and_then(|topology| topology.cluster_id.clone()),
            written_at_ms: time::now_ms(),
            tick: self.clock.tick(self.state.written_at),
            period_ms: self.options.period.as_millis() as u64,
            lanes: self.state.lanes.clone(),
            documents: named.map(|(name, location)| (name.clone(), location.clone())).collect(),
        };
        let key = RecordKey { version: self.options.version, part: KeyPart::Manifest };
        self.append(&key, serde_json::to_vec(&manifest).ok().as_deref()).await?;
        self.remove_unused_keys().await?;
        Ok(self.state)
    }

    /// A lane's tables and its health go together, so that an age is always that of the table beside it.
    async fn write_lane(&mut self, lane: LaneId, snapshot: &Snapshot) -> Result<(), Problem> {
        let is_shared = self.options.access || !matches!(lane, LaneId::Acls | LaneId::Quotas | LaneId::Users);
        let tables = Vec::from_iter(TABLES.iter().filter(|table| table.lane == lane));
        let is_sound = |name| !self.state.documents.contains_key(name) || self.is_intact(name);
        if self.state.is_resting(lane.name()) && tables.iter().all(|table| is_sound(table.name)) {
            return Ok(());
        }
        let mut bytes = 0;
        for table in tables {
            let Some(source) = (table.get)(snapshot).filter(|_| is_shared).as_ref().map(Arc::downgrade) else {
                self.state.documents.remove(table.name);
                continue;
            };
            let is_same = self.state.tables.get(table.name).is_some_and(|last| last.ptr_eq(&source));
            if !is_same || !self.is_intact(table.name) {
                let snapshot = snapshot.clone();
                let clock = self.clock;
                let json = move || (table.write)(&snapshot, clock).unwrap_or_default();
                let packed = off_thread(move || pack(table.name, &json())).await?;
                bytes += self.put(table.name, packed).await?;
                self.state.tables.insert(table.name, source);
            }
        }
        if let Some(health) = snapshot.lane(lane).filter(|_| is_shared) {
            self.state.lanes.insert(lane.name().into(), PublishedHealth::of(health, self.clock));
        }
        self.state.rest(lane.name(), bytes, self.options.period);
        Ok(())
    }

    async fn write_history(&mut self, store: &HistoryStore) -> Result<(), Problem> {
        if self.state.is_whole && self.state.is_resting(CATALOGUE) && self.is_intact(CATALOGUE) {
            return Ok(());
        }
        let own = store.clone();
        let listed = off_thread(move || own.shareable()).await?;
        let is_due = |name: &&String| {
            self.state.files.get(*name) != listed.get(*name) || !self.is_intact(&document_of_file(name))
        };
        let mut due = Vec::from_iter(listed.keys().filter(is_due).cloned());
        due.sort_by_key(|name| by_urgency(name));

        let mut due = due.into_iter();
        let mut read = 0;
        let mut written = 0;
        let mut has_moved = false;
        while read < STEP_BYTES
            && let Some(name) = due.next()
        {
            let own = store.clone();
            let file = name.clone();
            match off_thread(move || own.content(&file)?.map(|content| pack(&file, &content)).transpose()).await? {
                Some(packed) => {
                    read += packed.bytes;
                    written += self.put(&document_of_file(&name), packed).await?;
                    self.state.files.insert(name.clone(), listed[&name]);
                }
                None => has_moved = true,
            }
        }
        // A file that has gone was folded into a coarser one, and stays in the topic until that is there.
        self.state.is_whole = due.next().is_none() && !has_moved;
        if self.state.is_whole {
            self.state.documents.retain(|name, _| file_of(name).is_none_or(|file| listed.contains_key(file)));
            self.state.files.retain(|name, _| listed.contains_key(name));
        }
        let documents = self.state.documents.iter();
        let files = documents.filter_map(|(name, location)| Some((file_of(name)?.to_owned(), location.clone())));
        let catalogue = HistoryCatalogue { format: store.version(), files: files.collect() };
        let packed = pack(CATALOGUE, &serde_json::to_vec(&catalogue).unwrap_or_default())?;
        written += self.put(CATALOGUE, packed).await?;
        self.state.rest(CATALOGUE, written.min(STEP_BYTES / 4), self.options.period);
        Ok(())
    }

    /// Whether no later record, such as a rival's, would let compaction take one of its chunks.
    fn is_intact(&self, name: &str) -> bool {
        let (Some(location), Some(keys)) = (self.state.documents.get(name), &self.watcher.keys) else { return false };
        let latest = |index| keys.get(&RecordKey::chunk(self.options.version, name, location.slot, index));
        location.offsets.iter().enumerate().all(|(index, offset)| latest(index) == Some(offset))
    }

    /// Gives the bytes that it had to write.
    async fn put(
        &mut self,
        name: &str,
        PackedDocument { zstd, bytes, checksum }: PackedDocument,
    ) -> Result<usize, Problem> {
        let before = self.state.documents.get(name);
        if before.is_some_and(|before| before.checksum == checksum) && self.is_intact(name) {
            return Ok(0);
        }
        let slot = u8::from(before.is_some_and(|before| before.slot == 0));
        let mut offsets = Vec::new();
        for (index, chunk) in zstd.chunks(self.writer.room()).enumerate() {
            offsets.push(self.append(&RecordKey::chunk(self.options.version, name, slot, index), Some(chunk)).await?);
        }
        self.state
            .documents
            .insert(name.into(), DocumentLocation { slot, offsets, packed_bytes: zstd.len(), bytes, checksum });
        Ok(zstd.len())
    }

    async fn append(&mut self, key: &RecordKey, value: Option<&[u8]>) -> Result<i64, Problem> {
        let key = key.to_string();
        let offset = self.writer.append(&key, value).await?;
        self.watcher.wrote(Entry { offset, key: Some(key.into()), value: value.map(Bytes::copy_from_slice) });
        Ok(offset)
    }

    /// Keys are in order, so an older version's manifest goes before the documents that it names.
    async fn remove_unused_keys(&mut self) -> Result<(), Problem> {
        let is_alone = self.watcher.manifests.get(&self.options.version).is_some_and(|seen| {
            (seen.manifest.publisher, seen.manifest.tick) == (self.id, self.clock.tick(self.state.written_at))
        });
        if !is_alone || !self.state.is_whole {
            return Ok(());
        }
        let is_spent = |key: &&RecordKey| match &key.part {
            _ if key.version != self.options.version => key.version < self.options.version,
            KeyPart::Chunk { document, .. } => !self.state.documents.contains_key(document),
            KeyPart::Manifest | KeyPart::Other(_) => false,
        };
        let keys = self.watcher.keys.iter().flat_map(BTreeMap::keys);
        for key in Vec::from_iter(keys.filter(is_spent).take(TOMBSTONES_PER_ROUND).cloned()) {
            self.append(&key, None).await?;
        }
        Ok(())
    }
}
