//! A list of consumer groups: all of them, or those that read one topic.

use std::borrow::Cow;

use ratatui::layout::Rect;

use super::figures;
use crate::diagnosis::{self, Coverage, GroupRow, GroupStatus, coverage};
use crate::model::text;
use crate::projection::{Group, GroupKind, LaneId, Snapshot, Trend};
use crate::tui::keys::Command;
use crate::tui::state::State;
use crate::tui::widgets::{Canvas, Column, List, ListItem, Panel, Sort, Text, span, sparkline};

/// What a list of groups may lack. It takes a walk through every group, so it is made with the rows.
#[derive(Default)]
pub struct GroupsCoverage {
    coverage: Coverage,
    has_unread_group: bool,
}

pub fn rows(snapshot: &Snapshot, topic: Option<&str>) -> (Vec<GroupRow>, GroupsCoverage) {
    let is_read = |name| snapshot.offsets.as_ref().is_some_and(|offsets| offsets.groups.contains_key(name));
    let has_unread_group = snapshot.groups.as_ref().is_some_and(|groups| !groups.by_name.keys().all(is_read));
    (
        diagnosis::group_rows(snapshot, topic),
        GroupsCoverage { coverage: coverage::groups(snapshot, topic), has_unread_group },
    )
}

pub fn draw(
    state: &State,
    canvas: &mut Canvas,
    area: Rect,
    list: &List<GroupRow>,
    GroupsCoverage { coverage, has_unread_group }: &GroupsCoverage,
    topic: Option<&str>,
    mut panel: Panel,
) {
    let known = state.snapshot.groups.as_deref();
    let others = known.map_or(0, |groups| groups.by_name.len()).saturating_sub(list.unfiltered().len());
    panel.status = figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Offsets], coverage);
    panel.note = match known {
        Some(groups) if groups.partial => canvas.warning("some may be missing"),
        _ if others > 0 && panel.focused && state.is_on_home() => {
            canvas.muted(format!("+{others} more: {}", state.shortcut(Command::ShowAll)))
        }
        _ => Text::new(),
    };
    let when_empty = match (known, topic) {
        (None, _) => figures::waiting_for(state, canvas, "the groups"),
        (Some(_), Some(_)) if *has_unread_group => canvas.note("None so far: some groups' offsets are not read yet"),
        (Some(_), Some(topic)) => canvas.note(format!("No group visible to you reads {topic}")),
        (Some(_), None) => canvas.note("No groups are visible to you"),
    };
    let longest_name = list.on_screen().map(|row| row.group.name.len()).max().unwrap_or(0);
    let trend_width = usize::from(area.width).saturating_sub(longest_name + 54).clamp(6, Trend::CAPACITY);
    list.draw(canvas, area, panel, when_empty, |canvas, row| {
        let members = row.group.members.as_ref().map(|members| members.len().to_string());
        vec![
            Column::text("NAME", 14, 249).of(canvas.plain(&row.group.name)),
            Column::whole("KIND").spare(4).of(canvas.muted(kind(&row.group))),
            Column::figure("MEMBERS", 0).spare(3).of(canvas.plain(members.unwrap_or_default())),
            Column::figure("LAG", 5).of(figures::total(canvas, row.lag, text::count)),
            Column::figure("BEHIND", 0)
                .spare(1)
                .of(canvas.plain(row.behind.map(diagnosis::lateness).unwrap_or_default())),
            Column::whole("TREND").spare(2).of(sparkline(canvas, row.trend.samples(), trend_width)),
            Column::text("STATE", 11, 40).of(condition(canvas, row)),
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
    match (&row.status, state.as_str()) {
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
        (GroupStatus::Undecided(_), _) => canvas.muted(format!("{} checking", canvas.glyphs.idle)),
        (_, "") => Text::new(),
        (GroupStatus::Unread, "stable") => canvas.muted(format!("{} {state}", canvas.glyphs.idle)),
        (_, "stable") => canvas.good(state),
        (_, "empty" | "dead") => vec![span(format!("{} {state}", canvas.glyphs.idle), canvas.theme.muted)],
        (_, "notready") => canvas.warning("not ready"),
        _ => canvas.warning(state),
    }
}

impl ListItem for GroupRow {
    const SORTS: &[Sort<Self>] = &[
        Sort::descending("LAG", |a, b| a.lag.value.cmp(&b.lag.value)),
        Sort::ascending("NAME", |a, b| a.group.name.cmp(&b.group.name)),
        Sort::ascending("STATE", |a, b| a.group.state.cmp(&b.group.state)),
        Sort::descending("BEHIND", |a, b| a.behind.cmp(&b.behind)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.group.name)
    }
}
