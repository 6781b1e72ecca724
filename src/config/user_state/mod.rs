//! What the user keeps between runs: prompt history, columns, saved searches, names and the place to resume at.

pub mod columns;
pub mod names;
pub mod places;
pub mod prompts;
pub mod searches;
