//! `--max-rate`: how long a read must pause to keep under a cap.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::config::index::ReadRate;

/// Where the cap counts records, what one is taken to weigh in a fetch.
const RECORD_BYTES: u64 = 256;

/// Keeps a read under `--max-rate`. Shared by all threads of a read.
pub struct RateLimit {
    cap: ReadRate,
    began: Instant,
    /// Records or bytes, as the cap counts.
    spent: AtomicU64,
}

impl RateLimit {
    pub fn new(cap: ReadRate) -> Self {
        Self { cap, began: Instant::now(), spent: 0.into() }
    }

    /// Counts these records, and gives the moment from which they may be taken.
    pub fn spend(&self, records: usize, bytes: impl FnOnce() -> usize) -> Instant {
        let (amount, each_second) = match self.cap {
            ReadRate::Records(each_second) => (records as u64, each_second),
            ReadRate::Bytes(each_second) => (bytes() as u64, each_second),
        };
        let seconds = self.spent.fetch_add(amount, Relaxed) as f64 / each_second as f64;
        self.began + std::time::Duration::from_secs_f64(seconds.min(f64::from(u32::MAX)))
    }

    /// About how many bytes the cap allows in a second.
    pub fn bytes_per_second(&self) -> usize {
        let bytes = match self.cap {
            ReadRate::Records(each_second) => each_second.saturating_mul(RECORD_BYTES),
            ReadRate::Bytes(each_second) => each_second,
        };
        bytes.try_into().unwrap_or(usize::MAX)
    }

    /// How many records are taken at a time, so that they come evenly.
    pub fn records_per_step(&self) -> usize {
        (self.bytes_per_second() / RECORD_BYTES as usize / 20).max(1)
    }
}
