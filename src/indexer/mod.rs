//! The `indexer` module.
