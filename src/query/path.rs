//! Paths into JSON, and the walk that finds what they name.

use std::borrow::Cow;
use std::fmt;

use super::quote;
use crate::payload::json::{self, Token, TokenKind, Tokens};

/// A field's names from the root. Arrays add nothing to a path, and `a.b` is the same whether it is one name or two.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldPath {
    /// The names joined by dots.
    joined: String,
    /// From pasted JSON: `joined` is one name, and may lie under any other.
    any_depth: bool,
}

/// How much of a path leads to a place in a document.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PathProgress {
    /// The next name must start at this byte of the path.
    Before(usize),
    Arrived,
    Lost,
}

impl FieldPath {
    pub(super) fn rooted(joined: String) -> Self {
        Self { joined, any_depth: false }
    }

    pub(super) fn at_any_depth(name: String) -> Self {
        Self { joined: name, any_depth: true }
    }

    pub(super) fn joined(&self) -> &str {
        &self.joined
    }

    pub(super) fn is_any_depth(&self) -> bool {
        self.any_depth
    }

    /// Whether it is only names from the root, so that `joined` says all of it.
    pub(super) fn is_plain(&self) -> bool {
        !self.any_depth
    }

    /// Text that the innermost name ends with.
    pub(super) fn last_name(&self) -> &str {
        self.joined.rsplit('.').next().unwrap_or_default()
    }

    /// The scalars at this path, with strings unescaped. Invalid JSON has none.
    pub fn extract<'a>(&self, json: &'a str) -> Vec<Cow<'a, str>> {
        let mut scalars = Vec::new();
        let walked = self.walk(json, &mut Vec::new(), |token| {
            if !token.kind.is_start() {
                scalars.push(token.text());
            }
        });
        walked.map_or(Vec::new(), |()| scalars)
    }

    /// Visits the first token of each value at this path and of each element of such an array, and validates the rest.
    pub(super) fn walk<'a>(
        &self,
        json: &'a str,
        parents: &mut Vec<PathProgress>,
        mut visit: impl FnMut(Token<'a>),
    ) -> Result<(), json::JsonError> {
        parents.clear();
        let mut parent = PathProgress::Lost;
        let mut here = PathProgress::Before(0);
        for token in Tokens::new(json) {
            let token = token?;
            match token.kind {
                TokenKind::Key => here = self.step(parent, &token),
                TokenKind::ObjectEnd | TokenKind::ArrayEnd => {
                    parent = parents.pop().unwrap_or(PathProgress::Lost);
                    here = parent;
                }
                kind => {
                    if here == PathProgress::Arrived {
                        visit(token);
                    }
                    if kind.is_start() {
                        parents.push(parent);
                        parent = here;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn step(&self, parent: PathProgress, key: &Token) -> PathProgress {
        if self.any_depth {
            return if key.text() == self.joined { PathProgress::Arrived } else { PathProgress::Lost };
        }
        let PathProgress::Before(from) = parent else { return PathProgress::Lost };
        let wanted = &self.joined.as_bytes()[from..];
        let name = key.text();
        let next = match wanted.get(name.len()..) {
            Some([]) => PathProgress::Arrived,
            Some([b'.', ..]) => PathProgress::Before(from + name.len() + 1),
            _ => return PathProgress::Lost,
        };
        if wanted.starts_with(name.as_bytes()) { next } else { PathProgress::Lost }
    }
}

/// As a query spells it.
impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.joined.split('.').collect();
        let starts_well = names[0].starts_with(|first: char| first.is_alphabetic() || first == '_');
        for (position, name) in names.into_iter().enumerate() {
            let is_bare = is_bare_name(name) && (position > 0 || starts_well);
            let dot = if position == 0 && is_bare { "" } else { "." };
            write!(out, "{dot}{}", if is_bare { name.into() } else { quote(name) })?;
        }
        Ok(())
    }
}

pub(super) fn is_path_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '-')
}

pub(super) fn is_bare_name(name: &str) -> bool {
    !name.is_empty()
        && name.chars().all(|character| is_path_character(character) && !crate::model::text::is_invisible(character))
}
