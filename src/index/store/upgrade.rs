//! Takes over an index that an earlier klane built.
//!
//! Its files have today's format. But masking rules now hide more, and some records decode differently, so its
//! contents are checked once for whatever those changes touch.

use std::sync::Arc;
use std::time::Duration;

use super::changed_decoding::{BuiltWith, DecodingChange, SurveySource};
use super::error::{IndexError, Result};
use super::manifest::IndexIdentity;
use super::rows::RowReader;
use super::segment::Segment;
use super::term_block::BlockReader;
use super::topic_index::IndexStore;
use super::writer::IndexWriter;
use crate::model::{Header, Problem, Record, RecordRef};
use crate::payload::json::{minified, quote};
use crate::payload::{Content, Decoder, MASK, Side, is_replacement};
use crate::query::indexed::{FieldName, FieldPlace, RecordPart, TermRef, TermTag};

/// Stands for a value that the index does not hold. As JSON that is cut short, any rule that leads to it masks it.
const UNKNOWN_VALUE: &[u8] = b"{\"";

impl IndexWriter {
    /// Discards the segments that may hold something which the decoder's mask hides. Gives how many records they had.
    pub fn discard_exposed(&self, decoder: &Decoder) -> Result<u64> {
        let snapshot = self.open()?;
        let exposed = snapshot.segments().iter().filter(|segment| may_expose(segment, decoder).unwrap_or(true));
        self.discard(&Vec::from_iter(exposed.map(|segment| segment.id)))?;
        self.store().erase_past_catalogs()?;
        Ok(snapshot.records().saturating_sub(self.latest()?.records()))
    }
}

impl IndexStore {
    /// Gives the index today's identity if it was built with the same settings, after discarding the segments whose
    /// records may now decode differently. Gives how many records those had.
    pub fn adopt(
        self: &Arc<Self>,
        wanted: &IndexIdentity,
        decoder: &Decoder,
        survey: SurveySource,
    ) -> std::result::Result<u64, Problem> {
        if !self.manifest().is_ok_and(|manifest| adoptable(&manifest.identity, wanted, decoder).is_some()) {
            return Ok(0);
        }
        let failed = |error: IndexError| error.problem(&self.topic);
        let writer = IndexWriter::new(self, Duration::from_secs(1)).map_err(failed)?;
        let snapshot = writer.open().map_err(failed)?;
        let built = &snapshot.manifest.identity;
        let Some(built_with) = adoptable(built, wanted, decoder) else { return Ok(0) };
        let has_other_local_types = built.local_types != wanted.local_types;
        let change = DecodingChange { topic: &self.topic, decoder, built_with, has_other_local_types, survey };
        let mut touched = Vec::new();
        for segment in snapshot.segments() {
            touched.extend(change.touches(segment)?.then_some(segment.id));
        }
        writer.discard(&touched).map_err(failed)?;
        self.set_identity(IndexIdentity { inherited: built.inherited, ..wanted.clone() }).map_err(failed)?;
        Ok(snapshot.records().saturating_sub(writer.latest().map_err(failed)?.records()))
    }
}

/// `None` if the index needs no adopting, or was built with other settings.
fn adoptable(built: &IndexIdentity, wanted: &IndexIdentity, decoder: &Decoder) -> Option<BuiltWith> {
    built.mismatch(wanted)?;
    let as_adopted = IndexIdentity { decoding: wanted.decoding, local_types: wanted.local_types, ..built.clone() };
    if as_adopted.mismatch(wanted).is_some() {
        None
    } else if built.decoding == wanted.decoding {
        Some(BuiltWith::Today)
    } else if built.decoding == decoder.first_version_fingerprint() {
        Some(BuiltWith::FirstVersion)
    } else {
        let is_first_release = built.first_release_fingerprint() == Some(decoder.first_release_fingerprint());
        is_first_release.then_some(BuiltWith::FirstRelease)
    }
}

fn may_expose(segment: &Segment, decoder: &Decoder) -> Result<bool> {
    let has_protobuf = RowReader::any_excerpt(segment, |format, _| format.starts_with("protobuf"))?;
    let mut reader = BlockReader::default();
    for field in &segment.data.directory.fields {
        // A Protobuf field that its schema lacks goes by its number, and may be the one that a rule names.
        if has_protobuf && str::from_utf8(field.name.innermost()).is_ok_and(|name| name.parse::<u32>().is_ok()) {
            return Ok(true);
        }
        if !is_exposed(&field.name, TermRef::bare(TermTag::OMITTED), decoder) {
            continue;
        }
        for block in field.blocks(&segment.data.file)?.entries {
            reader.open(&segment.data.file, block)?;
            while reader.advance()? {
                if is_exposed(&field.name, TermRef::from_stored(reader.term()), decoder) {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

/// Whether the mask would change a record that has only this term. It also holds wherever that cannot be told.
fn is_exposed(field: &FieldName, term: TermRef, decoder: &Decoder) -> bool {
    let Some(mask) = decoder.mask() else { return false };
    let (value, is_hidden) = match (field.place(), term.tag) {
        _ if !field.is_spellable() => return true,
        // Such a key was stored without its white space, which it now keeps unless something in it is hidden.
        (FieldPlace::Document, _) if field.part() == RecordPart::Key && mask.touches(Side::Key) => return true,
        (FieldPlace::Document, _) => (&b"{}"[..], false),
        (FieldPlace::Whole, TermTag::NULL) if field.part() != RecordPart::Header => return false,
        (_, TermTag::WORD) => return false,
        (_, TermTag::LONG | TermTag::OMITTED) if mask.has_patterns() => return true,
        (_, TermTag::LONG | TermTag::OMITTED) => (UNKNOWN_VALUE, false),
        (_, TermTag::CONTAINER) => (MASK.as_bytes(), true),
        _ => (term.bytes, is_replacement(term.bytes)),
    };
    let (record, name_bytes) = record_with(field, value);
    let Some(masked) = decoder.conceal(&record.view()) else { return false };
    // A hash is hashed again, so of a hidden value only the field's name must stay.
    let before = contents(&record.view());
    !contents(&masked.view()).starts_with(if is_hidden { &before[..name_bytes] } else { &before })
}

/// The smallest record with this value in this field, and how much of its contents is the field's name.
fn record_with(field: &FieldName, value: &[u8]) -> (Record, usize) {
    let quoted = |bytes: &[u8]| quote(&String::from_utf8_lossy(bytes));
    let (path, name) = (field.text(), field.innermost());
    let (start, end) = match (field.place(), path[..path.len() - name.len()].strip_suffix(b".")) {
        (FieldPlace::Named, Some(outer)) => (format!("{{{}:{{{}:", quoted(outer), quoted(name)), "}}"),
        (FieldPlace::Named, None) => (format!("{{{}:", quoted(name)), "}"),
        (FieldPlace::Element, _) => ("[".into(), "]"),
        _ => (String::new(), ""),
    };
    let text = if start.is_empty() { value.to_vec() } else { [&start, &quoted(value), end].concat().into() };
    let empty = Record {
        topic: "".into(),
        partition: 0,
        offset: 0,
        timestamp: None,
        key: None,
        value: None,
        headers: Vec::new(),
        masked: None,
    };
    match field.part() {
        RecordPart::Key => (Record { key: Some(text), ..empty }, start.len()),
        RecordPart::Header => {
            let header = Header { name: path.to_vec(), value: Some(value.to_vec()) };
            (Record { headers: vec![header], ..empty }, path.len())
        }
        _ => (Record { value: Some(text), ..empty }, start.len()),
    }
}

fn contents(record: &RecordRef) -> Vec<u8> {
    let headers = record.headers().flat_map(|(name, value)| [Some(name), value]);
    headers.chain([record.key, record.value]).flatten().flatten().copied().collect()
}

/// The first release wrote a masked topic's keys and values anew even where it hid nothing, and hashed those.
pub fn first_release_hash(record: &RecordRef, decoder: &Decoder) -> u64 {
    let [key, value] = [Side::Key, Side::Value].map(|side| {
        let is_rewritten = decoder.mask().is_some_and(|mask| mask.touches(side));
        match decoder.decode(side, record).content {
            Content::Json(json) if is_rewritten => Some(minified(&json).into_bytes()),
            Content::Text(text) if is_rewritten => Some(text.as_bytes().to_vec()),
            _ => side.bytes(record).map(<[u8]>::to_vec),
        }
    });
    super::record_hash(&RecordRef { key: key.as_deref(), value: value.as_deref(), ..*record })
}
