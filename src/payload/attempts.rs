//! What each decoder makes of a record, for a user who wants to choose one.

use super::decoded::DecodeError;
use super::decoder::{masked_part, plain};
use super::{Content, Decoded, Decoder, Format, FormatChoice, Side, window};
use crate::model::RecordRef;
use crate::model::dead_letter::binary_header_text;

/// One decoder's answer.
#[derive(Clone, Debug)]
pub struct DecodeAttempt {
    pub choice: FormatChoice,
    /// What it read, or why it refused.
    pub outcome: Result<Decoded<'static>, String>,
}

/// A format that would turn bytes that nothing explained into a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatSuggestion {
    pub choice: FormatChoice,
    /// The value, as text.
    pub reads_as: String,
}

impl Decoder {
    /// Every format's result on this side of a record, `auto` first. A null or masked side has none.
    pub fn attempts(&self, side: Side, record: &RecordRef) -> Vec<DecodeAttempt> {
        let Some(bytes) = side.bytes(record).filter(|_| masked_part(side, record).is_none()) else { return Vec::new() };
        let chosen = Some(self.formats.of(side).clone()).filter(|choice| matches!(choice, FormatChoice::Schema(_)));
        let words = FormatChoice::WORDS.into_iter().map(|(choice, ..)| choice);
        let attempt = |choice| {
            let outcome = self.read(&choice, side, record, bytes).map(Decoded::into_owned);
            DecodeAttempt { choice, outcome: outcome.map_err(|error: DecodeError| error.to_string()) }
        };
        // Where these two apply, they read as `bytes` and as `auto` do.
        let is_distinct = |choice: &FormatChoice| !matches!(choice, FormatChoice::Base64 | FormatChoice::ConnectJson);
        words.chain(chosen).filter(is_distinct).map(attempt).collect()
    }

    /// Empty unless this side is left to `auto` and shows as bytes.
    pub fn suggestions(&self, side: Side, record: &RecordRef) -> Vec<FormatSuggestion> {
        let is_open = *self.formats.of(side) == FormatChoice::Auto && masked_part(side, record).is_none();
        let Some(bytes) = side.bytes(record).filter(|_| is_open && is_binary(&self.decode(side, record))) else {
            return Vec::new();
        };
        let by_number = self.read(&FormatChoice::ProtobufRaw, side, record, bytes).ok();
        let windows = window::likely_formats(bytes)
            .take(1)
            .filter_map(|choice| suggest(choice.clone(), self.read(&choice, side, record, bytes).ok()?));
        let by_number = by_number.and_then(|decoded| suggest(FormatChoice::ProtobufRaw, decoded));
        windows.chain(fixed_size(bytes)).chain(by_number).collect()
    }

    /// For people: what a framework's binary header holds, unless the user has chosen its format or masked it.
    pub fn known_header_text(&self, name: &[u8], value: Option<&[u8]>) -> Option<String> {
        let is_open = str::from_utf8(name).is_ok_and(|name| !self.formats.headers.contains_key(name));
        let is_masked = self.mask().is_some_and(|mask| mask.touches_header(name));
        binary_header_text(name, value.filter(|_| is_open && !is_masked)?)
    }

    pub fn header_suggestions(&self, name: &[u8], value: Option<&[u8]>) -> Vec<FormatSuggestion> {
        let is_open = str::from_utf8(name).is_ok_and(|name| !self.formats.headers.contains_key(name));
        let bytes = value.filter(|_| is_open && is_binary(&self.header(name, value)));
        let bytes = bytes.filter(|_| self.known_header_text(name, value).is_none());
        bytes.into_iter().flat_map(fixed_size).collect()
    }
}

fn is_binary(decoded: &Decoded) -> bool {
    match &decoded.content {
        Content::Bytes(_) => !decoded.pending,
        Content::Text(text) => {
            decoded.format == Format::Text
                && text.chars().any(|character| character.is_control() && !character.is_whitespace())
        }
        Content::Null | Content::Json(_) => false,
    }
}

fn fixed_size(bytes: &[u8]) -> impl Iterator<Item = FormatSuggestion> {
    let choices = [FormatChoice::Int32, FormatChoice::Int64, FormatChoice::Uuid].into_iter();
    choices.filter_map(|choice| suggest(choice.clone(), plain(&choice, bytes)?.ok()?))
}

fn suggest(choice: FormatChoice, decoded: Decoded) -> Option<FormatSuggestion> {
    let (Content::Json(text) | Content::Text(text)) = decoded.content else { return None };
    Some(FormatSuggestion { choice, reads_as: text.into_owned() })
}
