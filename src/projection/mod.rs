//! The `projection` module.
