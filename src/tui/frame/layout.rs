//! Shares the screen out among the parts of a frame.

use ratatui::Frame;

use super::{footer, header, prompt};
use crate::tui::prelude::*;

/// Gives the canvas's `selectable` text.
pub fn draw_frame(state: &State, frame: &mut Frame) -> Option<(u16, String)> {
    let screen = frame.area();
    let canvas = &mut Canvas {
        buffer: frame.buffer_mut(),
        theme: &state.theme,
        glyphs: state.setup.glyphs,
        cursor: None,
        selectable: None,
        transcript: None,
    };
    canvas.clear(screen);
    // A prompt or a message pushes the panes up rather than cover them, since their last lines say what was missed.
    let say = if state.prompt.is_some() { prompt::feedback } else { footer::message };
    let said = say(state, canvas, screen);
    let heights =
        [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(said.len() as u16), Constraint::Length(1)];
    let [top, body, above_bottom, bottom] = Layout::vertical(heights).areas(screen);

    header::draw(state, canvas, top);
    state.top().draw(state, canvas, body);
    canvas.lines(above_bottom.inner(Margin::new(1, 0)), &said);
    match &state.prompt {
        Some(line) => canvas.cursor = Some(prompt::draw(state, canvas, line, body, bottom)),
        None => footer::draw(state, canvas, bottom),
    }
    // A prompt's completions may lie over it.
    let selectable = canvas.selectable.take().filter(|_| state.prompt.is_none());
    if let Some(cursor) = canvas.cursor {
        frame.set_cursor_position(cursor);
    }
    selectable
}
