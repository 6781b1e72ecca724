//! One line of text that is being typed.

use ratatui::layout::{Position, Rect};
use tui_input::{Input, InputRequest};
use unicode_segmentation::UnicodeSegmentation;

use super::canvas::{Canvas, span};
use crate::model::text;
use crate::tui::keys::Command;

/// Room for a long list of brokers, or a token in place of a password.
const MAX_CHARACTERS: usize = 8_192;

/// The text so far, and the cursor in it.
#[derive(Default)]
pub struct TextInput {
    input: Input,
    is_secret: bool,
}

impl TextInput {
    /// It is drawn as stars.
    pub fn secret() -> Self {
        Self { is_secret: true, ..Self::default() }
    }

    pub fn value(&self) -> &str {
        self.input.value()
    }

    /// The cursor goes to the end.
    pub fn set(&mut self, value: &str) {
        self.input = Input::new(value.into());
    }

    fn cursor_byte(&self) -> usize {
        self.value().char_indices().nth(self.input.cursor()).map_or(self.value().len(), |(at, _)| at)
    }

    /// Pasted lines are joined with spaces. Text that would pass the limit is refused whole, and this says so.
    pub fn insert(&mut self, text: &str) -> Result<(), String> {
        let text = text.split(['\r', '\n']).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        let added = text.chars().count();
        if self.value().chars().count() + added > MAX_CHARACTERS {
            return Err(format!("That is over {MAX_CHARACTERS} characters"));
        }
        let (before, after) = self.value().split_at(self.cursor_byte());
        self.input = Input::new([before, &text, after].concat()).with_cursor(self.input.cursor() + added);
        Ok(())
    }

    /// Returns whether the command is one that edits a line.
    pub fn run(&mut self, command: Command) -> bool {
        edit_request(command).map(|request| self.input.handle(request)).is_some()
    }

    /// A long line scrolls, so that the cursor stays in view. Returns where the cursor goes.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, when_empty: &str) -> Position {
        let stars = self.is_secret.then(|| "*".repeat(self.value().chars().count()));
        let (shown, cursor) =
            stars.as_deref().map_or_else(|| (self.value(), self.cursor_byte()), |stars| (stars, self.input.cursor()));
        let room = usize::from(area.width).saturating_sub(2);
        let (start, before) = scroll_to_cursor(&shown[..cursor], room);
        let words = match shown {
            "" => span(when_empty, canvas.theme.muted),
            _ => span(&shown[start..], canvas.theme.text),
        };
        canvas.line(area, &[words]);
        Position::new(area.x + before as u16, area.y)
    }
}

/// What a command does to a line of text, if it is one that edits.
pub fn edit_request(command: Command) -> Option<InputRequest> {
    Some(match command {
        Command::CharLeft => InputRequest::GoToPrevChar,
        Command::CharRight => InputRequest::GoToNextChar,
        Command::WordLeft => InputRequest::GoToPrevWord,
        Command::WordRight => InputRequest::GoToNextWord,
        Command::LineStart => InputRequest::GoToStart,
        Command::LineEnd => InputRequest::GoToEnd,
        Command::DeleteLeft => InputRequest::DeletePrevChar,
        Command::DeleteRight => InputRequest::DeleteNextChar,
        Command::DeleteWordLeft => InputRequest::DeletePrevWord,
        Command::DeleteWordRight => InputRequest::DeleteNextWord,
        Command::DeleteToStart => InputRequest::DeleteFromStart,
        Command::DeleteToEnd => InputRequest::DeleteTillEnd,
        Command::Yank => InputRequest::Yank,
        _ => return None,
    })
}

/// Where to start showing the text before a cursor so that it fits in `room` cells, and the cells that it then takes.
pub fn scroll_to_cursor(before_cursor: &str, room: usize) -> (usize, usize) {
    let mut shown = (before_cursor.len(), 0);
    for (at, grapheme) in before_cursor.grapheme_indices(true).rev() {
        let cells = shown.1 + text::width(&text::escape(grapheme));
        if cells > room {
            break;
        }
        shown = (at, cells);
    }
    shown
}
