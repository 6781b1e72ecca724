//! A read in progress: the front end's handle, and the worker's side of it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::kafka::fetch::Wait;
use crate::model::{Job, Problem, Record, supervised};
use crate::records::{ReadEvent, ReadProgress, ReadSummary};

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);
const QUEUED_EVENTS: usize = 4;

/// A running read. Once cancelled it stops within milliseconds, and `Done` gives the rest as gaps and a cursor.
pub type ReadJob<Batch = Vec<Arc<Record>>> = Job<ReadEvent<Batch>>;

/// A read's progress and its cancellation, which all its threads share.
#[derive(Default)]
pub struct ReadMeter {
    pub done: AtomicU64,
    pub total: AtomicU64,
    pub matched: AtomicU64,
    waiting: Mutex<Option<Wait>>,
    cancellation: CancellationToken,
}

/// Counts the work that a user waits for, to which work in the background yields.
#[derive(Clone, Default)]
pub struct Foreground(Arc<AtomicU64>);

/// Held for as long as a user waits.
pub struct ForegroundGuard(Foreground);

impl Foreground {
    pub fn enter(&self) -> ForegroundGuard {
        self.0.fetch_add(1, Relaxed);
        ForegroundGuard(self.clone())
    }

    pub fn is_busy(&self) -> bool {
        self.0.load(Relaxed) > 0
    }
}

impl Drop for ForegroundGuard {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

impl ReadMeter {
    pub fn new(cancellation: CancellationToken) -> Arc<Self> {
        Arc::new(Self { cancellation, ..Self::default() })
    }

    /// For work that ends with this read, and is no part of its progress.
    pub fn uncounted(&self) -> Arc<Self> {
        Self::new(self.cancellation.clone())
    }

    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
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

/// Runs a read, reports its progress, and ends its job with `Done` or `Failed` even if it panics.
pub fn spawn<Batch: Send + 'static, Read: Future<Output = Result<ReadSummary, Problem>> + Send + 'static>(
    runtime: &Handle,
    read: impl FnOnce(mpsc::Sender<ReadEvent<Batch>>, Arc<ReadMeter>) -> Read,
) -> ReadJob<Batch> {
    let (job, sender) = Job::new(QUEUED_EVENTS);
    // A read that stops itself has not been cancelled by its front end.
    let meter = ReadMeter::new(sender.cancellation.child_token());
    let mut read = Box::pin(supervised("the read", read(sender.events.clone(), meter.clone())));
    runtime.spawn(async move {
        let mut reported = ReadProgress::default();
        let outcome = loop {
            let report = async {
                tokio::time::sleep(PROGRESS_PERIOD).await;
                let room = sender.events.reserve().await;
                let progress = meter.progress();
                if let Ok(room) = room
                    && (progress != reported || progress.waiting.is_some())
                {
                    reported = progress;
                    room.send(ReadEvent::Progress(progress));
                }
            };
            tokio::select! {
                outcome = &mut read => break outcome.flatten(),
                () = report => {}
            }
        };
        sender.send(outcome.map_or_else(ReadEvent::Failed, ReadEvent::Done)).await;
    });
    job
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ErrorCode;

    #[tokio::test]
    async fn a_worker_that_dies_fails_its_job() {
        let mut job: ReadJob = spawn(&Handle::current(), |_, _| async { panic!("on purpose") });
        assert!(matches!(job.next().await, Some(ReadEvent::Failed(problem)) if problem.code == ErrorCode::Internal));
        assert!(job.next().await.is_none());
    }
}
