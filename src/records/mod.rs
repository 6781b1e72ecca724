//! The `records` module.
