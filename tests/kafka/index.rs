//! The local index.
