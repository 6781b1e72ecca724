//! What producers write.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{run, run_on_text};
use crate::model::Record;
use crate::model::dead_letter::DeadLetter;
use crate::payload::encode::{Encoder, Framing};
use crate::payload::tests::{Known, decoder, framed, gzipped, header, record};
use crate::payload::*;

const PROTO: &str = r#"syntax = "proto3";
import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/any.proto";
import "google/protobuf/struct.proto"; import "google/protobuf/wrappers.proto";
message M {
  string a = 1; repeated sint64 b = 2; map<int32, M> c = 3; oneof d { M e = 4; fixed32 f = 5; } E g = 6; bytes h = 7;
  google.protobuf.Timestamp i = 8; google.protobuf.Duration j = 9; google.protobuf.Value k = 10;
  google.protobuf.Any l = 11; google.protobuf.DoubleValue m = 12;
  enum E { ZERO = 0; ONE = 1; }
}"#;
const PROTO_VALUE: &str = r#"{"a":"é","b":[1,-2],"c":{"1":{"f":7}},"e":{"g":"ONE"},"h":"AQI=",
    "i":"2024-05-01T00:00:00.5Z","j":"1.5s","k":{"x":[1,null]},"m":1.5}"#;
/// The first branch of a union, then one of each other kind.
const AVRO_VALUES: [&[u8]; 3] = [
    b"\x00",
    b"\x02\x02\x02k\x02\x00\x00\x02\x04\x01\x02\x02\x02\x02\x02\x02\x020123456789ab\x00\x00\x00\x00",
    b"\x04\x02a",
];

fn avro() -> Value {
    let logical = |base, kind| json!({"type": base, "logicalType": kind, "precision": 9, "scale": 2});
    let types = [
        json!({"type": "map", "values": {"type": "array", "items": "null"}}),
        json!({"type": "enum", "name": "E", "symbols": ["A", "B"]}),
        logical("bytes", "decimal"),
        logical("int", "date"),
        logical("int", "time-millis"),
        logical("long", "time-micros"),
        logical("long", "timestamp-millis"),
        logical("long", "local-timestamp-nanos"),
        json!(["null", {"type": "fixed", "name": "F", "size": 12, "logicalType": "duration"}, "R"]),
        json!("float"),
    ];
    let fields: Vec<_> = types.iter().zip('a'..).map(|(kind, name)| json!({"name": name, "type": kind})).collect();
    json!(["null", {"type": "record", "name": "R", "fields": fields}, "string"])
}

fn protobuf(source: &str) -> Result<Schema, String> {
    Schema::protobuf(&[ProtoFile::new("m.proto", source)], 1)
}

/// Gives one schema for every id.
struct Only(Arc<Schema>);

impl SchemaSource for Only {
    fn schema(&self, _: &SchemaKey, _: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        Ok(self.0.clone())
    }

    fn label(&self, _: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        None
    }

    fn identity(&self) -> &str {
        "only"
    }
}

fn with_schema(schema: Schema) -> (Option<Encoder>, Decoder) {
    let schema = Arc::new(schema);
    let encoder = Encoder::new(schema.clone(), None).ok();
    (encoder, Decoder::for_topic("t", Formats::default(), Arc::new(Only(schema)), None))
}

/// Whatever the bytes, the record is one line of valid JSON. Gives its value, if that was decoded to JSON.
fn decoded(decoder: &Decoder, record: &Record) -> Option<String> {
    let mut line = Vec::new();
    write_record_json(&mut line, &record.view(), decoder);
    assert!(serde_json::from_slice::<&RawValue>(&line).is_ok() && !line.contains(&b'\n'), "{}", line.escape_ascii());
    if let Content::Json(text) = decoder.value(&record.view()).content { Some(text.into_owned()) } else { None }
}

/// Whatever is printed without its bytes must be encoded to those bytes. Gives `false` if they do not decode.
fn go_round(decoder: &Decoder, encoder: &Encoder, payload: &[u8]) -> bool {
    let record = record(framed(1, payload));
    let Some(json) = decoded(decoder, &record) else { return false };
    let detail = decoder.detail(Side::Value, &record.view(), &decoder.value(&record.view()));
    let again = encoder.encode(&json, &detail.types, Framing::Id(1));
    assert!(!detail.is_exact || again.as_ref().ok() == record.value.as_ref(), "{json}: {again:?}, not {payload:?}");
    true
}

fn fuzz_values(schema: Schema, samples: impl FnOnce(&Encoder) -> Vec<Vec<u8>>) {
    let (Some(encoder), decoder) = with_schema(schema) else { panic!("no encoder") };
    run(&samples(&encoder), |bytes| {
        let _ = str::from_utf8(bytes).map(|text| encoder.encode(text, &[], Framing::Id(1)));
        go_round(&decoder, &encoder, bytes)
    });
}

#[test]
fn avro_values() {
    fuzz_values(Schema::avro(&avro(), &[]).unwrap(), |_| AVRO_VALUES.map(Vec::from).into());
}

#[test]
fn protobuf_values() {
    let sample = |encoder: &Encoder| encoder.encode(PROTO_VALUE, &[], Framing::Id(1)).unwrap().split_off(5);
    fuzz_values(protobuf(PROTO).unwrap(), |encoder| {
        vec![sample(encoder), b"\0\x5A\x08\x0A\x02/M\x12\x02\x0A\0".into()]
    });
}

#[test]
fn schemas() {
    let small = "syntax = 'proto2'; message M { required int32 a = 1 [default = 3]; repeated M b = 2; }";
    run_on_text(&[&avro().to_string(), small], |text| {
        let schema = serde_json::from_str(text).map_or_else(|_| protobuf(text), |root| Schema::avro(&root, &[]));
        let Ok((encoder, decoder)) = schema.map(with_schema) else { return false };
        for value in AVRO_VALUES.into_iter().chain([&b"\0\x08\x01\x12\x02\x08\x02"[..]]) {
            encoder.as_ref().map(|encoder| go_round(&decoder, encoder, value));
        }
        true
    });
}

#[test]
fn frames_and_formats_with_no_schema() {
    let samples = [
        framed(1, b"\x06abc\x80\x01"),
        framed(2, b"\x04\x02\x00\x08\x01\x1B\x08\x01\x1C"),
        framed(3, br#"{"a":[1]}"#),
        gzipped(b"[1,2]"),
        b"\x83\xA1a\x92\x01\xCB12345678\xA1b\xD6\xFF1234\x01\xC7\x0C\xFF\0\0\0\x01\0\0\0\0\0\0\0\x01".to_vec(),
    ];
    let decoder = decoder("auto", None);
    run(&samples, |bytes| {
        let (id, rest) = bytes.split_at(bytes.len() / 2);
        let names = ["__value_schema_id", "kafka_dlt-original-offset", "kafka_dlt-exception-stacktrace"];
        let headed = Record { key: Some(id.into()), headers: names.map(|it| header(it, id)).into(), ..record(rest) };
        let _ = (decoded(&decoder, &headed), DeadLetter::read(&headed.view()).map(|letter| letter.in_short()));
        let record = record(bytes);
        for attempt in decoder.attempts(Side::Value, &record.view()) {
            if let Ok(Decoded { content: Content::Json(text), .. }) = attempt.outcome {
                assert_eq!(json::validate(&text), Ok(()), "{}", attempt.choice);
            }
        }
        decoded(&decoder, &record).is_some()
    });
}

#[test]
fn consumer_offsets() {
    let decoder = Decoder::for_topic("__consumer_offsets", Formats::default(), Arc::new(Known), None);
    // The key's length, the key and the value.
    let commit = [&b"\x0C\0\x01\0\x01g\0\x01t\0\0\0\x02\0\x03"[..], &[0; 22]].concat();
    let assignment = b"\0\0\0\x15\0\0\0\0\0\x01\0\x01t\0\0\0\x01\0\0\0\x02\xFF\xFF\xFF\xFF";
    let group = b"\x05\0\x02\0\x01g\0\0\0\x08consumer\0\0\0\x01\0\x01r\0\x01m\0\0\0\x01\0\x01m\0\x01c\0\x01h";
    let group = [&group[..], &[0; 8], assignment].concat();
    let target = [&b"\x08\0\x07\0\x01g\0\x01m\0\0\x02"[..], &[9; 16], b"\x02\0\0\0\x01\0\0"].concat();
    run(&[commit, group, target], |bytes| {
        let parts = bytes.split_first().and_then(|(&length, rest)| rest.split_at_checked(length.into()));
        let Some((key, value)) = parts else { return false };
        let record = Record { topic: "__consumer_offsets".into(), key: Some(key.into()), ..record(value) };
        decoded(&decoder, &record).is_some()
    });
}

#[test]
fn json_documents() {
    run_on_text(&[r#" {"a": [1, -2.5e+3, true, null, {}], "b\u00e9\ud83d\ude00\n": {"c": "é"}} "#], |text| {
        let is_valid = json::validate(text).is_ok();
        // Only the walker has a limit on depth.
        let is_shallow = text.matches(['[', '{']).count() < 500;
        assert!(!is_shallow || is_valid == serde_json::from_str::<&RawValue>(text).is_ok());
        json::Tokens::new(text).map_while(Result::ok).for_each(|token| drop(token.text()));
        if is_valid {
            let [mut direct, mut round] = [Vec::new(), Vec::new()];
            json::minify(text, &mut direct);
            json::minify(&json::indent(text), &mut round);
            assert_eq!(direct, round);
        }
        is_valid
    });
}
