//! Decides what a key, a value or a header holds.

use std::borrow::Cow;

use super::{Format, FormatChoice, Formats, json};
use crate::model::{Record, RecordRef};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content<'a> {
    Null,
    /// Valid JSON text, within the tokenizer's depth limit.
    Json(Cow<'a, str>),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded<'a> {
    pub content: Content<'a>,
    pub format: Format,
    /// Why a chosen format failed, and where. The content is then text or bytes. A failed guess is no error.
    pub error: Option<String>,
}

impl<'a> Decoded<'a> {
    const NULL: Self = Self { content: Content::Null, format: Format::Null, error: None };

    fn json(text: &'a str) -> Self {
        Self { content: Content::Json(text.into()), format: Format::Json, error: None }
    }

    fn bytes(bytes: &'a [u8]) -> Self {
        Self { content: Content::Bytes(bytes.into()), format: Format::Base64, error: None }
    }

    fn text_or_bytes(bytes: &'a [u8]) -> Self {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => Self { content: Content::Text(text.into()), format: Format::Text, error: None },
            Err(_) => Self::bytes(bytes),
        }
    }
}

/// The two parts of a record that have a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Key,
    Value,
}

impl Side {
    pub fn bytes<'a>(self, record: &RecordRef<'a>) -> Option<&'a [u8]> {
        match self {
            Self::Key => record.key,
            Self::Value => record.value,
        }
    }
}

/// One topic's way of reading its records.
#[derive(Clone, Debug, Default)]
pub struct Decoder {
    formats: Formats,
}

impl Decoder {
    pub fn new(formats: Formats) -> Self {
        Self { formats }
    }

    pub fn key<'a>(&self, record: &RecordRef<'a>) -> Decoded<'a> {
        self.decode(Side::Key, record)
    }

    pub fn value<'a>(&self, record: &RecordRef<'a>) -> Decoded<'a> {
        self.decode(Side::Value, record)
    }

    pub fn header<'a>(&self, _name: &[u8], value: Option<&'a [u8]>) -> Decoded<'a> {
        value.map_or(Decoded::NULL, Decoded::text_or_bytes)
    }

    pub fn decode<'a>(&self, side: Side, record: &RecordRef<'a>) -> Decoded<'a> {
        let Some(bytes) = side.bytes(record) else { return Decoded::NULL };
        let attempt = match self.choice(side) {
            FormatChoice::Auto => {
                let json = json_candidate(bytes).filter(|text| json::validate(text).is_ok());
                Ok(json.map_or_else(|| Decoded::text_or_bytes(bytes), Decoded::json))
            }
            FormatChoice::Json => utf8(bytes).and_then(chosen_json),
            FormatChoice::Text => utf8(bytes).map(|text| Decoded {
                content: Content::Text(text.into()),
                format: Format::Text,
                error: None,
            }),
            FormatChoice::Base64 => Ok(Decoded::bytes(bytes)),
        };
        attempt.unwrap_or_else(|error| Decoded { error: Some(error), ..Decoded::text_or_bytes(bytes) })
    }

    /// The bytes, if a query may read them with no decoding: nothing transforms them and nothing can fail.
    /// They are then JSON if [`json_candidate`] gives valid JSON, and otherwise stand for themselves.
    #[inline]
    pub fn verbatim<'a>(&self, side: Side, record: &RecordRef<'a>) -> Option<&'a [u8]> {
        side.bytes(record).filter(|_| matches!(self.choice(side), FormatChoice::Auto | FormatChoice::Base64))
    }

    /// The record with its topic's masking rules applied, or `None` if it has none.
    pub fn conceal(&self, _record: &RecordRef) -> Option<Record> {
        None
    }

    /// Stable across runs. It changes with any setting that changes what a query sees.
    pub fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(format!("{:?}", self.formats).as_bytes())
    }

    fn choice(&self, side: Side) -> &FormatChoice {
        match side {
            Side::Key => &self.formats.key,
            Side::Value => &self.formats.value,
        }
    }
}

/// The text, if it is UTF-8 that starts as an object or an array does. It has yet to be validated.
pub fn json_candidate(bytes: &[u8]) -> Option<&str> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes);
    let [b'{' | b'[', ..] = bytes.trim_ascii_start() else { return None };
    simdutf8::basic::from_utf8(bytes).ok()
}

/// .NET producers often write one before their JSON.
const BYTE_ORDER_MARK: &str = "\u{feff}";

fn utf8(bytes: &[u8]) -> Result<&str, String> {
    simdutf8::compat::from_utf8(bytes).map_err(|error| format!("not UTF-8 at byte {}", error.valid_up_to()))
}

fn chosen_json(whole: &str) -> Result<Decoded<'_>, String> {
    let text = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole);
    match json::validate(text) {
        Ok(()) => Ok(Decoded::json(text)),
        Err(error) => Err(format!("not JSON: {} at byte {}", error.cause, error.offset + whole.len() - text.len())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(choice: &str, value: &[u8]) -> (Format, Option<String>) {
        let value = Some(value.to_vec());
        let record = Record {
            topic: "t".into(),
            partition: 0,
            offset: 0,
            timestamp: None,
            key: None,
            value,
            headers: vec![],
            stand_in: None,
        };
        let decoder = Decoder::new(Formats { value: choice.parse().unwrap(), ..Formats::default() });
        let decoded = decoder.value(&record.view());
        (decoded.format, decoded.error)
    }

    #[test]
    fn only_objects_and_arrays_are_guessed_to_be_json() {
        for json in ["{}", " [1]\n", "\u{feff}{\"a\":1}"] {
            assert_eq!(read("auto", json.as_bytes()), (Format::Json, None), "{json}");
        }
        for text in ["", "7", "null", "\"a\"", "{\"a\":", "[INFO] up", "{} {}"] {
            assert_eq!(read("auto", text.as_bytes()), (Format::Text, None), "{text}");
        }
        assert_eq!(read("auto", b"[\"\xFF\"]"), (Format::Base64, None));
    }

    #[test]
    fn a_chosen_format_is_used_or_fails_with_a_position() {
        assert_eq!(read("JSON", b"7"), (Format::Json, None));
        assert_eq!(read("text", b"{}"), (Format::Text, None));
        assert_eq!(read("base64", b"{}"), (Format::Base64, None));
        assert_eq!(read("json", b"[1,]"), (Format::Text, Some("not JSON: expected a value at byte 3".into())));
        assert_eq!(read("text", b"ab\xFF"), (Format::Base64, Some("not UTF-8 at byte 2".into())));
        assert!("yaml".parse::<FormatChoice>().unwrap_err().next_step.contains("base64"));
    }
}
