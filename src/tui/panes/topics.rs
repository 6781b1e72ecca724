//! The list of topics.

use ratatui::layout::Rect;

use super::figures;
use super::lists::ListPane;
use crate::diagnosis::{TopicRow, coverage};
use crate::engine::index::IndexStatus;
use crate::model::text;
use crate::projection::{LaneId, Trend};
use crate::tui::state::{State, ailments};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span, sparkline};

pub fn draw(state: &State, canvas: &mut Canvas, area: Rect, title: Text, focused: bool) {
    let home = &state.home;
    let note = match (home.marked.len(), home.hidden_internal) {
        (0, 0) => Text::new(),
        (0, hidden) => canvas.muted(format!("+{hidden} internal")),
        (marked, _) => vec![span(format!("{} {marked} marked", canvas.glyphs.marked), canvas.theme.accent)],
    };
    let status =
        figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Watermarks], &coverage::topics(&state.snapshot));
    let when_empty = match state.snapshot.topology {
        Some(_) => vec![("No topics are visible to you".into(), canvas.theme.muted)],
        None => figures::awaited(state, canvas, "the topics"),
    };
    let longest_name = home.topics.unfiltered().iter().map(|topic| topic.name.len()).max().unwrap_or(0);
    let trend_width = usize::from(area.width).saturating_sub(longest_name + 50).clamp(6, Trend::CAPACITY);
    let has_sizes = state.snapshot.log_dirs.is_some();
    let columns = vec![
        Column::text("NAME", 18, 249),
        Column::figure("PART", 4).spare(5),
        Column::figure("RECORDS", 7).spare(2),
        Column::figure(if has_sizes { "SIZE" } else { "" }, 0).spare(4),
        Column::figure("REC/S", 5).spare(1),
        Column::whole("TREND").spare(3),
        Column::figure(if state.indexes.topics.is_empty() { "" } else { "IDX" }, 0).spare(2),
    ];
    let panel = Panel { title, focused, status, note, ..Panel::default() };
    ListPane { list: &home.topics, panel, columns, when_empty }.draw_with_cursor(
        canvas,
        area,
        true,
        |canvas, topic| {
            vec![
                name(canvas, topic, home.marked.contains(&topic.name)),
                canvas.plain(topic.partitions.to_string()),
                figures::records(canvas, topic.records, text::count),
                figures::total(canvas, topic.size, text::size),
                figures::rate(canvas, topic.rate, topic.records.partial),
                sparkline(canvas, topic.trend.samples(), trend_width),
                state.indexes.topics.get(&topic.name).map(|index| indexed(canvas, index)).unwrap_or_default(),
            ]
        },
    );
}

/// Rounded down, so that 100% leaves nothing to scan.
fn indexed(canvas: &Canvas, index: &IndexStatus) -> Text {
    let share = index.coverage.map(|share| format!("{}%", (share * 100.0).floor())).unwrap_or_default();
    match index {
        IndexStatus { sync: Some(_), .. } => {
            vec![span(format!("{}{share}", canvas.glyphs.ascending), canvas.theme.accent)]
        }
        IndexStatus { usable: false, .. } => canvas.error("off"),
        IndexStatus { problem: Some(_), .. } => canvas.warning(share),
        _ => canvas.plain(share),
    }
}

/// Its marks come first, where a long name cannot push them out.
fn name(canvas: &Canvas, topic: &TopicRow, marked: bool) -> Text {
    let mark = marked.then(|| span(format!("{} ", canvas.glyphs.marked), canvas.theme.accent));
    let health = ailments(topic).next().map(|(worst, _)| figures::replication(canvas, worst, "")).unwrap_or_default();
    let name = if topic.internal { canvas.muted(&topic.name) } else { canvas.plain(&topic.name) };
    mark.into_iter().chain(health).chain(name).collect()
}
