//! An immutable file: frames, then a footer with its spans and directory, then the footer's length and checksum.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::xxh3_64;

use super::directory::{RowFrames, SegmentDirectory, damaged_footer};
use super::error::{IndexError, Result};
use super::span::OffsetSpan;
use super::wire::{ByteReader, malformed, read_at};

const EXTENSION: &str = "seg";
const TRAILER: u64 = 16;

/// An open segment file, which never changes.
#[derive(Debug)]
pub struct SegmentFile {
    /// Open from the moment it is loaded, so that a merge in another process cannot take it away.
    pub file: File,
    pub bytes: u64,
    pub directory: SegmentDirectory,
    row_frames: OnceLock<RowFrames>,
}

impl SegmentFile {
    pub fn row_frames(&self) -> Result<&RowFrames> {
        if let Some(frames) = self.row_frames.get() {
            return Ok(frames);
        }
        let frames = self.directory.row_frames(&self.file)?;
        Ok(self.row_frames.get_or_init(|| frames))
    }
}

/// A segment file, and the offsets for which it still answers.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Later segments have greater ids.
    pub id: u64,
    /// What is still wanted of it. Trimming narrows these and leaves the file alone.
    pub spans: Arc<[OffsetSpan]>,
    pub data: Arc<SegmentFile>,
}

impl Segment {
    pub fn path(folder: &Path, id: u64) -> PathBuf {
        folder.join(format!("{id:016x}.{EXTENSION}"))
    }

    pub fn id_of(path: &Path) -> Option<u64> {
        path.extension().filter(|&extension| extension == EXTENSION)?;
        u64::from_str_radix(path.file_stem()?.to_str()?, 16).ok()
    }

    pub fn open(folder: &Path, id: u64) -> Result<Self> {
        let file = open_file(folder, id)?;
        let bytes = file.metadata()?.len();
        let (directory, spans) = SegmentDirectory::of_footer(&read_footer(&file, bytes)?, bytes - TRAILER)?;
        Self::new(id, file, bytes, directory).with_spans(spans)
    }

    /// With what an earlier `open` learnt of it, and no spans. It reads nothing.
    pub fn reopen(folder: &Path, id: u64, bytes: u64, directory: SegmentDirectory) -> Result<Self> {
        Ok(Self::new(id, open_file(folder, id)?, bytes, directory))
    }

    fn new(id: u64, file: File, bytes: u64, directory: SegmentDirectory) -> Self {
        let data = Arc::new(SegmentFile { file, bytes, directory, row_frames: OnceLock::new() });
        Self { id, spans: Arc::default(), data }
    }

    /// The one with this id, among segments that rise by id.
    pub fn find(segments: &[Self], id: u64) -> Option<&Self> {
        segments.binary_search_by_key(&id, |segment| segment.id).ok().map(|place| &segments[place])
    }

    pub fn with_spans(self, spans: Vec<OffsetSpan>) -> Result<Self> {
        if *self.spans == *spans {
            // One list is then shared by all the snapshots that are in memory.
            return Ok(self);
        }
        let lie_within = spans.iter().all(|span| span.docs.end <= self.data.directory.docs);
        if lie_within { Ok(Self { spans: spans.into(), ..self }) } else { Err(malformed()) }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        OffsetSpan::any_overlap(&self.spans, &other.spans)
    }

    pub fn live_docs(&self) -> u32 {
        self.spans.iter().map(|span| span.docs.len() as u32).sum()
    }

    /// Reads the whole file against its checksums.
    pub fn verify(&self) -> Result<()> {
        let SegmentFile { file, bytes, directory, .. } = &*self.data;
        read_footer(file, *bytes)?;
        let RowFrames { facts, rows } = directory.row_frames(file)?;
        facts.iter().chain(&rows).try_for_each(|frame| frame.fetch(file).map(drop))?;
        for field in &directory.fields {
            for block in field.blocks(file)?.entries {
                block.terms.fetch(file)?;
                block.postings.fetch(file)?;
            }
        }
        Ok(())
    }
}

fn open_file(folder: &Path, id: u64) -> Result<File> {
    File::open(Segment::path(folder, id)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => IndexError::damaged("a file is missing"),
        _ => error.into(),
    })
}

pub(super) fn read_footer(file: &File, bytes: u64) -> Result<Vec<u8>> {
    let trailer = read_at(file, bytes.saturating_sub(TRAILER), TRAILER as usize)?;
    let mut input = ByteReader(&trailer);
    let (length, checksum) = (input.fixed()?, input.fixed()?);
    let at = bytes.checked_sub(length.saturating_add(TRAILER)).ok_or_else(damaged_footer)?;
    Some(read_at(file, at, length as usize)?).filter(|footer| xxh3_64(footer) == checksum).ok_or_else(damaged_footer)
}
