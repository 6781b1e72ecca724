//! What the user keeps between runs: prompt history, columns, saved searches and the place to resume at.

pub mod columns;
pub mod places;
pub mod prompts;
pub mod searches;
