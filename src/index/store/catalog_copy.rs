//! A copy of the catalogue in one plain file, with the outline of each segment.
//!
//! Opening sled and reading every footer would take longer than a look-up. The copy counts only for the generation in
//! the stamp. Whatever is wrong with it, the reader takes a turn at sled instead, and that writes it again.

use std::path::Path;
use std::{fs, io};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::catalog::{Catalog, CatalogState, damaged};
use super::directory::SegmentDirectory;
use super::error::Result;
use super::segment::Segment;
use super::span::OffsetSpan;
use super::wire::{ByteReader, ByteWriter};
use crate::config::replace_rebuildable_file;

const FILE: &str = "catalog.copy";
/// It seeds the checksum, so a copy in another layout fails that.
const LAYOUT: u64 = 1;

/// `serial` is the manifest's. The caller has the turn.
pub fn write(folder: &Path, serial: u64, catalog: &Catalog) -> io::Result<()> {
    let mut out = Vec::new();
    out.fixed(serial);
    out.string(&serde_json::to_vec(&catalog.state)?);
    out.number(catalog.segments.len() as u64);
    for segment in &catalog.segments {
        out.number(segment.id);
        out.number(segment.data.bytes);
        segment.data.directory.encode(&mut out);
        OffsetSpan::encode_all(&segment.spans, &mut out);
    }
    out.fixed(xxh3_64_with_seed(&out, LAYOUT));
    replace_rebuildable_file(&folder.join(FILE), &out)
}

/// Fails unless it is of this index and generation, and all its segments are there. Those in `loaded` are open already.
pub fn read(folder: &Path, serial: u64, generation: u64, loaded: &[Segment]) -> Result<Catalog> {
    let bytes = fs::read(folder.join(FILE))?;
    let (content, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
    let mut input = ByteReader(content);
    if xxh3_64_with_seed(content, LAYOUT) != u64::from_le_bytes(*checksum) || input.fixed()? != serial {
        return Err(damaged());
    }
    let state = serde_json::from_slice::<CatalogState>(input.string()?).ok();
    let state = state.filter(|state| state.generation == generation).ok_or_else(damaged)?;
    let segments = input.list(|input| {
        let (id, bytes, directory) = (input.number()?, input.number()?, SegmentDirectory::decode(input)?);
        let known = Segment::find(loaded, id).cloned();
        known
            .map_or_else(|| Segment::reopen(folder, id, bytes, directory), Ok)?
            .with_spans(OffsetSpan::decode_all(input)?)
    })?;
    Ok(Catalog { state, segments })
}
