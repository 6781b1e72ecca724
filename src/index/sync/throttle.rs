//! How fast a sync goes: its progress, its cap, and its yielding to the user.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::config::index::ReadRate;
use crate::kafka::fetch::Wait;
use crate::records::{Foreground, RateLimit, ReadMeter};

/// How long a sync in the background reads before it lets go of the index.
const SLICE: Duration = Duration::from_secs(3);
const NAP: Duration = Duration::from_millis(10);
/// A rate over less says little.
const RATE_AFTER: Duration = Duration::from_millis(200);

/// How far a running sync has got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SyncProgress {
    /// Offsets gone through, out of `total`.
    pub done: u64,
    pub total: u64,
    /// Offsets a second.
    pub rate: Option<f64>,
    pub left: Option<Duration>,
    /// It is one slice of an `auto` sync.
    pub background: bool,
    pub waiting: Option<Wait>,
}

/// Counts what a sync reads, and holds it to its rate.
pub struct SyncThrottle {
    pub meter: Arc<ReadMeter>,
    pub added: AtomicU64,
    began: OnceLock<Instant>,
    pub rate: Option<Arc<RateLimit>>,
    yields_to: Option<Foreground>,
}

impl SyncThrottle {
    pub fn new(cap: Option<ReadRate>, yields_to: Option<Foreground>) -> Self {
        Self {
            meter: Arc::default(),
            added: 0.into(),
            began: OnceLock::new(),
            rate: cap.map(|cap| RateLimit::new(cap).into()),
            yields_to,
        }
    }

    pub fn is_background(&self) -> bool {
        self.yields_to.is_some()
    }

    pub fn begin(&self, total: u64) {
        self.meter.done.store(0, Relaxed);
        self.meter.total.store(total, Relaxed);
        self.began.get_or_init(Instant::now);
    }

    fn elapsed(&self) -> Duration {
        self.began.get().map(Instant::elapsed).unwrap_or_default()
    }

    pub fn progress(&self) -> SyncProgress {
        let total = self.meter.total.load(Relaxed);
        let elapsed = self.elapsed();
        // The meter moves by the batch, which under a low cap is seldom.
        let done = self.meter.done.load(Relaxed).max(self.added.load(Relaxed)).min(total);
        let rate = (done > 0 && elapsed >= RATE_AFTER).then(|| done as f64 / elapsed.as_secs_f64());
        let left = rate.and_then(|rate| Duration::try_from_secs_f64((total - done) as f64 / rate).ok());
        SyncProgress { done, total, rate, left, background: self.is_background(), waiting: self.meter.waiting() }
    }

    pub fn is_over(&self) -> bool {
        self.meter.is_cancelled() || (self.is_background() && self.elapsed() >= SLICE)
    }

    /// Waits until a record may be taken. Says whether to go on.
    #[inline]
    pub fn admit(&self) -> bool {
        while !self.is_over() {
            if !self.must_yield() {
                return true;
            }
            std::thread::sleep(NAP);
        }
        false
    }

    /// Between the steps of a merge, which may outlast a slice: one that was given up would only begin again.
    pub fn proceed(&self) -> bool {
        if self.must_yield() {
            std::thread::sleep(NAP);
        }
        !self.meter.is_cancelled()
    }

    fn must_yield(&self) -> bool {
        self.yields_to.as_ref().is_some_and(Foreground::is_busy)
    }
}
