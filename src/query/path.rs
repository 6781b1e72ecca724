//! Paths into JSON, and the walk that finds what they name.

mod positions;

use std::fmt;

use super::quote;
use crate::payload::json::{self, Token, TokenKind, Tokens, is_bare_name};
pub(super) use positions::Position;

/// A field's names from the root. Arrays add nothing to a path unless it names a position, and `a.b` is the same
/// whether it is one name or two.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldPath {
    /// The names joined by dots.
    joined: String,
    /// False for `[0]`, which `joined` cannot tell from one empty name.
    has_names: bool,
    /// From pasted JSON: `joined` is one name, and may lie under any other.
    any_depth: bool,
    /// Each with the byte of `joined` at which the next name would start.
    positions: Vec<(usize, Position)>,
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
    /// To add names and positions to.
    pub(super) fn root() -> Self {
        Self { has_names: false, ..Self::rooted(String::new()) }
    }

    pub(super) fn rooted(joined: String) -> Self {
        Self { joined, has_names: true, any_depth: false, positions: Vec::new() }
    }

    pub(super) fn at_any_depth(name: String) -> Self {
        Self { any_depth: true, ..Self::rooted(name) }
    }

    pub(super) fn push_name(&mut self, name: &str) {
        self.joined.extend([if self.has_names { "." } else { "" }, name]);
        self.has_names = true;
    }

    /// Where a further name would start.
    fn end(&self) -> usize {
        self.joined.len() + usize::from(self.has_names)
    }

    pub(super) fn joined(&self) -> &str {
        &self.joined
    }

    pub(super) fn has_names(&self) -> bool {
        self.has_names
    }

    pub(super) fn is_any_depth(&self) -> bool {
        self.any_depth
    }

    /// Whether it is only names from the root, so that `joined` says all of it.
    pub(super) fn is_plain(&self) -> bool {
        !self.any_depth && !self.has_positions()
    }

    /// Text that the innermost name ends with.
    pub(super) fn last_name(&self) -> &str {
        self.joined.rsplit('.').next().unwrap_or_default()
    }

    /// Visits the first token of each value at this path and of each element of such an array, and validates the rest.
    /// `pass` is given each string that the path could lead on into, if that held JSON.
    #[inline]
    pub(super) fn walk<'a>(
        &self,
        json: &'a str,
        parents: &mut Vec<PathProgress>,
        mut visit: impl FnMut(Token<'a>),
        mut pass: impl FnMut(Token<'a>),
    ) -> Result<(), json::JsonError> {
        if self.has_positions() {
            return self.walk_by_position(json, &mut visit, &mut pass);
        }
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
                    } else if (here != PathProgress::Lost || self.any_depth) && kind == TokenKind::String {
                        pass(token);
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
        let write_positions = |out: &mut fmt::Formatter<'_>, at| {
            self.positions.iter().filter(|(before, _)| *before == at).try_for_each(|(_, position)| position.fmt(out))
        };
        write_positions(out, 0)?;
        let mut at = 0;
        for name in self.joined.split('.').filter(|_| self.has_names) {
            let is_first = at == 0 && self.positions.first().is_none_or(|(before, _)| *before > 0);
            let is_bare = is_bare_name(name) && !(is_first && name.starts_with(char::is_numeric));
            let dot = if is_first && is_bare { "" } else { "." };
            write!(out, "{dot}{}", if is_bare { name.into() } else { quote(name) })?;
            at += name.len() + 1;
            write_positions(out, at)?;
        }
        Ok(())
    }
}
