//! Finds the segments that may hold a record which klane decodes differently since they were built.
//!
//! A segment keeps each record's format, the first bytes of what it showed, and the names of its fields. Where those
//! leave a doubt, the segment counts as changed.

use std::collections::HashSet;
use std::sync::Arc;

use super::directory::IndexedField;
use super::error::Result;
use super::rows::RowReader;
use super::segment::Segment;
use super::term_block::BlockReader;
use crate::model::preview::Excerpt;
use crate::model::{Problem, Record};
use crate::payload::registry::SchemaSurvey;
use crate::payload::{
    Content, Decoder, Format, FormatChoice, MASK, MERGED_PARTS, Mask, Side, is_logical_type, starts_as_envelope,
};
use crate::query::indexed::{FieldName, FieldPlace, RecordPart, TermRef, TermTag};

/// Asks the registry, and fails only in an outage.
pub type SurveySource<'a> = &'a dyn Fn() -> std::result::Result<Arc<SchemaSurvey>, Problem>;

/// Which decoders an index was built with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltWith {
    /// As the next, and they took a schema's references last to first.
    FirstRelease,
    /// They did not know Connect's logical types, and showed more records as bytes.
    FirstVersion,
    Today,
}

/// What has changed for one topic's index.
pub struct DecodingChange<'a> {
    pub topic: &'a Arc<str>,
    pub decoder: &'a Decoder,
    pub built_with: BuiltWith,
    /// The cluster's Protobuf files differ, from which an `Any` takes its type.
    pub has_other_local_types: bool,
    pub survey: SurveySource<'a>,
}

/// What the rows of a segment's decoded records have.
#[derive(Default)]
struct RowKinds {
    avro: bool,
    protobuf: bool,
    /// Avro or Protobuf whose schema the record named, and the user did not choose.
    framed: bool,
    connect_json: bool,
    /// Bytes that start like a frame, and were shown as they are since no schema explained them.
    unexplained_frame: bool,
    /// Text or bytes that are something else now, or a masked value that could be.
    detected_anew: bool,
}

impl DecodingChange<'_> {
    pub fn touches(&self, segment: &Segment) -> std::result::Result<bool, Problem> {
        let Ok(rows) = self.row_kinds(segment) else { return Ok(true) };
        let fields = || segment.data.directory.fields.iter().filter(|field| field.name.part() != RecordPart::Header);
        let names: HashSet<&[u8]> = fields().map(|field| field.name.innermost()).collect();
        let mask = self.decoder.mask();
        // Fields are unseen inside a hashed object, and past the limit on names.
        let has_unseen_fields =
            mask.is_some_and(Mask::has_hashes) || fields().any(|field| field.name.place() == FieldPlace::Other);
        let may_hold = |record: &[&str]| {
            let held = record.iter().filter(|name| names.contains(name.as_bytes())).count();
            // A mask may drop some of a record's fields.
            has_unseen_fields || held == record.len() || mask.is_some() && held > 0
        };
        if self.has_other_local_types && rows.protobuf && may_hold(&["@type"]) {
            return Ok(true);
        }
        if self.built_with == BuiltWith::Today {
            return Ok(false);
        }

        let has_schemas = rows.avro || rows.protobuf;
        let has_own_order = self.built_with == BuiltWith::FirstRelease && rows.framed;
        let has_framed_avro = rows.avro && rows.framed;
        // Asked first, since an outage would also make such bytes pass for changed.
        let needs_survey = has_framed_avro || has_own_order || rows.unexplained_frame;
        let survey = if needs_survey { (self.survey)()? } else { Arc::default() };
        let chosen = self.decoder.customary_records();
        let mut customary = survey.customary_records.iter().chain(&chosen);
        let may_hold_record = |record: &Vec<String>| may_hold(&Vec::from_iter(record.iter().map(String::as_str)));
        let may_have_term = |name: &[u8], test: &dyn Fn(&str) -> bool| {
            let mut named = fields().filter(|field| field.name.innermost() == name);
            mask.is_some() || has_unseen_fields || named.any(|field| has_term(segment, field, test).unwrap_or(true))
        };
        // Such a type was decoded only if the schema imported it.
        let is_well_known = |url: &str| url.contains("google.protobuf.");
        Ok(rows.detected_anew
            || has_own_order && (survey.order_matters || survey.ids_may_differ || survey.is_partial)
            || has_schemas && MERGED_PARTS.into_iter().any(may_hold)
            || has_framed_avro && survey.is_partial
            || rows.avro && customary.any(may_hold_record)
            || rows.protobuf && may_hold(&["@type"]) && may_have_term(b"@type", &is_well_known)
            || rows.connect_json && may_have_term(b"name", &is_logical_type))
    }

    fn row_kinds(&self, segment: &Segment) -> Result<RowKinds> {
        let is_hidden_whole = [Side::Key, Side::Value].map(|side| self.hides_whole(side));
        // Those are read from Kafka for every search.
        let undecodable = undecodable_docs(segment)?;
        let docs = segment.spans.iter().flat_map(|span| span.docs.clone());
        let mut reader = RowReader::default();
        let mut rows = RowKinds::default();
        for doc in docs.filter(|doc| !undecodable.contains(doc)) {
            for (side, excerpt) in [Side::Key, Side::Value].into_iter().zip(reader.excerpts(segment, doc)?) {
                let bytes = excerpt.bytes.as_deref().unwrap_or_default();
                let is_chosen = matches!(self.decoder.formats().of(side), FormatChoice::Schema(_));
                rows.framed |= !is_chosen && matches!(excerpt.format.as_str(), "avro" | "protobuf");
                match excerpt.format.as_str() {
                    "avro" => rows.avro = true,
                    "protobuf" => rows.protobuf = true,
                    "json" => rows.connect_json |= bytes.is_empty() || starts_as_envelope(bytes),
                    "masked" => rows.detected_anew |= !is_hidden_whole[side as usize],
                    "text" | "base64" if self.built_with != BuiltWith::Today && !rows.detected_anew => {
                        rows.unexplained_frame |= matches!(bytes, [0, a, b, c, d, ..] if a | b | c | d != 0);
                        rows.detected_anew = self.is_detected_anew(side, &excerpt);
                    }
                    _ => {}
                }
            }
        }
        Ok(rows)
    }

    /// The excerpt of text or bytes is the start of the record's own bytes, so today's decoder can be asked.
    fn is_detected_anew(&self, side: Side, excerpt: &Excerpt) -> bool {
        let bytes = excerpt.bytes.as_deref().unwrap_or_default();
        let record = self.record_with(side, bytes);
        let now = self.decoder.decode(side, &record.view());
        let is_left_out = excerpt.is_cut && bytes.is_empty();
        let is_same = match &now.content {
            _ if excerpt.is_cut => matches!(now.format, Format::Text | Format::Base64),
            Content::Text(text) => now.format.name() == excerpt.format && text.as_bytes() == bytes,
            _ => now.format.name() == excerpt.format,
        };
        is_left_out || now.error.is_some() || !is_same
    }

    /// Whether the mask makes the same of this side whatever it decodes to.
    fn hides_whole(&self, side: Side) -> bool {
        let Some(masked) = self.decoder.conceal(&self.record_with(side, b"{}").view()) else { return false };
        let view = masked.view();
        side.bytes(&view) == Some(MASK.as_bytes()) && self.decoder.decode(side, &view).error.is_none()
    }

    fn record_with(&self, side: Side, bytes: &[u8]) -> Record {
        let [key, value] = [Side::Key, Side::Value].map(|own| (own == side).then(|| bytes.to_vec()));
        let topic = self.topic.clone();
        Record { topic, partition: 0, offset: 0, timestamp: None, key, value, headers: Vec::new(), masked: None }
    }
}

fn undecodable_docs(segment: &Segment) -> Result<HashSet<u32>> {
    let mut docs = HashSet::new();
    let mut reader = BlockReader::default();
    for field in segment.data.directory.fields.iter().filter(|field| field.name == FieldName::unread()) {
        for block in field.blocks(&segment.data.file)?.entries {
            reader.open(&segment.data.file, block)?;
            while reader.advance()? {
                reader.docs(&segment.data.file, |doc| _ = docs.insert(doc))?;
            }
        }
    }
    Ok(docs)
}

/// Whether one of a field's values passes the test, or was left out.
fn has_term(segment: &Segment, field: &IndexedField, test: &dyn Fn(&str) -> bool) -> Result<bool> {
    let mut reader = BlockReader::default();
    for block in field.blocks(&segment.data.file)?.entries {
        reader.open(&segment.data.file, block)?;
        while reader.advance()? {
            let term = TermRef::from_stored(reader.term());
            if term.tag == TermTag::OMITTED || str::from_utf8(term.bytes).is_ok_and(test) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
