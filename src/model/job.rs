//! Work in the background that a front end follows and can cancel.

use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// A front end's handle on running work, such as a read, an export or a change. Dropping it cancels the work.
pub struct Job<Event> {
    events: mpsc::Receiver<Event>,
    cancellation: CancellationToken,
}

/// The worker's end of a [`Job`].
#[derive(Clone)]
pub struct JobSender<Event> {
    pub events: mpsc::Sender<Event>,
    pub cancellation: CancellationToken,
}

impl<Event> Job<Event> {
    /// Once `queue` events wait for the front end the worker waits too, which bounds memory.
    pub fn new(queue: usize) -> (Self, JobSender<Event>) {
        let (sender, events) = mpsc::channel(queue);
        let cancellation = CancellationToken::new();
        (Self { events, cancellation: cancellation.clone() }, JobSender { events: sender, cancellation })
    }

    /// For work that has nothing more to say once it is cancelled: its future is dropped then.
    pub fn spawn<Work>(runtime: &Handle, queue: usize, work: impl FnOnce(JobSender<Event>) -> Work) -> Self
    where
        Work: Future<Output = ()> + Send + 'static,
    {
        let (job, sender) = Self::new(queue);
        runtime.spawn(job.cancellation.clone().run_until_cancelled_owned(work(sender)));
        job
    }

    /// `None` after the last event. No event is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// As [`Self::next`], but it cancels the work if `signal` comes first, and goes on waiting.
    pub async fn next_or_cancel_on(&mut self, signal: impl Future<Output = ()>) -> Option<Event> {
        tokio::select! {
            biased;
            () = signal => self.cancel(),
            event = self.events.recv() => return event,
        }
        self.next().await
    }

    /// Asks the work to stop. A read, an export and a change still send a last event that says how far they got.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }
}

impl<Event> Drop for Job<Event> {
    fn drop(&mut self) {
        // First, so that the worker can tell a job that was abandoned from one that was cancelled.
        self.events.close();
        self.cancel();
    }
}

impl<Event> JobSender<Event> {
    /// Waits for room. It is no error if nobody listens any more.
    pub async fn send(&self, event: Event) {
        let _ = self.events.send(event).await;
    }

    /// For progress: a front end that is behind misses this event and gets a later one.
    pub fn send_if_room(&self, event: Event) {
        let _ = self.events.try_send(event);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Gives `false`, at once, if the job is cancelled.
    pub async fn pause(&self, time: Duration) -> bool {
        tokio::time::timeout(time, self.cancellation.cancelled()).await.is_err()
    }
}
