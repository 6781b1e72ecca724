//! Draws the state. Each file is one pane.

mod details;
pub mod figures;
pub mod findings;
mod footer;
mod groups;
mod header;
mod help;
mod home;
pub mod index;
mod inspector;
mod lanes;
pub mod lists;
mod notices;
mod prompt;
mod readers;
pub mod record_table;
mod records;
mod tail;
mod topics;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::state::{Page, State, Subject, View};
use super::widgets::{Canvas, Panel, Text};

pub fn draw(state: &State, frame: &mut Frame) {
    let screen = frame.area();
    let canvas = &mut Canvas { buffer: frame.buffer_mut(), theme: &state.theme, glyphs: state.setup.glyphs };
    canvas.clear(screen);
    // A prompt or a message pushes the panes up rather than cover them, since their last lines say what was missed.
    let said = if state.prompt.is_some() {
        prompt::feedback(state, canvas, screen)
    } else {
        footer::message(state, canvas, screen)
    };
    let heights =
        [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(said.len() as u16), Constraint::Length(1)];
    let [top, body, above_bottom, bottom] = Layout::vertical(heights).areas(screen);

    header::draw(state, canvas, top);
    let mut cursor = None;
    match state.views.last() {
        None => home::draw(state, canvas, body),
        Some(View::Records(browser)) => records::draw(state, canvas, body, browser, None),
        Some(View::Inspector(inspector)) => match state.browser().filter(|_| state.is_split()) {
            Some(browser) => records::draw(state, canvas, body, browser, Some(inspector)),
            None => inspector::draw(state, canvas, body, inspector, true),
        },
        Some(View::Tail(live)) => tail::draw(state, canvas, body, live, canvas.title("Tail"), true),
        Some(View::Topic(topic)) => details::draw_topic(state, canvas, body, topic),
        Some(View::Group(group)) => details::draw_group(state, canvas, body, group),
        Some(View::Sheet(sheet)) => cursor = sheet.draw(state, canvas, body),
        Some(View::Page(page)) => draw_page(state, canvas, body, page),
    }
    canvas.lines(above_bottom.inner(Margin::new(1, 0)), &said);
    match &state.prompt {
        Some(line) => cursor = Some(prompt::draw(state, canvas, line, body, bottom)),
        None => footer::draw(state, canvas, bottom),
    }
    cursor.into_iter().for_each(|cursor| frame.set_cursor_position(cursor));
}

fn draw_page(state: &State, canvas: &mut Canvas, area: Rect, page: &Page) {
    let inside = area.inner(Margin::new(2, 1));
    let (width, height) = (usize::from(inside.width), usize::from(inside.height));
    let (title, lines): (String, Vec<Text>) = match page.subject {
        Subject::Help(context) => {
            (format!("Keys{}{}", canvas.glyphs.dot, context.name()), help::lines(state, canvas, context, width))
        }
        Subject::Notices => ("Notices".into(), notices::lines(state, canvas, width)),
    };
    let first = page.first_line.get().min(lines.len().saturating_sub(height));
    page.first_line.set(first);
    page.cursor.window(0, height);
    let position = match lines.len() > height {
        true => canvas.muted(format!("{}-{} of {}", first + 1, first + height, lines.len())),
        false => Text::new(),
    };
    canvas.panel(area, Panel { focused: true, title: canvas.title(title), position, ..Panel::default() });
    canvas.lines(inside, &lines[first..]);
}
