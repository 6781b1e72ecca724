//! The query language as an index sees it: a record taken apart into terms, and a query as questions about terms.
//!
//! A term is judged by the same [`Test`](super::compare::Test) that a scan uses, so both give one meaning. Field names,
//! terms and outlines are stored, so their bytes belong to the index's format.

mod bearing;
mod extract;
mod name;
mod probe;
mod summary;
mod table;
mod term;

pub use bearing::Relevance;
pub(super) use bearing::bearing;
pub use extract::{ShownPart, TermSink, extract};
pub use name::{FieldName, FieldPlace, RecordPart};
pub use probe::{Condition, KeyTerms, Probe, RecordFacts};
pub use summary::BlockSummary;
pub use table::TermTable;
pub use term::{TermRef, TermTag, words};
