//! JSON that fits a schema and shows each of its fields, for a user to edit.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Encoder;
use super::sample_json_schema::json_schema_sample;
use crate::model::time;
use crate::payload::avro::{AvroField, AvroSchema, AvroType, DecimalSize};
use crate::payload::json::quote;
use crate::payload::protobuf::{Cardinality, ProtoField, ProtoMessage, ProtoSchema, ProtoType, WellKnownType};
use crate::payload::schema::CompiledSchema;

pub(super) const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";
/// Of a string or bytes whose length the schema fixes.
pub(super) const MOST_LENGTH: u64 = 4096;
const MOST_DEPTH: usize = 40;
/// Past this many values, whatever is optional is left out.
const MOST_OPTIONAL: usize = 2000;
/// Past this many, even what is required is null.
const MOST_VALUES: usize = 20_000;

/// A value to start from.
pub struct Sample {
    pub json: String,
    /// Which one it is, if a Protobuf schema has several and none was chosen.
    pub message: Option<String>,
}

/// Bounds a walk through types that may refer to themselves, or to each other many times over.
#[derive(Default)]
pub(super) struct Walk {
    /// The named types around the value that is being made.
    open: Vec<String>,
    depth: usize,
    values: usize,
}

impl Walk {
    pub fn value(&mut self, name: Option<&str>, make: impl FnOnce(&mut Self) -> String) -> String {
        self.values += 1;
        if self.depth == MOST_DEPTH || self.values > MOST_VALUES {
            return "null".to_owned();
        }
        let open = self.open.len();
        self.open.extend(name.map(str::to_owned));
        self.depth += 1;
        let json = make(self);
        self.depth -= 1;
        self.open.truncate(open);
        json
    }

    /// Whether to show a value that could be left out.
    pub fn has_room_for(&self, name: Option<&str>) -> bool {
        let is_open = name.is_some_and(|name| self.open.iter().any(|open| open == name));
        !is_open && self.values < MOST_OPTIONAL && self.depth < MOST_DEPTH / 2
    }
}

pub(super) fn object<Name: AsRef<str>>(members: impl IntoIterator<Item = (Name, String)>) -> String {
    let members: Vec<_> = members.into_iter().map(|(name, json)| format!("{}:{json}", quote(name.as_ref()))).collect();
    format!("{{{}}}", members.join(","))
}

pub(super) fn now() -> String {
    quote(&time::format_rfc3339(time::now_ms() / 1000 * 1000))
}

pub(super) fn today() -> String {
    quote(&time::format_rfc3339(time::now_ms())[.."2024-05-01".len()])
}

impl Encoder {
    pub fn sample(&self) -> Sample {
        let walk = &mut Walk::default();
        let unnamed = |json| Sample { json, message: None };
        match &self.schema.compiled {
            CompiledSchema::Avro(schema) => unnamed(avro(schema, &schema.root, walk)),
            CompiledSchema::Json(sources) => unnamed(sources.as_ref().map_or("{}".to_owned(), json_schema_sample)),
            CompiledSchema::Protobuf(schema) => {
                // The first is the one that Confluent's tools take.
                let place = self.message.or_else(|| schema.message_named(schema.message_names().first()?));
                let Some(kind) = place.map(|place| &schema.messages[place]) else { return unnamed("{}".into()) };
                let is_open = self.message.or(schema.only_message()).is_none();
                Sample { json: message(schema, kind, walk), message: is_open.then(|| kind.name.clone()) }
            }
        }
    }
}

fn avro_name<'a>(schema: &'a AvroSchema, kind: &AvroType) -> Option<&'a str> {
    if let AvroType::Named(place) = kind { Some(&schema.names[*place]) } else { None }
}

fn avro(schema: &AvroSchema, kind: &AvroType, walk: &mut Walk) -> String {
    let inner =
        |kind: &AvroType, walk: &mut Walk| walk.has_room_for(avro_name(schema, kind)).then(|| avro(schema, kind, walk));
    walk.value(avro_name(schema, kind), |walk| match schema.resolve(kind) {
        AvroType::Null => "null".to_owned(),
        AvroType::Boolean => "false".to_owned(),
        AvroType::String | AvroType::Bytes(DecimalSize::Declared) => quote(""),
        AvroType::Bytes(DecimalSize::Fixed(size)) => {
            quote(&BASE64_STANDARD.encode(vec![0; MOST_LENGTH.min(*size) as usize]))
        }
        AvroType::Float | AvroType::Double => "0.0".to_owned(),
        AvroType::Uuid => quote(NIL_UUID),
        AvroType::Date => today(),
        AvroType::TimeOfDay { .. } => quote("00:00:00"),
        AvroType::Timestamp { zone, .. } => now().replace('Z', if zone.is_empty() { "" } else { "Z" }),
        AvroType::Duration => r#"{"months":0,"days":0,"millis":0}"#.to_owned(),
        AvroType::Enum(symbols) => quote(symbols.first().map_or("", |symbol| symbol.text())),
        AvroType::Array(item) => format!("[{}]", inner(item, walk).unwrap_or_default()),
        AvroType::Map(item) => object(inner(item, walk).map(|json| ("key", json))),
        AvroType::Record(fields) => {
            object(fields.iter().map(|field| (field.name.text(), avro_field(schema, field, walk))))
        }
        AvroType::Union(branches) => avro_union(schema, branches, walk),
        _ => "0".to_owned(),
    })
}

/// Its default, where that is written as a value is.
fn avro_field(schema: &AvroSchema, field: &AvroField, walk: &mut Walk) -> String {
    use AvroType::{Boolean, Double, Enum, Float, Int, Long, String};
    let default = field.default.as_deref().filter(|default| *default != "null");
    match (schema.resolve(&field.kind), default) {
        (Boolean | Int | Long | Float | Double | String | Enum(_), Some(default)) => default.to_owned(),
        _ => avro(schema, &field.kind, walk),
    }
}

/// Null shows nothing of the field, so it comes last.
fn avro_union(schema: &AvroSchema, branches: &[AvroType], walk: &mut Walk) -> String {
    let is_null = |kind: &&AvroType| matches!(kind, AvroType::Null);
    let shown = branches.iter().find(|kind| !is_null(kind) && walk.has_room_for(avro_name(schema, kind)));
    let Some(branch) = shown.or(branches.iter().find(is_null)).or(branches.first()) else { return "null".to_owned() };
    let json = avro(schema, branch, walk);
    let has_rivals = branches.iter().filter(|kind| avro_name(schema, kind).is_some()).count() > 1;
    match avro_name(schema, branch).filter(|_| has_rivals) {
        Some(name) => object([(name, json)]),
        None => json,
    }
}

fn message(schema: &ProtoSchema, kind: &ProtoMessage, walk: &mut Walk) -> String {
    walk.value(Some(kind.name.as_str()), |walk| match (kind.known, kind.fields.first()) {
        (Some(WellKnownType::Timestamp), _) => now(),
        (Some(WellKnownType::Duration), _) => quote("0s"),
        (Some(WellKnownType::Date), _) => today(),
        (Some(WellKnownType::TimeOfDay), _) => quote("00:00:00"),
        (Some(WellKnownType::Decimal | WellKnownType::VariableDecimal), _) => "0".to_owned(),
        (Some(WellKnownType::Wrapper), Some(only)) if only.shape == Cardinality::List => "[]".to_owned(),
        (Some(WellKnownType::Wrapper), Some(only)) if only.shape != Cardinality::Map => single(schema, only.kind, walk),
        (Some(_), _) => "{}".to_owned(),
        (None, _) => {
            let mut members = Vec::new();
            for (place, field) in kind.fields.iter().enumerate() {
                let is_rival = |other: &ProtoField| other.shape == field.shape;
                if !(matches!(field.shape, Cardinality::OneOf(_)) && kind.fields[..place].iter().any(is_rival)) {
                    members.extend(proto_field(schema, field, walk).map(|json| (field.name.text(), json)));
                }
            }
            object(members)
        }
    })
}

fn proto_field(schema: &ProtoSchema, field: &ProtoField, walk: &mut Walk) -> Option<String> {
    let mut optional = |kind: ProtoType| {
        let name = if let ProtoType::Message(place) = kind { Some(schema.messages[place].name.as_str()) } else { None };
        (field.is_required || walk.has_room_for(name)).then(|| single(schema, kind, walk))
    };
    match (field.shape, field.kind) {
        (Cardinality::Map, ProtoType::Message(entry)) => {
            let [key, value] = &schema.messages[entry].fields[..] else { return None };
            let key = match key.kind {
                ProtoType::String => "key",
                ProtoType::Bool => "false",
                _ => "0",
            };
            Some(object(optional(value.kind).map(|json| (key, json))))
        }
        (Cardinality::List, kind) => Some(format!("[{}]", optional(kind).unwrap_or_default())),
        (_, kind) => optional(kind),
    }
}

fn single(schema: &ProtoSchema, kind: ProtoType, walk: &mut Walk) -> String {
    match kind {
        ProtoType::Message(place) => message(schema, &schema.messages[place], walk),
        ProtoType::Enum(place) => quote(schema.enums[place].values.first().map_or("", |(name, _)| name.as_str())),
        ProtoType::String | ProtoType::Bytes => quote(""),
        ProtoType::Bool => "false".to_owned(),
        ProtoType::Double | ProtoType::Float => "0.0".to_owned(),
        _ => "0".to_owned(),
    }
}
