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

type Work = Pin<Box<dyn Future<Output = ()> + Send>>;

pub struct Errand(Box<dyn FnOnce(Option<Engine>, Arc<Notify>) -> Work>);

impl Errand {
    /// `answered` is notified after each answer. There is no engine until a cluster is chosen.
    pub fn start(self, engine: Option<Engine>, answered: Arc<Notify>) -> Work {
        self.0(engine, answered)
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

    fn errand<T: Send + 'static, F: Future<Output = ()> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Option<Engine>, Replies<T>) -> Option<F> + 'static,
    ) -> Answers<T> {
        let (sender, receiver) = mpsc::channel(MAX_WAITING_ANSWERS);
        self.push(Effect::Ask(Errand(Box::new(move |engine, answered| {
            let work = work(engine, Replies { sender: sender.clone(), answered });
            Box::pin(async move {
                let Some(work) = work else { return };
                tokio::select! {
                    () = work => {}
                    () = sender.closed() => {}
                }
            })
        }))));
        Answers(receiver)
    }
}
