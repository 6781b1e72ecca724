//! The real binary against real Apache Kafka. `lab/test` starts it and runs these.

mod recall;
mod trace;
mod oncall;
mod changes;
mod cluster;
mod connecting;
mod decoding;
mod doctor;
mod groups;
mod index;
mod logins;
mod no_trace;
mod paging;
mod path;
mod search;
#[path = "../support/mod.rs"]
mod support;
mod tail;
