//! The `insight` module.
