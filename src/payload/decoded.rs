//! What a key, a value or a header turned out to hold, or why it was refused.

use std::borrow::Cow;
use std::fmt;

use super::schema::{SchemaKey, SchemaMissing};
use super::wire::WireReader;
use super::{Format, SchemaTag, json};
use crate::model::RecordRef;

/// .NET producers often write one before their JSON.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The two parts of a record that have a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Key,
    Value,
}

impl Side {
    #[inline]
    pub fn bytes<'a>(self, record: &RecordRef<'a>) -> Option<&'a [u8]> {
        match self {
            Self::Key => record.key,
            Self::Value => record.value,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Value => "value",
        }
    }
}

/// A key or value as it is shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content<'a> {
    Null,
    /// Valid JSON text, within the tokenizer's depth limit.
    Json(Cow<'a, str>),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

/// Where the Avro or Protobuf payload starts, after any frame, and which of a Protobuf schema's messages it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PayloadStart {
    pub start: usize,
    pub message: usize,
}

/// A key or value, and how it was decoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded<'a> {
    pub content: Content<'a>,
    pub format: Format,
    /// The schema that the bytes name or that the user chose, even if decoding failed. `Decoder::label` names it.
    pub schema: Option<SchemaTag>,
    /// The content was inside gzip.
    pub gzip: bool,
    /// Why a framed or chosen format failed, and where. The content is then the bytes. A failed guess is no error.
    pub error: Option<String>,
    /// The error is only that the schema has not come yet. A decoder that waits never says so.
    pub pending: bool,
    pub payload: Option<PayloadStart>,
}

impl<'a> Decoded<'a> {
    pub(super) const NULL: Self = Self::new(Content::Null, Format::Null);

    pub const fn new(content: Content<'a>, format: Format) -> Self {
        Self { content, format, schema: None, gzip: false, error: None, pending: false, payload: None }
    }

    pub(super) fn json(text: impl Into<Cow<'a, str>>, format: Format) -> Self {
        Self::new(Content::Json(text.into()), format)
    }

    pub(super) fn typed(json: String, format: Format, input: &WireReader, message: usize) -> Self {
        Self { payload: Some(PayloadStart { start: input.position(), message }), ..Self::json(json, format) }
    }

    pub(super) fn bytes(bytes: &'a [u8]) -> Self {
        Self::new(Content::Bytes(bytes.into()), Format::Base64)
    }

    pub(super) fn text(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        Ok(Self::new(Content::Text(utf8(bytes)?.into()), Format::Text))
    }

    /// UTF-8 that starts with a NUL is a number or a frame, and no text.
    pub(super) fn text_or_bytes(bytes: &'a [u8]) -> Self {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) if !text.starts_with('\0') => Self::new(Content::Text(text.into()), Format::Text),
            _ => Self::bytes(bytes),
        }
    }

    /// Any JSON value. `offset` is where the bytes lie in the key or value.
    pub(super) fn chosen_json(bytes: &'a [u8], offset: usize) -> Result<Self, DecodeError> {
        let whole = utf8(bytes)?;
        let text = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole);
        json::validate(text).map(|()| Self::json(text, Format::Json)).map_err(|error| {
            let at = offset + error.offset + whole.len() - text.len();
            DecodeError::new(format!("not JSON: {} at byte {at}", error.cause))
        })
    }

    pub(super) fn guessed_json(bytes: &'a [u8]) -> Option<Self> {
        json_candidate(bytes).filter(|text| json::validate(text).is_ok()).map(|text| Self::json(text, Format::Json))
    }

    pub(super) fn refused(bytes: &'a [u8], error: &DecodeError) -> Self {
        let pending = error.missing == Some(SchemaMissing::Pending);
        Self { error: Some(error.to_string()), pending, schema: error.tag, ..Self::text_or_bytes(bytes) }
    }

    pub(super) fn into_owned(self) -> Decoded<'static> {
        let content = match self.content {
            Content::Null => Content::Null,
            Content::Json(json) => Content::Json(json.into_owned().into()),
            Content::Text(text) => Content::Text(text.into_owned().into()),
            Content::Bytes(bytes) => Content::Bytes(bytes.into_owned().into()),
        };
        let Self { format, schema, gzip, error, pending, payload, .. } = self;
        Decoded { content, format, schema, gzip, error, pending, payload }
    }
}

/// Why a decoder would not have some bytes.
#[derive(Clone, Debug)]
pub(super) struct DecodeError {
    /// Which schema they named. It is made from the bytes, so it is kept from a masked record.
    pub about: Option<String>,
    /// Holds nothing of the bytes but a position.
    pub cause: String,
    pub tag: Option<SchemaTag>,
    pub missing: Option<SchemaMissing>,
}

impl DecodeError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { about: None, cause: cause.into(), tag: None, missing: None }
    }

    pub fn lacking(missing: SchemaMissing) -> Self {
        Self { missing: Some(missing.clone()), ..Self::new(missing.problem().to_string()) }
    }

    pub fn under(self, key: &SchemaKey, tag: SchemaTag) -> Self {
        Self { about: Some(key.to_string()), tag: Some(tag), ..self }
    }

    /// Whether the same bytes could fare better later.
    pub fn may_pass(&self) -> bool {
        matches!(self.missing, Some(SchemaMissing::Pending | SchemaMissing::Failed(_)))
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.about {
            Some(about) => write!(out, "{about}: {}", self.cause),
            None => out.write_str(&self.cause),
        }
    }
}

/// The text, if it is UTF-8 that starts as an object or an array does. It has yet to be validated.
pub fn json_candidate(bytes: &[u8]) -> Option<&str> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes);
    let [b'{' | b'[', ..] = bytes.trim_ascii_start() else { return None };
    simdutf8::basic::from_utf8(bytes).ok()
}

fn utf8(bytes: &[u8]) -> Result<&str, DecodeError> {
    simdutf8::compat::from_utf8(bytes)
        .map_err(|error| DecodeError::new(format!("not UTF-8 at byte {}", error.valid_up_to())))
}
