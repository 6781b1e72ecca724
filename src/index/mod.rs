//! Where is a record with this value? One index per topic: a sled catalogue over immutable, checksummed segments.
//!
//! A segment numbers its records from zero, by partition and then offset. Such a number is called a *doc*.

mod bits;
mod builder;
mod catalog;
mod directory;
mod error;
mod evaluate;
mod excerpt;
#[cfg(test)]
mod fuzz_tests;
mod manifest;
mod merge;
mod policy;
mod rows;
mod segment;
mod shelf;
mod snapshot;
mod store;
mod term_block;
mod values;
mod vocabulary;
mod wire;
mod write;
mod writer;

pub use builder::{Builder, record_hash};
pub use error::IndexError;
pub use evaluate::{Answer, Columns, evaluate};
pub use manifest::Identity;
pub use policy::{Policy, SyncMode};
pub use rows::{Rows, VALUE_BYTES, excerpt_of};
pub use segment::Segment;
pub use shelf::Shelf;
pub use snapshot::{Piece, Snapshot};
pub use store::Store;
pub use values::Matched;
pub use vocabulary::{Completion, Vocabulary};
pub use writer::{Thrift, Writer};
