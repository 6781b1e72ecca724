//! The `lanes` module.
