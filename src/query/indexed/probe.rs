//! A query as questions that terms can answer.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use super::bearing::{Relevance, bearing};
use super::name::{FieldName, FieldPlace, RecordPart};
use super::summary::{BlockSummary, ascii_characters, needed_characters, rounded};
use super::term::{MAX_TERM_BYTES, TermRef, TermTag};
use crate::payload::Side;
use crate::query::Query;
use crate::query::compare::{Bound, TimeBound, ValueTest};
use crate::query::expr::{Comparison, Expr, Fact, Operator, QueryField, Term};
use crate::query::field_filter::FieldFilter;
use crate::query::pattern::PatternStyle;

/// Whole keys, as stored terms.
pub type KeyTerms = BTreeSet<Vec<u8>>;

/// What is known of a record without its terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordFacts {
    pub offset: i64,
    pub millis: Option<i64>,
    pub size: u64,
}

/// A query in the form that an index answers.
#[derive(Clone, Debug)]
pub enum Condition {
    Terms(Box<Probe>),
    Fact(FactTest),
    /// An index does not hold what it asks, so only the record can tell.
    Unindexed,
    Not(Box<Condition>),
    /// Cheapest first. With no parts, it always holds.
    And(Vec<Condition>),
    Or(Vec<Condition>),
}

#[derive(Clone, Copy, Debug)]
pub struct FactTest(Fact, Operator, i64);

impl FactTest {
    pub fn holds(self, partition: i32, facts: &RecordFacts) -> bool {
        let actual = match self.0 {
            Fact::Partition => Some(partition.into()),
            Fact::Offset => Some(facts.offset),
            Fact::Time => facts.millis,
            Fact::Size => facts.size.try_into().ok(),
            Fact::Producer | Fact::Schema => None,
        };
        actual.is_some_and(|actual| self.1.holds(actual.cmp(&self.2)))
    }
}

impl Condition {
    /// `since` is inclusive and `until` exclusive.
    pub fn new(query: Option<&Query>, since: Option<i64>, until: Option<i64>) -> Self {
        let times = [(Operator::AtLeast, since), (Operator::Less, until)];
        let times = times.into_iter().filter_map(|(operator, bound)| Some(FactTest(Fact::Time, operator, bound?)));
        Self::And(query.map(|query| Self::of(&query.expr)).into_iter().chain(times.map(Self::Fact)).collect())
    }

    /// The same, for the records that have one of these keys.
    pub fn with_keys(self, keys: Arc<KeyTerms>) -> Self {
        let any_key = Probe::new(Some(QueryField::Whole(Side::Key)), ValueTest::NotNull, false);
        Self::And(vec![Self::Terms(Box::new(Probe { keys: Some(keys), ..any_key })), self])
    }

    fn of(expr: &Expr) -> Self {
        let probe = |field, test, inverted| Self::Terms(Box::new(Probe::new(field, test, inverted)));
        match expr {
            Expr::Not(inner) => Self::Not(Box::new(Self::of(inner))),
            Expr::Or(parts) => Self::Or(parts.iter().map(Self::of).collect()),
            Expr::And(parts) => {
                let mut parts: Vec<Self> = parts.iter().map(Self::of).collect();
                parts.sort_by_cached_key(Self::cost);
                Self::And(parts)
            }
            Expr::Term(term) => match Term::clone(term) {
                Term::Fact(Fact::Producer | Fact::Schema, ..) => Self::Unindexed,
                Term::Fact(fact, operator, bound) => Self::Fact(FactTest(fact, operator, bound)),
                Term::Anywhere(pattern) => probe(None, ValueTest::Pattern(pattern), false),
                Term::Field(Comparison { field, test, inverted }) => probe(Some(field), test, inverted),
            },
        }
    }

    /// Whether the terms of this stored field can leave the answer open.
    pub fn may_be_blind_in(&self, name: &FieldName, is_left_out: bool) -> bool {
        match self {
            Self::Terms(probe) => probe.bearing(name).filter(|&it| it != Relevance::Enclosing).is_some_and(|bearing| {
                let is_whole_value = (name.part(), name.place()) == (RecordPart::Value, FieldPlace::Document);
                let asks_presence = matches!(probe.test, ValueTest::Null | ValueTest::NotNull);
                name.part() == RecordPart::Unread
                    || probe.is_derived()
                    || ((is_left_out || is_whole_value) && (!asks_presence || bearing == Relevance::Possible))
            }),
            Self::Fact(_) => false,
            Self::Unindexed => true,
            Self::Not(inner) => inner.may_be_blind_in(name, is_left_out),
            Self::And(parts) | Self::Or(parts) => parts.iter().any(|part| part.may_be_blind_in(name, is_left_out)),
        }
    }

    /// A rough rank. Facts come after look-ups, since they are read only for the records that are left.
    fn cost(&self) -> u8 {
        match self {
            Self::Terms(probe) if probe.field.is_none() => 3,
            Self::Terms(probe) if probe.inverted => 2,
            Self::Terms(probe)
                if matches!(probe.test, ValueTest::Pattern(_) | ValueTest::Order(..) | ValueTest::NotNull) =>
            {
                2
            }
            Self::Terms(_) => 0,
            Self::Fact(_) | Self::Unindexed => 1,
            Self::Not(inner) => inner.cost(),
            Self::And(parts) | Self::Or(parts) => parts.iter().map(Self::cost).max().unwrap_or(0),
        }
    }
}

/// One comparison or text term.
#[derive(Clone, Debug)]
pub struct Probe {
    /// `None` is anywhere.
    field: Option<QueryField>,
    test: ValueTest,
    /// `!=`: the field is present, and no term of it passes.
    pub inverted: bool,
    /// The test's text as a stored term.
    literal: Vec<u8>,
    number: Option<f64>,
    characters: u64,
    /// No shorter term can hold a pattern's text.
    least_bytes: usize,
    /// Any match lies within one word.
    within_word: bool,
    /// For a path, which may lead on into a string that holds JSON.
    filter: Option<FieldFilter>,
    /// They take the place of the test.
    keys: Option<Arc<KeyTerms>>,
}

impl Probe {
    fn new(field: Option<QueryField>, test: ValueTest, inverted: bool) -> Self {
        let text = match &test {
            ValueTest::Spelled(text) | ValueTest::String(text) | ValueTest::Prefix(text) => text,
            ValueTest::Order(_, Bound::Number(text) | Bound::Text(text)) => text,
            ValueTest::Order(_, Bound::Time(_)) | ValueTest::During(..) => "",
            ValueTest::NotNull | ValueTest::Null | ValueTest::Pattern(_) => "",
        };
        let (characters, within_word) = match &test {
            ValueTest::Pattern(pattern) => (
                needed_characters(pattern),
                pattern.style != PatternStyle::Regex && pattern.source.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            ),
            _ => (ascii_characters(text.as_bytes()), false),
        };
        let literal = TermRef::text(text.as_bytes()).to_stored();
        let number = rounded(text);
        let least_bytes = match &test {
            // Other characters can take fewer bytes in another case or form.
            ValueTest::Pattern(pattern) if pattern.style != PatternStyle::Regex && pattern.source.is_ascii() => {
                pattern.source.len()
            }
            _ => 0,
        };
        let filter = if let Some(QueryField::Inside(_, path)) = &field { Some(FieldFilter::new(path)) } else { None };
        Self { field, test, inverted, literal, number, characters, least_bytes, within_word, filter, keys: None }
    }

    /// A dead letter's fields depend on the order of several headers, so terms only tell which records have none.
    fn is_derived(&self) -> bool {
        matches!(self.field, Some(QueryField::Dead(_)))
    }

    pub fn bearing(&self, name: &FieldName) -> Option<Relevance> {
        let searches_scalars = matches!(self.test, ValueTest::Pattern(_));
        match &self.field {
            _ if name.part() == RecordPart::Unread => Some(Relevance::Possible),
            None => (name.place() != FieldPlace::Document).then_some(Relevance::Certain),
            Some(QueryField::Whole(side)) if searches_scalars => (name.part() == RecordPart::from(*side)
                && name.place() != FieldPlace::Document)
                .then_some(Relevance::Certain),
            Some(field) => bearing(field, name),
        }
    }

    /// Whether a block needs reading. Its stored terms are at least `first`, and less than `next`.
    pub fn needs_block(
        &self,
        first: &[u8],
        next: Option<&[u8]>,
        summary: &BlockSummary,
        bearing: Relevance,
        has_words: bool,
    ) -> bool {
        let may_enclose = || self.filter.is_some() && summary.may_hold_json(first, next);
        match bearing {
            Relevance::Enclosing => may_enclose(),
            Relevance::Possible if may_enclose() => true,
            Relevance::Certain | Relevance::Possible => self.inverted || self.may_pass(first, next, summary, has_words),
        }
    }

    fn may_pass(&self, first: &[u8], next: Option<&[u8]>, summary: &BlockSummary, has_words: bool) -> bool {
        let has = |class| summary.has(class);
        let literal = self.literal.as_slice();
        let reaches_literal = next.is_none_or(|next| literal < next);
        let has_characters = summary.characters & self.characters == self.characters;
        let has_literal = has(TermTag::TEXT) && first <= literal && reaches_literal;
        let is_blind = has(TermTag::OMITTED) || has(TermTag::LONG);
        let allows = |spread: Option<(f64, f64)>, operator, bound: f64| {
            spread.is_some_and(|(least, most)| match operator {
                Operator::Less | Operator::AtMost => least <= bound,
                Operator::Greater | Operator::AtLeast => most >= bound,
                Operator::Equal => least <= bound && bound <= most,
                Operator::NotEqual => true,
            })
        };
        let reaches = |span, operator, bound: &TimeBound| {
            [bound.nanos, bound.wall_nanos].into_iter().any(|nanos| allows(Some(span), operator, nanos as f64))
        };
        match &self.test {
            _ if self.is_derived() => true,
            _ if let Some(keys) = &self.keys => {
                let least = keys.range::<[u8], _>((Included(first), Unbounded)).next();
                is_blind || least.is_some_and(|key| next.is_none_or(|next| key.as_slice() < next))
            }
            ValueTest::Null => has(TermTag::NULL) || has(TermTag::OMITTED),
            _ if is_blind => true,
            ValueTest::NotNull => true,
            ValueTest::String(_) => has_literal,
            ValueTest::Spelled(_) => {
                let has_number = |number| has(TermTag::NUMBER) && allows(summary.numbers, Operator::Equal, number);
                has_literal || has(TermTag::BOOL) || self.number.is_some_and(has_number)
            }
            ValueTest::Prefix(_) => {
                let in_text = (first <= literal || first.starts_with(literal)) && reaches_literal;
                has_characters && (in_text || has(TermTag::BOOL) || has(TermTag::NUMBER))
            }
            ValueTest::Order(operator, Bound::Number(_)) => {
                self.number.is_none_or(|bound| allows(summary.numbers, *operator, bound))
            }
            ValueTest::Order(operator, Bound::Time(bound)) => {
                summary.times().any(|span| reaches(span, *operator, bound))
                    || (bound.as_text.is_some() && has(TermTag::TEXT))
            }
            ValueTest::During(start, end) => summary
                .times()
                .any(|span| reaches(span, Operator::AtLeast, start) && reaches(span, Operator::Less, end)),
            ValueTest::Order(Operator::Less | Operator::AtMost, Bound::Text(_)) => {
                has(TermTag::TEXT) && first <= literal
            }
            ValueTest::Order(_, Bound::Text(_)) => has(TermTag::TEXT) && reaches_literal,
            ValueTest::Pattern(pattern) => {
                let texts = if has_words && self.within_word { TermTag::WORD } else { TermTag::TEXT };
                let has_room = summary.longest as usize >= self.least_bytes;
                // With no room for more, a term must be the text itself. So an id is looked up, not searched for.
                let fills_a_term = summary.longest as usize == self.least_bytes
                    && pattern.style != PatternStyle::Regex
                    && pattern.source.is_ascii();
                let may_have = |tag: TermTag| {
                    has(tag.class()) && (!fills_a_term || may_lie_between(tag, pattern.source.as_bytes(), first, next))
                };
                has_room
                    && has_characters
                    && [texts, TermTag::BOOL, TermRef::number(pattern.source.as_bytes()).tag].into_iter().any(may_have)
            }
        }
    }

    /// The stored term that passes, if it is certain that no other of such a block can.
    pub fn only_term(&self, summary: &BlockSummary, bearing: Relevance) -> Option<&[u8]> {
        let is_equality = matches!(self.test, ValueTest::Spelled(_) | ValueTest::String(_)) && !self.inverted;
        let is_plain_text = bearing == Relevance::Certain && summary.tags == 1 << TermTag::TEXT.class().0;
        (is_equality && is_plain_text && !self.is_derived() && self.keys.is_none()).then_some(&self.literal)
    }

    /// Whether a term passes the test. `None` if only the record itself can tell.
    #[inline]
    pub fn judge(&self, term: TermRef, bearing: Relevance, has_words: bool) -> Option<bool> {
        let by_words = has_words && self.within_word;
        let passes = match (term.tag, &self.test) {
            _ if self.is_derived() => return None,
            (TermTag::LONG | TermTag::OMITTED, _) if self.keys.is_some() => return None,
            _ if let Some(keys) = &self.keys => keys.contains(&term.to_stored()),
            _ if bearing != Relevance::Certain && self.may_lie_in(term) => return None,
            _ if bearing == Relevance::Enclosing => false,
            (TermTag::OMITTED, _) if bearing == Relevance::Possible => return None,
            (TermTag::WORD, _) => by_words && self.test.accepts_string(term.bytes),
            (TermTag::TEXT | TermTag::LONG, _) if by_words => false,
            (TermTag::TEXT, test) => test.accepts_string(term.bytes),
            (TermTag::CONTAINER | TermTag::LONG | TermTag::OMITTED, ValueTest::NotNull) => true,
            (TermTag::CONTAINER, _) | (TermTag::LONG | TermTag::OMITTED, ValueTest::Null) => false,
            (TermTag::LONG, ValueTest::Spelled(text) | ValueTest::String(text)) if text.len() <= MAX_TERM_BYTES => {
                false
            }
            (TermTag::LONG | TermTag::OMITTED, _) => return None,
            (_, test) => term.scalar().is_some_and(|scalar| test.accepts(scalar)),
        };
        (!passes || bearing == Relevance::Certain).then_some(passes)
    }

    /// Whether a term may be JSON in which the path goes on to a value that matters.
    fn may_lie_in(&self, term: TermRef) -> bool {
        let Some((QueryField::Inside(_, path), filter)) = self.field.as_ref().zip(self.filter.as_ref()) else {
            return false;
        };
        term.may_hold_json()
            && (term.tag != TermTag::TEXT
                || path.has_positions()
                || filter.passes(term.bytes, |scalar| self.inverted || self.test.accepts(scalar)))
    }
}

/// Whether a term of this ASCII text, in any case, can be at least `first` and less than `next`.
fn may_lie_between(tag: TermTag, text: &[u8], first: &[u8], next: Option<&[u8]>) -> bool {
    let [mut least, mut most] =
        [text.to_ascii_uppercase(), text.to_ascii_lowercase()].map(|bytes| TermRef { tag, bytes: &bytes }.to_stored());
    // Every term of the block starts with what its bounds share.
    let shared = first.iter().zip(next.unwrap_or_default()).take_while(|(mine, theirs)| mine == theirs);
    for ((&byte, _), (low, high)) in shared.zip(least.iter_mut().zip(&mut most)) {
        if byte != *low && byte != *high {
            return false;
        }
        (*low, *high) = (byte, byte);
    }
    first <= most.as_slice() && next.is_none_or(|next| least.as_slice() < next)
}
