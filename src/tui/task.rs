//! Background work. A task is a plain value that says what is wanted. The session runs it on the runtime, and whoever
//! started it collects the answers when the state next settles.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::{Notify, mpsc};

use crate::engine::Engine;
use crate::model::{ErrorCode, Problem};
use crate::records::Resume;

/// A task that answers faster than the screen takes it waits.
const MAX_WAITING_ANSWERS: usize = 4;

/// Work that must not hold up the screen: whatever asks Kafka, reads a file or keeps a thread busy.
pub trait Task: Send + 'static {
    type Output: Send + 'static;

    /// Returns the last answer, if there is one. Earlier ones go through [`TaskContext::send`].
    fn run(self, cx: TaskContext<Self::Output>) -> impl Future<Output = Option<Self::Output>> + Send;
}

/// What a view can tell a task that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// End early, and still give the last answer.
    Stop,
    Pause,
    Resume(Resume),
    /// Keep answers this far apart.
    SlowTo(Duration),
}

/// What a running task has to work with.
pub struct TaskContext<T> {
    engine: Option<Engine>,
    answers: mpsc::Sender<T>,
    signals: mpsc::UnboundedReceiver<Signal>,
    answered: Arc<Notify>,
}

impl<T> TaskContext<T> {
    /// `None` until a cluster is chosen.
    pub fn engine(&self) -> Option<Engine> {
        self.engine.clone()
    }

    pub async fn send(&self, answer: T) {
        if self.answers.send(answer).await.is_ok() {
            self.answered.notify_one();
        }
    }

    /// Safe to cancel.
    pub async fn signal(&mut self) -> Option<Signal> {
        self.signals.recv().await
    }
}

/// Runs a step that blocks on a thread of its own. A panic is passed on, for the session to report.
pub async fn blocking<T: Send + 'static>(step: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    match tokio::task::spawn_blocking(step).await {
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        outcome => outcome.ok(),
    }
}

/// For work that ended with no last answer.
pub fn broke_off(what: &str) -> Problem {
    Problem::new(ErrorCode::Internal, format!("{what} broke off"), "This is a bug in klane; its log has the cause.")
}

/// Where a task's answers arrive. Dropping it ends the task.
pub struct TaskReceiver<T> {
    answers: mpsc::Receiver<T>,
    /// Each signal takes a key press or a frame, so the queue needs no bound.
    signals: mpsc::UnboundedSender<Signal>,
    /// Set whenever an answer is taken.
    has_news: Rc<Cell<bool>>,
}

impl<T> TaskReceiver<T> {
    pub fn next(&mut self) -> Option<T> {
        self.answers.try_recv().ok().inspect(|_| self.has_news.set(true))
    }

    /// For a task that answers once. The slot is emptied when it has, or when it has ended without.
    pub fn take(slot: &mut Option<Self>) -> Option<T> {
        let answer = slot.as_mut()?.next();
        slot.take_if(|receiver| answer.is_some() || (receiver.answers.is_closed() && receiver.answers.is_empty()));
        answer
    }

    pub fn signal(&self, signal: Signal) {
        // A task that has ended needs no telling.
        let _ = self.signals.send(signal);
    }
}

/// A task that has yet to run, with its ends of the channels. A test reads it, and answers in its place.
pub struct QueuedTask<T: Task> {
    pub task: T,
    pub answers: mpsc::Sender<T::Output>,
    pub signals: mpsc::UnboundedReceiver<Signal>,
    /// It runs to its end, though nobody listens.
    pub is_detached: bool,
}

impl<T: Task> QueuedTask<T> {
    pub fn new(task: T, has_news: Rc<Cell<bool>>) -> (Self, TaskReceiver<T::Output>) {
        let (answer_sender, answer_receiver) = mpsc::channel(MAX_WAITING_ANSWERS);
        let (signal_sender, signal_receiver) = mpsc::unbounded_channel();
        let queued = Self { task, answers: answer_sender, signals: signal_receiver, is_detached: false };
        (queued, TaskReceiver { answers: answer_receiver, signals: signal_sender, has_news })
    }
}

/// A [`QueuedTask`] of any type.
pub trait AnyTask: Any {
    /// `answered` is notified after each answer.
    fn run(self: Box<Self>, engine: Option<Engine>, answered: Arc<Notify>) -> BoxFuture<'static, ()>;

    fn name(&self) -> &'static str;

    /// The `mpsc::Sender` of its answers.
    #[cfg(test)]
    fn sender(&self) -> &dyn Any;
}

impl<T: Task> AnyTask for QueuedTask<T> {
    fn run(self: Box<Self>, engine: Option<Engine>, answered: Arc<Notify>) -> BoxFuture<'static, ()> {
        let Self { task, answers, signals, is_detached } = *self;
        Box::pin(async move {
            let cx = TaskContext { engine, answers: answers.clone(), signals, answered: answered.clone() };
            let last = tokio::select! {
                biased;
                () = answers.closed(), if !is_detached => None,
                last = task.run(cx) => last,
            };
            if let Some(last) = last
                && answers.send(last).await.is_ok()
            {
                answered.notify_one();
            }
        })
    }

    fn name(&self) -> &'static str {
        std::any::type_name::<T>()
    }

    #[cfg(test)]
    fn sender(&self) -> &dyn Any {
        &self.answers
    }
}

/// Only the name, since a task can hold a password.
impl fmt::Debug for dyn AnyTask {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
