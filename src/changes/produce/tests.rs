//! From a record through its exported line to the bytes that `produce` would send, between stub registries.

use std::io::Cursor;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::input::{self, DraftRecord};
use super::matching::SchemaMatches;
use super::parts::Parts;
use super::router::translate;
use super::{InputFormat, ProduceOptions};
use crate::config::CliOverrides;
use crate::model::{Problem, Record};
use crate::payload::json::indent;
use crate::payload::registry::tests::stub::Stub;
use crate::payload::tests::{damaged, generated, gzipped, header, record};
use crate::payload::{Definitions, Formats, write_draft_json, write_export_json};
use crate::records::Decoders;

/// Decoders for a cluster whose registry has these replies as the versions of `t-value`, with ids from `first_id`.
pub(super) fn cluster(first_id: usize, schemas: &[Value]) -> Arc<Decoders> {
    let schemas = schemas.to_vec();
    let stub = Stub::start(move |request| {
        let path: Vec<&str> = request.path.split('?').next().unwrap().split('/').collect();
        let place = match path[1..] {
            ["subjects", "t-value", "versions"] => return (200, json!(Vec::from_iter(1..=schemas.len())).to_string()),
            ["subjects", "t-value", "versions", "latest"] => schemas.len().checked_sub(1),
            ["subjects", "t-value", "versions", version] => version.parse().ok().map(|it: usize| it - 1),
            ["schemas", "ids", id] => id.parse::<usize>().unwrap().checked_sub(first_id),
            _ => None,
        };
        let Some((place, mut reply)) = place.and_then(|place| Some((place, schemas.get(place)?.clone()))) else {
            return (404, json!({"error_code": 40403}).to_string());
        };
        (reply["id"], reply["subject"], reply["version"]) =
            (json!(first_id + place), json!("t-value"), json!(place + 1));
        (200, reply.to_string())
    });
    configured(&format!("registry = '{}'", stub.url))
}

pub(super) fn configured(settings: &str) -> Arc<Decoders> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.toml");
    std::fs::write(&path, format!("[clusters.a]\nbootstrap = 'a:1'\n{settings}")).unwrap();
    let choices =
        CliOverrides { config_file: Some(path), data_dir: Some(folder.path().into()), ..CliOverrides::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    Arc::new(Decoders::new(&choices.resolve().unwrap(), Arc::default(), runtime.handle()).unwrap())
}

pub(super) fn avro(schema: Value) -> Value {
    json!({"schema": schema.to_string()})
}

fn one_field(name: &str, kind: Value) -> Value {
    json!({"type": "record", "name": name, "fields": [{"name": "id", "type": kind}]})
}

pub(super) fn framed(id: usize, payload: &[u8]) -> Vec<u8> {
    [&[0][..], &(id as u32).to_be_bytes(), payload].concat()
}

fn formats(word: &str) -> Formats {
    Formats { value: word.parse().unwrap(), ..Formats::default() }
}

fn exported(from: &Decoders, format: &str, records: &[Record]) -> String {
    let decoder = from.for_writing("t", &formats(format));
    let definitions = Definitions::default();
    let mut lines = Vec::new();
    for (record, offset) in records.iter().zip(0..) {
        write_export_json(&mut lines, &Record { offset, ..record.clone() }.view(), &decoder, &definitions);
        lines.push(b'\n');
    }
    String::from_utf8(lines).unwrap()
}

fn produced_as(
    to: &Arc<Decoders>,
    layout: InputFormat,
    format: &str,
    input: &str,
) -> Result<Vec<DraftRecord>, Problem> {
    let produce = ProduceOptions::new("t", std::io::empty(), layout);
    let mut drafts = Vec::new();
    let mut parts = Parts::new(to.clone(), "t", &formats(format), SchemaMatches::new(to.store().clone(), "t", false));
    input::read(Box::new(Cursor::new(input.to_owned())), &produce, &mut parts, &std::env::temp_dir(), &mut |draft| {
        drafts.push(draft);
        Ok(())
    })?;
    super::plan_registrations(&mut parts.matches, false, &mut Vec::new())?;
    drafts.into_iter().map(|draft| translate(draft, &parts.matches.targets)).collect()
}

fn value_of(to: &Arc<Decoders>, input: &str) -> Result<Vec<u8>, Problem> {
    produced_as(to, InputFormat::Auto, "auto", input).map(|mut drafts| drafts.remove(0).value.unwrap())
}

fn goes_round(generate: fn(&mut Rng) -> generated::Generated, count: usize) {
    let mut random = Rng::with_seed(14);
    let all: Vec<_> = (0..count).map(|_| generate(&mut random)).collect();
    let mut replies: Vec<_> = all.iter().map(|it| json!({"schema": it.schema, "schemaType": it.kind})).collect();
    let from = cluster(1, &replies);
    // The same ids mean other schemas there.
    replies.rotate_right(1);
    let to = cluster(1, &replies);
    let new_id = |id: usize| id % count + 1;
    let samples: Vec<_> = all.iter().zip(1..).flat_map(|(it, id)| it.samples.iter().map(move |it| (id, it))).collect();

    // Damage gives the spellings that no library writes, and records that do not decode.
    let mut payloads: Vec<_> = samples.iter().map(|(id, sample)| (*id, sample.payload.clone())).collect();
    payloads.extend(
        samples.iter().cycle().take(samples.len() * 8).map(|(id, it)| (*id, damaged(&mut random, &it.payload))),
    );
    let records: Vec<_> = payloads.iter().map(|(id, payload)| record(framed(*id, payload))).collect();
    let lines = exported(&from, "auto", &records);
    let copies = produced_as(&to, InputFormat::Auto, "auto", &lines).unwrap();
    assert_eq!(copies.len(), payloads.len());
    for (((id, payload), copy), line) in payloads.iter().zip(copies).zip(lines.lines()) {
        assert_eq!(copy.value, Some(framed(new_id(*id), payload)), "{line}");
    }

    let sound: Vec<_> = lines.lines().take(samples.len()).collect();
    let encoded = sound.iter().filter(|line| !line.contains("value_bytes")).count();
    assert!(encoded * 3 > samples.len() * 2, "only {encoded} of {} lines need no bytes", samples.len());
    let edited = sound.join("\n").replace(r#""value":{"mark":1"#, r#""value":{"mark":2"#);
    for ((id, sample), copy) in samples.iter().zip(produced_as(&to, InputFormat::Auto, "auto", &edited).unwrap()) {
        (sample.check_edited)(copy.value.unwrap().strip_prefix(&framed(new_id(*id), &[])[..]).unwrap());
    }
}

#[test]
fn generated_avro_goes_round_between_registries_and_an_edit_changes_nothing_else() {
    goes_round(generated::avro, 150);
}

#[test]
fn generated_protobuf_goes_round_between_registries_and_an_edit_changes_nothing_else() {
    goes_round(generated::protobuf, 40);
}

#[test]
fn keys_and_values_of_every_other_format_go_round_byte_for_byte() {
    let plain = configured("");
    let samples: [&[u8]; 13] = [
        br#"{"id": 0}"#,
        b"{\n  \"id\": 1.10\n}\n",
        b" [1] ",
        b"\xEF\xBB\xBF{}",
        "{\"a\":\"\\u00e9\u{202e}\\ud800\"}".as_bytes(),
        b"\0\0\0\0\x07{\"a\": 1}",
        b"\0\0\0\0\x07\x02",
        b"\x82\xA1a\xCC\x01\x01\xC4\x01a",
        &gzipped(b"{ }"),
        &gzipped(b"text"),
        b"\x10\x01\x08\x01",
        b"null",
        b"",
    ];
    let records = samples.map(|bytes| Record { key: Some(bytes.into()), ..record(bytes) });
    for format in ["auto", "json", "text", "protobuf-raw", "msgpack", "int32", "base64"] {
        let lines = exported(&plain, format, &records);
        let copies = produced_as(&plain, InputFormat::Auto, "auto", &lines).unwrap();
        let copies: Vec<_> = copies.into_iter().map(|draft| (draft.key, draft.value)).collect();
        assert_eq!(copies, samples.map(|bytes| (Some(bytes.to_vec()), Some(bytes.to_vec()))), "{lines}");
    }
    // As after jq, or an editor.
    let mut draft = Vec::new();
    write_draft_json(&mut draft, &records[0].view(), &plain.for_writing("t", &Formats::default()));
    let draft = indent(str::from_utf8(&draft).unwrap());
    let read = |draft: &str| produced_as(&plain, InputFormat::Record, "auto", draft).unwrap().remove(0);
    assert_eq!([read(&draft).key.unwrap(), read(&draft).value.unwrap()], [samples[0]; 2]);
    assert_eq!(read(&draft.replace(r#""json""#, r#""JSON""#)).key.unwrap(), samples[0]);
    assert_eq!(read(&draft.replace(r#""id": 0"#, r#""id": 5"#)).key.unwrap(), br#"{"id":5}"#);
}

#[test]
fn a_branch_is_printed_kept_and_never_guessed() {
    let event = json!([one_field("OrderPaid", json!("long")), one_field("OrderCancelled", json!("long"))]);
    let at = json!(["null", "string", {"type": "long", "logicalType": "timestamp-millis"}]);
    let schemas = [json!({"type": "array", "items": event}), one_field("At", at), one_field("Event", event)];
    let both = cluster(1, &schemas.map(avro));
    let line = |id, payload: &[u8]| exported(&both, "auto", &[record(framed(id, payload))]);

    let cancelled = line(3, b"\x02\x0E");
    assert!(cancelled.contains(r#""value":{"id":{"id":7}},"#), "{cancelled}");
    assert!(cancelled.contains(r#""value_types":{"/id":"OrderCancelled"},"headers""#), "{cancelled}");
    assert_eq!(value_of(&both, &cancelled.replace(":7}", ":8}")), Ok(framed(3, b"\x02\x10")));
    let unsaid = value_of(&both, r#"{"id":{"id":7}}"#).unwrap_err();
    assert!(unsaid.cause.contains("could be OrderPaid or OrderCancelled"), "{unsaid}");
    assert_eq!(value_of(&both, r#"{"id":{"OrderCancelled":{"id":7}}}"#), Ok(framed(3, b"\x02\x0E")));

    let stamped = line(2, b"\x04\x02");
    assert_eq!(value_of(&both, &stamped.replace("00.001Z", "00.002Z")), Ok(framed(2, b"\x04\x04")));
    assert_eq!(value_of(&both, &stamped.replace(r#""1970-01-01T00:00:00.001Z""#, "null")), Ok(framed(2, b"\0")));
    assert!(value_of(&both, &stamped.replace("1970-01-01T", "at ")).unwrap_err().cause.contains("timestamp-millis"));

    let list = line(1, b"\x04\x00\x02\x02\x04\x00");
    assert_eq!(
        value_of(&both, &list.replace(r#"{"id":2}"#, r#"{"id":3}"#)),
        Ok(framed(1, b"\x04\x00\x02\x02\x06\x00"))
    );
    assert!(value_of(&both, &list.replace(r#"[{"id":1},"#, "[")).unwrap_err().cause.contains("may have moved"));
}

#[test]
fn a_schema_is_matched_by_content_in_every_format_and_framing() {
    let payment = one_field("Payment", json!("long"));
    let refund = one_field("Refund", json!("long"));
    let respelt =
        json!({"doc": "d", "name": "Payment", "fields": [{"type": {"type": "long"}, "name": "id"}], "type": "record"});
    let (from, to) = (cluster(1, &[avro(payment)]), cluster(1, &[avro(refund.clone()), avro(respelt)]));
    let lacking = cluster(1, &[avro(refund)]);
    let plain = configured("");
    let in_front = [record(framed(1, b"\x02"))];
    for format in ["auto", "base64", "bytes", "text", "subject:t-value"] {
        let line = exported(&from, format, &in_front);
        assert_eq!(value_of(&to, &line), Ok(framed(2, b"\x02")), "{line}");
        assert_eq!(value_of(&from, &line), Ok(framed(1, b"\x02")), "{line}");
        assert!(value_of(&lacking, &line).unwrap_err().next_step.to_string().contains("--register-schemas"), "{line}");
        assert_eq!(value_of(&plain, &line).unwrap_err().code, "no_registry", "{line}");
    }
    let chosen = exported(&from, "subject:t-value", &in_front).replace(r#"{"id":1},"#, r#"{"id":2},"#);
    assert_eq!(value_of(&to, &chosen), Ok(framed(2, b"\x04")));

    let zipped = value_of(&to, &exported(&from, "auto", &[record(gzipped(&framed(1, b"\x02")))])).unwrap();
    assert_eq!(crate::payload::encode::inflate(&zipped), Ok(framed(2, b"\x02")));
    let headed = Record { headers: vec![header("__value_schema_id", framed(1, b""))], ..record(b"\x02") };
    let copy = produced_as(&to, InputFormat::Auto, "auto", &exported(&from, "auto", &[headed])).unwrap().remove(0);
    assert_eq!((copy.value, copy.headers), (Some(vec![2]), vec![header("__value_schema_id", framed(2, b""))]));

    // With no registry at the source, and as the last release printed it, nothing says what the id meant.
    let older = r#"{"offset":0,"value":"AAAAAAEC","value_format":"base64"}"#;
    for line in [&exported(&plain, "base64", &in_front), older] {
        assert_eq!(value_of(&to, line).unwrap_err().code, "schema_unproven");
        assert_eq!(value_of(&plain, line), Ok(framed(1, b"\x02")));
    }
    let own = r#"{"value":{"id":1},"value_format":"avro","value_schema":{"id":2}}"#;
    assert_eq!(value_of(&to, own), Ok(framed(2, b"\x02")));
}

#[test]
fn a_number_is_not_made_a_string_to_fit() {
    let typed = |schema: Value, kind: &str, text: &str| {
        let to = cluster(1, &[json!({"schema": schema.to_string(), "schemaType": kind})]);
        value_of(&to, text).map(|bytes| String::from_utf8(bytes[5..].into()).unwrap())
    };
    assert!(typed(json!({"maximum": 3}), "JSON", "3.5").unwrap_err().cause.contains("maximum of 3"));
    assert!(typed(json!(["int", "string"]), "AVRO", "3.5").is_err());
    assert!(typed(json!({"type": "string"}), "JSON", "3.5").unwrap_err().cause.contains("not of type"));
    assert_eq!(typed(json!({"type": "string"}), "JSON", "o-1").unwrap(), r#""o-1""#);
    assert_eq!(typed(json!("string"), "AVRO", "3.5").unwrap(), "\x063.5");
    assert_eq!(typed(json!(["null", "string"]), "AVRO", "o-1").unwrap(), "\x02\x06o-1");
}

#[test]
fn a_field_that_must_be_encrypted_is_copied_but_never_written_in_the_clear() {
    let mut secret = avro(one_field("Card", json!("string")));
    secret["ruleSet"] = json!({"domainRules": [{"type": "ENCRYPT", "tags": ["PII"]}]});
    let both = cluster(1, &[secret]);
    let line = exported(&both, "auto", &[record(framed(1, b"\x04xy"))]);
    assert_eq!(value_of(&both, &line), Ok(framed(1, b"\x04xy")));
    for input in [&line.replace(r#""xy""#, r#""4111""#), r#"{"id":"4111"}"#] {
        assert!(value_of(&both, input).unwrap_err().cause.contains("in the clear"));
    }
}

#[test]
fn what_could_mean_two_records_is_refused() {
    let long = avro(one_field("Payment", json!("long")));
    let other = avro(json!(["null", "long"]));
    let (from, to) = (cluster(1, &[long.clone(), other.clone()]), cluster(1, &[other, long]));
    let null = exported(&from, "auto", &[record(framed(2, b"\0"))]);
    assert_eq!(value_of(&to, &null), Ok(framed(1, b"\0")));
    let nulled = exported(&from, "auto", &[record("{}")]).replace(r#""value":{}"#, r#""value":null"#);
    assert!(value_of(&to, &nulled).unwrap_err().next_step.to_string().contains(r#"value_format to "null""#));

    // This number's bytes are also a Payment under id 1.
    let numbered = Record { key: Some(0x0180_8001_i64.to_be_bytes().into()), ..record("v") };
    let line = exported(&from, "auto", &[numbered]);
    assert!(value_of(&to, &line).unwrap_err().next_step.to_string().contains("--key-format int64"), "{line}");

    let proto = "syntax = 'proto3'; message A { int32 n = 1; } message B { int32 n = 1; }";
    let both = cluster(1, &[json!({"schema": proto, "schemaType": "PROTOBUF"})]);
    let headed = Record { headers: vec![header("__value_schema_id", framed(1, b"\x02\x02"))], ..record(b"\x08\x01") };
    let line = exported(&both, "auto", &[headed]);
    assert_eq!(value_of(&both, &line), Ok(b"\x08\x01".into()));
    assert!(value_of(&both, &line.replace(r#""":"B""#, r#""":"A""#)).unwrap_err().cause.contains("another message"));
}

#[test]
fn a_local_json_schema_finds_its_references_in_files() {
    let folder = tempfile::tempdir().unwrap();
    for (name, schema) in [
        ("orders/order.json", json!({"type": "object", "properties": {"a": {"$ref": "../common/money.json"}}})),
        ("common/money.json", json!({"$ref": "./units.json#/definitions/cents"})),
        ("common/units.json", json!({"definitions": {"cents": {"multipleOf": 0.01}}})),
    ] {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| std::fs::write(path, schema.to_string()))
            .unwrap();
    }
    let format = format!("file:{}/orders/order.json", folder.path().display());
    let typed = |text| produced_as(&configured(""), InputFormat::Lines, &format, text).map(|mut it| it.remove(0).value);
    assert_eq!(typed(r#"{"a":19.99}"#), Ok(Some(br#"{"a":19.99}"#.into())));
    assert!(typed(r#"{"a":0.001}"#).unwrap_err().cause.contains("a: 0.001 is not a multiple of 0.01"));
}
