//! JSON to Protobuf. A field goes by its own name or its JSON name.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost_reflect::prost::encoding::{WireType, encode_key};
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::Framing;
use super::scalars::{base64, double, float, integer, unscaled};
use super::tree::{EncodeError, JsonTree};
use crate::model::time::date_nanos;
use crate::model::varint;
use crate::payload::protobuf::ProtoSchema;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NULL_VALUE: &str = "google.protobuf.NullValue";

pub fn named(schema: &ProtoSchema, name: &str) -> Result<usize, String> {
    let missing = || format!("the schema has no message {name}, only: {}", schema.message_names().join(", "));
    schema.message_named(name).ok_or_else(missing)
}

/// With no message named, the one of the main file's outermost messages that fits.
pub fn encode(
    schema: &ProtoSchema,
    named: Option<usize>,
    json: &JsonTree,
    framing: Framing,
    out: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    let outermost = || schema.message_names().into_iter().filter_map(|name| schema.message_named(name)).collect();
    let places: Vec<usize> = named.map_or_else(outermost, |place| vec![place]);
    let mut fitting = Vec::new();
    let mut errors = Vec::new();
    for (place, kind) in places.iter().filter_map(|&place| Some((place, schema.descriptor(place)?))) {
        match message(&kind, json) {
            Ok(bytes) => fitting.push((place, kind, bytes)),
            Err(error) if places.len() == 1 => return Err(error),
            Err(error) => errors.push(error.within(kind.name())),
        }
    }
    let (place, kind, bytes) = match &fitting[..] {
        [only] => only,
        [] => return Err(EncodeError::deepest(errors).unwrap_or(EncodeError::new("the schema has no message"))),
        several => {
            let names = several.iter().map(|(_, kind, _)| kind.full_name()).collect::<Vec<_>>().join(" or ");
            return Err(EncodeError::new(format!("it could be {names}; end the format with # and one of those")));
        }
    };
    if let Framing::Id(_) = framing {
        let imported = || EncodeError::new(format!("{} is imported, and a frame cannot name it", kind.full_name()));
        out.extend(schema.indexes(*place).ok_or_else(imported)?);
    }
    out.extend(bytes);
    Ok(())
}

/// Fields go by their numbers and a map's entries in the order given, so that the same JSON gives the same bytes.
fn message(kind: &MessageDescriptor, json: &JsonTree) -> Result<Vec<u8>, EncodeError> {
    let spelt_out = spell_out(kind, json)?;
    let JsonTree::Object(members) = spelt_out.as_ref().unwrap_or(json) else {
        return Err(json.expected(kind.full_name()));
    };
    let mut written = BTreeMap::new();
    for (name, json) in members {
        let Some(field) = kind.get_field_by_name(name).or_else(|| kind.get_field_by_json_name(name)) else {
            let fields: Vec<_> = kind.fields().collect();
            return Err(EncodeError::unknown_field(name, fields.iter().map(FieldDescriptor::name)));
        };
        let takes_null = match field.kind() {
            Kind::Message(kind) => kind.full_name() == "google.protobuf.Value",
            Kind::Enum(kind) => kind.full_name() == NULL_VALUE,
            _ => false,
        };
        if *json == JsonTree::Null && (!takes_null || field.is_list()) {
            continue;
        }
        let is_set = |other: &FieldDescriptor| written.contains_key(&other.number());
        if let Some(rival) = field.containing_oneof().and_then(|group| group.fields().find(is_set)) {
            return Err(EncodeError::new(format!("it cannot be set together with {}", rival.name())).within(name));
        }
        written.insert(field.number(), whole_field(&field, json).map_err(|error| error.within(name))?);
    }
    match kind.fields().find(|field| field.is_required() && !written.contains_key(&field.number())) {
        Some(field) => Err(EncodeError::missing_field(field.name())),
        None => Ok(written.into_values().flatten().collect()),
    }
}

fn whole_field(field: &FieldDescriptor, json: &JsonTree) -> Result<Vec<u8>, EncodeError> {
    let mut out = Vec::new();
    match (field.kind(), json) {
        (Kind::Message(entry), JsonTree::Object(members)) if field.is_map() => {
            let sides = [entry.map_entry_key_field(), entry.map_entry_value_field()];
            for (name, json) in members {
                let as_bool = name.parse().ok().filter(|_| sides[0].kind() == Kind::Bool);
                let key = as_bool.map_or(JsonTree::String(name.clone()), JsonTree::Bool);
                let mut pair = Vec::new();
                for (side, json) in sides.iter().zip([&key, json]) {
                    put(side, single(&side.kind(), json).map_err(|error| error.within(name))?, &mut pair);
                }
                put(field, (WireType::LengthDelimited, pair), &mut out);
            }
        }
        _ if field.is_map() => return Err(json.expected("an object")),
        (kind, JsonTree::Array(items)) if field.is_list() => {
            let mut packed = Vec::new();
            for (place, item) in items.iter().enumerate() {
                let item = single(&kind, item).map_err(|error| error.within(place))?;
                if field.is_packed() { packed.extend(item.1) } else { put(field, item, &mut out) }
            }
            if !packed.is_empty() {
                put(field, (WireType::LengthDelimited, packed), &mut out);
            }
        }
        _ if field.is_list() => return Err(json.expected("an array")),
        (kind, _) => {
            let (wire, bytes) = single(&kind, json)?;
            let is_default =
                if wire == WireType::LengthDelimited { bytes.is_empty() } else { bytes.iter().all(|&byte| byte == 0) };
            if field.supports_presence() || !is_default {
                put(field, (wire, bytes), &mut out);
            }
        }
    }
    Ok(out)
}

fn put(field: &FieldDescriptor, (wire, bytes): (WireType, Vec<u8>), out: &mut Vec<u8>) {
    let wire = if field.is_group() { WireType::StartGroup } else { wire };
    encode_key(field.number(), wire, out);
    if wire == WireType::LengthDelimited {
        varint::write(out, bytes.len() as u64);
    }
    out.extend(bytes);
    if field.is_group() {
        encode_key(field.number(), WireType::EndGroup, out);
    }
}

/// One value with no tag or length. Protobuf's own JSON writes 64-bit numbers as strings.
fn single(kind: &Kind, json: &JsonTree) -> Result<(WireType, Vec<u8>), EncodeError> {
    let digits = json.number().or(json.string()).unwrap_or_default();
    let varint = |number: u64| {
        let mut bytes = Vec::new();
        varint::write(&mut bytes, number);
        (WireType::Varint, bytes)
    };
    let signed = |number: i64| varint(number.cast_unsigned());
    let zigzag = |number: i64| varint(varint::zigzag(number));
    let narrow = |bits: u32| (WireType::ThirtyTwoBit, bits.to_le_bytes().into());
    let wide = |bits: u64| (WireType::SixtyFourBit, bits.to_le_bytes().into());
    let sized = |bytes: Vec<u8>| (WireType::LengthDelimited, bytes);
    let (value, expected) = match kind {
        Kind::Message(kind) => return message(kind, json).map(sized),
        Kind::Enum(kind) if kind.full_name() == NULL_VALUE && *json == JsonTree::Null => return Ok(varint(0)),
        Kind::Enum(kind) => {
            let named = json.string().and_then(|name| kind.get_value_by_name(name)).map(|value| value.number());
            let names = || kind.values().take(20).map(|value| value.name().to_owned()).collect::<Vec<_>>().join(", ");
            let number = named.or_else(|| integer(json.number()?));
            return number
                .map(|number| signed(number.into()))
                .ok_or_else(|| json.expected(format!("one of {}", names())));
        }
        Kind::Double => (double(json).map(wide), "a double"),
        Kind::Float => (float(json).map(narrow), "a float"),
        Kind::Int32 => (integer(digits).map(|number: i32| signed(number.into())), "an int32"),
        Kind::Sint32 => (integer(digits).map(|number: i32| zigzag(number.into())), "an int32"),
        Kind::Sfixed32 => (integer(digits).map(|number: i32| narrow(number.cast_unsigned())), "an int32"),
        Kind::Int64 => (integer(digits).map(signed), "an int64"),
        Kind::Sint64 => (integer(digits).map(zigzag), "an int64"),
        Kind::Sfixed64 => (integer(digits).map(|number: i64| wide(number.cast_unsigned())), "an int64"),
        Kind::Uint32 => (integer(digits).map(|number: u32| varint(number.into())), "a uint32"),
        Kind::Fixed32 => (integer(digits).map(narrow), "a uint32"),
        Kind::Uint64 => (integer(digits).map(varint), "a uint64"),
        Kind::Fixed64 => (integer(digits).map(wide), "a uint64"),
        Kind::Bool => {
            (if let JsonTree::Bool(value) = json { Some(varint((*value).into())) } else { None }, "true or false")
        }
        Kind::String => (json.string().map(|text| sized(text.into())), "a string"),
        Kind::Bytes => (base64(json).map(sized), "base64"),
    };
    value.ok_or_else(|| json.expected(expected))
}

/// A well-known message is written as the plain value that it stands for. This gives its fields.
fn spell_out<'a>(kind: &MessageDescriptor, json: &JsonTree<'a>) -> Result<Option<JsonTree<'a>>, EncodeError> {
    let number = |number: i128| JsonTree::Number(number.to_string().into());
    let bytes = |bytes: Vec<u8>| JsonTree::String(BASE64_STANDARD.encode(bytes).into());
    let unfit = || json.expected(kind.full_name());
    let short_name = kind.full_name().strip_prefix("google.protobuf.").map(|name| (true, name));
    let fields: Vec<(&str, JsonTree)> = match (short_name.unwrap_or((false, kind.full_name())), json) {
        ((true, "Value"), JsonTree::Null) => vec![("null_value", number(0))],
        ((true, "Value"), JsonTree::Bool(_)) => vec![("bool_value", json.clone())],
        ((true, "Value"), JsonTree::Number(_)) => vec![("number_value", json.clone())],
        ((true, "Value"), JsonTree::String(_)) => vec![("string_value", json.clone())],
        ((true, "Value"), JsonTree::Array(_)) => vec![("list_value", json.clone())],
        ((true, "Value"), JsonTree::Object(_)) => vec![("struct_value", json.clone())],
        ((true, "Struct"), _) => vec![("fields", json.clone())],
        ((true, "ListValue"), _) => vec![("values", json.clone())],
        ((true, "Any"), _) if json.get("@type").is_some() => {
            let (url, inner) =
                json.get("@type").zip(json.get("value")).ok_or_else(|| EncodeError::missing_field("value"))?;
            let name = url.string().and_then(|url| url.rsplit('/').next());
            let inner = match name.and_then(|name| kind.parent_pool().get_message_by_name(name)) {
                Some(kind) => bytes(message(&kind, inner).map_err(|error| error.within("value"))?),
                None => inner.clone(),
            };
            vec![("type_url", url.clone()), ("value", inner)]
        }
        (_, JsonTree::Object(_)) => return Ok(None),
        ((true, "FieldMask"), _) => vec![("paths", json.clone())],
        ((true, name), _) if name.ends_with("Value") && kind.fields().len() == 1 => vec![("value", json.clone())],
        ((true, "Timestamp"), JsonTree::String(text)) => {
            let nanos = date_nanos(text).ok_or_else(unfit)?;
            vec![
                ("seconds", number(nanos.div_euclid(NANOS_PER_SECOND))),
                ("nanos", number(nanos.rem_euclid(NANOS_PER_SECOND))),
            ]
        }
        ((true, "Duration"), JsonTree::String(text)) => {
            let nanos: i128 =
                text.strip_suffix('s').and_then(|seconds| integer(&format!("{seconds}e9"))).ok_or_else(unfit)?;
            vec![("seconds", number(nanos / NANOS_PER_SECOND)), ("nanos", number(nanos % NANOS_PER_SECOND))]
        }
        ((false, "google.type.Date"), JsonTree::String(text)) => {
            // The decoder shows any day up to 31, whatever the month.
            let parts: Vec<i128> = text.split('-').map(str::parse).collect::<Result<_, _>>().map_err(|_| unfit())?;
            let [year @ 1..=9999, month @ 1..=12, day @ 1..=31] = parts[..] else { return Err(unfit()) };
            vec![("year", number(year)), ("month", number(month)), ("day", number(day))]
        }
        ((false, "confluent.type.Decimal"), JsonTree::Number(digits) | JsonTree::String(digits)) => {
            let (value, scale) = unscaled(digits, None).ok_or_else(unfit)?;
            vec![("value", bytes(value)), ("scale", number(scale.into()))]
        }
        _ => return Ok(None),
    };
    Ok(Some(JsonTree::Object(fields.into_iter().map(|(name, json)| (Cow::Borrowed(name), json)).collect())))
}
