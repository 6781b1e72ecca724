//! The bodies of the lists, kept between commits.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::diagnosis::Answer;

/// The latest body of each list. All who ask between two commits share it, however large the cluster.
#[derive(Default)]
pub struct ListCache(Mutex<HashMap<&'static str, Slot>>);

/// It is locked while its list is made, so that others wait for that one.
type Slot = Arc<tokio::sync::Mutex<Option<CachedList>>>;

impl ListCache {
    pub fn slot(&self, name: &'static str) -> Slot {
        self.0.lock().entry(name).or_default().clone()
    }
}

/// A list's body, and the count of commits that it is as new as.
pub struct CachedList {
    pub commits: u64,
    pub at: Instant,
    pub answer: Answer<Bytes>,
}
