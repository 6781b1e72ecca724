//! How does klane talk to Kafka? Through connections of its own, except that tails read through librdkafka.

pub mod batch;
mod client;
mod decode;
mod error;
pub mod fetch;
mod security;
mod settings;
#[allow(unsafe_code, reason = "the one place that calls librdkafka directly")]
mod tail;

pub use client::change;
pub use client::{
    BrokerStorage, Client, Commit, CommitExtras, EpochMark, GroupCommits, LogBounds, Metadata, OffsetSpec,
    PartitionRef, Rights, SweptOffsets,
};
#[cfg(test)]
pub use client::{LogBytes, parse_fetch_reply};
pub use decode::decode;
pub use error::KafkaError;
pub use security::{TokenSource, aws};
pub use settings::ClientSettings;
pub use tail::{ConsumerEvent, PartitionError, TailConsumer};
