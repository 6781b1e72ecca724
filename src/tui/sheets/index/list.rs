//! This cluster's indexes, with their syncs and policies. It needs no connection.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::policy::{Outcome, PolicyForm, summary};
use super::{plan, report};
use crate::engine::index::{IndexStatus, Indexes};
use crate::model::text;
use crate::records::{Order, Start};
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::panes::index::{ago, progress};
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{AnyList, Desk, Item, List, Scope, Sheet, Sort, State};
use crate::tui::widgets::{Canvas, Column, Panel, Text, wrap};

impl Item for IndexStatus {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "TOPIC", descending: false, compare: |a, b| a.topic.cmp(&b.topic) },
        Sort { column: "DISK", descending: true, compare: |a, b| a.bytes.cmp(&b.bytes) },
        Sort { column: "SYNCED", descending: true, compare: |a, b| a.synced_ms.cmp(&b.synced_ms) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.topic)
    }
}

#[derive(Default)]
struct IndexList {
    listed: Option<Arc<Indexes>>,
    list: List<IndexStatus>,
    /// The topic to select once it is listed, unless a key comes first.
    wanted: Option<String>,
    form: Option<(String, PolicyForm)>,
    /// The topic whose index goes if `drop` is the next command too.
    doomed: Option<String>,
}

pub fn open(state: &mut State, wanted: Option<String>) {
    state.open_sheet(IndexList { wanted, ..IndexList::default() });
}

impl IndexList {
    fn run_form(&mut self, command: Command, desk: &mut Desk) {
        let Some((topic, form)) = &mut self.form else { return };
        match form.run(command) {
            Outcome::Editing => return,
            Outcome::Cancelled => {}
            Outcome::Accepted(policy) => {
                let (topic, done) = (topic.clone(), format!("Changed the policy of {topic}"));
                let answer =
                    desk.effects.ask_once(|engine| async move { engine.set_index_policy(&topic, policy).await });
                desk.then(|state| state.when_answered(answer, |state, outcome| report(state, done, outcome)));
            }
        }
        self.form = None;
    }

    fn note(&self, state: &State, canvas: &Canvas, width: usize) -> Vec<Text> {
        let (Some(status), glyphs) = (self.list.selected(), canvas.glyphs) else { return Vec::new() };
        if self.doomed.is_some() {
            let key = state.way_to(Command::Drop);
            let size = text::size(status.bytes);
            let words = format!(
                "{} {key} again drops the index of {} ({size}). The topic is not touched.",
                glyphs.warning, status.topic
            );
            return wrap(&words, canvas.theme.warning, width);
        }
        match &status.problem {
            Some(problem) => wrap(&format!("{} {problem}", glyphs.error), canvas.theme.error, width),
            None => wrap(&format!("Policy: {}", summary(&status.policy)), canvas.theme.muted, width),
        }
    }
}

fn standing(canvas: &Canvas, status: &IndexStatus) -> Text {
    match (&status.sync, status.behind) {
        (Some(sync), _) if !sync.background || sync.left.is_some_and(|left| left.as_secs() > 0) => {
            progress(canvas, sync)
        }
        _ if !status.usable => canvas.error("not used"),
        _ if status.problem.is_some() => canvas.warning("sync failed"),
        (_, Some(0)) => canvas.good("up to date"),
        (_, Some(behind)) => canvas.plain(format!("{} {} behind", canvas.glyphs.idle, text::count(behind))),
        (_, None) => Text::new(),
    }
}

impl Sheet for IndexList {
    fn crumb(&self) -> String {
        "indexes".into()
    }

    fn context(&self) -> Context {
        if self.form.is_some() { Context::Prompt } else { Context::Indexes }
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let sync = match (&self.form, self.list.selected()) {
            (Some((_, form)), _) => return form.hints(),
            (_, None) => return Vec::new(),
            (_, Some(status)) if status.sync.is_some() => (Command::Stop, "stop"),
            (_, Some(status)) => (Command::Reload, if status.usable { "sync" } else { "rebuild" }),
        };
        vec![
            (Command::Open, "records"),
            sync,
            (Command::Policy, "policy"),
            (Command::IndexTopic, "fields"),
            (Command::Drop, "drop"),
            (Command::Sort, "sort"),
            (Command::Find, "filter"),
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, desk: &mut Desk) -> bool {
        if self.form.is_some() {
            self.run_form(command, desk);
            return true;
        }
        let doomed = self.doomed.take();
        self.wanted = None;
        let Some(status) = self.list.selected() else { return command == Command::ShowIndexes };
        let topic = status.topic.to_string();
        match command {
            Command::ShowIndexes => {}
            Command::Back if doomed.is_some() => {}
            Command::Open => desk.then(|state| state.browse(Scope::of(vec![topic]), Order::Newest, Start::Edge)),
            Command::IndexTopic => desk.then(|state| plan::open(state, topic)),
            Command::Reload if status.sync.is_none() => desk.then(|state| state.sync_index(topic, None, true)),
            Command::Stop if status.sync.is_some() => desk.then(|state| {
                state.chore(
                    |engine| async move {
                        engine.cancel_sync(&topic);
                    },
                    |_, ()| {},
                )
            }),
            Command::Policy => self.form = Some((topic, PolicyForm::new(&status.policy))),
            Command::Drop if doomed.as_ref() != Some(&topic) => self.doomed = Some(topic),
            Command::Drop => desk.then(|state| {
                let done = format!("Dropped the index of {topic}");
                state.chore(
                    |engine| async move { engine.drop_index(&topic).await },
                    |state, outcome| report(state, done, outcome),
                );
            }),
            _ => return false,
        }
        true
    }

    fn type_in(&mut self, text: &str, _: &mut Desk) {
        self.form.iter_mut().for_each(|(_, form)| form.type_in(text));
    }

    fn settle(&mut self, desk: &mut Desk) {
        if !self.listed.as_ref().is_some_and(|listed| Arc::ptr_eq(listed, desk.indexes)) {
            self.listed = Some(desk.indexes.clone());
            self.list.replace(desk.indexes.topics.values().cloned().collect());
            self.wanted.take_if(|wanted| self.list.select(wanted));
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        if let Some((topic, form)) = &self.form {
            return form.draw(canvas, area, topic);
        }
        let note = self.note(state, canvas, area.width.saturating_sub(2).into());
        let [list, below] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(note.len().min(3) as u16)]).areas(area);
        canvas.lines(below.inner(Margin::new(1, 0)), &note);
        let Indexes { bytes, budget, .. } = *state.indexes;
        let disk = format!("{} of {} on disk", text::size(bytes), text::size(budget));
        let status = if bytes > budget { canvas.warning(disk) } else { canvas.muted(disk) };
        let panel = Panel { focused: true, title: canvas.title("Indexes"), status, ..Panel::default() };
        let columns = vec![
            Column::text("TOPIC", 14, 60),
            Column::figure("RECORDS", 0).spare(2),
            Column::figure("DISK", 6).spare(1),
            Column::figure("SYNCED", 8).spare(3),
            Column::text("STATE", 22, 48),
            Column::text("POLICY", 12, 60).spare(4),
        ];
        let when_empty = vec![
            ("No topic of this cluster is indexed".into(), canvas.theme.text),
            (
                format!("{} on a topic shows what its index would cost.", state.way_to(Command::IndexTopic)),
                canvas.theme.muted,
            ),
        ];
        ListPane { list: &self.list, panel, columns, when_empty }.draw(canvas, list, |canvas, status| {
            vec![
                canvas.plain(&status.topic),
                canvas.plain(text::count(status.records)),
                canvas.plain(text::size(status.bytes)),
                canvas.muted(status.synced_ms.map(|millis| ago(state, millis)).unwrap_or_default()),
                standing(canvas, status),
                canvas.muted(summary(&status.policy)),
            ]
        });
        None
    }
}
