//! klane reads a Kafka cluster without leaving a trace on it.
//!
//! Most people want the `klane` binary. For programs, an [`Engine`] lists a cluster's topics and searches them, with
//! the same config file, query language, decoders and index.

mod api;
mod changes;
mod cli;
mod codec;
mod config;
mod demo;
mod engine;
mod export;
#[cfg(test)]
mod fuzz;
mod history;
mod index;
mod indexer;
mod insight;
mod kafka;
mod lanes;
mod library;
mod model;
mod path;
mod projection;
mod query;
mod records;
mod registry;
mod report;
mod search;
mod share;
mod text;
mod tui;

/// The `klane` binary's entry point, which is no part of the library's interface.
#[doc(hidden)]
pub use cli::main;
pub use library::{Engine, Error, Gap, Options, Record, Search, Topic};
