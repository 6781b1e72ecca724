//! The first run, switching clusters, and the views of a cluster.
