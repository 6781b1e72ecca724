//! The real binary's commands, against the demo cluster or no cluster at all.

mod recall;
mod trace;
mod oncall;
mod bad_input;
mod changes;
mod cluster;
mod commands;
mod connecting;
mod decoding;
mod index;
mod path;
#[path = "../support/mod.rs"]
mod support;
