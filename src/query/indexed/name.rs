//! Where in a record a term was found.

use std::borrow::Borrow;
use std::fmt;

use crate::model::ErrorCode;
use crate::model::Problem;
use crate::payload::Side;
use crate::query::FieldPath;
use crate::query::expr::Field;

/// The part, the place, and two bytes for the length of the innermost name.
pub(super) const PREAMBLE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Key = 0,
    Value = 1,
    Header = 2,
    /// A record that was not taken apart, and could hold anything.
    Unread = 3,
}

impl From<Side> for Part {
    fn from(side: Side) -> Self {
        if side == Side::Key { Self::Key } else { Self::Value }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A key or value that is one scalar.
    Whole = 0,
    /// The text of a key or value that is an object or an array.
    Document = 1,
    /// In an outermost array, under no name.
    Element = 2,
    Named = 3,
    /// Under one of the names for which the dictionary had no room.
    Other = 4,
}

/// A preamble, then the header's name or the path's names joined by dots.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldName(Box<[u8]>);

impl Borrow<[u8]> for FieldName {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

pub(super) fn preamble(part: Part, place: Place) -> [u8; PREAMBLE] {
    [part as u8, place as u8, 0, 0]
}

impl FieldName {
    pub fn from_stored(stored: &[u8]) -> Self {
        Self(stored.into())
    }

    pub fn stored(&self) -> &[u8] {
        &self.0
    }

    pub fn unread() -> Self {
        Self(preamble(Part::Unread, Place::Whole).into())
    }

    /// Where the terms of the field with this stored name go when the dictionary is full.
    pub fn overflow(stored: &[u8]) -> Self {
        Self([stored.first().copied().unwrap_or(Part::Unread as u8), Place::Other as u8, 0, 0].into())
    }

    /// There is no limit to how many such names a topic can have.
    pub fn is_named(stored: &[u8]) -> bool {
        stored.get(1) == Some(&(Place::Named as u8))
    }

    /// A field as a query spells it, or `@header` for all headers.
    pub fn parse(spelled: &str) -> Result<Self, Problem> {
        let name = |part, place, text: &str| Self([&preamble(part, place), text.as_bytes()].concat().into());
        if spelled.trim() == "@header" {
            return Ok(name(Part::Header, Place::Whole, ""));
        }
        match Field::parse(spelled) {
            Some(Field::Whole(side)) => Ok(name(side.into(), Place::Whole, "")),
            Some(Field::Inside(side, path)) => Ok(name(side.into(), Place::Named, path.joined())),
            Some(Field::Header(header)) => Ok(name(Part::Header, Place::Named, &header)),
            Some(Field::Dead(_)) | None => {
                let next_step = "Write it as in a query: customer.email, @key, @value or @header.trace.";
                Err(Problem::new(ErrorCode::BadField, format!("`{spelled}` is not a field"), next_step))
            }
        }
    }

    pub(in crate::query) fn is_unread(&self) -> bool {
        self.part() == Part::Unread
    }

    /// Whether the term under this stored name is a whole object or array, as it was written.
    pub(in crate::query) fn is_document(stored: &[u8]) -> bool {
        stored.get(1) == Some(&(Place::Document as u8))
    }

    pub fn part(&self) -> Part {
        let known = [Part::Key, Part::Value, Part::Header];
        self.0.first().and_then(|&part| known.get(usize::from(part)).copied()).unwrap_or(Part::Unread)
    }

    pub fn place(&self) -> Place {
        let known = [Place::Whole, Place::Document, Place::Element, Place::Named];
        self.0.get(1).and_then(|&place| known.get(usize::from(place)).copied()).unwrap_or(Place::Other)
    }

    pub fn text(&self) -> &[u8] {
        self.0.get(PREAMBLE..).unwrap_or_default()
    }

    pub fn innermost(&self) -> &[u8] {
        let length = self.0.get(2..PREAMBLE).map_or(0, |bytes| u16::from_be_bytes([bytes[0], bytes[1]]));
        &self.text()[self.text().len().saturating_sub(length.into())..]
    }

    /// Whether `other` is this field or lies inside it.
    pub fn covers(&self, other: &Self) -> bool {
        let is_within = |rest: &[u8]| rest.is_empty() || (rest[0] == b'.' && self.part() != Part::Header);
        self.part() == other.part()
            && (self.place() == Place::Whole
                || other.place() == Place::Named && other.text().strip_prefix(self.text()).is_some_and(is_within))
    }

    /// Whether this could hold some terms of `other`, or the reverse.
    pub fn may_share_with(&self, other: &Self) -> bool {
        self.covers(other) || (self.part() == other.part() && other.place() == Place::Other)
    }

    /// Whether `other` is the whole key or value that this field lies in, whose text may then spell this field out.
    pub fn lies_in(&self, other: &Self) -> bool {
        self.part() == other.part()
            && self.part() != Part::Header
            && matches!(other.place(), Place::Whole | Place::Document)
    }

    /// Its names joined by dots, if it is in this key or value. It is empty for the whole.
    pub fn path_in(&self, side: Side) -> Option<&[u8]> {
        (self.part() == Part::from(side)).then(|| self.text())
    }

    /// The path by which a column of a result list would name it.
    pub fn value_path(&self) -> Option<FieldPath> {
        (self.part() == Part::Value && self.place() == Place::Named)
            .then(|| FieldPath::rooted(String::from_utf8_lossy(self.text()).into_owned()))
    }

    /// Whether its spelling is one that a query can use.
    pub fn is_spellable(&self) -> bool {
        self.part() != Part::Unread && self.place() != Place::Other && str::from_utf8(self.text()).is_ok()
    }
}

/// As a query spells it, if it can.
impl fmt::Display for FieldName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = String::from_utf8_lossy(self.text()).into_owned();
        let side = if self.part() == Part::Key { Side::Key } else { Side::Value };
        match (self.part(), self.place()) {
            (Part::Unread, _) => out.write_str("(records not indexed)"),
            (_, Place::Other) => out.write_str("(other fields)"),
            (Part::Header, _) => Field::Header(text).fmt(out),
            (_, Place::Named) => Field::Inside(side, FieldPath::rooted(text)).fmt(out),
            _ => Field::Whole(side).fmt(out),
        }
    }
}
