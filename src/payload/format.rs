//! The formats that a user can ask for.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::Side;
use super::window::WindowKind;
use crate::model::text::near_misses;
use crate::model::{ErrorCode, Problem};

/// The format that the user asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum FormatChoice {
    /// Whatever explains all the bytes.
    #[default]
    Auto,
    Json,
    ConnectJson,
    Text,
    /// The exact bytes as output. Queries still see what they would without it.
    Base64,
    /// No decoding, for queries too.
    Bytes,
    Avro,
    Protobuf,
    /// By field number.
    ProtobufRaw,
    Msgpack,
    ConsumerOffsets,
    TransactionState,
    MirrorMaker,
    /// A key of Kafka Streams, with the plain format of the key inside unless that is detected.
    Window(WindowKind, Option<Box<FormatChoice>>),
    Int32,
    Int64,
    Uuid,
    Schema(ChosenSchema),
}

/// A schema that the user names, for bytes that do not name their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChosenSchema {
    pub place: SchemaPlace,
    /// Which of a Protobuf schema's messages.
    pub message: Option<String>,
}

/// Where a chosen schema is found.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SchemaPlace {
    File(PathBuf),
    /// A record's or message's full name, among the cluster's local schemas.
    Type(String),
    /// With no version, the latest.
    Subject(String, Option<u32>),
    Id(u32),
}

impl FormatChoice {
    /// Every choice that is a single word, with what it means.
    pub const WORDS: [(Self, &str, &str); 19] = [
        (Self::Auto, "auto", "whatever explains all the bytes"),
        (Self::Json, "json", "any JSON value"),
        (Self::ConnectJson, "connect-json", "Kafka Connect's JSON, with its logical types as numbers and times"),
        (Self::Text, "text", "UTF-8"),
        (Self::Avro, "avro", "Avro, with its schema in the registry"),
        (Self::Protobuf, "protobuf", "Protobuf, with its schema in the registry, or else by field number"),
        (Self::ProtobufRaw, "protobuf-raw", "Protobuf by field number"),
        (Self::Msgpack, "msgpack", "MessagePack"),
        (Self::ConsumerOffsets, "consumer-offsets", "the records of __consumer_offsets"),
        (Self::TransactionState, "transaction-state", "the records of __transaction_state"),
        (Self::MirrorMaker, "mirror-maker", "MirrorMaker's heartbeats, checkpoints and offset syncs"),
        (Self::Window(WindowKind::Time, None), "time-window", "a Streams key, then its window's start"),
        (Self::Window(WindowKind::Session, None), "session-window", "a Streams key, then its session's times"),
        (Self::Window(WindowKind::Store, None), "window-store", "a key in a window store's changelog"),
        (Self::Int32, "int32", "a signed big-endian number in 4 bytes"),
        (Self::Int64, "int64", "a signed big-endian number in 8 bytes"),
        (Self::Uuid, "uuid", "a UUID in 16 bytes"),
        (Self::Base64, "base64", "the exact bytes, though queries see them decoded"),
        (Self::Bytes, "bytes", "the exact bytes, for queries too"),
    ];

    /// A header holds one plain value.
    pub fn suits_header(&self) -> bool {
        matches!(self, Self::Auto | Self::Text | Self::Base64 | Self::Bytes | Self::Int32 | Self::Int64 | Self::Uuid)
    }

    /// Such as `time-window:int64`.
    fn parse_window(text: &str) -> Option<Self> {
        let (outer, inner) = text.split_once(':')?;
        let word = |word: &str| Self::WORDS.into_iter().find(|(_, name, _)| *name == word).map(|(choice, ..)| choice);
        let Self::Window(kind, _) = word(outer)? else { return None };
        Some(Self::Window(kind, Some(word(inner).filter(Self::suits_header)?.into())))
    }

    pub fn parse_for_header(text: &str) -> Result<Self, Problem> {
        text.parse().ok().filter(Self::suits_header).ok_or_else(|| {
            let cause = format!("\"{text}\" is not a format for a header");
            Problem::new(ErrorCode::BadFormat, cause, "Use auto, text, base64, int32, int64 or uuid.")
        })
    }
}

impl FromStr for FormatChoice {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let word = text.trim().to_ascii_lowercase().replace('_', "-");
        let known = Self::WORDS.into_iter().find(|(_, name, _)| *name == word).map(|(choice, ..)| choice);
        let known = known.or_else(|| Self::parse_window(&word));
        known.or_else(|| ChosenSchema::parse(text.trim()).map(Self::Schema)).ok_or_else(|| {
            let names = Self::WORDS.map(|(_, name, _)| name);
            let near = near_misses(&word, names).first().map(|near| format!("Did you mean {near}? "));
            let next_step = format!(
                "{}Use {}, file:PATH, type:NAME, subject:NAME or id:NUMBER.",
                near.unwrap_or_default(),
                names.join(", ")
            );
            Problem::new(ErrorCode::BadFormat, format!("\"{text}\" is not a format"), next_step)
        })
    }
}

impl ChosenSchema {
    fn parse(text: &str) -> Option<Self> {
        let (kind, rest) = text.split_once(':')?;
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "._".contains(letter))
        };
        let split = rest.rsplit_once('#').filter(|(_, message)| is_name(message));
        let (name, message) = split.map_or((rest, None), |(name, message)| (name, Some(message.to_owned())));
        let place = match kind.to_ascii_lowercase().as_str() {
            _ if name.is_empty() => return None,
            "file" => SchemaPlace::File(name.into()),
            "type" if message.is_none() => SchemaPlace::Type(name.into()),
            "id" => SchemaPlace::Id(name.parse().ok()?),
            "subject" => match name.rsplit_once('@').and_then(|(name, version)| Some((name, version.parse().ok()?))) {
                Some((name, version)) => SchemaPlace::Subject(name.into(), Some(version)),
                None => SchemaPlace::Subject(name.into(), None),
            },
            _ => return None,
        };
        Some(Self { place, message })
    }
}

impl fmt::Display for SchemaPlace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(out, "file:{}", path.display()),
            Self::Type(name) => write!(out, "type:{name}"),
            Self::Subject(name, None) => write!(out, "subject:{name}"),
            Self::Subject(name, Some(version)) => write!(out, "subject:{name}@{version}"),
            Self::Id(id) => write!(out, "id:{id}"),
        }
    }
}

/// As a user writes it.
impl fmt::Display for FormatChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Schema(ChosenSchema { place, message: None }) => write!(out, "{place}"),
            Self::Schema(ChosenSchema { place, message: Some(message) }) => write!(out, "{place}#{message}"),
            Self::Window(kind, Some(inner)) => write!(out, "{}:{inner}", kind.format().name()),
            _ => out.write_str(Self::WORDS.iter().find(|(choice, ..)| choice == self).map_or("", |(_, name, _)| name)),
        }
    }
}

/// The formats chosen for a topic's keys, values and headers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Formats {
    pub key: FormatChoice,
    pub value: FormatChoice,
    /// By name. Each is one that [`FormatChoice::suits_header`].
    pub headers: BTreeMap<String, FormatChoice>,
}

impl Formats {
    #[inline]
    pub fn of(&self, side: Side) -> &FormatChoice {
        match side {
            Side::Key => &self.key,
            Side::Value => &self.value,
        }
    }

    /// These formats, with `weaker`'s wherever they say `auto`.
    pub fn or(&self, weaker: &Self) -> Self {
        let pick = |side| if *self.of(side) == FormatChoice::Auto { weaker.of(side) } else { self.of(side) }.clone();
        let mut headers = weaker.headers.clone();
        headers.extend(self.headers.clone().into_iter().filter(|(_, choice)| *choice != FormatChoice::Auto));
        Self { key: pick(Side::Key), value: pick(Side::Value), headers }
    }

    /// Without `base64`, which is about output alone.
    pub fn for_queries(&self) -> Self {
        let mut formats = self.clone();
        for choice in [&mut formats.key, &mut formats.value].into_iter().chain(formats.headers.values_mut()) {
            if *choice == FormatChoice::Base64 {
                *choice = FormatChoice::Auto;
            }
        }
        formats
    }
}
