//! The changes made to this cluster from here, and the steps of the selected one.

use super::step_table::{self, StepTable, step_cells, step_columns, text_width};
use crate::changes::JournalEntry;
use crate::tui::prelude::*;

impl ListItem for JournalEntry {
    const DRIVES_OTHER_PANES: bool = true;
    const SORTS: &[Sort<Self>] = &[
        Sort::descending("ID", |a, b| a.id.cmp(&b.id)),
        Sort::descending("STATE", |a, b| a.state().to_string().cmp(&b.state().to_string())),
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{} {}", self.id, self.title).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.name(), self.state()).into()
    }
}

/// The journal of this cluster.
pub struct JournalView {
    answer: Option<TaskReceiver<Result<Vec<JournalEntry>, Problem>>>,
    failure: Option<Problem>,
    changes: List<JournalEntry>,
    on_steps: bool,
    scroll: Scroll,
}

impl JournalView {
    pub fn read(effects: &mut Effects) -> Self {
        let answer = Some(effects.start(ReadJournal));
        Self { answer, failure: None, changes: List::default(), on_steps: false, scroll: Scroll::default() }
    }

    fn draw_steps(&self, canvas: &mut Canvas, area: Rect, entry: &JournalEntry) {
        let panel = canvas.titled(format!("Change {}", entry.id), self.on_steps);
        let mut columns = step_columns(entry.steps.iter());
        columns.push(Column::whole("OUTCOME"));
        let words = entry.final_because.as_ref().map(|why| format!("It cannot be undone: {why}."));
        let foot = wrap(&words.unwrap_or_default(), canvas.theme.muted, text_width(area));
        let table =
            StepTable { scroll: &self.scroll, panel, columns, rows: entry.steps.len(), notes: Vec::new(), foot };
        table.draw(canvas, area, |canvas, row| {
            [step_cells(canvas, &entry.steps[row]), vec![step_table::outcome(canvas, entry.outcomes[row])]].concat()
        });
    }
}

impl View for JournalView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["journal".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        let can_undo = self.changes.selected().is_some_and(JournalEntry::is_undoable);
        hints![Undo if can_undo => "undo it", NextPane => "pane", Find => "filter", Reload => "reload"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.changes)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let selected = self.changes.selected().map(|entry| entry.id);
        match invocation.command {
            Command::Reload | Command::Journal => *self = Self::read(cx.effects),
            Command::Open | Command::NextPane | Command::PreviousPane if selected.is_some() => self.on_steps ^= true,
            Command::Back if self.on_steps => self.on_steps = false,
            Command::Undo if selected.is_none() => cx.say("No change is selected"),
            _ if self.on_steps && self.scroll.run(invocation) => {}
            _ => {
                self.scroll = Scroll::default();
                return false;
            }
        }
        true
    }

    fn target(&self) -> Target {
        self.changes.selected().map(|entry| Target::Change(entry.id)).unwrap_or_default()
    }

    fn notify(&mut self, event: &ViewEvent, cx: &mut ViewContext) {
        if let ViewEvent::Changed { .. } = event {
            *self = Self::read(cx.effects);
        }
    }

    fn settle(&mut self, _: &mut ViewContext) {
        match TaskReceiver::take(&mut self.answer) {
            Some(Ok(changes)) => self.changes.replace(changes),
            Some(Err(problem)) => self.failure = Some(problem),
            None => {}
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let selected = self.changes.selected();
        let [upper, lower] = match selected {
            Some(entry) => lists::stacked(state, area, [self.changes.len(), entry.steps.len() + 2], self.on_steps),
            None => [area, Rect::ZERO],
        };
        let when_empty = match (&self.answer, &self.failure) {
            (Some(_), _) => canvas.busy("Reading"),
            (_, Some(problem)) => figures::problem(canvas, problem),
            _ => canvas.note("No change to this cluster was made from this data folder"),
        };
        let panel = canvas.titled("Journal", !self.on_steps);
        self.changes.draw(canvas, upper, panel, when_empty, |canvas, entry| {
            let time = (entry.time != 0).then(|| state.clock.format(entry.time, "%m-%d %H:%M:%S"));
            let undo = if entry.is_undoable() { canvas.plain("yes") } else { canvas.muted("no") };
            vec![
                Column::figure("ID", 0).of(canvas.plain(entry.id.to_string())),
                Column::whole("TIME").spare(1).of(canvas.muted(time.unwrap_or_default())),
                Column::whole("STATE").of(step_table::outcome(canvas, entry.state())),
                Column::whole("UNDO").spare(2).of(undo),
                Column::text("CHANGE", 24, 200).of(canvas.plain(&entry.title)),
            ]
        });
        selected.into_iter().for_each(|entry| self.draw_steps(canvas, lower, entry));
    }
}

struct ReadJournal;

impl Task for ReadJournal {
    type Output = Result<Vec<JournalEntry>, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(cx.engine()?.changes().history().await)
    }
}
