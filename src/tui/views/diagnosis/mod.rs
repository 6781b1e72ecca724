//! What is wrong: the findings, and the record that a group is stuck at.

mod blockage;
mod findings;

pub use blockage::open_blockage;
pub use findings::FindingsView;
