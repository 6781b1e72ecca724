//! Descriptors as the flat table that the decoder walks.

use std::collections::HashMap;

use prost_reflect::{DescriptorPool, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};

use super::known::Known;
use crate::codec::output::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Double,
    Float,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Sint32,
    Sint64,
    Fixed32,
    Fixed64,
    Sfixed32,
    Sfixed64,
    Bool,
    String,
    Bytes,
    Enum(usize),
    Message(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// Absent means the default, which is shown.
    Plain,
    /// Absent means not set.
    Optional,
    /// Of the fields that share this number, the last one written holds.
    OneOf(usize),
    List,
    Map,
}

#[derive(Debug)]
pub(super) struct Field {
    pub number: u32,
    pub name: Name,
    pub kind: Type,
    pub shape: Shape,
}

#[derive(Debug)]
pub(super) struct Message {
    /// By number.
    pub fields: Vec<Field>,
    pub known: Option<Known>,
}

/// Every message of some files and their imports.
#[derive(Debug)]
pub struct ProtoSchema {
    pub(super) messages: Vec<Message>,
    /// Each enum's values as JSON, by number.
    pub(super) enums: Vec<Vec<(i32, Box<[u8]>)>>,
    pub(super) places: HashMap<String, usize>,
    /// The messages that the main file declares, in its order.
    declared: Vec<Declared>,
    /// For writing records.
    pub(in crate::codec) pool: DescriptorPool,
}

#[derive(Debug)]
struct Declared {
    name: String,
    place: usize,
    is_map_entry: bool,
    nested: Vec<Declared>,
}

impl ProtoSchema {
    pub(super) fn new(pool: &DescriptorPool, main: impl Iterator<Item = FileDescriptor>) -> Self {
        let places: HashMap<_, _> = pool.all_messages().map(|it| it.full_name().to_owned()).zip(0..).collect();
        let enum_places: HashMap<_, _> = pool.all_enums().map(|it| it.full_name().to_owned()).zip(0..).collect();
        let messages = pool.all_messages().map(|message| {
            let mut fields: Vec<_> = message.fields().map(|it| field(&it, &places, &enum_places)).collect();
            fields.sort_by_key(|field| field.number);
            Message { known: Known::of(message.full_name(), &fields), fields }
        });
        let enums = pool.all_enums().map(|kind| {
            let is_null = kind.full_name() == "google.protobuf.NullValue";
            let json = |name: &str| if is_null { b"null"[..].into() } else { Name::new(name).quoted().into() };
            let mut values: Vec<_> = kind.enum_descriptor_proto().value.iter().collect();
            // Of a number's aliases, the first declared is its name.
            values.sort_by_key(|value| value.number());
            values.dedup_by_key(|value| value.number());
            values.into_iter().map(|value| (value.number(), json(value.name()))).collect()
        });
        let declared = main.flat_map(|file| file.messages().map(|it| declared(&it, &places)).collect::<Vec<_>>());
        Self {
            messages: messages.collect(),
            enums: enums.collect(),
            declared: declared.collect(),
            places,
            pool: pool.clone(),
        }
    }

    /// The full names of the main file's outermost messages.
    pub fn message_names(&self) -> Vec<&str> {
        self.declared.iter().map(|message| message.name.as_str()).collect()
    }

    pub fn only_message(&self) -> Option<usize> {
        if let [only] = &self.declared[..] { Some(only.place) } else { None }
    }

    /// By its full name, or by an ending that only one message has. The main file's messages come first.
    pub fn message_named(&self, name: &str) -> Option<usize> {
        if let Some(&place) = self.places.get(name.trim_start_matches('.')) {
            return Some(place);
        }
        let is_short_name = |it: &&Declared| it.name.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'));
        let mut own = self.declared.iter().filter(is_short_name);
        if let (Some(message), None) = (own.next(), own.next()) {
            return Some(message.place);
        }
        let ending = format!(".{name}");
        let mut endings = self.places.iter().filter(|(full, _)| full.ends_with(&ending)).map(|(_, place)| *place);
        endings.next().filter(|_| endings.next().is_none())
    }

    /// The message that a frame's indexes lead to. Java's serializer counts declared messages alone, and Python's
    /// also the hidden one behind each map field.
    pub fn message_at(&self, indexes: &[usize], counts_map_entries: bool) -> Option<usize> {
        let (mut level, mut found) = (&self.declared, None);
        for &index in indexes {
            let message = level.iter().filter(|message| counts_map_entries || !message.is_map_entry).nth(index)?;
            (level, found) = (&message.nested, Some(message));
        }
        found.filter(|message| !message.is_map_entry).map(|message| message.place)
    }
}

fn declared(message: &MessageDescriptor, places: &HashMap<String, usize>) -> Declared {
    Declared {
        name: message.full_name().to_owned(),
        place: places[message.full_name()],
        is_map_entry: message.is_map_entry(),
        nested: message.child_messages().map(|child| declared(&child, places)).collect(),
    }
}

fn field(field: &FieldDescriptor, messages: &HashMap<String, usize>, enums: &HashMap<String, usize>) -> Field {
    let kind = match field.kind() {
        Kind::Double => Type::Double,
        Kind::Float => Type::Float,
        Kind::Int32 => Type::Int32,
        Kind::Int64 => Type::Int64,
        Kind::Uint32 => Type::Uint32,
        Kind::Uint64 => Type::Uint64,
        Kind::Sint32 => Type::Sint32,
        Kind::Sint64 => Type::Sint64,
        Kind::Fixed32 => Type::Fixed32,
        Kind::Fixed64 => Type::Fixed64,
        Kind::Sfixed32 => Type::Sfixed32,
        Kind::Sfixed64 => Type::Sfixed64,
        Kind::Bool => Type::Bool,
        Kind::String => Type::String,
        Kind::Bytes => Type::Bytes,
        Kind::Enum(kind) => Type::Enum(enums[kind.full_name()]),
        Kind::Message(kind) => Type::Message(messages[kind.full_name()]),
    };
    let shape = match field.field_descriptor_proto().oneof_index {
        _ if field.is_map() => Shape::Map,
        _ if field.is_list() => Shape::List,
        Some(group) if !field.field_descriptor_proto().proto3_optional() => Shape::OneOf(group as usize),
        _ if field.supports_presence() => Shape::Optional,
        _ => Shape::Plain,
    };
    Field { number: field.number(), name: Name::new(field.name()), kind, shape }
}
