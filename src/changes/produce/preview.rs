//! The first record of a plan, decoded from the bytes that will be sent.

use std::sync::Arc;

use super::input::DraftRecord;
use crate::model::{Record, text};
use crate::payload::json::minify;
use crate::payload::{
    Content, Decoded, Decoder, Formats, FrameCertainty, Schema, SchemaKey, SchemaLabel, SchemaMissing, SchemaSource,
    Side,
};

const MOST_WIDTH: usize = 600;
const MOST_HEADERS: usize = 10;

pub fn as_record(topic: &str, partition: i32, draft: &DraftRecord) -> Record {
    let DraftRecord { key, value, headers, .. } = draft.clone();
    Record { topic: topic.into(), partition, offset: 0, timestamp: None, key, value, headers, masked: None }
}

/// On one line, and cut short. It is outside text.
pub fn in_words(decoded: &Decoded) -> String {
    let whole = match &decoded.content {
        Content::Null => "(null)".to_owned(),
        Content::Text(text) if text.is_empty() => "(empty)".to_owned(),
        Content::Json(json) if json.contains('\n') => {
            let mut line = Vec::new();
            minify(json, &mut line);
            String::from_utf8_lossy(&line).into_owned()
        }
        Content::Json(text) | Content::Text(text) => text.to_string(),
        Content::Bytes(bytes) => text::hex(&bytes[..bytes.len().min(MOST_WIDTH)]),
    };
    text::truncate(&whole, MOST_WIDTH, "…").into_owned()
}

/// Serves a schema that the registry does not have yet.
struct Unregistered(Arc<Schema>);

impl SchemaSource for Unregistered {
    fn schema(&self, _: &SchemaKey, _: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        Ok(self.0.clone())
    }

    fn label(&self, _: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        Some(SchemaLabel { local: Some("the schema to be registered".into()), ..SchemaLabel::default() }.into())
    }

    fn identity(&self) -> &str {
        "unregistered"
    }
}

/// Lines for a plan's notes, masked as the decoder's topic is. It may wait for a schema.
pub fn first_record(record: &Record, decoder: &Decoder, unregistered: [Option<Arc<Schema>>; 2]) -> Vec<String> {
    let masked = decoder.conceal(&record.view());
    let view = masked.as_ref().unwrap_or(record).view();
    let mut lines = vec![format!("The first record, as a consumer of {} will read it:", record.topic)];
    for (side, schema) in [Side::Key, Side::Value].into_iter().zip(unregistered) {
        if schema.is_some() && masked.is_some() {
            lines.push(format!("  {:<7}(masked)", side.name()));
            continue;
        }
        let own =
            schema.map(|compiled| Decoder::for_topic("", Formats::default(), Arc::new(Unregistered(compiled)), None));
        let decoder = own.as_ref().unwrap_or(decoder);
        let decoded = decoder.decode(side, &view);
        let facts = [
            (decoded.content != Content::Null).then(|| decoded.format.name().to_owned()),
            decoded.schema.filter(|_| decoded.error.is_none()).map(|tag| decoder.label(side, tag).to_string()),
            decoder.types_in_words(side, &view, &decoded),
            decoded.error.clone(),
        ];
        let facts = facts.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let facts = if facts.is_empty() { facts } else { format!("  ({facts})") };
        lines.push(format!("  {:<7}{}{facts}", side.name(), in_words(&decoded)));
    }
    lines.extend(view.headers().take(MOST_HEADERS).map(|(name, value)| {
        let text = decoder.known_header_text(name, value).unwrap_or_else(|| in_words(&decoder.header(name, value)));
        format!("  header {} = {text}", String::from_utf8_lossy(name))
    }));
    lines.extend(view.headers().nth(MOST_HEADERS).map(|_| "  and more headers".to_owned()));
    lines
}
