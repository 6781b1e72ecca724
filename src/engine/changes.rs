//! Changes to the cluster: plan, confirm, apply.
