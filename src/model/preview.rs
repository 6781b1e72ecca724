//! What the index keeps of a record.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preview {}
