//! The test that a comparison puts to one scalar, wherever that scalar came from.

use std::cmp::Ordering;

use jiff::tz::Offset;

use super::Scalar;
use super::expr::Operator;
use super::pattern::Pattern;
use crate::model::number::Decimal;
use crate::model::time::{civil_nanos, date_and_offset, epoch_nanos};

/// What a comparison asks of a field's value.
#[derive(Clone, Debug)]
pub enum ValueTest {
    NotNull,
    Null,
    /// An unquoted value: a number by value, anything else by spelling.
    Spelled(String),
    /// A value in double quotes, which only a string can equal.
    String(String),
    Prefix(String),
    Order(Operator, Bound),
    /// A time from the first on, and before the second.
    During(TimeBound, TimeBound),
    Pattern(Pattern),
}

/// The other side of `<` or `>`.
#[derive(Clone, Debug)]
pub enum Bound {
    /// Text that [`Decimal`] reads.
    Number(String),
    Time(TimeBound),
    Text(String),
}

/// A time that fields are compared with.
#[derive(Clone, Debug)]
pub struct TimeBound {
    /// Since the epoch.
    pub nanos: i128,
    /// For a field's time that has no zone, which is counted as if it were UTC.
    pub wall_nanos: i128,
    /// `14:13` or `2024/05/01`, for a field that is written the same way.
    pub as_text: Option<String>,
}

impl TimeBound {
    /// How a field's value stands to it.
    fn order_of(&self, text: &str) -> Option<Ordering> {
        match date_and_offset(text) {
            Some((civil, Some(offset))) => Some(civil_nanos(civil, offset).cmp(&self.nanos)),
            Some((civil, None)) => Some(civil_nanos(civil, Offset::UTC).cmp(&self.wall_nanos)),
            None => epoch_nanos(text).map(|nanos| nanos.cmp(&self.nanos)).or_else(|| self.text_order_of(text)),
        }
    }

    fn text_order_of(&self, text: &str) -> Option<Ordering> {
        let own = self.as_text.as_deref()?;
        let is_alike = |(mine, theirs): (u8, u8)| mine == theirs || (mine.is_ascii_digit() && theirs.is_ascii_digit());
        (text.len() >= 5 && own.bytes().zip(text.bytes()).all(is_alike)).then(|| text.cmp(own))
    }
}

impl ValueTest {
    pub fn accepts(&self, scalar: Scalar) -> bool {
        match (self, scalar) {
            (_, Scalar::Null) => matches!(self, Self::Null),
            (_, Scalar::String(text)) => self.accepts_string(text.as_bytes()),
            (Self::String(_) | Self::Order(_, Bound::Text(_)), _) => false,
            (Self::Spelled(wanted), Scalar::Number(digits)) => {
                wanted == digits || Decimal::parse(wanted).is_some_and(|wanted| Decimal::parse(digits) == Some(wanted))
            }
            (Self::Spelled(wanted), Scalar::Bool(truth)) => {
                wanted.eq_ignore_ascii_case(if truth { "true" } else { "false" })
            }
            (_, Scalar::Number(digits)) => self.accepts_string(digits.as_bytes()),
            (_, Scalar::Bool(truth)) => self.accepts_string(if truth { b"true" } else { b"false" }),
        }
    }

    /// Keys, headers and plain values count as strings, and need not be UTF-8.
    pub fn accepts_string(&self, bytes: &[u8]) -> bool {
        match self {
            Self::NotNull => true,
            Self::Null => false,
            Self::Spelled(wanted) | Self::String(wanted) => bytes == wanted.as_bytes(),
            Self::Prefix(prefix) => bytes.starts_with(prefix.as_bytes()),
            Self::Pattern(pattern) => pattern.is_match(bytes),
            Self::Order(operator, bound) => {
                let order = str::from_utf8(bytes).ok().and_then(|text| match bound {
                    Bound::Number(bound) => Some(Decimal::parse(text)?.cmp(&Decimal::parse(bound)?)),
                    Bound::Time(bound) => bound.order_of(text),
                    Bound::Text(bound) => Some(text.cmp(bound)),
                });
                order.is_some_and(|order| operator.holds(order))
            }
            Self::During(start, end) => str::from_utf8(bytes).is_ok_and(|text| {
                start.order_of(text).is_some_and(Ordering::is_ge) && end.order_of(text).is_some_and(Ordering::is_lt)
            }),
        }
    }
}
