//! `@dead.…`: the fields that every dead letter has, whichever framework wrote its headers.

use std::borrow::Cow;

use strum::{EnumString, IntoStaticStr, VariantArray};

use super::Scalar;
use super::compose::scalar_term;
use super::expr::QueryField;
use crate::model::dead_letter::DeadLetter;

/// A pattern is made from no more of a message than this.
const MAX_PATTERN_BYTES: usize = 400;

/// What a dead letter says of its failure, as a query names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum DeadField {
    Cause,
    CauseMessage,
    Pattern,
    Exception,
    Message,
    Topic,
    Partition,
    Offset,
    Time,
    Group,
    Attempts,
    Connector,
    Stage,
    Source,
}

pub enum DeadValue<'a> {
    Text(Cow<'a, str>),
    Number(String),
}

impl DeadValue<'_> {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Number(digits) => digits,
        }
    }

    pub fn scalar(&self) -> Scalar<'_> {
        match self {
            Self::Text(text) => Scalar::String(text),
            Self::Number(digits) => Scalar::Number(digits),
        }
    }
}

impl DeadField {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// What follows `@dead.`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A term that matches the dead letters with this value.
    pub fn term(self, value: Scalar) -> String {
        scalar_term(&QueryField::Dead(self), value)
    }

    /// `None` if the headers do not say.
    pub fn read<'a>(self, letter: &'a DeadLetter) -> Option<DeadValue<'a>> {
        let text = |text: Option<&'a str>| text.map(|text| DeadValue::Text(text.into()));
        let number = |number: Option<i64>| number.map(|number| DeadValue::Number(number.to_string()));
        let DeadLetter { origin, exception, root_cause, .. } = letter;
        match self {
            Self::Cause => text(root_cause.class.as_deref()),
            Self::CauseMessage => text(root_cause.message.as_deref()),
            Self::Pattern => letter.reason().map(|message| DeadValue::Text(pattern(message).into())),
            Self::Exception => text(exception.class.as_deref()),
            Self::Message => text(exception.message.as_deref()),
            Self::Topic => text(origin.topic.as_deref()),
            Self::Partition => number(origin.partition.map(i64::from)),
            Self::Offset => number(origin.offset),
            Self::Time => number(origin.timestamp),
            Self::Group => text(origin.group.as_deref()),
            Self::Attempts => number(letter.attempts),
            Self::Connector => text(letter.connector.as_deref()),
            Self::Stage => text(letter.stage.as_deref()),
            Self::Source => text(Some(letter.framework.name())),
        }
    }
}

/// A message's first line, with `#` for each id, number or address, and for each list of them.
fn pattern(message: &str) -> String {
    let is_joiner = |character: char| matches!(character, '-' | '_' | '.' | '@');
    let in_word = |character: char| character.is_alphanumeric() || is_joiner(character);
    let mut rest = message.trim().lines().next().unwrap_or_default();
    let mut folded = String::new();
    while !rest.is_empty() && folded.len() < MAX_PATTERN_BYTES {
        let (run, after) = rest.split_at(rest.find(|character| !in_word(character)).unwrap_or(rest.len()));
        let word = run.trim_end_matches(is_joiner);
        if word.contains(char::is_numeric) || word.trim_start_matches('@').contains('@') {
            let listed = folded.strip_suffix("#, ").or_else(|| folded.strip_suffix("#,")).map(str::len);
            folded.truncate(listed.unwrap_or(folded.len()));
            folded.extend(["#", &run[word.len()..]]);
        } else {
            folded.push_str(run);
        }
        let (between, next) = after.split_at(after.find(in_word).unwrap_or(after.len()));
        folded.push_str(between);
        rest = next;
    }
    folded.truncate(folded.floor_char_boundary(MAX_PATTERN_BYTES));
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_numbers_fold_out_of_a_message_and_its_words_stay() {
        for (message, expected) in [
            ("Order ord-350563 not found.", "Order # not found."),
            ("no row 9b2f0c1e-beef-4a5b-8c7d-face0000cafe in orders", "no row # in orders"),
            ("amount -12.50 < 0 at 2024-05-01T12:30:05Z", "amount # < # at #:#:#"),
            ("skus [17, 4,A-9] of ann@example.com", "skus [#] of #"),
            ("Unrecognized field \"coupon\"\n at [line: 1]", "Unrecognized field \"coupon\""),
            ("java.io.IOException: 東京 @NotNull", "java.io.IOException: 東京 @NotNull"),
            ("", ""),
        ] {
            assert_eq!(pattern(message), expected);
        }
        assert_eq!(pattern(&"é".repeat(1000)).len(), MAX_PATTERN_BYTES);
    }
}
