//! The query language: text to an expression, and an expression against a record.

mod clause;
mod compare;
mod compose;
mod dead;
mod error;
mod explain;
mod expr;
mod facet;
mod facet_reader;
mod field_filter;
mod fields;
pub mod flat;
mod highlight;
pub mod indexed;
mod kinds;
mod leaves;
mod lexer;
mod lookup;
mod matcher;
mod narrowing;
mod parser;
mod path;
mod pattern;
mod payload;
mod prefilter;
mod remarks;
mod spellings;
mod terms;
#[cfg(test)]
pub mod tests;
mod tracker;

pub use compose::{Root, term_for, term_for_key};
pub use dead::DeadField;
pub use error::QueryError;
pub use facet::Facet;
pub use facet_reader::{Enclosing, FacetReader, FacetValues};
pub use fields::FieldReport;
pub use leaves::{FieldValue, ids, scalars};
pub use matcher::{MatchResult, Matcher};
pub use narrowing::Narrowing;
pub use path::FieldPath;

use crate::model::time::Now;
use crate::model::{ErrorCode, Problem};
pub use crate::payload::json::{Scalar, quote};
use expr::{Expr, Term};
use pattern::Pattern;
use remarks::Remarks;

const MAX_LENGTH: usize = 16_000;

/// A parsed query. Relative times are fixed when it is parsed.
#[derive(Debug)]
pub struct Query {
    source: String,
    expr: Expr,
    explanation: String,
    remarks: Remarks,
}

impl Query {
    pub fn parse(text: &str, now: impl Into<Now>) -> Result<Self, QueryError> {
        let now = now.into();
        check_length(text.trim(), text)?;
        let (expr, remarks) = lexer::read(text, &now).map_err(|error| error.locate(text))?;
        Ok(Self::new(text.into(), expr, remarks, &now))
    }

    fn new(source: String, expr: Expr, remarks: Remarks, now: &Now) -> Self {
        Self { source, explanation: explain::explain(&expr, now), expr: expr.in_all_forms(), remarks }
    }

    /// One text term, whatever `text` looks like. Its source is the query that means the same.
    pub fn literal(text: &str) -> Result<Self, QueryError> {
        check_length(text, text)?;
        let pattern = Pattern::text(text, 0).map_err(|error| error.locate(text))?;
        Ok(Self::new(quote(text), Term::Anywhere(pattern).into(), Remarks::default(), &0.into()))
    }

    /// For the records that hold `id` with no letter or digit next to it.
    pub fn tracing(id: &str) -> Result<Self, Problem> {
        match id.trim() {
            "" => Err(Problem::new(ErrorCode::Usage, "there is no value to trace", "Give an id, such as ord-7.")),
            id => Ok(Self::parse(&format!("@any~={}", quote(id)), 0)?),
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }
}

fn check_length(significant: &str, whole: &str) -> Result<(), QueryError> {
    let error = match whole.char_indices().nth(MAX_LENGTH) {
        _ if significant.is_empty() => error::SyntaxError::new(0, "the query is empty", "Type a word, or field=value."),
        Some((at, _)) => error::SyntaxError::new(
            at,
            format!("the query is longer than {MAX_LENGTH} characters"),
            "Search for a part of it.",
        ),
        None => return Ok(()),
    };
    Err(error.locate(whole))
}
