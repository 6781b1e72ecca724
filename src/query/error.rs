//! Why a query was refused, and where.

use crate::model::{ErrorCode, Problem};

/// Why a query does not parse, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryError {
    /// Counts characters from 1. One past the last means that something is missing at the end.
    pub column: usize,
    pub message: String,
    pub hint: String,
}

impl From<QueryError> for Problem {
    fn from(error: QueryError) -> Self {
        Self::new(ErrorCode::BadQuery, format!("Bad query at column {}: {}", error.column, error.message), error.hint)
    }
}

/// An error at a byte offset, which is what the parser has at hand.
pub(super) struct SyntaxError {
    at: usize,
    message: String,
    hint: String,
}

impl SyntaxError {
    pub fn new(at: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { at, message: message.into(), hint: hint.into() }
    }

    pub fn locate(self, source: &str) -> QueryError {
        let column = source[..source.floor_char_boundary(self.at)].chars().count() + 1;
        QueryError { column, message: self.message, hint: self.hint }
    }
}
