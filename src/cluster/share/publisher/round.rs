//! One round of writing: the tables and files that changed, the manifest, and tombstones for what it no longer names.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::PublishOptions;
use crate::cluster::history::{FileList, HistoryStore, by_urgency};
use crate::cluster::share::format::{
    CATALOGUE, Catalogue, Key, Location, Manifest, Packed, Part, document_of_file, pack,
};
use crate::cluster::share::history_import::STEP_BYTES;
use crate::cluster::share::log::{Entry, LogWriter};
use crate::cluster::share::off_thread;
use crate::cluster::share::watcher::Watcher;
use crate::cluster::share::wire::{Lane, RunClock, TABLES};
use crate::model::{Problem, time};
use crate::projection::{LaneId, Snapshot};

/// A lane, or history, that has written much rests for so long that it keeps to this.
const BYTES_PER_SECOND: f64 = 200_000.0;
const TOMBSTONES_PER_ROUND: usize = 64;

/// What the publisher that writes has in the topic.
pub struct PublishedState {
    pub written_at: Instant,
    documents: BTreeMap<String, Location>,
    lanes: BTreeMap<String, Lane>,
    /// What each table's document was made from.
    tables: HashMap<&'static str, Weak<dyn Any + Send + Sync>>,
    files: FileList,
    /// By lane, and for history.
    rests: HashMap<&'static str, Instant>,
    /// Every file of history has been written.
    is_whole: bool,
}

impl PublishedState {
    pub fn inheriting(documents: impl IntoIterator<Item = (String, Location)>) -> Self {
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

pub struct Round<'a, P> {
    pub id: u32,
    pub terms: PublishOptions,
    pub clock: RunClock,
    pub watcher: &'a mut Watcher,
    pub pen: &'a mut P,
    pub lead: PublishedState,
}

fn file_of(document: &str) -> Option<&str> {
    document.strip_prefix(CATALOGUE)?.strip_prefix('.')
}

impl<P: LogWriter> Round<'_, P> {
    pub async fn run(mut self, snapshot: Snapshot, archive: &HistoryStore) -> Result<PublishedState, Problem> {
        for lane in LaneId::ALL {
            self.write_lane(lane, &snapshot).await?;
        }
        self.write_history(archive).await?;
        self.lead.written_at = Instant::now();
        let named = self.lead.documents.iter().filter(|(name, _)| file_of(name).is_none());
        let manifest = Manifest {
            publisher: self.id,
            cluster_id: snapshot.topology.and_then(|topology| topology.cluster_id.clone()),
            written_at_ms: time::now_ms(),
            tick: self.clock.tick(self.lead.written_at),
            period_ms: self.terms.period.as_millis() as u64,
            lanes: self.lead.lanes.clone(),
            documents: named.map(|(name, location)| (name.clone(), location.clone())).collect(),
        };
        let key = Key { version: self.terms.version, part: Part::Manifest };
        self.append(&key, serde_json::to_vec(&manifest).ok().as_deref()).await?;
        self.sweep().await?;
        Ok(self.lead)
    }

    /// A lane's tables and its health go together, so that an age is always that of the table beside it.
    async fn write_lane(&mut self, lane: LaneId, snapshot: &Snapshot) -> Result<(), Problem> {
        let is_shared = self.terms.access || !matches!(lane, LaneId::Acls | LaneId::Quotas | LaneId::Users);
        let tables = Vec::from_iter(TABLES.iter().filter(|table| table.lane == lane));
        let is_sound = |name| !self.lead.documents.contains_key(name) || self.is_intact(name);
        if self.lead.is_resting(lane.name()) && tables.iter().all(|table| is_sound(table.name)) {
            return Ok(());
        }
        let mut bytes = 0;
        for table in tables {
            let Some(source) = (table.get)(snapshot).filter(|_| is_shared).as_ref().map(Arc::downgrade) else {
                self.lead.documents.remove(table.name);
                continue;
            };
            let is_same = self.lead.tables.get(table.name).is_some_and(|last| last.ptr_eq(&source));
            if !is_same || !self.is_intact(table.name) {
                let snapshot = snapshot.clone();
                let clock = self.clock;
                let json = move || (table.write)(&snapshot, clock).unwrap_or_default();
                let packed = off_thread(move || pack(table.name, &json())).await?;
                bytes += self.put(table.name, packed).await?;
                self.lead.tables.insert(table.name, source);
            }
        }
        if let Some(health) = snapshot.lane(lane).filter(|_| is_shared) {
            self.lead.lanes.insert(lane.name().into(), Lane::of(health, self.clock));
        }
        self.lead.rest(lane.name(), bytes, self.terms.period);
        Ok(())
    }

    async fn write_history(&mut self, archive: &HistoryStore) -> Result<(), Problem> {
        if self.lead.is_whole && self.lead.is_resting(CATALOGUE) && self.is_intact(CATALOGUE) {
            return Ok(());
        }
        let own = archive.clone();
        let listed = off_thread(move || own.shareable()).await?;
        let is_due = |name: &&String| {
            self.lead.files.get(*name) != listed.get(*name) || !self.is_intact(&document_of_file(name))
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
            let own = archive.clone();
            let file = name.clone();
            match off_thread(move || own.content(&file)?.map(|content| pack(&file, &content)).transpose()).await? {
                Some(packed) => {
                    read += packed.bytes;
                    written += self.put(&document_of_file(&name), packed).await?;
                    self.lead.files.insert(name.clone(), listed[&name]);
                }
                None => has_moved = true,
            }
        }
        // A file that has gone was folded into a coarser one, and stays in the topic until that is there.
        self.lead.is_whole = due.next().is_none() && !has_moved;
        if self.lead.is_whole {
            self.lead.documents.retain(|name, _| file_of(name).is_none_or(|file| listed.contains_key(file)));
            self.lead.files.retain(|name, _| listed.contains_key(name));
        }
        let files = self.lead.documents.iter().filter_map(|(name, it)| Some((file_of(name)?.to_owned(), it.clone())));
        let catalogue = Catalogue { format: archive.version(), files: files.collect() };
        let packed = pack(CATALOGUE, &serde_json::to_vec(&catalogue).unwrap_or_default())?;
        written += self.put(CATALOGUE, packed).await?;
        self.lead.rest(CATALOGUE, written.min(STEP_BYTES / 4), self.terms.period);
        Ok(())
    }

    /// Whether no later record, such as a rival's, would let compaction take one of its chunks.
    fn is_intact(&self, name: &str) -> bool {
        let (Some(location), Some(keys)) = (self.lead.documents.get(name), &self.watcher.keys) else { return false };
        let latest = |place| keys.get(&Key::chunk(self.terms.version, name, location.slot, place));
        location.offsets.iter().enumerate().all(|(place, offset)| latest(place) == Some(offset))
    }

    /// Gives the bytes that it had to write.
    async fn put(&mut self, name: &str, Packed { zstd, bytes, checksum }: Packed) -> Result<usize, Problem> {
        let before = self.lead.documents.get(name);
        if before.is_some_and(|before| before.checksum == checksum) && self.is_intact(name) {
            return Ok(0);
        }
        let slot = u8::from(before.is_some_and(|before| before.slot == 0));
        let mut offsets = Vec::new();
        for (place, chunk) in zstd.chunks(self.pen.room()).enumerate() {
            offsets.push(self.append(&Key::chunk(self.terms.version, name, slot, place), Some(chunk)).await?);
        }
        self.lead.documents.insert(name.into(), Location { slot, offsets, packed_bytes: zstd.len(), bytes, checksum });
        Ok(zstd.len())
    }

    async fn append(&mut self, key: &Key, value: Option<&[u8]>) -> Result<i64, Problem> {
        let key = key.to_string();
        let offset = self.pen.append(&key, value).await?;
        self.watcher.wrote(Entry { offset, key: Some(key.into()), value: value.map(Bytes::copy_from_slice) });
        Ok(offset)
    }

    /// Keys are in order, so an older version's manifest goes before the documents that it names.
    async fn sweep(&mut self) -> Result<(), Problem> {
        let is_alone = self.watcher.manifests.get(&self.terms.version).is_some_and(|heard| {
            (heard.manifest.publisher, heard.manifest.tick) == (self.id, self.clock.tick(self.lead.written_at))
        });
        if !is_alone || !self.lead.is_whole {
            return Ok(());
        }
        let is_spent = |key: &&Key| match &key.part {
            _ if key.version != self.terms.version => key.version < self.terms.version,
            Part::Chunk { document, .. } => !self.lead.documents.contains_key(document),
            Part::Manifest | Part::Other(_) => false,
        };
        let keys = self.watcher.keys.iter().flat_map(BTreeMap::keys);
        for key in Vec::from_iter(keys.filter(is_spent).take(TOMBSTONES_PER_ROUND).cloned()) {
            self.append(&key, None).await?;
        }
        Ok(())
    }
}
