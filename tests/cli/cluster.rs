//! The cluster's tables.
