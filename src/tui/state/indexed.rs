//! What an index changes in a list of records: rows that stand in for records, syncs, and doing without the cluster.

use std::sync::Arc;

use super::browser::RETRY_AFTER;
use super::{Scope, State, Tone, View};
use crate::engine::index::{IndexStatus, Policy, SyncReport, SyncRequest};
use crate::model::Hit;
use crate::model::text;
use crate::model::{Problem, Record};
use crate::projection::LaneId;
use crate::records::{IndexUse, Start};
use crate::tui::content::counted;
use crate::tui::keys::{Command, Invocation};
use crate::tui::sheets::trace::histogram;

pub const GONE: &str = "Kafka no longer has this record: it was compacted away, or has expired";
const OFFLINE: &str = "Offline, there is only what the index keeps of this record";

type Fetched = Result<Vec<Arc<Record>>, Problem>;

impl State {
    pub fn index_of(&self, scope: &Scope) -> Option<&IndexStatus> {
        self.indexes.topics.get(scope.topic()?)
    }

    pub fn is_cut_off(&self) -> bool {
        self.snapshot
            .lane(LaneId::Topology)
            .is_some_and(|lane| lane.error.is_some() && (lane.stale || lane.read_at.is_none()))
    }

    /// It makes the index if there is none that can be used. A sync that nobody asked for speaks only of failure.
    pub fn sync_index(&mut self, topic: String, policy: Option<Policy>, was_asked: bool) {
        let request = SyncRequest { topic: topic.clone(), policy, ..SyncRequest::default() };
        self.chore(
            |engine| async move { engine.sync_index(request).await },
            move |state, outcome: Result<SyncReport, Problem>| match outcome {
                Ok(report) if was_asked => state.report_sync(&topic, &report),
                Ok(_) => {}
                Err(problem) => state.say(if was_asked { Tone::Error } else { Tone::Warning }, problem.to_string()),
            },
        );
    }

    fn report_sync(&mut self, topic: &str, report: &SyncReport) {
        let records = counted(report.records, "record", "records");
        let size = text::size(report.bytes);
        let flaw =
            report.gaps.first().map(ToString::to_string).or(report.warnings.first().map(|it| it.message.clone()));
        match flaw {
            _ if report.cancelled => self.say(Tone::Plain, format!("Stopped; the index of {topic} keeps {records}")),
            Some(flaw) => self.say(Tone::Warning, format!("The index of {topic} has {records}, but: {flaw}")),
            None => {
                let took = text::span(report.took);
                self.say(Tone::Plain, format!("The index of {topic} has {records} in {size}, synced in {took}"));
            }
        }
    }

    pub(super) fn toggle_offline(&mut self) {
        let Some(scope) = self.browser().map(|browser| &browser.scope) else {
            return self.say(Tone::Plain, "A tail cannot do without the cluster");
        };
        let mut scope = scope.clone();
        if scope.is_offline() && self.is_cut_off() {
            return self.say(Tone::Plain, "The cluster still does not answer");
        }
        if !scope.is_offline() && scope.topic().is_some() && self.index_of(&scope).is_none() {
            return self
                .say(Tone::Plain, format!("This topic has no index: {} plans one", self.way_to(Command::IndexTopic)));
        }
        scope.selection.index = if scope.is_offline() { IndexUse::Rows } else { IndexUse::Offline };
        self.rescope(scope);
    }

    pub(super) fn settle_indexed(&mut self) {
        let is_cut_off = self.is_cut_off();
        let status = self.browser().and_then(|browser| self.index_of(&browser.scope)).filter(|status| status.usable);
        let status = status.map(|status| (status.topic.to_string(), status.sync.is_some()));
        if let Some(((topic, is_syncing), browser)) = status.zip(self.browser_mut()) {
            if is_cut_off && !browser.scope.is_offline() && browser.window.rows.is_empty() && browser.length().is_none()
            {
                browser.scope.selection.index = IndexUse::Offline;
                browser.restart(Start::Edge);
            }
            if std::mem::take(&mut browser.wants_sync) && !is_syncing && !is_cut_off && !browser.scope.is_offline() {
                self.sync_index(topic, None, false);
            }
        }
        histogram::settle(self);
        self.fetch_what_is_shown();
    }

    /// The inspector's record, or else the rows on screen that may be gone or that lack a chosen column.
    fn fetch_what_is_shown(&mut self) {
        let is_offline = self.scope().is_some_and(Scope::is_offline);
        if let Some(View::Inspector(inspector)) = self.views.last_mut()
            && inspector.spec.hit.preview().is_some()
            && inspector.unfetched.is_none()
        {
            let record = inspector.spec.hit.clone();
            if is_offline {
                inspector.unfetched = Some(OFFLINE.into());
            } else if !self.is_fetching {
                self.fetch_in_turn(vec![record]);
            }
            return;
        }
        let is_resting = self.fetch_after.is_some_and(|due| self.clock.now.instant < due);
        let Some(browser) = self.browser().filter(|_| !is_offline && !self.is_fetching && !is_resting) else { return };
        let window = &browser.window;
        let has_columns = !browser.columns.chosen().is_empty();
        let at = window.cursor.index;
        let height = usize::from(self.size.height);
        let near = window.rows.iter().take(at + height).skip(at.saturating_sub(height)).filter(|row| !row.is_gone);
        let is_wanted = |record: &&Hit| {
            record.preview().is_some_and(|preview| preview.may_be_gone || (has_columns && preview.value.is_cut))
        };
        let mut wanted: Vec<_> = near.map(|row| &row.hit).filter(is_wanted).cloned().collect();
        if let Some(topic) = wanted.first().map(|record| record.topic.clone()) {
            wanted.retain(|record| record.topic == topic);
            self.fetch_in_turn(wanted);
        }
    }

    fn fetch_in_turn(&mut self, rows: Vec<Hit>) {
        self.is_fetching = true;
        self.fetch(rows, |state, outcome| {
            state.is_fetching = false;
            state.fetch_after = outcome.is_err().then(|| state.clock.now.instant + RETRY_AFTER);
        });
    }

    /// Puts whole records in the place of rows of one topic.
    fn fetch(&mut self, rows: Vec<Hit>, then: impl FnOnce(&mut Self, Result<(), Problem>) + 'static) {
        let topic = rows[0].topic.clone();
        let spots = rows.iter().map(|row| (row.partition, row.offset)).collect();
        self.chore(
            |engine| async move { engine.fetch_hits(&topic, spots, &Default::default()).await },
            move |state, fetched: Fetched| {
                for row in &rows {
                    let whole = fetched.as_ref().map(|found| found.iter().find(|record| row.is_at(record)));
                    state.replace_row(row, whole);
                }
                then(state, fetched.map(drop));
            },
        );
    }

    fn replace_row(&mut self, row: &Hit, whole: Result<Option<&Arc<Record>>, &Problem>) {
        for view in &mut self.views {
            match (view, whole) {
                (View::Records(browser), Ok(whole)) => browser.window.replace(row, whole),
                (View::Tail(live), Ok(Some(whole))) => live.replace(row, whole),
                (View::Inspector(inspector), _) if inspector.spec.hit.is_clone_of(row) => match whole {
                    Ok(Some(whole)) => {
                        inspector.show_record(whole.clone().into(), inspector.spec.decoder.clone(), true)
                    }
                    Ok(None) => inspector.unfetched = Some(GONE.into()),
                    Err(problem) => inspector.unfetched = Some(problem.to_string()),
                },
                _ => {}
            }
        }
    }

    /// Returns whether the command has to wait for the whole record, of which the selected row is only the start.
    pub(super) fn waits_for_record(&mut self, invocation: Invocation) -> bool {
        use Command::*;
        let needs_bytes = matches!(invocation.command, Save | Mark | Diff | Formats | Schema | Original);
        let needs_text = matches!(
            invocation.command,
            Copy | CopyKey | Pager | FindValue | Narrow | Exclude | TraceValue | KeyHistory
        );
        let Some(row) = self.selected_hit().filter(|_| Save.applies_in(self.context())) else { return false };
        let Some(preview) = row.preview() else { return false };
        if !(needs_bytes || needs_text && (preview.key.is_cut || preview.value.is_cut)) {
            return false;
        }
        if self.scope().is_some_and(Scope::is_offline) {
            self.say(Tone::Warning, OFFLINE);
            return true;
        }
        let context = self.context();
        self.fetch(vec![row.clone()], move |state, outcome| {
            let is_still_there = state.context() == context && state.prompt.is_none();
            match (
                outcome,
                state.selected_hit().filter(|now| {
                    is_still_there && (now.offset, now.partition, &now.topic) == (row.offset, row.partition, &row.topic)
                }),
            ) {
                (Err(problem), _) => state.say(Tone::Error, problem.to_string()),
                (_, Some(record)) if record.preview().is_some() => state.say(Tone::Warning, GONE),
                (_, Some(_)) => state.run(invocation),
                (_, None) => state.say(Tone::Plain, "The selection moved before the record came, so nothing was done"),
            }
        });
        true
    }
}

pub fn is_same_record(left: &Record, right: &Record) -> bool {
    (left.offset, left.partition, &left.topic) == (right.offset, right.partition, &right.topic)
}
