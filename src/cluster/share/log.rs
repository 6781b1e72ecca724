//! The one partition that holds the state, as publishers and readers need it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::model::Problem;
use crate::projection::TopicId;

/// One record of the shared topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub offset: i64,
    pub key: Option<Bytes>,
    pub value: Option<Bytes>,
}

/// The records of one fetch.
pub struct Page {
    pub entries: Vec<Entry>,
    /// Where to read on.
    pub next: i64,
    /// Of the log.
    pub end: i64,
}

/// The shared topic's name, ids and offsets. As of the log's opening.
#[derive(Clone, Debug, Default)]
pub struct LogIdentity {
    pub name: Arc<str>,
    pub id: TopicId,
    pub cluster_id: Option<String>,
    pub extent: Range<i64>,
}

/// Reads the shared topic, or a test's stand-in for it.
pub trait SharedLog: Sync {
    fn identity(&self) -> &LogIdentity;

    /// About `most` bytes, and at least one record if there is any. At the end it waits up to `wait` for one.
    fn read(&self, from: i64, most: usize, wait: Duration) -> impl Future<Output = Result<Page, Problem>> + Send;
}

/// Appends to the shared topic.
pub trait LogWriter: Send {
    /// The largest value that the log takes.
    fn room(&self) -> usize;

    /// Gives the record's offset.
    fn append(&mut self, key: &str, value: Option<&[u8]>) -> impl Future<Output = Result<i64, Problem>> + Send;
}
