//! Runs the reads of a list on the engine.

use crate::records::{ReadEvent, ReadJob, ReadRequest};
use crate::tui::prelude::*;

/// An answer of a read or a count.
pub type HitEvent = ReadEvent<Vec<Hit>>;

impl Task for ReadRequest {
    type Output = HitEvent;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        forward(cx.engine()?.hits(self), cx).await
    }
}

/// Counts the matches of a search.
pub struct CountRecords(pub Selection);

impl Task for CountRecords {
    type Output = HitEvent;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        forward(cx.engine()?.count(self.0), cx).await
    }
}

async fn forward(mut job: ReadJob<Vec<Hit>>, mut cx: TaskContext<HitEvent>) -> Option<HitEvent> {
    loop {
        tokio::select! {
            biased;
            Some(Signal::Stop) = cx.signal() => job.cancel(),
            event = job.next() => cx.send(event?).await,
        }
    }
}
