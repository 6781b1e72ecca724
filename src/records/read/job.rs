//! A read in progress: the front end's handle, and the worker's side of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use crate::kafka::fetch::Wait;
use crate::model::ErrorCode;
use crate::model::{Problem, Record};
use crate::records::{ReadEvent, ReadProgress};

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);
/// Batches that may wait for the front end. The worker then waits too, which bounds memory.
const QUEUED_EVENTS: usize = 4;

/// What the handle and the worker's threads share.
#[derive(Default)]
pub struct ReadMeter {
    pub done: AtomicU64,
    pub total: AtomicU64,
    pub matched: AtomicU64,
    waiting: Mutex<Option<Wait>>,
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

impl ReadMeter {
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

    pub fn waiting(&self) -> Option<Wait> {
        *self.waiting.lock()
    }

    pub fn set_waiting(&self, waiting: Option<Wait>) {
        *self.waiting.lock() = waiting;
    }

    fn progress(&self) -> ReadProgress {
        let total = self.total.load(Relaxed);
        // A window that is read again counts twice.
        ReadProgress {
            done: self.done.load(Relaxed).min(total),
            total,
            matched: self.matched.load(Relaxed),
            waiting: self.waiting(),
        }
    }
}

/// Dropping it cancels the read.
pub struct ReadJob<Batch = Vec<Arc<Record>>> {
    events: mpsc::Receiver<ReadEvent<Batch>>,
    meter: Arc<ReadMeter>,
    reported: ReadProgress,
    next_report: Instant,
    has_ended: bool,
}

impl<Batch> ReadJob<Batch> {
    pub(in crate::records) fn new() -> (Self, mpsc::Sender<ReadEvent<Batch>>, Arc<ReadMeter>) {
        let (sender, events) = mpsc::channel(QUEUED_EVENTS);
        let meter = Arc::<ReadMeter>::default();
        let next_report = Instant::now() + PROGRESS_PERIOD;
        (
            Self { events, meter: meter.clone(), reported: ReadProgress::default(), next_report, has_ended: false },
            sender,
            meter,
        )
    }

    /// `None` after `Done` or `Failed`. Safe to cancel.
    pub async fn next(&mut self) -> Option<ReadEvent<Batch>> {
        loop {
            if Instant::now() >= self.next_report && !self.events.is_closed() && !self.has_ended {
                self.next_report = Instant::now() + PROGRESS_PERIOD;
                let progress = self.meter.progress();
                if progress != self.reported || progress.waiting.is_some() {
                    self.reported = progress;
                    return Some(ReadEvent::Progress(progress));
                }
            }
            if let Ok(event) = tokio::time::timeout_at(self.next_report, self.events.recv()).await {
                return self.note_end(event);
            }
        }
    }

    /// A worker that died must not look like one that finished.
    fn note_end(&mut self, event: Option<ReadEvent<Batch>>) -> Option<ReadEvent<Batch>> {
        let died =
            || ReadEvent::Failed(Problem::new(ErrorCode::Internal, "the read stopped", "This is a fault in klane."));
        let event = event.or_else(|| (!self.has_ended).then(died));
        self.has_ended |= matches!(event, Some(ReadEvent::Done(_) | ReadEvent::Failed(_)));
        event
    }

    /// Stops within milliseconds. What was found still arrives, then `Done` with the rest as gaps and a cursor.
    pub fn cancel(&self) {
        self.meter.cancel();
    }
}

impl<Batch> Drop for ReadJob<Batch> {
    fn drop(&mut self) {
        self.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_worker_that_dies_fails_its_job() {
        let (mut job, worker, _) = <ReadJob>::new();
        drop(worker);
        assert!(matches!(job.next().await, Some(ReadEvent::Failed(problem)) if problem.code == ErrorCode::Internal));
        assert!(job.next().await.is_none());
    }
}
