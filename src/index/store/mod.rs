//! Where is a record with this value? One index per topic: a sled catalogue over immutable, checksummed segments.
//!
//! A segment numbers its records from zero, by partition and then offset. Such a number is called a *doc*.

mod bits;
mod builder;
mod catalog;
mod catalog_copy;
mod changed_decoding;
mod directory;
mod error;
mod evaluate;
mod excerpt;
mod folder;
#[cfg(test)]
mod fuzz_tests;
mod manifest;
mod merge;
mod policy;
mod rows;
mod segment;
mod snapshot;
mod span;
mod term_block;
mod topic_index;
mod upgrade;
mod values;
mod vocabulary;
mod wire;
mod write;
mod writer;

pub use builder::{SegmentBuilder, record_hash};
pub use error::IndexError;
pub use evaluate::{MatchedValues, SegmentMatches, evaluate};
pub use folder::IndexFolder;
pub use manifest::IndexIdentity;
pub use policy::{Policy, SyncMode};
pub use rows::{RowReader, VALUE_BYTES, excerpt_of};
pub use segment::Segment;
pub use snapshot::{IndexSnapshot, SegmentSpan};
pub use topic_index::IndexStore;
pub use upgrade::first_release_hash;
pub use values::MatchedDocs;
pub use vocabulary::{Completion, Vocabulary};
pub use writer::{IndexWriter, RewritePolicy};
