//! A record as the one-line JSON object that scripts read.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use parking_lot::RwLock;

use super::exact::digest;
use super::json::{has_invisible, minify, write_string};
use super::schema::{FrameCertainty, Schema};
use super::{Content, Decoded, Decoder, Format, SchemaLabel, SchemaTag, Side};
use crate::model::RecordRef;
use crate::model::masked::OtherId;

/// With this many partitions and schemas noted, all are forgotten, and their definitions are written once more.
const MOST_NOTED: usize = 100_000;

/// By topic, the lowest offset of each partition whose line has a schema's definition.
type DefinitionOffsets = HashMap<Arc<str>, HashMap<(i32, Side, SchemaTag), i64>>;

/// Where an export has written the text of its schemas: in each partition's first record that names one.
#[derive(Default)]
pub struct Definitions(RwLock<DefinitionOffsets>);

impl Definitions {
    fn is_due(&self, record: &RecordRef, side: Side, tag: SchemaTag) -> bool {
        let place = (record.partition, side, tag);
        let is_done =
            |noted: &DefinitionOffsets| noted.get(record.topic)?.get(&place).map(|&first| first < record.offset);
        if is_done(&self.0.read()) == Some(true) {
            return false;
        }
        let mut noted = self.0.write();
        if noted.values().map(|topic| topic.len()).sum::<usize>() >= MOST_NOTED {
            noted.clear();
        }
        noted.entry(record.topic.clone()).or_default().insert(place, record.offset);
        true
    }
}

struct RecordLine<'a> {
    record: &'a RecordRef<'a>,
    decoder: &'a Decoder,
    /// A JSON value's spaces stay in the line, which spares printing its bytes.
    keeps_spaces: bool,
    definitions: Option<&'a Definitions>,
}

/// Appends the record's object, with no line end.
pub fn write_record_json(out: &mut Vec<u8>, record: &RecordRef, decoder: &Decoder) {
    write_line(out, &RecordLine { record, decoder, keeps_spaces: true, definitions: None });
}

/// The same for one of many lines, of which some carry the schemas, so that another registry can be given them.
pub fn write_export_json(out: &mut Vec<u8>, record: &RecordRef, decoder: &Decoder, definitions: &Definitions) {
    write_line(out, &RecordLine { record, decoder, keeps_spaces: true, definitions: Some(definitions) });
}

/// The same for JSON that will be indented, and so cannot keep a value's own spaces.
pub fn write_draft_json(out: &mut Vec<u8>, record: &RecordRef, decoder: &Decoder) {
    write_line(out, &RecordLine { record, decoder, keeps_spaces: false, definitions: None });
}

fn write_line(out: &mut Vec<u8>, line: &RecordLine) {
    let RecordLine { record, decoder, .. } = *line;
    let mut number = itoa::Buffer::new();
    out.extend(b"{\"topic\":");
    write_string(record.topic, out);
    out.extend(b",\"partition\":");
    out.extend(number.format(record.partition).as_bytes());
    out.extend(b",\"offset\":");
    out.extend(number.format(record.offset).as_bytes());
    out.extend(b",\"timestamp\":");
    out.extend(record.millis().map_or("null", |millis| number.format(millis)).as_bytes());

    let (key, value) = (decoder.key(record), decoder.value(record));
    line.write_side(out, Side::Key, &key);
    line.write_side(out, Side::Value, &value);

    let errors = [("key", key.error), ("value", value.error)].into_iter();
    let mut errors: Vec<_> = errors.filter_map(|(part, error)| Some(format!("{part}: {}", error?))).collect();
    out.extend(b",\"headers\":[");
    for (position, (name, value)) in record.headers().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        out.extend(b"{\"name\":");
        if let Ok(name) = str::from_utf8(name) {
            write_string(name, out);
        } else {
            write_base64(name, out);
            out.extend(b",\"name_format\":\"base64\"");
        }
        let header = decoder.header(name, value);
        out.extend(b",\"value\":");
        write_content(out, &header, false);
        out.extend(b",\"format\":\"");
        out.extend(header.format.name().as_bytes());
        out.extend(b"\"}");
        errors.extend(header.error.map(|error| format!("header {}: {error}", String::from_utf8_lossy(name))));
    }
    out.push(b']');

    if record.masked.is_some() {
        out.extend(b",\"masked\":true");
    }
    if !errors.is_empty() {
        out.extend(b",\"decode_error\":");
        write_string(&errors.join("; "), out);
    }
    out.push(b'}');
}

impl RecordLine<'_> {
    fn write_side(&self, out: &mut Vec<u8>, side: Side, part: &Decoded) {
        let field = |out: &mut Vec<u8>, ending: &str| {
            out.extend_from_slice(if side == Side::Key { b",\"key" } else { b",\"value" });
            out.extend_from_slice(ending.as_bytes());
        };
        field(out, "\":");
        let start = out.len();
        // A key's spaces decide its partition, so they must outlast a tool that rewrites the line.
        let is_whole =
            write_content(out, part, self.keeps_spaces && side == Side::Value && self.record.masked.is_none());
        let content = start..out.len();
        field(out, "_format\":\"");
        out.extend(part.format.name().as_bytes());
        out.push(b'"');

        let unread = self.decoder.unread_frame(side, self.record, part);
        let id = part.schema.or(unread).and_then(|tag| {
            field(out, "_schema\":");
            self.write_schema(out, side, tag, part.error.is_none())
        });
        if let (Some(_), Some(tag)) = (part.schema, unread) {
            field(out, "_frame\":");
            self.write_schema(out, side, tag, true);
        }
        if part.gzip {
            field(out, "_compression\":\"gzip\"");
        }

        let mut detail = self.decoder.detail(side, self.record, part);
        // Only the bytes say how AWS Glue's or Apicurio's own serializer framed it.
        let has_other_id = |tag| self.decoder.label(side, tag).other_id.is_some();
        detail.is_exact &= part.error.is_some() || !part.schema.is_some_and(has_other_id);
        for (position, (path, name)) in detail.types.iter().enumerate() {
            if position == 0 {
                field(out, "_types\":{")
            } else {
                out.push(b',')
            }
            write_string(path, out);
            out.push(b':');
            write_string(name, out);
        }
        out.extend((!detail.types.is_empty()).then_some(b'}'));
        if let Some(bytes) = side.bytes(self.record).filter(|_| !(is_whole && detail.is_exact))
            && self.record.masked.is_none()
        {
            let digest =
                digest(&String::from_utf8_lossy(&out[content]), &detail.types, part.format.name(), part.gzip, id);
            field(out, "_bytes\":");
            write_base64(bytes, out);
            field(out, "_digest\":");
            write_string(&digest, out);
        }
    }

    /// Gives the id that it wrote. A schema that could not be had must not cost a second wait.
    fn write_schema(&self, out: &mut Vec<u8>, side: Side, tag: SchemaTag, may_ask: bool) -> Option<u32> {
        let schemas = &self.decoder.schemas;
        let label = if may_ask { schemas.label(side, tag) } else { SchemaLabel::of(&schemas.key(side, tag)).into() };
        let mut number = itoa::Buffer::new();
        let text = |out: &mut Vec<u8>, before: &[u8], text: Option<&str>| {
            if let Some(text) = text {
                out.extend_from_slice(before);
                write_string(text, out);
            }
        };
        out.extend(b"{\"id\":");
        out.extend(label.id.map_or("null", |id| number.format(id)).as_bytes());
        out.extend(if label.subject.is_some() { &b""[..] } else { b",\"subject\":null" });
        text(out, b",\"subject\":", label.subject.as_deref());
        out.extend(b",\"version\":");
        out.extend(label.version.map_or("null", |version| number.format(version)).as_bytes());
        text(out, b",\"guid\":", label.guid.as_deref());
        text(out, b",\"id_type\":", label.other_id.map(OtherId::type_name));
        text(out, b",\"local\":", label.local.as_deref());
        if tag == SchemaTag::Chosen && label.local.is_none() {
            out.extend(b",\"chosen\":true");
        }
        let content = |schema: &Schema| {
            text(out, b",\"fingerprint\":", schema.fingerprint());
            if let Some((definitions, definition)) = self.definitions.zip(schema.definition.as_ref())
                && definitions.is_due(self.record, side, tag)
            {
                out.extend(b",\"definition\":");
                minify(definition, out);
            }
        };
        // Without the schema there is no more to say.
        let _ = if may_ask {
            schemas.with(side, tag, FrameCertainty::Firm, content).ok()
        } else {
            schemas.known(side, tag, content)
        };
        out.push(b'}');
        label.id
    }
}

/// Gives `false` if what it wrote is not the content byte for byte, or would not stay so in another tool's hands.
#[inline]
fn write_content(out: &mut Vec<u8>, part: &Decoded, keeps_spaces: bool) -> bool {
    match &part.content {
        Content::Null => out.extend(b"null"),
        // klane wrote this JSON itself.
        Content::Json(json) if part.payload.is_some() => out.extend_from_slice(json.as_bytes()),
        Content::Json(json) if keeps_spaces && fits_a_line(json) => out.extend_from_slice(json.as_bytes()),
        Content::Json(json) => {
            let start = out.len();
            minify(json, out);
            let is_written_as_json = matches!(part.format, Format::Json | Format::ConnectJson);
            return !is_written_as_json || out[start..] == *json.as_bytes() && !json.contains('\\');
        }
        Content::Text(text) => write_string(text, out),
        Content::Bytes(bytes) => write_base64(bytes, out),
    }
    true
}

/// Whether it has no space at its ends, and nothing that a terminal would act on.
#[inline]
fn fits_a_line(json: &str) -> bool {
    !json.starts_with(' ') && !json.ends_with(' ') && !has_invisible(json)
}

fn write_base64(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend(BASE64_STANDARD.encode(bytes).as_bytes());
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Header, Record, Timestamp, TimestampKind};
    use crate::payload::{FormatChoice, Formats};

    fn record(value: Option<&[u8]>) -> Record {
        let value = value.map(<[u8]>::to_vec);
        Record {
            topic: "orders".into(),
            partition: 0,
            offset: 7,
            timestamp: None,
            key: None,
            value,
            headers: vec![],
            masked: None,
        }
    }

    fn line(record: &Record, value: FormatChoice) -> String {
        let mut out = Vec::new();
        write_record_json(&mut out, &record.view(), &Decoder::new(Formats { value, ..Formats::default() }));
        serde_json::from_slice::<serde_json::Value>(&out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_record_is_one_line_with_its_digits_intact() {
        let record = Record {
            timestamp: Some(Timestamp { millis: 1_700_000_000_000, kind: TimestampKind::Create }),
            key: Some("o-7".into()),
            headers: vec![Header { name: "trace".into(), value: Some("ab12".into()) }],
            ..record(Some(b"{\"id\": [9007199254740993, 123456789012345678901234567890, 1.10]}"))
        };
        let expected = concat!(
            r#"{"topic":"orders","partition":0,"offset":7,"timestamp":1700000000000,"key":"o-7","key_format":"text","#,
            r#""value":{"id": [9007199254740993, 123456789012345678901234567890, 1.10]},"value_format":"json","#,
            r#""headers":[{"name":"trace","value":"ab12","format":"text"}]}"#
        );
        assert_eq!(line(&record, FormatChoice::Auto), expected);
    }

    #[test]
    fn each_kind_of_value_is_told_apart() {
        for (value, expected) in [
            (None, r#""timestamp":null,"key":null,"key_format":"null","value":null,"value_format":"null""#),
            (Some(&b""[..]), r#""value":"","value_format":"text""#),
            (Some(b"null"), r#""value":"null","value_format":"text""#),
            (Some(b"\xFF\xFE\x00\x80"), r#""value":"//4AgA==","value_format":"base64""#),
            (Some("\x1b[0m\"\\\n\u{9b}\u{202e}".as_bytes()), r#""value":"\u001b[0m\"\\\n\u009b\u202e""#),
        ] {
            let line = line(&record(value), FormatChoice::Auto);
            assert!(line.contains(expected), "{line}");
        }
    }

    #[test]
    fn odd_headers_and_failed_decodes_lose_nothing() {
        let headers = vec![Header { name: vec![0xFF], value: None }, Header { name: vec![], value: Some(vec![0xFF]) }];
        let line = line(&Record { headers, ..record(Some(b"{")) }, FormatChoice::Json);
        let expected = concat!(
            r#""value":"{","value_format":"text","headers":[{"name":"/w==","name_format":"base64","value":null,"#,
            r#""format":"null"},{"name":"","value":"/w==","format":"base64"}],"#,
            r#""decode_error":"value: not JSON: unexpected end at byte 1"}"#
        );
        assert!(line.ends_with(expected), "{line}");
    }
}
