//! Every field of a record at once, under numbers that all the threads of a read agree on.
//!
//! A record is read as a query reads it, so that what is counted here can be found again by a query.

mod compared;
mod record;
mod tree;

pub use record::{FlatRecord, Flattener, JsonKind, Leaf};
pub use tree::{FieldId, FieldSource, FieldTree, MAX_PASSES, SharedTree, TreeField};
