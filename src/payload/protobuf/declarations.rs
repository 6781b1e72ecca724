//! What one `.proto` file or descriptor declares, as far as it shapes a record. Names are not yet resolved.

use super::schema::ProtoType;

/// Each scalar type with its name in source and its number in a descriptor.
pub const SCALARS: [(ProtoType, &str, u64); 15] = [
    (ProtoType::Double, "double", 1),
    (ProtoType::Float, "float", 2),
    (ProtoType::Int64, "int64", 3),
    (ProtoType::Uint64, "uint64", 4),
    (ProtoType::Int32, "int32", 5),
    (ProtoType::Fixed64, "fixed64", 6),
    (ProtoType::Fixed32, "fixed32", 7),
    (ProtoType::Bool, "bool", 8),
    (ProtoType::String, "string", 9),
    (ProtoType::Bytes, "bytes", 12),
    (ProtoType::Uint32, "uint32", 13),
    (ProtoType::Sfixed32, "sfixed32", 15),
    (ProtoType::Sfixed64, "sfixed64", 16),
    (ProtoType::Sint32, "sint32", 17),
    (ProtoType::Sint64, "sint64", 18),
];

/// Which version of the language a file is in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Proto2,
    Proto3,
    Edition(String),
}

/// What a field's absence means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Explicit,
    Implicit,
    Required,
}

/// The features of editions. The labels, groups and `packed` of proto2 and proto3 are noted as the features that took
/// their place. `None` leaves one to the enclosing declaration.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub presence: Option<Presence>,
    pub is_packed: Option<bool>,
    pub is_delimited: Option<bool>,
    pub is_closed: Option<bool>,
}

impl Features {
    pub fn of(syntax: &Syntax) -> Self {
        Self {
            presence: Some(if *syntax == Syntax::Proto3 { Presence::Implicit } else { Presence::Explicit }),
            is_packed: Some(*syntax != Syntax::Proto2),
            is_delimited: Some(false),
            is_closed: Some(*syntax == Syntax::Proto2),
        }
    }

    pub fn or(self, outer: Self) -> Self {
        Self {
            presence: self.presence.or(outer.presence),
            is_packed: self.is_packed.or(outer.is_packed),
            is_delimited: self.is_delimited.or(outer.is_delimited),
            is_closed: self.is_closed.or(outer.is_closed),
        }
    }

    /// By the names in source. Any other feature has no bearing on a record.
    pub fn set(&mut self, name: &str, value: &str) {
        match (name, value) {
            ("field_presence", "EXPLICIT") => self.presence = Some(Presence::Explicit),
            ("field_presence", "IMPLICIT") => self.presence = Some(Presence::Implicit),
            ("field_presence", "LEGACY_REQUIRED") => self.presence = Some(Presence::Required),
            ("repeated_field_encoding", "PACKED" | "EXPANDED") => self.is_packed = Some(value == "PACKED"),
            ("message_encoding", "DELIMITED" | "LENGTH_PREFIXED") => self.is_delimited = Some(value == "DELIMITED"),
            ("enum_type", "CLOSED" | "OPEN") => self.is_closed = Some(value == "CLOSED"),
            _ => {}
        }
    }

    /// Those that are set, as options in source.
    pub fn as_options(self) -> Vec<String> {
        let presence = self.presence.map(|presence| match presence {
            Presence::Explicit => "EXPLICIT",
            Presence::Implicit => "IMPLICIT",
            Presence::Required => "LEGACY_REQUIRED",
        });
        let either = |is_set: Option<bool>, yes, no| is_set.map(|is_set| if is_set { yes } else { no });
        let all = [
            ("field_presence", presence),
            ("repeated_field_encoding", either(self.is_packed, "PACKED", "EXPANDED")),
            ("message_encoding", either(self.is_delimited, "DELIMITED", "LENGTH_PREFIXED")),
            ("enum_type", either(self.is_closed, "CLOSED", "OPEN")),
        ];
        all.into_iter().filter_map(|(name, value)| Some(format!("features.{name} = {}", value?))).collect()
    }
}

/// One file.
#[derive(Debug, Default)]
pub struct FileDeclaration {
    pub syntax: Syntax,
    pub package: String,
    pub imports: Vec<Import>,
    pub features: Features,
    pub messages: Vec<MessageDeclaration>,
    pub enums: Vec<EnumDeclaration>,
}

/// One `import` line.
#[derive(Debug)]
pub struct Import {
    pub name: String,
    pub is_public: bool,
}

/// One message, and those inside it.
#[derive(Debug, Default)]
pub struct MessageDeclaration {
    pub name: String,
    pub features: Features,
    /// It is the hidden message behind a map field.
    pub is_map_entry: bool,
    pub fields: Vec<FieldDeclaration>,
    pub oneofs: Vec<String>,
    pub messages: Vec<MessageDeclaration>,
    pub enums: Vec<EnumDeclaration>,
}

/// One field.
#[derive(Debug, Default)]
pub struct FieldDeclaration {
    pub name: String,
    pub json_name: Option<String>,
    pub number: i64,
    /// A scalar's name, or a message's or enum's as it was written.
    pub type_name: String,
    pub is_repeated: bool,
    /// A place among its message's oneofs.
    pub oneof: Option<usize>,
    pub features: Features,
    /// A descriptor has no lines.
    pub line: Option<usize>,
}

/// One enum, with its values in the order written.
#[derive(Debug, Default)]
pub struct EnumDeclaration {
    pub name: String,
    pub features: Features,
    pub values: Vec<(String, i32)>,
}

pub fn qualified(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.to_owned() } else { format!("{scope}.{name}") }
}

/// `order_id` as `orderId`.
pub fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |camel, word| camel + &capitalized(word))
}

pub fn capitalized(word: &str) -> String {
    let mut word = word.to_owned();
    if let Some(first) = word.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    word
}
