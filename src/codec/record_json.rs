//! A record as the one-line JSON object that scripts read.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::json::{minify, write_string};
use super::{Content, Decoded, Decoder, SchemaLabel, Side};
use crate::model::{RecordRef, StandIn};

/// Appends the record's object, with no line end.
pub fn write_record_json(out: &mut Vec<u8>, record: &RecordRef, decoder: &Decoder) {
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
    write_part(out, b",\"key\":", b",\"key_format\":\"", &key);
    write_origin(out, Side::Key, &key, decoder);
    write_part(out, b",\"value\":", b",\"value_format\":\"", &value);
    write_origin(out, Side::Value, &value, decoder);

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
        write_part(out, b",\"value\":", b",\"format\":\"", &header);
        out.push(b'}');
        errors.extend(header.error.map(|error| format!("header {}: {error}", String::from_utf8_lossy(name))));
    }
    out.push(b']');

    if let Some(StandIn::Masked(_)) = record.stand_in {
        out.extend(b",\"masked\":true");
    }
    if !errors.is_empty() {
        out.extend(b",\"decode_error\":");
        write_string(&errors.join("; "), out);
    }
    out.push(b'}');
}

fn write_part(out: &mut Vec<u8>, before_content: &[u8], before_format: &[u8], part: &Decoded) {
    out.extend(before_content);
    match &part.content {
        Content::Null => out.extend(b"null"),
        Content::Json(json) => minify(json, out),
        Content::Text(text) => write_string(text, out),
        Content::Bytes(bytes) => write_base64(bytes, out),
    }
    out.extend(before_format);
    out.extend(part.format.name().as_bytes());
    out.push(b'"');
}

fn write_origin(out: &mut Vec<u8>, side: Side, part: &Decoded, decoder: &Decoder) {
    let field =
        |out: &mut Vec<u8>, ending: &str| out.extend([",\"", side.name(), ending].into_iter().flat_map(str::bytes));
    if let Some(tag) = part.schema {
        field(out, "_schema\":");
        // A schema that could not be had must not cost a second wait for its name.
        let label = if part.error.is_some() {
            SchemaLabel::of(&decoder.shelf.key(side, tag)).into()
        } else {
            decoder.label(side, tag)
        };
        minify(&serde_json::to_string(&*label).unwrap_or_else(|_| "null".into()), out);
    }
    if part.gzip {
        field(out, "_compression\":\"gzip\"");
    }
}

fn write_base64(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend(BASE64_STANDARD.encode(bytes).as_bytes());
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::{FormatChoice, Formats};
    use crate::model::{Header, Record, Timestamp, TimestampKind};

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
            stand_in: None,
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
            ..record(Some(b"{\n \"id\": [9007199254740993, 123456789012345678901234567890, 1.10]\n}"))
        };
        let expected = concat!(
            r#"{"topic":"orders","partition":0,"offset":7,"timestamp":1700000000000,"key":"o-7","key_format":"text","#,
            r#""value":{"id":[9007199254740993,123456789012345678901234567890,1.10]},"value_format":"json","#,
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
