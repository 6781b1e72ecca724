//! Fetches the whole records for the previews that a search of the index gives.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Effects, Scope, State, ViewContext, ViewEvent};
use crate::model::{Hit, Problem, Record};
use crate::tui::keys::{Command, Invocation};
use crate::tui::task::{Task, TaskContext, TaskReceiver};

/// After a read that failed.
pub const RETRY_AFTER: Duration = Duration::from_secs(3);
pub const GONE: &str = "Kafka no longer has this record: it was compacted away, or has expired";
pub const OFFLINE: &str = "Offline, there is only what the index keeps of this record";

/// The records that Kafka still has.
pub type Fetched = Result<Vec<Arc<Record>>, Problem>;

/// The previews are all of one topic.
struct FetchRecords(Vec<Hit>);

impl Task for FetchRecords {
    type Output = Fetched;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let offsets = self.0.iter().map(|preview| (preview.partition, preview.offset)).collect();
        Some(cx.engine()?.fetch_hits(&self.0[0].topic, offsets, &Default::default()).await)
    }
}

/// Fetches for one view, one request at a time. Every view hears of the outcome.
#[derive(Default)]
pub struct PreviewFetcher {
    previews: Vec<Hit>,
    fetch: Option<TaskReceiver<Fetched>>,
    retry_at: Option<Instant>,
}

impl PreviewFetcher {
    /// Collects an answer, and returns whether another fetch can start.
    pub fn settle(&mut self, cx: &mut ViewContext) -> bool {
        let Some(fetched) = TaskReceiver::take(&mut self.fetch) else { return self.fetch.is_none() };
        self.retry_at = fetched.is_err().then(|| cx.clock.now.instant + RETRY_AFTER);
        let previews = std::mem::take(&mut self.previews);
        cx.then(move |state| state.replace_previews(&previews, &fetched));
        false
    }

    pub fn has_just_failed(&self, now: Instant) -> bool {
        self.retry_at.is_some_and(|due| now < due)
    }

    /// It fetches those of the first one's topic.
    pub fn start(&mut self, mut previews: Vec<Hit>, effects: &mut Effects) {
        let Some(topic) = previews.first().map(|preview| preview.topic.clone()) else { return };
        previews.retain(|preview| preview.topic == topic);
        self.fetch = Some(effects.start(FetchRecords(previews.clone())));
        self.previews = previews;
    }
}

impl State {
    fn replace_previews(&mut self, previews: &[Hit], fetched: &Fetched) {
        for preview in previews {
            let whole = fetched.as_ref().map(|found| found.iter().find(|record| preview.is_at(record)));
            self.broadcast(&ViewEvent::Fetched { preview, whole });
        }
    }

    /// Returns whether the command has to wait for the whole record, of which the selected row is only the start.
    pub(super) fn waits_for_record(&mut self, invocation: Invocation) -> bool {
        use Command::*;
        let command = invocation.command;
        let needs_bytes = matches!(command, Save | Mark | Diff | Formats | Schema | Original);
        let needs_text =
            matches!(command, Copy | CopyKey | Pager | FindValue | Narrow | Exclude | TraceValue | KeyHistory);
        let Some(row) = self.selected_hit().filter(|_| self.is_on_a_record()) else { return false };
        let Some(preview) = row.preview() else { return false };
        if !(needs_bytes || needs_text && (preview.key.is_cut || preview.value.is_cut)) {
            return false;
        }
        if self.scope().is_some_and(Scope::is_offline) {
            self.warn(OFFLINE);
            return true;
        }
        let context = self.key_context();
        self.run_task(FetchRecords(vec![row.clone()]), move |state, outcome| {
            state.replace_previews(std::slice::from_ref(&row), &outcome);
            let is_still_there = state.key_context() == context && state.prompt.is_none();
            let is_same =
                |now: &Hit| (now.offset, now.partition, &now.topic) == (row.offset, row.partition, &row.topic);
            match (outcome, state.selected_hit().filter(|now| is_still_there && is_same(now))) {
                (Err(problem), _) => state.report(&problem),
                (_, Some(record)) if record.preview().is_some() => state.warn(GONE),
                (_, Some(_)) => state.run(invocation),
                (_, None) => state.say("The selection moved before the record came, so nothing was done"),
            }
        });
        true
    }
}
