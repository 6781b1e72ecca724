//! A schema as the flat table that the decoder and the encoder walk.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use super::declarations::SCALARS;
use super::known::WellKnownType;
use crate::model::varint;
use crate::payload::output::JsonKey;

/// The type of a Protobuf field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtoType {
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
pub enum Cardinality {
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
pub struct ProtoField {
    pub number: u32,
    pub name: JsonKey,
    /// Its name in Protobuf's own JSON.
    pub json_name: Box<str>,
    pub kind: ProtoType,
    pub shape: Cardinality,
    pub is_packed: bool,
    pub is_group: bool,
    pub is_required: bool,
}

/// One Protobuf message.
#[derive(Debug)]
pub struct ProtoMessage {
    /// By number.
    pub fields: Vec<ProtoField>,
    pub known: Option<WellKnownType>,
    pub name: String,
    pub oneofs: Vec<String>,
    /// The main file declares or imports it, at any remove.
    pub is_imported: bool,
    /// What names it in a frame, if the main file declares it.
    pub indexes: Option<Vec<u8>>,
}

/// One Protobuf enum.
#[derive(Debug)]
pub struct ProtoEnum {
    pub name: String,
    /// In the order declared.
    pub values: Vec<(String, i32)>,
    /// Each value as JSON, by number.
    pub shown: Vec<(i32, Box<[u8]>)>,
    /// Its readers discard a number that it does not declare.
    is_closed: bool,
}

impl ProtoEnum {
    pub(super) fn new(name: String, values: Vec<(String, i32)>, is_closed: bool) -> Self {
        let mut own = Self { name, values, shown: Vec::new(), is_closed };
        let json = |name: &str| if own.is_null() { b"null"[..].into() } else { JsonKey::new(name).quoted().into() };
        own.shown = own.values.iter().map(|(name, number)| (*number, json(name))).collect();
        // Of a number's aliases, the first declared is its name.
        own.shown.sort_by_key(|(number, _)| *number);
        own.shown.dedup_by_key(|(number, _)| *number);
        own
    }

    pub fn is_null(&self) -> bool {
        self.name == "google.protobuf.NullValue"
    }

    pub fn allows(&self, number: i32) -> bool {
        !self.is_closed || self.shown.binary_search_by_key(&number, |(known, _)| *known).is_ok()
    }
}

/// Every message of some files and their imports.
#[derive(Debug)]
pub struct ProtoSchema {
    pub messages: Vec<ProtoMessage>,
    pub enums: Vec<ProtoEnum>,
    /// By full name.
    pub places: HashMap<String, usize>,
    /// The messages that the main file declares, in its order.
    declared: Vec<DeclaredMessage>,
    /// The same with all that they nest, by full name.
    in_name_order: Vec<usize>,
}

/// A message, and those that are declared inside it.
#[derive(Debug)]
pub(super) struct DeclaredMessage {
    pub name: String,
    pub place: usize,
    pub is_map_entry: bool,
    pub nested: Vec<DeclaredMessage>,
}

impl ProtoSchema {
    pub(super) fn new(mut messages: Vec<ProtoMessage>, enums: Vec<ProtoEnum>, declared: Vec<DeclaredMessage>) -> Self {
        // Of several messages with one name, the first holds.
        let places = messages.iter().enumerate().rev().map(|(place, message)| (message.name.clone(), place)).collect();
        set_indexes(&declared, &[], &mut messages);
        Self { messages, enums, places, in_name_order: in_name_order(&declared), declared }
    }

    pub fn indexes(&self, message: usize) -> Option<&[u8]> {
        self.messages[message].indexes.as_deref()
    }

    /// The main file's messages, and all that their fields lead to.
    pub(super) fn used_messages(&self) -> Vec<usize> {
        let mut is_used: Vec<bool> = self.messages.iter().map(|message| message.indexes.is_some()).collect();
        let mut used: Vec<usize> = (0..is_used.len()).filter(|&place| is_used[place]).collect();
        let mut next = 0;
        while let Some(&place) = used.get(next) {
            next += 1;
            for field in &self.messages[place].fields {
                if let ProtoType::Message(inner) = field.kind
                    && !std::mem::replace(&mut is_used[inner], true)
                {
                    used.push(inner);
                }
            }
        }
        used
    }

    /// Whether a record can hold an `Any`, whose type may be in any file.
    pub fn uses_any(&self) -> bool {
        self.used_messages().into_iter().any(|place| matches!(self.messages[place].known, Some(WellKnownType::Any)))
    }

    /// The names of the fields whose message is shown as one number or time of day.
    pub fn merged_fields(&self) -> Vec<String> {
        let is_merged = |field: &&ProtoField| {
            let ProtoType::Message(place) = field.kind else { return false };
            matches!(self.messages[place].known, Some(WellKnownType::VariableDecimal | WellKnownType::TimeOfDay))
        };
        let fields = self.messages.iter().flat_map(|message| &message.fields);
        fields.filter(is_merged).map(|field| field.name.text().to_owned()).collect()
    }

    /// The main file's messages in their order, and all that they use. Comments, options and file names do not count.
    pub fn content(&self) -> String {
        let mut found = BTreeMap::new();
        for message in self.used_messages().into_iter().map(|place| &self.messages[place]) {
            let mut text = format!("{:?}", message.indexes);
            for field in &message.fields {
                let kind = self.type_content(field.kind);
                let oneof = if let Cardinality::OneOf(place) = field.shape { message.oneofs.get(place) } else { None };
                let has_presence = matches!(field.shape, Cardinality::Optional | Cardinality::OneOf(_));
                let is_list = field.shape == Cardinality::List;
                let marks = [is_list, field.is_packed, field.is_group, field.is_required, has_presence];
                let oneof = oneof.map_or("", String::as_str);
                let _ = write!(text, "{} {} {kind} {oneof} {marks:?};", field.number, field.name.text());
            }
            found.insert(&message.name, text);
        }
        found.into_iter().map(|(name, text)| format!("{name} {text}\n")).collect()
    }

    fn type_content(&self, kind: ProtoType) -> String {
        match kind {
            ProtoType::Message(place) => self.messages[place].name.clone(),
            ProtoType::Enum(place) => {
                let ProtoEnum { name, values, .. } = &self.enums[place];
                let mut values: Vec<_> = values.iter().rev().collect();
                values.sort_by_key(|(_, number)| *number);
                let values: Vec<_> = values.into_iter().map(|(name, number)| format!("{name}={number}")).collect();
                format!("{name}({})", values.join(","))
            }
            scalar => {
                let name = SCALARS.iter().find(|(known, ..)| *known == scalar).map_or("", |(_, name, _)| name);
                format!("TYPE_{}", name.to_ascii_uppercase())
            }
        }
    }

    /// The full names of the main file's outermost messages.
    pub fn message_names(&self) -> Vec<&str> {
        self.declared.iter().map(|message| message.name.as_str()).collect()
    }

    /// As AWS Glue's serializer numbers them.
    pub fn message_in_name_order(&self, index: u64) -> Option<usize> {
        self.in_name_order.get(usize::try_from(index).ok()?).copied()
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

fn in_name_order(outermost: &[DeclaredMessage]) -> Vec<usize> {
    let mut wanted: Vec<_> = outermost.iter().collect();
    let mut found = BTreeMap::new();
    while let Some(message) = wanted.pop() {
        wanted.extend(&message.nested);
        found.insert(&message.name, message.place);
    }
    found.into_values().collect()
}

/// As Java's serializer writes them: it does not count the hidden message behind a map field.
fn set_indexes(level: &[DeclaredMessage], above: &[usize], messages: &mut [ProtoMessage]) {
    for (index, message) in level.iter().filter(|message| !message.is_map_entry).enumerate() {
        let path = [above, &[index]].concat();
        let mut bytes = Vec::new();
        let numbers = if path == [0] { vec![0] } else { [&[path.len()], &path[..]].concat() };
        numbers.into_iter().for_each(|number| varint::write_signed(&mut bytes, number as i64));
        messages[message.place].indexes = Some(bytes);
        set_indexes(&message.nested, &path, messages);
    }
}
