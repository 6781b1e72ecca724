//! The health of the lanes that read the cluster: each one's state, age and last duration.

use super::state::{HomeView, Pane};
use crate::projection::{LaneHealth, LaneState};
use crate::tui::prelude::*;

const LEAST_CELL_WIDTH: u16 = 25;
const MOST_CELL_WIDTH: u16 = 36;
const ERROR_LINES: usize = 2;

fn per_row(width: u16) -> usize {
    // Nine lanes fill three columns, or two rows of five, or one row.
    match width.saturating_sub(2) / LEAST_CELL_WIDTH {
        4 => 3,
        columns => columns.max(1).into(),
    }
}

/// The error to spell out. That of a lane which is only denied or unsupported waits until the pane has the focus.
fn troubled(home: &HomeView) -> Option<&LaneHealth> {
    let lanes = &home.lanes;
    let candidates = lanes.selected().into_iter().chain(lanes.unfiltered());
    let is_told = |lane: &&LaneHealth| lane.is_troubled() || (lane.error.is_some() && home.focus == Pane::Lanes);
    candidates.map(AsRef::as_ref).find(is_told)
}

/// Why a klane that was told to attach runs lanes of its own.
fn detachment(state: &State) -> Option<&Problem> {
    state.snapshot.attachment.as_ref()?.problem()
}

pub fn height(home: &HomeView, state: &State, width: u16) -> u16 {
    let errors = if troubled(home).is_some() { ERROR_LINES } else { 0 };
    let detachment = if detachment(state).is_some() { ERROR_LINES } else { 0 };
    (2 + home.lanes.len().div_ceil(per_row(width)) + errors + detachment) as u16
}

pub fn score(state: &State, canvas: &Canvas) -> Text {
    let lanes = &state.snapshot.lanes;
    let good = lanes.iter().filter(|lane| lane.state == LaneState::Ok).count();
    let score = format!("{good}/{} ok", lanes.iter().filter(|lane| lane.state != LaneState::Off).count());
    if lanes.iter().any(|lane| lane.is_troubled()) { canvas.warning(score) } else { canvas.muted(score) }
}

pub fn draw(home: &HomeView, state: &State, canvas: &mut Canvas, area: Rect, title: Text, focused: bool) {
    let lanes = &home.lanes;
    let status = score(state, canvas);
    let attached = state.snapshot.attachment.as_ref().filter(|attachment| attachment.problem().is_none());
    let note = attached
        .map(|attachment| canvas.muted(format!("the publisher's, from {}", attachment.topic)))
        .unwrap_or_default();
    let mut inside = canvas.panel(area, Panel { title, focused, status, note, ..Panel::default() });
    if let Some(problem) = detachment(state).filter(|_| usize::from(inside.height) > ERROR_LINES) {
        inside.height -= ERROR_LINES as u16;
        let foot = Rect { y: inside.bottom(), height: ERROR_LINES as u16, ..inside };
        spell_out(canvas, foot, &format!("not attached: {problem}"), canvas.theme.warning);
    }

    let per_row = per_row(area.width);
    let width = (inside.width / per_row.min(lanes.len()).max(1) as u16).min(MOST_CELL_WIDTH);
    for index in 0..lanes.len() {
        let row = row_of(inside, index / per_row);
        let cell = Rect { x: row.x + (index % per_row) as u16 * width, width, ..row };
        let selected = focused && index == lanes.cursor.index;
        let cursor = vec![span(if selected { ">" } else { " " }, canvas.theme.key)];
        canvas.line(cell, &[cursor, figures::lane_summary(state, canvas, lanes.row(index), width > 30)].concat());
        if selected {
            canvas.select(cell);
        }
    }
    let Some((lane, error)) = troubled(home).and_then(|lane| Some((lane, lane.error.as_ref()?))) else { return };
    let grid_rows = (lanes.len().div_ceil(per_row) as u16).min(inside.height);
    let below = Rect { y: inside.y + grid_rows, height: inside.height - grid_rows, ..inside };
    spell_out(canvas, below, &format!("{}: {error}", lane.id.name()), figures::lane_mark(canvas, lane).style);
}

fn spell_out(canvas: &mut Canvas, area: Rect, words: &str, style: Style) {
    let below = area.inner(Margin::new(1, 0));
    let mut lines = wrap(words, style, below.width.into());
    if lines.len() > usize::from(below.height) && below.height > 0 {
        // Too long by now, the last line ends in an ellipsis.
        let next = lines.swap_remove(below.height.into());
        lines[usize::from(below.height) - 1].extend(canvas.plain(" ").into_iter().chain(next));
    }
    canvas.lines(below, &lines);
}
