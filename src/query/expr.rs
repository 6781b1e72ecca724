//! What a query means, once parsed.

use std::cmp::Ordering;

use super::compare::ValueTest;
use super::dead::DeadField;
use super::path::FieldPath;
use super::pattern::{Pattern, PatternStyle};
use crate::payload::Side;

/// A query's syntax tree.
#[derive(Clone, Debug)]
pub enum Expr {
    Term(Box<Term>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
}

/// A leaf of a query.
#[derive(Clone, Debug)]
pub enum Term {
    /// In the key, a header's value, or any scalar of the value.
    Anywhere(Pattern),
    Field(Comparison),
    Fact(Fact, Operator, i64),
}

/// A test of one field.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub field: QueryField,
    pub test: ValueTest,
    /// `!=`: the field is present, and no element passes the test.
    pub inverted: bool,
}

/// What a comparison looks at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueryField {
    Whole(Side),
    Inside(Side, FieldPath),
    Header(String),
    Dead(DeadField),
}

/// A number that a record has besides its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    Partition,
    Offset,
    Time,
    Size,
    Producer,
    /// The registry's id for the value's schema.
    Schema,
}

/// How two values are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Operator {
    /// Whether it holds for a value that stands in this order to the literal.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}

impl Term {
    pub fn is_regex(&self) -> bool {
        match self {
            Self::Anywhere(pattern) | Self::Field(Comparison { test: ValueTest::Pattern(pattern), .. }) => {
                pattern.style == PatternStyle::Regex
            }
            Self::Field(_) | Self::Fact(..) => false,
        }
    }
}

impl Comparison {
    /// A field that passes any of the tests, or if `inverted` none of them.
    pub fn with_any(field: &QueryField, tests: impl IntoIterator<Item = ValueTest>, inverted: bool) -> Expr {
        let each = tests.into_iter().map(|test| Term::Field(Self { field: field.clone(), test, inverted }).into());
        if inverted { Expr::all(each.collect()) } else { Expr::any(each.collect()) }
    }
}

impl From<Term> for Expr {
    fn from(term: Term) -> Self {
        Self::Term(Box::new(term))
    }
}

impl Expr {
    /// One flat conjunction, so that brackets do not hide a term from narrowing.
    pub fn all(parts: Vec<Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| if let Self::And(inner) = part { inner } else { vec![part] });
        <[Self; 1]>::try_from(flat.collect::<Vec<_>>()).map_or_else(Self::And, |[only]| only)
    }

    pub fn any(parts: Vec<Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| if let Self::Or(inner) = part { inner } else { vec![part] });
        <[Self; 1]>::try_from(flat.collect::<Vec<_>>()).map_or_else(Self::Or, |[only]| only)
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Each term from left to right, and whether it stands under an odd number of `not`s.
    pub fn terms(&self) -> Vec<(&Term, bool)> {
        match self {
            Self::Term(term) => vec![(term, false)],
            Self::Not(inner) => inner.terms().into_iter().map(|(term, negated)| (term, !negated)).collect(),
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::terms).collect(),
        }
    }

    /// Each field that is compared, once.
    pub fn fields(&self) -> Vec<&QueryField> {
        let mut fields = Vec::new();
        for (term, _) in self.terms() {
            if let Term::Field(Comparison { field, .. }) = term
                && !fields.contains(&field)
            {
                fields.push(field);
            }
        }
        fields
    }
}
