//! A record in words, for a person to read.

use std::fmt::Write;

use crate::model::{Record, text, time};
use crate::payload::json::{indent, minify};
use crate::payload::{ChangeEvent, Content, Decoded, Decoder, FormatSuggestion, Side};

const HEX_BYTES_PER_LINE: usize = 24;

pub fn describe(record: &Record, decoder: &Decoder) -> String {
    let view = record.view();
    let mut out = String::new();
    let mut fact = |name: &str, value: &str| {
        let _ = writeln!(out, "{name:<10} {value}");
    };
    fact("topic", &text::escape(&record.topic));
    fact("partition", &record.partition.to_string());
    fact("offset", &record.offset.to_string());
    fact("time", &record.millis().map_or("none".to_owned(), time::format_shown));
    let (key, value) = (decoder.key(&view), decoder.value(&view));
    fact("key", &one_line(&key, "∅ none", None));
    for FormatSuggestion { choice, reads_as } in decoder.suggestions(Side::Key, &view) {
        fact("", &format!("--key-format {choice} reads it as {}", text::escape(&reads_as)));
    }
    for (name, bytes) in view.headers() {
        let known = decoder.known_header_text(name, bytes);
        let value = known.unwrap_or_else(|| one_line(&decoder.header(name, bytes), "∅ null", None));
        fact("header", &format!("{} = {value}", text::escape_bytes(name)));
    }
    for (side, part) in [(Side::Key, &key), (Side::Value, &value)] {
        if let Some(tag) = part.schema.filter(|_| part.error.is_none()) {
            fact("schema", &text::escape(&format!("{}: {}", side.name(), decoder.label(side, tag))));
        }
        if let Some(types) = decoder.types_in_words(side, &view, part) {
            fact("types", &text::escape(&format!("{}: {types}", side.name())));
        }
    }
    if view.masked.is_some() {
        fact("masked", "by this cluster's rules");
    }
    for error in [&key.error, &value.error].into_iter().flatten() {
        fact("error", &text::escape(error));
    }
    let size = text::size(view.value.map_or(0, <[u8]>::len) as u64);
    fact("value", &format!("{}{}, {size}", value.format.name(), if value.gzip { " in gzip" } else { "" }));
    for line in whole(&value).split('\n') {
        let _ = writeln!(out, "{}", text::escape(line));
    }
    out
}

fn whole(value: &Decoded) -> String {
    match &value.content {
        Content::Json(json) => indent(json),
        Content::Text(text) if !text.is_empty() => text.to_string(),
        Content::Bytes(bytes) if !bytes.is_empty() => {
            bytes.chunks(HEX_BYTES_PER_LINE).map(text::hex).collect::<Vec<_>>().join("\n")
        }
        _ => one_line(value, "∅ tombstone", None),
    }
}

/// Escaped, and cut to `width` if there is one. Null, empty and the text `null` all look different.
pub fn one_line(decoded: &Decoded, when_null: &str, width: Option<usize>) -> String {
    let mut minified = Vec::new();
    let shown = match &decoded.content {
        Content::Null => return when_null.to_owned(),
        Content::Text(text) if text.is_empty() => return "(empty)".to_owned(),
        Content::Bytes(bytes) if bytes.is_empty() => return "(empty)".to_owned(),
        Content::Text(text) => text.as_ref().into(),
        Content::Json(json) if let Some(event) = ChangeEvent::read(json) => event.line().into(),
        Content::Json(json) => {
            minify(json, &mut minified);
            String::from_utf8_lossy(&minified)
        }
        Content::Bytes(bytes) => text::hex(&bytes[..bytes.len().min(width.unwrap_or(usize::MAX))]).into(),
    };
    let shown: std::borrow::Cow<str> = shown;
    let mark = if decoded.error.is_some() { "✗ " } else { "" };
    let escaped = format!("{mark}{}", text::escape(&shown));
    width.map_or(escaped.clone(), |width| text::truncate(&escaped, width, "…").into_owned())
}
