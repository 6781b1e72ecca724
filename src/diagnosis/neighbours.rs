//! A record's shape, and how it differs from that of its neighbours.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Record, text};
use crate::payload::json::{self, PathStyle, PathTokens, TokenKind};
use crate::payload::{Content, Decoder, Format, SchemaTag, Side, json_candidate};

const MAX_FIELDS: usize = 2_000;
const MAX_PATH_BYTES: usize = 300;
const MAX_DIFFERENCES: usize = 20;
const EXCERPT_BYTES: usize = 40;
/// A size is odd at this many times the largest of the others, or as many times below the smallest.
const ODD_SIZE: usize = 5;
const TYPES: [&str; 8] =
    ["an object", "an array", "a string", "a whole number", "a decimal number", "a number", "a boolean", "null"];
const WHOLE: u8 = 1 << 3;
const DECIMAL: u8 = 1 << 4;
const NUMBER: u8 = 1 << 5;

/// Why a record does not parse. It holds outside text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParseFailure {
    pub cause: String,
    /// In bytes.
    pub at: Option<usize>,
    /// The last field that was reached.
    pub field: Option<String>,
    /// The text just before that position, and from it on.
    pub excerpt: Option<(String, String)>,
}

impl ParseFailure {
    pub fn words(&self) -> String {
        self.cause.clone() + &self.field.as_ref().map(|field| format!(", near `{field}`")).unwrap_or_default()
    }
}

/// One way in which a record differs from its neighbours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// A stable word: `format`, `schema`, `type`, `missing`, `new`, `key`, `header` or `size`.
    pub kind: &'static str,
    pub field: Option<String>,
    pub words: String,
}

/// A record's format, size, headers and fields, without their values.
pub(super) struct Shape {
    format: Format,
    schema: Option<SchemaTag>,
    /// Of a framed or chosen format.
    error: Option<String>,
    key_error: Option<String>,
    size: usize,
    has_key: bool,
    headers: BTreeSet<String>,
    /// Each with a bit for each of the `TYPES` that it has. `None` if the value has no structure.
    fields: Option<BTreeMap<String, u8>>,
}

impl Shape {
    pub fn of(record: &Record, decoder: &Decoder) -> Self {
        let view = record.view();
        let value = decoder.value(&view);
        Self {
            fields: if let Content::Json(json) = &value.content { Some(walk(json).0) } else { None },
            format: value.format,
            schema: value.schema,
            error: value.error,
            key_error: decoder.key(&view).error,
            size: view.value.map_or(0, <[u8]>::len),
            has_key: view.key.is_some(),
            headers: view.headers().map(|(name, _)| String::from_utf8_lossy(name).into_owned()).collect(),
        }
    }
}

/// The fields up to the first error, and the last one reached. An array's elements share the path `name[]`.
fn walk(json: &str) -> (BTreeMap<String, u8>, String) {
    let mut fields = BTreeMap::new();
    let mut tokens = PathTokens::new(json, PathStyle::AnyElement);
    while let Some(Ok(token)) = tokens.next() {
        let index = match token.kind {
            TokenKind::ObjectEnd | TokenKind::ArrayEnd | TokenKind::Key => continue,
            TokenKind::ObjectStart => 0,
            TokenKind::ArrayStart => 1,
            TokenKind::String => 2,
            TokenKind::Number => 3 + u8::from(token.raw().contains(['.', 'e', 'E'])),
            TokenKind::True | TokenKind::False => 6,
            TokenKind::Null => 7,
        };
        let path = tokens.path();
        if path.len() > MAX_PATH_BYTES {
            continue;
        }
        if let Some(types) = fields.get_mut(path) {
            *types |= 1 << index;
        } else if fields.len() < MAX_FIELDS {
            fields.insert(path.to_owned(), 1u8 << index);
        }
    }
    (fields, tokens.path().chars().take(MAX_PATH_BYTES).collect())
}

fn type_names(types: u8) -> String {
    let names = TYPES.iter().enumerate().filter(|(index, _)| types & 1 << index != 0);
    names.map(|(_, name)| *name).collect::<Vec<_>>().join(" or ")
}

/// What a number of records have in common.
pub(super) struct CommonShape {
    shapes: Vec<Shape>,
    structured: usize,
    /// In how many records each is, and with which types.
    fields: BTreeMap<String, (usize, u8)>,
}

impl CommonShape {
    pub fn of(shapes: Vec<Shape>) -> Self {
        let mut fields: BTreeMap<String, (usize, u8)> = BTreeMap::new();
        for (path, types) in shapes.iter().filter_map(|shape| shape.fields.as_ref()).flatten() {
            let (count, known) = fields.entry(path.clone()).or_default();
            (*count, *known) = (*count + 1, *known | types);
        }
        Self { structured: shapes.iter().filter(|shape| shape.fields.is_some()).count(), shapes, fields }
    }

    fn mostly(&self, test: impl Fn(&Shape) -> bool) -> bool {
        let valued = || self.shapes.iter().filter(|shape| shape.format != Format::Null);
        valued().filter(|shape| test(shape)).count() * 2 > valued().count()
    }

    /// Why klane cannot decode most of them either. An error then says nothing of one record.
    pub fn decode_error(&self) -> Option<&str> {
        let error = self.shapes.iter().find_map(|shape| shape.error.as_deref())?;
        self.mostly(|shape| shape.error.is_some()).then_some(error)
    }

    pub fn parse_failure(&self, record: &Record, shape: &Shape, decoder: &Decoder) -> Option<ParseFailure> {
        if let Some(error) = shape.error.as_ref().filter(|_| self.decode_error().is_none()) {
            let digits =
                error.rsplit_once("at byte ").and_then(|halves| halves.1.split(|c: char| !c.is_ascii_digit()).next());
            return Some(ParseFailure {
                cause: error.clone(),
                at: digits.and_then(|digits| digits.parse().ok()),
                ..ParseFailure::default()
            });
        }
        if let Some(error) = shape.key_error.as_ref().filter(|_| !self.mostly(|other| other.key_error.is_some())) {
            return Some(ParseFailure { cause: format!("the key: {error}"), ..ParseFailure::default() });
        }
        if shape.fields.is_some() || shape.error.is_some() || shape.format == Format::Masked {
            return None;
        }
        // A guess that fails is no error to the decoder, but it is one among records that are JSON.
        let expects_json = self.mostly(|other| other.format == Format::Json);
        let is_unmasked = record.masked.is_none();
        match decoder.value(&record.view()).content {
            Content::Text(text) if expects_json || (self.shapes.is_empty() && text.starts_with('{')) => {
                let json = json_candidate(text.as_bytes()).unwrap_or(&text);
                let error = json::validate(json).err()?;
                let at = Some(error.offset + text.len() - json.len()).filter(|_| is_unmasked);
                let index = at.map(|at| format!(" at byte {at}")).unwrap_or_default();
                Some(ParseFailure {
                    cause: format!("not JSON: {}{index}", error.cause),
                    at,
                    field: Some(walk(json).1).filter(|field| !field.is_empty()),
                    excerpt: Some(excerpt(json, error.offset)),
                })
            }
            Content::Bytes(bytes) if expects_json => {
                let at = str::from_utf8(&bytes).map_or_else(|error| error.valid_up_to(), |_| 0);
                Some(ParseFailure {
                    cause: format!("not JSON: not text at byte {at}"),
                    at: Some(at),
                    ..ParseFailure::default()
                })
            }
            _ => None,
        }
    }

    /// Only what holds for every one of the others counts.
    pub fn differences(&self, shape: &Shape, decoder: &Decoder) -> Vec<Difference> {
        let Some(usual) = self.shapes.iter().rfind(|other| other.format != Format::Null).or(self.shapes.last()) else {
            return Vec::new();
        };
        let none = |test: &dyn Fn(&Shape) -> bool| !self.shapes.iter().any(test);
        let mut found = Vec::new();
        let mut add =
            |kind, field: Option<&str>, words| found.push(Difference { kind, field: field.map(Into::into), words });
        let format = |format: Format| match format {
            Format::Null => "a tombstone",
            Format::Base64 => "binary",
            other => other.name(),
        };
        if none(&|other| other.format == shape.format) {
            add("format", None, format!("the value is {}, not {}", format(shape.format), format(usual.format)));
        }
        if let Some((own, other)) =
            shape.schema.zip(usual.schema).filter(|_| none(&|other| other.schema == shape.schema))
        {
            let [own, other] = [own, other].map(|tag| decoder.label(Side::Value, tag));
            add("schema", None, format!("its schema is {own}, not {other}"));
        }
        if let Some(own) = shape.fields.as_ref().filter(|own| self.structured > 0 && own.len() < MAX_FIELDS) {
            let mut told: Vec<&str> = Vec::new();
            for path in own.keys().chain(self.fields.keys()).collect::<BTreeSet<_>>() {
                let is_within = |parent: &&str| {
                    parent.is_empty() || path.strip_prefix(*parent).is_some_and(|rest| rest.starts_with(['.', '[']))
                };
                if told.len() == MAX_DIFFERENCES || told.iter().any(is_within) {
                    continue;
                }
                let name = if path.is_empty() { "the value".to_owned() } else { format!("`{path}`") };
                let (kind, words) = match (own.get(path), self.fields.get(path)) {
                    (Some(_), None) => ("new", format!("{name} is new")),
                    (None, Some(&(count, _))) if count == self.structured => match path.strip_suffix("[]") {
                        Some(array) => ("missing", format!("`{array}` is empty")),
                        None => ("missing", format!("{name} is missing")),
                    },
                    (Some(&types), Some(&(_, known))) => {
                        // Whoever takes a decimal number takes any number.
                        let takes_any_number = known & DECIMAL != 0;
                        let odd = types & !(known | if takes_any_number { WHOLE } else { 0 });
                        let known = if takes_any_number { known & !(WHOLE | DECIMAL) | NUMBER } else { known };
                        if odd == 0 {
                            continue;
                        }
                        ("type", format!("{name} is {}, not {}", type_names(odd), type_names(known)))
                    }
                    _ => continue,
                };
                told.push(path);
                add(kind, Some(path), words);
            }
        }
        if none(&|other| other.has_key == shape.has_key) {
            add("key", None, if shape.has_key { "it has a key" } else { "it has no key" }.to_owned());
        }
        for name in shape.headers.symmetric_difference(&usual.headers).take(MAX_DIFFERENCES) {
            let has_it = shape.headers.contains(name);
            if none(&|other| other.headers.contains(name) == has_it) {
                add("header", Some(name), format!("the header `{name}` is {}", if has_it { "new" } else { "missing" }));
            }
        }
        let is_near =
            |other: &Shape| other.size <= shape.size.max(1) * ODD_SIZE && shape.size <= other.size.max(1) * ODD_SIZE;
        if shape.format != Format::Null && none(&is_near) {
            let [own, other] = [shape, usual].map(|each| text::size(each.size as u64));
            add("size", None, format!("the value takes {own}, not about {other}"));
        }
        found
    }
}

fn excerpt(text: &str, at: usize) -> (String, String) {
    let at = text.floor_char_boundary(at);
    let from = text.ceil_char_boundary(at.saturating_sub(EXCERPT_BYTES));
    (text[from..at].to_owned(), text[at..text.floor_char_boundary(at + EXCERPT_BYTES)].to_owned())
}
