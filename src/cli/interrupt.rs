//! Ctrl-C in a headless command.

use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch;

use super::Status;

/// How long a command has to say what it covered. One that is stuck writing to a full pipe still ends.
const GRACE: Duration = Duration::from_millis(700);

pub struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
    pub fn watch(runtime: &Handle) -> Self {
        let (pressed, receiver) = watch::channel(false);
        let _inside = runtime.enter();
        // Without a handler the signal ends the process by itself, with the same status.
        if let Ok(mut signals) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt()) {
            runtime.spawn(async move {
                signals.recv().await;
                pressed.send_replace(true);
                let _ = tokio::time::timeout(GRACE, signals.recv()).await;
                super::exit(Status::INTERRUPTED);
            });
        }
        Self(receiver)
    }

    pub fn happened(&self) -> bool {
        *self.0.borrow()
    }

    /// What `work` gives, or `None` if Ctrl-C comes first. It does so once: then `was_seen` is set.
    pub async fn unless<T>(&mut self, was_seen: &mut bool, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            done = work => Some(done),
            () = self.wait(), if !*was_seen => {
                *was_seen = true;
                None
            }
        }
    }

    /// Safe to cancel.
    pub async fn wait(&mut self) {
        if self.0.wait_for(|&pressed| pressed).await.is_err() {
            std::future::pending().await
        }
    }
}
