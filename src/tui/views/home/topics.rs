//! The list of topics.

use super::state::HomeView;
use crate::diagnosis::TopicRow;
use crate::engine::index::IndexStatus;
use crate::projection::Trend;
use crate::tui::prelude::*;

pub fn draw(home: &HomeView, state: &State, canvas: &mut Canvas, area: Rect, title: Text, focused: bool) {
    let note = match (home.marked.len(), if home.shows_internal { 0 } else { home.internal_topics }) {
        (0, 0) => Text::new(),
        (0, hidden) => canvas.muted(format!("+{hidden} internal")),
        (marked, _) => vec![span(format!("{} {marked} marked", canvas.glyphs.marked), canvas.theme.accent)],
    };
    let status = figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Watermarks], &home.topics_coverage);
    let when_empty = match state.snapshot.topology {
        Some(_) => canvas.note("No topics are visible to you"),
        None => figures::waiting_for(state, canvas, "the topics"),
    };
    // Of a very long list, a sample of the names is enough to size a column.
    let longest_name = home.topics.unfiltered().iter().take(1000).map(|topic| topic.name.len()).max().unwrap_or(0);
    let trend_width = usize::from(area.width).saturating_sub(longest_name + 50).clamp(6, Trend::CAPACITY);
    let size_title = if state.snapshot.log_dirs.is_some() { "SIZE" } else { "" };
    let index_title = if state.indexes.topics.is_empty() { "" } else { "IDX" };

    let panel = Panel { title, focused, status, note, ..Panel::default() };
    home.topics.draw(canvas, area, panel, when_empty, |canvas, topic| {
        let index = state.indexes.topics.get(&topic.name).map(|index| indexed(canvas, index));
        vec![
            Column::text("NAME", 18, 249).of(name(canvas, topic, home.marked.contains(&topic.name))),
            Column::figure("PART", 4).spare(5).of(canvas.plain(topic.partitions.to_string())),
            Column::figure("RECORDS", 7).spare(2).of(figures::records(canvas, topic.records, text::count)),
            Column::figure(size_title, 0).spare(4).of(figures::total(canvas, topic.size, text::size)),
            Column::figure("REC/S", 5).spare(1).of(figures::rate(canvas, topic.rate, topic.records.partial)),
            Column::whole("TREND").spare(3).of(sparkline(canvas, topic.trend.samples(), trend_width)),
            Column::figure(index_title, 0).spare(2).of(index.unwrap_or_default()),
        ]
    });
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
    let worst = figures::unhealthy_counts(topic).next();
    let health = worst.map(|(worst, _)| figures::replication(canvas, worst, "")).unwrap_or_default();
    let name = if topic.internal { canvas.muted(&topic.name) } else { canvas.plain(&topic.name) };
    mark.into_iter().chain(health).chain(name).collect()
}

/// Of the topics listed on Home.
pub fn throughput(home: &HomeView, state: &State, canvas: &Canvas) -> Text {
    let topics = home.topics.unfiltered();
    let is_fresh = state.snapshot.lane(LaneId::Watermarks).is_some_and(|lane| !lane.stale);
    if !is_fresh {
        return Text::new();
    }
    let sum = topics.iter().filter_map(|topic| topic.rate).reduce(|sum, rate| sum + rate);
    let partial = topics.iter().any(|topic| topic.rate.is_none() || topic.records.partial);
    [figures::rate(canvas, sum, partial), canvas.muted(if sum.is_some() { " rec/s" } else { "" })].concat()
}
