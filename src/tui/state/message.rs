//! What klane tells the user in passing.

use super::Moment;

/// How serious a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageLevel {
    Plain,
    Warning,
    Error,
}

/// Shown above the footer for a while. Warnings and errors also stay among the notices.
#[derive(Clone)]
pub struct Message {
    pub level: MessageLevel,
    pub text: String,
    pub at: Moment,
}
