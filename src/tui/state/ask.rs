//! Work that a view hands to the engine, and the answers that it collects when the state next settles.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use tokio::sync::{Notify, mpsc};

use super::effect::{Effect, Effects};
use crate::engine::Engine;

/// Work that answers faster than the screen takes it waits.
const MAX_WAITING_ANSWERS: usize = 16;

/// The view's end. Dropping it stops the work.
pub struct Answers<T>(mpsc::Receiver<T>);

impl<T> Answers<T> {
    pub fn next(&mut self) -> Option<T> {
        self.0.try_recv().ok()
    }

    /// For work that answers once. The place is emptied when it has, or when it has ended without.
    pub fn take(place: &mut Option<Self>) -> Option<T> {
        let answer = place.as_mut()?.0.try_recv();
        place.take_if(|_| !matches!(answer, Err(mpsc::error::TryRecvError::Empty)));
        answer.ok()
    }
}

/// The work's end.
pub struct Replies<T> {
    sender: mpsc::Sender<T>,
    answered: Arc<Notify>,
}

impl<T> Replies<T> {
    pub async fn send(&self, answer: T) {
        if self.sender.send(answer).await.is_ok() {
            self.answered.notify_one();
        }
    }
}

impl<T: Send + 'static> Replies<T> {
    /// A panic is passed on, for the session to tell of.
    async fn send_blocking(self, work: impl FnOnce() -> T + Send + 'static) {
        match tokio::task::spawn_blocking(work).await {
            Ok(answer) => self.send(answer).await,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_) => {}
        }
    }
}

type Work = Pin<Box<dyn Future<Output = ()> + Send>>;

type Start = Box<dyn FnOnce(Option<Engine>, Arc<Notify>) -> Work>;

pub struct Errand {
    start: Start,
    /// The `mpsc::Sender` of its answers, so that a test can stand in for the engine.
    #[cfg(test)]
    pub sender: Box<dyn std::any::Any>,
}

impl Errand {
    /// `answered` is notified after each answer. There is no engine until a cluster is chosen.
    pub fn start(self, engine: Option<Engine>, answered: Arc<Notify>) -> Work {
        (self.start)(engine, answered)
    }
}

impl fmt::Debug for Errand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Errand")
    }
}

impl Effects {
    /// The work runs on the runtime, so whatever blocks belongs in `spawn_blocking`.
    pub fn ask<T: Send + 'static, F: Future<Output = ()> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Engine, Replies<T>) -> F + 'static,
    ) -> Answers<T> {
        self.errand(|engine, replies| Some(work(engine?, replies)))
    }

    /// For work that needs no cluster, and so runs even before one is chosen.
    pub fn ask_alone<T: Send + 'static, F: Future<Output = ()> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Replies<T>) -> F + 'static,
    ) -> Answers<T> {
        self.errand(|_, replies| Some(work(replies)))
    }

    pub fn ask_once<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Engine) -> F + 'static,
    ) -> Answers<T> {
        self.ask(|engine, replies| {
            let answer = work(engine);
            async move { replies.send(answer.await).await }
        })
    }

    /// For work that keeps a thread busy.
    pub fn compute<T: Send + 'static>(&mut self, work: impl FnOnce() -> T + Send + 'static) -> Answers<T> {
        self.ask_alone(|replies| replies.send_blocking(work))
    }

    pub fn compute_with<T: Send + 'static>(&mut self, work: impl FnOnce(Engine) -> T + Send + 'static) -> Answers<T> {
        self.ask(|engine, replies| replies.send_blocking(|| work(engine)))
    }

    fn errand<T: Send + 'static, F: Future<Output = ()> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Option<Engine>, Replies<T>) -> Option<F> + 'static,
    ) -> Answers<T> {
        let (sender, receiver) = mpsc::channel(MAX_WAITING_ANSWERS);
        #[cfg(test)]
        let spare = Box::new(sender.clone());
        let start: Start = Box::new(move |engine, answered| {
            let work = work(engine, Replies { sender: sender.clone(), answered });
            Box::pin(async move {
                let Some(work) = work else { return };
                tokio::select! {
                    () = work => {}
                    () = sender.closed() => {}
                }
            })
        });
        self.push(Effect::Ask(Errand {
            start,
            #[cfg(test)]
            sender: spare,
        }));
        Answers(receiver)
    }
}
