//! A failure as a user reads it.

use std::fmt;

use super::{Advice, ErrorCode};

/// Why something failed and what to try next. Modules keep typed errors and convert to this at their edge.
///
/// Both texts can hold outside text, so a front end escapes them. They never hold a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub code: ErrorCode,
    pub cause: String,
    pub next_step: Advice,
}

impl Problem {
    pub fn new(code: ErrorCode, cause: impl Into<String>, next_step: impl Into<Advice>) -> Self {
        Self { code, cause: cause.into(), next_step: next_step.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}. {}", self.cause.trim_end_matches('.'), self.next_step)
    }
}

impl std::error::Error for Problem {}
