//! A pane of lines that come from the engine: a schema, or the difference between two texts.

use ratatui::layout::{Margin, Rect};

use super::figures;
use super::record_table::visible;
use crate::engine::decoding::DiffLine;
use crate::model::{Problem, text};
use crate::tui::content::grouped;
use crate::tui::keys::{Command, Invocation};
use crate::tui::state::ViewContext;
use crate::tui::task::TaskReceiver;
use crate::tui::terminal::TerminalRequest;
use crate::tui::widgets::{Canvas, Cursor, Motion, Panel, Text, row_of, span};

const SHIFT_CELLS: usize = 16;

/// A task's answer for a text pane.
pub type TextLines = Result<Vec<DiffLine>, Problem>;

/// A text that scrolls, with its changes marked if it is a diff.
#[derive(Default)]
pub struct TextPane {
    answer: Option<TaskReceiver<TextLines>>,
    fetched: Option<TextLines>,
    /// Where each run of changed lines begins.
    changes: Vec<usize>,
    /// How many lines are removed, and how many added.
    tally: (u64, u64),
    cursor: Cursor,
    shift: usize,
}

fn parts(line: &DiffLine) -> (&'static str, &str) {
    match line {
        DiffLine::Same(words) => ("  ", words),
        DiffLine::Removed(words) => ("- ", words),
        DiffLine::Added(words) => ("+ ", words),
    }
}

impl TextPane {
    pub fn awaiting(answer: TaskReceiver<TextLines>) -> Self {
        Self { answer: Some(answer), ..Self::default() }
    }

    fn lines(&self) -> &[DiffLine] {
        self.fetched.as_ref().and_then(|fetched| fetched.as_deref().ok()).unwrap_or_default()
    }

    /// It opens at the first change.
    pub fn settle(&mut self) {
        let Some(fetched) = TaskReceiver::take(&mut self.answer) else { return };
        self.fetched = Some(fetched);
        let lines = self.lines();
        let is_same = |place: usize| matches!(lines[place], DiffLine::Same(_));
        let count = |sign| lines.iter().filter(|line| parts(line).0 == sign).count() as u64;
        let changes = (0..lines.len()).filter(|&place| !is_same(place) && (place == 0 || is_same(place - 1)));
        (self.changes, self.tally) = (changes.collect(), (count("- "), count("+ ")));
        self.cursor.apply(Motion::To(self.changes.first().copied().unwrap_or(0)), self.lines().len());
    }

    fn whole(&self, shown: impl Fn(&str) -> String) -> String {
        let line = |(sign, words)| format!("{}{}\n", if self.changes.is_empty() { "" } else { sign }, shown(words));
        self.lines().iter().map(parts).map(line).collect()
    }

    /// Returns whether the command was one of its own. `what` names the text in a message.
    pub fn run(&mut self, invocation: Invocation, what: &'static str, cx: &mut ViewContext) -> bool {
        let at = self.cursor.index;
        let cells = SHIFT_CELLS.saturating_mul(invocation.count.unwrap_or(1));
        let changes = &self.changes;
        let length = self.lines().len();
        let change = |found: Option<&usize>| Motion::To(found.copied().unwrap_or(at));
        match invocation.command {
            Command::NextMatch => {
                self.cursor.apply(change(changes.iter().find(|line| **line > at).or(changes.first())), length)
            }
            Command::PreviousMatch => {
                self.cursor.apply(change(changes.iter().rfind(|line| **line < at).or(changes.last())), length)
            }
            Command::Left => self.shift = self.shift.saturating_sub(cells),
            Command::Right => {
                let widest = self.cursor.on_screen(length).map(|place| parts(&self.lines()[place]).1.len()).max();
                self.shift = self.shift.saturating_add(cells).min(widest.unwrap_or(0).saturating_sub(SHIFT_CELLS));
            }
            Command::Copy => {
                let whole = self.whole(str::to_owned);
                cx.then(move |state| state.copy(what, whole));
            }
            Command::Pager if length == 0 => cx.say("There is no text here yet"),
            Command::Pager => cx.effects.terminal(TerminalRequest::Page(self.whole(shown))),
            _ => return self.cursor.motion(invocation).map(|motion| self.cursor.apply(motion, length)).is_some(),
        }
        true
    }

    /// How much differs, for a diff.
    pub fn status(&self, canvas: &Canvas) -> Text {
        match (&self.fetched, self.tally) {
            (Some(Ok(_)), (0, 0)) => canvas.good("no difference"),
            (Some(Ok(_)), (removed, added)) => vec![
                span(format!("-{} ", grouped(removed)), canvas.theme.error),
                span(format!("+{}", grouped(added)), canvas.theme.ok),
            ],
            _ => Text::new(),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, mut panel: Panel) {
        let lines = self.lines();
        let theme = canvas.theme;
        let focused = panel.focused;
        if !lines.is_empty() {
            let place = if focused { format!("{}/", grouped(self.cursor.index as u64 + 1)) } else { String::new() };
            panel.position = canvas.muted(format!("{place}{}", grouped(lines.len() as u64)));
        }
        let whole = canvas.panel(area, panel);
        let inside = whole.inner(Margin::new(1, 0));
        match &self.fetched {
            None if self.answer.is_none() => {}
            None => canvas.placeholder(whole, &canvas.busy("Reading")),
            Some(Err(problem)) => canvas.placeholder(whole, &figures::problem(canvas, problem)),
            Some(Ok(_)) => {}
        }
        if let Some(transcript) = &mut canvas.transcript {
            let lines: Vec<Text> = self.whole(shown).lines().map(|line| vec![span(line, theme.text)]).collect();
            return transcript.text(inside, &lines);
        }
        for (row, place) in self.cursor.window(lines.len(), inside.height.into()).enumerate() {
            let style = match &lines[place] {
                DiffLine::Same(_) if self.changes.is_empty() => theme.text,
                DiffLine::Same(_) => theme.muted,
                DiffLine::Removed(_) => theme.error,
                DiffLine::Added(_) => theme.ok,
            };
            let (sign, words) = parts(&lines[place]);
            let words = shown(&words[visible(words, self.shift, inside.width.into())]);
            let sign = if self.changes.is_empty() { "" } else { sign };
            canvas.line(row_of(inside, row), &[span(sign, style), span(words, style)]);
            if focused && place == self.cursor.index {
                canvas.line(row_of(whole, row), &[span(">", theme.key)]);
                canvas.select(row_of(whole, row));
            }
        }
    }
}

/// A schema's source can be indented with tabs.
fn shown(words: &str) -> String {
    text::escape(&words.replace('\t', "    ")).into_owned()
}
