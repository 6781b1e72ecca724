//! Changes to the cluster.
