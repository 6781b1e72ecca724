//! Every request that changes a cluster.
