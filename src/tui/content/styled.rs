//! Escaped text whose parts each have a role, ready for any theme.

use std::ops::Range;

use crate::model::text;
use crate::payload::json::TokenKind;
use crate::query::Query;

/// What a part of a text is, which the theme gives a style.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    /// klane's own words among the data, such as `tombstone`.
    Remark,
    Error,
    Field,
    String,
    Number,
    Literal,
    Punctuation,
    Match,
}

impl Role {
    pub fn of(kind: TokenKind) -> Self {
        match kind {
            TokenKind::Key => Self::Field,
            TokenKind::String => Self::String,
            TokenKind::Number => Self::Number,
            TokenKind::True | TokenKind::False | TokenKind::Null => Self::Literal,
            TokenKind::ObjectStart | TokenKind::ObjectEnd | TokenKind::ArrayStart | TokenKind::ArrayEnd => {
                Self::Punctuation
            }
        }
    }
}

/// Escaped text in parts.
#[derive(Clone, Debug, Default)]
pub struct StyledText {
    text: String,
    /// Where each part ends.
    parts: Vec<(usize, Role)>,
}

impl StyledText {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn push(&mut self, text: &str, role: Role) {
        self.text.push_str(&text::escape(text));
        match self.parts.last_mut() {
            Some((end, last)) if *last == role => *end = self.text.len(),
            _ if text.is_empty() => {}
            _ => self.parts.push((self.text.len(), role)),
        }
    }

    /// Marks what the query matches. With `quoted`, the text is a JSON string's, and gets its quotes back.
    pub fn push_searched(&mut self, text: &str, role: Role, quoted: bool, query: Option<&Query>) {
        let quote = if quoted { "\"" } else { "" };
        self.push(quote, role);
        let mut push = |part: &str, role| match quoted && part.contains(['"', '\\']) {
            true => self.push(&part.replace('\\', "\\\\").replace('"', "\\\""), role),
            false => self.push(part, role),
        };
        let mut done = 0;
        for found in query.map(|query| query.highlights(text)).unwrap_or_default() {
            push(&text[done..found.start], role);
            push(&text[found.clone()], Role::Match);
            done = found.end;
        }
        push(&text[done..], role);
        self.push(quote, role);
    }

    /// The parts within a range of the text's bytes.
    pub fn parts(&self, range: Range<usize>) -> impl Iterator<Item = (&str, Role)> {
        let first = self.parts.partition_point(|(end, _)| *end <= range.start);
        let mut start = range.start;
        self.parts[first..].iter().map_while(move |&(end, role)| {
            let from = std::mem::replace(&mut start, end);
            (from < range.end).then(|| (&self.text[from..end.min(range.end)], role))
        })
    }

    pub fn has_match(&self, range: Range<usize>) -> bool {
        self.parts(range).any(|(_, role)| role == Role::Match)
    }
}
