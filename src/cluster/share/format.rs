//! Keys, manifests and documents. Every later version must still read these, to find the history of an earlier one.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::wire::PublishedHealth;
use crate::model::{ErrorCode, Problem};

/// Raise it with any change that an older reader would misread, and with the format of history's files.
pub const VERSION: u32 = 1;
/// Of one document, unpacked.
pub const MAX_DOCUMENT_BYTES: usize = 128 << 20;
pub const MAX_CHUNK_BYTES: usize = 512 << 10;
pub const MAX_KEY_BYTES: usize = 100;
/// The name of the document that lists history's files.
pub const CATALOGUE: &str = "history";
/// A publisher is quiet once it has missed this many rounds.
const ROUNDS_TO_QUIET: u32 = 10;

/// The key of a record in the shared topic.
/// The version is a part of every key, so that compaction never puts one version's record in the place of another's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordKey {
    pub version: u32,
    pub part: KeyPart,
}

/// What a record in the shared topic holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyPart {
    Manifest,
    /// A document takes its two slots in turn, so that a write which breaks off leaves the one before it whole.
    Chunk {
        document: String,
        slot: u8,
        index: usize,
    },
    /// Of a version that is yet to come.
    Other(String),
}

impl RecordKey {
    pub fn chunk(version: u32, document: &str, slot: u8, index: usize) -> Self {
        Self { version, part: KeyPart::Chunk { document: document.to_owned(), slot, index } }
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_KEY_BYTES)?;
        let (version, rest) = text.strip_prefix("klane/")?.split_once('/')?;
        let chunk = || {
            let [document, slot, index] = rest.split('/').collect::<Vec<_>>().try_into().ok()?;
            Some(KeyPart::Chunk { document: document.to_owned(), slot: slot.parse().ok()?, index: index.parse().ok()? })
        };
        let part =
            if rest == "manifest" { KeyPart::Manifest } else { chunk().unwrap_or_else(|| KeyPart::Other(rest.into())) };
        Some(Self { version: version.parse().ok()?, part }).filter(|key| key.to_string() == text)
    }
}

impl std::fmt::Display for RecordKey {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "klane/{}/", self.version)?;
        match &self.part {
            KeyPart::Manifest => out.write_str("manifest"),
            KeyPart::Chunk { document, slot, index } => write!(out, "{document}/{slot}/{index}"),
            KeyPart::Other(rest) => out.write_str(rest),
        }
    }
}

/// Says where the current documents are. Written at the end of every round, so it is the heartbeat too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// Drawn by chance for each run.
    pub publisher: u32,
    pub cluster_id: Option<String>,
    pub written_at_ms: i64,
    /// The same moment on the publisher's steady clock.
    pub tick: i64,
    pub period_ms: u64,
    /// A lane that is missing is not published.
    pub lanes: BTreeMap<String, PublishedHealth>,
    /// The tables and history's catalogue.
    pub documents: BTreeMap<String, DocumentLocation>,
}

impl Manifest {
    pub fn quiet_after(&self) -> Duration {
        quiet_after(Duration::from_millis(self.period_ms))
    }
}

/// How long a publisher with this period may be silent.
pub fn quiet_after(period: Duration) -> Duration {
    period.clamp(Duration::from_millis(100), Duration::from_secs(60)) * ROUNDS_TO_QUIET
}

/// Where a document's chunks are in the topic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DocumentLocation {
    pub slot: u8,
    /// Of its chunks, in order.
    pub offsets: Vec<i64>,
    /// Of the chunks together.
    pub packed_bytes: usize,
    pub bytes: usize,
    pub checksum: u64,
}

/// Lists the history's files in the topic.
#[derive(Debug, Serialize, Deserialize)]
pub struct HistoryCatalogue {
    /// Of history's files.
    pub format: usize,
    pub files: BTreeMap<String, DocumentLocation>,
}

pub fn document_of_file(name: &str) -> String {
    format!("{CATALOGUE}.{name}")
}

/// A compressed document.
pub struct PackedDocument {
    pub zstd: Vec<u8>,
    pub bytes: usize,
    pub checksum: u64,
}

pub fn pack(name: &str, content: &[u8]) -> Result<PackedDocument, Problem> {
    let failed =
        |why: String| Problem::new(ErrorCode::TooLarge, format!("cannot publish {name}: {why}"), "Report this.");
    if content.len() > MAX_DOCUMENT_BYTES {
        return Err(failed(format!("it has {} bytes, and {MAX_DOCUMENT_BYTES} are the most", content.len())));
    }
    let zstd = zstd::bulk::compress(content, 3).map_err(|error| failed(error.to_string()))?;
    Ok(PackedDocument { zstd, bytes: content.len(), checksum: xxh3_64(content) })
}

/// `None` unless it is the very document that the location describes.
pub fn unpack(zstd: &[u8], location: &DocumentLocation) -> Option<Vec<u8>> {
    let content = zstd::bulk::decompress(zstd, location.bytes.min(MAX_DOCUMENT_BYTES)).ok()?;
    (xxh3_64(&content) == location.checksum).then_some(content)
}
