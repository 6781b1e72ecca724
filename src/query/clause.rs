//! A term as it was written, in whichever language, before it is given a meaning.

use std::ops::Range;

use super::expr::{Expr, Operator};
use super::path::FieldPath;
use super::pattern::Case;

/// What one term of a query's text says. `a IN (1, 2)` is one term with two comparisons.
pub(super) enum Clause {
    Compare(Box<WrittenComparison>),
    Text(TermValue),
    Not(Box<Clause>),
    All(Vec<Clause>),
    Any(Vec<Clause>),
    /// Pasted JSON, whose values need no interpreting.
    Ready(Expr),
}

/// A subject, an operator and a value.
pub(super) struct WrittenComparison {
    pub subject: Subject,
    pub relation: Relation,
    pub value: TermValue,
    /// The field is present, and the relation does not hold.
    pub inverted: bool,
}

/// What stands left of an operator, and where it starts.
#[derive(Clone)]
pub(super) struct Subject {
    pub kind: SubjectKind,
    pub at: usize,
}

/// What a subject names.
#[derive(Clone)]
pub(super) enum SubjectKind {
    /// `a.b`, or `@key.a.b` with `under` holding `key`.
    Path {
        under: Option<String>,
        path: FieldPath,
    },
    /// `@name`.
    Special(String),
    Header(String),
}

/// What an operator asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Compare(Operator),
    Regex(Case),
    Word,
    /// With SQL's `%` and `_`.
    Like(Case),
    Contains,
    StartsWith,
    EndsWith,
}

/// What stands right of an operator, or a text term.
#[derive(Clone)]
pub(super) struct TermValue {
    pub text: String,
    pub quoting: Quoting,
    /// With its quotes.
    pub span: Range<usize>,
}

/// How a value was quoted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    /// `*` and `null` are special.
    Bare,
    /// As in SQL, it takes the type of the field.
    Single,
    /// As in JSON, it is a string.
    Double,
}

impl Relation {
    pub const EQUAL: Self = Self::Compare(Operator::Equal);
}

impl Subject {
    pub fn compared(&self, relation: Relation, value: TermValue, inverted: bool) -> Clause {
        Clause::Compare(Box::new(WrittenComparison { subject: self.clone(), relation, value, inverted }))
    }

    /// `subject=word`, for a word that another language implies, such as `*` or `null`.
    pub fn equals(&self, word: &str, inverted: bool) -> Clause {
        let value = TermValue { text: word.into(), quoting: Quoting::Bare, span: self.at..self.at };
        self.compared(Relation::EQUAL, value, inverted)
    }

    pub fn is_special(&self, wanted: &str) -> bool {
        matches!(&self.kind, SubjectKind::Special(name) if name == wanted)
    }
}

impl Clause {
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }
}
