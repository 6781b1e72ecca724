//! A read in progress: the front end's handle, and the worker's side of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use super::{Progress, ReadEvent};
use crate::model::Record;

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);
/// Batches that may wait for the front end. The worker then waits too, which bounds memory.
const QUEUED_EVENTS: usize = 4;

/// What the handle and the worker's threads share.
#[derive(Default)]
pub struct Meter {
    pub done: AtomicU64,
    pub total: AtomicU64,
    pub matched: AtomicU64,
    cancelled: AtomicBool,
    on_cancel: Notify,
}

/// Counts the work that a user waits for, to which work in the background yields.
#[derive(Clone, Default)]
pub struct Foreground(Arc<AtomicU64>);

pub struct InForeground(Foreground);

impl Foreground {
    pub fn enter(&self) -> InForeground {
        self.0.fetch_add(1, Relaxed);
        InForeground(self.clone())
    }

    pub fn is_busy(&self) -> bool {
        self.0.load(Relaxed) > 0
    }
}

impl Drop for InForeground {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

impl Meter {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
        self.on_cancel.notify_one();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub async fn cancelled(&self) {
        self.on_cancel.notified().await;
    }

    fn progress(&self) -> Progress {
        let total = self.total.load(Relaxed);
        // A window that is read again counts twice.
        Progress { done: self.done.load(Relaxed).min(total), total, matched: self.matched.load(Relaxed) }
    }
}

/// Dropping it cancels the read.
pub struct Job<Batch = Vec<Arc<Record>>> {
    events: mpsc::Receiver<ReadEvent<Batch>>,
    meter: Arc<Meter>,
    reported: Progress,
    next_report: Instant,
}

impl<Batch> Job<Batch> {
    pub(super) fn new() -> (Self, mpsc::Sender<ReadEvent<Batch>>, Arc<Meter>) {
        let (sender, events) = mpsc::channel(QUEUED_EVENTS);
        let meter = Arc::<Meter>::default();
        let next_report = Instant::now() + PROGRESS_PERIOD;
        (Self { events, meter: meter.clone(), reported: Progress::default(), next_report }, sender, meter)
    }

    /// `None` after `Done` or `Failed`. Safe to cancel.
    pub async fn next(&mut self) -> Option<ReadEvent<Batch>> {
        loop {
            if Instant::now() >= self.next_report && !self.events.is_closed() {
                self.next_report = Instant::now() + PROGRESS_PERIOD;
                let progress = self.meter.progress();
                if progress != self.reported {
                    self.reported = progress;
                    return Some(ReadEvent::Progress(progress));
                }
            }
            if let Ok(event) = tokio::time::timeout_at(self.next_report, self.events.recv()).await {
                return event;
            }
        }
    }

    /// Stops within milliseconds. What was found still arrives, then `Done` with the rest as gaps and a cursor.
    pub fn cancel(&self) {
        self.meter.cancel();
    }
}

impl<Batch> Drop for Job<Batch> {
    fn drop(&mut self) {
        self.cancel();
    }
}
