//! The views of the cluster's state, and which cluster that is.

mod details;
mod home;
mod site;
mod sorts;

use std::sync::Arc;

use crate::projection::Snapshot;

pub use details::{Details, GroupDetails, TopicDetails};
pub use home::{Home, Pane, ailments};
pub use site::{Site, Standing, first_failure, no_cluster};

/// Whether two snapshots hold the very same table, so that what was made from it still stands.
pub fn is_same<Table>(left: &Option<Arc<Table>>, right: &Option<Arc<Table>>) -> bool {
    left.as_ref().map(Arc::as_ptr) == right.as_ref().map(Arc::as_ptr)
}

/// Whether the findings of one snapshot are those of the other.
pub fn same_grounds(left: &Snapshot, right: &Snapshot) -> bool {
    is_same(&left.topology, &right.topology)
        && is_same(&left.watermarks, &right.watermarks)
        && is_same(&left.configs, &right.configs)
        && is_same(&left.groups, &right.groups)
        && is_same(&left.offsets, &right.offsets)
        && is_same(&left.evidence, &right.evidence)
}
