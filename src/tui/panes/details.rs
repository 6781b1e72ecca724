//! One topic's partitions and groups; one group's lag and members.

use std::collections::{BTreeMap, BTreeSet};

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::lists::{self, ListPane};
use super::{figures, findings, groups};
use crate::diagnosis::{self, LagRow, PartitionRow, Replication, StallVerdict, TopicRow, Total, coverage};
use crate::model::text;
use crate::projection::{ConfigSource, Described, LaneId, Member, Trend};
use crate::tui::content::{counted, grouped};
use crate::tui::state::{Details, GroupDetails, Item, State, TopicDetails, ailments, ranges};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span, sparkline};

/// Draws the summary, and returns the areas of the two lists.
fn lay_out<Row, Upper: Item, Lower: Item>(
    state: &State,
    canvas: &mut Canvas,
    area: Rect,
    details: &Details<Row, Upper, Lower>,
    summary: &[Text],
) -> [Rect; 2] {
    let area = lists::beneath_lines(canvas, area, summary);
    lists::stacked(state, area, [details.upper.unfiltered().len(), details.lower.unfiltered().len()], details.on_lower)
}

fn missing(state: &State, canvas: &mut Canvas, area: Rect, listed: bool, what: String) {
    let inside = canvas.panel(area, Panel { focused: true, ..Panel::default() });
    let words = if listed { figures::not_found(canvas, &what) } else { figures::awaited(state, canvas, &what) };
    canvas.placard(inside, &words);
}

fn offset(canvas: &Canvas, offset: Option<i64>) -> Text {
    canvas.plain(offset.map(|offset| offset.to_string()).unwrap_or_default())
}

fn with_unit(canvas: &Canvas, figure: Text, unit: &str) -> Text {
    if figure.is_empty() { figure } else { [figure, canvas.plain(unit)].concat() }
}

pub fn draw_topic(state: &State, canvas: &mut Canvas, area: Rect, details: &TopicDetails) {
    let Some((topic, configs)) = &details.row else {
        return missing(state, canvas, area, state.snapshot.topology.is_some(), format!("the topic {}", details.name));
    };
    let ailments =
        ailments(topic).map(|(state, count)| figures::replication(canvas, state, format!("{count} {}", state.name())));
    let ailments = canvas.dotted(ailments);
    let summary = canvas.dotted([
        canvas.plain(counted(topic.partitions as u64, "partition", "partitions")),
        with_unit(canvas, figures::records(canvas, topic.records, grouped), " records"),
        figures::total(canvas, topic.size, text::size),
        with_unit(canvas, figures::rate(canvas, topic.rate, topic.records.partial), " rec/s "),
    ]);
    let summary = [summary, sparkline(canvas, topic.trend.samples(), topic.trend.samples().len().min(24))].concat();
    let mut summary = vec![ailments, summary, overrides(state, canvas, topic, configs.as_ref())];
    summary.retain(|line| !line.is_empty());
    let [upper, lower] = lay_out(state, canvas, area, details, &summary);

    let status = figures::freshness(
        state,
        canvas,
        &[LaneId::Topology, LaneId::Watermarks],
        &coverage::topic(&state.snapshot, &details.name),
    );
    let note = figures::lacking(state, canvas, LaneId::LogDirs, "sizes");
    let panel =
        Panel { title: canvas.title("Partitions"), focused: !details.on_lower, status, note, ..Panel::default() };
    let columns = vec![
        Column::figure("P", 2),
        Column::text("LEADER", 9, 60),
        Column::text("REPLICAS", 8, 30).spare(3),
        Column::text("IN SYNC", 9, 50),
        Column::figure("START", 6).spare(4),
        Column::figure("END", 6).spare(2),
        Column::figure("RECORDS", 7),
        Column::figure("SIZE", 6).spare(1),
        Column::figure("REC/S", 5).spare(5),
    ];
    let pane = ListPane { list: &details.upper, panel, columns, when_empty: Vec::new() };
    pane.draw(canvas, upper, |canvas, row| partition_cells(state, canvas, row));
    let panel = Panel { title: canvas.title("Groups"), focused: details.on_lower, ..Panel::default() };
    groups::draw(state, canvas, lower, &details.lower, Some(&details.name), panel);
}

/// What was set on the topic itself, and then what is always worth knowing.
fn overrides(state: &State, canvas: &Canvas, topic: &TopicRow, configs: Option<&Described>) -> Text {
    const ALWAYS: [&str; 2] = ["cleanup.policy", "retention.ms"];
    let configs = match configs {
        Some(Ok(configs)) => configs.entries(),
        Some(Err(problem)) => return canvas.warning(format!("configs: {}", problem.cause)),
        None => return figures::lacking(state, canvas, LaneId::Configs, "configs"),
    };
    let shown = configs.iter().filter(|it| it.source == ConfigSource::Topic || ALWAYS.contains(&it.name.as_str()));
    let shown = shown.filter_map(|config| {
        let value = config.value.text()?;
        let words = format!("{} {}", config.name, figures::in_units(&config.name, value).as_deref().unwrap_or(value));
        Some(if config.source == ConfigSource::Topic { canvas.title(words) } else { canvas.muted(words) })
    });
    canvas.dotted(shown.chain([canvas.muted(counted(topic.replicas as u64, "replica", "replicas"))]))
}

fn partition_cells(state: &State, canvas: &Canvas, row: &PartitionRow) -> Vec<Text> {
    let PartitionRow { partition, marks, size, replication } = row;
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
    let in_sync = match replication {
        // The broker goes on listing the last leader, which serves nothing.
        Replication::Offline => "none".into(),
        Replication::UnderMinimum => figures::ids(&partition.in_sync) + " under min",
        Replication::Moving => figures::ids(&partition.in_sync) + " moving",
        _ => figures::ids(&partition.in_sync),
    };
    vec![
        canvas.plain(partition.id.to_string()),
        leader,
        canvas.plain(figures::ids(&partition.replicas)),
        figures::replication(canvas, *replication, in_sync),
        offset(canvas, marks.start),
        offset(canvas, marks.end),
        figures::records(canvas, Total { value: marks.records(), partial: false }, grouped),
        canvas.plain(size.map(text::size).unwrap_or_default()),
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
        canvas.plain(row.behind.map(|age| format!("{} behind", diagnosis::lateness(age))).unwrap_or_default()),
        canvas.muted(groups::kind(group)),
        canvas.muted(format!("coordinator {}", group.coordinator)),
    ])];
    summary.extend(row.error.as_ref().map(|error| canvas.error(error.to_string())));
    summary.extend(row.gap.as_ref().map(|gap| canvas.warning(gap.to_string())));
    summary.extend(assessment(state, canvas, details, usize::from(area.height / 4).max(1)));
    let [upper, lower] = lay_out(state, canvas, area, details, &summary);

    let coverage = coverage::group(&state.snapshot, &details.name);
    let status = match row.read_at {
        Some(at) if row.error.is_some() => canvas.warning(format!("STALE {}", figures::age(state, at))),
        Some(at) if !coverage.has_failed() => canvas.muted(figures::age(state, at)),
        _ => figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Offsets], &coverage),
    };
    let panel = Panel { title: canvas.title("Lag"), focused: !details.on_lower, status, ..Panel::default() };
    let columns = vec![
        Column::text("TOPIC", 10, 60),
        Column::figure("P", 2),
        Column::figure("COMMITTED", 0).spare(2),
        Column::figure("END", 6).spare(4),
        Column::figure("LAG", 6),
        Column::figure("BEHIND", 0),
        Column::figure("EXPIRES", 0).spare(3),
        Column::whole(""),
        Column::text("MEMBER", 12, 48).spare(1),
        Column::text("HOST", 14, 40).spare(3),
    ];
    let muted = |words: &str| -> Vec<(String, Style)> { vec![(words.into(), canvas.theme.muted)] };
    let is_read = row.read_at.is_some() && row.error.is_none();
    let when_empty =
        muted(if is_read { "It has no commits and no assignment" } else { "Its offsets have not been read" });
    let no_members = muted(if group.members.is_some() { "It has no members now" } else { "It could not be described" });
    ListPane { list: &details.upper, panel, columns, when_empty }.draw(canvas, upper, lag_cells);

    let panel = Panel { title: canvas.title("Members"), focused: details.on_lower, ..Panel::default() };
    let columns = vec![
        Column::text("CLIENT", 14, 48),
        Column::text("HOST", 14, 40),
        Column::text("ASSIGNED", 20, 100),
        Column::text("ID", 30, 100).spare(1),
    ];
    ListPane { list: &details.lower, panel, columns, when_empty: no_members }.draw(canvas, lower, member_cells);
}

/// What is wrong with a group, and where its lag is heading, in at most `room` lines.
fn assessment(state: &State, canvas: &Canvas, details: &GroupDetails, room: usize) -> Vec<Text> {
    let mut lines = Vec::new();
    for finding in &details.diagnoses {
        lines.push(findings::marked(canvas, finding.severity, &finding.account.summary));
        let since = finding.account.since.filter(|_| lines.len() == 1);
        lines.extend(since.map(|since| canvas.muted(format!("  {}", findings::since(state, since)))));
    }
    let is_told = details.diagnoses.iter().any(|finding| finding.kind == diagnosis::FindingKind::FallingBehind);
    let outlook = details.row.as_ref().and_then(|row| row.outlook).filter(|_| !is_told);
    lines.extend(outlook.map(|outlook| canvas.muted(outlook.words())));
    lines.truncate(room);
    lines
}

fn lag_cells(canvas: &Canvas, LagRow { offsets, owner, behind, stand, expiry }: &LagRow) -> Vec<Text> {
    let remark = match (offsets.committed, offsets.unread_at_most(), offsets.expired()) {
        _ if offsets.error.is_some() => canvas.warning("unknown"),
        (None, Some(unread), _) => {
            let words = format!("no commit, up to {} unread", grouped(unread));
            match stand.map(|stand| stand.verdict) {
                Some(verdict @ (StallVerdict::Stuck | StallVerdict::Stalled)) => {
                    findings::verdict(canvas, verdict, format!("{}: {words}", verdict.name()))
                }
                _ => vec![span(words, canvas.theme.warning)],
            }
        }
        (None, None, _) => canvas.muted("no commit"),
        (_, _, Some(expired @ 1..)) => canvas.warning(format!("{} expired unread", text::count(expired))),
        _ => stand.filter(|it| it.verdict != StallVerdict::Ordinary).map_or_else(Text::new, |stand| {
            let bound = if stand.since.onset.is_exact { "" } else { canvas.glyphs.at_least };
            let words = if stand.verdict == StallVerdict::Unknown { "no commit" } else { stand.verdict.name() };
            findings::verdict(
                canvas,
                stand.verdict,
                format!("{words} {bound}{}", diagnosis::lateness(stand.since.length)),
            )
        }),
    };
    vec![
        canvas.plain(&offsets.topic),
        canvas.plain(offsets.partition.to_string()),
        offset(canvas, offsets.committed),
        offset(canvas, offsets.end),
        canvas.title(offsets.lag().map(grouped).unwrap_or_default()),
        canvas.plain(behind.map(diagnosis::lateness).unwrap_or_default()),
        canvas.plain(expiry.map(|expiry| diagnosis::lateness(expiry.left)).unwrap_or_default()),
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
