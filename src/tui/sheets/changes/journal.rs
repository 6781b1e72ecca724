//! The changes made to this cluster from here, and the steps of the selected one.

use std::borrow::Cow;

use ratatui::layout::{Position, Rect};

use super::Target;
use super::page::{self, Page, Scroll, step_cells, step_columns, text_width};
use crate::changes::JournalEntry;
use crate::model::Problem;
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::{self, ListPane};
use crate::tui::state::{Answers, AnyList, Desk, Effects, Item, List, Sheet, Sort, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel, Text, wrap};

pub const CRUMB: &str = "journal";

impl Item for JournalEntry {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "ID", descending: true, compare: |a, b| a.id.cmp(&b.id) },
        Sort { column: "STATE", descending: true, compare: |a, b| a.state().to_string().cmp(&b.state().to_string()) },
    ];

    fn name(&self) -> Cow<'_, str> {
        format!("{} {}", self.id, self.title).into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.name(), self.state()).into()
    }
}

pub struct Journal {
    answer: Option<Answers<Result<Vec<JournalEntry>, Problem>>>,
    failure: Option<Problem>,
    changes: List<JournalEntry>,
    on_steps: bool,
    scroll: Scroll,
}

impl Journal {
    pub fn read(effects: &mut Effects) -> Self {
        let answer = Some(effects.ask_once(|engine| async move { engine.changes().history().await }));
        Self { answer, failure: None, changes: List::default(), on_steps: false, scroll: Scroll::default() }
    }

    fn draw_steps(&self, canvas: &mut Canvas, area: Rect, logged: &JournalEntry) {
        let panel =
            Panel { focused: self.on_steps, title: canvas.title(format!("Change {}", logged.id)), ..Panel::default() };
        let mut columns = step_columns(logged.steps.iter());
        columns.push(Column::whole("OUTCOME"));
        let words = logged.final_because.as_ref().map(|why| format!("It cannot be undone: {why}."));
        let foot = wrap(&words.unwrap_or_default(), canvas.theme.muted, text_width(area));
        Page { panel, columns, rows: logged.steps.len(), notes: Vec::new(), foot }.draw(
            canvas,
            area,
            &self.scroll,
            |canvas, row| {
                [step_cells(canvas, &logged.steps[row]), vec![page::outcome(canvas, logged.outcomes[row])]].concat()
            },
        );
    }
}

impl Sheet for Journal {
    fn crumb(&self) -> String {
        CRUMB.into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let undo = self.changes.selected().filter(|it| it.is_undoable()).map(|_| (Command::Undo, "undo it"));
        undo.into_iter()
            .chain([(Command::NextPane, "pane"), (Command::Find, "filter"), (Command::Reload, "reload")])
            .collect()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.changes)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let selected = self.changes.selected().map(|logged| logged.id);
        match invocation.command {
            Command::Reload | Command::Journal => *self = Self::read(desk.effects),
            Command::Open | Command::NextPane | Command::PreviousPane => {
                self.on_steps = !self.on_steps && selected.is_some()
            }
            Command::Back if self.on_steps => self.on_steps = false,
            Command::Undo if selected.is_none() => desk.say(Tone::Plain, "No change is selected"),
            _ if self.on_steps && self.scroll.run(invocation) => {}
            _ => {
                self.scroll = Scroll::default();
                return super::offer(invocation, desk, || selected.map(Target::Change).unwrap_or_default());
            }
        }
        true
    }

    fn settle(&mut self, _: &mut Desk) {
        match Answers::take(&mut self.answer) {
            Some(Ok(changes)) => self.changes.replace(changes),
            Some(Err(problem)) => self.failure = Some(problem),
            None => {}
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let selected = self.changes.selected();
        let [upper, lower] = match selected {
            Some(logged) => lists::stacked(state, area, [self.changes.len(), logged.steps.len() + 2], self.on_steps),
            None => [area, Rect::ZERO],
        };
        let when_empty = match (&self.answer, &self.failure) {
            (Some(_), _) => vec![(format!("Reading{}", canvas.glyphs.ellipsis), canvas.theme.muted)],
            (_, Some(problem)) => figures::problem(canvas, problem),
            _ => vec![("No change to this cluster was made from this data folder".into(), canvas.theme.muted)],
        };
        let panel = Panel { focused: !self.on_steps, title: canvas.title("Journal"), ..Panel::default() };
        let columns = vec![
            Column::figure("ID", 0),
            Column::whole("TIME").spare(1),
            Column::whole("STATE"),
            Column::whole("UNDO").spare(2),
            Column::text("CHANGE", 24, 200),
        ];
        ListPane { list: &self.changes, panel, columns, when_empty }.draw_with_cursor(
            canvas,
            upper,
            true,
            |canvas, it| {
                vec![
                    canvas.plain(it.id.to_string()),
                    if it.time == 0 {
                        Text::new()
                    } else {
                        canvas.muted(state.clock.format(it.time, "%m-%d %H:%M:%S"))
                    },
                    page::outcome(canvas, it.state()),
                    if it.is_undoable() { canvas.plain("yes") } else { canvas.muted("no") },
                    canvas.plain(&it.title),
                ]
            },
        );
        selected.into_iter().for_each(|logged| self.draw_steps(canvas, lower, logged));
        None
    }
}
