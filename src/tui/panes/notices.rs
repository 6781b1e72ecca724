//! What could not be seen: one line beside the records, and a page that has all of it.

use ratatui::style::Style;

use super::{lanes, records, tail};
use crate::model::{GapReason, Problem};
use crate::tui::content::advice_text;
use crate::tui::content::counted;
use crate::tui::keys::Command;
use crate::tui::state::{Findings, State, Tone, View};
use crate::tui::widgets::{Canvas, Text, span, wrap};

/// The gravest finding, and at the right the way to the rest. That the user stopped a read is said elsewhere.
pub fn headline(
    state: &State,
    canvas: &Canvas,
    findings: &Findings,
    failure: Option<&Problem>,
) -> Option<(Text, Text)> {
    let gaps = || findings.gaps.iter().filter(|gap| gap.reason != GapReason::Cancelled);
    let first = (failure.map(|problem| canvas.error(problem.to_string())))
        .or_else(|| gaps().next().map(|gap| canvas.warning(gap.to_string())))
        .or_else(|| findings.warnings.first().map(|warning| canvas.warning(&warning.message)))?;
    let label = match usize::from(failure.is_some()) + gaps().count() + findings.warnings.len() {
        1 => " in full".to_owned(),
        count => format!(" all {count}"),
    };
    Some((
        first,
        vec![span(format!(" {}", state.way_to(Command::Notices)), canvas.theme.key), span(label, canvas.theme.muted)],
    ))
}

struct Sheet<'a> {
    canvas: &'a Canvas<'a>,
    width: usize,
    lines: Vec<Text>,
}

impl Sheet<'_> {
    fn heading(&mut self, words: &str) {
        self.lines.extend((!self.lines.is_empty()).then(Text::new));
        self.lines.push(self.canvas.title(words));
    }

    fn item(&mut self, glyph: &str, words: &str, style: Style) {
        for (number, line) in wrap(words, style, self.width.saturating_sub(2)).into_iter().enumerate() {
            self.lines.push([vec![span(format!("{:<2}", if number == 0 { glyph } else { "" }), style)], line].concat());
        }
    }

    fn problem(&mut self, problem: &Problem) {
        self.item(self.canvas.glyphs.error, &problem.cause, self.canvas.theme.error);
        self.item("", &advice_text(&problem.next_step), self.canvas.theme.text);
    }

    fn findings(&mut self, findings: &Findings, failure: Option<&Problem>) {
        let glyph = self.canvas.glyphs.warning;
        let theme = self.canvas.theme;
        failure.into_iter().for_each(|problem| self.problem(problem));
        findings.warnings.iter().for_each(|warning| self.item(glyph, &warning.message, theme.warning));
        if !findings.gaps.is_empty() {
            let gaps = counted(findings.gaps.len() as u64, "gap", "gaps");
            self.heading(&if findings.overflowed { format!("The first {gaps}") } else { gaps });
        }
        findings.gaps.iter().for_each(|gap| self.item(glyph, &gap.to_string(), theme.text));
    }
}

pub fn lines(state: &State, canvas: &Canvas, width: usize) -> Vec<Text> {
    let (theme, glyphs) = (canvas.theme, canvas.glyphs);
    let mut sheet = Sheet { canvas, width, lines: Vec::new() };
    if let Some(scope) = state.scope() {
        sheet.heading(&format!(
            "{} {}",
            if state.live().is_some() { "Tail of" } else { "Records of" },
            scope.selection.topics.join(", ")
        ));
        let meaning = scope.selection.query.iter().map(|query| super::prompt::in_glyphs(state, &query.explain()));
        for words in meaning.chain(scope.limits(|millis| state.clock.in_full(millis))) {
            sheet.item("", &words, theme.text);
        }
    }
    if let Some(browser) = state.browser() {
        sheet.lines.push([canvas.plain("  "), records::coverage(state, canvas, browser, width as u16)].concat());
        sheet.findings(&browser.findings, browser.failure.as_ref());
    } else if let Some(live) = state.live() {
        sheet.lines.push(tail::flow(state, canvas, live));
        sheet.findings(&live.findings, live.trouble.as_ref());
    }
    let group = match state.base() {
        Some(View::Group(details)) => details.row.as_ref(),
        Some(_) => None,
        None => state.home.groups.selected(),
    };
    if let Some((row, error)) = group.and_then(|row| Some((row, row.error.as_ref()?))) {
        sheet.heading(&format!("Group {}", row.group.name));
        sheet.problem(error);
    }
    sheet.heading("Lanes");
    for lane in &state.snapshot.lanes {
        sheet.lines.push(lanes::summary(state, canvas, lane, true));
        lane.error.iter().for_each(|error| sheet.item("", &error.to_string(), theme.error));
    }
    if !state.past_messages.is_empty() {
        sheet.heading("Earlier messages");
    }
    for message in &state.past_messages {
        let (glyph, style) =
            if message.tone == Tone::Error { (glyphs.error, theme.error) } else { (glyphs.warning, theme.warning) };
        sheet.item(
            glyph,
            &format!("{} {}", state.clock.format(message.at.epoch_millis, "%H:%M:%S"), message.text),
            style,
        );
    }
    sheet.lines
}
