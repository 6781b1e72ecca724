//! JSON input, whose documents are either values or whole records.

use std::borrow::Cow;

use super::detect::{is_comment, is_tool_message, starts_json};
use super::documents::{Document, Splitter};
use super::source::Source;
use super::{InputFormat, LineCount, Reader, at_line, or_as_lines};
use crate::changes::produce::parts::bad_input;
use crate::model::{Named, Problem, advice};
use crate::payload::FormatChoice;
use crate::payload::encode::on_one_line;
use crate::payload::json::{PathStyle, PathTokens, TokenKind, Tokens, validate};

/// The fields that klane, kcat and rpk give a record, besides klane's that start with `key_` or `value_`.
const RECORD_FIELDS: [&str; 13] = [
    "topic",
    "partition",
    "offset",
    "timestamp",
    "key",
    "value",
    "headers",
    "masked",
    "decode_error",
    "ts",
    "tstype",
    "broker",
    "payload",
];

/// What a document is, as far as the names of its fields tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Value,
    Record,
    Either,
}

/// The names and the values of an object, in their order. Anything else has none.
pub fn members(json: &str) -> Vec<(Cow<'_, str>, &str)> {
    let mut tokens = Tokens::new(json);
    if !tokens.next().is_some_and(|first| first.is_ok_and(|token| token.kind == TokenKind::ObjectStart)) {
        return Vec::new();
    }
    let member = || {
        let name = tokens.next()?.ok().filter(|token| token.kind == TokenKind::Key)?;
        Some((name.text(), tokens.next_value()?))
    };
    std::iter::from_fn(member).collect()
}

/// Those of an array.
pub fn items(json: &str) -> impl Iterator<Item = &str> {
    let mut tokens = Tokens::new(json);
    tokens.next();
    std::iter::from_fn(move || tokens.next_value())
}

/// A string's content, or any other JSON on one line. `None` for null.
pub fn content(json: &str) -> Result<Option<Cow<'_, str>>, Problem> {
    match serde_json::from_str::<Option<String>>(json) {
        Ok(text) => Ok(text.map(Cow::Owned)),
        Err(_) if json.starts_with('"') => Err(bad_input("a string holds half a surrogate pair", "Correct it.")),
        Err(_) if json.contains('\n') => Ok(Some(crate::payload::json::minified(json).into())),
        Err(_) => Ok(Some(json.into())),
    }
}

/// What lies at a path of names with dots between, outside any array.
pub fn at_path<'a>(json: &'a str, path: &str) -> Option<&'a str> {
    let mut tokens = PathTokens::new(json, PathStyle::NamesOnly);
    while let Some(Ok(token)) = tokens.next() {
        if token.kind == TokenKind::Key && tokens.path() == path && !tokens.is_in_array() {
            return tokens.next_value();
        }
    }
    None
}

/// The key that a value holds.
pub fn field<'a>(value: &'a [u8], path: &str) -> Result<Option<Cow<'a, str>>, Problem> {
    let found = str::from_utf8(value).ok().and_then(|json| at_path(json, path.trim_start_matches('.')));
    let missing = || bad_input(format!("it has no field {path}"), advice!["Check ", Named::KeyFieldOption, "."]);
    content(found.ok_or_else(missing)?)
}

pub fn shape(document: &[u8]) -> Shape {
    // kcat prints bytes that are not UTF-8 as they are.
    let json = String::from_utf8_lossy(document);
    let members = members(&json);
    let has = |wanted: &str| members.iter().any(|(name, _)| name == wanted);
    let is_known = |name: &str| RECORD_FIELDS.contains(&name) || name.starts_with("key_") || name.starts_with("value_");
    let has_no_other = members.iter().all(|(name, _)| is_known(name));
    let has_place = has("partition") && has("offset");
    // A line from the index has only a preview, and is recognised so that it can be refused.
    if has("value_format") || has("preview") && has("verified") {
        Shape::Record
    } else if !has("value") && !has("payload") {
        Shape::Value
    } else if has_no_other && (has_place || has("key_format") || has("key") && has("headers")) {
        Shape::Record
    } else if has_no_other && (has("key") || has("headers")) || has_place && has("key") {
        Shape::Either
    } else {
        Shape::Value
    }
}

fn mentions(document: &[u8], names: &[&str]) -> bool {
    names.iter().any(|name| memchr::memmem::find(document, name.as_bytes()).is_some())
}

/// Cheap enough to ask of every line.
pub fn is_exported(document: &[u8]) -> bool {
    mentions(document, &["\"value_format\"", "\"headers\"", "\"offset\""]) && shape(document) == Shape::Record
}

/// For a line that is not JSON, and so may not show all its fields.
fn may_be_record(line: &[u8]) -> bool {
    shape(line) == Shape::Record || mentions(line, &["\"value_format\"", "\"tstype\""])
}

fn is_valid(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| validate(text).is_ok())
}

/// What the documents so far have shown.
struct Reading {
    layout: InputFormat,
    /// `None` until the first document decides.
    holds_records: Option<bool>,
    first_array: Option<u64>,
    /// Every document has had its line to itself, so a line that is not JSON can still be told apart.
    is_line_by_line: bool,
    texts: LineCount,
}

impl Reader<'_> {
    pub(super) fn json(&mut self, source: Source, layout: InputFormat) -> Result<(), Problem> {
        let is_guessing = self.is_guessing();
        let mut splitter = Splitter::new(layout != InputFormat::Values);
        let mut reading = Reading {
            layout,
            holds_records: (!is_guessing).then_some(matches!(layout, InputFormat::Records | InputFormat::Record)),
            first_array: None,
            is_line_by_line: is_guessing && layout == InputFormat::Values,
            texts: LineCount::default(),
        };
        source.each_line(|number, line| {
            let trimmed = line.trim_ascii();
            if splitter.is_idle() && is_tool_message(trimmed) {
                self.tool_messages.add(number);
                return Ok(());
            }
            let may_be_text = reading.is_line_by_line && reading.holds_records != Some(true) && splitter.is_idle();
            if may_be_text && !trimmed.is_empty() && !is_comment(trimmed) && !starts_json(trimmed) {
                return self.text_line(number, line, &mut reading);
            }
            splitter.feed(number, line, |document| {
                let is_whole_line = document.bytes == trimmed;
                reading.is_line_by_line &= is_whole_line;
                let is_record = || reading.holds_records.is_none() && may_be_record(line);
                match may_be_text && is_whole_line {
                    true if !is_valid(line) && !is_record() => self.text_line(number, line, &mut reading),
                    true => self.document(&Document { bytes: line, ..document }, &mut reading),
                    false => self.document(&document, &mut reading),
                }
            })
        })?;
        splitter.finish()?;

        let unit = if reading.first_array.is_some() { "item of the JSON array" } else { "JSON document" };
        let role = match reading.holds_records {
            Some(true) => "a whole record, with its key, value and headers".to_owned(),
            _ => self.role(),
        };
        self.notes.extend((layout != InputFormat::Record).then(|| format!("Each {unit} is read as {role}.").into()));
        for (lines, what) in [
            (&splitter.comments, "Comments are left out"),
            (&reading.texts, "What is not JSON is written as it stands"),
        ] {
            self.notes.extend(lines.in_words().map(|lines| format!("{what}: {lines}.").into()));
        }
        Ok(())
    }

    fn text_line(&mut self, number: u64, line: &[u8], reading: &mut Reading) -> Result<(), Problem> {
        reading.holds_records = Some(false);
        if !is_valid(line) {
            reading.texts.add(number);
        }
        self.value(line).map_err(at_line(number))
    }

    fn document(&mut self, document: &Document, reading: &mut Reading) -> Result<(), Problem> {
        let placed = at_line(document.line);
        reading.first_array = reading.first_array.or(document.array);
        let holds_records = match reading.holds_records {
            Some(holds_records) => holds_records,
            None => *reading.holds_records.insert(holds_records(document.bytes, reading.layout).map_err(&placed)?),
        };
        if holds_records {
            self.refuse_key_field()?;
            return self.record(document.bytes).map_err(placed);
        }
        let json = checked(document)?;
        if self.is_guessing() {
            refuse_doubts(document, reading).map_err(&placed)?;
        }
        let keeps_quotes = self.produce.formats.value == FormatChoice::Json || !json.starts_with('"');
        let value = if keeps_quotes { on_one_line(json) } else { content(json)?.unwrap_or_default().as_bytes().into() };
        self.value(&value).map_err(placed)
    }
}

fn holds_records(first: &[u8], layout: InputFormat) -> Result<bool, Problem> {
    match shape(first) {
        Shape::Either => Err(bad_input(
            "it could be a record with its key and value, or a value that has such fields",
            advice![
                "Give ",
                InputFormat::Records.option(),
                " for records, or ",
                layout.option(),
                " to write each object whole as a value."
            ],
        )),
        shape => Ok(shape == Shape::Record),
    }
}

fn checked<'a>(document: &Document<'a>) -> Result<&'a str, Problem> {
    let bytes = document.bytes;
    let line_of = |offset: usize| document.line + memchr::memchr_iter(b'\n', &bytes[..offset]).count() as u64;
    let json = str::from_utf8(bytes)
        .map_err(|error| at_line(line_of(error.valid_up_to()))(bad_input("it is not UTF-8", "Save it as UTF-8.")))?;
    validate(json).map(|()| json).map_err(|error| {
        let next_step =
            advice!["Correct it. If a key comes first, name what follows it with ", Named::SeparatorOption, "."];
        let problem = bad_input(format!("it is not JSON: {}", error.cause), or_as_lines(next_step));
        at_line(line_of(error.offset.min(bytes.len())))(problem)
    })
}

/// A guess from the first lines must hold for the rest.
fn refuse_doubts(document: &Document, reading: &Reading) -> Result<(), Problem> {
    if is_exported(document.bytes) {
        let next_step = or_as_lines("Keep values and records in separate inputs.");
        return Err(bad_input("it is a whole record, and what comes before it is not", next_step));
    }
    let first = document.bytes.trim_ascii_start().first();
    match reading.layout {
        InputFormat::Array if document.array != reading.first_array || first != Some(&b'{') => Err(array_or_value()),
        InputFormat::Values if !matches!(first, Some(b'{' | b'[')) => Err(bad_input(
            "it is no object or array, as what comes before it is",
            or_as_lines(advice!["If it is a value too, give ", InputFormat::Values.option(), "."]),
        )),
        _ => Ok(()),
    }
}

pub fn array_or_value() -> Problem {
    bad_input(
        "an array could be one value, or a list of them",
        advice![
            "Give ",
            InputFormat::Array.option(),
            " for a record from each item, or ",
            InputFormat::Values.option(),
            " for one from the whole array."
        ],
    )
}
