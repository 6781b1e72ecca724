//! One topic's partitions and groups; one group's lag and members.

use std::collections::{BTreeMap, BTreeSet};

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;

use super::lists::ListPane;
use super::{figures, groups};
use crate::insight::{GroupRow, Headway, LagRow, PartitionRow, Total};
use crate::projection::{LaneId, Member, Trend};
use crate::text;
use crate::tui::content::{counted, grouped};
use crate::tui::state::{Details, GroupDetails, Item, State, TopicDetails, ranges};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span, sparkline};

/// Draws the summary, and returns the areas of the two lists. A cramped screen has room for only the focused one.
fn lay_out<Row, Upper: Item, Lower: Item>(
    state: &State,
    canvas: &mut Canvas,
    area: Rect,
    details: &Details<Row, Upper, Lower>,
    summary: &[Text],
) -> [Rect; 2] {
    let [top, lists] = Layout::vertical([Constraint::Length(summary.len() as u16), Constraint::Fill(1)]).areas(area);
    canvas.lines(top.inner(Margin::new(1, 0)), summary);
    if state.is_cramped() {
        return if details.on_lower { [Rect::ZERO, lists] } else { [lists, Rect::ZERO] };
    }
    let wanted = |rows: usize| u16::try_from(rows.max(1) + 3).unwrap_or(u16::MAX);
    let lower = wanted(details.lower.unfiltered().len()).min(lists.height * 2 / 5);
    let upper = wanted(details.upper.unfiltered().len()).min(lists.height - lower);
    Layout::vertical([Constraint::Length(upper), Constraint::Fill(1)]).areas(lists)
}

fn missing(state: &State, canvas: &mut Canvas, area: Rect, listed: bool, what: String) {
    let inside = canvas.panel(area, Panel { focused: true, ..Panel::default() });
    let words = match listed {
        true => vec![(
            format!("{} Not found: {what} was deleted, or is not visible to you", canvas.glyphs.error),
            canvas.theme.error,
        )],
        false => figures::awaited(state, canvas, &what),
    };
    canvas.placard(inside, &words);
}

fn offset(canvas: &Canvas, offset: Option<i64>) -> Text {
    canvas.plain(offset.map(|offset| offset.to_string()).unwrap_or_default())
}

fn with_unit(canvas: &Canvas, figure: Text, unit: &str) -> Text {
    if figure.is_empty() { figure } else { [figure, canvas.plain(unit)].concat() }
}

pub fn draw_topic(state: &State, canvas: &mut Canvas, area: Rect, details: &TopicDetails) {
    let Some(topic) = &details.row else {
        return missing(state, canvas, area, state.snapshot.topology.is_some(), format!("the topic {}", details.name));
    };
    let summary = canvas.dotted([
        if topic.offline > 0 { canvas.error(format!("{} offline", topic.offline)) } else { Text::new() },
        if topic.under_replicated > 0 {
            canvas.warning(format!("{} under-replicated", topic.under_replicated))
        } else {
            Text::new()
        },
        canvas.plain(counted(topic.partitions as u64, "partition", "partitions")),
        with_unit(canvas, figures::records(canvas, topic.records, grouped), " records"),
        with_unit(canvas, figures::rate(canvas, topic.rate, topic.records.partial), " rec/s "),
    ]);
    let summary = [summary, sparkline(canvas, topic.trend.samples(), topic.trend.samples().len().min(24))].concat();
    let [upper, lower] = lay_out(state, canvas, area, details, &[summary]);

    let status = figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Watermarks]);
    let panel = Panel { title: canvas.title("Partitions"), focused: !details.on_lower, status, ..Panel::default() };
    let columns = vec![
        Column::figure("P", 2),
        Column::text("LEADER", 9, 60),
        Column::text("REPLICAS", 8, 30).spare(3),
        Column::text("IN SYNC", 9, 30).spare(1),
        Column::figure("START", 6).spare(4),
        Column::figure("END", 6).spare(2),
        Column::figure("RECORDS", 7),
        Column::figure("REC/S", 5).spare(5),
    ];
    let pane = ListPane { list: &details.upper, panel, columns, when_empty: Vec::new() };
    pane.draw(canvas, upper, |canvas, row| partition_cells(state, canvas, row));
    let panel = Panel { title: canvas.title("Groups"), focused: details.on_lower, ..Panel::default() };
    groups::draw(state, canvas, lower, &details.lower, Some(&details.name), panel);
}

fn partition_cells(state: &State, canvas: &Canvas, PartitionRow { partition, marks, .. }: &PartitionRow) -> Vec<Text> {
    let ids = |ids: &[i32]| ids.iter().map(i32::to_string).collect::<Vec<_>>().join(",");
    let leader = partition.leader.map_or_else(
        || canvas.error("offline"),
        |id| {
            let broker = state.snapshot.topology.iter().flat_map(|it| &it.brokers).find(|broker| broker.id == id);
            [
                canvas.plain(id.to_string()),
                canvas.muted(broker.map(|it| format!(" {}", it.address)).unwrap_or_default()),
            ]
            .concat()
        },
    );
    let in_sync = ids(&partition.in_sync);
    vec![
        canvas.plain(partition.id.to_string()),
        leader,
        canvas.plain(ids(&partition.replicas)),
        if partition.in_sync.len() < partition.replicas.len() {
            canvas.warning(in_sync)
        } else {
            canvas.plain(in_sync)
        },
        offset(canvas, marks.start),
        offset(canvas, marks.end),
        figures::records(canvas, Total { value: marks.records(), partial: false }, grouped),
        figures::rate(canvas, marks.rate, false),
    ]
}

pub fn draw_group(state: &State, canvas: &mut Canvas, area: Rect, details: &GroupDetails) {
    let Some(row) = &details.row else {
        return missing(state, canvas, area, state.snapshot.groups.is_some(), format!("the group {}", details.name));
    };
    let group = &row.group;
    let lag = figures::total(canvas, row.lag, grouped);
    let trend = sparkline(canvas, row.trend.samples(), row.trend.samples().len().min(Trend::CAPACITY / 2));
    let mut summary = vec![canvas.dotted([
        groups::condition(canvas, row),
        if lag.is_empty() { lag } else { [canvas.plain("lag "), lag, canvas.plain(" "), trend].concat() },
        canvas.muted(
            format!("{} {}", group.kind.name(), if group.protocol == "consumer" { "" } else { &group.protocol }).trim(),
        ),
        canvas.muted(format!("coordinator {}", group.coordinator)),
    ])];
    summary.extend(row.error.as_ref().map(|error| canvas.error(error.to_string())));
    let [upper, lower] = lay_out(state, canvas, area, details, &summary);

    let status = match row.read_at {
        Some(at) if row.error.is_some() => canvas.warning(format!("STALE {}", figures::age(state, at))),
        Some(at) if !state.snapshot.lane(LaneId::Offsets).is_some_and(|lane| lane.stale) => {
            canvas.muted(figures::age(state, at))
        }
        _ => figures::freshness(state, canvas, &[LaneId::Offsets]),
    };
    let panel = Panel { title: canvas.title("Lag"), focused: !details.on_lower, status, ..Panel::default() };
    let columns = vec![
        Column::text("TOPIC", 10, 60),
        Column::figure("P", 2),
        Column::figure("COMMITTED", 0).spare(3),
        Column::figure("END", 6).spare(4),
        Column::figure("LAG", 6),
        Column::whole(""),
        Column::text("MEMBER", 12, 48).spare(1),
        Column::text("HOST", 14, 40).spare(2),
    ];
    let muted = |words: &str| -> Vec<(String, Style)> { vec![(words.into(), canvas.theme.muted)] };
    let is_read = row.read_at.is_some() && row.error.is_none();
    let when_empty =
        muted(if is_read { "It has no commits and no assignment" } else { "Its offsets have not been read" });
    let no_members = muted(if group.members.is_some() { "It has no members now" } else { "It could not be described" });
    ListPane { list: &details.upper, panel, columns, when_empty }
        .draw(canvas, upper, |canvas, lag| lag_cells(canvas, lag, row));

    let panel = Panel { title: canvas.title("Members"), focused: details.on_lower, ..Panel::default() };
    let columns = vec![
        Column::text("CLIENT", 14, 48),
        Column::text("HOST", 14, 40),
        Column::text("ASSIGNED", 20, 100),
        Column::text("ID", 30, 100).spare(1),
    ];
    ListPane { list: &details.lower, panel, columns, when_empty: no_members }.draw(canvas, lower, member_cells);
}

fn lag_cells(canvas: &Canvas, LagRow { offsets, owner }: &LagRow, group: &GroupRow) -> Vec<Text> {
    let is_stuck = matches!(&group.headway, Headway::Stuck { topic, partition, .. } if *topic == offsets.topic && *partition == offsets.partition);
    let remark = match (offsets.committed, offsets.unread_at_most(), offsets.expired()) {
        (None, Some(unread), _) => {
            vec![span(format!("no commit, up to {} unread", grouped(unread)), canvas.theme.warning)]
        }
        (None, None, _) => canvas.muted("no commit"),
        (_, _, Some(expired @ 1..)) => canvas.warning(format!("{} expired unread", text::count(expired))),
        _ if is_stuck => canvas.error("stuck"),
        _ => Text::new(),
    };
    vec![
        canvas.plain(&offsets.topic),
        canvas.plain(offsets.partition.to_string()),
        offset(canvas, offsets.committed),
        offset(canvas, offsets.end),
        canvas.title(offsets.lag().map(grouped).unwrap_or_default()),
        remark,
        canvas.plain(owner.as_ref().map_or("", |owner| &owner.client_id)),
        canvas.muted(owner.as_ref().map_or("", |owner| owner.host.trim_start_matches('/'))),
    ]
}

fn member_cells(canvas: &Canvas, member: &Member) -> Vec<Text> {
    let mut by_topic: BTreeMap<&str, BTreeSet<i32>> = BTreeMap::new();
    for (topic, partition) in &member.assignment {
        by_topic.entry(topic).or_default().insert(*partition);
    }
    let assigned: Vec<String> =
        by_topic.iter().map(|(topic, partitions)| format!("{topic} {}", ranges(partitions))).collect();
    vec![
        canvas.plain(&member.client_id),
        canvas.plain(member.host.trim_start_matches('/')),
        if assigned.is_empty() { canvas.muted("no assignment") } else { canvas.plain(assigned.join("; ")) },
        canvas.muted(&member.id),
    ]
}
