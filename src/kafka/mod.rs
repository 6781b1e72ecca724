//! The `kafka` module.
