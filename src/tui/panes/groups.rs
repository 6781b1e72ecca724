//! A list of consumer groups: all of them, or those that read one topic.

use ratatui::layout::Rect;

use super::figures;
use super::lists::ListPane;
use crate::diagnosis::{self, GroupRow, GroupStatus, coverage};
use crate::model::text;
use crate::projection::{Group, GroupKind, LaneId, Trend};
use crate::tui::keys::Command;
use crate::tui::state::{List, State};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span, sparkline};

pub fn draw(
    state: &State,
    canvas: &mut Canvas,
    area: Rect,
    list: &List<GroupRow>,
    topic: Option<&str>,
    mut panel: Panel,
) {
    let known = state.snapshot.groups.as_deref();
    let others = known.map_or(0, |groups| groups.by_name.len()).saturating_sub(list.unfiltered().len());
    panel.status = figures::freshness(
        state,
        canvas,
        &[LaneId::Topology, LaneId::Offsets],
        &coverage::groups(&state.snapshot, topic),
    );
    panel.note = match known {
        Some(groups) if groups.partial => canvas.warning("some may be missing"),
        _ if others > 0 && panel.focused && state.views.is_empty() => {
            canvas.muted(format!("+{others} more: {}", state.way_to(Command::ShowAll)))
        }
        _ => Text::new(),
    };
    let unread = |groups: &crate::projection::Groups| {
        groups
            .by_name
            .keys()
            .any(|name| !state.snapshot.offsets.as_ref().is_some_and(|it| it.groups.contains_key(name)))
    };
    let when_empty = match (known, topic) {
        (None, _) => figures::awaited(state, canvas, "the groups"),
        (Some(groups), Some(_)) if list.len() == 0 && unread(groups) => {
            vec![("None so far: some groups' offsets are not read yet".into(), canvas.theme.muted)]
        }
        (Some(_), Some(topic)) => vec![(format!("No group visible to you reads {topic}"), canvas.theme.muted)],
        (Some(_), None) => vec![("No groups are visible to you".into(), canvas.theme.muted)],
    };
    let longest_name = list.on_screen().map(|row| row.group.name.len()).max().unwrap_or(0);
    let trend_width = usize::from(area.width).saturating_sub(longest_name + 54).clamp(6, Trend::CAPACITY);
    let columns = vec![
        Column::text("NAME", 14, 249),
        Column::whole("KIND").spare(4),
        Column::figure("MEMBERS", 0).spare(3),
        Column::figure("LAG", 5),
        Column::figure("BEHIND", 0).spare(1),
        Column::whole("TREND").spare(2),
        Column::text("STATE", 11, 40),
    ];
    ListPane { list, panel, columns, when_empty }.draw(canvas, area, |canvas, row| {
        vec![
            canvas.plain(&row.group.name),
            canvas.muted(kind(&row.group)),
            canvas.plain(row.group.members.as_ref().map(|members| members.len().to_string()).unwrap_or_default()),
            figures::total(canvas, row.lag, text::count),
            canvas.plain(row.behind.map(diagnosis::lateness).unwrap_or_default()),
            sparkline(canvas, row.trend.samples(), trend_width),
            condition(canvas, row),
        ]
    });
}

/// A classic group that does not consume, such as Connect's workers, goes by what its members speak.
pub fn kind(group: &Group) -> &str {
    match (group.kind, group.protocol.as_str()) {
        (GroupKind::Classic, protocol) if !matches!(protocol, "" | "consumer") => protocol,
        (kind, _) => kind.name(),
    }
}

pub fn condition(canvas: &Canvas, row: &GroupRow) -> Text {
    let state = row.group.state.as_deref().unwrap_or_default().to_lowercase();
    match (&row.headway, state.as_str()) {
        _ if row.error.is_some() => canvas.error(if row.lag.value.is_some() { "stale" } else { "unreadable" }),
        (GroupStatus::Stuck { partition, at_least }, _) => {
            canvas.error(format!("stuck p{partition} {}{}", canvas.glyphs.at_least, diagnosis::lateness(*at_least)))
        }
        (GroupStatus::Growing, _) => canvas.warning("growing"),
        _ if row.group.is_rebalancing() => canvas.warning("rebalancing"),
        (GroupStatus::Silent { at_least }, _) => {
            canvas.muted(format!("{} no commit {}", canvas.glyphs.idle, text::span(*at_least)))
        }
        _ if row.gap.is_some() => canvas.warning("partial"),
        (GroupStatus::Undecided(_), _) => canvas.muted(format!("{} undecided", canvas.glyphs.idle)),
        (_, "") => Text::new(),
        (GroupStatus::Unread, "stable") => canvas.muted(format!("{} {state}", canvas.glyphs.idle)),
        (_, "stable") => canvas.good(state),
        (_, "empty" | "dead") => vec![span(format!("{} {state}", canvas.glyphs.idle), canvas.theme.muted)],
        (_, "notready") => canvas.warning("not ready"),
        _ => canvas.warning(state),
    }
}
