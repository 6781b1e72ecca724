//! Runs a tail on the engine.

use crate::records::{TailEvent, TailRequest};
use crate::tui::prelude::*;

impl Task for TailRequest {
    type Output = TailEvent;
    async fn run(self, mut cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let mut tail = cx.engine()?.tail(self);
        loop {
            tokio::select! {
                biased;
                Some(signal) = cx.signal() => match signal {
                    Signal::Pause | Signal::Stop => tail.pause(),
                    Signal::Resume(how) => tail.resume(how),
                    Signal::SlowTo(interval) => tail.slow_to(interval),
                },
                event = tail.next() => match event {
                    Some(frame @ TailEvent::Frame(_)) => cx.send(frame).await,
                    last => return last.or_else(|| Some(TailEvent::Failed(broke_off("The read")))),
                },
            }
        }
    }
}
