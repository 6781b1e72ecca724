//! The `demo` module.
