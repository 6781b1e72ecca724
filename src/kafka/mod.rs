//! How does klane talk to Kafka? Through connections of its own, except that tails read through librdkafka.

mod admin;
pub mod batch;
mod decode;
mod fault;
pub mod fetch;
#[allow(unsafe_code, reason = "the one place that calls librdkafka directly")]
mod reader;
mod security;
mod settings;

pub use admin::change;
pub use admin::{
    Admin, At, Commit, CommitExtras, EpochMark, Fetched, LogBounds, Metadata, Operation, PartitionRef, Rights,
    access_word,
};
#[cfg(test)]
pub use admin::{LogBytes, parse_fetch_reply};
pub use decode::decode;
pub use fault::Fault;
pub use reader::{Event, PartitionError, Reader};
pub use settings::ClientSettings;
