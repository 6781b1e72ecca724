//! How does klane talk to Kafka? Records come through librdkafka, and state through an admin connection of our own.

mod admin;
mod decode;
mod fault;
mod pool;
#[allow(unsafe_code, reason = "the one place that calls librdkafka directly")]
mod reader;
mod security;
mod settings;

pub use admin::change;
pub use admin::{Admin, At, Commit, Fetched, Metadata, PartitionRef, access_word};
pub use decode::decode;
pub use fault::Fault;
pub use pool::{Lease, ReaderPool};
pub use reader::{Event, PartitionError, Purpose, Reader};
pub use settings::ClientSettings;
