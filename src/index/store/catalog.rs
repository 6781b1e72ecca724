//! The sled database of one index: which segments count, and their checkpoints.
//!
//! It is open only during a turn. Segments' footers hold all that is needed to make it again.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::error::{IndexError, Result};
use super::segment::Segment;
use super::span::OffsetSpan;
use super::wire::ByteReader;
use crate::kafka::EpochMark;

pub const FOLDER: &str = "catalog";
const STATE: &[u8] = b"state";
/// Followed by a segment's id.
const SPANS: &[u8] = b"spans/";
/// Earlier releases kept a copy of each footer under this.
const FOOTER: &[u8] = b"footer/";

/// What the last sync learnt of the topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CatalogState {
    /// Counts the commits.
    pub generation: u64,
    /// Each partition's offsets when a sync last looked.
    pub logs: BTreeMap<i32, Range<i64>>,
    /// In which leader epoch each of those ended.
    pub marks: BTreeMap<i32, EpochMark>,
    /// The disk budget took what lay below these offsets, so a sync leaves it alone.
    pub floors: BTreeMap<i32, i64>,
    /// When a sync last looked.
    pub synced_ms: Option<i64>,
    /// Once seen to be so, a topic may lack records whatever its settings are now.
    pub compacted: bool,
    /// What was found damaged, until a sync has made it good.
    pub damage: Option<String>,
}

/// Which segments an index has, and how far it is synced.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub state: CatalogState,
    /// By id.
    pub segments: Vec<Segment>,
}

impl Catalog {
    /// A later segment wins over those that it overlaps, which a merge or a sync has replaced.
    pub fn from_footers(folder: &Path) -> Result<Self> {
        let mut ids: Vec<u64> =
            fs::read_dir(folder)?.flatten().filter_map(|file| Segment::id_of(&file.path())).collect();
        ids.sort_unstable();
        let mut catalog = Self::default();
        for id in ids.into_iter().rev() {
            match Segment::open(folder, id) {
                Ok(segment) if !catalog.segments.iter().any(|known| known.overlaps(&segment)) => {
                    catalog.segments.insert(0, segment)
                }
                Ok(_) | Err(IndexError::Damaged(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(catalog)
    }

    pub fn add(&mut self, segment: Segment) {
        // Only after the catalogue was made again from footers can it already have some of these offsets.
        self.segments.retain(|known| !known.overlaps(&segment));
        self.segments.insert(self.segments.partition_point(|known| known.id < segment.id), segment);
    }
}

/// The open sled database that holds a [`Catalog`].
pub struct CatalogDatabase<'a> {
    sled: sled::Db,
    folder: &'a Path,
    /// What sled holds, as it is stored.
    spans: BTreeMap<u64, sled::IVec>,
}

impl From<sled::Error> for IndexError {
    fn from(error: sled::Error) -> Self {
        use io::ErrorKind::{InvalidData, UnexpectedEof};
        match error {
            sled::Error::Io(error) if !matches!(error.kind(), InvalidData | UnexpectedEof) => Self::Io(error),
            _ => damaged(),
        }
    }
}

pub fn damaged() -> IndexError {
    IndexError::damaged("its catalogue cannot be read")
}

fn key(prefix: &[u8], id: u64) -> Vec<u8> {
    [prefix, &id.to_be_bytes()].concat()
}

impl<'a> CatalogDatabase<'a> {
    pub fn open(folder: &'a Path, deadline: Instant) -> Result<Self> {
        let path = folder.join(FOLDER);
        crate::config::create_private_dir(&path)?;
        loop {
            let config = sled::Config::new().path(&path).flush_every_ms(None).cache_capacity(8 << 20);
            match config.segment_size(1 << 15).open() {
                Ok(sled) => return Ok(Self { sled, folder, spans: BTreeMap::new() }),
                // The threads of the turn before can hold sled's own lock a moment longer.
                Err(sled::Error::Io(error)) if error.to_string().contains("could not acquire lock") => {
                    if Instant::now() >= deadline {
                        return Err(IndexError::Busy);
                    }
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Segments in `loaded` are not opened again. One that is damaged is left out, and the state says so.
    pub fn read(&mut self, loaded: &[Segment]) -> Result<Catalog> {
        let state = self.sled.get(STATE)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        let mut catalog = Catalog { state: state.map_err(|_| damaged())?.unwrap_or_default(), segments: Vec::new() };
        for entry in self.sled.scan_prefix(SPANS) {
            let (name, stored) = entry?;
            let id = u64::from_be_bytes(name[SPANS.len()..].try_into().map_err(|_| damaged())?);
            let spans = OffsetSpan::decode_all(&mut ByteReader(&stored))?;
            self.spans.insert(id, stored);
            let opened = Segment::find(loaded, id).cloned().map_or_else(|| Segment::open(self.folder, id), Ok);
            match opened.and_then(|segment| segment.with_spans(spans)) {
                Ok(segment) => catalog.segments.push(segment),
                Err(IndexError::Damaged(what)) => catalog.state.damage = Some(what),
                Err(error) => return Err(error),
            }
        }
        Ok(catalog)
    }

    /// One atomic batch. Gives the ids of the segments that no longer count.
    pub fn write(&mut self, catalog: &Catalog) -> Result<Vec<u64>> {
        let mut batch = sled::Batch::default();
        batch.insert(STATE, serde_json::to_vec(&catalog.state).map_err(io::Error::from)?);
        let mut before = std::mem::take(&mut self.spans);
        for segment in &catalog.segments {
            let mut spans = Vec::new();
            OffsetSpan::encode_all(&segment.spans, &mut spans);
            if before.remove(&segment.id).as_deref() != Some(&spans) {
                batch.insert(key(SPANS, segment.id), spans);
            }
        }
        for &id in before.keys() {
            batch.remove(key(SPANS, id));
            batch.remove(key(FOOTER, id));
        }
        self.sled.apply_batch(batch)?;
        self.sled.flush()?;
        Ok(before.into_keys().collect())
    }
}

/// sled makes its files by the umask.
pub fn make_private(path: &Path) -> io::Result<()> {
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        let mode = metadata.permissions().mode();
        if mode & 0o077 != 0 {
            fs::set_permissions(entry.path(), fs::Permissions::from_mode(mode & 0o700))?;
        }
        if metadata.is_dir() {
            make_private(&entry.path())?;
        }
    }
    Ok(())
}
