//! Paths that choose among an array's elements, as `items[0].sku` does.

use std::fmt;

use super::{FieldPath, PathProgress};
use crate::payload::json::{JsonError, Token, TokenKind, Tokens};

/// Which elements of an array a path leads into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    Any,
    /// From 0, or from -1 at the end.
    At(i64),
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => out.write_str("[]"),
            Self::At(index) => write!(out, "[{index}]"),
        }
    }
}

/// How many of a path's names, and of its positions, lead to a value.
#[derive(Clone, Copy)]
struct Place {
    names: PathProgress,
    positions: usize,
}

const LOST: Place = Place { names: PathProgress::Lost, positions: 0 };

/// An object or an array that the walk is in.
struct Container {
    place: Place,
    /// In an array that the path chooses from: the elements chosen, and the next one's index.
    choice: Option<(Position, i64)>,
    is_array: bool,
}

impl FieldPath {
    pub(in crate::query) fn push_position(&mut self, position: Position) {
        self.positions.push((self.end(), position));
    }

    /// Without each `[]` that changes nothing, so that `items[].sku` is `items.sku`.
    pub(in crate::query) fn finished(mut self) -> Self {
        let all = self.positions.clone();
        let is_needed = |place: usize| {
            !self.has_names
                || all[place..].iter().any(|&(at, position)| at == all[place].0 && position != Position::Any)
        };
        self.positions = (0..all.len()).filter(|&place| is_needed(place)).map(|place| all[place]).collect();
        self
    }

    pub(in crate::query) fn has_positions(&self) -> bool {
        !self.positions.is_empty()
    }

    pub(super) fn walk_by_position<'a>(
        &self,
        json: &'a str,
        visit: &mut dyn FnMut(Token<'a>),
        pass: &mut dyn FnMut(Token<'a>),
    ) -> Result<(), JsonError> {
        let mut open: Vec<Container> = Vec::new();
        let mut here =
            Place { names: if self.has_names { PathProgress::Before(0) } else { PathProgress::Arrived }, positions: 0 };
        let mut tokens = Tokens::new(json);
        while let Some(token) = tokens.next().transpose()? {
            match (token.kind, open.last_mut()) {
                (TokenKind::ObjectEnd | TokenKind::ArrayEnd, _) => {
                    open.pop();
                    continue;
                }
                (TokenKind::Key, Some(object)) => {
                    here = self.under(object.place, &token);
                    continue;
                }
                (_, Some(array)) if array.is_array => here = array.next_element(),
                _ => {}
            }
            if here.names == PathProgress::Arrived && here.positions == self.positions.len() {
                visit(token);
            } else if here.names != PathProgress::Lost && token.kind == TokenKind::String {
                pass(token);
            }
            if token.kind.is_start() {
                let is_array = token.kind == TokenKind::ArrayStart;
                let due = self.next_position(here).filter(|&(at, _)| is_array && Some(at) == self.byte_at(here.names));
                let choice = due.map(|(_, position)| (from_the_start(position, &tokens), 0));
                open.push(Container { place: here, choice, is_array });
            }
        }
        Ok(())
    }

    fn next_position(&self, place: Place) -> Option<(usize, Position)> {
        self.positions.get(place.positions).copied()
    }

    fn byte_at(&self, names: PathProgress) -> Option<usize> {
        match names {
            PathProgress::Before(at) => Some(at),
            PathProgress::Arrived => Some(self.end()),
            PathProgress::Lost => None,
        }
    }

    /// A name cannot lead past a position.
    fn under(&self, object: Place, key: &Token) -> Place {
        let names = self.step(object.names, key);
        let skips_a_position = self.next_position(object).is_some_and(|(at, _)| Some(at) < self.byte_at(names));
        if skips_a_position { LOST } else { Place { names, ..object } }
    }
}

impl Container {
    fn next_element(&mut self) -> Place {
        let Some((position, index)) = &mut self.choice else { return self.place };
        let is_chosen = *position == Position::Any || *position == Position::At(*index);
        *index += 1;
        if is_chosen { Place { positions: self.place.positions + 1, ..self.place } } else { LOST }
    }
}

/// `elements` stands just inside the array.
fn from_the_start(position: Position, elements: &Tokens) -> Position {
    let Position::At(index @ ..0) = position else { return position };
    let mut elements = elements.clone();
    Position::At(index + std::iter::from_fn(|| elements.next_value()).count() as i64)
}
