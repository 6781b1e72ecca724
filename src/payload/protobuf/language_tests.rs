//! Schemas as protoc and registries take them. `lab/editions` writes the fixtures.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::payload::Schema;
use crate::payload::encode::{Encoder, Framing};
use crate::payload::schema::CompiledSchema;
use crate::payload::wire::WireReader;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/editions/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

struct Compiled(Arc<Schema>);

impl Compiled {
    /// The first is the main file, and the others are named `1.proto` and so on.
    fn new(sources: &[&str]) -> Self {
        let files = sources.iter().enumerate().map(|(place, text)| ProtoFile::new(&format!("{place}.proto"), text));
        Self::of(&files.collect::<Vec<_>>())
    }

    fn of(files: &[ProtoFile]) -> Self {
        Self(Schema::protobuf(files, 1).unwrap().into())
    }

    fn proto(&self) -> (&ProtoSchema, usize) {
        let CompiledSchema::Protobuf(proto) = &self.0.compiled else { unreachable!() };
        (proto, proto.message_at(&[0], false).unwrap())
    }

    fn decode(&self, bytes: &[u8]) -> String {
        let (proto, first) = self.proto();
        proto.decode(first, WireReader::new(bytes)).unwrap().json
    }

    fn is_exact(&self, bytes: &[u8]) -> bool {
        let (proto, first) = self.proto();
        proto.detail(first, WireReader::new(bytes)).is_exact
    }

    fn encode(&self, json: &str) -> Result<Vec<u8>, String> {
        Encoder::new(self.0.clone(), Some(self.0.message_names()[0])).unwrap().encode(json, &[], Framing::None)
    }
}

#[test]
fn editions_are_read_and_written_as_protoc_does() {
    let order = r#"{"plain":0,"present":0,"needed":0,"packed":[1,2],"expanded":[3,4],"delimited":{"sku":"a"},"prefixed":{"sku":"b"},"items":[{"sku":"c"},{"sku":""}],"by_name":{"k":{"sku":"d"}},"closed":"FIRST","open":9,"voucher":{"sku":"e"}}"#;
    let refund = r#"{"amount":0,"reason":"REASON_LATE","earlier":["REASON_LATE","REASON_UNSPECIFIED"]}"#;
    for (name, json) in [("order", order), ("refund", refund)] {
        let [source, set, bytes] = ["proto", "desc", "bin"].map(|ending| fixture(&format!("{name}.{ending}")));
        let base64 = BASE64_STANDARD.encode(descriptor::files_in_set(&set).unwrap()[0].1);
        let schemas = [
            Compiled::new(&[str::from_utf8(&source).unwrap()]),
            Compiled::of(&ProtoFile::from_set(&set).unwrap()),
            Compiled::new(&[&base64]),
            Compiled::new(&[&as_source(&base64).unwrap()]),
        ];
        for schema in &schemas {
            assert_eq!(schema.decode(&bytes), json);
            assert!(schema.is_exact(&bytes));
            assert_eq!(schema.encode(json).unwrap(), bytes);
            assert_eq!(schema.0.fingerprint(), schemas[0].0.fingerprint());
        }
    }
}

#[test]
fn a_required_field_and_a_closed_enum_hold_in_writing() {
    let schema = Compiled::of(&ProtoFile::from_set(&fixture("order.desc")).unwrap());
    assert_eq!(schema.encode("{}").unwrap_err(), "needed: it is required");
    assert!(schema.encode(r#"{"needed":1,"closed":2}"#).unwrap_err().starts_with("closed: expected one of FIRST"));
    // Such a number is still shown, and copied by its bytes.
    assert!(schema.decode(b"\x20\x01\x58\x02").contains(r#""closed":2"#));
    assert!(schema.is_exact(b"\x20\x01\x58\x01") && !schema.is_exact(b"\x20\x01\x58\x02"));
}

#[test]
fn options_never_stop_a_decode() {
    for source in [
        "syntax = 'proto3'; message M { int32 id = 1 [(confluent.field_meta) = {
            params: [ { key: 'connect.type', value: 'int16' } ] }]; }",
        "syntax = 'proto3'; import 'gone/validate.proto'; message M { int32 id = 1 [(a.field).int32.gt = 0, b = 'x']; }",
        "message M { optional int32 id = 1; extensions 9 [declaration = { number: 9, full_name: '.x', type: 'int32' }]; }",
        "option (x) = -inf; option (y).(z) = 1.5e-3; option w = 'a' \"b\"; message M { optional int32 id = 1 [default = nan]; }",
        "message M { option (r) = { a < b: '}' > # ]\n [c.d/e] { } }; optional int32 id = 0x1 [(l) = [1, 2]];; }",
        "import '1.proto'; message M { optional int32 id = 01; } extend gone.Options { optional gone.Type x = 5; }
         service S { rpc Get (Gone) returns (stream Gone) { option (http) = { get: '/{id}' }; } }",
        "\u{feff}edition = '2023';\r\nmessage\u{a0}M { /* id = 2; */ int32 id = 1; enum E { option = 0; reserved = -1; } }",
    ] {
        assert_eq!(Compiled::new(&[source, "this is no schema"]).decode(b"\x08\x07"), r#"{"id":7}"#, "{source}");
    }
}

#[test]
fn a_file_of_only_public_imports_stands_for_them() {
    let schema =
        Compiled::new(&["import public '1.proto';", "import public '2.proto';", "message M { optional bool b = 1; }"]);
    assert_eq!(schema.decode(b"\x08\x01"), r#"{"b":true}"#);
}

#[test]
fn a_name_is_resolved_among_the_imports_first_and_then_anywhere() {
    let main = "package a.b; import '1.proto'; message M { optional T t = 1; optional a . U u = 2; }";
    let imported = "package a; import '2.proto'; message T { optional int32 imported = 1; }";
    let unseen = "package a.b; message T { optional int32 nearer = 1; }";
    let schema = Compiled::new(&[main, imported, unseen, "package a; enum U { X = 1; }"]);
    assert_eq!(schema.decode(b"\x0A\x02\x08\x01\x10\x01"), r#"{"t":{"imported":1},"u":"X"}"#);
}

#[test]
fn a_mistake_that_bears_on_records_is_named() {
    for (source, cause) in [
        (
            "import 'gone.proto'; message M { T t = 1; }",
            "m.proto:1: in M, the type T is not defined; the import gone.proto",
        ),
        ("message M {\n reserved 2\n int32 a = 1; }", "m.proto:3:10: expected `;`"),
        ("option a = 1\nmessage M {}", "m.proto:2:1: expected `;`"),
        ("message M { int32 a = 1; int32 b = 1; }", "m.proto:1: in M, two fields have the number 1"),
        ("message M { int32 a = 0; }", "m.proto:1: in M, the number of a is out of range"),
        ("message M { int32 a = 1;", "m.proto:1:25: expected a field or `}`, not the end of the file"),
    ] {
        let error = compile(&[ProtoFile::new("m.proto", source)], 1).unwrap_err();
        assert!(error.starts_with(cause), "{error}");
    }
}

#[test]
fn no_damage_to_a_descriptor_set_or_a_source_causes_a_panic() {
    let random = &mut fastrand::Rng::with_seed(1);
    let [set, source, sample] = ["order.desc", "order.proto", "order.bin"].map(fixture);
    let mut compiled = 0;
    for _ in 0..1000 {
        let [set, source] = [&set, &source].map(|bytes| crate::payload::tests::damaged(random, bytes));
        let source = vec![ProtoFile::new("m.proto", &String::from_utf8_lossy(&source))];
        for files in ProtoFile::from_set(&set).into_iter().chain([source]) {
            let Ok(schema) = Schema::protobuf(&files, 1).map(Arc::new).map(Compiled) else { continue };
            let CompiledSchema::Protobuf(proto) = &schema.0.compiled else { unreachable!() };
            let Some(Ok(read)) =
                proto.message_at(&[0], false).map(|first| proto.decode(first, WireReader::new(&sample)))
            else {
                continue;
            };
            let written = schema.encode(&read.json);
            assert!(!schema.is_exact(&sample) || written.as_ref() == Ok(&sample), "{files:?}");
            compiled += 1;
        }
    }
    assert!(compiled > 200, "{compiled}");
    let endless = Compiled::new(&["package google.protobuf; message MyValue { optional MyValue value = 1; }"]);
    assert!(endless.encode("1").unwrap_err().contains("nest more than 200 deep"));
}

#[test]
fn protobuf_s_own_json_can_be_written() {
    let schema = Compiled::new(&["syntax = 'proto3';
        import 'google/protobuf/any.proto'; import 'google/protobuf/field_mask.proto';
        import 'google/protobuf/struct.proto'; import 'google/protobuf/duration.proto';
        message M { google.protobuf.FieldMask mask = 1; google.protobuf.Any any = 2;
            oneof kind { google.protobuf.NullValue none = 3; int32 some = 4; } optional bytes raw = 5; optional double d = 6; }
        message User { string display_name = 1; } message Box { int32 value = 1; }"]);
    for (own, shown) in [
        (r#"{"mask":"user.displayName,id"}"#, r#"{"mask":["user.display_name","id"]}"#),
        (r#"{"mask":""}"#, r#"{"mask":[]}"#),
        (
            r#"{"any":{"displayName":"a","@type":"x/User"}}"#,
            r#"{"any":{"@type":"x/User","value":{"display_name":"a"}}}"#,
        ),
        (r#"{"any":{"@type":"x/Box","value":5}}"#, r#"{"any":{"@type":"x/Box","value":{"value":5}}}"#),
        (r#"{"any":{"@type":"x/User"}}"#, r#"{"any":{"@type":"x/User","value":{"display_name":""}}}"#),
        (
            r#"{"any":{"@type":"x/google.protobuf.Duration","value":"1.5s"}}"#,
            r#"{"any":{"@type":"x/google.protobuf.Duration","value":"1.500s"}}"#,
        ),
        (
            r#"{"any":{"@type":"x/google.protobuf.StringValue","value":"abcd"}}"#,
            r#"{"any":{"@type":"x/google.protobuf.StringValue","value":"abcd"}}"#,
        ),
        (
            r#"{"any":{"@type":"x/google.protobuf.StringValue","value":"CgFh"}}"#,
            r#"{"any":{"@type":"x/google.protobuf.StringValue","value":"a"}}"#,
        ),
        (r#"{"none":null}"#, r#"{"none":null}"#),
        (r#"{"raw":"-_8","d":"1.5"}"#, r#"{"raw":"+/8=","d":1.5}"#),
    ] {
        let bytes = schema.encode(own).unwrap();
        assert_eq!(schema.decode(&bytes), shown);
        assert_eq!(schema.encode(shown).unwrap(), bytes);
    }
    assert_eq!(schema.encode(r#"{"none":null}"#).unwrap(), b"\x18\x00");
    assert!(schema.encode(r#"{"any":{"@type":"x/Gone","a":1}}"#).unwrap_err().contains("no message Gone"));
}

/// The schema is laid out as Confluent's `ProtobufData` builds one. Maven Central does not serve that converter.
#[test]
fn connect_s_logical_types_are_numbers_and_times() {
    let schema =
        Compiled::new(&["syntax = 'proto3'; package shop.public.orders; import 'google/type/timeofday.proto';
        message Value { VariableScaleDecimal total = 1; google.type.TimeOfDay opens = 2;
            message VariableScaleDecimal { int32 scale = 1; bytes value = 2; } }"]);
    let bytes = b"\x0A\x07\x08\x03\x12\x03\x02\x4A\xEF\x12\x09\x08\x08\x10\x1E\x20\x80\xE5\x9A\x77";
    let json = r#"{"total":150.255,"opens":"08:30:00.250"}"#;
    assert_eq!(schema.decode(bytes), json);
    assert!(schema.is_exact(bytes));
    for json in [json, r#"{"total":{"scale":3,"value":"Akrv"},"opens":{"hours":8,"minutes":30,"nanos":250000000}}"#] {
        assert_eq!(schema.encode(json).unwrap(), bytes);
    }
    assert_eq!(schema.decode(b"\x12\x02\x08\x18"), r#"{"opens":{"hours":24,"minutes":0,"seconds":0,"nanos":0}}"#);
}
