//! A key's versions, and what changed in each.

use super::entry::{self, RecordEntry};
use crate::payload::CHANGE_ARROW;
use crate::query::term_for_key;
use crate::records::aggregate::versions::{self, FieldDiff, KeyVersion, VersionKind};
use crate::tui::prelude::*;

/// Of a version's row. The pane beneath has more.
const CHANGES_IN_A_ROW: usize = 8;

struct KeyHistoryView {
    scope: Scope,
    scan: RunningScan<Vec<KeyVersion>>,
    list: List<RecordEntry<KeyVersion>>,
    /// Only such a list can lead back to the record, for the view to be opened again.
    is_from_a_paged_list: bool,
}

pub fn open_key_history(state: &mut State) -> Result<(), Problem> {
    let record = state.require_hit()?;
    if bytes_of(&record, Side::Key).is_none() {
        return Err(bad_command("This record has no key", "Trace one of its values instead."));
    }
    let term = term_for_key(&decode(&(state.setup.decoders)(&record.topic), Side::Key, &record).content);
    let scope = Scope::of_topic(&record.topic).with_query(&term, Some(Query::parse(&term, 0)?));
    let is_from_a_paged_list = state.order().is_some();
    let view = KeyHistoryView::new(scope.verified(), is_from_a_paged_list, &mut state.effects);
    state.push(view);
    Ok(())
}

impl KeyHistoryView {
    fn new(scope: Scope, is_from_a_paged_list: bool, effects: &mut Effects) -> Self {
        let scan = RunningScan::start(ReadVersions(scope.selection.clone()), effects);
        Self { scope, scan, list: List::default(), is_from_a_paged_list }
    }

    fn cells(state: &State, canvas: &Canvas, entry: &RecordEntry<KeyVersion>, time_pattern: &str) -> Vec<TableCell> {
        let KeyVersion { step, changes, event, .. } = &entry.note;
        let [_, value] = entry.key_and_value(state, canvas, None);
        let what = match step {
            _ if let Some(event) = event => styled_event(canvas, event),
            VersionKind::Changed | VersionKind::Unchanged => {
                canvas.dotted(changes.iter().take(CHANGES_IN_A_ROW).map(|change| styled_change(canvas, change, 40)))
            }
            _ => value,
        };
        let step = match step {
            VersionKind::Deleted => canvas.error(step.code()),
            VersionKind::Unknown => canvas.warning(step.code()),
            _ => canvas.plain(step.code()),
        };
        let own = [Column::whole("STEP").of(step), Column::text("CHANGES", 20, state.size.width.into()).of(what)];
        entry.lead(state, canvas, time_pattern).into_iter().chain(own).collect()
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
        let inside = canvas.panel(area, Panel { position, ..canvas.titled("Changes", false) });
        let cells = usize::from(inside.width / 2);
        let lines: Vec<Text> = changes.iter().take(room).map(|change| styled_change(canvas, change, cells)).collect();
        canvas.lines(inside.inner(Margin::new(1, 0)), &lines);
    }
}

fn styled_event(canvas: &Canvas, line: &str) -> Text {
    let parts = line.split(CHANGE_ARROW).flat_map(|part| [canvas.muted(CHANGE_ARROW), canvas.plain(part)]);
    canvas.with_arrows(parts.skip(1).flatten().collect())
}

fn styled_change(canvas: &Canvas, change: &FieldDiff, cells: usize) -> Text {
    let style = match change {
        FieldDiff { old: None, .. } => canvas.theme.ok,
        FieldDiff { new: None, .. } => canvas.theme.error,
        _ => canvas.theme.text,
    };
    vec![span(change.in_words(cells), style)]
}

impl View for KeyHistoryView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["key history".into()]
    }

    fn reopen(&self, _: &Clock, _: TimeBounds) -> Option<String> {
        self.is_from_a_paged_list.then(|| Command::KeyHistory.name().to_owned())
    }

    fn hints(&self, _: &State) -> Hints {
        entry::hints()
    }

    fn is_reading(&self) -> bool {
        self.scan.is_running()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn selected_hit(&self) -> Option<Hit> {
        entry::selected(&self.list)
    }

    fn target(&self) -> Target {
        Target::Records(self.scope.clone().into(), self.selected_hit())
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        if invocation.command == Command::Reload {
            *self = Self::new(self.scope.clone(), self.is_from_a_paged_list, cx.effects);
            return true;
        }
        self.scan.run(invocation.command, cx) || entry::run(&mut self.list, None, invocation, cx)
    }

    /// It opens at the newest.
    fn settle(&mut self, _: &mut ViewContext) {
        let Some(versions) = self.scan.take() else { return };
        self.list.replace(RecordEntry::all(versions.into_iter().map(|version| (version.record.clone(), version))));
        let length = self.list.len();
        self.list.cursor.apply(Motion::Last, length);
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let versions = self.list.unfiltered();
        let found = format!("{}{}", self.scan.bound(canvas), counted(versions.len() as u64, "version", "versions"));
        let area = self.scan.above_foot(state, canvas, area, canvas.title(found));
        let most = versions.iter().map(|entry| entry.note.changes.len()).max().unwrap_or(0) as u16;
        let height = if most == 0 || state.is_cramped() { 0 } else { (most + 2).min(area.height / 2) };
        let [upper, lower] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
        let title = canvas.title(format!("History of {} in {}", self.scope.query_text, self.scope.title()));
        let note = canvas.muted("what retention and compaction have left");
        let panel = Panel { focused: true, title, note, ..Panel::default() };
        let when_empty = self.scan.why_empty(canvas, "No record has this key");
        let time_pattern = entry::times_pattern(state, &self.list);
        self.list
            .draw(canvas, upper, panel, when_empty, |canvas, entry| Self::cells(state, canvas, entry, time_pattern));
        self.draw_changes(canvas, lower);
    }
}

struct ReadVersions(Selection);

impl Scan for ReadVersions {
    type Sum = Vec<KeyVersion>;
    async fn scan(self, mut cx: ScanContext<Self::Sum>) -> Result<(Self::Sum, ReadSummary), Problem> {
        let topic = self.0.topics[0].clone();
        let job = cx.engine.read(versions::request(self.0));
        let mut records = Vec::new();
        let mut summary = cx.drive(job, &mut records, Vec::extend_from_slice, |_| None).await?;
        let decoder = cx.engine.waiting_decoder(&topic, &Default::default());
        off_thread(move || (versions::conclude(records, &decoder, &mut summary), summary)).await
    }
}
