//! The test that a comparison puts to one scalar, wherever that scalar came from.

use super::Scalar;
use super::expr::Operator;
use super::pattern::Pattern;
use crate::model::number::Decimal;
use crate::model::time::{NANOS_PER_MILLI, date_nanos};

/// What a comparison asks of a field's value.
#[derive(Clone, Debug)]
pub enum ValueTest {
    NotNull,
    Null,
    /// An unquoted value: a number by value, anything else by spelling.
    Spelled(String),
    /// A quoted value, which only a string can equal.
    String(String),
    Prefix(String),
    Order(Operator, Bound),
    Pattern(Pattern),
}

/// The other side of `<` or `>`.
#[derive(Clone, Debug)]
pub enum Bound {
    /// Text that [`Decimal`] reads.
    Number(String),
    /// Nanoseconds since the epoch.
    Date(i128),
    Text(String),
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
                    Bound::Date(bound) => Some(as_date(text)?.cmp(bound)),
                    Bound::Text(bound) => Some(text.cmp(bound)),
                });
                order.is_some_and(|order| operator.holds(order))
            }
        }
    }
}

/// Nanoseconds since the epoch.
pub fn as_date(text: &str) -> Option<i128> {
    date_nanos(text).or_else(|| epoch_nanos(text))
}

/// Epoch milliseconds from 1973 on. A smaller number is a count or epoch seconds, and would pass for a date in 1970.
fn epoch_nanos(text: &str) -> Option<i128> {
    let millis: i64 = text.parse().ok()?;
    (100_000_000_000..100_000_000_000_000).contains(&millis).then(|| i128::from(millis) * NANOS_PER_MILLI)
}
