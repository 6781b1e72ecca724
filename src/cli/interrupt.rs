//! Ctrl-C in a headless command.

use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::outcome::{Status, exit};

/// How long a command has to say what it covered. One that is stuck writing to a full pipe still ends.
const GRACE: Duration = Duration::from_millis(700);

/// Tells whether Ctrl-C has been pressed.
#[derive(Clone)]
pub struct Interrupt(CancellationToken);

impl Interrupt {
    pub fn watch(runtime: &Handle) -> Self {
        let pressed = CancellationToken::new();
        let _inside = runtime.enter();
        // Without a handler the signal ends the process by itself, with the same status.
        if let Ok(mut signals) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt()) {
            let pressed = pressed.clone();
            runtime.spawn(async move {
                signals.recv().await;
                pressed.cancel();
                let _ = tokio::time::timeout(GRACE, signals.recv()).await;
                exit(Status::INTERRUPTED);
            });
        }
        Self(pressed)
    }

    pub fn happened(&self) -> bool {
        self.0.is_cancelled()
    }

    pub async fn wait(&self) {
        self.0.cancelled().await;
    }
}
