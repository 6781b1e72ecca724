//! The kinds of value that a field holds, and those that a comparison needs.

use std::ops::{BitOr, BitOrAssign};

use super::Scalar;
use super::compare::{Bound, ValueTest};
use super::expr::QueryField;
use super::indexed::{BlockSummary, TermTag};
use crate::model::number::Decimal;
use crate::model::text::escape;
use crate::model::time::{date_nanos, epoch_nanos};
use crate::payload::Side;

/// A set of kinds. Null is none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ValueKinds(u8);

impl BitOr for ValueKinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for ValueKinds {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl ValueKinds {
    pub const NONE: Self = Self(0);
    const TEXT: Self = Self(1);
    const NUMBER: Self = Self(2);
    const BOOL: Self = Self(4);
    pub const CONTAINER: Self = Self(8);
    /// A number, or text that spells one.
    const NUMERIC: Self = Self(16);
    /// A date, or a number of an epoch time's size.
    const TIME: Self = Self(32);

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn only_if(self, holds: bool) -> Self {
        if holds { self } else { Self::NONE }
    }

    pub fn of(scalar: Scalar) -> Self {
        let spelled = |text| {
            let is_time = date_nanos(text).or_else(|| epoch_nanos(text)).is_some();
            Self::NUMERIC.only_if(Decimal::parse(text).is_some()) | Self::TIME.only_if(is_time)
        };
        match scalar {
            Scalar::Null => Self::NONE,
            Scalar::Bool(_) => Self::BOOL,
            Scalar::Number(digits) => Self::NUMBER | spelled(digits),
            Scalar::String(text) => Self::TEXT | spelled(text),
        }
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or(Self::TEXT, |text| Self::of(Scalar::String(text)))
    }

    pub fn in_block(summary: &BlockSummary) -> Self {
        Self::TEXT.only_if(summary.has(TermTag::TEXT) || summary.has(TermTag::LONG))
            | Self::NUMBER.only_if(summary.has(TermTag::NUMBER))
            | Self::BOOL.only_if(summary.has(TermTag::BOOL))
            | Self::CONTAINER.only_if(summary.has(TermTag::CONTAINER))
            | Self::NUMERIC.only_if(summary.numbers.is_some())
            | Self::TIME.only_if(summary.times().next().is_some())
    }

    /// A value must be of one of these to pass the test. `None` if any can.
    pub fn needed_by(test: &ValueTest) -> Option<Self> {
        let is_truth = |text: &str| text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
        Some(match test {
            ValueTest::NotNull | ValueTest::Null => return None,
            ValueTest::Spelled(text) if Decimal::parse(text).is_some() => Self::NUMERIC,
            ValueTest::Spelled(text) => Self::TEXT | Self::BOOL.only_if(is_truth(text)),
            ValueTest::String(_) | ValueTest::Order(_, Bound::Text(_)) => Self::TEXT,
            ValueTest::Prefix(_) | ValueTest::Pattern(_) => Self::TEXT | Self::NUMBER | Self::BOOL,
            ValueTest::Order(_, Bound::Number(_)) => Self::NUMERIC,
            ValueTest::Order(_, Bound::Time(bound)) => Self::TIME | Self::TEXT.only_if(bound.as_text.is_some()),
            ValueTest::During(..) => Self::TIME,
        })
    }

    /// If a field that holds these can never pass the test: why, and what to write.
    pub fn mismatch(self, field: &QueryField, test: &ValueTest) -> Option<String> {
        let needed = Self::needed_by(test).filter(|&needed| self != Self::NONE && !self.meets(needed))?;
        let compared = match needed {
            Self::NUMERIC => "a number",
            _ if needed.meets(Self::TIME) => "a time",
            _ => "text",
        };
        let names = [(Self::TEXT, "text"), (Self::NUMBER, "numbers"), (Self::BOOL, "true or false")];
        let held: Vec<&str> = names.into_iter().filter(|(kind, _)| self.meets(*kind)).map(|(_, name)| name).collect();
        let held = if held.is_empty() { "objects or empty arrays".into() } else { held.join(" and ") };
        let none_such = if self.meets(Self::TEXT) || needed.meets(Self::TIME) { ", and none spells one" } else { "" };
        let advice = match (test, field) {
            _ if self == Self::CONTAINER => format!("Name a field inside it, as in {field}.id."),
            (ValueTest::String(text) | ValueTest::Order(_, Bound::Text(text)), _)
                if Decimal::parse(text).is_some() || matches!(text.as_str(), "true" | "false") =>
            {
                format!("Write {:.60} without double quotes.", escape(text))
            }
            _ if needed.meets(Self::TIME) => {
                "A time in a field must be RFC 3339, or an epoch time from 1973 on.".into()
            }
            _ if !self.meets(Self::TEXT) => "Compare it with such a value.".into(),
            (_, QueryField::Whole(Side::Key) | QueryField::Header(_)) => {
                "If it is a binary number, choose the format int32 or int64 for it.".into()
            }
            _ => format!("To look for digits in its text, write {field}~= and the digits."),
        };
        Some(format!(
            "{field} is compared with {compared}, but the values of it that klane looked at are {held}{none_such}. {advice}"
        ))
    }
}
