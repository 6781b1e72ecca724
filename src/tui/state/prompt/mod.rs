//! The prompt after `/` and `:`.

mod editing;
mod fields;
mod line;
mod live_search;
mod palette;

#[cfg(test)]
pub use line::Suggestions;
pub use line::{Feedback, Prompt, Purpose};
