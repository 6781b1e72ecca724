//! A key's versions, and the latest value of every key.

use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::entry::{self, Entry};
use super::work::{Work, off_thread};
use super::{line_for, refusal};
use crate::model::{Problem, Record};
use crate::records::aggregate::versions::{self, FieldDiff, KeyVersion, VersionKind};
use crate::records::{Latest, Selection};
use crate::tui::content::{counted, grouped};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{AnyList, Bounds, Clock, Desk, Effects, List, Motion, Scope, Sheet, State};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span};

const MAX_KEYS: usize = 100_000;
const MAX_LATEST_BYTES: usize = 128_000_000;
/// Of a version's row. The pane beneath has more.
const CHANGES_IN_A_ROW: usize = 8;

fn hints() -> Vec<(Command, &'static str)> {
    vec![
        (Command::Open, "inspect"),
        (Command::TraceValue, "follow an id"),
        (Command::Find, "filter"),
        (Command::Sort, "sort"),
        (Command::Reload, "again"),
    ]
}

struct History {
    scope: Scope,
    work: Work<Vec<KeyVersion>>,
    list: List<Entry<KeyVersion>>,
    /// Then the record beneath it will be another by the time that it is opened again.
    is_from_a_tail: bool,
}

/// Of the key that the scope's query finds.
pub fn open_history(state: &mut State, scope: Scope) {
    let history = History::new(scope, state.live().is_some(), &mut state.effects);
    state.open_sheet(history);
}

impl History {
    fn new(scope: Scope, is_from_a_tail: bool, effects: &mut Effects) -> Self {
        let selection = scope.selection.clone();
        let work = Work::start(effects, |driver| async move {
            let engine = driver.engine.clone();
            let topic = selection.topics[0].clone();
            let mut records = Vec::new();
            let job = engine.read(versions::request(selection));
            let mut summary = driver.drive(job, &mut records, Vec::extend_from_slice, |_| None).await?;
            off_thread(move || {
                let decoder = engine.waiting_decoder(&topic, &Default::default());
                (versions::conclude(records, &decoder, &mut summary), summary)
            })
            .await
        });
        Self { scope, work, list: List::default(), is_from_a_tail }
    }

    fn cells(state: &State, canvas: &Canvas, entry: &Entry<KeyVersion>, time_pattern: &str) -> Vec<Text> {
        let KeyVersion { step, changes, .. } = &entry.note;
        let [_, value] = entry.key_and_value(state, canvas, None);
        let what = match step {
            VersionKind::Changed | VersionKind::Unchanged => {
                canvas.dotted(changes.iter().take(CHANGES_IN_A_ROW).map(|change| in_ink(canvas, change, 40)))
            }
            _ => value,
        };
        let step = match step {
            VersionKind::Deleted => canvas.error(step.code()),
            VersionKind::Unknown => canvas.warning(step.code()),
            _ => canvas.plain(step.code()),
        };
        entry.lead(state, canvas, time_pattern).into_iter().chain([step, what]).collect()
    }

    /// The selected version's, one a line.
    fn draw_changes(&self, canvas: &mut Canvas, area: Rect) {
        let Some(KeyVersion { changes, more_changes, .. }) = self.list.selected().map(|entry| &entry.note) else {
            return;
        };
        let room = usize::from(area.height.saturating_sub(2));
        let all = changes.len() + more_changes;
        let position = match all > room {
            true => canvas.warning(format!("the first {room} of {}", grouped(all as u64))),
            false => Text::new(),
        };
        let inside = canvas.panel(area, Panel { title: canvas.title("Changes"), position, ..Panel::default() });
        let cells = usize::from(inside.width / 2);
        let lines: Vec<Text> = changes.iter().take(room).map(|change| in_ink(canvas, change, cells)).collect();
        canvas.lines(inside.inner(Margin::new(1, 0)), &lines);
    }
}

fn in_ink(canvas: &Canvas, change: &FieldDiff, cells: usize) -> Text {
    let style = match change {
        FieldDiff { old: None, .. } => canvas.theme.ok,
        FieldDiff { new: None, .. } => canvas.theme.error,
        _ => canvas.theme.text,
    };
    vec![span(change.in_words(cells), style)]
}

impl Sheet for History {
    fn crumb(&self) -> String {
        "key history".into()
    }

    fn reopen(&self, _: &Clock, _: Bounds) -> Option<String> {
        (!self.is_from_a_tail).then(|| Command::KeyHistory.name().to_owned())
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        hints()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        if invocation.command == Command::Reload {
            *self = Self::new(self.scope.clone(), self.is_from_a_tail, desk.effects);
            return true;
        }
        self.work.run(invocation.command, desk) || entry::run(&mut self.list, None, invocation, desk)
    }

    /// It opens at the newest.
    fn settle(&mut self, _: &mut Desk) {
        let Some(versions) = self.work.take() else { return };
        self.list.replace(Entry::all(versions.into_iter().map(|version| (version.record.clone(), version))));
        let length = self.list.len();
        self.list.cursor.apply(Motion::Last, length);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let versions = self.list.unfiltered();
        let found = format!("{}{}", self.work.bound(canvas), counted(versions.len() as u64, "version", "versions"));
        let area = self.work.above_foot(state, canvas, area, canvas.title(found));
        let most = versions.iter().map(|entry| entry.note.changes.len()).max().unwrap_or(0) as u16;
        let height = if most == 0 || state.is_cramped() { 0 } else { (most + 2).min(area.height / 2) };
        let [upper, lower] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
        let title = canvas.title(format!("History of {} in {}", self.scope.query_text, self.scope.title()));
        let note = canvas.muted("what retention and compaction have left");
        let pane = ListPane {
            list: &self.list,
            panel: Panel { focused: true, title, note, ..Panel::default() },
            columns: vec![
                Column::whole("TIME").spare(1),
                Column::figure("P", 2).spare(3),
                Column::figure("OFFSET", 0).spare(2),
                Column::whole("STEP"),
                Column::text("CHANGES", 20, area.width.into()),
            ],
            when_empty: self.work.why_empty(canvas, "No record has this key"),
        };
        let time_pattern = entry::times_pattern(state, &self.list);
        pane.draw(canvas, upper, |canvas, entry| Self::cells(state, canvas, entry, time_pattern));
        self.draw_changes(canvas, lower);
        None
    }
}

struct Newest {
    scope: Scope,
    work: Work<Vec<Arc<Record>>>,
    list: List<Entry<()>>,
    deleted: usize,
}

/// The scope's query is put to the latest records, not to those that they replaced.
pub fn open_latest(state: &mut State, scope: Scope) -> Result<(), Problem> {
    if scope.spans_topics() {
        return Err(refusal("A key belongs to one topic", "Write :latest TOPIC."));
    }
    let newest = Newest::new(scope, &mut state.effects);
    state.open_sheet(newest);
    Ok(())
}

impl Newest {
    fn new(scope: Scope, effects: &mut Effects) -> Self {
        let query = scope.selection.query.clone();
        let topic = scope.title();
        let selection = Selection { query: None, index: Default::default(), ..scope.selection.clone() };
        let work = Work::start(effects, |driver| async move {
            let engine = driver.engine.clone();
            let mut latest = Latest::new(MAX_KEYS, MAX_LATEST_BYTES);
            let mut summary = driver.drive(engine.export(selection), &mut latest, Latest::add, |_| None).await?;
            off_thread(move || {
                let decoder = engine.waiting_decoder(&topic, &Default::default());
                (latest.conclude(query, &decoder, &mut summary), summary)
            })
            .await
        });
        Self { scope, work, list: List::default(), deleted: 0 }
    }
}

impl Sheet for Newest {
    fn crumb(&self) -> String {
        "latest".into()
    }

    fn reopen(&self, _: &Clock, _: Bounds) -> Option<String> {
        Some(line_for(Command::Latest, &self.scope))
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        hints()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        if invocation.command == Command::Reload {
            *self = Self::new(self.scope.clone(), desk.effects);
            return true;
        }
        let query = self.scope.selection.query.clone();
        self.work.run(invocation.command, desk) || entry::run(&mut self.list, query, invocation, desk)
    }

    fn settle(&mut self, _: &mut Desk) {
        let Some(records) = self.work.take() else { return };
        self.deleted = records.iter().filter(|record| record.value.is_none()).count();
        self.list.replace(Entry::all(records.into_iter().map(|record| (record, ()))));
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let live = counted((self.list.unfiltered().len() - self.deleted) as u64, "key", "keys");
        let deleted =
            if self.deleted > 0 { format!(" and {} deleted", grouped(self.deleted as u64)) } else { "".into() };
        let found = canvas.title(format!("{}{live}{deleted}", self.work.bound(canvas)));
        let area = self.work.above_foot(state, canvas, area, found);
        let title = canvas.title(format!("Latest value of each key in {}", self.scope.title()));
        let pane = ListPane {
            list: &self.list,
            panel: Panel { focused: true, title, note: super::limits(state, canvas, &self.scope), ..Panel::default() },
            columns: vec![
                Column::text("KEY", 12, 40),
                Column::whole("TIME").spare(1),
                Column::figure("P", 2).spare(3),
                Column::figure("OFFSET", 0).spare(2),
                Column::text("VALUE", 30, area.width.into()),
            ],
            when_empty: self.work.why_empty(canvas, "No keys"),
        };
        let time_pattern = entry::times_pattern(state, &self.list);
        let query = self.scope.selection.query.as_deref();
        pane.draw(canvas, area, |canvas, entry| {
            let [key, value] = entry.key_and_value(state, canvas, query);
            [key].into_iter().chain(entry.lead(state, canvas, time_pattern)).chain([value]).collect()
        });
        None
    }
}
