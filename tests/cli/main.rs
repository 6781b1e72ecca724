//! The real binary's commands, against the demo cluster or no cluster at all.

mod bad_input;
mod changes;
mod cluster;
mod commands;
mod completion;
mod connect;
mod connecting;
mod decoding;
mod explain;
mod index;
mod manual;
mod mcp;
mod oncall;
mod path;
mod recall;
mod released;
mod reports;
mod serve;
#[path = "../support/mod.rs"]
mod support;
mod trace;
