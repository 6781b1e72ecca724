//! The one process that may add to an index or take from it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use super::builder::SegmentBuilder;
use super::catalog::{Catalog, CatalogState};
use super::error::{IndexError, Result};
use super::manifest::IndexIdentity;
use super::merge::{self, KeepGoing};
use super::policy::{FieldRules, Policy};
use super::rows::RowReader;
use super::segment::Segment;
use super::snapshot::{IndexSnapshot, SegmentSpan};
use super::topic_index::{IndexStore, unless_absent};
use crate::config::replace_file;

/// Left free, so that klane is never what fills a disk and the catalogue can always be written.
const RESERVE_BYTES: u64 = 64_000_000;

/// When a segment is worth writing anew for the records that were trimmed from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RewritePolicy {
    /// Once they are a quarter of it.
    Lazy,
    Eager,
}

/// The only one that may change an index. It holds a lock across processes.
pub struct IndexWriter {
    store: Arc<IndexStore>,
    last_id: AtomicU64,
    merging: Mutex<()>,
    _lock: File,
}

impl IndexWriter {
    pub fn new(store: &Arc<IndexStore>, patience: Duration) -> Result<Self> {
        let lock = store.lock("writer", Instant::now() + patience);
        let lock = lock.map_err(|error| if let IndexError::Busy = error { IndexError::Locked } else { error })?;
        let micros = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        Ok(Self { store: store.clone(), last_id: micros.into(), merging: Mutex::new(()), _lock: lock })
    }

    pub fn store(&self) -> &Arc<IndexStore> {
        &self.store
    }

    pub fn start_anew(&self, identity: IndexIdentity, policy: Policy) -> Result<()> {
        self.store.replace(Some((identity, policy)))
    }

    pub fn delete(self) -> Result<()> {
        self.store.replace(None)
    }

    /// The latest commit, after deleting what an interrupted writer left behind. No other thread may be writing.
    pub fn open(&self) -> Result<Arc<IndexSnapshot>> {
        let snapshot = self.store.reload()?;
        self.last_id.fetch_max(snapshot.segments().last().map_or(0, |segment| segment.id), Relaxed);
        let _turn = self.store.wait_for_turn()?;
        for path in fs::read_dir(&self.store.folder)?.flatten().map(|entry| entry.path()) {
            let is_orphan = |id| snapshot.segments().iter().all(|segment| segment.id != id);
            if Segment::id_of(&path).is_some_and(is_orphan) || path.extension().is_some_and(|ending| ending == "draft")
            {
                unless_absent(fs::remove_file(path))?;
            }
        }
        Ok(snapshot)
    }

    pub fn latest(&self) -> Result<Arc<IndexSnapshot>> {
        self.store.latest()
    }

    pub fn note(&self, edit: impl Fn(&mut CatalogState)) -> Result<Arc<IndexSnapshot>> {
        self.store.change(&|catalog| edit(&mut catalog.state))
    }

    /// Several threads may commit at once.
    pub fn commit(&self, builder: SegmentBuilder) -> Result<()> {
        if builder.is_empty() {
            return Ok(());
        }
        let segment = self.write(0, |out| Ok(builder.write(out).map(drop)?))?;
        self.store.change(&|catalog| catalog.add(segment.clone())).map(drop)
    }

    fn write(&self, bytes: u64, write: impl FnOnce(BufWriter<&mut File>) -> Result<()>) -> Result<Segment> {
        let folder = &self.store.folder;
        let disk = rustix::fs::statvfs(folder).map_err(io::Error::from)?;
        if disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < bytes + RESERVE_BYTES {
            return Err(io::Error::new(io::ErrorKind::StorageFull, "the disk is nearly full").into());
        }
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        replace_file(&Segment::path(folder, id), |file| write(BufWriter::with_capacity(1 << 18, file)))?;
        Segment::open(folder, id)
    }

    /// The next sync reads these segments' offsets again.
    pub fn discard(&self, ids: &[u64]) -> Result<()> {
        if !ids.is_empty() {
            self.store.change(&|catalog| catalog.segments.retain(|segment| !ids.contains(&segment.id)))?;
        }
        Ok(())
    }

    /// Discards the segments that lack something which the policy now keeps.
    pub fn discard_outdated(&self) -> Result<()> {
        let snapshot = self.latest()?;
        let rules = snapshot.manifest.policy.rules();
        let lacks = |segment: &&Segment| {
            let mut fields = segment.data.directory.fields.iter().filter(|field| field.name.is_spellable());
            fields.any(|field| field.storage < rules.storage(&field.name))
        };
        self.discard(&snapshot.segments().iter().filter(lacks).map(|segment| segment.id).collect::<Vec<_>>())
    }

    /// Reads these segments against their checksums, and reports those that fail. Says whether any did.
    pub fn verify(&self, segments: &[Segment]) -> Result<bool> {
        let mut found = false;
        for segment in segments {
            match segment.verify() {
                Err(IndexError::Damaged(what)) => {
                    self.store.report_damage(segment.id, &what)?;
                    found = true;
                }
                outcome => outcome?,
            }
        }
        Ok(found)
    }

    /// Forgets what lies below each partition's floor. The space comes back at the next tidying.
    pub fn trim(&self, floors: &BTreeMap<i32, i64>) -> Result<()> {
        let snapshot = self.latest()?;
        let mut rows = RowReader::default();
        let mut trimmed: BTreeMap<u64, Arc<[_]>> = BTreeMap::new();
        for segment in snapshot.segments() {
            let mut spans = segment.spans.to_vec();
            for span in &mut spans {
                let Some(&floor) = floors.get(&span.partition).filter(|&&floor| floor > span.offsets.start) else {
                    continue;
                };
                match rows.doc_at(segment, span, floor) {
                    Ok(doc) => (span.docs.start, span.offsets.start) = (doc, floor),
                    Err(IndexError::Damaged(what)) => self.store.report_damage(segment.id, &what)?,
                    Err(error) => return Err(error),
                }
                span.undecodable = span.undecodable.filter(|&offset| offset >= floor);
            }
            spans.retain(|span| !span.offsets.is_empty());
            trimmed.extend((*spans != *segment.spans).then(|| (segment.id, Arc::from(spans))));
        }
        let edit = |catalog: &mut Catalog| {
            for segment in &mut catalog.segments {
                segment.spans = trimmed.get(&segment.id).unwrap_or(&segment.spans).clone();
            }
            catalog.segments.retain(|segment| !segment.spans.is_empty());
        };
        if trimmed.is_empty() { Ok(()) } else { self.store.change(&edit).map(drop) }
    }

    /// Trims by the policy's greatest age and most records, asking Kafka nothing.
    pub fn trim_to_policy(&self, now_ms: i64) -> Result<()> {
        let snapshot = self.latest()?;
        let mut rows = RowReader::default();
        let policy = &snapshot.manifest.policy;
        let mut kept: BTreeMap<i32, Range<i64>> = snapshot.hulls();
        if let Some(oldest) = policy.oldest_millis(now_ms) {
            for (&partition, log) in &mut kept {
                let first_since = |SegmentSpan { segment, span }| rows.first_since(segment, span, oldest).transpose();
                log.start = match snapshot.spans(partition).find_map(first_since).transpose() {
                    Ok(first) => first.unwrap_or(log.end),
                    Err(IndexError::Damaged(_)) if self.verify(snapshot.segments())? => {
                        return self.trim_to_policy(now_ms);
                    }
                    Err(error) => return Err(error),
                };
            }
        }
        policy.limit_records(&mut kept);
        self.trim(&kept.into_iter().map(|(partition, log)| (partition, log.start)).collect())
    }

    /// Gives up the segment with the oldest records for good, and says whether there was one.
    pub fn evict_oldest(&self) -> Result<bool> {
        let snapshot = self.latest()?;
        let newest = |segment: &&Segment| segment.spans.iter().map(|span| span.newest_millis).max();
        let Some(oldest) = snapshot.segments().iter().min_by_key(newest) else { return Ok(false) };
        self.store.change(&|catalog| {
            catalog.segments.retain(|segment| segment.id != oldest.id);
            for span in oldest.spans.iter() {
                let floor = catalog.state.floors.entry(span.partition).or_default();
                *floor = span.offsets.end.max(*floor);
            }
        })?;
        Ok(true)
    }

    /// Merges small segments, and gives back the space of trimmed records and of fields that are now left out.
    /// It does nothing while another thread is at it.
    pub fn tidy(&self, rewrite: RewritePolicy, proceed: KeepGoing) -> Result<()> {
        let Some(_merging) = self.merging.try_lock() else { return Ok(()) };
        loop {
            let snapshot = self.latest()?;
            let segments = snapshot.segments();
            let rules = snapshot.manifest.policy.rules();
            let sizes: Vec<_> = segments.iter().map(|segment| (segment.live_docs(), segment.data.bytes)).collect();
            let wasteful = || segments.iter().position(|segment| is_wasteful(segment, &rules, rewrite));
            let Some(chosen) = merge::choose(&sizes).or_else(|| Some(vec![wasteful()?])) else { return Ok(()) };
            let inputs: Vec<Segment> = chosen.into_iter().map(|place| segments[place].clone()).collect();
            let bytes = inputs.iter().map(|input| input.data.bytes).sum();
            match self.write(bytes, |out| merge::merge(&inputs, &rules, out, proceed)) {
                Ok(merged) => {
                    self.store.change(&|catalog| {
                        catalog.segments.retain(|segment| inputs.iter().all(|input| input.id != segment.id));
                        catalog.add(merged.clone());
                    })?;
                    if inputs.iter().any(|input| holds_unwanted_fields(input, &rules)) {
                        self.store.erase_past_catalogs()?;
                    }
                }
                Err(IndexError::Damaged(_)) if self.verify(&inputs)? => {}
                Err(error) => return Err(error),
            }
        }
    }
}

fn is_wasteful(segment: &Segment, rules: &FieldRules, rewrite: RewritePolicy) -> bool {
    let directory = &segment.data.directory;
    let dead = directory.docs - segment.live_docs();
    (dead > 0 && (rewrite == RewritePolicy::Eager || dead >= directory.docs / 4))
        || holds_unwanted_fields(segment, rules)
}

fn holds_unwanted_fields(segment: &Segment, rules: &FieldRules) -> bool {
    let directory = &segment.data.directory;
    directory.fields.iter().any(|field| field.storage > rules.storage(&field.name))
        || rules.left_out().iter().any(|name| !directory.hidden.contains(name))
}
