//! An immutable file: frames, then a footer with its spans and directory, then the footer's length and checksum.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::directory::{OffsetSpan, SegmentDirectory};
use super::error::{IndexError, Result};
use super::rows::ROWS_PER_BLOCK;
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
}

/// A segment file, and the offsets for which it still answers.
#[derive(Clone, Debug)]
pub struct Segment {
    /// Later segments have greater ids.
    pub id: u64,
    /// What is still wanted of it. Trimming narrows these and leaves the file alone.
    pub spans: Vec<OffsetSpan>,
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

    /// `footer` is the catalogue's copy. It is used only if it passes the checksum in the file.
    pub fn open(folder: &Path, id: u64, footer: Option<&[u8]>) -> Result<Self> {
        let file = File::open(Self::path(folder, id)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => IndexError::damaged("a file is missing"),
            _ => error.into(),
        })?;
        let bytes = file.metadata()?.len();
        let own;
        let footer = match (footer, trailer(&file, bytes)?) {
            (Some(footer), (_, checksum)) if xxh3_64(footer) == checksum => footer,
            _ => {
                own = read_footer(&file, bytes)?;
                &own
            }
        };
        let mut input = ByteReader(footer);
        let spans = OffsetSpan::decode_all(&mut input)?;
        let directory = SegmentDirectory::decode(&mut input)?;
        if directory.docs.div_ceil(ROWS_PER_BLOCK) as usize != directory.rows.len() {
            return Err(malformed());
        }
        Self { id, spans: Vec::new(), data: Arc::new(SegmentFile { file, bytes, directory }) }.with_spans(spans)
    }

    pub fn with_spans(self, spans: Vec<OffsetSpan>) -> Result<Self> {
        let lie_within = spans.iter().all(|span| span.docs.end <= self.data.directory.docs);
        if lie_within { Ok(Self { spans, ..self }) } else { Err(malformed()) }
    }

    pub fn footer(&self) -> Result<Vec<u8>> {
        read_footer(&self.data.file, self.data.bytes)
    }

    pub fn live_docs(&self) -> u32 {
        self.spans.iter().map(|span| span.docs.len() as u32).sum()
    }

    /// Reads the whole file against its checksums.
    pub fn verify(&self) -> Result<()> {
        let SegmentFile { file, directory, .. } = &*self.data;
        self.footer()?;
        directory.facts.iter().chain(&directory.rows).try_for_each(|frame| frame.fetch(file).map(drop))?;
        for field in &directory.fields {
            for (_, block) in field.blocks()? {
                block.terms.fetch(file)?;
                block.postings.fetch(file)?;
            }
        }
        Ok(())
    }
}

fn trailer(file: &File, bytes: u64) -> Result<(u64, u64)> {
    let trailer = read_at(file, bytes.saturating_sub(TRAILER), TRAILER as usize)?;
    let mut input = ByteReader(&trailer);
    Ok((input.fixed()?, input.fixed()?))
}

fn read_footer(file: &File, bytes: u64) -> Result<Vec<u8>> {
    let failed = || IndexError::damaged("a footer fails its checksum");
    let (length, checksum) = trailer(file, bytes)?;
    let at = bytes.checked_sub(length.saturating_add(TRAILER)).ok_or_else(failed)?;
    Some(read_at(file, at, length as usize)?).filter(|footer| xxh3_64(footer) == checksum).ok_or_else(failed)
}
