//! JSON to Protobuf. It takes klane's JSON and Protobuf's own, so a field goes by its name or its JSON name.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use prost_reflect::prost::encoding::{WireType, encode_key};

use super::Framing;
use super::scalars::{base64, double, float, integer};
use super::tree::{EncodeError, JsonTree, StepBudget};
use super::well_known::{in_base64, spell_out};
use crate::model::varint;
use crate::payload::protobuf::{Cardinality, ProtoField, ProtoMessage, ProtoSchema, ProtoType, WellKnownType};
use crate::payload::wire::{MAX_DEPTH, WireReader};

/// One value with no tag or length.
type Encoded = (WireType, Vec<u8>);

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
    let mut walk = ProtoEncoder { schema, budget: StepBudget::new(), depth: 0 };
    let mut fitting = Vec::new();
    let mut errors = Vec::new();
    for kind in places.iter().map(|&place| &schema.messages[place]) {
        match walk.message(kind, json) {
            Ok(bytes) => fitting.push((kind, bytes)),
            Err(error) if places.len() == 1 => return Err(error),
            Err(error) => errors.push(error.within(kind.name.rsplit('.').next().unwrap_or_default())),
        }
    }
    walk.budget.check()?;
    let (kind, bytes) = match &fitting[..] {
        [only] => only,
        [] => return Err(EncodeError::deepest(errors).unwrap_or(EncodeError::new("the schema has no message"))),
        several => {
            let names = several.iter().map(|(kind, _)| kind.name.as_str()).collect::<Vec<_>>().join(" or ");
            return Err(EncodeError::new(format!("it could be {names}; end the format with # and one of those")));
        }
    };
    if let Framing::Id(_) = framing {
        let imported = || EncodeError::new(format!("{} is imported, and a frame cannot name it", kind.name));
        out.extend(kind.indexes.as_ref().ok_or_else(imported)?);
    }
    out.extend(bytes);
    Ok(())
}

struct ProtoEncoder<'a> {
    schema: &'a ProtoSchema,
    budget: StepBudget,
    depth: usize,
}

impl ProtoEncoder<'_> {
    fn message(&mut self, kind: &ProtoMessage, json: &JsonTree) -> Result<Vec<u8>, EncodeError> {
        if self.depth == MAX_DEPTH {
            return Err(EncodeError::new(format!("its messages nest more than {MAX_DEPTH} deep")));
        }
        self.budget.enter()?;
        self.depth += 1;
        let spelt_out = match json.get("@type") {
            Some(url) if matches!(kind.known, Some(WellKnownType::Any)) => self.any(url, json).map(Some),
            _ => spell_out(kind, json),
        };
        let outcome = spelt_out.and_then(|spelt_out| self.fields(kind, spelt_out.as_ref().unwrap_or(json)));
        self.depth -= 1;
        self.budget.leave();
        outcome
    }

    /// klane puts the message under `value`. Protobuf's own JSON puts its fields beside `@type`, unless it is well known.
    fn any<'j>(&mut self, url: &JsonTree<'j>, json: &JsonTree<'j>) -> Result<JsonTree<'j>, EncodeError> {
        let schema = self.schema;
        let name = url.string().and_then(|url| url.rsplit('/').next()).unwrap_or_default();
        let members = if let JsonTree::Object(members) = json { &members[..] } else { &[] };
        let beside = || JsonTree::Object(members.iter().filter(|(key, _)| key != "@type").cloned().collect());
        let under_value = json.get("value").filter(|_| members.len() == 2);
        let place = schema.places.get(name).copied();
        let value = match (place.map(|place| &schema.messages[place]), under_value) {
            (_, Some(bytes @ JsonTree::String(_))) if place.is_none_or(|place| self.is_in_base64(place, bytes)) => {
                bytes.clone()
            }
            (None, _) => {
                let cause = format!("the schema has no message {name}, so give its bytes in base64 under `value`");
                return Err(EncodeError::new(cause).within("@type"));
            }
            (Some(kind), None) => in_base64(&self.message(kind, &beside())?),
            (Some(kind), Some(inner)) => match self.message(kind, inner) {
                Ok(bytes) => in_base64(&bytes),
                Err(error) if kind.known.is_some() || field_named(kind, "value").is_none() => {
                    return Err(error.within("value"));
                }
                Err(_) => in_base64(&self.message(kind, &beside())?),
            },
        };
        Ok(JsonTree::Object(vec![("type_url".into(), url.clone()), ("value".into(), value)]))
    }

    /// A klane that lacked this message's file has printed it in base64.
    fn is_in_base64(&self, place: usize, json: &JsonTree) -> bool {
        let is_whole = |bytes: Vec<u8>| {
            self.schema.decode(place, WireReader::new(&bytes)).is_ok_and(|read| !read.has_unknown_fields)
        };
        !self.schema.messages[place].is_imported && base64(json).is_some_and(is_whole)
    }

    /// Fields go by their numbers and a map's entries in the order given, so that the same JSON gives the same bytes.
    fn fields(&mut self, kind: &ProtoMessage, json: &JsonTree) -> Result<Vec<u8>, EncodeError> {
        let JsonTree::Object(members) = json else { return Err(json.expected(&kind.name)) };
        let mut written = BTreeMap::new();
        for (name, json) in members {
            let Some(field) = field_named(kind, name) else {
                return Err(EncodeError::unknown_field(name, kind.fields.iter().map(|field| field.name.text())));
            };
            if *json == JsonTree::Null && !self.takes_null(field) {
                continue;
            }
            let is_rival = |other: &&ProtoField| other.shape == field.shape && written.contains_key(&other.number);
            if let Cardinality::OneOf(_) = field.shape
                && let Some(rival) = kind.fields.iter().find(is_rival)
            {
                let cause = format!("it cannot be set together with {}", rival.name.text());
                return Err(EncodeError::new(cause).within(name));
            }
            written.insert(field.number, self.whole_field(field, json).map_err(|error| error.within(name))?);
        }
        match kind.fields.iter().find(|field| field.is_required && !written.contains_key(&field.number)) {
            Some(field) => Err(EncodeError::missing_field(field.name.text())),
            None => Ok(written.into_values().flatten().collect()),
        }
    }

    /// For any other field, null means that it is not set.
    fn takes_null(&self, field: &ProtoField) -> bool {
        match field.kind {
            _ if field.shape == Cardinality::List => false,
            ProtoType::Message(place) => matches!(self.schema.messages[place].known, Some(WellKnownType::Choice)),
            ProtoType::Enum(place) => self.schema.enums[place].is_null(),
            _ => false,
        }
    }

    fn whole_field(&mut self, field: &ProtoField, json: &JsonTree) -> Result<Vec<u8>, EncodeError> {
        let schema = self.schema;
        let mut out = Vec::new();
        match (field.shape, field.kind, json) {
            (Cardinality::Map, ProtoType::Message(entry), JsonTree::Object(members)) => {
                let [key_side, value_side] = &schema.messages[entry].fields[..] else {
                    return Err(EncodeError::new("the schema's map has no key and value"));
                };
                for (name, json) in members {
                    let as_bool = name.parse().ok().filter(|_| key_side.kind == ProtoType::Bool);
                    let key = as_bool.map_or(JsonTree::String(name.clone()), JsonTree::Bool);
                    let mut pair = Vec::new();
                    for (side, json) in [(key_side, &key), (value_side, json)] {
                        put(side, self.single(side.kind, json).map_err(|error| error.within(name))?, &mut pair);
                    }
                    put(field, (WireType::LengthDelimited, pair), &mut out);
                }
            }
            (Cardinality::Map, ..) => return Err(json.expected("an object")),
            (Cardinality::List, kind, JsonTree::Array(items)) => {
                let mut packed = Vec::new();
                for (place, item) in items.iter().enumerate() {
                    let item = self.single(kind, item).map_err(|error| error.within(place))?;
                    if field.is_packed { packed.extend(item.1) } else { put(field, item, &mut out) }
                }
                if !packed.is_empty() {
                    put(field, (WireType::LengthDelimited, packed), &mut out);
                }
            }
            (Cardinality::List, ..) => return Err(json.expected("an array")),
            (shape, kind, _) => {
                let (wire, bytes) = self.single(kind, json)?;
                let is_sized = wire == WireType::LengthDelimited;
                let is_default = if is_sized { bytes.is_empty() } else { bytes.iter().all(|&byte| byte == 0) };
                if shape != Cardinality::Plain || !is_default {
                    put(field, (wire, bytes), &mut out);
                }
            }
        }
        Ok(out)
    }

    fn single(&mut self, kind: ProtoType, json: &JsonTree) -> Result<Encoded, EncodeError> {
        let schema = self.schema;
        match kind {
            ProtoType::Message(place) => Ok((WireType::LengthDelimited, self.message(&schema.messages[place], json)?)),
            ProtoType::Enum(place) if schema.enums[place].is_null() && *json == JsonTree::Null => Ok(signed(0)),
            ProtoType::Enum(place) => {
                let kind = &schema.enums[place];
                let named = kind.values.iter().find(|(name, _)| json.string() == Some(name)).map(|(_, number)| *number);
                let number = named.or_else(|| integer(json.number()?)).filter(|&number| kind.allows(number));
                let names =
                    || kind.values.iter().take(20).map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
                number.map(|number| signed(number.into())).ok_or_else(|| json.expected(format!("one of {}", names())))
            }
            _ => scalar(kind, json),
        }
    }
}

fn field_named<'a>(kind: &'a ProtoMessage, name: &str) -> Option<&'a ProtoField> {
    let by_json_name = || kind.fields.iter().find(|field| *field.json_name == *name);
    kind.fields.iter().find(|field| field.name.text() == name).or_else(by_json_name)
}

fn put(field: &ProtoField, (wire, bytes): Encoded, out: &mut Vec<u8>) {
    let wire = if field.is_group { WireType::StartGroup } else { wire };
    encode_key(field.number, wire, out);
    if wire == WireType::LengthDelimited {
        varint::write(out, bytes.len() as u64);
    }
    out.extend(bytes);
    if field.is_group {
        encode_key(field.number, WireType::EndGroup, out);
    }
}

fn unsigned(number: u64) -> Encoded {
    let mut bytes = Vec::new();
    varint::write(&mut bytes, number);
    (WireType::Varint, bytes)
}

fn signed(number: i64) -> Encoded {
    unsigned(number.cast_unsigned())
}

/// Protobuf's own JSON may write any number as a string, and bytes in either alphabet of base64.
fn scalar(kind: ProtoType, json: &JsonTree) -> Result<Encoded, EncodeError> {
    let digits = json.number().or(json.string()).unwrap_or_default();
    let as_number = JsonTree::Number(digits.into());
    let zigzag = |number: i64| unsigned(varint::zigzag(number));
    let narrow = |bits: u32| (WireType::ThirtyTwoBit, bits.to_le_bytes().into());
    let wide = |bits: u64| (WireType::SixtyFourBit, bits.to_le_bytes().into());
    let sized = |bytes: Vec<u8>| (WireType::LengthDelimited, bytes);
    let either_base64 =
        |text: &str| BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=').replace('-', "+").replace('_', "/")).ok();
    let (value, expected) = match kind {
        ProtoType::Double => (double(json).or_else(|| double(&as_number)).map(wide), "a double"),
        ProtoType::Float => (float(json).or_else(|| float(&as_number)).map(narrow), "a float"),
        ProtoType::Int32 => (integer(digits).map(|number: i32| signed(number.into())), "an int32"),
        ProtoType::Sint32 => (integer(digits).map(|number: i32| zigzag(number.into())), "an int32"),
        ProtoType::Sfixed32 => (integer(digits).map(|number: i32| narrow(number.cast_unsigned())), "an int32"),
        ProtoType::Int64 => (integer(digits).map(signed), "an int64"),
        ProtoType::Sint64 => (integer(digits).map(zigzag), "an int64"),
        ProtoType::Sfixed64 => (integer(digits).map(|number: i64| wide(number.cast_unsigned())), "an int64"),
        ProtoType::Uint32 => (integer(digits).map(|number: u32| unsigned(number.into())), "a uint32"),
        ProtoType::Fixed32 => (integer(digits).map(narrow), "a uint32"),
        ProtoType::Uint64 => (integer(digits).map(unsigned), "a uint64"),
        ProtoType::Fixed64 => (integer(digits).map(wide), "a uint64"),
        ProtoType::Bool => {
            (if let JsonTree::Bool(value) = json { Some(unsigned((*value).into())) } else { None }, "true or false")
        }
        ProtoType::String => (json.string().map(|text| sized(text.into())), "a string"),
        ProtoType::Bytes => (json.string().and_then(either_base64).map(sized), "base64"),
        ProtoType::Enum(_) | ProtoType::Message(_) => (None, "no scalar"),
    };
    value.ok_or_else(|| json.expected(expected))
}
