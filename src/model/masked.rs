//! How a key or value was read, which is all that stays known of its bytes after masking.

use serde::{Deserialize, Serialize};

/// What a key or a value was decoded as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Null,
    Json,
    /// Kafka Connect's JSON with a schema, whose logical types are shown as numbers and times.
    ConnectJson,
    Text,
    Base64,
    Avro,
    Protobuf,
    ProtobufRaw,
    Msgpack,
    ConsumerOffsets,
    TransactionState,
    MirrorMaker,
    TimeWindow,
    SessionWindow,
    WindowStore,
    Int32,
    Int64,
    Uuid,
    /// Hidden whole by a masking rule.
    Masked,
}

impl Format {
    pub fn is_window(self) -> bool {
        matches!(self, Self::TimeWindow | Self::SessionWindow | Self::WindowStore)
    }

    /// The stable word that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Json => "json",
            Self::ConnectJson => "connect-json",
            Self::Text => "text",
            Self::Base64 => "base64",
            Self::Avro => "avro",
            Self::Protobuf => "protobuf",
            Self::ProtobufRaw => "protobuf-raw",
            Self::Msgpack => "msgpack",
            Self::ConsumerOffsets => "consumer-offsets",
            Self::TransactionState => "transaction-state",
            Self::MirrorMaker => "mirror-maker",
            Self::TimeWindow => "time-window",
            Self::SessionWindow => "session-window",
            Self::WindowStore => "window-store",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Uuid => "uuid",
            Self::Masked => "masked",
        }
    }
}

/// Which schema a key or value was read with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SchemaTag {
    Id(u32),
    Guid([u8; 16]),
    Other(OtherId),
    /// The one that the user chose.
    Chosen,
}

/// How AWS Glue's and Apicurio's own serializers name a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OtherId {
    Glue([u8; 16]),
    /// A header says which kind of id it holds, and a frame does not.
    Apicurio(Option<ApicurioId>, u32),
}

impl OtherId {
    /// The stable word that scripts see.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Glue(_) => "glue",
            Self::Apicurio(None, _) => "apicurio",
            Self::Apicurio(Some(ApicurioId::Global), _) => "apicurio-global",
            Self::Apicurio(Some(ApicurioId::Content), _) => "apicurio-content",
        }
    }
}

/// What an Apicurio id counts: the versions of all artifacts, or their distinct texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ApicurioId {
    Global,
    Content,
}

impl ApicurioId {
    /// As Apicurio spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "globalId",
            Self::Content => "contentId",
        }
    }
}

/// A part that no rule applies to is `None`, and keeps its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Masked {
    pub key: Option<MaskedPart>,
    pub value: Option<MaskedPart>,
}

/// A key or value whose bytes are now UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaskedPart {
    pub is_json: bool,
    pub format: Format,
    pub schema: Option<SchemaTag>,
    pub gzip: bool,
    /// Why it did not decode, in words that hold nothing of it.
    pub error: Option<String>,
}
