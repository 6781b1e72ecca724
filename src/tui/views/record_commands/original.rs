//! Going from a dead letter to the record that it was.

use crate::engine::trace::Original;
use crate::tui::prelude::*;

/// It opens over its own partition, so that `back` shows what came after it.
pub fn open_original(state: &mut State) -> Result<(), Problem> {
    let Some(dead) = state.require_hit()?.record().cloned() else { return Ok(()) };

    state.say("Reading the original record");
    state.run_task(ReadOriginal(dead.clone()), move |state, outcome| match outcome {
        Err(problem) => state.warn(&problem),
        Ok(_) if state.selected_hit().is_none_or(|now| !now.is_at(&dead)) => {
            state.say("The selection moved before the original came, so it was not opened")
        }
        Ok(original) => {
            let Record { partition, offset, .. } = *original.record;
            let scope = Scope::of_partition(&original.record.topic, partition);
            state.open_records_at(scope, Order::Oldest, ReadStart::Offset { partition, offset });
            state.inspect(original.record);
            state.message = None;
            original.doubt.into_iter().for_each(|doubt| state.warn(doubt.to_string()));
        }
    });
    Ok(())
}

struct ReadOriginal(Arc<Record>);

impl Task for ReadOriginal {
    type Output = Result<Original, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(cx.engine()?.original(&self.0, Default::default()).await)
    }
}
