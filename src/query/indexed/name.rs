//! Where in a record a term was found.

use std::borrow::Borrow;
use std::fmt;

use crate::model::{ErrorCode, Problem};
use crate::payload::Side;
use crate::query::FieldPath;
use crate::query::expr::QueryField;

/// The part, the place, and two bytes for the length of the innermost name.
pub(super) const PREAMBLE: usize = 4;

/// The part of a record that an indexed field is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordPart {
    Key = 0,
    Value = 1,
    Header = 2,
    /// A record that was not taken apart, and could hold anything.
    Unread = 3,
}

impl From<Side> for RecordPart {
    fn from(side: Side) -> Self {
        if side == Side::Key { Self::Key } else { Self::Value }
    }
}

/// Where in its part an indexed field is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldPlace {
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

pub(super) fn preamble(part: RecordPart, place: FieldPlace) -> [u8; PREAMBLE] {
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
        Self(preamble(RecordPart::Unread, FieldPlace::Whole).into())
    }

    /// Where the terms of the field with this stored name go when the dictionary is full.
    pub fn overflow(stored: &[u8]) -> Self {
        Self([stored.first().copied().unwrap_or(RecordPart::Unread as u8), FieldPlace::Other as u8, 0, 0].into())
    }

    /// There is no limit to how many such names a topic can have.
    pub fn is_named(stored: &[u8]) -> bool {
        stored.get(1) == Some(&(FieldPlace::Named as u8))
    }

    /// A field as a query spells it, or `@header` for all headers.
    pub fn parse(spelled: &str) -> Result<Self, Problem> {
        let name = |part, place, text: &str| Self([&preamble(part, place), text.as_bytes()].concat().into());
        if spelled.trim() == "@header" {
            return Ok(name(RecordPart::Header, FieldPlace::Whole, ""));
        }
        match QueryField::parse(spelled) {
            Some(QueryField::Whole(side)) => Ok(name(side.into(), FieldPlace::Whole, "")),
            Some(QueryField::Inside(side, path)) => Ok(name(side.into(), FieldPlace::Named, path.joined())),
            Some(QueryField::Header(header)) => Ok(name(RecordPart::Header, FieldPlace::Named, &header)),
            Some(QueryField::Dead(_)) | None => {
                let next_step = "Write it as in a query: customer.email, @key, @value or @header.trace.";
                Err(Problem::new(ErrorCode::BadField, format!("`{spelled}` is not a field"), next_step))
            }
        }
    }

    pub(in crate::query) fn is_unread(&self) -> bool {
        self.part() == RecordPart::Unread
    }

    /// Whether the term under this stored name is a whole object or array, as it was written.
    pub(in crate::query) fn is_document(stored: &[u8]) -> bool {
        stored.get(1) == Some(&(FieldPlace::Document as u8))
    }

    pub fn part(&self) -> RecordPart {
        let known = [RecordPart::Key, RecordPart::Value, RecordPart::Header];
        self.0.first().and_then(|&part| known.get(usize::from(part)).copied()).unwrap_or(RecordPart::Unread)
    }

    pub fn place(&self) -> FieldPlace {
        let known = [FieldPlace::Whole, FieldPlace::Document, FieldPlace::Element, FieldPlace::Named];
        self.0.get(1).and_then(|&place| known.get(usize::from(place)).copied()).unwrap_or(FieldPlace::Other)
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
        let is_within = |rest: &[u8]| rest.is_empty() || (rest[0] == b'.' && self.part() != RecordPart::Header);
        self.part() == other.part()
            && (self.place() == FieldPlace::Whole
                || other.place() == FieldPlace::Named && other.text().strip_prefix(self.text()).is_some_and(is_within))
    }

    /// Whether this could hold some terms of `other`, or the reverse.
    pub fn may_share_with(&self, other: &Self) -> bool {
        self.covers(other) || (self.part() == other.part() && other.place() == FieldPlace::Other)
    }

    /// Whether `other` is the whole key or value that this field lies in, whose text may then spell this field out.
    pub fn lies_in(&self, other: &Self) -> bool {
        self.part() == other.part()
            && self.part() != RecordPart::Header
            && matches!(other.place(), FieldPlace::Whole | FieldPlace::Document)
    }

    /// Its names joined by dots, if it is in this key or value. It is empty for the whole.
    pub fn path_in(&self, side: Side) -> Option<&[u8]> {
        (self.part() == RecordPart::from(side)).then(|| self.text())
    }

    /// The path by which a column of a result list would name it.
    pub fn value_path(&self) -> Option<FieldPath> {
        (self.part() == RecordPart::Value && self.place() == FieldPlace::Named)
            .then(|| FieldPath::rooted(String::from_utf8_lossy(self.text()).into_owned()))
    }

    /// Whether its spelling is one that a query can use.
    pub fn is_spellable(&self) -> bool {
        self.part() != RecordPart::Unread && self.place() != FieldPlace::Other && str::from_utf8(self.text()).is_ok()
    }
}

/// As a query spells it, if it can.
impl fmt::Display for FieldName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = String::from_utf8_lossy(self.text()).into_owned();
        let side = if self.part() == RecordPart::Key { Side::Key } else { Side::Value };
        match (self.part(), self.place()) {
            (RecordPart::Unread, _) => out.write_str("(records not indexed)"),
            (_, FieldPlace::Other) => out.write_str("(other fields)"),
            (RecordPart::Header, _) => QueryField::Header(text).fmt(out),
            (_, FieldPlace::Named) => QueryField::Inside(side, FieldPath::rooted(text)).fmt(out),
            _ => QueryField::Whole(side).fmt(out),
        }
    }
}
