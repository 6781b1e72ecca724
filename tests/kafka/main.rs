//! The real binary against real Apache Kafka. `lab/test` starts it and runs these.

mod changes;
mod cluster;
mod connect;
mod connecting;
mod decoding;
mod doctor;
mod explain;
mod groups;
mod index;
mod logins;
mod mcp;
mod no_trace;
mod oncall;
mod paging;
mod path;
mod protection;
mod questions;
mod reading;
mod recall;
mod search;
mod serve;
mod share;
#[path = "../support/mod.rs"]
mod support;
mod tail;
mod trace;
mod verdicts;
