//! The difference between two records, or between two versions of a schema.

use ratatui::layout::{Position, Rect};

use super::lines::{Fetched, Lines};
use crate::model::ErrorCode;
use crate::model::{Problem, Record};
use crate::payload::registry;
use crate::tui::content::{Spec, Tab};
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::state::{Answers, Desk, Sheet, State, is_same_record};
use crate::tui::widgets::{Canvas, Panel, span};

pub struct Diff {
    old: String,
    new: String,
    lines: Lines,
}

impl Diff {
    pub fn new(old: String, new: String, lines: Answers<Fetched>) -> Self {
        Self { old, new, lines: Lines::awaiting(lines) }
    }
}

/// The last two that were marked, or the only one and the selected one. The older is on the left.
pub fn of_records(state: &mut State) -> Result<(), Problem> {
    let mut pair = match (state.marks.as_slice(), state.selected_record()) {
        ([.., first, second], _) => [first.clone(), second.clone()],
        ([marked], Some(selected)) if !is_same_record(marked, &selected) => [marked.clone(), selected],
        _ => {
            let next_step = format!("Mark one with {}, then move to the other.", state.way_to(Command::Mark));
            return Err(Problem::new(ErrorCode::BadCommand, "A diff needs two records", next_step));
        }
    };
    pair.sort_by_key(|record| (record.millis(), record.offset));
    let name = |record: &Record| format!("{} p{} @ {}", record.topic, record.partition, record.offset);
    let (old, new) = (name(&pair[0]), name(&pair[1]));
    let specs = pair.map(|record| state.spec_of(record, Tab::Value));
    let lines = state.effects.compute(move || Ok(registry::diff(&in_full(&specs[0]), &in_full(&specs[1]))));
    state.open_sheet(Diff::new(old, new, lines));
    Ok(())
}

fn in_full(spec: &Spec) -> String {
    let part = |(title, tab): (&str, Tab)| {
        let lines: String = Spec { tab, ..spec.clone() }.as_text().lines().map(|line| format!("  {line}\n")).collect();
        format!("{title}\n{lines}")
    };
    [("key", Tab::Key), ("headers", Tab::Headers), ("value", Tab::Value)].map(part).concat()
}

impl Sheet for Diff {
    fn crumb(&self) -> String {
        "diff".into()
    }

    fn context(&self) -> Context {
        Context::Diff
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![
            (Command::NextMatch, "next change"),
            (Command::PreviousMatch, "previous"),
            (Command::Copy, "copy"),
            (Command::Pager, "pager"),
        ]
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        self.lines.run(invocation, "the diff", desk)
    }

    fn settle(&mut self, _: &mut Desk) {
        self.lines.settle();
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let theme = canvas.theme;
        let title = vec![span(format!("- {}  ", self.old), theme.error), span(format!("+ {}", self.new), theme.ok)];
        let panel = Panel { focused: true, title, status: self.lines.verdict(canvas), ..Panel::default() };
        self.lines.draw(canvas, area, panel);
        None
    }
}
