//! How connectors read, wherever they are shown.

use crate::projection::connectors::RunState;
use crate::tui::widgets::{Canvas, Text};

/// Words that are marked by the state that they tell of.
pub fn marked(canvas: &Canvas, state: RunState, words: impl AsRef<str>) -> Text {
    match state {
        RunState::Running => canvas.good(words),
        RunState::Failed => canvas.error(words),
        RunState::Paused | RunState::Stopped => canvas.muted(format!("{} {}", canvas.glyphs.idle, words.as_ref())),
        RunState::Unassigned | RunState::Restarting | RunState::Unknown => canvas.warning(words),
    }
}

pub fn state(canvas: &Canvas, state: RunState) -> Text {
    marked(canvas, state, state.name())
}
