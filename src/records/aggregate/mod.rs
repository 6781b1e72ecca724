//! What is worked out from many records: counts, traces, key histories and latest values.

pub mod latest;
pub mod tally;
pub mod timeline;
#[cfg(test)]
mod tracing_tests;
pub mod versions;
