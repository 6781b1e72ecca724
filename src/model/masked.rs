//! What remains known of a record after masking.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Masked {}
