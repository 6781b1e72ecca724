//! A whole record in JSON, as klane or kcat prints it.

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::headers::{self, ToBytes};
use super::json::{content, members};
use super::{DraftRecord, InputFormat, PlainRecord, Reader};
use crate::changes::produce::ProduceOptions;
use crate::changes::produce::matching::SchemaNote;
use crate::changes::produce::parts::{Part, Parts, bad_input};
use crate::model::{ErrorCode, Named, Problem, advice};
use crate::payload::{FormatChoice, Side};

/// A misspelt field must not turn a record into a tombstone, so `value` is required and unknown fields are refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `value`")]
struct Written<'a> {
    partition: Option<u32>,
    timestamp: Option<i64>,
    /// In a structured format, `null` is a key like any other.
    #[serde(default, borrow, deserialize_with = "present")]
    key: Option<&'a RawValue>,
    key_format: Option<String>,
    key_schema: Option<SchemaNote>,
    key_frame: Option<SchemaNote>,
    key_compression: Option<String>,
    #[serde(default, deserialize_with = "in_order")]
    key_types: Vec<(String, String)>,
    key_bytes: Option<String>,
    key_digest: Option<String>,
    value: &'a RawValue,
    value_format: Option<String>,
    value_schema: Option<SchemaNote>,
    value_frame: Option<SchemaNote>,
    value_compression: Option<String>,
    #[serde(default, deserialize_with = "in_order")]
    value_types: Vec<(String, String)>,
    value_bytes: Option<String>,
    value_digest: Option<String>,
    #[serde(borrow)]
    headers: Option<&'a RawValue>,
    #[serde(default)]
    masked: bool,
    #[serde(default, rename = "topic")]
    _topic: IgnoredAny,
    offset: Option<IgnoredAny>,
    #[serde(default, rename = "decode_error")]
    _decode_error: IgnoredAny,
}

/// Tells a field that is `null` from one that is left out.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

fn in_order<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<(String, String)>, D::Error> {
    struct Pairs;
    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(String, String)>;

        fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
            out.write_str("an object of JSON pointers and type names")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    input.deserialize_map(Pairs)
}

/// A line of `kcat -J`. Where kcat could not decode a part it prints null and an error, which is refused as unknown.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kcat<'a> {
    partition: Option<i32>,
    #[serde(alias = "timestamp")]
    ts: Option<i64>,
    #[serde(borrow)]
    headers: Option<&'a RawValue>,
    #[serde(borrow)]
    key: Option<&'a RawValue>,
    payload: &'a RawValue,
    #[serde(default, rename = "topic")]
    _topic: IgnoredAny,
    #[serde(default, rename = "offset")]
    _offset: IgnoredAny,
    #[serde(default, rename = "tstype")]
    _timestamp_type: IgnoredAny,
    #[serde(default, rename = "broker")]
    _broker: IgnoredAny,
    #[serde(default, rename = "key_schema_id")]
    _key_schema_id: IgnoredAny,
    #[serde(default, rename = "value_schema_id")]
    _value_schema_id: IgnoredAny,
}

impl Reader<'_> {
    pub(super) fn record(&mut self, document: &[u8]) -> Result<(), Problem> {
        let has_payload = |json: &str| members(json).iter().any(|(name, _)| name == "payload");
        let Ok(json) = str::from_utf8(document) else {
            // kcat escapes only control characters, and prints any other byte as it is.
            let json: String = document.iter().copied().map(char::from).collect();
            return match has_payload(&json) {
                true => self.kcat_record(&json, byte_for_each_character),
                false => Err(bad_input("it is not UTF-8", "Save it as UTF-8.")),
            };
        };
        match serde_json::from_str(json) {
            Ok(written) => {
                let draft = draft_of(written, self.produce, self.parts)?;
                self.hand_on(draft)
            }
            Err(_) if has_payload(json) => self.kcat_record(json, |text| text.into()),
            Err(error) => Err(not_a_record(&error, self.produce.layout)),
        }
    }

    fn kcat_record(&mut self, json: &str, to_bytes: ToBytes) -> Result<(), Problem> {
        let line: Kcat = serde_json::from_str(json).map_err(|error| not_a_record(&error, self.produce.layout))?;
        let bytes = |part: Option<&RawValue>| -> Result<_, Problem> {
            Ok(content(part.map_or("null", RawValue::get))?.map(|text| to_bytes(&text)))
        };
        let key = bytes(line.key)?;
        let value = bytes(Some(line.payload))?;
        let headers = headers::parse(line.headers, to_bytes)?;
        let parts = [&key, &value].into_iter().chain(headers.iter().map(|header| &header.value)).flatten();
        if parts.map(Vec::as_slice).any(has_lost_bytes) {
            let cause = "it holds binary data in which a tool such as jq has replaced some bytes";
            return Err(bad_input(cause, "Give kcat's output as it is, or export the records with klane."));
        }
        self.plain(PlainRecord {
            partition: line.partition,
            millis: line.ts,
            key: key.as_deref(),
            value: value.as_deref(),
            headers,
            is_copy: true,
        })
    }
}

fn byte_for_each_character(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u8::try_from(character) {
            Ok(byte) => bytes.push(byte),
            Err(_) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// Text may hold the replacement character in its own right, but then has no control characters.
fn has_lost_bytes(bytes: &[u8]) -> bool {
    let is_control = |character: char| character.is_control() && !character.is_whitespace();
    str::from_utf8(bytes).is_ok_and(|text| text.contains(char::REPLACEMENT_CHARACTER) && text.contains(is_control))
}

fn not_a_record(error: &serde_json::Error, layout: InputFormat) -> Problem {
    let cause = error.to_string();
    if cause.contains("`preview`") || cause.contains("`verified`") {
        return bad_input("it is a preview from the index, not a whole record", "Export the record instead.");
    }
    let cause = cause.replace(" at line 1 column", " at column").replace(" at line ", " at the record's line ");
    let example = r#"Write it like {"key":"k","value":{…}}"#;
    let next_step = match layout {
        InputFormat::Record => advice![example, "."],
        _ => advice![example, ", or give ", InputFormat::Values.option(), " if it is a value."],
    };
    bad_input(format!("it is not a record: {cause}"), next_step)
}

fn draft_of(written: Written, produce: &ProduceOptions, parts: &mut Parts) -> Result<DraftRecord, Problem> {
    if written.masked {
        let next_step = advice![Named::Redrive, " sends a dead letter's true bytes without showing them."];
        return Err(Problem::new(
            ErrorCode::Masked,
            "the record is masked, and klane never sends one in that form",
            next_step,
        ));
    }
    let headers = headers::parse(written.headers, |text| text.into())?;
    let is_printed = written.offset.is_some();
    let key = written.key.map(|json| Part {
        json,
        format: written.key_format,
        schema: written.key_schema,
        frame: written.key_frame,
        compression: written.key_compression,
        types: written.key_types,
        bytes: written.key_bytes,
        digest: written.key_digest,
        is_printed,
    });
    let value = Part {
        json: written.value,
        format: written.value_format,
        schema: written.value_schema,
        frame: written.value_frame,
        compression: written.value_compression,
        types: written.value_types,
        bytes: written.value_bytes,
        digest: written.value_digest,
        is_printed,
    };
    let mut draft = DraftRecord {
        partition: written.partition.map(|id| id.try_into().unwrap_or(i32::MAX)),
        millis: written.timestamp,
        is_copy: (value.format.is_some() || produce.layout == InputFormat::Auto) && !produce.tombstones,
        ..DraftRecord::default()
    };
    let mut typed_key = None;
    if let Some(key) = &key {
        (draft.key, draft.schemas[0]) = parts.written(Side::Key, key, &headers)?;
        typed_key = if key.choice()? == FormatChoice::Auto { key.text()? } else { None };
    }
    if let (None, Some(key)) = (&draft.key, &produce.key) {
        (draft.key, typed_key) = (Some(parts.typed(Side::Key, key.as_bytes())?), Some(key.into()));
    }
    if !produce.tombstones {
        (draft.value, draft.schemas[1]) = parts.written(Side::Value, &value, &headers)?;
    }
    let typed_key = typed_key.filter(|_| draft.value.is_none() && parts.leaves_key_open());
    Ok(DraftRecord { headers, typed_key: typed_key.map(|text| text.as_bytes().into()), ..draft })
}
