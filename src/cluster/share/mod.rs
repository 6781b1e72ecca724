//! How do several klanes share one projection and one history? Through a compacted topic; docs/storage.md has its format.
//!
//! A publisher writes documents in chunks, and then a manifest that says where they are. Readers go by manifests alone.

mod batches;
mod format;
mod history_import;
mod log;
mod publisher;
mod subscriber;
#[cfg(test)]
mod tests;
mod topic;
mod watcher;
mod wire;

pub use format::VERSION;
pub use history_import::LocalHistory;
pub use publisher::{PublishOptions, Publisher, PublisherRole};
pub use subscriber::{PublishedSnapshot, Subscriber};
pub use topic::{SharedTopic, TopicWriter};

use crate::model::{ErrorCode, Problem, off_thread};

/// The code of a problem that only an upgrade fixes.
pub const NEWER: ErrorCode = ErrorCode::NewerVersion;
/// The code of a topic that a publisher must not write to.
pub const UNFIT: ErrorCode = ErrorCode::UnfitTopic;

fn unfit(topic: &str, why: impl std::fmt::Display, next_step: &str) -> Problem {
    Problem::new(UNFIT, format!("`{topic}` cannot hold klane's state: {why}"), next_step)
}
