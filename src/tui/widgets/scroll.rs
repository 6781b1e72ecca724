//! The scroll position of a text that has no cursor.

use std::cell::Cell;

use super::cursor::{Cursor, Motion};
use crate::tui::keys::{Command, Invocation};

/// Only drawing knows how long the text is, so drawing keeps this within it.
#[derive(Default)]
pub struct Scroll {
    first: Cell<usize>,
    hidden: Cell<usize>,
    /// For its height.
    cursor: Cursor,
}

impl Scroll {
    /// The first line to draw, when `hidden` lines do not fit and a page is `height` lines.
    pub fn first_line(&self, hidden: usize, height: usize) -> usize {
        self.first.update(|first| first.min(hidden));
        self.hidden.set(hidden);
        self.cursor.window(0, height);
        self.first.get()
    }

    pub fn has_more(&self) -> bool {
        self.hidden.get() > 0
    }

    /// Returns whether the command was a motion. At a prompt, its own keys stand in for them.
    pub fn run(&mut self, invocation: Invocation) -> bool {
        let command = match invocation.command {
            Command::Earlier => Command::Up,
            Command::Later => Command::Down,
            Command::CompleteBack => Command::PageUp,
            Command::Complete => Command::PageDown,
            command => command,
        };
        self.first.set(match self.cursor.motion(Invocation { command, ..invocation }) {
            Some(Motion::By(lines)) => self.first.get().saturating_add_signed(lines),
            Some(Motion::To(line)) => line,
            Some(Motion::Last) => usize::MAX,
            None => return false,
        });
        true
    }
}
