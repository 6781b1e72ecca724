//! One subject: its versions, what they refer to and are used by, and the selected one's schema.

use crate::engine::decoding::DiffLine;
use crate::payload::SchemaLabel;
use crate::projection::LaneState;
use crate::projection::subjects::{Subject, SubjectVersion};
use crate::tui::prelude::*;
use crate::tui::views::diff::DiffView;
use crate::tui::views::inspector;

impl ListItem for SubjectVersion {
    const DRIVES_OTHER_PANES: bool = true;
    const SORTS: &[Sort<Self>] = &[Sort::descending("VERSION", |a, b| a.version.cmp(&b.version))];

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

struct SubjectLink {
    relation: Relation,
    name: String,
}

impl ListItem for SubjectLink {
    const SORTS: &[Sort<Self>] = &[Sort::ascending("LINK", |a, b| a.relation.cmp(&b.relation))];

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
struct SubjectView {
    name: String,
    subject: Option<Arc<Subject>>,
    versions: List<SubjectVersion>,
    links: List<SubjectLink>,
    /// The version to select, once the versions are known.
    wanted: Option<u32>,
    /// The version that the schema and the links are those of. The inner `None` is the latest.
    shown: Option<Option<u32>>,
    marked: Option<u32>,
    schema: TextPane,
    focus: Focus,
}

pub fn open(state: &mut State, name: &str, version: Option<u32>) {
    state.push(SubjectView { name: name.to_owned(), wanted: version, ..SubjectView::default() });
}

pub fn names(state: &State) -> impl Iterator<Item = &str> {
    state.snapshot.subjects.iter().flat_map(|table| &table.subjects).map(|subject| &*subject.name)
}

pub fn open_by_name(state: &mut State, name: &str) -> Result<(), Problem> {
    if state.snapshot.subjects.as_ref().is_some_and(|table| table.get(name).is_none()) {
        let next_step = suggest(name, names(state), ":subjects lists them.");
        return Err(bad_command(format!("There is no subject `{name}`"), next_step));
    }
    open(state, name, None);
    Ok(())
}

/// That of the inspector's side, or else of the value or the key.
pub fn open_for_record(state: &mut State) -> Result<(), Problem> {
    let Some(record) = state.selected_record() else { return Ok(()) };
    let first = inspector::on_top(state).map_or(Side::Value, |inspector| inspector.spec.tab.side());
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

pub fn compare(cx: &mut ViewContext, subject: &str, old: u32, new: u32) {
    let lines = cx.effects.start(DiffSchemas { subject: subject.to_owned(), old, new });
    let view = DiffView::new(format!("{subject} v{old}"), format!("v{new}"), lines);
    cx.then(|state| state.push(view));
}

impl SubjectView {
    fn list_links(&mut self) {
        let link = |relation, name: &str| SubjectLink { relation, name: name.to_owned() };
        let references = self.versions.selected().into_iter().flat_map(|version| &version.references);
        let mut links: Vec<_> = references
            .map(|reference| link(Relation::RefersTo(reference.version.try_into().ok()), &reference.subject))
            .collect();
        if let Some(subject) = &self.subject {
            links.extend(subject.topics.iter().map(|topic| link(Relation::Topic, topic)));
            links.extend(subject.referenced_by.iter().map(|name| link(Relation::ReferredToBy, name)));
        }
        self.links.replace(links);
    }

    /// With the marked version, or else with the one before.
    fn compare_selected(&self, cx: &mut ViewContext) {
        let selected = self.versions.selected().map(|version| version.version);
        let numbers = self.versions.unfiltered().iter().map(|version| version.version);
        let before = numbers.filter(|number| Some(*number) < selected).max();
        match selected.zip(self.marked.filter(|marked| Some(*marked) != selected).or(before)) {
            Some((one, other)) => compare(cx, &self.name, one.min(other), one.max(other)),
            None => cx.say("There is no earlier version: mark another to compare with"),
        }
    }

    fn follow_link(&self, cx: &mut ViewContext) {
        let Some(SubjectLink { relation, name }) = self.links.selected() else { return cx.say("No row is selected") };
        let relation = *relation;
        let name = name.clone();
        cx.then(move |state| match relation {
            Relation::Topic => state.open_records(Scope::of(vec![name])),
            Relation::RefersTo(version) => open(state, &name, version),
            Relation::ReferredToBy => open(state, &name, None),
        });
    }

    fn draw_versions(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let panel = canvas.titled("Versions", self.focus == Focus::Versions);

        let when_empty = match state.snapshot.subjects {
            Some(_) => vec![("The versions could not be read".into(), canvas.theme.warning)],
            None => why_none(state, canvas),
        };
        self.versions.draw(canvas, area, panel, when_empty, |canvas, version| {
            let mark = (self.marked == Some(version.version))
                .then(|| span(format!(" {}", canvas.glyphs.marked), canvas.theme.accent));
            let name = canvas.plain(format!("v{}", version.version)).into_iter().chain(mark).collect();
            vec![
                Column::whole("VERSION").of(name),
                Column::figure("ID", 0).of(canvas.muted(version.id.map(|id| id.to_string()).unwrap_or_default())),
                Column::text("SEEN IN", 8, 60).spare(1).of(canvas.plain(version.seen_in.join(", "))),
            ]
        });
    }

    fn draw_links(&self, canvas: &mut Canvas, area: Rect) {
        let panel = canvas.titled("Links", self.focus == Focus::Links);

        let when_empty = canvas.note("No topic is known to use it, and it has no references");
        self.links.draw(canvas, area, panel, when_empty, |canvas, link| {
            let (relation, version) = match link.relation {
                Relation::Topic => ("topic", None),
                Relation::RefersTo(version) => ("refers to", version),
                Relation::ReferredToBy => ("used by", None),
            };
            let version = canvas.muted(version.map(|version| format!(" v{version}")).unwrap_or_default());
            vec![
                Column::whole("LINK").of(canvas.muted(relation)),
                Column::text("NAME", 10, 80).of([canvas.plain(&link.name), version].concat()),
            ]
        });
    }

    fn draw_schema(&self, canvas: &mut Canvas, area: Rect) {
        let selected = self.versions.selected();
        let title =
            canvas.title(selected.map_or_else(|| self.name.clone(), |row| format!("{} v{}", self.name, row.version)));
        let status: Text = canvas.muted(selected.map_or("", |version| version.kind.name()));
        let panel = Panel { focused: self.focus == Focus::Schema, title, status, ..Panel::default() };
        self.schema.draw(canvas, area, panel);
    }
}

impl View for SubjectView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("subject {}", self.name)]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Subjects
    }

    fn hints(&self, _: &State) -> Hints {
        let own = match self.focus {
            Focus::Versions => hints![Open => "schema", Diff => "diff", Mark => "mark"],
            Focus::Schema => hints![Diff => "diff"],
            Focus::Links => hints![Open => "open"],
        };
        [own, hints![NextPane => "pane", Edit => "new version", Copy => "copy schema", Pager => "pager"]].concat()
    }

    fn arrangement(&mut self) -> Vec<String> {
        list_lines(&self.versions)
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

    fn settle(&mut self, cx: &mut ViewContext) {
        let version = self.versions.selected().map(|version| version.version).or(self.wanted);
        if self.shown.replace(version) != Some(version) {
            self.schema = TextPane::awaiting(cx.effects.start(ReadSchema { subject: self.name.clone(), version }));
            self.list_links();
        }
        self.schema.settle();
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        const PANES: [Focus; 3] = [Focus::Versions, Focus::Schema, Focus::Links];

        match (invocation.command, self.focus) {
            (Command::NextPane, focus) => self.focus = PANES[(focus as usize + 1) % PANES.len()],
            (Command::PreviousPane, focus) => self.focus = PANES[(focus as usize + 2) % PANES.len()],
            (Command::Open, Focus::Versions) => self.focus = Focus::Schema,
            (Command::Open, Focus::Links) => self.follow_link(cx),
            (Command::Diff, _) => self.compare_selected(cx),
            (Command::Mark, _) => {
                self.marked =
                    self.versions.selected().map(|row| row.version).filter(|version| self.marked != Some(*version))
            }
            (Command::Copy | Command::Pager | Command::Left | Command::Right, _) | (_, Focus::Schema) => {
                return self.schema.run(invocation, "the schema", cx);
            }
            _ => return false,
        }
        true
    }

    fn target(&self) -> Target {
        Target::Subject(Some(self.name.clone()))
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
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
    }
}

/// Why the snapshot has no subjects, for a placeholder.
pub fn why_none(state: &State, canvas: &Canvas) -> Placeholder {
    match state.snapshot.lane(LaneId::Subjects).map(|lane| (lane.state, &lane.error)) {
        Some((_, Some(problem))) => figures::problem(canvas, problem),
        _ if state.snapshot.subjects.is_some() => canvas.note("The registry has no subjects"),
        Some((LaneState::Off, _)) => canvas.advise(
            "No schema registry is set",
            "Start klane with --registry URL, or give the cluster a registry in the config file.",
        ),
        _ => canvas.busy("Reading the subjects"),
    }
}

struct ReadSchema {
    subject: String,
    version: Option<u32>,
}

impl Task for ReadSchema {
    type Output = TextLines;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let schema = cx.engine()?.schema_text(self.subject, self.version).await;
        Some(schema.map(|schema| schema.text.lines().map(|line| DiffLine::Same(line.into())).collect()))
    }
}

struct DiffSchemas {
    subject: String,
    old: u32,
    new: u32,
}

impl Task for DiffSchemas {
    type Output = TextLines;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(cx.engine()?.schema_diff(self.subject, self.old, Some(self.new)).await)
    }
}
