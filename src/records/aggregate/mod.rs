//! What is worked out from many records: counts, joins, traces, key histories and latest values.

mod aggregation;
pub mod amount;
pub mod count;
pub mod latest;
mod matching_keys;
pub mod over_time;
pub mod percentiles;
mod question;
pub mod reconcile;
pub mod spill;
pub mod timeline;
#[cfg(test)]
mod tracing_tests;
pub mod versions;

pub use aggregation::{Aggregate, Aggregation, FieldSink, FieldsOfRecord, IndexedFields, ScannedRecord, Undecodable};
pub use question::{Answered, Question, Reads, Updates};
