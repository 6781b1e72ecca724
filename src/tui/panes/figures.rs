//! Figures and their ages. One that was not measured is blank, and a bound is marked as one.

use std::time::{Duration, Instant};

use ratatui::style::Style;

use crate::insight::Total;
use crate::model::Problem;
use crate::projection::LaneId;
use crate::text;
use crate::tui::state::State;
use crate::tui::widgets::{Canvas, Text};

pub fn total(canvas: &Canvas, total: Total, format: fn(u64) -> String) -> Text {
    let bound = if total.partial { canvas.glyphs.at_least } else { "" };
    canvas.plain(total.value.map(|value| format!("{bound}{}", format(value))).unwrap_or_default())
}

/// End minus start counts offsets, which is at most the records. With partitions missing it bounds nothing, and says so.
pub fn records(canvas: &Canvas, records: Total, format: fn(u64) -> String) -> Text {
    match records.value {
        None => Text::new(),
        Some(value) if records.partial => [canvas.plain(format(value)), canvas.muted("+?")].concat(),
        Some(0) => canvas.muted("0"),
        Some(value) => [canvas.muted(canvas.glyphs.at_most), canvas.plain(format(value))].concat(),
    }
}

pub fn rate(canvas: &Canvas, rate: Option<f32>, partial: bool) -> Text {
    let bound = if partial { canvas.glyphs.at_least } else { "" };
    match rate {
        None => Text::new(),
        Some(rate) if rate <= 0.0 => canvas.muted(format!("{bound}0")),
        Some(rate) if rate < 9.95 => canvas.plain(format!("{bound}{:.1}", rate.max(0.1))),
        Some(rate) => canvas.plain(format!("{bound}{}", text::count(rate.round() as u64))),
    }
}

/// In whole seconds, since it is redrawn once a second.
pub fn age(state: &State, then: Instant) -> String {
    let age = state.clock.age(then);
    if age < Duration::from_secs(1) { "0s".into() } else { text::span(age) }
}

/// The age of the last of these lanes' tables, unless one of them is stale or partly read.
pub fn freshness(state: &State, canvas: &Canvas, lanes: &[LaneId]) -> Text {
    let lanes = || lanes.iter().filter_map(|&id| state.snapshot.lane(id));
    if let Some(oldest) = lanes().filter(|lane| lane.stale).filter_map(|lane| lane.read_at).min() {
        return canvas.warning(format!("STALE {}", age(state, oldest)));
    }
    let age = lanes().rev().find_map(|lane| lane.read_at).map(|read_at| age(state, read_at)).unwrap_or_default();
    if lanes().any(|lane| lane.error.is_some()) { canvas.warning(format!("partial {age}")) } else { canvas.muted(age) }
}

/// For a placard.
pub fn problem(canvas: &Canvas, problem: &Problem) -> Vec<(String, Style)> {
    let cause = format!("{} {}", canvas.glyphs.error, problem.cause);
    vec![(cause, canvas.theme.error), (problem.next_step.clone(), canvas.theme.text)]
}

/// For a placard over a pane whose table has not come yet.
pub fn awaited(state: &State, canvas: &Canvas, what: &str) -> Vec<(String, Style)> {
    match state.snapshot.lane(LaneId::Topology).and_then(|lane| lane.error.as_ref()) {
        Some(error) => problem(canvas, error),
        None => vec![(format!("Reading {what}{}", canvas.glyphs.ellipsis), canvas.theme.muted)],
    }
}
