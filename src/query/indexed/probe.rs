//! A query as questions that terms can answer.

use super::name::{FieldName, Part, Place};
use super::outline::{Outline, ascii_characters, needed_characters, rounded};
use super::term::{MAX_TERM_BYTES, Tag, TermRef};
use crate::model::dead_letter::is_error_header;
use crate::query::Query;
use crate::query::compare::{Bound, Test};
use crate::query::expr::{Comparison, Expr, Fact, Field, Operator, Term};
use crate::query::pattern::Style;

/// What is known of a record without its terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub offset: i64,
    pub millis: Option<i64>,
    pub size: u64,
}

#[derive(Clone, Debug)]
pub enum Condition {
    Terms(Box<Probe>),
    Fact(FactTest),
    Not(Box<Condition>),
    /// Cheapest first. With no parts, it always holds.
    And(Vec<Condition>),
    Or(Vec<Condition>),
}

#[derive(Clone, Copy, Debug)]
pub struct FactTest(Fact, Operator, i64);

impl FactTest {
    pub fn holds(self, partition: i32, facts: &Facts) -> bool {
        let actual = match self.0 {
            Fact::Partition => Some(partition.into()),
            Fact::Offset => Some(facts.offset),
            Fact::Time => facts.millis,
            Fact::Size => facts.size.try_into().ok(),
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
                Term::Fact(fact, operator, bound) => Self::Fact(FactTest(fact, operator, bound)),
                Term::Anywhere(pattern) => probe(None, Test::Pattern(pattern), false),
                Term::Field(Comparison { field, test, inverted }) => probe(Some(field), test, inverted),
            },
        }
    }

    /// Whether the terms of this stored field can leave the answer open.
    pub fn may_be_blind_in(&self, name: &FieldName, is_left_out: bool) -> bool {
        match self {
            Self::Terms(probe) => probe.bearing(name).is_some_and(|bearing| {
                let is_whole_value = (name.part(), name.place()) == (Part::Value, Place::Document);
                let asks_presence = matches!(probe.test, Test::Null | Test::NotNull);
                name.part() == Part::Unread
                    || probe.is_derived()
                    || ((is_left_out || is_whole_value) && (!asks_presence || bearing == Bearing::Possible))
            }),
            Self::Fact(_) => false,
            Self::Not(inner) => inner.may_be_blind_in(name, is_left_out),
            Self::And(parts) | Self::Or(parts) => parts.iter().any(|part| part.may_be_blind_in(name, is_left_out)),
        }
    }

    /// A rough rank. Facts come after look-ups, since they are read only for the records that are left.
    fn cost(&self) -> u8 {
        match self {
            Self::Terms(probe) if probe.field.is_none() => 3,
            Self::Terms(probe) if probe.inverted => 2,
            Self::Terms(probe) if matches!(probe.test, Test::Pattern(_) | Test::Order(..) | Test::NotNull) => 2,
            Self::Terms(_) => 0,
            Self::Fact(_) => 1,
            Self::Not(inner) => inner.cost(),
            Self::And(parts) | Self::Or(parts) => parts.iter().map(Self::cost).max().unwrap_or(0),
        }
    }
}

/// Whether the terms of a stored field are those that a probe asks about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bearing {
    Certain,
    /// The field mixes several names, or stands for a record that was not read.
    Possible,
}

/// One comparison or text term.
#[derive(Clone, Debug)]
pub struct Probe {
    /// `None` is anywhere.
    field: Option<Field>,
    test: Test,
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
}

impl Probe {
    fn new(field: Option<Field>, test: Test, inverted: bool) -> Self {
        let text = match &test {
            Test::Spelled(text) | Test::String(text) | Test::Prefix(text) => text,
            Test::Order(_, Bound::Number(text) | Bound::Text(text)) => text,
            Test::NotNull | Test::Null | Test::Order(_, Bound::Date(_)) | Test::Pattern(_) => "",
        };
        let (characters, within_word) = match &test {
            Test::Pattern(pattern) => (
                needed_characters(pattern),
                pattern.style != Style::Regex && pattern.source.chars().all(char::is_alphanumeric),
            ),
            _ => (ascii_characters(text.as_bytes()), false),
        };
        let literal = TermRef::text(text.as_bytes()).to_stored();
        let number = rounded(text);
        let least_bytes = match &test {
            // In another case a character can take fewer bytes.
            Test::Pattern(pattern) if pattern.style != Style::Regex => pattern.source.chars().count(),
            _ => 0,
        };
        Self { field, test, inverted, literal, number, characters, least_bytes, within_word }
    }

    /// A dead letter's fields depend on the order of several headers, so terms only tell which records have none.
    fn is_derived(&self) -> bool {
        matches!(self.field, Some(Field::Dead(_)))
    }

    pub fn bearing(&self, name: &FieldName) -> Option<Bearing> {
        let searches_scalars = matches!(self.test, Test::Pattern(_));
        match &self.field {
            _ if name.part() == Part::Unread => Some(Bearing::Possible),
            None => (name.place() != Place::Document).then_some(Bearing::Certain),
            Some(Field::Whole(side)) if searches_scalars => {
                (name.part() == Part::from(*side) && name.place() != Place::Document).then_some(Bearing::Certain)
            }
            Some(field) => bearing(field, name),
        }
    }

    /// Whether a block needs reading. Its stored terms are at least `first`, and less than `next`.
    pub fn may_pass(&self, first: &[u8], next: Option<&[u8]>, outline: &Outline, has_words: bool) -> bool {
        let has = |class| outline.has(class);
        let literal = self.literal.as_slice();
        let reaches_literal = next.is_none_or(|next| literal < next);
        let has_characters = outline.characters & self.characters == self.characters;
        let has_literal = has(Tag::TEXT) && first <= literal && reaches_literal;
        let is_blind = has(Tag::OMITTED) || has(Tag::LONG);
        let allows = |spread: Option<(f64, f64)>, operator, bound: f64| {
            spread.is_some_and(|(least, most)| match operator {
                Operator::Less | Operator::AtMost => least <= bound,
                Operator::Greater | Operator::AtLeast => most >= bound,
                Operator::Equal => least <= bound && bound <= most,
                Operator::NotEqual => true,
            })
        };
        match &self.test {
            _ if self.is_derived() => true,
            Test::Null => has(Tag::NULL) || has(Tag::OMITTED),
            _ if is_blind => true,
            Test::NotNull => true,
            Test::String(_) => has_literal,
            Test::Spelled(_) => {
                let has_number = |number| has(Tag::NUMBER) && allows(outline.numbers, Operator::Equal, number);
                has_literal || has(Tag::BOOL) || self.number.is_some_and(has_number)
            }
            Test::Prefix(_) => {
                let in_text = (first <= literal || first.starts_with(literal)) && reaches_literal;
                has_characters && (in_text || has(Tag::BOOL) || has(Tag::NUMBER))
            }
            Test::Order(operator, Bound::Number(_)) => {
                self.number.is_none_or(|bound| allows(outline.numbers, *operator, bound))
            }
            Test::Order(operator, Bound::Date(nanos)) => allows(outline.dates, *operator, *nanos as f64),
            Test::Order(Operator::Less | Operator::AtMost, Bound::Text(_)) => has(Tag::TEXT) && first <= literal,
            Test::Order(_, Bound::Text(_)) => has(Tag::TEXT) && reaches_literal,
            Test::Pattern(pattern) => {
                let texts = if has_words && self.within_word { Tag::WORD } else { Tag::TEXT };
                let has_room = outline.longest as usize >= self.least_bytes;
                // With no room for more, a term must be the text itself. So an id is looked up, not searched for.
                let fills_a_term = outline.longest as usize == self.least_bytes
                    && pattern.style != Style::Regex
                    && pattern.source.is_ascii();
                let may_have = |tag: Tag| {
                    has(tag.class()) && (!fills_a_term || may_lie_between(tag, pattern.source.as_bytes(), first, next))
                };
                has_room
                    && has_characters
                    && [texts, Tag::BOOL, TermRef::number(pattern.source.as_bytes()).tag].into_iter().any(may_have)
            }
        }
    }

    /// Whether a term passes the test. `None` if only the record itself can tell.
    #[inline]
    pub fn judge(&self, term: TermRef, bearing: Bearing, has_words: bool) -> Option<bool> {
        let by_words = has_words && self.within_word;
        let passes = match (term.tag, &self.test) {
            _ if self.is_derived() => return None,
            (Tag::OMITTED, _) if bearing == Bearing::Possible => return None,
            (Tag::WORD, _) => by_words && self.test.accepts_string(term.bytes),
            (Tag::TEXT | Tag::LONG, _) if by_words => false,
            (Tag::TEXT, test) => test.accepts_string(term.bytes),
            (Tag::CONTAINER | Tag::LONG | Tag::OMITTED, Test::NotNull) => true,
            (Tag::CONTAINER, _) | (Tag::LONG | Tag::OMITTED, Test::Null) => false,
            (Tag::LONG, Test::Spelled(text) | Test::String(text)) if text.len() <= MAX_TERM_BYTES => false,
            (Tag::LONG | Tag::OMITTED, _) => return None,
            (_, test) => term.scalar().is_some_and(|scalar| test.accepts(scalar)),
        };
        (!passes || bearing == Bearing::Certain).then_some(passes)
    }
}

/// Whether a term of this ASCII text, in any case, can be at least `first` and less than `next`.
fn may_lie_between(tag: Tag, text: &[u8], first: &[u8], next: Option<&[u8]>) -> bool {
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

pub(in crate::query) fn bearing(field: &Field, name: &FieldName) -> Option<Bearing> {
    let (part, is_it) = match field {
        Field::Whole(side) => {
            let is_it = name.part() == Part::from(*side) && matches!(name.place(), Place::Whole | Place::Document);
            return is_it.then_some(Bearing::Certain);
        }
        Field::Dead(_) => {
            let may_be_it = name.place() == Place::Other || is_error_header(name.text());
            return (name.part() == Part::Header && may_be_it).then_some(Bearing::Possible);
        }
        Field::Header(header) => (Part::Header, name.text() == header.as_bytes()),
        Field::Inside(side, path) => {
            let compared = if path.is_any_depth() { name.innermost() } else { name.text() };
            (Part::from(*side), compared == path.joined().as_bytes())
        }
    };
    match name.place() {
        _ if name.part() != part => None,
        Place::Named => is_it.then_some(Bearing::Certain),
        Place::Other => Some(Bearing::Possible),
        _ => None,
    }
}
