//! Random schemas with records that other libraries write and read: Apache's Avro, and prost-reflect.

use std::collections::HashMap;

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Avro;
use apache_avro::writer::datum::GenericDatumWriter;
use fastrand::Rng;
use prost_reflect::prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value as Proto};
use serde_json::{Value, json};

use super::{any_integer, awkward_text};

/// A record whose first field, `mark`, is 1.
pub struct Sample {
    /// All that follows the schema's id.
    pub payload: Vec<u8>,
    /// Asserts that another payload says the same, except that its `mark` is 2.
    pub check_edited: Check,
}

type Check = Box<dyn Fn(&[u8])>;

pub struct Generated {
    /// As a registry names it.
    pub kind: &'static str,
    pub schema: String,
    pub samples: Vec<Sample>,
}

const SAMPLES: usize = 6;

pub fn avro(random: &mut Rng) -> Generated {
    let fields = [("mark", json!("int")), ("a", avro_type(random, 0)), ("b", avro_union(random, 0))];
    let fields = fields.map(|(name, kind)| json!({"name": name, "type": kind}));
    let schema = json!({"type": "record", "name": "Root", "namespace": "shop", "fields": fields});
    // Without logical types, the other library shows what is in the bytes.
    let plain = schema.to_string().replace("logicalType", "note");
    let sample = |_| {
        let parsed = apache_avro::Schema::parse_str(&plain).unwrap();
        let Avro::Record(mut fields) = avro_value(random, &schema) else { unreachable!() };
        fields[0].1 = Avro::Int(1);
        let writer = GenericDatumWriter::builder(&parsed).build().unwrap();
        let payload = writer.write_value_to_vec(Avro::Record(fields.clone())).unwrap();
        fields[0].1 = Avro::Int(2);
        let check_edited = move |mut edited: &[u8]| {
            let read = GenericDatumReader::builder(&parsed).build().unwrap().read_value(&mut edited).unwrap();
            assert_eq!((read, edited.len()), (Avro::Record(fields.clone()), 0));
        };
        Sample { payload, check_edited: Box::new(check_edited) }
    };
    Generated { kind: "AVRO", samples: (0..SAMPLES).map(sample).collect(), schema: schema.to_string() }
}

fn avro_type(random: &mut Rng, depth: u32) -> Value {
    let name = format!("N{}", random.u32(..));
    let logical = |base: &str, logical: &str| json!({"type": base, "logicalType": logical});
    let fixed = |size: u32, logical: &str| json!({"type": "fixed", "name": name, "size": size, "logicalType": logical, "precision": 19, "scale": 2});
    match random.usize(..if depth < 3 { 28 } else { 18 }) {
        plain @ 0..8 => json!(["null", "boolean", "int", "long", "float", "double", "string", "bytes"][plain]),
        8 => logical("int", ["date", "time-millis"][random.usize(..2)]),
        9 => logical("long", "timestamp-millis"),
        10 => logical("long", ["local-timestamp-micros", "timestamp-nanos", "time-micros"][random.usize(..3)]),
        11 => json!({"type": "bytes", "logicalType": "decimal", "precision": 19, "scale": random.u8(..4)}),
        12 => fixed(8, "decimal"),
        13 => fixed(16, "uuid"),
        14 => fixed(12, "duration"),
        15 => fixed(3, "none"),
        16 | 17 => json!({"type": "enum", "name": name, "symbols": ["AAAA", "NaN"]}),
        18 | 19 => json!({"type": "array", "items": avro_type(random, depth + 1)}),
        20 => json!({"type": "map", "values": avro_type(random, depth + 1)}),
        21..24 => avro_union(random, depth + 1),
        // Few names and types, so that records are often alike.
        _ => {
            let field = |name| json!({"name": name, "type": if random.bool() { json!("long") } else { avro_type(random, depth + 1) }});
            let fields: Vec<_> = ["id", "x"].into_iter().take(name.len() % 2 + 1).map(field).collect();
            json!({"type": "record", "name": name, "fields": fields})
        }
    }
}

fn avro_union(random: &mut Rng, depth: u32) -> Value {
    let base = |kind: &Value| kind.get("name").or(kind.get("type")).unwrap_or(kind).clone();
    let mut branches = vec![];
    while branches.len() < 4 {
        let branch = avro_type(random, depth + 1);
        if !branch.is_array() && branches.iter().all(|other| base(other) != base(&branch)) {
            branches.push(branch);
        }
    }
    branches.truncate(random.usize(2..=4));
    branches.into()
}

fn any_double(random: &mut Rng) -> f64 {
    let odd = [0.0, -0.0, 1.0, 0.1, f64::INFINITY, f64::MIN_POSITIVE, 1e300];
    if random.bool() { odd[random.usize(..odd.len())] } else { any_integer(random) as f64 / 7.0 }
}

fn avro_value(random: &mut Rng, kind: &Value) -> Avro {
    let number = any_integer(random);
    let count = random.usize(..4);
    if let Value::Array(branches) = kind {
        let place = random.usize(..branches.len());
        return Avro::Union(place as u32, avro_value(random, &branches[place]).into());
    }
    match kind.get("type").unwrap_or(kind).as_str().unwrap() {
        "null" => Avro::Null,
        "boolean" => Avro::Boolean(number > 0),
        "int" => Avro::Int(number as i32),
        "long" => Avro::Long(number),
        "float" => Avro::Float(any_double(random) as f32),
        "double" => Avro::Double(any_double(random)),
        "string" => Avro::String(match count {
            0 => awkward_text(random),
            _ => ["AAAA", "NaN", "12", "2024-05-01", "2024-05-01T00:00:00.000Z"][random.usize(..5)].into(),
        }),
        "bytes" if kind.is_object() => Avro::Bytes(vec![random.u8(1..0x7F) | (number as u8 & 0x80), number as u8]),
        "bytes" => Avro::Bytes(vec![0; count]),
        "fixed" => {
            let size = kind["size"].as_u64().unwrap() as usize;
            Avro::Fixed(size, (0..size).map(|_| random.u8(..)).collect())
        }
        "enum" => Avro::Enum(count as u32 % 2, ["AAAA", "NaN"][count % 2].into()),
        "array" => Avro::Array((0..count).map(|_| avro_value(random, &kind["items"])).collect()),
        "map" => {
            let keys = ["id", "a/b~", "long"].into_iter().take(count);
            Avro::Map(keys.map(|key| (key.into(), avro_value(random, &kind["values"]))).collect())
        }
        _ => {
            let field = |field: &Value| (field["name"].as_str().unwrap().into(), avro_value(random, &field["type"]));
            Avro::Record(kind["fields"].as_array().unwrap().iter().map(field).collect())
        }
    }
}

const SCALARS: [&str; 15] = [
    "int32", "int64", "uint32", "uint64", "sint32", "sint64", "fixed32", "fixed64", "sfixed32", "sfixed64", "bool",
    "string", "bytes", "float", "double",
];
const KNOWN: [&str; 9] =
    ["Timestamp", "Duration", "Int64Value", "StringValue", "Struct", "Value", "NullValue", "FieldMask", "Any"];
/// Each message with its indexes in a frame.
const MESSAGES: [(&str, &[u8]); 3] = [("A", &[0]), ("B", &[2, 2]), ("B.C", &[4, 2, 0])];

pub fn protobuf(random: &mut Rng) -> Generated {
    let is_proto3 = random.u8(..3) > 0;
    let imports = ["timestamp", "duration", "wrappers", "struct", "field_mask", "any"];
    let imports = imports.map(|name| format!("import 'google/protobuf/{name}.proto';")).concat();
    // The first two have the same fields, so that only the frame tells them apart.
    let alike = proto_fields(random, is_proto3);
    let other = proto_fields(random, is_proto3);
    let schema = format!(
        "syntax = 'proto{}'; package p; {imports} message A {{ {alike} }} message B {{ message C {{ {other} }} {alike} }} \
         enum E {{ NONE = 0; ONE = 1; MINUS = -1; }}",
        2 + u8::from(is_proto3)
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.proto"), &schema).unwrap();
    let pool =
        DescriptorPool::from_file_descriptor_set(protox::compile(["m.proto"], [folder.path()]).unwrap()).unwrap();
    let sample = |(name, indexes): (&str, &'static [u8])| {
        let kind = pool.get_message_by_name(&format!("p.{name}")).unwrap();
        let mut message = proto_message(random, &kind, 0);
        message.set_field_by_name("mark", Proto::I32(1));
        let payload = [indexes, &message.encode_to_vec()].concat();
        message.set_field_by_name("mark", Proto::I32(2));
        let check_edited = move |edited: &[u8]| {
            let read = |bytes: &[u8]| DynamicMessage::decode(kind.clone(), bytes).unwrap();
            assert_eq!(read(edited.strip_prefix(indexes).unwrap()), read(&message.encode_to_vec()));
        };
        Sample { payload, check_edited: Box::new(check_edited) }
    };
    Generated { kind: "PROTOBUF", samples: MESSAGES.into_iter().cycle().take(SAMPLES).map(sample).collect(), schema }
}

fn proto_fields(random: &mut Rng, is_proto3: bool) -> String {
    let mut text = "optional int32 mark = 1;".to_owned();
    for place in 2..random.u32(4..9) {
        let mut any_type = || match random.u8(..10) {
            0 => "p.E".to_owned(),
            1 => "p.B.C".to_owned(),
            2 | 3 => format!("google.protobuf.{}", KNOWN[random.usize(..KNOWN.len())]),
            _ => SCALARS[random.usize(..SCALARS.len())].to_owned(),
        };
        let kind = any_type();
        let rival = any_type();
        let number = place * place * place;
        let is_numeric = SCALARS.contains(&kind.as_str()) && kind != "string" && kind != "bytes";
        text += &match random.u8(..9) {
            0 => format!("optional {kind} f{place} = {number};"),
            1 => format!("repeated {kind} f{place} = {number};"),
            2 if is_numeric => format!("repeated {kind} f{place} = {number} [packed = {}];", !is_proto3),
            3 => format!("map<{}, {kind}> f{place} = {number};", SCALARS[random.usize(..12)]),
            4 => format!("oneof o{place} {{ {kind} f{place} = {number}; {rival} g{place} = {}; }}", number + 1),
            5 if !is_proto3 => format!("optional group G{place} = {number} {{ required sint32 n = 1; }}"),
            _ => format!("{} {kind} f{place} = {number};", if is_proto3 { "" } else { "optional" }),
        };
    }
    text
}

fn proto_message(random: &mut Rng, kind: &MessageDescriptor, depth: u32) -> DynamicMessage {
    let mut message = DynamicMessage::new(kind.clone());
    // A `Value` that holds nothing is invalid.
    let is_value = kind.name() == "Value";
    for field in kind.fields() {
        if field.is_required() || is_value && field.number() == 1 || depth < 4 && random.u8(..3) > 0 {
            let value = match proto_field(random, &field, depth) {
                Proto::F64(number) if is_value && !number.is_finite() => continue,
                value => value,
            };
            message.set_field(&field, value);
        }
    }
    message
}

fn proto_field(random: &mut Rng, field: &FieldDescriptor, depth: u32) -> Proto {
    let count = random.usize(..4);
    match field.kind() {
        Kind::Message(pair) if field.is_map() => {
            let kinds = [pair.map_entry_key_field().kind(), pair.map_entry_value_field().kind()];
            let mut entry = |_| kinds.each_ref().map(|kind| proto_value(random, kind, depth));
            let entries = (0..count).map(&mut entry).map(|[key, value]| (key.into_map_key().unwrap(), value));
            Proto::Map(entries.collect::<HashMap<_, _>>())
        }
        kind if field.is_list() => Proto::List((0..count).map(|_| proto_value(random, &kind, depth)).collect()),
        kind => proto_value(random, &kind, depth),
    }
}

fn proto_value(random: &mut Rng, kind: &Kind, depth: u32) -> Proto {
    let number = any_integer(random);
    match kind {
        Kind::Double => Proto::F64(any_double(random)),
        Kind::Float => Proto::F32(any_double(random) as f32),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Proto::I32(number as i32),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Proto::I64(number),
        Kind::Uint32 | Kind::Fixed32 => Proto::U32(number as u32),
        Kind::Uint64 | Kind::Fixed64 => Proto::U64(number as u64),
        Kind::Bool => Proto::Bool(number > 0),
        Kind::String => Proto::String(awkward_text(random)),
        Kind::Bytes => Proto::Bytes(awkward_text(random).into()),
        Kind::Enum(kind) if kind.name() == "NullValue" => Proto::EnumNumber(0),
        Kind::Enum(_) => Proto::EnumNumber(random.i32(-1..3)),
        Kind::Message(kind) => Proto::Message(proto_message(random, kind, depth + 1)),
    }
}
