//! Hits as `--preview` and `--offline` print them.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::index::store::{VALUE_BYTES, excerpt_of};
use crate::model::preview::Excerpt;
use crate::model::{Hit, HitContent};
use crate::payload::json::{minify, write_string};
use crate::payload::{Content, Decoded, Decoder, Format};
use crate::query::indexed::ShownPart;

/// A record that had to be scanned is cut as the index would have cut it, so that all lines have one shape.
fn cut(decoded: &Decoded, most_bytes: usize) -> Excerpt {
    let ShownPart { bytes, is_json, format } = ShownPart::from(decoded);
    let (bytes, is_cut) = bytes.map(|bytes| excerpt_of(bytes, is_json, most_bytes)).unzip();
    Excerpt { bytes: bytes.map(Vec::from), format: format.name().into(), is_json, is_cut: is_cut == Some(true) }
}

fn text(excerpt: &Excerpt) -> Option<&str> {
    str::from_utf8(excerpt.bytes.as_deref()?).ok().filter(|_| excerpt.format != Format::Base64.name())
}

/// For a table's cell.
pub fn shown(excerpt: &Excerpt) -> Decoded<'_> {
    let content = match (text(excerpt), &excerpt.bytes) {
        (Some(text), _) if excerpt.is_cut => Content::Text(format!("{text}…").into()),
        (Some(text), _) => Content::Text(text.into()),
        (None, Some(bytes)) => Content::Bytes(bytes.into()),
        (None, None) => Content::Null,
    };
    Decoded::new(content, Format::Text)
}

fn write_excerpt(out: &mut Vec<u8>, excerpt: &Excerpt, embeds_json: bool) {
    match (text(excerpt), &excerpt.bytes) {
        (Some(json), _) if embeds_json && excerpt.is_json && !excerpt.is_cut => minify(json, out),
        (Some(text), _) => write_string(text, out),
        (None, Some(bytes)) => write_string(&BASE64_STANDARD.encode(bytes), out),
        (None, None) => out.extend(b"null"),
    }
}

/// Appends the hit's object, with no line end.
pub fn write_json(out: &mut Vec<u8>, hit: &Hit, decoder: &Decoder) {
    let [key, value] = match &hit.content {
        HitContent::Preview(preview) => [&preview.key, &preview.value],
        HitContent::Record(record) => {
            let view = record.view();
            [&cut(&decoder.key(&view), usize::MAX), &cut(&decoder.value(&view), VALUE_BYTES)]
        }
    };
    out.extend(b"{\"topic\":");
    write_string(&hit.topic, out);
    let time = hit.millis().map_or("null".to_owned(), |millis| millis.to_string());
    out.extend(format!(r#","partition":{},"offset":{},"timestamp":{time},"key":"#, hit.partition, hit.offset).bytes());
    write_excerpt(out, key, true);
    out.extend(b",\"key_format\":");
    write_string(&key.format, out);
    out.extend(b",\"preview\":");
    write_excerpt(out, value, false);
    out.extend(b",\"value_format\":");
    write_string(&value.format, out);
    let is_cut = key.is_cut || value.is_cut;
    let is_verified = hit.record().is_some();
    out.extend(format!(r#","truncated":{is_cut},"verified":{is_verified}}}"#).bytes());
}
