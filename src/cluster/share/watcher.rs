//! Following the log: the latest manifests, when each was written, and the documents that they name.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::format::{DocumentLocation, KeyPart, MAX_DOCUMENT_BYTES, Manifest, RecordKey, unpack};
use super::log::{Entry, LogIdentity, SharedLog};
use super::wire::RunClock;
use super::{NEWER, off_thread};
use crate::model::{ErrorCode, Problem, time};

const PAGE_BYTES: usize = 1 << 20;
/// Records from the end in which a reader looks for a manifest: first these, then eight times as many, up to the most.
const FIRST_LOOK: i64 = 1;
const DEEPEST_LOOK: i64 = 4096;
/// A reader that is further behind, as after a suspension, starts again from the end.
const MAX_BACKLOG: i64 = 256;
const MAX_RECENT_BYTES: usize = 16 << 20;
const MAX_KEYS: usize = 200_000;
/// A manifest that is dated further ahead shows that the wall clocks differ, so its age is unknown.
const SAME_TIME_MS: i64 = 1000;

/// A manifest as it was read from the topic.
#[derive(Clone)]
pub struct SeenManifest {
    pub version: u32,
    pub offset: i64,
    pub manifest: Manifest,
    /// When it was written. `None` if that cannot be told.
    pub at: Option<Instant>,
}

impl SeenManifest {
    pub fn is_live(&self) -> bool {
        self.at.is_some_and(|at| at.elapsed() < self.manifest.quiet_after())
    }

    /// A publisher that stands by steps in before the readers give up, so that they do not all start their lanes.
    pub fn is_overdue(&self) -> bool {
        self.at.is_none_or(|at| at.elapsed() >= self.manifest.quiet_after() * 6 / 10)
    }
}

/// Follows the shared topic, and keeps its latest manifests.
#[derive(Default)]
pub struct Watcher {
    version: u32,
    identity: LogIdentity,
    position: i64,
    /// When it last stood at the log's end. What it reads next was written since.
    caught_up_at: Option<Instant>,
    /// The latest of each version, up to its own.
    pub manifests: BTreeMap<u32, SeenManifest>,
    newer: Option<u32>,
    /// The offset of the first record that is not klane's.
    pub foreign: Option<i64>,
    /// The latest offset of each key with a value. Only a publisher, which reads the whole log, keeps them.
    pub keys: Option<BTreeMap<RecordKey, i64>>,
    /// Chunks that came by, so that the manifest after them costs no second fetch.
    recent: BTreeMap<i64, Bytes>,
    recent_bytes: usize,
}

impl Watcher {
    fn at(position: i64, version: u32, identity: &LogIdentity) -> Self {
        Self { version, identity: identity.clone(), position, ..Self::default() }
    }

    /// It reads backwards to the last manifest, so its cost does not follow the log's length.
    pub async fn from_end(log: &impl SharedLog, end: i64, version: u32) -> Result<Self, Problem> {
        let start = log.identity().extent.start;
        let mut look = FIRST_LOOK;
        loop {
            let from = end.saturating_sub(look).max(start);
            let mut watcher = Self::at(from, version, log.identity());
            watcher.catch_up(log).await?;
            if !watcher.manifests.is_empty() || watcher.newer.is_some() || from == start || look >= DEEPEST_LOOK {
                return Ok(watcher);
            }
            look *= 8;
        }
    }

    /// It stops at a record that is not klane's.
    pub async fn from_start(log: &impl SharedLog, version: u32) -> Result<Self, Problem> {
        let identity = log.identity();
        let mut watcher = Self { keys: Some(BTreeMap::new()), ..Self::at(identity.extent.start, version, identity) };
        while watcher.foreign.is_none() && watcher.read_on(log, Duration::ZERO).await? > watcher.position {}
        Ok(watcher)
    }

    /// Whether a log that was opened anew is the one that it has been reading.
    pub fn continues_in(&self, identity: &LogIdentity) -> bool {
        (self.identity.id, &self.identity.cluster_id) == (identity.id, &identity.cluster_id)
            && (identity.extent.start..=identity.extent.end).contains(&self.position)
    }

    pub async fn catch_up(&mut self, log: &impl SharedLog) -> Result<(), Problem> {
        while self.read_on(log, Duration::ZERO).await? > self.position {}
        Ok(())
    }

    /// Waits up to `wait` for news, and takes all that there is.
    pub async fn listen(&mut self, log: &impl SharedLog, wait: Duration) -> Result<(), Problem> {
        let end = self.read_on(log, wait).await?;
        if end.saturating_sub(self.position) > MAX_BACKLOG {
            *self = Self::from_end(log, end, self.version).await?;
        } else if end > self.position {
            self.catch_up(log).await?;
        }
        Ok(())
    }

    /// Gives the log's end.
    async fn read_on(&mut self, log: &impl SharedLog, wait: Duration) -> Result<i64, Problem> {
        let page = log.read(self.position, PAGE_BYTES, wait).await?;
        if page.next <= self.position && self.position < page.end {
            let cause =
                format!("the broker returns no records of `{}` at offset {}", self.identity.name, self.position);
            return Err(Problem::new(ErrorCode::Unavailable, cause, "The broker's log may say why."));
        }
        page.entries.into_iter().for_each(|entry| self.take(entry));
        self.position = page.next;
        if self.position >= page.end {
            self.caught_up_at = Some(Instant::now());
        }
        Ok(page.end)
    }

    /// For a publisher's own record, which it need not read back unless another's came before it.
    pub fn wrote(&mut self, entry: Entry) {
        if entry.offset == self.position {
            self.position += 1;
            self.take(entry);
        }
    }

    fn take(&mut self, Entry { offset, key, value }: Entry) {
        let is_of_its_version = |key: &RecordKey| key.version > self.version || !matches!(key.part, KeyPart::Other(_));
        let has_room = self.keys.as_ref().is_none_or(|keys| keys.len() < MAX_KEYS);
        let Some(key) = key.and_then(|key| RecordKey::parse(&key)).filter(|key| is_of_its_version(key) && has_room)
        else {
            self.foreign.get_or_insert(offset);
            return;
        };
        if let Some(keys) = &mut self.keys {
            let _ = if value.is_some() { keys.insert(key.clone(), offset) } else { keys.remove(&key) };
        }
        match (key.part, value) {
            _ if key.version > self.version => self.newer = self.newer.max(Some(key.version)),
            (KeyPart::Manifest, None) => drop(self.manifests.remove(&key.version)),
            (KeyPart::Manifest, Some(value)) => match serde_json::from_slice::<Manifest>(&value) {
                Ok(manifest) => {
                    let at = self.date(key.version, &manifest);
                    self.manifests.insert(key.version, SeenManifest { version: key.version, offset, manifest, at });
                }
                Err(_) => drop(self.foreign.get_or_insert(offset)),
            },
            (_, Some(chunk)) if self.keys.is_none() => self.keep(offset, &chunk),
            _ => {}
        }
    }

    /// One that came while it watched was written between two reads, whatever any wall clock says.
    fn date(&self, version: u32, manifest: &Manifest) -> Option<Instant> {
        let now = Instant::now();
        let before = self.manifests.get(&version).filter(|before| before.manifest.publisher == manifest.publisher);
        let by_steady_clock =
            before.and_then(|before| Some(RunClock::showing(before.manifest.tick, before.at?).instant(manifest.tick)));
        let by_wall_clock = RunClock::showing(time::now_ms(), now).instant(manifest.written_at_ms);
        let is_ahead = manifest.written_at_ms.saturating_sub(time::now_ms()) > SAME_TIME_MS;
        match self.caught_up_at {
            Some(since) => Some(by_steady_clock.unwrap_or(by_wall_clock).clamp(since, now)),
            None => (!is_ahead).then_some(by_wall_clock.min(now)),
        }
    }

    fn keep(&mut self, offset: i64, chunk: &[u8]) {
        const UPKEEP_BYTES: usize = 1024;
        // A copy, since a slice would keep its whole reply alive.
        if self.recent.insert(offset, Bytes::copy_from_slice(chunk)).is_none() {
            self.recent_bytes += chunk.len() + UPKEEP_BYTES;
        }
        while self.recent_bytes > MAX_RECENT_BYTES
            && let Some((_, oldest)) = self.recent.pop_first()
        {
            self.recent_bytes = self.recent_bytes.saturating_sub(oldest.len() + UPKEEP_BYTES);
        }
    }

    /// Call it once the documents of the latest manifest have been read.
    pub fn forget_chunks_before(&mut self, offset: i64) {
        while let Some(entry) = self.recent.first_entry().filter(|entry| *entry.key() < offset) {
            self.recent_bytes = self.recent_bytes.saturating_sub(entry.remove().len());
        }
        if self.recent.is_empty() {
            self.recent_bytes = 0;
        }
    }

    /// Fails if the state is a newer klane's, or another cluster's.
    pub fn check(&self) -> Result<(), Problem> {
        let LogIdentity { name, cluster_id, .. } = &self.identity;
        if let Some(found) = self.newer {
            let cause = format!("`{name}` has format {found}, and this klane knows format {}", self.version);
            return Err(Problem::new(NEWER, cause, "Upgrade klane to use it; the topic is left untouched."));
        }
        match self.manifests.values().find(|seen| seen.manifest.cluster_id != *cluster_id) {
            None => Ok(()),
            Some(seen) => {
                let other = seen.manifest.cluster_id.as_deref().unwrap_or("one with no id");
                let cause = format!("`{name}` holds the state of another cluster, {other:.60}");
                let next_step = "It may be a mirror's copy. Name this cluster's own topic.";
                Err(Problem::new(ErrorCode::OtherCluster, cause, next_step))
            }
        }
    }

    /// `None` if a chunk has been compacted away, or is not what the manifest says.
    pub async fn document(
        &self,
        log: &impl SharedLog,
        location: &DocumentLocation,
    ) -> Result<Option<Vec<u8>>, Problem> {
        let is_in_log = |offset: &i64| (log.identity().extent.start..self.position).contains(offset);
        let is_sound = location.offsets.is_sorted_by(|a, b| a < b) && location.offsets.iter().all(is_in_log);
        if !is_sound || location.packed_bytes.max(location.bytes) > MAX_DOCUMENT_BYTES {
            return Ok(None);
        }
        let mut zstd = Vec::new();
        let mut fetched = Vec::<Entry>::new();
        for &offset in &location.offsets {
            if !self.recent.contains_key(&offset) && fetched.last().is_none_or(|last| last.offset < offset) {
                let left = location.packed_bytes - zstd.len();
                fetched = log.read(offset, left.min(PAGE_BYTES), Duration::ZERO).await?.entries;
            }
            let read = || fetched.iter().find(|entry| entry.offset == offset)?.value.as_ref();
            match self.recent.get(&offset).or_else(read) {
                Some(chunk) if (1..=location.packed_bytes - zstd.len()).contains(&chunk.len()) => zstd.extend(chunk),
                _ => return Ok(None),
            }
        }
        let location = location.clone();
        off_thread(move || Ok(unpack(&zstd, &location))).await
    }
}
