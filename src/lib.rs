//! klane reads a Kafka cluster without leaving a trace on it.

mod cli;
mod codec;
mod config;
mod demo;
mod engine;
mod history;
mod insight;
mod kafka;
mod lanes;
mod model;
mod projection;
mod query;
mod records;
mod text;
mod tui;
