//! klane reads a Kafka cluster without leaving a trace on it.
//!
//! Most people want the `klane` binary. For programs, an [`Engine`] lists a cluster's topics and searches them, with
//! the same config file, query language, decoders and index.

mod changes;
mod cli;
mod cluster;
mod config;
mod connect;
mod demo;
mod diagnosis;
mod engine;
#[cfg(test)]
mod fuzz;
mod index;
mod kafka;
mod library;
mod model;
mod payload;
mod projection;
mod query;
mod records;
mod server;
mod tui;

/// The `klane` binary's entry point, which is no part of the library's interface.
#[doc(hidden)]
pub use cli::main;
pub use library::{Engine, Error, Gap, Options, Record, Search, Topic};
