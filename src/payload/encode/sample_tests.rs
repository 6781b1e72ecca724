use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::payload::ProtoFile;
use crate::payload::tests::generated;

/// The sample, which its own schema must take.
#[track_caller]
fn accepted(schema: Schema) -> Value {
    let encoder = Encoder::new(schema.into(), None).unwrap();
    let Sample { json, message } = encoder.sample();
    let types = Vec::from_iter(message.map(|name| (String::new(), name)));
    encoder.encode(&json, &types, Framing::Id(1)).unwrap_or_else(|cause| panic!("{cause}: {json}"));
    serde_json::from_str(&json).unwrap()
}

fn protobuf(text: &str) -> Schema {
    Schema::protobuf(&[ProtoFile::new("a.proto", text)], 1).unwrap()
}

#[test]
fn generated_schemas_take_their_samples() {
    let mut random = Rng::with_seed(18);
    for _ in 0..200 {
        let schema = serde_json::from_str(&generated::avro(&mut random).schema).unwrap();
        assert_eq!(accepted(Schema::avro(&schema, &[]).unwrap())["mark"], 0);
    }
    for _ in 0..30 {
        assert_eq!(accepted(protobuf(&generated::protobuf(&mut random).schema))["mark"], 0);
    }
}

#[test]
fn an_avro_sample_shows_optional_fields_and_defaults_and_ends_its_recursion() {
    let event = |name: &str| json!({"type": "record", "name": name, "fields": [{"name": "id", "type": "long"}]});
    let schema = json!({"type": "record", "name": "Order", "fields": [
        {"name": "note", "type": ["null", "string"], "default": null},
        {"name": "count", "type": "int", "default": 5},
        {"name": "status", "type": {"type": "enum", "name": "Status", "symbols": ["NEW", "PAID"]}},
        {"name": "event", "type": [event("Paid"), event("Cancelled")]},
        {"name": "parent", "type": ["null", "Order"]},
        {"name": "parts", "type": {"type": "array", "items": "Order"}},
    ]});
    let expected =
        json!({"note": "", "count": 5, "status": "NEW", "event": {"Paid": {"id": 0}}, "parent": null, "parts": []});
    assert_eq!(accepted(Schema::avro(&schema, &[]).unwrap()), expected);

    // Written out in full, this would have 2^30 values.
    let twice = |inner: Value, level: u32| {
        let again = if level == 0 { "int".to_owned() } else { format!("L{}", level - 1) };
        json!({"type": "record", "name": format!("L{level}"), "fields": [{"name": "a", "type": inner}, {"name": "b", "type": again}]})
    };
    let huge = Schema::avro(&(0..30).fold(json!("int"), twice), &[]).unwrap();
    assert!(Encoder::new(huge.into(), None).unwrap().sample().json.len() < 1_000_000);
}

#[test]
fn a_protobuf_sample_has_one_field_of_each_oneof_and_names_its_message() {
    let sample = accepted(protobuf(
        "syntax = 'proto3'; import 'google/protobuf/timestamp.proto'; import 'google/protobuf/wrappers.proto';
         import 'google/protobuf/struct.proto'; import 'google/protobuf/any.proto'; import 'google/protobuf/duration.proto';
         message Order { oneof pay { string card = 1; int32 points = 2; } map<int32, Item> items = 3; Order parent = 4;
           google.protobuf.Timestamp at = 5; google.protobuf.BoolValue gift = 6; google.protobuf.Struct extra = 7;
           google.protobuf.Value any_json = 8; google.protobuf.Any any = 9; google.protobuf.Duration wait = 10; }
         message Item { repeated string tags = 1; }",
    ));
    assert!(sample["at"].as_str().unwrap().ends_with('Z'));
    let expected = json!({"card": "", "items": {"0": {"tags": [""]}}, "at": sample["at"], "gift": false, "extra": {},
        "any_json": {}, "any": {}, "wait": "0s"});
    assert_eq!(sample, expected);
}

#[test]
fn a_json_schemas_sample_keeps_to_its_references_formats_and_bounds() {
    let root = json!({"type": "object", "required": ["id"], "properties": {
        "id": {"type": "string", "minLength": 2},
        "mail": {"type": ["null", "string"], "format": "email"},
        "count": {"type": "integer", "minimum": 7, "multipleOf": 5},
        "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        "debt": {"type": "number", "maximum": -2.5},
        "status": {"oneOf": [{"type": "null"}, {"$ref": "#/definitions/status"}]},
        "price": {"allOf": [{"$ref": "money.json"}, {"properties": {"tax": {"type": "boolean"}}}]},
        "parts": {"type": "array", "items": {"$ref": "#/definitions/part"}, "minItems": 2},
    }, "definitions": {
        "status": {"enum": ["NEW", "PAID"]},
        "part": {"properties": {"next": {"$ref": "#/definitions/part"}, "size": {"default": 3}}},
    }});
    let money = json!({"properties": {"cents": {"$ref": "#/$defs/cents"}}, "$defs": {"cents": {"type": "integer"}}});
    let expected = json!({"id": "xx", "mail": "name@example.com", "count": 10, "share": 0.5, "debt": -3, "status": "NEW",
        "price": {"cents": 0, "tax": false}, "parts": [{"size": 3}, {"size": 3}]});
    assert_eq!(accepted(Schema::json(Some((root, vec![("money.json".into(), money)])))), expected);
}
