//! All that could not be seen: gaps, failing lanes, and earlier warnings and errors.

use super::group::GroupView;
use super::home::HomeView;
use crate::tui::prelude::*;

/// The page of notices.
#[derive(Default)]
pub struct NoticesView {
    scroll: Scroll,
}

impl View for NoticesView {
    fn breadcrumbs(&self) -> Vec<String> {
        Vec::new()
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Down => "down", Up => "up", PageDown => "page"]
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        lists::text_page(canvas, area, "Notices", &self.scroll, |canvas, width| lines(state, canvas, width));
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Page
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match invocation.command {
            Command::Notices | Command::Help => cx.close(),
            _ => return self.scroll.run(invocation),
        }
        true
    }
}

struct NoticeList<'a> {
    canvas: &'a Canvas<'a>,
    width: usize,
    lines: Vec<Text>,
}

impl NoticeList<'_> {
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

    fn gaps(&mut self, gaps: &ReadGaps, failure: Option<&Problem>) {
        let glyph = self.canvas.glyphs.warning;
        let theme = self.canvas.theme;
        failure.into_iter().for_each(|problem| self.problem(problem));
        gaps.warnings.iter().for_each(|warning| self.item(glyph, &warning.message, theme.warning));
        if !gaps.list.is_empty() {
            let count = counted(gaps.list.len() as u64, "gap", "gaps");
            self.heading(&if gaps.overflowed { format!("The first {count}") } else { count });
        }
        gaps.list.iter().for_each(|gap| self.item(glyph, &gap.to_string(), theme.text));
    }
}

fn lines(state: &State, canvas: &Canvas, width: usize) -> Vec<Text> {
    let (theme, glyphs) = (canvas.theme, canvas.glyphs);
    let mut page = NoticeList { canvas, width, lines: Vec::new() };
    if let Some(scope) = state.scope() {
        let kind = if state.order().is_none() { "Tail" } else { "Records" };
        page.heading(&format!("{kind} of {}", scope.selection.topics.join(", ")));
        let meaning = scope.selection.query.iter().map(|query| figures::in_glyphs(state, &query.explain()));
        for words in meaning.chain(scope.limits(|millis| state.clock.in_full(millis))) {
            page.item("", &words, theme.text);
        }
    }
    if let Some(list) = state.record_list() {
        let (gaps, failure) = list.gaps();
        page.lines.push(list.coverage(state, canvas, width as u16));
        page.gaps(gaps, failure);
    }
    let group = match state.base().downcast::<HomeView>() {
        Some(home) => home.groups.selected(),
        None => state.base().downcast::<GroupView>().and_then(|view| view.row.as_ref()),
    };
    if let Some((row, error)) = group.and_then(|row| Some((row, row.error.as_ref()?))) {
        page.heading(&format!("Group {}", row.group.name));
        page.problem(error);
    }
    page.heading("Lanes");
    for lane in &state.snapshot.lanes {
        page.lines.push(figures::lane_summary(state, canvas, lane, true));
        lane.error.iter().for_each(|error| page.item("", &error.to_string(), theme.error));
    }
    if !state.past_messages.is_empty() {
        page.heading("Earlier messages");
    }
    for message in &state.past_messages {
        let (glyph, style) = if message.level == MessageLevel::Error {
            (glyphs.error, theme.error)
        } else {
            (glyphs.warning, theme.warning)
        };
        let time = state.clock.format(message.at.epoch_millis, "%H:%M:%S");
        page.item(glyph, &format!("{time} {}", message.text), style);
    }
    page.lines
}
