//! Which segments outlast a change of decoding.

use super::*;
use crate::payload::registry::SchemaSurvey;
use crate::payload::tests::debezium::Event;
use crate::payload::tests::{One, decoder, framed, record};
use crate::payload::{Formats, ProtoFile, Schema};

/// Indexes each value as a segment of its own with `then`, as version 1, and gives the places of those that `now` keeps.
fn kept(values: &[&[u8]], then: &Decoder, now: &Decoder, survey: SchemaSurvey) -> Vec<i64> {
    kept_after(values, then, now, survey, |built| built.decoding = now.first_version_fingerprint())
}

fn kept_after(
    values: &[&[u8]],
    then: &Decoder,
    now: &Decoder,
    survey: SchemaSurvey,
    make_older: impl FnOnce(&mut IndexIdentity),
) -> Vec<i64> {
    let model = Model::new(1, Decoder::default());
    let writer = model.writer();
    for (value, offset) in values.iter().zip(0..) {
        let mut builder = SegmentBuilder::new(&Policy::default());
        builder.add(offset, &Record { offset, key: Some("k-1".into()), ..record(value) }.view(), then);
        writer.commit(builder).unwrap();
    }
    drop(writer);
    let wanted = IndexIdentity { decoding: now.fingerprint(), ..model.store.manifest().unwrap().identity };
    let mut built = wanted.clone();
    make_older(&mut built);
    model.store.set_identity(built).unwrap();

    let survey = Arc::new(survey);
    let lost = model.store.adopt(&wanted, now, &|| Ok(survey.clone())).unwrap();
    let snapshot = model.store.load().unwrap();
    assert_eq!((snapshot.manifest.identity.mismatch(&wanted), lost + snapshot.records()), (None, values.len() as u64));
    snapshot.spans(0).map(|found| found.span.offsets.start).collect()
}

fn with_schema(schema: Schema) -> Decoder {
    Decoder::for_topic("t", Formats::default(), Arc::new(One(schema.into())), None)
}

#[test]
fn bytes_that_are_now_decoded_are_read_again() {
    let files = Event::named("encodings");
    let binary: [&[u8]; 3] = [&files.bytes("deflate"), &[0xFF; 300], &files.bytes("single_object")];
    assert_eq!(kept(&binary, &decoder("bytes", None), &Decoder::default(), SchemaSurvey::default()), [1]);
    let unchanged: [&[u8]; 4] = [b"plain", &[0xFF; 300], b"{\"a\":NaN}", &framed(9, b"undecodable")];
    let known = decoder("auto", None);
    assert_eq!(kept(&unchanged, &known, &known, SchemaSurvey::default()), [0, 1, 2, 3]);
}

#[test]
fn connect_s_json_is_read_again_only_if_it_has_logical_types() {
    let event = Event::named("update");
    let values = [br#"{"schema":{"type":"struct","name":"a"},"payload":{}}"#, event.text("json").as_bytes(), b"{}"];
    assert_eq!(kept(&values, &decoder("json", None), &Decoder::default(), SchemaSurvey::default()), [0, 2]);
}

#[test]
fn avro_is_read_again_only_if_a_changed_schema_could_have_written_it() {
    let known = decoder("auto", None);
    let kept_with = |second_field: &str| {
        let day = serde_json::json!({"type": "int", "connect.name": "io.debezium.time.Date"});
        let fields = serde_json::json!([{"name": "n", "type": day}, {"name": second_field, "type": "string"}]);
        let schema = Schema::avro(&serde_json::json!({"type": "record", "name": "R", "fields": fields}), &[]).unwrap();
        let survey = SchemaSurvey { customary_records: schema.customary_records().into(), ..SchemaSurvey::default() };
        kept(&[&framed(1, b"\x02a\x02"), b"{\"n\":1,\"email\":2}"], &known, &known, survey)
    };
    assert_eq!([kept_with("email"), kept_with("phone")], [vec![1], vec![0, 1]]);
    let unlisted = SchemaSurvey { is_partial: true, ..SchemaSurvey::default() };
    assert_eq!(kept(&[&framed(1, b"\x02a\x02"), &framed(2, b"\0")], &known, &known, unlisted), [1]);
}

#[test]
fn protobuf_is_read_again_if_it_has_a_merged_message_or_an_any_whose_types_changed() {
    let source = "syntax = 'proto3'; import 'google/protobuf/any.proto';
        message M { Parts total = 1; google.protobuf.Any any = 2; } message Parts { int32 scale = 1; bytes value = 2; }";
    let decoder = with_schema(Schema::protobuf(&[ProtoFile::new("m.proto", source)], 1).unwrap());
    let values = [&b"\0"[..], b"\0\x0A\0", b"\0\x12\0", b"\0\x12\x19\x0A\x17x/google.protobuf.Empty"]
        .map(|payload| framed(1, payload));
    let values = values.each_ref().map(Vec::as_slice);
    assert_eq!(kept(&values, &decoder, &decoder, SchemaSurvey::default()), [0, 2]);
    assert_eq!(
        kept_after(&values, &decoder, &decoder, SchemaSurvey::default(), |built| built.local_types = Some(1)),
        [0, 1]
    );
}
