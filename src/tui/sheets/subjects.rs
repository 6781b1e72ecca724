//! The registry's subjects.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::changes::{self, Target};
use super::subject;
use crate::projection::subjects::Subject;
use crate::projection::{LaneId, LaneState, Snapshot};
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{AnyList, Desk, Item, List, Sheet, Sort, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel};

fn version_count(subject: &Subject) -> Option<usize> {
    subject.versions.as_ref().map(Vec::len)
}

fn latest_id(subject: &Subject) -> Option<u32> {
    subject.latest()?.id
}

impl Item for Arc<Subject> {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "NAME", descending: false, compare: |a, b| a.name.cmp(&b.name) },
        Sort { column: "VERSIONS", descending: true, compare: |a, b| version_count(a).cmp(&version_count(b)) },
        Sort { column: "ID", descending: true, compare: |a, b| latest_id(a).cmp(&latest_id(b)) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let kind = self.latest().map_or("", |latest| latest.kind.name());
        format!("{} {kind} {}", self.name, self.topics.join(" ")).into()
    }
}

#[derive(Default)]
pub struct Subjects {
    list: List<Arc<Subject>>,
    table: Option<Arc<crate::projection::subjects::Subjects>>,
}

/// Why the snapshot has no subjects, for a placard.
pub fn why_none(state: &State, canvas: &Canvas) -> Vec<(String, ratatui::style::Style)> {
    let theme = canvas.theme;
    match state.snapshot.lane(LaneId::Subjects).map(|lane| (lane.state, &lane.error)) {
        Some((_, Some(problem))) => figures::problem(canvas, problem),
        _ if state.snapshot.subjects.is_some() => vec![("The registry has no subjects".into(), theme.muted)],
        Some((LaneState::Off, _)) => vec![
            ("No schema registry is set".into(), theme.text),
            ("Start klane with --registry URL, or give the cluster a registry in the config file.".into(), theme.muted),
        ],
        _ => vec![(format!("Reading the subjects{}", canvas.glyphs.ellipsis), theme.muted)],
    }
}

impl Sheet for Subjects {
    fn crumb(&self) -> String {
        "subjects".into()
    }

    fn context(&self) -> Context {
        Context::Subjects
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![
            (Command::Open, "versions"),
            (Command::Diff, "last change"),
            (Command::Find, "filter"),
            (Command::ShowChanges, "change"),
            (Command::Sort, "sort"),
            (Command::Copy, "copy"),
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        if self.table.as_ref().map(Arc::as_ptr) != snapshot.subjects.as_ref().map(Arc::as_ptr) {
            self.table = snapshot.subjects.clone();
            self.list.replace(self.table.iter().flat_map(|table| table.subjects.clone()).collect());
        }
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        if changes::offer(invocation, desk, || Target::Subject(self.list.selected_name())) {
            return true;
        }
        let Some(selected) = self.list.selected().cloned() else { return false };
        match (invocation.command, selected.versions.as_deref()) {
            (Command::Open, _) => desk.then(move |state| subject::open(state, &selected.name, None)),
            (Command::Diff, Some([.., old, new])) => subject::compare(desk, &selected.name, old.version, new.version),
            (Command::Diff, _) => desk.say(Tone::Plain, "A diff needs two versions"),
            _ => return false,
        }
        true
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let status = figures::lane_freshness(state, canvas, LaneId::Subjects);
        let panel = Panel { focused: true, title: canvas.title("Subjects"), status, ..Panel::default() };
        let columns = vec![
            Column::text("NAME", 20, 70),
            Column::whole("TYPE").spare(1),
            Column::figure("VERSIONS", 0).spare(3),
            Column::figure("LATEST", 0),
            Column::figure("ID", 0).spare(2),
            Column::text("TOPICS", 12, 60).spare(4),
            Column::text("REFERRED TO BY", 14, 60).spare(5),
        ];
        let pane = ListPane { list: &self.list, panel, columns, when_empty: why_none(state, canvas) };
        pane.draw(canvas, area, |canvas, subject| {
            let latest = subject.latest();
            vec![
                canvas.plain(&subject.name),
                canvas.muted(latest.map_or("", |latest| latest.kind.name())),
                version_count(subject)
                    .map_or_else(|| canvas.warning("unread"), |count| canvas.plain(count.to_string())),
                canvas.plain(latest.map(|latest| format!("v{}", latest.version)).unwrap_or_default()),
                canvas.muted(latest_id(subject).map(|id| id.to_string()).unwrap_or_default()),
                canvas.plain(subject.topics.join(", ")),
                canvas.muted(subject.referenced_by.join(", ")),
            ]
        });
        None
    }
}
