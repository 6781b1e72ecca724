use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use prost_reflect::prost::Message;
use prost_reflect::prost_types::FileDescriptorSet;
use prost_reflect::{DescriptorPool, DynamicMessage, MapKey, MessageDescriptor, Value as Proto};
use serde_json::{Value, json};

use super::*;
use crate::payload::json::validate;
use crate::payload::tests::{any_integer, awkward_text, damaged};
use crate::payload::wire::WireReader;

const EVERYTHING: &str = r#"syntax = "proto3";
package p;

message M {
  int32 a = 1;
  int64 b = 2;
  uint64 c = 3;
  sint32 d = 4;
  sfixed64 e = 5;
  double f = 6;
  string g = 7;
  repeated sint64 h = 8;
  map<int32, string> i = 9;
  p.M.E j = 10;
  optional bool k = 11;
  oneof choice {
    p.M l = 12;
    fixed32 m = 300;
  }
  enum E {
    ZERO = 0;
    ONE = 1;
  }
}
"#;

fn compiled(source: &str) -> Result<ProtoSchema, String> {
    compile(&[ProtoFile::new("m.proto", source)], 1)
}

fn decoded(schema: &ProtoSchema, bytes: &[u8]) -> String {
    let reading = schema.decode(schema.message_named("M").unwrap(), WireReader::new(bytes));
    reading.map_or_else(|error| error.to_string(), |reading| reading.json)
}

fn pool(source: &str) -> DescriptorPool {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.proto"), source).unwrap();
    DescriptorPool::from_file_descriptor_set(protox::compile(["m.proto"], [folder.path()]).unwrap()).unwrap()
}

/// A message, and what klane should show for it.
fn sample(random: &mut Rng, kind: &MessageDescriptor) -> (DynamicMessage, Value) {
    let mut message = DynamicMessage::new(kind.clone());
    let mut shown = json!({});
    let mut set = |name: &str, value: Proto, plain: Value| {
        message.set_field_by_name(name, value);
        shown[name] = plain;
    };
    let [a, b, c, d, e] = std::array::from_fn(|_| any_integer(random));
    let text = awkward_text(random);
    set("a", Proto::I32(a as i32), json!(a as i32));
    set("b", Proto::I64(b), json!(b));
    set("c", Proto::U64(c as u64), json!(c as u64));
    set("d", Proto::I32(d as i32), json!(d as i32));
    set("e", Proto::I64(e), json!(e));
    set("f", Proto::F64(f64::from(a as i16) / 4.0), json!(f64::from(a as i16) / 4.0));
    set("g", Proto::String(text.clone()), json!(text));
    let list = &[a, b, c][..random.usize(..4)];
    set("h", Proto::List(list.iter().copied().map(Proto::I64).collect()), json!(list));
    let map = [(MapKey::I32(d as i32), Proto::String(text.clone()))];
    set("i", Proto::Map(map.into()), json!({(d as i32).to_string(): text}));
    let symbol = random.usize(..3);
    set("j", Proto::EnumNumber(symbol as i32), json!(["ZERO", "ONE", 2])[symbol].clone());
    if random.bool() {
        set("k", Proto::Bool(false), json!(false));
    }
    if random.bool() {
        let (inner, plain) = sample(random, kind);
        set("l", Proto::Message(inner), plain);
    } else {
        set("m", Proto::U32(e as u32), json!(e as u32));
    }
    (message, shown)
}

#[test]
fn it_reads_what_prost_writes_and_survives_damage() {
    let schema = compiled(EVERYTHING).unwrap();
    let kind = pool(EVERYTHING).get_message_by_name("p.M").unwrap();
    let mut random = Rng::with_seed(1);
    for _ in 0..500 {
        let (message, shown) = sample(&mut random, &kind);
        let bytes = message.encode_to_vec();
        assert_eq!(serde_json::from_str::<Value>(&decoded(&schema, &bytes)).unwrap(), shown);
        assert_eq!(validate(&decode_raw(WireReader::new(&bytes)).unwrap()), Ok(()));
        for _ in 0..10 {
            let bytes = damaged(&mut random, &bytes);
            let text = decoded(&schema, &bytes);
            assert!(validate(&text).is_ok() || text.contains(" at byte "), "{text}");
            assert!(decode_raw(WireReader::new(&bytes)).iter().all(|text| validate(text).is_ok()));
        }
    }
}

#[test]
fn fields_may_repeat_come_in_any_order_or_be_unknown() {
    let source = "syntax = 'proto3'; message M { int32 a = 1; repeated int32 r = 2; M m = 3;
        oneof o { int32 x = 4; int32 y = 5; } }";
    let bytes = b"\x28\x01\x10\x01\x1A\x02\x08\x05\x08\x01\x12\x02\x02\x03\x1A\x02\x10\x09\x08\x02\x20\x07\x48\x04";
    assert_eq!(decoded(&compiled(source).unwrap(), bytes), r#"{"a":2,"r":[1,2,3],"m":{"a":5,"r":[9]},"x":7,"9":4}"#);
}

#[test]
fn well_known_types_are_plain_values_and_need_no_reference() {
    for (file, kind, text, expected) in [
        ("timestamp", "Timestamp", "seconds: 60 nanos: 5000000", r#""1970-01-01T00:01:00.005Z""#),
        ("timestamp", "Timestamp", "nanos: -1", r#"{"seconds":0,"nanos":-1}"#),
        ("duration", "Duration", "nanos: -500000000", r#""-0.500s""#),
        ("wrappers", "UInt64Value", "value: 18446744073709551615", "18446744073709551615"),
        ("struct", "Value", "list_value { values { null_value: 0 } values { bool_value: true } }", "[null,true]"),
        ("struct", "Struct", "fields { key: 'a' value { string_value: 'b' } }", r#"{"a":"b"}"#),
        ("any", "Any", "type_url: 'x/M' value: ''", r#"{"@type":"x/M","value":{}}"#),
        ("any", "Any", "type_url: 'x/Other' value: 'a'", r#"{"@type":"x/Other","value":"YQ=="}"#),
    ] {
        // The bytes are made by the compiler, from the text of an option.
        let source = format!(
            "syntax = 'proto3'; import 'google/protobuf/{file}.proto'; import 'google/protobuf/descriptor.proto';
             message M {{ google.protobuf.{kind} v = 1; }}
             extend google.protobuf.FileOptions {{ M sample = 5000; }} option (sample) = {{ v {{ {text} }} }};"
        );
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("m.proto"), &source).unwrap();
        let pool = protox::Compiler::new([folder.path()]).unwrap().open_file("m.proto").unwrap().descriptor_pool();
        let options = pool.get_file_by_name("m.proto").unwrap().options();
        let bytes = options.extensions().next().unwrap().1.as_message().unwrap().encode_to_vec();
        assert_eq!(decoded(&compiled(&source).unwrap(), &bytes), format!("{{\"v\":{expected}}}"));
    }
    let source = "syntax = 'proto3'; import 'confluent/type/decimal.proto'; import 'confluent/meta.proto';
        import 'google/type/date.proto'; message M { confluent.type.Decimal d = 1; google.type.Date t = 2; }";
    let bytes = b"\x0A\x06\x0A\x02\xFB\x2E\x18\x02\x12\x07\x08\xE8\x0F\x10\x05\x18\x01";
    assert_eq!(decoded(&compiled(source).unwrap(), bytes), r#"{"d":-12.34,"t":"2024-05-01"}"#);
}

#[test]
fn nested_messages_are_counted_as_java_or_as_python_does() {
    let schema = compiled("syntax = 'proto3'; message M { map<string, string> m = 1; message N {} }").unwrap();
    let nested = schema.message_named("N");
    assert!(nested.is_some());
    assert_eq!([schema.message_at(&[0, 0], false), schema.message_at(&[0, 1], true)], [nested; 2]);
}

#[test]
fn a_descriptor_works_as_its_source_does_and_is_shown_as_source() {
    let file = pool(EVERYTHING).file_descriptor_protos().next().unwrap().clone();
    let base64 = BASE64_STANDARD.encode(file.encode_to_vec());
    assert_eq!(as_source(&base64).unwrap(), EVERYTHING);
    let set = FileDescriptorSet { file: vec![file] }.encode_to_vec();
    let expected = decoded(&compiled(EVERYTHING).unwrap(), b"\x08\x01");
    for schema in [compiled(&base64), compile(&ProtoFile::from_set(&set).unwrap(), 1)] {
        assert_eq!(decoded(&schema.unwrap(), b"\x08\x01"), expected);
    }
}

#[test]
fn with_no_schema_fields_go_by_number() {
    let bytes = b"\x08\x96\x01\x12\x02hi\x1A\x02\x08\x01\x08\x02\x22\x01\xFF";
    assert_eq!(decode_raw(WireReader::new(bytes)).unwrap(), r#"{"1":[150,2],"2":"hi","3":{"1":1},"4":"/w=="}"#);
}

#[test]
fn bombs_are_refused() {
    let schema = compiled("syntax = 'proto3'; message M { M m = 1; }").unwrap();
    let deep = |levels| (0..levels).fold(vec![0x0A, 0], |inner: Vec<u8>, _| inner.encode_to_vec());
    assert_eq!(validate(&decoded(&schema, &deep(198))), Ok(()));
    assert!(decoded(&schema, &deep(2000)).starts_with("nested more than 200 deep"));
    assert_eq!(validate(&decode_raw(WireReader::new(&deep(2000))).unwrap()), Ok(()));
    assert!(decoded(&schema, &[0x13; 100_000]).starts_with("nested more than 200 deep"));
    assert!(decoded(&schema, b"\x0A\xFF\xFF\xFF\xFF\xFF\xFF\x7F").starts_with("a length runs past the end"));
    assert!(
        compiled(&"message A { /* } */ option a = '\\'}'; // }\n".repeat(100_000)).unwrap_err().contains("100 deep")
    );
    assert!(compiled(&format!("{}message M {{}}", "// {\n".repeat(200))).is_ok());
}

#[test]
fn a_mistake_in_a_schema_has_its_line() {
    assert!(compiled("syntax = 'proto3';\nmessage M { Gone g = 1; }").unwrap_err().contains("m.proto:2:"));
}
