//! The local indexes: the list of them, the plan for one, and its policy.

mod list;
mod plan;
mod policy;
mod upkeep;

pub use list::{index_topic, open_list};
pub use upkeep::Upkeep;
