//! The real binary against real Apache Kafka. `lab/test` starts it and runs these.

mod connecting;
mod decoding;
mod groups;
mod index;
mod no_trace;
mod paging;
mod search;
#[path = "../support/mod.rs"]
mod support;
mod tail;
