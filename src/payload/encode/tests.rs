use serde_json::{Value, json};

use super::*;
use crate::payload::ProtoFile;
use crate::payload::wire::WireReader;

fn encode(schema: &Arc<Schema>, message: Option<&str>, json: &str, framing: Framing) -> Result<Vec<u8>, String> {
    Encoder::new(schema.clone(), message).unwrap().encode(json, &[], framing)
}

/// What the decoder makes of the encoder's bytes.
fn avro(kind: Value, json: &str) -> Result<String, String> {
    let schema = Arc::new(Schema::avro(&kind, &[]).unwrap());
    let CompiledSchema::Avro(avro) = &schema.compiled else { unreachable!() };
    Ok(avro.decode(WireReader::new(&encode(&schema, None, json, Framing::None)?)).unwrap())
}

fn decimal(precision: u32) -> Value {
    json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": 2})
}

#[test]
fn avro_takes_back_what_its_decoder_shows() {
    let logical = |base: &str, name: &str| json!({"type": base, "logicalType": name});
    let fixed =
        |size: u32, name: &str| json!({"type": "fixed", "name": "F", "size": size, "logicalType": name, "scale": 1});
    let list = json!({"type": "record", "name": "a.Node", "fields": [{"name": "next", "type": ["null", "Node"]}]});
    for (kind, json) in [
        (json!("long"), "-9223372036854775808"),
        (json!("double"), r#""-Infinity""#),
        (json!(["bytes", "string"]), r#""abcd""#),
        (json!(["float", "double", "long"]), "9007199254740993"),
        (json!({"type": "map", "values": {"type": "array", "items": "float"}}), r#"{"b":[0.1],"a":[]}"#),
        (decimal(40), "-12345678901234567890123456789.10"),
        (decimal(3), "1.28"),
        (decimal(3), "-1.28"),
        (fixed(8, "decimal"), "-0.1"),
        (fixed(16, "uuid"), r#""00000000-0000-0000-0000-0000000000ff""#),
        (fixed(12, "duration"), r#"{"months":1,"days":2,"millis":3}"#),
        (logical("bytes", "big-decimal"), "0.00120"),
        (logical("int", "date"), r#""1969-12-31""#),
        (logical("long", "time-micros"), r#""23:59:59.000001""#),
        (logical("long", "local-timestamp-millis"), r#""1969-12-31T23:59:59.999""#),
        (list, r#"{"next":{"next":null}}"#),
    ] {
        assert_eq!(avro(kind, json).as_deref(), Ok(json));
    }
}

#[test]
fn avro_fills_in_defaults_and_names_what_does_not_fit() {
    let order = json!({"type": "record", "name": "Order", "fields": [
        {"name": "id", "type": "int"},
        {"name": "raw", "type": "bytes", "default": "\u{ff}"},
        {"name": "prices", "type": ["null", {"type": "array", "items": decimal(3)}]},
    ]});
    assert_eq!(avro(order.clone(), r#"{"id":1e2}"#).unwrap(), r#"{"id":100,"raw":"/w==","prices":null}"#);
    assert_eq!(avro(json!(["null", "string"]), r#"{"string":"a"}"#).unwrap(), r#""a""#);
    for (json, error) in [
        ("{}", "id: it is required"),
        (r#"{"id":2147483648}"#, "id: expected int"),
        (r#"{"id":1.5}"#, "id: expected int"),
        (r#"{"id":1,"price":[]}"#, "price: the schema has no such field (did you mean prices?)"),
        (r#"{"id":1,"prices":[1,0.001]}"#, "prices.1: expected a decimal"),
        (r#"{"id":1,"prices":[10]}"#, "prices.0: expected a decimal"),
        (&format!("{}{}", "[".repeat(300), "]".repeat(300)), "it is nested"),
    ] {
        let found = avro(order.clone(), json).unwrap_err();
        assert!(found.starts_with(error), "{found}");
    }
    let endless = json!({"type": "record", "name": "R", "fields": [{"name": "r", "type": "R", "default": {}}]});
    assert!(avro(endless, "{}").unwrap_err().contains("too many steps"));
}

#[test]
fn protobuf_takes_back_what_its_decoder_shows() {
    let source = "syntax = 'proto3';
        import 'google/protobuf/duration.proto'; import 'google/protobuf/struct.proto';
        import 'google/protobuf/any.proto'; import 'confluent/type/decimal.proto';
        message A { string text = 1; }
        message B {
            map<bool, sint64> flags = 1; google.protobuf.Duration took = 2; google.protobuf.Struct extra = 3;
            google.protobuf.Any any = 4; confluent.type.Decimal price = 5; oneof one { int32 x = 6; int32 y = 7; }
            message Inner { string text = 1; }
        }";
    let schema = Arc::new(Schema::protobuf(&[ProtoFile::new("main.proto", source)], 1).unwrap());
    let CompiledSchema::Protobuf(proto) = &schema.compiled else { unreachable!() };
    let json = r#"{"flags":{"true":-1},"took":"-1.500s","extra":{"a":[null,true,"b"]},"any":{"@type":"x/A","value":{"text":"t"}},"price":-1.10,"y":0}"#;
    let bytes = encode(&schema, None, json, Framing::None).unwrap();
    assert_eq!(proto.decode(proto.message_named("B").unwrap(), WireReader::new(&bytes)).unwrap().json, json);

    assert_eq!(encode(&schema, None, r#"{"text":"t"}"#, Framing::Id(7)).unwrap(), b"\0\0\0\0\x07\0\x0a\x01t");
    assert_eq!(encode(&schema, Some("B.Inner"), "{}", Framing::Id(7)).unwrap(), b"\0\0\0\0\x07\x04\x02\0");
    assert!(encode(&schema, None, "{}", Framing::None).unwrap_err().contains("A or B"));
    assert!(encode(&schema, Some("B"), r#"{"x":1,"y":2}"#, Framing::None).unwrap_err().contains("together with x"));
}

fn json_schema(root: &str, references: &[(&str, Value)]) -> Result<Encoder, Problem> {
    let references = references.iter().map(|(name, schema)| (name.to_string(), schema.clone())).collect();
    Encoder::new(Schema::json(Some((serde_json::from_str(root).unwrap(), references))).into(), None)
}

#[test]
fn a_json_schema_is_checked_through_its_references() {
    let root = json!({
        "$id": "https://shop.test/schemas/order.json",
        "type": "object", "required": ["id"], "additionalProperties": false,
        "properties": {"id": {"type": "integer"}, "tags": {"items": {"$ref": "common.json#/definitions/tag"}}},
    });
    let common = json!({"definitions": {"tag": {"pattern": "^(?!x)[a-z]+$"}}});
    let encoder = json_schema(&root.to_string(), &[("common.json", common)]).unwrap();
    assert_eq!(encoder.encode(r#"{"id": 1.0}"#, &[], Framing::Id(1)).unwrap(), b"\0\0\0\0\x01{\"id\": 1.0}");
    for (json, error) in [
        ("{}", "id: it is required"),
        (r#"{"id":1,"tags":["a","xa"]}"#, r#"tags.1: "xa" does not match"#),
        (r#"{"id":1,"tag":[]}"#, "tag: the schema has no such field"),
        (&"[".repeat(200), "not JSON: recursion limit"),
    ] {
        let found = encoder.encode(json, &[], Framing::None).unwrap_err();
        assert!(found.starts_with(error), "{found}");
    }
}

#[test]
fn a_json_schema_reads_nothing_but_its_references() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    for address in [format!("file://{}", file.path().display()), format!("http://{}/a", server.local_addr().unwrap())] {
        let problem = json_schema(&json!({"$ref": address}).to_string(), &[]).err().unwrap();
        assert!(problem.cause.contains("klane fetches no others"), "{problem}");
    }
    assert!(server.accept().is_err());
}

#[test]
fn a_json_schema_means_what_its_draft_says_with_exact_numbers() {
    let draft4 = r#"{"$schema":"http://json-schema.org/draft-04/schema#","minimum":0,"exclusiveMinimum":true}"#;
    for (schema, fitting, unfit) in [
        (r#"{"uniqueItems":true}"#, "[1,2]", "[1,1.0]"),
        (r#"{"not":{"multipleOf":2}}"#, "3", "4"),
        (draft4, "0.1", "0"),
        (r#"{"multipleOf":0.01}"#, "19.99", "19.999"),
        (r#"{"maximum":0.1}"#, "0.10", "0.1000000000000000000001"),
        (
            r#"{"const":123456789012345678901234567890}"#,
            "123456789012345678901234567890",
            "123456789012345678901234567891",
        ),
        (r#"{"type":"integer"}"#, "1e30", "9007199254740993.5"),
        (r#"{"maximum":3}"#, "-1e999999999", "1e999999999"),
        (r##"{"type":"array","allOf":[{"$ref":"#"}]}"##, "[]", "1"),
    ] {
        let encoder = json_schema(schema, &[]).unwrap();
        assert_eq!(encoder.encode(fitting, &[], Framing::None), Ok(fitting.into()), "{schema}");
        assert!(encoder.encode(unfit, &[], Framing::None).is_err(), "{schema}");
    }
}
