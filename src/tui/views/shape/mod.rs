//! The fields of some topics, under the changes to them.

use crate::records::shape::{ChangeKind, FieldUse, Shape, ShapeChange, Shapes};
use crate::tui::prelude::*;

impl ListItem for ShapeChange {
    const SORTS: &[Sort<Self>] = &[
        Sort::descending("TIME", |left, right| left.millis.cmp(&right.millis)),
        Sort::ascending("FIELD", |left, right| left.field.cmp(&right.field)),
        Sort::ascending("CHANGE", |left, right| left.kind.cmp(&right.kind)),
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{} {} in {} p{} @ {}", self.field, <&str>::from(self.kind), self.topic, self.partition, self.offset)
            .into()
    }
}

/// A field, and its topic where there are several.
struct FieldRow {
    name: String,
    field: FieldUse,
}

impl ListItem for FieldRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("FIELD", |left, right| left.name.cmp(&right.name)),
        Sort::ascending("SHARE", |left, right| left.field.share.total_cmp(&right.field.share)),
        Sort::descending("FIRST SEEN", |left, right| left.field.times.cmp(&right.field.times)),
        Sort::ascending("LAST SEEN", |left, right| left.field.times.unzip().1.cmp(&right.field.times.unzip().1)),
    ];

    fn name(&self) -> Cow<'_, str> {
        (&self.name).into()
    }
}

struct ShapeView {
    scope: Scope,
    scan: RunningScan<Shapes>,
    records: u64,
    changes: List<ShapeChange>,
    fields: List<FieldRow>,
    /// The user has moved to the fields. With no changes they have the focus anyway.
    has_chosen_fields: bool,
}

pub fn open(state: &mut State, argument: &str) -> Result<(), Problem> {
    let view = ShapeView::new(topic_scope(state, argument)?, &mut state.effects);
    state.push(view);
    Ok(())
}

fn moment(state: &State, millis: Option<i64>) -> String {
    let day = |millis| state.clock.format(millis, "%F");
    let pattern = |millis| if day(millis) == day(state.clock.now.epoch_millis) { "%T" } else { "%F %R" };
    millis.map(|millis| state.clock.format(millis, pattern(millis))).unwrap_or_default()
}

impl ShapeView {
    fn new(scope: Scope, effects: &mut Effects) -> Self {
        let scan = RunningScan::start(FindShapes(Shape(scope.clone().verified().selection)), effects);
        Self { scope, scan, records: 0, changes: List::default(), fields: List::default(), has_chosen_fields: false }
    }

    fn is_on_fields(&self) -> bool {
        self.has_chosen_fields || self.changes.unfiltered().is_empty()
    }

    fn qualified(&self, topic: &str, field: &str) -> String {
        if self.scope.spans_topics() { format!("{topic} {field}") } else { field.to_owned() }
    }

    /// Lists the records that have the selected field, or those from the selected change on.
    fn open_selected(&self, cx: &mut ViewContext) -> Result<(), Problem> {
        let mut scope = self.scope.clone();
        match (self.is_on_fields(), self.fields.selected(), self.changes.selected()) {
            (true, Some(FieldRow { field, .. }), _) => {
                let in_map = || bad_command("A query cannot name the keys of a map", "Choose the field that holds it.");
                let text = scope.narrowed_by(field.query.as_deref().ok_or_else(in_map)?);
                scope = scope.with_query(&text, Some(Query::parse(&text, cx.clock.here())?));
                scope.selection.topics = vec![field.topic.to_string()];
                cx.then(|state| state.open_records(scope));
            }
            (false, _, Some(ShapeChange { topic, partition, offset, .. })) => {
                scope.selection.topics = vec![topic.to_string()];
                let start = ReadStart::Offset { partition: *partition, offset: *offset };
                cx.then(|state| state.open_records_at(scope, Order::Oldest, start));
            }
            _ => cx.say("No row is selected"),
        }
        Ok(())
    }

    fn change_cells(&self, state: &State, canvas: &Canvas, change: &ShapeChange) -> Vec<TableCell> {
        let width = state.size.width.into();
        let style = if change.kind == ChangeKind::Added { canvas.theme.ok } else { canvas.theme.warning };
        vec![
            Column::whole("TIME").of(canvas.plain(moment(state, change.millis))),
            Column::text("FIELD", 12, width).of(canvas.plain(self.qualified(&change.topic, &change.field))),
            Column::whole("CHANGE").of(vec![span(<&str>::from(change.kind), style)]),
            Column::text("TYPE", 16, 40).spare(2).of(canvas.plain(change.type_names())),
            Column::figure("P", 1).spare(3).of(canvas.muted(change.partition.to_string())),
            Column::figure("OFFSET", 0).spare(4).of(canvas.muted(change.offset.to_string())),
            Column::text("CAME WITH", 21, width).spare(1).of(canvas.plain(change.origin())),
        ]
    }

    fn field_cells(&self, state: &State, canvas: &Canvas, FieldRow { name, field }: &FieldRow) -> Vec<TableCell> {
        let (first, last) = field.times.unzip();
        let count = format!("{}{}", self.scan.bound(canvas), grouped(field.count));
        vec![
            Column::text("FIELD", 16, state.size.width.into()).of(canvas.plain(name)),
            Column::text("TYPES", 14, 50).of(canvas.plain(field.type_names())),
            Column::figure("COUNT", 0).spare(3).of(canvas.muted(count)),
            Column::figure("SHARE", 6).of(canvas.plain(text::percent(field.share))),
            Column::whole("FIRST SEEN").spare(1).of(canvas.muted(moment(state, first))),
            Column::whole("LAST SEEN").spare(2).of(canvas.muted(moment(state, last))),
        ]
    }
}

impl View for ShapeView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["shape".into()]
    }

    fn reopen(&self, _: &Clock, _: TimeBounds) -> Option<String> {
        Some(line_for(Command::Shape, &self.scope))
    }

    fn hints(&self, _: &State) -> Hints {
        let open = if self.is_on_fields() { "its records" } else { "first record" };
        hints![Open => open, NextPane => "pane", Find => "filter", Sort => "sort", Copy => "copy", Reload => "read again"]
    }

    fn is_reading(&self) -> bool {
        self.scan.is_running()
    }

    /// Until its read ends, the fields are its only pane.
    fn arrangement(&mut self) -> Vec<String> {
        list_lines(&self.fields)
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(if self.is_on_fields() { &mut self.fields } else { &mut self.changes })
    }

    fn topics(&self) -> Vec<String> {
        self.scope.selection.topics.clone()
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match invocation.command {
            Command::Reload => *self = Self::new(self.scope.clone(), cx.effects),
            Command::NextPane | Command::PreviousPane if self.changes.unfiltered().is_empty() => {
                cx.say("No field has changed, so there is only this pane")
            }
            Command::NextPane | Command::PreviousPane => self.has_chosen_fields = !self.is_on_fields(),
            Command::Open => self.open_selected(cx).unwrap_or_else(|problem| cx.say_as(MessageLevel::Error, &problem)),
            command => return self.scan.run(command, cx),
        }
        true
    }

    fn settle(&mut self, _: &mut ViewContext) {
        let Some(Shapes { records, fields, changes }) = self.scan.take() else { return };
        self.records = records;
        let rows = fields
            .into_iter()
            .map(|field| FieldRow { name: self.qualified(&field.topic, &field.field), field })
            .collect();
        self.fields.replace(rows);
        self.changes.replace_keeping_top(changes);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let rows = [self.changes.unfiltered().len(), self.fields.unfiltered().len()];
        let found = format!(
            "{}, {} in {}{}",
            counted(rows[0] as u64, "change", "changes"),
            counted(rows[1] as u64, "field", "fields"),
            self.scan.bound(canvas),
            counted(self.records, "record", "records")
        );
        let area = self.scan.above_foot(state, canvas, area, canvas.title(found));
        let is_on_fields = self.is_on_fields();
        let [upper, lower] = match state.is_cramped() {
            true => lists::stacked(state, area, rows, is_on_fields),
            false => {
                let height = (rows[0] + 3).min((area.height / 2).into()) as u16;
                Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area)
            }
        };
        let panel = canvas.titled(format!("Changes of shape in {}", self.scope.title()), !is_on_fields);
        let when_empty = self.scan.why_empty(canvas, "No field was added, removed or retyped");
        self.changes.draw(canvas, upper, panel, when_empty, |canvas, change| self.change_cells(state, canvas, change));
        let panel = Panel { note: scope_note(state, canvas, &self.scope), ..canvas.titled("Fields", is_on_fields) };
        let when_empty = self.scan.why_empty(canvas, "No fields");
        self.fields.draw(canvas, lower, panel, when_empty, |canvas, row| self.field_cells(state, canvas, row));
    }
}

struct FindShapes(Shape);

impl Scan for FindShapes {
    type Sum = Shapes;
    async fn scan(self, mut cx: ScanContext<Shapes>) -> Result<(Shapes, ReadSummary), Problem> {
        cx.answer(self.0, |shapes, _| Ok(shapes)).await
    }
}
