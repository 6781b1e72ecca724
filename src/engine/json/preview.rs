//! Hits as `--preview` and `--offline` print them.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::index::store::{VALUE_BYTES, excerpt_of};
use crate::model::Record;
use crate::model::preview::Excerpt;
use crate::payload::json::{minify, write_string};
use crate::payload::{Content, Decoded, Decoder, Format};
use crate::query::indexed::Shown;

/// A key's or value's first bytes, after decoding.
pub struct Part<'a> {
    bytes: Option<Cow<'a, [u8]>>,
    excerpt: Cow<'a, Excerpt>,
}

impl<'a> Part<'a> {
    /// The key and the value of a row from the index.
    pub fn of_row(record: &'a Record) -> Option<[Self; 2]> {
        let preview = record.preview()?;
        let part = |bytes: &'a Option<Vec<u8>>, excerpt| Self {
            bytes: bytes.as_deref().map(Cow::from),
            excerpt: Cow::Borrowed(excerpt),
        };
        Some([part(&record.key, &preview.key), part(&record.value, &preview.value)])
    }

    /// A record that had to be scanned is cut as the index would have cut it, so that all lines have one shape.
    fn cut(decoded: &Decoded, most_bytes: usize) -> Self {
        let Shown { bytes, is_json, format } = Shown::from(decoded);
        let cut = bytes.map(|bytes| excerpt_of(bytes, is_json, most_bytes));
        let excerpt = Excerpt { format: format.name().into(), is_json, is_cut: cut.as_ref().is_some_and(|it| it.1) };
        Self { bytes: cut.map(|(bytes, _)| bytes.into_owned().into()), excerpt: Cow::Owned(excerpt) }
    }

    fn text(&self) -> Option<&str> {
        str::from_utf8(self.bytes.as_deref()?).ok().filter(|_| self.excerpt.format != Format::Base64.name())
    }

    /// For a table's cell.
    pub fn shown(&self) -> Decoded<'_> {
        let content = match (self.text(), &self.bytes) {
            (Some(text), _) if self.excerpt.is_cut => Content::Text(format!("{text}…").into()),
            (Some(text), _) => Content::Text(text.into()),
            (None, Some(bytes)) => Content::Bytes(bytes.as_ref().into()),
            (None, None) => Content::Null,
        };
        Decoded::new(content, Format::Text)
    }

    fn write(&self, out: &mut Vec<u8>, embeds_json: bool) {
        match (self.text(), &self.bytes) {
            (Some(json), _) if embeds_json && self.excerpt.is_json && !self.excerpt.is_cut => minify(json, out),
            (Some(text), _) => write_string(text, out),
            (None, Some(bytes)) => write_string(&BASE64_STANDARD.encode(bytes), out),
            (None, None) => out.extend(b"null"),
        }
    }
}

/// Appends the hit's object, with no line end.
pub fn write_json(out: &mut Vec<u8>, record: &Record, decoder: &Decoder) {
    let view = record.view();
    let scanned = || [Part::cut(&decoder.key(&view), usize::MAX), Part::cut(&decoder.value(&view), VALUE_BYTES)];
    let [key, value] = Part::of_row(record).unwrap_or_else(scanned);
    out.extend(b"{\"topic\":");
    write_string(&record.topic, out);
    let time = record.millis().map_or("null".to_owned(), |millis| millis.to_string());
    out.extend(
        format!(r#","partition":{},"offset":{},"timestamp":{time},"key":"#, record.partition, record.offset).bytes(),
    );
    key.write(out, true);
    out.extend(b",\"key_format\":");
    write_string(&key.excerpt.format, out);
    out.extend(b",\"preview\":");
    value.write(out, false);
    out.extend(b",\"value_format\":");
    write_string(&value.excerpt.format, out);
    let is_cut = key.excerpt.is_cut || value.excerpt.is_cut;
    let is_verified = record.preview().is_none();
    out.extend(format!(r#","truncated":{is_cut},"verified":{is_verified}}}"#).bytes());
}
