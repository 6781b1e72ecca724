//! A position in a list, and the part of the list that is on screen.

use std::cell::Cell;
use std::ops::Range;

use super::canvas::Canvas;
use crate::tui::keys::{Command, Invocation};

/// A move of the cursor, in rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    By(isize),
    /// Counted from 0.
    To(usize),
    Last,
}

/// It remembers its line on the screen, not the first row shown, so rows that come and go above it move nothing.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    // Only drawing knows a pane's height, so it leaves these two here.
    line: Cell<usize>,
    height: Cell<usize>,
}

impl Cursor {
    pub fn height(&self) -> usize {
        self.height.get()
    }

    pub fn motion(&self, Invocation { command, count }: Invocation) -> Option<Motion> {
        let by = |rows: usize| isize::try_from(rows.max(1).saturating_mul(count.unwrap_or(1))).unwrap_or(isize::MAX);
        Some(match (command, count) {
            (Command::Down | Command::NextMatch | Command::NextRecord, _) => Motion::By(by(1)),
            (Command::Up | Command::PreviousMatch | Command::PreviousRecord, _) => Motion::By(-by(1)),
            (Command::HalfPageDown, _) => Motion::By(by(self.height() / 2)),
            (Command::HalfPageUp, _) => Motion::By(-by(self.height() / 2)),
            (Command::PageDown, _) => Motion::By(by(self.height())),
            (Command::PageUp, _) => Motion::By(-by(self.height())),
            (Command::Top | Command::Bottom, Some(row)) => Motion::To(row.saturating_sub(1)),
            (Command::Top, None) => Motion::To(0),
            (Command::Bottom, None) => Motion::Last,
            _ => return None,
        })
    }

    pub fn apply(&mut self, motion: Motion, length: usize) {
        let wanted = match motion {
            Motion::By(rows) => self.index.saturating_add_signed(rows),
            Motion::To(index) => index,
            Motion::Last => length,
        };
        let index = wanted.min(length.saturating_sub(1));
        let line = self.line.get().saturating_add(index).saturating_sub(self.index);
        self.line.set(line.min(self.height().saturating_sub(1)));
        self.index = index;
    }

    /// The rows to draw in `height` lines. It keeps a few in view beyond the cursor, and leaves no line empty.
    pub fn window(&self, length: usize, height: usize) -> Range<usize> {
        let margin = (height / 4).min(3);
        let line = self.line.get().max(margin).min(height.saturating_sub(margin + 1));
        let first = self.index.saturating_sub(line).min(length.saturating_sub(height));
        self.height.set(height);
        self.line.set(self.index - first);
        first..length.min(first + height)
    }

    /// Those of [`Self::window`], or all of them for an export.
    pub fn rows_for(&self, canvas: &Canvas, length: usize, height: usize) -> Range<usize> {
        if canvas.is_export() { 0..length } else { self.window(length, height) }
    }

    /// The rows that were last drawn.
    pub fn on_screen(&self, length: usize) -> Range<usize> {
        let first = self.index.saturating_sub(self.line.get()).min(length);
        first..length.min(first + self.height())
    }
}
