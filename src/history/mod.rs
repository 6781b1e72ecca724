//! The `history` module.
