//! JSON to Protobuf. A field goes by its own name or its JSON name.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost_reflect::prost::Message;
use prost_reflect::{Cardinality, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};

use super::scalars::{base64, float, integer, put_zigzag, unscaled};
use super::tree::{Json, Misfit};
use crate::codec::protobuf::ProtoSchema;
use crate::model::time::date_nanos;

const NANOS_PER_SECOND: i128 = 1_000_000_000;

pub struct Protobuf {
    /// The one that was named, or else all of the main file's outermost ones.
    candidates: Vec<MessageDescriptor>,
}

impl Protobuf {
    pub fn new(schema: &ProtoSchema, message: Option<&str>) -> Result<Self, String> {
        let names = schema.message_names();
        let candidates: Vec<_> = match message {
            Some(name) => {
                schema.message_named(name).and_then(|place| schema.pool.all_messages().nth(place)).into_iter().collect()
            }
            None => names.iter().filter_map(|name| schema.pool.get_message_by_name(name)).collect(),
        };
        match candidates.is_empty() {
            true => Err(format!("the schema has no such message, only: {}", names.join(", "))),
            false => Ok(Self { candidates }),
        }
    }

    pub fn encode(&self, json: &Json, with_indexes: bool, out: &mut Vec<u8>) -> Result<(), Misfit> {
        let (mut fitting, mut misfits) = (Vec::new(), Vec::new());
        for kind in &self.candidates {
            match message(kind, json) {
                Ok(built) => fitting.push((kind, built)),
                Err(misfit) if self.candidates.len() == 1 => return Err(misfit),
                Err(misfit) => misfits.push(misfit.within(kind.name())),
            }
        }
        let [(kind, built)] = &fitting[..] else {
            let names: Vec<&str> = fitting.iter().map(|(kind, _)| kind.full_name()).collect();
            let unclear = format!("it could be {}; end the format with # and one of those", names.join(" or "));
            return Err(Misfit::deepest(misfits).filter(|_| names.is_empty()).unwrap_or(Misfit::new(unclear)));
        };
        match &indexes(kind)[..] {
            _ if !with_indexes => {}
            [0] => out.push(0),
            indexes => [indexes.len()].iter().chain(indexes).for_each(|&number| put_zigzag(out, number as i64)),
        }
        out.extend(built.encode_to_vec());
        Ok(())
    }
}

/// As Java's serializer counts them, without the hidden message behind a map field.
fn indexes(kind: &MessageDescriptor) -> Vec<usize> {
    let (mut path, siblings): (_, Vec<_>) = match kind.parent_message() {
        Some(parent) => (indexes(&parent), parent.child_messages().collect()),
        None => (Vec::new(), kind.parent_file().messages().collect()),
    };
    path.push(siblings.iter().filter(|it| !it.is_map_entry()).take_while(|it| *it != kind).count());
    path
}

fn message(kind: &MessageDescriptor, json: &Json) -> Result<DynamicMessage, Misfit> {
    let spelt_out = spell_out(kind, json)?;
    let Json::Object(members) = spelt_out.as_ref().unwrap_or(json) else { return Err(json.expected(kind.full_name())) };
    let mut built = DynamicMessage::new(kind.clone());
    for (name, json) in members {
        let Some(field) = kind.get_field_by_name(name).or_else(|| kind.get_field_by_json_name(name)) else {
            let fields: Vec<_> = kind.fields().collect();
            return Err(Misfit::unknown_field(name, fields.iter().map(FieldDescriptor::name)));
        };
        let takes_null = field.kind().as_message().is_some_and(|it| it.full_name() == "google.protobuf.Value");
        if *json == Json::Null && !(takes_null && field.cardinality() != Cardinality::Repeated) {
            continue;
        }
        if let Some(rival) = field.containing_oneof().and_then(|group| group.fields().find(|it| built.has_field(it))) {
            return Err(Misfit::new(format!("it cannot be set together with {}", rival.name())).within(name));
        }
        let value = field_value(&field, json).map_err(|misfit| misfit.within(name))?;
        built.try_set_field(&field, value).map_err(|_| json.expected("another type").within(name))?;
    }
    match kind.fields().find(|field| field.cardinality() == Cardinality::Required && !built.has_field(field)) {
        Some(field) => Err(Misfit::missing_field(field.name())),
        None => Ok(built),
    }
}

fn field_value(field: &FieldDescriptor, json: &Json) -> Result<Value, Misfit> {
    match (field.kind(), json) {
        (Kind::Message(entry), Json::Object(members)) if field.is_map() => {
            let (key_kind, value_kind) = (entry.map_entry_key_field().kind(), entry.map_entry_value_field().kind());
            let mut map = HashMap::new();
            for (name, json) in members {
                let key =
                    name.parse().ok().filter(|_| key_kind == Kind::Bool).map_or(Json::String(name.clone()), Json::Bool);
                let pair = single(&key_kind, &key).and_then(|key| Ok((key, single(&value_kind, json)?)));
                let (key, value) = pair.map_err(|misfit| misfit.within(name))?;
                map.extend(key.into_map_key().map(|key| (key, value)));
            }
            Ok(Value::Map(map))
        }
        _ if field.is_map() => Err(json.expected("an object")),
        (kind, Json::Array(items)) if field.is_list() => {
            let items =
                items.iter().enumerate().map(|(place, it)| single(&kind, it).map_err(|misfit| misfit.within(place)));
            items.collect::<Result<_, _>>().map(Value::List)
        }
        _ if field.is_list() => Err(json.expected("an array")),
        (kind, _) => single(&kind, json),
    }
}

/// Protobuf's own JSON writes 64-bit numbers as strings.
fn single(kind: &Kind, json: &Json) -> Result<Value, Misfit> {
    let digits = json.number().or(json.string()).unwrap_or_default();
    let (value, expected) = match kind {
        Kind::Message(kind) => return message(kind, json).map(Value::Message),
        Kind::Enum(kind) => {
            let named = json.string().and_then(|name| kind.get_value_by_name(name)).map(|value| value.number());
            let names = || kind.values().take(20).map(|value| value.name().to_owned()).collect::<Vec<_>>().join(", ");
            let number = named.or_else(|| integer(json.number()?));
            return number.map(Value::EnumNumber).ok_or_else(|| json.expected(format!("one of {}", names())));
        }
        Kind::Double => (float(json).map(Value::F64), "a double"),
        Kind::Float => (float(json).map(Value::F32), "a float"),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => (integer(digits).map(Value::I32), "an int32"),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => (integer(digits).map(Value::I64), "an int64"),
        Kind::Uint32 | Kind::Fixed32 => (integer(digits).map(Value::U32), "a uint32"),
        Kind::Uint64 | Kind::Fixed64 => (integer(digits).map(Value::U64), "a uint64"),
        Kind::Bool => (if let Json::Bool(value) = json { Some(Value::Bool(*value)) } else { None }, "true or false"),
        Kind::String => (json.string().map(|text| Value::String(text.to_owned())), "a string"),
        Kind::Bytes => (base64(json).map(|bytes| Value::Bytes(bytes.into())), "base64"),
    };
    value.ok_or_else(|| json.expected(expected))
}

/// A well-known message is written as the plain value that it stands for. This gives its fields.
fn spell_out<'a>(kind: &MessageDescriptor, json: &Json<'a>) -> Result<Option<Json<'a>>, Misfit> {
    let number = |number: i128| Json::Number(number.to_string().into());
    let bytes = |bytes: Vec<u8>| Json::String(BASE64_STANDARD.encode(bytes).into());
    let unfit = || json.expected(kind.full_name());
    let short_name = kind.full_name().strip_prefix("google.protobuf.").map(|name| (true, name));
    let fields: Vec<(&str, Json)> = match (short_name.unwrap_or((false, kind.full_name())), json) {
        ((true, "Value"), Json::Null) => vec![("null_value", number(0))],
        ((true, "Value"), Json::Bool(_)) => vec![("bool_value", json.clone())],
        ((true, "Value"), Json::Number(_)) => vec![("number_value", json.clone())],
        ((true, "Value"), Json::String(_)) => vec![("string_value", json.clone())],
        ((true, "Value"), Json::Array(_)) => vec![("list_value", json.clone())],
        ((true, "Value"), Json::Object(_)) => vec![("struct_value", json.clone())],
        ((true, "Struct"), _) => vec![("fields", json.clone())],
        ((true, "ListValue"), _) => vec![("values", json.clone())],
        ((true, "Any"), _) if json.get("@type").is_some() => {
            let (url, inner) =
                json.get("@type").zip(json.get("value")).ok_or_else(|| Misfit::missing_field("value"))?;
            let name = url.string().and_then(|url| url.rsplit('/').next());
            let inner = match name.and_then(|name| kind.parent_pool().get_message_by_name(name)) {
                Some(kind) => bytes(message(&kind, inner).map_err(|misfit| misfit.within("value"))?.encode_to_vec()),
                None => inner.clone(),
            };
            vec![("type_url", url.clone()), ("value", inner)]
        }
        (_, Json::Object(_)) => return Ok(None),
        ((true, "FieldMask"), _) => vec![("paths", json.clone())],
        ((true, name), _) if name.ends_with("Value") => vec![("value", json.clone())],
        ((true, "Timestamp"), Json::String(text)) => {
            let nanos = date_nanos(text).ok_or_else(unfit)?;
            vec![
                ("seconds", number(nanos.div_euclid(NANOS_PER_SECOND))),
                ("nanos", number(nanos.rem_euclid(NANOS_PER_SECOND))),
            ]
        }
        ((true, "Duration"), Json::String(text)) => {
            let nanos: i128 = text.strip_suffix('s').and_then(|it| integer(&format!("{it}e9"))).ok_or_else(unfit)?;
            vec![("seconds", number(nanos / NANOS_PER_SECOND)), ("nanos", number(nanos % NANOS_PER_SECOND))]
        }
        ((false, "google.type.Date"), Json::String(text)) => {
            let date: jiff::civil::Date = text.parse().map_err(|_| unfit())?;
            vec![
                ("year", number(date.year().into())),
                ("month", number(date.month().into())),
                ("day", number(date.day().into())),
            ]
        }
        ((false, "confluent.type.Decimal"), Json::Number(digits) | Json::String(digits)) => {
            let (value, scale) = unscaled(digits, None).ok_or_else(unfit)?;
            vec![("value", bytes(value)), ("scale", number(scale.into()))]
        }
        _ => return Ok(None),
    };
    Ok(Some(Json::Object(fields.into_iter().map(|(name, json)| (Cow::Borrowed(name), json)).collect())))
}
