//! Descriptors as the flat table that the decoder walks.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use prost_reflect::{DescriptorPool, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};

use super::known::WellKnownType;
use crate::model::varint;
use crate::payload::output::JsonKey;

/// The type of a Protobuf field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProtoType {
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

/// How many values a Protobuf field has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cardinality {
    /// Absent means the default, which is shown.
    Plain,
    /// Absent means not set.
    Optional,
    /// Of the fields that share this number, the last one written holds.
    OneOf(usize),
    List,
    Map,
}

/// One field of a Protobuf message.
#[derive(Debug)]
pub(super) struct ProtoField {
    pub number: u32,
    pub name: JsonKey,
    pub kind: ProtoType,
    pub shape: Cardinality,
    pub is_packed: bool,
    pub is_group: bool,
    pub is_required: bool,
}

#[derive(Debug)]
pub(super) struct ProtoMessage {
    /// By number.
    pub fields: Vec<ProtoField>,
    pub known: Option<WellKnownType>,
    pub name: String,
    /// What names it in a frame, if the main file declares it.
    pub indexes: Option<Vec<u8>>,
}

/// Every message of some files and their imports.
#[derive(Debug)]
pub struct ProtoSchema {
    pub(super) messages: Vec<ProtoMessage>,
    /// Each enum's values as JSON, by number.
    pub(super) enums: Vec<Vec<(i32, Box<[u8]>)>>,
    pub(super) places: HashMap<String, usize>,
    /// The messages that the main file declares, in its order.
    declared: Vec<DeclaredMessage>,
    /// For writing records.
    pool: DescriptorPool,
}

#[derive(Debug)]
struct DeclaredMessage {
    name: String,
    place: usize,
    is_map_entry: bool,
    nested: Vec<DeclaredMessage>,
}

impl ProtoSchema {
    pub(super) fn new(pool: &DescriptorPool, main: impl Iterator<Item = FileDescriptor>) -> Self {
        let places: HashMap<_, _> =
            pool.all_messages().map(|message| message.full_name().to_owned()).zip(0..).collect();
        let enum_places: HashMap<_, _> =
            pool.all_enums().map(|message| message.full_name().to_owned()).zip(0..).collect();
        let declared =
            main.flat_map(|file| file.messages().map(|message| declared(&message, &places)).collect::<Vec<_>>());
        let (declared, mut indexes): (Vec<_>, _) = (declared.collect(), HashMap::new());
        find_indexes(&declared, &[], &mut indexes);
        let messages = pool.all_messages().enumerate().map(|(place, message)| {
            let mut fields: Vec<_> = message.fields().map(|own| field(&own, &places, &enum_places)).collect();
            fields.sort_by_key(|field| field.number);
            let name = message.full_name().to_owned();
            ProtoMessage { known: WellKnownType::of(&name, &fields), fields, name, indexes: indexes.remove(&place) }
        });
        let enums = pool.all_enums().map(|kind| {
            let is_null = kind.full_name() == "google.protobuf.NullValue";
            let json = |name: &str| if is_null { b"null"[..].into() } else { JsonKey::new(name).quoted().into() };
            let mut values: Vec<_> = kind.enum_descriptor_proto().value.iter().collect();
            // Of a number's aliases, the first declared is its name.
            values.sort_by_key(|value| value.number());
            values.dedup_by_key(|value| value.number());
            values.into_iter().map(|value| (value.number(), json(value.name()))).collect()
        });
        Self { messages: messages.collect(), enums: enums.collect(), declared, places, pool: pool.clone() }
    }

    pub fn indexes(&self, message: usize) -> Option<&[u8]> {
        self.messages[message].indexes.as_deref()
    }

    pub fn descriptor(&self, message: usize) -> Option<MessageDescriptor> {
        self.pool.get_message_by_name(&self.messages[message].name)
    }

    /// The main file's messages in their order, and all that they use. Comments, options and file names do not count.
    pub fn content(&self) -> String {
        let declared = (0..self.messages.len()).filter(|&place| self.indexes(place).is_some());
        let mut wanted: Vec<_> = declared.filter_map(|place| self.descriptor(place)).collect();
        let mut found = BTreeMap::new();
        while let Some(message) = wanted.pop() {
            if found.contains_key(message.full_name()) {
                continue;
            }
            let mut text = format!("{:?}", self.indexes(self.places[message.full_name()]));
            for field in message.fields() {
                let kind = match field.kind() {
                    Kind::Message(inner) => {
                        wanted.push(inner.clone());
                        inner.full_name().to_owned()
                    }
                    Kind::Enum(inner) => {
                        let values: Vec<_> =
                            inner.values().map(|value| format!("{}={}", value.name(), value.number())).collect();
                        format!("{}({})", inner.full_name(), values.join(","))
                    }
                    _ => field.field_descriptor_proto().r#type().as_str_name().to_owned(),
                };
                let group =
                    field.containing_oneof().filter(|group| !group.is_synthetic()).map(|group| group.name().to_owned());
                let marks = [
                    field.is_list(),
                    field.is_packed(),
                    field.is_group(),
                    field.is_required(),
                    field.supports_presence(),
                ];
                let _ =
                    write!(text, "{} {} {kind} {} {marks:?};", field.number(), field.name(), group.unwrap_or_default());
            }
            found.insert(message.full_name().to_owned(), text);
        }
        found.into_iter().map(|(name, text)| format!("{name} {text}\n")).collect()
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
        let is_short_name =
            |message: &&DeclaredMessage| message.name.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'));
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
        let mut level = &self.declared;
        let mut found = None;
        for &index in indexes {
            let message = level.iter().filter(|message| counts_map_entries || !message.is_map_entry).nth(index)?;
            (level, found) = (&message.nested, Some(message));
        }
        found.filter(|message| !message.is_map_entry).map(|message| message.place)
    }
}

/// As Java's serializer writes them: it does not count the hidden message behind a map field.
fn find_indexes(level: &[DeclaredMessage], above: &[usize], found: &mut HashMap<usize, Vec<u8>>) {
    for (index, message) in level.iter().filter(|message| !message.is_map_entry).enumerate() {
        let path = [above, &[index]].concat();
        let mut bytes = Vec::new();
        let numbers = if path == [0] { vec![0] } else { [&[path.len()], &path[..]].concat() };
        numbers.into_iter().for_each(|number| varint::write_signed(&mut bytes, number as i64));
        found.insert(message.place, bytes);
        find_indexes(&message.nested, &path, found);
    }
}

fn declared(message: &MessageDescriptor, places: &HashMap<String, usize>) -> DeclaredMessage {
    DeclaredMessage {
        name: message.full_name().to_owned(),
        place: places[message.full_name()],
        is_map_entry: message.is_map_entry(),
        nested: message.child_messages().map(|child| declared(&child, places)).collect(),
    }
}

fn field(field: &FieldDescriptor, messages: &HashMap<String, usize>, enums: &HashMap<String, usize>) -> ProtoField {
    let kind = match field.kind() {
        Kind::Double => ProtoType::Double,
        Kind::Float => ProtoType::Float,
        Kind::Int32 => ProtoType::Int32,
        Kind::Int64 => ProtoType::Int64,
        Kind::Uint32 => ProtoType::Uint32,
        Kind::Uint64 => ProtoType::Uint64,
        Kind::Sint32 => ProtoType::Sint32,
        Kind::Sint64 => ProtoType::Sint64,
        Kind::Fixed32 => ProtoType::Fixed32,
        Kind::Fixed64 => ProtoType::Fixed64,
        Kind::Sfixed32 => ProtoType::Sfixed32,
        Kind::Sfixed64 => ProtoType::Sfixed64,
        Kind::Bool => ProtoType::Bool,
        Kind::String => ProtoType::String,
        Kind::Bytes => ProtoType::Bytes,
        Kind::Enum(kind) => ProtoType::Enum(enums[kind.full_name()]),
        Kind::Message(kind) => ProtoType::Message(messages[kind.full_name()]),
    };
    let shape = match field.field_descriptor_proto().oneof_index {
        _ if field.is_map() => Cardinality::Map,
        _ if field.is_list() => Cardinality::List,
        Some(group) if !field.field_descriptor_proto().proto3_optional() => Cardinality::OneOf(group as usize),
        _ if field.supports_presence() => Cardinality::Optional,
        _ => Cardinality::Plain,
    };
    let (is_packed, is_group, is_required) = (field.is_packed(), field.is_group(), field.is_required());
    ProtoField {
        number: field.number(),
        name: JsonKey::new(field.name()),
        kind,
        shape,
        is_packed,
        is_group,
        is_required,
    }
}
