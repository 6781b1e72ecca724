//! JSON with its digits and its order intact, and where in it something does not fit.

use std::borrow::Cow;
use std::fmt;

use crate::model::text::near_misses;
use crate::payload::avro::JsonKind;
use crate::payload::json::{Token, TokenKind, Tokens, validate, write_string};
use crate::payload::wire::MAX_DEPTH;

/// A parsed document that keeps its numbers' digits and its keys' order.
#[derive(Clone, Debug, PartialEq)]
pub enum JsonTree<'a> {
    Null,
    Bool(bool),
    Number(Cow<'a, str>),
    String(Cow<'a, str>),
    Array(Vec<Self>),
    Object(Vec<(Cow<'a, str>, Self)>),
}

impl<'a> JsonTree<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        validate(text).map_err(|error| format!("not JSON: {} at byte {}", error.cause, error.offset))?;
        let mut tokens = Tokens::new(text).flatten();
        let tree = tokens.next().and_then(|first| Self::build(first, &mut tokens, 0));
        tree.ok_or_else(|| format!("it is nested more than {MAX_DEPTH} deep"))
    }

    fn build(first: Token<'a>, rest: &mut impl Iterator<Item = Token<'a>>, depth: usize) -> Option<Self> {
        Some(match first.kind {
            _ if depth > MAX_DEPTH => return None,
            TokenKind::ArrayStart => {
                let mut items = Vec::new();
                while let Some(token) = rest.next().filter(|token| token.kind != TokenKind::ArrayEnd) {
                    items.push(Self::build(token, rest, depth + 1)?);
                }
                Self::Array(items)
            }
            TokenKind::ObjectStart => {
                let mut members = Vec::new();
                while let Some(key) = rest.next().filter(|token| token.kind == TokenKind::Key) {
                    members.push((key.text(), Self::build(rest.next()?, rest, depth + 1)?));
                }
                Self::Object(members)
            }
            TokenKind::String => Self::String(first.text()),
            TokenKind::Number => Self::Number(first.text()),
            TokenKind::True | TokenKind::False => Self::Bool(first.kind == TokenKind::True),
            _ => Self::Null,
        })
    }

    /// Of a name that repeats, the last value holds.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().rfind(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn class(&self) -> JsonKind {
        match self {
            Self::Null => JsonKind::Null,
            Self::Bool(_) => JsonKind::Boolean,
            Self::Number(_) => JsonKind::Number,
            Self::String(_) => JsonKind::String,
            Self::Array(_) => JsonKind::Array,
            Self::Object(_) => JsonKind::Object,
        }
    }

    pub fn string(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn number(&self) -> Option<&str> {
        if let Self::Number(digits) = self { Some(digits) } else { None }
    }

    pub fn expected(&self, what: impl fmt::Display) -> EncodeError {
        let found = match self {
            Self::Null => "null".into(),
            Self::Bool(value) => value.to_string(),
            Self::Number(digits) => crate::model::text::truncate(digits, 40, "…").into_owned(),
            Self::String(text) => format!("\"{}\"", crate::model::text::truncate(text, 40, "…")),
            Self::Array(_) => "an array".into(),
            Self::Object(_) => "an object".into(),
        };
        EncodeError::new(format!("expected {what}, not {found}"))
    }
}

/// The same text for JSON that differs only in white space, escapes or the order of its fields. A string is its content.
pub fn comparable(json: &str) -> Option<String> {
    fn write(json: &JsonTree, out: &mut Vec<u8>) {
        match json {
            JsonTree::Null => out.extend(b"null"),
            JsonTree::Bool(value) => out.extend(value.to_string().bytes()),
            JsonTree::Number(digits) => out.extend(digits.bytes()),
            JsonTree::String(text) => write_string(text, out),
            JsonTree::Array(items) => {
                out.push(b'[');
                items.iter().for_each(|item| write(item, out));
                out.push(b']');
            }
            JsonTree::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                members.sort_by_key(|(name, _)| name);
                out.push(b'{');
                for (name, member) in members {
                    write_string(name, out);
                    write(member, out);
                }
                out.push(b'}');
            }
        }
        out.push(b',');
    }
    let mut out = Vec::new();
    match JsonTree::parse(json).ok()? {
        JsonTree::String(text) => return Some(text.into_owned()),
        tree => write(&tree, &mut out),
    }
    out.pop();
    String::from_utf8(out).ok()
}

/// Where and why a value does not fit its schema.
#[derive(Clone, Debug)]
pub struct EncodeError {
    /// The innermost part comes first.
    pub path: Vec<String>,
    cause: String,
}

impl EncodeError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { path: Vec::new(), cause: cause.into() }
    }

    pub fn unknown_field<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let near = near_misses(name, known).first().map(|near| format!(" (did you mean {near}?)"));
        Self::new(format!("the schema has no such field{}", near.unwrap_or_default())).within(name)
    }

    pub fn missing_field(name: &str) -> Self {
        Self::new("it is required").within(name)
    }

    pub fn within(mut self, part: impl ToString) -> Self {
        self.path.push(part.to_string());
        self
    }

    /// Of several ways that all failed, the one that got furthest is most likely the one that was meant.
    pub fn deepest(errors: impl IntoIterator<Item = Self>) -> Option<Self> {
        errors.into_iter().reduce(|best, next| if next.path.len() > best.path.len() { next } else { best })
    }
}

impl fmt::Display for EncodeError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: Vec<&str> = self.path.iter().rev().map(String::as_str).collect();
        write!(out, "{}{}{}", path.join("."), if path.is_empty() { "" } else { ": " }, self.cause)
    }
}

/// Bounds a walk that tries alternatives, or follows a schema that refers to itself.
pub struct StepBudget {
    steps: usize,
    depth: usize,
}

impl StepBudget {
    const MOST_STEPS: usize = 20_000_000;
    const MOST_DEPTH: usize = 3 * MAX_DEPTH;

    pub fn new() -> Self {
        Self { steps: Self::MOST_STEPS, depth: 0 }
    }

    /// Pair it with `leave`. Once it has failed, it always does.
    pub fn enter(&mut self) -> Result<(), EncodeError> {
        self.steps = if self.depth == Self::MOST_DEPTH { 0 } else { self.steps.saturating_sub(1) };
        self.check().map(|()| self.depth += 1)
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn check(&self) -> Result<(), EncodeError> {
        if self.steps > 0 {
            Ok(())
        } else {
            Err(EncodeError::new("the schema takes too many steps or levels to follow"))
        }
    }
}
