//! A document's tokens, each with the path to it.
//!
//! A query's field test and the index's term extraction run on every record, so they have tighter walks of their own.

use std::fmt::Write;

use unicode_normalization::char::is_combining_mark;

use super::{JsonError, Token, TokenKind, Tokens, quote};
use crate::model::text::is_invisible;

/// How a path is spelled. Names are always joined by dots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PathStyle {
    /// `items.sku`, with every name as it is.
    NamesOnly,
    /// `items[].sku`, for any element, with quotes where a query needs them.
    AnyElement,
    /// `items[0].sku`, with the same quotes, so that no two places share a path.
    Exact,
}

/// Whether a name in a path may hold it without quotes.
pub fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-') || is_combining_mark(character)
}

/// Whether a name in a path needs no quotes.
pub fn is_bare_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphanumeric() || first == '_')
        && name.chars().all(|character| is_name_character(character) && !is_invisible(character))
}

/// Like [`Tokens`], and it knows where it is.
pub struct PathTokens<'a> {
    tokens: Tokens<'a>,
    style: PathStyle,
    /// Every name has a dot before it, so that an empty one still counts.
    path: String,
    /// For each open bracket, the length of the path to it and, in an array, the next element's position.
    open: Vec<(usize, Option<usize>)>,
}

impl<'a> PathTokens<'a> {
    pub fn new(json: &'a str, style: PathStyle) -> Self {
        Self { tokens: Tokens::new(json), style, path: String::new(), open: Vec::new() }
    }

    /// The path of the last token. A key has that of its value, and a closing bracket that of its container.
    pub fn path(&self) -> &str {
        self.path.strip_prefix('.').unwrap_or(&self.path)
    }

    pub fn is_in_array(&self) -> bool {
        self.open.iter().any(|(_, position)| position.is_some())
    }

    /// After a key, takes its value whole.
    pub fn next_value(&mut self) -> Option<&'a str> {
        self.tokens.next_value()
    }

    fn step(&mut self, token: &Token) {
        match (token.kind, self.open.last_mut()) {
            (TokenKind::ObjectEnd | TokenKind::ArrayEnd, Some(&mut (length, _))) => {
                self.path.truncate(length);
                self.open.pop();
            }
            (TokenKind::Key, Some(&mut (length, _))) => {
                let name = token.text();
                let needs_quotes = self.style != PathStyle::NamesOnly && !is_bare_name(&name);
                self.path.truncate(length);
                self.path.extend([".", &if needs_quotes { quote(&name).into() } else { name }]);
            }
            (_, Some((length, Some(position)))) => {
                self.path.truncate(*length);
                match self.style {
                    PathStyle::NamesOnly => {}
                    PathStyle::AnyElement => self.path.push_str("[]"),
                    PathStyle::Exact => _ = write!(self.path, "[{position}]"),
                }
                *position += 1;
            }
            _ => {}
        }
        if token.kind.is_start() {
            self.open.push((self.path.len(), (token.kind == TokenKind::ArrayStart).then_some(0)));
        }
    }
}

impl<'a> Iterator for PathTokens<'a> {
    type Item = Result<Token<'a>, JsonError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.tokens.next()?.inspect(|token| self.step(token)))
    }
}
