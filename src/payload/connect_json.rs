//! The JSON that Kafka Connect writes with `schemas.enable`: a `schema` and a `payload` in each record.
//!
//! The payload's logical types are shown as numbers and times. All else stays as it was written, so that the schema
//! can turn them back.

use std::rc::Rc;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;
use serde_json::Value;

use super::encode::{on_one_line, time_units, unscaled};
use super::json::{self, elements, first_token, member, members};
use super::logical::{DECIMAL, TimeType, VARIABLE_DECIMAL};
use super::output::JsonWriter;
use super::recent::RecentSchemas;
use super::wire::WireReader;
use crate::model::text;

thread_local! {
    /// By all that stands before the payload, which is most of a record.
    static RECENT: RecentSchemas<Rc<Shape>> = const { RecentSchemas::new() };
}

/// Where a schema has logical types. Its recursion follows the JSON, whose parser stops at 128 levels.
enum Shape {
    Plain,
    Logical(LogicalType),
    /// Only the fields that are not plain.
    Struct(Vec<(String, Shape)>),
    Array(Box<Shape>),
    /// Of the keys and the values.
    Map(Box<[Shape; 2]>),
}

#[derive(Clone, Copy)]
enum LogicalType {
    Decimal { scale: i64 },
    VariableDecimal,
    Time(TimeType),
}

/// A quick test, which every record of this kind passes.
#[inline]
pub fn may_have_logical_types(bytes: &[u8]) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"connect\.data\.|debezium\.time\.|VariableScaleDecimal").expect("the pattern is valid")
    });
    starts_as_envelope(bytes) && NAMES.is_match(bytes)
}

#[inline]
pub fn starts_as_envelope(bytes: &[u8]) -> bool {
    // A scan of plain JSON asks this of every record, and gets its answer here.
    if let [b'{', b'"', first, second, ..] = bytes
        && !matches!((first, second), (b's', b'c') | (b'p', b'a'))
    {
        return false;
    }
    let [b'{', rest @ ..] = bytes.trim_ascii_start() else { return false };
    let rest = rest.trim_ascii_start();
    rest.starts_with(b"\"schema\"") || rest.starts_with(b"\"payload\"")
}

/// `None` unless the bytes are such JSON, and its schema has a logical type.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = simdutf8::basic::from_utf8(Some(bytes).filter(|bytes| may_have_logical_types(bytes))?).ok()?;
    let (shape, payload) = open(text).filter(|(shape, _)| !shape.is_plain())?;
    rewrite(text, payload, &shape, |kind, json| Ok(shown(kind, json))).ok()
}

/// What Connect would write for JSON that [`decode`] gave. A value that is in Connect's form already stays so.
pub fn encode(text: &str) -> Result<Vec<u8>, String> {
    let (shape, payload) = open(text).ok_or("it is not a JSON object with only `schema` and `payload`")?;
    rewrite(text, payload, &shape, written).map(|json| on_one_line(&json))
}

/// The names of the fields that hold a decimal with a scale of its own.
pub fn merged_fields(text: &str) -> Vec<String> {
    fn add(name: &str, shape: &Shape, names: &mut Vec<String>) {
        match shape {
            Shape::Logical(LogicalType::VariableDecimal) => names.push(name.to_owned()),
            Shape::Struct(fields) => fields.iter().for_each(|(name, shape)| add(name, shape, names)),
            Shape::Array(item) => add(name, item, names),
            Shape::Map(sides) => sides.iter().for_each(|side| add(name, side, names)),
            Shape::Plain | Shape::Logical(_) => {}
        }
    }
    let mut names = Vec::new();
    if let Some((shape, _)) = open(text) {
        add("payload", &shape, &mut names);
    }
    names
}

/// The schema's shape and the payload, if the text is valid JSON with just those two.
fn open(text: &str) -> Option<(Rc<Shape>, &str)> {
    let after_known_start = |start: &str, shape: &Rc<Shape>| {
        let payload = text.strip_prefix(start)?.trim_ascii_end().strip_suffix('}')?.trim_ascii();
        json::validate(payload).is_ok().then(|| (shape.clone(), payload))
    };
    RECENT.with(|recent| recent.find(after_known_start)).or_else(|| {
        json::validate(text).ok()?;
        let parts: Vec<_> = members(text).take(3).collect();
        let parts: Vec<_> = parts.iter().map(|(name, value)| (&**name, *value)).collect();
        let ([("schema", schema), ("payload", payload)] | [("payload", payload), ("schema", schema)]) = parts[..]
        else {
            return None;
        };
        let shape = Rc::new(Shape::of(&serde_json::from_str(schema).ok()?));
        if parts[0].0 == "schema" {
            RECENT.with(|recent| recent.keep(&text[..offset_in(text, payload)], shape.clone()));
        }
        Some((shape, payload))
    })
}

impl Shape {
    fn of(schema: &Value) -> Self {
        let name = schema["name"].as_str().unwrap_or_default();
        let shape = match (schema["type"].as_str().unwrap_or_default(), name) {
            ("bytes", DECIMAL) => {
                let scale = &schema["parameters"]["scale"];
                let scale = scale.as_str().and_then(|digits| digits.parse().ok()).or(scale.as_i64());
                scale.map_or(Self::Plain, |scale| Self::Logical(LogicalType::Decimal { scale }))
            }
            ("struct", VARIABLE_DECIMAL) => Self::Logical(LogicalType::VariableDecimal),
            ("int32" | "int64", _) => {
                TimeType::named(name).map_or(Self::Plain, |time| Self::Logical(LogicalType::Time(time)))
            }
            ("struct", _) => {
                let field = |field: &Value| Some((field["field"].as_str()?.to_owned(), Self::of(field)));
                let fields = schema["fields"].as_array().into_iter().flatten().filter_map(field);
                Self::Struct(fields.filter(|(_, shape)| !shape.is_plain()).collect())
            }
            ("array", _) => Self::Array(Self::of(&schema["items"]).into()),
            ("map", _) => Self::Map([Self::of(&schema["keys"]), Self::of(&schema["values"])].into()),
            _ => Self::Plain,
        };
        match &shape {
            Self::Struct(fields) if fields.is_empty() => Self::Plain,
            Self::Array(item) if item.is_plain() => Self::Plain,
            Self::Map(sides) if sides.iter().all(Self::is_plain) => Self::Plain,
            _ => shape,
        }
    }

    fn is_plain(&self) -> bool {
        matches!(self, Self::Plain)
    }

    /// Adds each value of a logical type, in the order written.
    fn find<'a>(&self, json: &'a str, found: &mut Vec<(LogicalType, &'a str)>) {
        match self {
            Self::Plain => {}
            Self::Logical(kind) => found.push((*kind, json)),
            Self::Struct(fields) => {
                for (name, value) in members(json) {
                    if let Some((_, shape)) = fields.iter().find(|(field, _)| *field == name) {
                        shape.find(value, found);
                    }
                }
            }
            Self::Array(item) => elements(json).for_each(|element| item.find(element, found)),
            // A map is an object if its keys are strings, and else a list of pairs.
            Self::Map(sides) => {
                members(json).for_each(|(_, value)| sides[1].find(value, found));
                for pair in elements(json) {
                    sides.iter().zip(elements(pair)).for_each(|(side, value)| side.find(value, found));
                }
            }
        }
    }
}

/// `convert` gives `None` for a value that stays.
fn rewrite(
    text: &str,
    payload: &str,
    shape: &Shape,
    convert: impl Fn(LogicalType, &str) -> Result<Option<String>, String>,
) -> Result<String, String> {
    let mut found = Vec::new();
    shape.find(payload, &mut found);
    let mut out = String::with_capacity(text.len() + 16 * found.len());
    let mut copied = 0;
    for (kind, value) in found {
        if let Some(converted) = convert(kind, value)? {
            let start = offset_in(text, value);
            out.extend([&text[copied..start], converted.as_str()]);
            copied = start + value.len();
        }
    }
    Ok(out + &text[copied..])
}

fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

fn shown(kind: LogicalType, json: &str) -> Option<String> {
    let bytes_in = |json: &str| BASE64_STANDARD.decode(string_in(json)?).ok();
    let mut out = JsonWriter::new(&WireReader::new(&[]));
    match kind {
        LogicalType::Decimal { scale } => out.decimal(WireReader::new(&bytes_in(json)?), scale).ok()?,
        LogicalType::VariableDecimal if members(json).count() == 2 => {
            let scale = member(json, "scale")?.parse().ok()?;
            out.decimal(WireReader::new(&bytes_in(member(json, "value")?)?), scale).ok()?;
        }
        LogicalType::VariableDecimal => return None,
        LogicalType::Time(TimeType::Date) => out.date(json.parse().ok()?),
        LogicalType::Time(TimeType::TimeOfDay { places }) => out.time_of_day(json.parse().ok()?, places),
        LogicalType::Time(TimeType::Timestamp { places, zone }) => out.instant(json.parse().ok()?, places, zone),
    }
    Some(out.finish())
}

fn written(kind: LogicalType, json: &str) -> Result<Option<String>, String> {
    let is_number = json.starts_with(|first: char| first == '-' || first.is_ascii_digit());
    let unfit = |what: &str| format!("{} is not {what}", text::truncate(json, 40, "…"));
    Ok(Some(match (kind, string_in(json)) {
        (LogicalType::Decimal { scale }, _) if is_number => {
            let (bytes, _) =
                unscaled(json, Some(scale)).ok_or_else(|| unfit(&format!("a decimal with {scale} places")))?;
            format!("\"{}\"", BASE64_STANDARD.encode(bytes))
        }
        (LogicalType::VariableDecimal, _) if is_number => {
            let (bytes, scale) = unscaled(json, None).ok_or_else(|| unfit("a decimal"))?;
            format!(r#"{{"scale":{scale},"value":"{}"}}"#, BASE64_STANDARD.encode(bytes))
        }
        (LogicalType::Time(time), Some(text)) => {
            time_units(time, &text).ok_or_else(|| unfit("a date or time that its field can hold"))?.to_string()
        }
        _ => return Ok(None),
    }))
}

fn string_in(json: &str) -> Option<String> {
    first_token(json).filter(|_| json.starts_with('"')).map(|token| token.text().into_owned())
}
