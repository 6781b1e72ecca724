//! A failure as a user reads it.

use std::fmt;

/// Why something failed and what to try next. Modules keep typed errors and convert to this at their edge.
///
/// Both texts can hold outside text, so a front end escapes them. They never hold a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// A stable word for scripts, such as `unreachable` or `not_found`.
    pub code: &'static str,
    pub cause: String,
    pub next_step: String,
}

impl Problem {
    pub fn new(code: &'static str, cause: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { code, cause: cause.into(), next_step: next_step.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}. {}", self.cause.trim_end_matches('.'), self.next_step)
    }
}

impl std::error::Error for Problem {}
