//! Detection, and what the decoders' tests share.

pub mod debezium;
mod excerpts;
mod formats;
pub mod generated;
mod internal;

use std::io::Write;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::model::{Header, Record};

pub fn record(value: impl AsRef<[u8]>) -> Record {
    let topic = "t".into();
    let value = Some(value.as_ref().to_vec());
    Record { topic, partition: 0, offset: 7, timestamp: None, key: None, value, headers: vec![], masked: None }
}

pub fn header(name: &str, value: impl AsRef<[u8]>) -> Header {
    Header { name: name.into(), value: Some(value.as_ref().to_vec()) }
}

pub fn framed(id: u8, payload: &[u8]) -> Vec<u8> {
    [&[0, 0, 0, 0, id], payload].concat()
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// With a few bytes changed, added or taken out.
pub fn damaged(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let byte = [0, 1, 0x7F, 0x80, 0xFF, random.u8(..), random.u8(..)][random.usize(..7)];
        bytes.splice(at..bytes.len().min(at + random.usize(..2)), random.bool().then_some(byte));
    }
    bytes
}

/// With what JSON must escape, and what is wider than a byte.
pub fn awkward_text(random: &mut Rng) -> String {
    let odd: Vec<char> = "\"\\\n\0\x1b\x7f ,;'=é東😀\u{202e}".chars().collect();
    let character =
        |random: &mut Rng| if random.u8(..6) == 0 { odd[random.usize(..odd.len())] } else { random.alphanumeric() };
    (0..random.usize(..24)).map(|_| character(random)).collect()
}

/// Of any length, so that every size of varint comes up.
pub fn any_integer(random: &mut Rng) -> i64 {
    random.i64(..) >> random.u32(..64)
}

/// Id 1 and the chosen schema are Avro, 2 and any GUID Protobuf, and 3 a JSON Schema. 4 is on its way.
pub struct Known;

impl SchemaSource for Known {
    fn schema(&self, key: &SchemaKey, _: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        let fields = json!([{"name": "email", "type": "string"}, {"name": "n", "type": "long"}]);
        let proto =
            "syntax = 'proto3'; message A { string email = 1; } message B { int32 b = 1; message C { bool c = 1; } }";
        Ok(Arc::new(match key {
            SchemaKey::Framed { id: 1, .. } | SchemaKey::Chosen(_) => {
                Schema::avro(&json!({"type": "record", "name": "R", "fields": fields}), &[]).unwrap()
            }
            SchemaKey::Framed { id: 2, .. } | SchemaKey::Guid(_) => {
                Schema::protobuf(&[ProtoFile::new("a.proto", proto)], 1).unwrap()
            }
            SchemaKey::Framed { id: 3, .. } => Schema::json(None),
            SchemaKey::Framed { id: 4, .. } => return Err(SchemaMissing::Pending),
            SchemaKey::Framed { .. } | SchemaKey::AvroFingerprint(_) | SchemaKey::Other { .. } => {
                return Err(SchemaMissing::Missing);
            }
        }))
    }

    fn label(&self, key: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        Some(SchemaLabel { subject: Some("t-value".into()), version: Some(5), ..SchemaLabel::of(key) }.into())
    }

    fn identity(&self) -> &str {
        "known"
    }
}

/// Gives one schema for every key.
pub struct One(pub Arc<Schema>);

impl SchemaSource for One {
    fn schema(&self, _: &SchemaKey, _: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        Ok(self.0.clone())
    }

    fn label(&self, _: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        None
    }

    fn identity(&self) -> &str {
        "one"
    }
}

pub fn decoder(choice: &str, mask: Option<Mask>) -> Decoder {
    Decoder::for_topic("t", Formats { value: choice.parse().unwrap(), ..Formats::default() }, Arc::new(Known), mask)
}

/// The format and the content, or the error.
fn told(decoded: Decoded) -> String {
    match (decoded.error, decoded.content) {
        (Some(error), _) => error,
        (_, Content::Json(text) | Content::Text(text)) => format!("{} {text}", decoded.format.name()),
        _ => decoded.format.name().into(),
    }
}

fn read(choice: &str, value: impl AsRef<[u8]>) -> String {
    told(decoder(choice, None).value(&record(value).view()))
}

#[test]
fn only_objects_and_arrays_are_guessed_to_be_json() {
    assert_eq!([read("auto", "{}"), read("auto", "\u{feff}{\"a\":1}")], ["json {}", "json {\"a\":1}"]);
    for text in ["", "7", "null", "\"a\"", "{\"a\":", "{\"a\":}", "[INFO] up", "{} {}"] {
        assert_eq!(read("auto", text), format!("text {text}"));
    }
    assert_eq!(read("auto", b"[\"\xFF\"]"), "base64");
}

#[test]
fn a_chosen_format_is_used_or_fails_with_a_position() {
    assert_eq!([read("JSON", "7"), read("text", "{}"), read("base64", "{}")], ["json 7", "text {}", "base64"]);
    assert_eq!(read("json", "[1,]"), "not JSON: expected a value at byte 3");
    assert_eq!(read("text", b"ab\xFF"), "not UTF-8 at byte 2");
    assert_eq!(read("int32", [0xFF; 4]), "int32 -1");
    assert_eq!(read("int64", [0; 4]), "not int64: it has 4 bytes, not 8");
    assert_eq!(read("uuid", [0xAB; 16]), "uuid abababab-abab-abab-abab-abababababab");
    assert_eq!(read("avro", framed(2, b"\0")), "schema id 2: the schema is Protobuf");
}

#[test]
fn a_frame_names_the_schema() {
    assert_eq!(read("auto", framed(1, b"\x02a\x01")), r#"avro {"email":"a","n":-1}"#);
    assert_eq!(read("auto", framed(3, br#"{"a":1}"#)), r#"json {"a":1}"#);
    assert_eq!(read("auto", framed(1, b"\x02a\x01!")), "schema id 1: not Avro: bytes are left over at byte 8");
    assert!(read("auto", framed(9, b"x")).starts_with("schema id 9: the registry has no such schema"));
    assert!(decoder("auto", None).value(&record(framed(4, b"x")).view()).pending);

    let mut line = Vec::new();
    write_record_json(&mut line, &record(framed(3, b"{}")).view(), &decoder("auto", None));
    assert!(String::from_utf8(line).unwrap().contains(r#""value_schema":{"id":3,"subject":"t-value","version":5}"#));
}

#[test]
fn with_no_registry_framed_json_is_read_and_the_rest_says_what_is_missing() {
    let read = |payload: &[u8]| told(Decoder::default().value(&record(framed(1, payload)).view()));
    assert_eq!(read(br#"{"a":1}"#), r#"json {"a":1}"#);
    assert!(read(b"\x02a\x01").contains("--registry"));
}

#[test]
fn message_indexes_pick_the_message() {
    for (payload, expected) in [
        (&b"\x00\x0A\x01a"[..], r#"protobuf {"email":"a"}"#),
        (b"\x02\x00\x0A\x01a", r#"protobuf {"email":"a"}"#),
        (b"\x02\x02\x08\x07", r#"protobuf {"b":7}"#),
        (b"\x04\x02\x00\x08\x01", r#"protobuf {"c":true}"#),
        (b"\x02\x08\x08\x01", "schema id 2: not Protobuf: the schema has no message at the indexes at byte 5"),
        (b"\xFE\xFF\x03", "schema id 2: not Protobuf: the message indexes are malformed at byte 5"),
    ] {
        assert_eq!(read("auto", framed(2, payload)), expected);
    }
}

#[test]
fn a_header_names_the_schema_too() {
    let read = |id: &[u8], value: &[u8]| {
        let record = Record { headers: vec![header("__value_schema_id", id)], ..record(value) };
        told(decoder("auto", None).value(&record.view()))
    };
    assert_eq!(read(&[&[1][..], &[9; 16], &[2, 2]].concat(), b"\x08\x07"), r#"protobuf {"b":7}"#);
    assert_eq!(read(&framed(1, b""), b"\x02a\x02"), r#"avro {"email":"a","n":1}"#);
}

#[test]
fn other_registries_frames_are_named_and_yield_to_a_chosen_schema() {
    let apicurio = [&[0; 8][..], b"\x05\x02a\x02"].concat();
    let glue = [&[3, 0][..], &[0x44; 8], &[0x88; 8], b"\x02a\x02"].concat();
    assert!(read("auto", &apicurio).starts_with("Apicurio id 5"));
    assert!(read("auto", &glue).starts_with("AWS Glue schema 44444444-"));
    for bytes in [apicurio, glue, framed(9, b"\x02a\x02"), b"\x02a\x02".to_vec()] {
        assert_eq!(read("id:1", bytes), r#"avro {"email":"a","n":1}"#);
    }
}

#[test]
fn a_binary_key_gets_suggestions_and_is_not_taken_for_a_frame() {
    let decoder = decoder("auto", None);
    for number in [42, 1_790_000_000_000_i64] {
        let keyed = Record { key: Some(number.to_be_bytes().into()), ..record("") };
        assert_eq!(told(decoder.key(&keyed.view())), "base64");
        let expected = FormatSuggestion { choice: FormatChoice::Int64, reads_as: number.to_string() };
        assert_eq!(decoder.suggestions(Side::Key, &keyed.view()), [expected]);
    }
    assert_eq!(decoder.header_suggestions(b"n", Some(&[0, 0, 1, 0]))[0].reads_as, "256");
    assert!(decoder.header_suggestions(b"n", Some(b"text")).is_empty());
}

#[test]
fn every_decoder_says_why_it_refuses() {
    let attempts = decoder("auto", None).attempts(Side::Value, &record([0, 0, 0, 42]).view());
    let outcome = |choice| attempts.iter().find(|it| it.choice == choice).unwrap().outcome.clone().map(told);
    assert_eq!(outcome(FormatChoice::Int32), Ok("int32 42".into()));
    assert_eq!(outcome(FormatChoice::Msgpack), Err("not MessagePack: bytes are left over at byte 1".into()));
}

#[test]
fn gzip_is_opened_once_and_a_bomb_is_refused() {
    assert_eq!(read("auto", gzipped(&framed(1, b"\0\0"))), r#"avro {"email":"","n":0}"#);
    assert_eq!(read("auto", gzipped(&gzipped(b"{}"))), "base64");
    assert_eq!(read("base64", gzipped(b"{}")), "base64");
    // Each member states its own size alone, so this one has to be found out by inflating.
    let bomb = gzipped(&[0; 1_000_000]).repeat(500);
    assert_eq!(read("auto", bomb), "not gzip: it inflates to more than 32 MB");
    let mut broken = gzipped(b"some text");
    broken[12] ^= 0xFF;
    assert!(read("auto", broken).starts_with("not gzip: it is damaged"));
}

#[test]
fn the_fingerprint_follows_the_settings() {
    let prints = ["auto", "auto", "json", "id:1"].map(|choice| decoder(choice, None).fingerprint());
    assert_eq!(prints[0], prints[1]);
    assert!(prints[0] != prints[2] && prints[0] != prints[3] && prints[0] != Decoder::default().fingerprint());
}

#[test]
fn damaged_bytes_give_valid_json_or_a_reason_and_the_shortcut_for_scans_agrees() {
    let whole = [
        framed(1, b"\x06abc\x80\x01"),
        framed(2, b"\x00\x0A\x01a\x12\x02\x08\x01\x1B\x08\x01\x1C"),
        framed(3, br#"{"a":[1]}"#),
        gzipped(b"[1,2]"),
        b"\x82\xA1a\x92\x01\xCB12345678\xA1b\xD6\xFF1234".to_vec(),
        br#"{"a":"b"}"#.to_vec(),
    ];
    let mut random = Rng::with_seed(1);
    let decoder = decoder("auto", None);
    let mut decoded_count = 0;
    for bytes in whole.iter().cycle().take(6000) {
        let record = record(damaged(&mut random, bytes));
        for attempt in decoder.attempts(Side::Value, &record.view()) {
            if let Ok(Decoded { content: Content::Json(text), .. }) = attempt.outcome {
                assert_eq!(json::validate(&text), Ok(()), "{}: {record:?}", attempt.choice);
                decoded_count += 1;
            }
        }
        let decoded = decoder.value(&record.view());
        if decoder.verbatim(Side::Value, &record.view()).is_some() {
            assert!(matches!(decoded.format, Format::Json | Format::Text | Format::Base64) && decoded.error.is_none());
        }
        if decoded.error.is_some() {
            let (Content::Bytes(_) | Content::Text(_)) = decoded.content else {
                panic!("the bytes are lost: {record:?}")
            };
        }
    }
    assert!(decoded_count > 2000, "{decoded_count}");
}
