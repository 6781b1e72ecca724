//! Tests records against a query.

use std::sync::Arc;

use super::compare::ValueTest;
use super::dead::DeadField;
use super::expr::{Comparison, Expr, Fact, Operator, QueryField, Term};
use super::field_filter::FieldFilter;
use super::fields::FieldReport;
use super::path::{FieldPath, PathProgress};
use super::pattern::Pattern;
use super::payload::{DecodedSides, SearchableContent};
use super::prefilter::TextFilter;
use super::tracker::FieldTracker;
use super::{Query, Scalar};
use crate::model::RecordRef;
use crate::model::dead_letter::DeadLetter;
use crate::payload::json::{Token, TokenKind, Tokens, first_token};
use crate::payload::{Decoder, ExcerptDecoder, Side};

/// What a query says of one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchResult {
    Match,
    NoMatch,
    /// The answer depends on a key or value whose chosen format failed, or on JSON that does not parse.
    Undecodable,
}

impl From<bool> for MatchResult {
    fn from(matched: bool) -> Self {
        if matched { Self::Match } else { Self::NoMatch }
    }
}

impl MatchResult {
    fn negated(self) -> Self {
        match self {
            Self::Match => Self::NoMatch,
            Self::NoMatch => Self::Match,
            Self::Undecodable => Self::Undecodable,
        }
    }

    #[inline]
    fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::Match {
            return self;
        }
        match other() {
            Self::NoMatch => self,
            other => other,
        }
    }
}

/// One thread's copy of a query, with its own scratch space and regex caches.
pub struct Matcher {
    plan: MatchPlan,
    tracker: FieldTracker,
    /// Where the query reads the value through rooted paths alone.
    excerpts: Option<ExcerptDecoder>,
}

impl Matcher {
    pub fn new(query: Arc<Query>) -> Self {
        Self { plan: MatchPlan::new(&query.expr), tracker: FieldTracker::new(&query), excerpts: excerpts(&query) }
    }

    pub fn test(&mut self, record: &RecordRef, decoder: &Decoder) -> MatchResult {
        let is_tracked = self.tracker.wants_next();
        let excerpts = self.excerpts.as_mut().filter(|_| !is_tracked);
        // A match is tested again in full, so that one which does not decode is still reported.
        if let Some(excerpt) = excerpts.and_then(|excerpts| excerpts.read(decoder, record))
            && self.plan.test(&DecodedSides::new(record, decoder).with_value(excerpt)) == MatchResult::NoMatch
        {
            return MatchResult::NoMatch;
        }
        let payloads = DecodedSides::new(record, decoder);
        let result = self.plan.test(&payloads);
        let is_match = result == MatchResult::Match;
        if is_tracked || (is_match && self.tracker.wants_matches()) {
            self.tracker.observe(&payloads, is_match);
        }
        result
    }

    /// Which of the query's fields the tested records had.
    pub fn fields(&self) -> &FieldReport {
        self.tracker.report()
    }
}

fn excerpts(query: &Query) -> Option<ExcerptDecoder> {
    let reads_all = |term: &Term| match term {
        Term::Field(Comparison { field: QueryField::Inside(Side::Value, path), .. }) => path.is_any_depth(),
        Term::Field(Comparison { field, .. }) => *field == QueryField::Whole(Side::Value),
        Term::Anywhere(_) => true,
        Term::Fact(fact, ..) => *fact == Fact::Schema,
    };
    let in_value = |field: &QueryField| match field {
        QueryField::Inside(Side::Value, path) => Some(path.joined().to_owned()),
        _ => None,
    };
    let paths: Vec<String> = query.expr.fields().into_iter().filter_map(in_value).collect();
    (!paths.is_empty() && !query.expr.terms().into_iter().any(|(term, _)| reads_all(term)))
        .then(|| ExcerptDecoder::new(paths))
}

enum MatchPlan {
    Fact(Fact, Operator, i64),
    Header { name: String, test: ValueTest, inverted: bool },
    Dead { field: DeadField, test: ValueTest, inverted: bool },
    Whole { side: Side, test: ValueTest, inverted: bool },
    Inside(Box<FieldTest>),
    SearchSide(Side, Box<TextSearch>),
    SearchAll(Box<TextSearch>),
    Not(Box<MatchPlan>),
    And(Vec<MatchPlan>),
    Or(Vec<MatchPlan>),
}

impl MatchPlan {
    fn new(expr: &Expr) -> Self {
        let cheapest_first = |parts: &[Expr]| {
            let mut plans: Vec<_> = parts.iter().map(Self::new).collect();
            plans.sort_by_cached_key(Self::cost);
            plans
        };
        match expr {
            Expr::Not(inner) => Self::Not(Box::new(Self::new(inner))),
            Expr::And(parts) => Self::And(cheapest_first(parts)),
            Expr::Or(parts) => Self::Or(cheapest_first(parts)),
            Expr::Term(term) => match Term::clone(term) {
                Term::Anywhere(pattern) => Self::SearchAll(TextSearch::new(pattern)),
                Term::Fact(fact, operator, bound) => Self::Fact(fact, operator, bound),
                Term::Field(Comparison { field, test, inverted }) => match (field, test) {
                    (QueryField::Header(name), test) => Self::Header { name, test, inverted },
                    (QueryField::Dead(field), test) => Self::Dead { field, test, inverted },
                    (QueryField::Whole(side), ValueTest::Pattern(pattern)) => {
                        Self::SearchSide(side, TextSearch::new(pattern))
                    }
                    (QueryField::Whole(side), test) => Self::Whole { side, test, inverted },
                    (QueryField::Inside(side, path), test) => {
                        let filter = FieldFilter::new(&path);
                        Self::Inside(Box::new(FieldTest { side, path, test, inverted, filter, parents: Vec::new() }))
                    }
                },
            },
        }
    }

    /// A rough rank. A field test parses every record that it matches, and ranges tend to match many.
    fn cost(&self) -> u8 {
        match self {
            Self::Fact(..) | Self::Whole { .. } => 0,
            Self::Header { .. } | Self::Dead { .. } => 1,
            Self::SearchSide(..) | Self::SearchAll(_) => 2,
            Self::Inside(field)
                if field.inverted || matches!(field.test, ValueTest::Order(..) | ValueTest::NotNull) =>
            {
                4
            }
            Self::Inside(_) => 3,
            Self::Not(inner) => inner.cost(),
            Self::And(parts) | Self::Or(parts) => parts.iter().map(Self::cost).max().unwrap_or(0),
        }
    }

    fn test(&mut self, payloads: &DecodedSides) -> MatchResult {
        let record = payloads.record;
        match self {
            Self::Fact(fact, operator, bound) => {
                let actual = match fact {
                    Fact::Partition => Some(record.partition.into()),
                    Fact::Offset => Some(record.offset),
                    Fact::Time => record.millis(),
                    Fact::Size => record.size().try_into().ok(),
                    Fact::Producer => record.producer,
                    Fact::Schema => payloads.schema_id().map(i64::from),
                };
                actual.is_some_and(|actual| operator.holds(actual.cmp(bound))).into()
            }
            Self::Header { name, test, inverted } => {
                let mut found = ValuesSeen::default();
                for (_, value) in record.headers().filter(|(header, _)| *header == name.as_bytes()) {
                    let accepts =
                        |bytes| test.accepts_string(&payloads.decoder.header_for_query(name.as_bytes(), bytes));
                    found.note(|| value.map_or_else(|| test.accepts(Scalar::Null), accepts));
                }
                found.result(*inverted)
            }
            Self::Dead { field, test, inverted } => {
                let letter = DeadLetter::read(record);
                let value = letter.as_ref().and_then(|letter| field.read(letter));
                value.is_some_and(|value| test.accepts(value.scalar()) != *inverted).into()
            }
            Self::Whole { side, test, inverted } => match accepts_whole(test, payloads.get(*side)) {
                Some(accepted) => (accepted != *inverted).into(),
                None => MatchResult::Undecodable,
            },
            Self::Inside(field) => field.test(payloads.with_fields(field.side)),
            Self::SearchSide(side, search) => search.test(payloads.get(*side)),
            Self::SearchAll(search) => {
                search.test(payloads.get(Side::Value)).or_else(|| search.test(payloads.get(Side::Key))).or_else(|| {
                    let mut values = record.headers().filter_map(|(name, value)| Some((name, value?)));
                    values.any(|(name, bytes)| search.is_in(&payloads.decoder.header_for_query(name, bytes))).into()
                })
            }
            Self::Not(inner) => inner.test(payloads).negated(),
            Self::And(parts) => {
                let fails = |so_far: MatchResult, part: &mut Self| so_far.or_else(|| part.test(payloads).negated());
                parts.iter_mut().fold(MatchResult::NoMatch, fails).negated()
            }
            Self::Or(parts) => {
                parts.iter_mut().fold(MatchResult::NoMatch, |so_far, part| so_far.or_else(|| part.test(payloads)))
            }
        }
    }
}

/// What a field's values have shown so far.
#[derive(Default)]
struct ValuesSeen {
    present: bool,
    accepted: bool,
}

impl ValuesSeen {
    fn note(&mut self, accepts: impl FnOnce() -> bool) {
        self.present = true;
        self.accepted = self.accepted || accepts();
    }

    fn result(&self, inverted: bool) -> MatchResult {
        (self.present && self.accepted != inverted).into()
    }
}

fn accepts_token(test: &ValueTest, token: &Token) -> bool {
    token.scalar(&token.text()).map_or(matches!(test, ValueTest::NotNull), |scalar| test.accepts(scalar))
}

/// An object or an array is compared as the text that it was written in.
fn accepts_whole(test: &ValueTest, payload: SearchableContent) -> Option<bool> {
    let first = if let SearchableContent::Json(json) = payload { first_token(json) } else { None };
    match (payload, first) {
        (SearchableContent::Null, _) => Some(test.accepts(Scalar::Null)),
        // Whether there are bytes at all does not depend on what they mean.
        (SearchableContent::Undecodable, _) => {
            matches!(test, ValueTest::Null | ValueTest::NotNull).then(|| test.accepts_string(&[]))
        }
        (_, Some(token)) if !token.kind.is_start() => Some(accepts_token(test, &token)),
        _ => Some(test.accepts_string(payload.bytes())),
    }
}

struct FieldTest {
    side: Side,
    path: FieldPath,
    test: ValueTest,
    inverted: bool,
    filter: FieldFilter,
    parents: Vec<PathProgress>,
}

impl FieldTest {
    fn test(&mut self, payload: SearchableContent) -> MatchResult {
        if let SearchableContent::Undecodable = payload {
            return MatchResult::Undecodable;
        }
        let wanted = |scalar: Scalar| self.test.accepts(scalar) != self.inverted;
        if !self.filter.passes(payload.bytes(), wanted) {
            return MatchResult::NoMatch;
        }
        let note = |seen: &mut ValuesSeen, token: &Token| seen.note(|| accepts_token(&self.test, token));
        let found = self.path.look_up(payload, &mut self.parents, wanted, note);
        if found.is_whole || found.sum.accepted { found.sum.result(self.inverted) } else { MatchResult::Undecodable }
    }
}

struct TextSearch {
    pattern: Pattern,
    filter: TextFilter,
}

impl TextSearch {
    fn new(pattern: Pattern) -> Box<Self> {
        Box::new(Self { filter: TextFilter::new(&pattern), pattern })
    }

    fn is_in(&mut self, plain: &[u8]) -> bool {
        self.filter.passes(plain) && self.pattern.is_match(plain)
    }

    #[inline]
    fn test(&mut self, payload: SearchableContent) -> MatchResult {
        match payload {
            SearchableContent::Undecodable => MatchResult::Undecodable,
            SearchableContent::Null => MatchResult::NoMatch,
            _ if !self.filter.passes(payload.bytes()) => MatchResult::NoMatch,
            _ => {
                let in_scalars = payload.json().and_then(|json| self.is_in_scalars(json));
                in_scalars.unwrap_or_else(|| self.pattern.is_match(payload.bytes())).into()
            }
        }
    }

    /// `None` if the text is not JSON.
    fn is_in_scalars(&self, json: &str) -> Option<bool> {
        let mut found = false;
        for token in Tokens::new(json) {
            let token = token.ok()?;
            if !found
                && matches!(token.kind, TokenKind::String | TokenKind::Number | TokenKind::True | TokenKind::False)
            {
                found = self.pattern.is_match(token.text().as_bytes());
            }
        }
        Some(found)
    }
}
