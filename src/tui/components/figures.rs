//! Figures, states and their ages. One that was not measured is blank, and a bound is marked as one.

use std::time::{Duration, Instant};

use ratatui::style::Style;
use ratatui::text::Span;

use crate::diagnosis::{Coverage, Replication, TopicRow, Total, coverage};
use crate::engine::index::SyncProgress;
use crate::model::{Problem, text};
use crate::projection::{LaneHealth, LaneId, LaneState};
use crate::tui::content::{advice_text, exact_span};
use crate::tui::state::State;
use crate::tui::widgets::{Canvas, Placeholder, Text, progress_bar, span};

pub fn total(canvas: &Canvas, total: Total, format: fn(u64) -> String) -> Text {
    let bound = if total.partial { canvas.glyphs.at_least } else { "" };
    canvas.plain(total.value.map(|value| format!("{bound}{}", canvas.number(value, format))).unwrap_or_default())
}

/// End minus start counts offsets, which is at most the records. With partitions missing it bounds nothing, and says so.
pub fn records(canvas: &Canvas, records: Total, format: fn(u64) -> String) -> Text {
    let format = |value| canvas.number(value, format);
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
        Some(rate) if canvas.is_exact() => canvas.plain(format!("{bound}{rate:.2}")),
        Some(rate) if rate < 9.95 => canvas.plain(format!("{bound}{:.1}", rate.max(0.1))),
        Some(rate) => canvas.plain(format!("{bound}{}", text::count(rate.round() as u64))),
    }
}

/// In whole seconds, since it is redrawn once a second.
pub fn age(state: &State, then: Instant) -> String {
    let age = state.clock.age(then);
    if age < Duration::from_secs(1) { "0s".into() } else { text::span(age) }
}

/// For a pane that shows one lane's table.
pub fn lane_freshness(state: &State, canvas: &Canvas, lane: LaneId) -> Text {
    freshness(state, canvas, &[lane], &coverage::table(&state.snapshot, lane))
}

/// The age of the last of these lanes' tables, unless one of them is stale or the pane's answer has a gap.
pub fn freshness(state: &State, canvas: &Canvas, lanes: &[LaneId], coverage: &Coverage) -> Text {
    let lanes = || lanes.iter().filter_map(|&id| state.snapshot.lane(id));
    if let Some(oldest) = lanes().filter(|lane| lane.stale).filter_map(|lane| lane.read_at).min() {
        return canvas.warning(format!("STALE {}", age(state, oldest)));
    }
    let age = lanes().rev().find_map(|lane| lane.read_at).map(|read_at| age(state, read_at)).unwrap_or_default();
    let age = if canvas.is_export() && !age.is_empty() { format!("figures {age} old") } else { age };
    if !age.is_empty() && coverage.has_failed() { canvas.warning(format!("partial {age}")) } else { canvas.muted(age) }
}

pub fn problem(canvas: &Canvas, problem: &Problem) -> Placeholder {
    let cause = format!("{} {}", canvas.glyphs.error, problem.cause);
    vec![(cause, canvas.theme.error), (advice_text(&problem.next_step), canvas.theme.text)]
}

/// For a placeholder over a pane whose table has not come yet.
pub fn waiting_for(state: &State, canvas: &Canvas, what: &str) -> Placeholder {
    match state.snapshot.lane(LaneId::Topology).and_then(|lane| lane.error.as_ref()) {
        Some(error) => problem(canvas, error),
        None => canvas.note(format!("Reading {what}{}", canvas.glyphs.ellipsis)),
    }
}

/// For a placeholder over a pane that a lane has given nothing for.
pub fn lane_failure(state: &State, canvas: &Canvas, lane: LaneId, what: &str) -> Placeholder {
    let Some((lane, error)) = state.snapshot.lane(lane).and_then(|lane| Some((lane, lane.error.as_ref()?))) else {
        return waiting_for(state, canvas, "from the cluster");
    };
    let mark = lane_mark(canvas, lane);
    vec![(format!("{}{what}: {}", mark.content, lane.state.name()), mark.style), (error.to_string(), canvas.theme.text)]
}

pub fn not_found(canvas: &Canvas, what: &str) -> Placeholder {
    let words = format!("{} Not found: {what} was deleted, or is not visible to you", canvas.glyphs.error);
    vec![(words, canvas.theme.error)]
}

/// For a pane's edge: why some of its columns are blank or old.
pub fn missing_note(state: &State, canvas: &Canvas, lane: LaneId, what: &str) -> Text {
    let Some(lane) = state.snapshot.lane(lane).filter(|lane| lane.error.is_some()) else { return Text::new() };
    let mark = lane_mark(canvas, lane);
    let why = match lane.read_at {
        Some(read_at) if lane.stale => format!("STALE {}", age(state, read_at)),
        Some(_) => "partial".into(),
        None => lane.state.name().into(),
    };
    let words = span(format!("{what}: {why}"), mark.style);
    vec![mark, words]
}

/// A lane's symbol, and a space. What the cluster does not offer, or this user may not see, is no alarm.
pub fn lane_mark(canvas: &Canvas, lane: &LaneHealth) -> Span<'static> {
    let (glyphs, theme) = (canvas.glyphs, canvas.theme);
    let (glyph, style) = match lane.state {
        LaneState::Ok => (glyphs.ok, theme.ok),
        _ if lane.is_troubled() => (glyphs.error, theme.error),
        LaneState::Denied => (glyphs.warning, theme.warning),
        _ => (glyphs.idle, theme.muted),
    };
    span(format!("{glyph} "), style)
}

/// Writes fail below the minimum, so that is an error like having no leader.
pub fn replication(canvas: &Canvas, replication: Replication, words: impl AsRef<str>) -> Text {
    match replication {
        Replication::Healthy | Replication::Moving => canvas.plain(words),
        Replication::UnderReplicated => canvas.warning(words),
        Replication::UnderMinimum | Replication::Offline => canvas.error(words),
    }
}

pub fn ids(ids: &[i32]) -> String {
    ids.iter().map(i32::to_string).collect::<Vec<_>>().join(",")
}

/// A config's milliseconds or bytes as people say them. A time that no larger unit gives exactly is left alone.
pub fn in_units(name: &str, value: &str) -> Option<String> {
    let is_time = name.ends_with(".ms");
    let is_size = name.ends_with(".bytes");
    match value.parse::<i64>().ok()? {
        -1 if (is_time || is_size) && name.contains("retention") => Some("no limit".into()),
        i64::MAX if is_time || is_size => Some("no limit".into()),
        bytes @ 1000.. if is_size => Some(text::size(bytes.unsigned_abs())),
        millis @ 1000.. if is_time && millis % 1000 == 0 => Some(exact_span(Duration::from_millis(millis as u64))),
        _ => None,
    }
}

/// Production says so in a word too, since colour alone must not tell.
pub fn cluster_name(state: &State, canvas: &Canvas, name: &str, production: bool, color: Option<&str>) -> Text {
    let tint = color.and_then(|color| state.setup.cluster.display.color(color));
    match (production, tint) {
        (true, _) => {
            let badge = tint.map_or(canvas.theme.production, |tint| Style::new().fg(tint).bold().reversed());
            vec![span(format!(" PROD {name} "), badge)]
        }
        (false, Some(tint)) => vec![span(name, canvas.theme.title.fg(tint))],
        (false, None) => canvas.title(name),
    }
}

/// For a sort. A rate that was not measured comes below zero.
pub fn by_rate(left: Option<f32>, right: Option<f32>) -> std::cmp::Ordering {
    left.unwrap_or(-1.0).total_cmp(&right.unwrap_or(-1.0))
}

/// How many of a topic's partitions are in each bad state, the gravest first.
pub fn unhealthy_counts(topic: &TopicRow) -> impl Iterator<Item = (Replication, usize)> + use<> {
    let counts = [
        (Replication::Offline, topic.offline),
        (Replication::UnderMinimum, topic.under_minimum),
        (Replication::UnderReplicated, topic.under_replicated),
    ];
    counts.into_iter().filter(|(_, count)| *count > 0)
}

/// How long ago a time in epoch milliseconds was.
pub fn ago(state: &State, millis: i64) -> String {
    match u64::try_from(state.clock.now.epoch_millis.saturating_sub(millis)) {
        Ok(age @ 1000..) => format!("{} ago", text::span(Duration::from_millis(age))),
        _ => "just now".into(),
    }
}

pub fn sync_progress(canvas: &Canvas, sync: &SyncProgress) -> Text {
    if sync.total == 0 {
        return canvas.muted(format!("syncing{}", canvas.glyphs.ellipsis));
    }
    let done = format!(" {}/{}", text::count(sync.done), text::count(sync.total));
    canvas.dotted([
        [progress_bar(canvas, sync.done, sync.total, 10), canvas.plain(done)].concat(),
        canvas.muted(sync.rate.map(|rate| format!("{}/s", text::count(rate as u64))).unwrap_or_default()),
        canvas.muted(
            sync.left.map(|left| format!("{} left", text::span(left.max(Duration::from_secs(1))))).unwrap_or_default(),
        ),
    ])
}

/// A query's explanation, in signs that the terminal has.
pub fn in_glyphs(state: &State, explanation: &str) -> String {
    let glyphs = state.setup.glyphs;
    explanation.replace('≥', glyphs.at_least).replace('≤', glyphs.at_most).replace('≠', glyphs.unequal)
}

/// A lane's state, age and last duration.
pub fn lane_summary(state: &State, canvas: &Canvas, lane: &LaneHealth, wordy: bool) -> Text {
    let mark = lane_mark(canvas, lane);
    let ago = if wordy { " ago" } else { "" };
    let age = lane.read_at.map(|read_at| format!("{:>4}{ago}", age(state, read_at))).unwrap_or_default();
    // With no age, a long word such as `unsupported` takes that room too.
    let room = (12 + ago.len()).saturating_sub(age.len());
    let outcome = match lane.state {
        LaneState::Ok => {
            span(format!("{:>room$}", lane.duration.map(text::span).unwrap_or_default()), canvas.theme.muted)
        }
        other => span(format!("{:>room$}", format!(" {}", other.name())), mark.style),
    };
    vec![mark, span(format!("{:<10}", lane.id.name()), canvas.theme.text), span(age, canvas.theme.muted), outcome]
}

pub fn offset(canvas: &Canvas, offset: Option<i64>) -> Text {
    canvas.plain(offset.map(|offset| offset.to_string()).unwrap_or_default())
}
