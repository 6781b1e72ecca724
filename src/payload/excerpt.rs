//! Decodes only some top-level fields of an Avro or Protobuf value, which is enough to rule most records out of a query.

use super::frame::SchemaFrame;
use super::output::JsonKey;
use super::schema::{CompiledSchema, FrameCertainty};
use super::{Decoder, FormatChoice, Side, gzip};
use crate::model::RecordRef;

/// A topic seldom has more schemas in use at once.
const MOST_SCHEMAS: usize = 16;

/// One for each thread.
pub struct ExcerptDecoder {
    /// Each is names joined by dots.
    paths: Vec<String>,
    /// By the schema's digest and the message: which of its fields a path leads into.
    known: Vec<((u64, usize), Vec<bool>)>,
}

impl ExcerptDecoder {
    pub fn new(paths: Vec<String>) -> Self {
        Self { paths, known: Vec::new() }
    }

    /// JSON in which these paths lead to what they do in the whole value. The other fields are checked only for their
    /// lengths and types. `None` wherever the whole value must be decoded to tell.
    #[inline]
    pub fn read(&mut self, decoder: &Decoder, record: &RecordRef) -> Option<String> {
        let bytes = record.value.filter(|bytes| !bytes.starts_with(b"{\"") && !gzip::is_gzip(bytes))?;
        if record.masked.is_some() || decoder.formats.value != FormatChoice::Auto {
            return None;
        }
        let frame =
            SchemaFrame::find(Side::Value, record, bytes).filter(|frame| frame.certainty == FrameCertainty::Firm)?;
        decoder.schemas.known(Side::Value, frame.tag, |schema| match &schema.compiled {
            CompiledSchema::Avro(avro) => {
                let fields = avro.top_fields()?;
                avro.excerpt(self.wanted((schema.digest, 0), fields.iter().map(|field| &field.name)), frame.payload)
            }
            CompiledSchema::Protobuf(proto) => {
                let (indexes, payload) = frame.protobuf().ok()?;
                let [java, python] =
                    [false, true].map(|maps| proto.message_at(indexes.as_deref().unwrap_or(&[0]), maps));
                let message = java.filter(|_| java == python)?;
                proto.excerpt(message, self.wanted((schema.digest, message), proto.field_names(message)), payload)
            }
            CompiledSchema::Json(_) => None,
        })?
    }

    fn wanted<'a>(&mut self, key: (u64, usize), names: impl Iterator<Item = &'a JsonKey>) -> &[bool] {
        let place = self.known.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            let leads_into = |name: &JsonKey| {
                let is_first = |path: &String| {
                    path.strip_prefix(name.text()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
                };
                self.paths.iter().any(is_first)
            };
            let wanted = names.map(leads_into).collect();
            self.known.truncate(MOST_SCHEMAS - 1);
            self.known.push((key, wanted));
            self.known.len() - 1
        });
        &self.known[place].1
    }
}
