//! One value of one field: a tag byte, then the value's own bytes.

use crate::query::Scalar;
use crate::query::lookup::may_be_json;

/// A longer scalar is only noted as present.
pub const MAX_TERM_BYTES: usize = 4096;

/// What kind of value a term stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TermTag(pub u8);

impl TermTag {
    pub const NULL: Self = Self(0);
    pub const BOOL: Self = Self(1);
    /// An object or an array.
    pub const CONTAINER: Self = Self(2);
    /// A string, or any bytes of a key, a header or a plain value.
    pub const TEXT: Self = Self(3);
    /// One word of a text, in a field that is split into words.
    pub const WORD: Self = Self(4);
    /// A text of more than `MAX_TERM_BYTES`.
    pub const LONG: Self = Self(5);
    /// Some scalar other than null, which the index does not hold.
    pub const OMITTED: Self = Self(6);
    /// This and all above it are numbers. The tag counts the digits before the point, so that most sort by value.
    pub const NUMBER: Self = Self(7);

    /// The same for all numbers.
    pub fn class(self) -> Self {
        Self(self.0.min(Self::NUMBER.0))
    }
}

/// One value, as an index stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TermRef<'a> {
    pub tag: TermTag,
    pub bytes: &'a [u8],
}

impl<'a> TermRef<'a> {
    pub const fn bare(tag: TermTag) -> Self {
        Self { tag, bytes: &[] }
    }

    #[inline]
    pub fn text(bytes: &'a [u8]) -> Self {
        Self { tag: TermTag::TEXT, bytes }
    }

    #[inline]
    pub(in crate::query) fn number(digits: &'a [u8]) -> Self {
        let whole = digits.iter().take(64).take_while(|&&byte| byte != b'.').count();
        Self { tag: TermTag(TermTag::NUMBER.0 + whole as u8), bytes: digits }
    }

    pub fn of(scalar: Scalar<'a>) -> Self {
        match scalar {
            Scalar::Null => Self::bare(TermTag::NULL),
            Scalar::Bool(truth) => Self { tag: TermTag::BOOL, bytes: if truth { b"true" } else { b"false" } },
            Scalar::Number(digits) => Self::number(digits.as_bytes()),
            Scalar::String(text) => Self::text(text.as_bytes()),
        }
    }

    #[inline]
    pub fn from_stored(stored: &'a [u8]) -> Self {
        stored.split_first().map_or(Self::bare(TermTag::OMITTED), |(&tag, bytes)| Self { tag: TermTag(tag), bytes })
    }

    pub fn to_stored(self) -> Vec<u8> {
        [&[self.tag.0], self.bytes].concat()
    }

    /// What is kept of this term in a field that is indexed.
    #[inline]
    pub fn bounded(self) -> Self {
        match self.tag {
            _ if self.bytes.len() <= MAX_TERM_BYTES => self,
            TermTag::TEXT => Self::bare(TermTag::LONG),
            _ => Self::bare(TermTag::OMITTED),
        }
    }

    /// What is kept of this term in a field that is left out: enough to tell which records have the field.
    #[inline]
    pub fn left_out(self) -> Self {
        if matches!(self.tag, TermTag::NULL | TermTag::CONTAINER) { self } else { Self::bare(TermTag::OMITTED) }
    }

    /// Whether it may be text with fields in it, which only the record can tell.
    #[inline]
    pub fn may_hold_json(self) -> bool {
        matches!(self.tag, TermTag::LONG | TermTag::OMITTED) || (self.tag == TermTag::TEXT && may_be_json(self.bytes))
    }

    /// `None` for what is no whole scalar, or no UTF-8.
    pub fn scalar(self) -> Option<Scalar<'a>> {
        match self.tag.class() {
            TermTag::NULL => Some(Scalar::Null),
            TermTag::BOOL => Some(Scalar::Bool(self.bytes == b"true")),
            TermTag::TEXT => str::from_utf8(self.bytes).ok().map(Scalar::String),
            TermTag::NUMBER => str::from_utf8(self.bytes).ok().map(Scalar::Number),
            _ => None,
        }
    }
}

/// The maximal runs of letters and digits.
pub fn words(text: &[u8]) -> impl Iterator<Item = TermRef<'_>> {
    let runs = text.utf8_chunks().flat_map(|chunk| chunk.valid().split(|character: char| !character.is_alphanumeric()));
    runs.filter(|run| !run.is_empty()).map(|run| TermRef { tag: TermTag::WORD, bytes: run.as_bytes() })
}
