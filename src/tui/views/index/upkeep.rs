//! What can be done to an index besides a sync.

use crate::engine::index::{Policy, Reclaimed};
use crate::tui::prelude::*;

/// A task that may free disk space.
pub enum Upkeep {
    SetPolicy(String, Policy),
    Drop(String),
    CollectGarbage,
}

impl Task for Upkeep {
    type Output = Result<Reclaimed, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        Some(match self {
            Self::SetPolicy(topic, policy) => engine.set_index_policy(&topic, policy).await,
            Self::Drop(topic) => engine.drop_index(&topic).await,
            Self::CollectGarbage => engine.collect_index_garbage().await,
        })
    }
}

impl Upkeep {
    /// Says what came of it, whatever is on screen by then.
    pub fn start(self, state: &mut State) {
        let done = match &self {
            Self::SetPolicy(topic, _) => format!("Changed the policy of {topic}"),
            Self::Drop(topic) => format!("Dropped the index of {topic}"),
            Self::CollectGarbage => "Cleaned up the indexes".into(),
        };
        state.run_task(self, |state, outcome| match outcome {
            Err(problem) => state.report(&problem),
            Ok(Reclaimed { bytes, warnings }) => {
                state.say(if bytes > 0 { format!("{done}, which freed {}", text::size(bytes)) } else { done });
                warnings.into_iter().for_each(|warning| state.warn(warning.message));
            }
        });
    }
}

/// Stops the sync of a topic's index.
pub struct CancelSync(pub String);

impl Task for CancelSync {
    type Output = ();
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        cx.engine()?.cancel_sync(&self.0);
        None
    }
}
