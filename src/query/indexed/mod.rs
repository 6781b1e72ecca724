//! The query language as an index sees it: a record taken apart into terms, and a query as questions about terms.
//!
//! A term is judged by the same [`Test`](super::compare::Test) that a scan uses, so both give one meaning. Field names,
//! terms and outlines are stored, so their bytes belong to the index's format.

mod extract;
mod name;
mod outline;
mod probe;
mod term;

pub use extract::{Shown, TermSink, extract};
pub use name::{FieldName, Part, Place};
pub use outline::Outline;
pub(super) use probe::bearing;
pub use probe::{Bearing, Condition, Facts, Probe};
pub use term::{Tag, TermRef, words};
