//! The views of the cluster's state, and which cluster that is.

mod details;
mod finder;
mod home;
mod site;
mod sorts;

use std::sync::Arc;

pub use details::{Details, GroupDetails, TopicDetails};
pub use finder::Finder;
pub use home::{Home, Pane, ailments};
pub use site::{Site, Standing, first_failure, no_cluster};

/// Whether two snapshots hold the very same table, so that what was made from it still stands.
pub fn is_same<Table>(left: &Option<Arc<Table>>, right: &Option<Arc<Table>>) -> bool {
    left.as_ref().map(Arc::as_ptr) == right.as_ref().map(Arc::as_ptr)
}
