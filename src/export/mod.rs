//! The `export` module.
