//! From what a user pipes in to records.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::ProduceOptions;
use super::matching::SchemaNote;
use super::parts::{Part, Parts, bad_input, from_base64, plain};
use crate::model::{AdvicePart, ErrorCode, Header, Named, Problem, advice, text};
use crate::payload::{FormatChoice, Side};

/// Of a line, or of a whole input that is one record. A broker takes no request above 100 MiB by default.
const MOST_BYTES: u64 = 100_000_000;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// How the input of `produce` is split into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    /// `Records` if the first line has a `value_format`, as those of `klane export` do, and otherwise `Lines`.
    Auto,
    /// A value on each line. Empty lines are passed over.
    Lines,
    /// A record on each line, in klane's JSON.
    Records,
    /// One record in klane's JSON, on any number of lines.
    Record,
    /// All of it is one value, byte for byte.
    Whole,
}

/// A record that is encoded, but has no place yet, and still names its schemas by their ids at its source.
#[derive(Clone, Default)]
pub struct DraftRecord {
    /// The one that it came from.
    pub partition: Option<i32>,
    pub millis: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
    /// For the key and the value, the place among the plan's translations of a schema whose id must change.
    pub schemas: [Option<usize>; 2],
    /// A tombstone's key as it was typed, unless that fixed its bytes.
    pub typed_key: Option<Vec<u8>>,
    /// It was printed from a record, so a tombstone need not find its key.
    pub is_copy: bool,
}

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
    #[serde(default, borrow)]
    headers: Vec<WrittenHeader<'a>>,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenHeader<'a> {
    name: String,
    name_format: Option<String>,
    #[serde(borrow)]
    value: &'a RawValue,
    format: Option<String>,
}

fn unreadable(error: &io::Error) -> Problem {
    Problem::new(ErrorCode::BadFile, format!("cannot read the input: {error}"), "Check where it comes from.")
}

fn too_large() -> Problem {
    bad_input(format!("a record is larger than {}", text::size(MOST_BYTES)), "Check the input's line ends.")
}

/// Gives the layout that it took the input to have.
pub fn read(
    input: Box<dyn Read + Send>,
    produce: &ProduceOptions,
    parts: &mut Parts,
    take: &mut dyn FnMut(DraftRecord) -> Result<(), Problem>,
) -> Result<InputFormat, Problem> {
    let mut layout = produce.layout;
    let mut bytes = Vec::new();
    let mut input = if layout == InputFormat::Whole { Box::new(BufReader::new(input)) } else { as_utf8(input)? };
    if matches!(layout, InputFormat::Whole | InputFormat::Record) {
        if input.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|error| unreadable(&error))? as u64 > MOST_BYTES {
            return Err(too_large());
        }
        let key = produce.key.as_ref().map(String::as_bytes);
        take(match layout {
            InputFormat::Whole => typed(key, Some(&bytes[..]).filter(|_| !produce.tombstones), parts)?,
            _ => record(&bytes, produce, parts)?,
        })?;
        return Ok(layout);
    }
    for number in 1_u64.. {
        bytes.clear();
        let mut next = || {
            match input
                .by_ref()
                .take(MOST_BYTES + 1)
                .read_until(b'\n', &mut bytes)
                .map_err(|error| unreadable(&error))?
            {
                0 => return Ok(false),
                length if length as u64 > MOST_BYTES => return Err(too_large()),
                _ => {}
            }
            let line = bytes.strip_suffix(b"\n").map_or(&bytes[..], |line| line.strip_suffix(b"\r").unwrap_or(line));
            if line.is_empty() || layout == InputFormat::Records && line.trim_ascii().is_empty() {
                return Ok(true);
            }
            if layout == InputFormat::Auto {
                layout = if is_exported(line) { InputFormat::Records } else { InputFormat::Lines };
            }
            let read = if layout == InputFormat::Records { record } else { value_line };
            take(read(line, produce, parts)?).map(|()| true)
        };
        match next() {
            Ok(true) => {}
            Ok(false) => break,
            Err(problem) => return Err(Problem { cause: format!("line {number}: {}", problem.cause), ..problem }),
        }
    }
    Ok(layout)
}

/// Without a byte order mark. PowerShell's `>` writes UTF-16, which is converted.
fn as_utf8(mut input: Box<dyn Read + Send>) -> Result<Box<dyn BufRead>, Problem> {
    let mut start = Vec::new();
    input.by_ref().take(3).read_to_end(&mut start).map_err(|error| unreadable(&error))?;
    match encoding_rs::Encoding::for_bom(&start) {
        None => Ok(Box::new(BufReader::new(Cursor::new(start).chain(input)))),
        Some(_) if start == BYTE_ORDER_MARK => Ok(Box::new(BufReader::new(input))),
        Some((encoding, mark)) => {
            input.take(MOST_BYTES).read_to_end(&mut start).map_err(|error| unreadable(&error))?;
            let text = encoding.decode_without_bom_handling_and_without_replacement(&start[mark..]);
            let text = text.filter(|_| start.len() as u64 <= MOST_BYTES).ok_or_else(|| {
                let cause =
                    format!("the input starts as UTF-16 does, but is not that or is above {}", text::size(MOST_BYTES));
                bad_input(cause, "Save it as UTF-8, or give --input whole for bytes.")
            })?;
            Ok(Box::new(Cursor::new(text.into_owned())))
        }
    }
}

/// A line from the index has only a preview, and is recognised so that it can be refused.
fn is_exported(line: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Marks {
        value_format: Option<IgnoredAny>,
        preview: Option<IgnoredAny>,
        verified: Option<IgnoredAny>,
    }
    line.trim_ascii_start().starts_with(b"{")
        && serde_json::from_slice(line).is_ok_and(|marks: Marks| {
            marks.value_format.is_some() || marks.preview.is_some() && marks.verified.is_some()
        })
}

fn typed(key: Option<&[u8]>, value: Option<&[u8]>, parts: &mut Parts) -> Result<DraftRecord, Problem> {
    let mut encode = |side, bytes: Option<&[u8]>| bytes.map(|bytes| parts.typed(side, bytes)).transpose();
    let draft =
        DraftRecord { key: encode(Side::Key, key)?, value: encode(Side::Value, value)?, ..DraftRecord::default() };
    Ok(DraftRecord { typed_key: key.filter(|_| value.is_none() && parts.leaves_key_open()).map(Vec::from), ..draft })
}

fn value_line(line: &[u8], produce: &ProduceOptions, parts: &mut Parts) -> Result<DraftRecord, Problem> {
    match &produce.key_separator {
        _ if produce.tombstones => typed(Some(line), None, parts),
        None => typed(produce.key.as_ref().map(String::as_bytes), Some(line), parts),
        Some(separator) => {
            let missing = || bad_input(format!("it has no `{separator}`"), "Write each line as key, separator, value.");
            let at = memchr::memmem::find(line, separator.as_bytes()).ok_or_else(missing)?;
            typed(Some(&line[..at]), Some(&line[at + separator.len()..]), parts)
        }
    }
}

fn record(json: &[u8], produce: &ProduceOptions, parts: &mut Parts) -> Result<DraftRecord, Problem> {
    let written: Written = serde_json::from_slice(json).map_err(|error| {
        let cause = format!("it is not a record: {error}").replace(" at line 1 column", " at column");
        match error.to_string().contains("`preview`") || error.to_string().contains("`verified`") {
            true => bad_input("it is a preview from the index, not a whole record", "Export the record instead."),
            false => bad_input(
                cause,
                advice![
                    "Write it like {\"key\":\"k\",\"value\":{…}}",
                    AdvicePart::CommandLineOnly(", or give --input lines"),
                    "."
                ],
            ),
        }
    })?;
    if written.masked {
        let next_step = advice![Named::Redrive, " sends a dead letter's true bytes without showing them."];
        return Err(Problem::new(
            ErrorCode::Masked,
            "the record is masked, and klane never sends one in that form",
            next_step,
        ));
    }
    let mut headers = Vec::new();
    for header in written.headers {
        let placed =
            |problem: Problem| Problem { cause: format!("header {}: {}", header.name, problem.cause), ..problem };
        let name = match header.name_format.as_deref() {
            Some("base64") => from_base64(header.name.as_bytes())?,
            _ => header.name.clone().into_bytes(),
        };
        let part = Part { format: header.format, ..Part::new(header.value) };
        let value = part.text()?.map(|text| plain(&part.choice()?, text.as_bytes())).transpose().map_err(placed)?;
        headers.push(Header { name, value });
    }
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
        is_copy: value.format.is_some() && !produce.tombstones,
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
