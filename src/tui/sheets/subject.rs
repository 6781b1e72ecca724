//! One subject: its versions, what they refer to and are used by, and the selected one's schema.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Position, Rect};

use super::changes::{self, Target};
use super::diff::Diff;
use super::lines::Lines;
use super::subjects::why_none;
use crate::engine::decoding::DiffLine;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::payload::{SchemaLabel, Side};
use crate::projection::Snapshot;
use crate::projection::subjects::{Subject, SubjectVersion};
use crate::records::{Order, Start};
use crate::tui::files::suggest;
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{AnyList, Desk, Item, List, Scope, Sheet, Sort, State, Tone, View};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span};

impl Item for SubjectVersion {
    const SORTS: &'static [Sort<Self>] =
        &[Sort { column: "VERSION", descending: true, compare: |a, b| a.version.cmp(&b.version) }];

    fn name(&self) -> Cow<'_, str> {
        self.version.to_string().into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    Topic,
    /// With no version, the latest.
    RefersTo(Option<u32>),
    ReferredToBy,
}

struct Link {
    relation: Relation,
    name: String,
}

impl Item for Link {
    const SORTS: &'static [Sort<Self>] =
        &[Sort { column: "LINK", descending: false, compare: |a, b| a.relation.cmp(&b.relation) }];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Focus {
    #[default]
    Versions,
    Schema,
    Links,
}

#[derive(Default)]
struct Versions {
    name: String,
    subject: Option<Arc<Subject>>,
    versions: List<SubjectVersion>,
    links: List<Link>,
    /// The version to select, once the versions are known.
    wanted: Option<u32>,
    /// The version that the schema and the links are those of. The inner `None` is the latest.
    shown: Option<Option<u32>>,
    marked: Option<u32>,
    schema: Lines,
    focus: Focus,
}

pub fn open(state: &mut State, name: &str, version: Option<u32>) {
    state.open_sheet(Versions { name: name.to_owned(), wanted: version, ..Versions::default() });
}

pub fn names(state: &State) -> impl Iterator<Item = &str> {
    state.snapshot.subjects.iter().flat_map(|table| &table.subjects).map(|subject| &*subject.name)
}

pub fn open_by_name(state: &mut State, name: &str) -> Result<(), Problem> {
    if state.snapshot.subjects.as_ref().is_some_and(|table| table.get(name).is_none()) {
        let next_step = suggest(name, names(state), ":subjects lists them.");
        return Err(Problem::new(ErrorCode::BadCommand, format!("There is no subject `{name}`"), next_step));
    }
    open(state, name, None);
    Ok(())
}

/// That of the inspector's side, or else of the value or the key.
pub fn open_for_record(state: &mut State) -> Result<(), Problem> {
    let Some(record) = state.selected_record() else { return Ok(()) };
    let first = if let Some(View::Inspector(it)) = state.views.last() { it.spec.tab.side() } else { Side::Value };
    let decoder = (state.setup.decoders)(&record.topic);
    let label = |side| Some(decoder.label(side, decoder.decode(side, &record.view()).schema?));
    let (cause, next_step) = match [first, Side::Value, Side::Key].into_iter().find_map(label).as_deref() {
        Some(SchemaLabel { subject: Some(name), version, .. }) => {
            open(state, name, *version);
            return Ok(());
        }
        Some(label) => (format!("No subject is known for this record's schema ({label})"), ":subjects lists them all."),
        None => ("This record names no schema".into(), ":subjects lists those in the registry."),
    };
    Err(Problem::new(ErrorCode::NotFound, cause, next_step))
}

pub fn compare(desk: &mut Desk, subject: &str, old: u32, new: u32) {
    let name = subject.to_owned();
    let titles = [format!("{subject} v{old}"), format!("v{new}")];
    let lines = desk.effects.ask_once(move |engine| async move { engine.schema_diff(name, old, Some(new)).await });
    let [old, new] = titles;
    desk.then(|state| state.open_sheet(Diff::new(old, new, lines)));
}

impl Versions {
    fn list_links(&mut self) {
        let link = |relation, name: &str| Link { relation, name: name.to_owned() };
        let references = self.versions.selected().into_iter().flat_map(|version| &version.references);
        let mut links: Vec<_> =
            references.map(|it| link(Relation::RefersTo(it.version.try_into().ok()), &it.subject)).collect();
        if let Some(subject) = &self.subject {
            links.extend(subject.topics.iter().map(|topic| link(Relation::Topic, topic)));
            links.extend(subject.referenced_by.iter().map(|name| link(Relation::ReferredToBy, name)));
        }
        self.links.replace(links);
    }

    /// With the marked version, or else with the one before.
    fn compare_selected(&self, desk: &mut Desk) {
        let selected = self.versions.selected().map(|version| version.version);
        let numbers = self.versions.unfiltered().iter().map(|version| version.version);
        let before = numbers.filter(|number| Some(*number) < selected).max();
        match selected.zip(self.marked.filter(|marked| Some(*marked) != selected).or(before)) {
            Some((one, other)) => compare(desk, &self.name, one.min(other), one.max(other)),
            None => desk.say(Tone::Plain, "There is no earlier version: mark another to compare with"),
        }
    }

    fn follow_link(&self, desk: &mut Desk) {
        let Some(Link { relation, name }) = self.links.selected() else { return };
        let relation = *relation;
        let name = name.clone();
        desk.then(move |state| match relation {
            Relation::Topic => state.browse(Scope::of(vec![name]), Order::Newest, Start::Edge),
            Relation::RefersTo(version) => open(state, &name, version),
            Relation::ReferredToBy => open(state, &name, None),
        });
    }

    fn draw_versions(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let panel =
            Panel { focused: self.focus == Focus::Versions, title: canvas.title("Versions"), ..Panel::default() };
        let columns = vec![Column::whole("VERSION"), Column::figure("ID", 0), Column::text("SEEN IN", 8, 60).spare(1)];
        let when_empty = match state.snapshot.subjects {
            Some(_) => vec![("The versions could not be read".into(), canvas.theme.warning)],
            None => why_none(state, canvas),
        };
        ListPane { list: &self.versions, panel, columns, when_empty }.draw_with_cursor(
            canvas,
            area,
            true,
            |canvas, it| {
                let mark = (self.marked == Some(it.version))
                    .then(|| span(format!(" {}", canvas.glyphs.marked), canvas.theme.accent));
                vec![
                    canvas.plain(format!("v{}", it.version)).into_iter().chain(mark).collect(),
                    canvas.muted(it.id.map(|id| id.to_string()).unwrap_or_default()),
                    canvas.plain(it.seen_in.join(", ")),
                ]
            },
        );
    }

    fn draw_links(&self, canvas: &mut Canvas, area: Rect) {
        let panel = Panel { focused: self.focus == Focus::Links, title: canvas.title("Links"), ..Panel::default() };
        let columns = vec![Column::whole("LINK"), Column::text("NAME", 10, 80)];
        let when_empty = vec![("No topic is known to use it, and it has no references".into(), canvas.theme.muted)];
        ListPane { list: &self.links, panel, columns, when_empty }.draw(canvas, area, |canvas, link| {
            let (relation, version) = match link.relation {
                Relation::Topic => ("topic", None),
                Relation::RefersTo(version) => ("refers to", version),
                Relation::ReferredToBy => ("used by", None),
            };
            let version = canvas.muted(version.map(|version| format!(" v{version}")).unwrap_or_default());
            vec![canvas.muted(relation), [canvas.plain(&link.name), version].concat()]
        });
    }

    fn draw_schema(&self, canvas: &mut Canvas, area: Rect) {
        let selected = self.versions.selected();
        let title =
            canvas.title(selected.map_or_else(|| self.name.clone(), |it| format!("{} v{}", self.name, it.version)));
        let status: Text = canvas.muted(selected.map_or("", |version| version.kind.name()));
        self.schema.draw(
            canvas,
            area,
            Panel { focused: self.focus == Focus::Schema, title, status, ..Panel::default() },
        );
    }
}

impl Sheet for Versions {
    fn crumb(&self) -> String {
        format!("subject {}", self.name)
    }

    fn context(&self) -> Context {
        Context::Subjects
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let own = match self.focus {
            Focus::Versions => vec![(Command::Open, "schema"), (Command::Diff, "diff"), (Command::Mark, "mark")],
            Focus::Schema => vec![(Command::Diff, "diff")],
            Focus::Links => vec![(Command::Open, "open")],
        };
        [
            own,
            vec![
                (Command::NextPane, "pane"),
                (Command::Edit, "new version"),
                (Command::Copy, "copy schema"),
                (Command::Pager, "pager"),
            ],
        ]
        .concat()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        match self.focus {
            Focus::Versions => Some(&mut self.versions),
            Focus::Links => Some(&mut self.links),
            Focus::Schema => None,
        }
    }

    fn refresh(&mut self, snapshot: &Snapshot) {
        let subject = snapshot.subjects.as_ref().and_then(|subjects| subjects.get(&self.name));
        if subject.map(Arc::as_ptr) == self.subject.as_ref().map(Arc::as_ptr) {
            return;
        }
        self.subject = subject.cloned();
        self.versions.replace(subject.and_then(|subject| subject.versions.clone()).unwrap_or_default());
        self.wanted.take_if(|wanted| self.versions.select(&wanted.to_string()));
        self.list_links();
    }

    fn settle(&mut self, desk: &mut Desk) {
        let version = self.versions.selected().map(|version| version.version).or(self.wanted);
        if self.shown.replace(version) != Some(version) {
            let name = self.name.clone();
            self.schema = Lines::awaiting(desk.effects.ask_once(move |engine| async move {
                let schema = engine.schema_text(name, version).await;
                schema.map(|schema| schema.text.lines().map(|line| DiffLine::Same(line.into())).collect())
            }));
            self.list_links();
        }
        self.schema.settle();
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        const PANES: [Focus; 3] = [Focus::Versions, Focus::Schema, Focus::Links];
        if changes::offer(invocation, desk, || Target::Subject(Some(self.name.clone()))) {
            return true;
        }
        match (invocation.command, self.focus) {
            (Command::NextPane, focus) => self.focus = PANES[(focus as usize + 1) % PANES.len()],
            (Command::PreviousPane, focus) => self.focus = PANES[(focus as usize + 2) % PANES.len()],
            (Command::Open, Focus::Versions) => self.focus = Focus::Schema,
            (Command::Open, Focus::Links) => self.follow_link(desk),
            (Command::Diff, _) => self.compare_selected(desk),
            (Command::Mark, _) => {
                self.marked = self.versions.selected().map(|it| it.version).filter(|it| self.marked != Some(*it))
            }
            (Command::Copy | Command::Pager | Command::Left | Command::Right, _) | (_, Focus::Schema) => {
                return self.schema.run(invocation, "the schema", desk);
            }
            _ => return false,
        }
        true
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        match self.focus {
            _ if !state.is_cramped() => {
                let side = Constraint::Length((area.width / 3).clamp(30, 50));
                let [side, schema] = Layout::horizontal([side, Constraint::Fill(1)]).areas(area);
                let [versions, links] = Layout::vertical([Constraint::Fill(1); 2]).areas(side);
                self.draw_versions(state, canvas, versions);
                self.draw_links(canvas, links);
                self.draw_schema(canvas, schema);
            }
            Focus::Versions => self.draw_versions(state, canvas, area),
            Focus::Links => self.draw_links(canvas, area),
            Focus::Schema => self.draw_schema(canvas, area),
        }
        None
    }
}
