//! Reads with a known end: pages, searches, counts and exports.

pub mod cursor;
pub mod filter;
pub mod interpretation;
pub mod job;
pub mod merged_read;
#[cfg(test)]
mod model_tests;
pub mod partition_cursor;
pub mod plan;
pub mod prepare;
pub mod rate;
pub mod request;
pub mod route;
pub mod scan;
pub mod scan_plan;
pub mod unordered_read;
pub mod window;
pub mod worker;
