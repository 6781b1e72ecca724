//! The views of the cluster's state, and which cluster that is.

mod details;
mod home;
mod site;
mod sorts;

pub use details::{Details, GroupDetails, TopicDetails};
pub use home::{Home, Pane};
pub use site::{Site, no_cluster};
