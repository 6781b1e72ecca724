//! The stages at a glance; and, where there is room, the leaders side by side and the partitions' shares.

use crate::diagnosis::produce_path::{PartitionLoad, ProducePathReport, SettingScope, Stage, StageId, Unit};
use crate::tui::prelude::*;

const BAR_WIDTH: usize = 10;
const SHARE_BAR_WIDTH: usize = 40;

/// A heading, and the figure under it.
const LEADER_COLUMNS: [(&str, StageId, &str); 10] = [
    ("LEADS", StageId::Partition, "led"),
    ("ROUND TRIP", StageId::Request, "round_trip"),
    ("QUEUE", StageId::RequestQueue, "time_p99"),
    ("I/O", StageId::IoThread, "time_p99"),
    ("PURGATORY", StageId::Purgatory, "time_p99"),
    ("RESPONSE", StageId::ResponseQueue, "time_p99"),
    ("SEND", StageId::SendBuffer, "time_p99"),
    ("TOTAL", StageId::Request, "total_time_p99"),
    ("NET IDLE", StageId::NetworkThread, "idle"),
    ("I/O IDLE", StageId::IoThread, "idle"),
];

/// Anything above zero shows.
fn bar(canvas: &Canvas, value: f64, peak: f64, width: usize, stands_out: bool) -> Text {
    let cells = if value > 0.0 { ((value / peak * width as f64).round() as usize).clamp(1, width) } else { 0 };
    let style = if stands_out { canvas.theme.warning } else { canvas.theme.chart };
    // Short of the full block, which would run into the row above.
    vec![span(canvas.glyphs.bars[5].repeat(cells), style)]
}

pub fn stages(canvas: &mut Canvas, area: Rect, report: &ProducePathReport, cursor: &Cursor, focused: bool) {
    let window = cursor.window(report.stages.len(), usize::from(area.height.saturating_sub(1)));
    let peak = report.stages.iter().filter_map(Stage::time).fold(0.0, f64::max);
    let row = |place: usize| {
        let stage = &report.stages[place];
        let begins_side = place == window.start || report.stages[place - 1].info.side != stage.info.side;
        let is_slowest = report.is_slowest(stage);
        let mut highlights = canvas.dotted(stage.highlights.iter().map(|phrase| canvas.plain(phrase)));
        if !stage.findings.is_empty() {
            highlights = canvas.warning(stage.highlights.join(canvas.glyphs.dot));
        }
        let mut time = canvas.plain(stage.time().map(|time| Unit::Millis.show(time)).unwrap_or_default());
        if is_slowest {
            time.insert(0, span(format!("{} ", canvas.glyphs.marked), canvas.theme.warning));
        }
        TableRow::Cells(vec![
            canvas.muted(if begins_side { stage.info.side.name() } else { "" }),
            if is_slowest { canvas.title(stage.info.title) } else { canvas.plain(stage.info.title) },
            highlights,
            time,
            bar(canvas, stage.time().unwrap_or(0.0), peak, BAR_WIDTH, is_slowest),
            main_setting(canvas, stage),
        ])
    };
    let columns = vec![
        Column::whole("IN").spare(1),
        Column::whole("STAGE"),
        Column::text("MEASURED", 22, 36),
        Column::figure("P99", 3),
        Column::whole("").spare(2),
        Column::text("SETTINGS", 24, 44).spare(3),
    ];
    let rows = window.clone().map(row).collect();
    Table { columns, rows, selected: Some(cursor.index - window.start), focused, sorted: None }.draw(canvas, area);
}

pub fn main_setting(canvas: &Canvas, stage: &Stage) -> Text {
    let Some(main) = stage.settings.first() else { return Text::new() };
    let known = stage.settings.iter().filter(|setting| setting.name == main.name && setting.value.is_some());
    let mut values: Vec<_> = known.map(|setting| setting.shown()).collect();
    values.dedup();
    let value = match main.scope {
        SettingScope::Client => canvas.muted(" (client)"),
        _ => canvas.plain(format!(" {}", values.join(", "))),
    };
    [canvas.muted(main.name), value].concat()
}

pub fn surroundings(canvas: &mut Canvas, area: Rect, report: &ProducePathReport) {
    if area.height < 4 {
        return;
    }
    let wanted = u16::try_from(report.facts.leaders.len() + 3).unwrap_or(u16::MAX);
    let height = if area.height < 8 { area.height } else { wanted.min(area.height / 2) };
    let [upper, lower] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    leaders(canvas, upper, report);
    if !lower.is_empty() {
        partitions(canvas, lower, report);
    }
}

/// Draws the frame, and says in it if not all rows fit.
fn frame(canvas: &mut Canvas, area: Rect, title: &str, status: &str, rows: usize) -> Rect {
    let room = usize::from(area.height.saturating_sub(3));
    let position = if rows > room { canvas.muted(format!("{room} of {rows}")) } else { Text::new() };
    canvas.panel(area, Panel { status: canvas.muted(status), position, ..canvas.titled(title, false) })
}

fn leaders(canvas: &mut Canvas, area: Rect, report: &ProducePathReport) {
    let figure = |id, name| report.stages.iter().find(|stage| stage.info.id == id)?.figure(name);
    let shown: Vec<_> = (LEADER_COLUMNS.iter())
        .filter_map(|&(title, id, name)| Some((title, figure(id, name).filter(|figure| figure.value.is_some())?)))
        .collect();
    let status = if report.stages.iter().any(|stage| stage.time().is_some()) { "p99, of all their topics" } else { "" };
    let inside = frame(canvas, area, "Leaders", status, report.facts.leaders.len());
    let rows = report.facts.leaders.iter().enumerate().take(inside.height.into()).map(|(place, leader)| {
        let figures = shown.iter().map(|(_, figure)| canvas.plain(figure.shown(figure.brokers[place].1)));
        TableRow::Cells([canvas.plain(leader.id.to_string())].into_iter().chain(figures).collect())
    });
    let columns = shown.iter().zip(1..).map(|((title, _), spare)| Column::figure(title, 0).spare(spare));
    let columns = [Column::whole("BROKER")].into_iter().chain(columns).collect();
    Table { columns, rows: rows.collect(), selected: None, focused: false, sorted: None }.draw(canvas, inside);
}

fn partitions(canvas: &mut Canvas, area: Rect, report: &ProducePathReport) {
    let facts = &report.facts;
    let is_flowing = facts.partitions.iter().any(|load| load.arrived > Some(0));
    let weight = |load: &PartitionLoad| if is_flowing { load.arrived } else { load.held };
    let status = if is_flowing { "by arriving records" } else { "by records held" };
    let inside = frame(canvas, area, "Partitions", status, facts.partitions.len());
    let peak = facts.partitions.iter().filter_map(weight).max().unwrap_or(0) as f64;
    let mut loads: Vec<_> = facts.partitions.iter().collect();
    if loads.len() >= usize::from(inside.height) {
        loads.sort_by_key(|load| std::cmp::Reverse(weight(load)));
    }
    let figure = |unit: Unit, value: Option<f64>| canvas.plain(value.map(|value| unit.show(value)).unwrap_or_default());
    let rows = loads.into_iter().take(inside.height.into()).map(|load| {
        TableRow::Cells(vec![
            canvas.plain(load.partition.id.to_string()),
            load.partition.leader.map_or_else(|| canvas.error("none"), |id| canvas.plain(id.to_string())),
            figure(Unit::Count, load.held.map(|held| held as f64)),
            figure(Unit::PerSecond, facts.rate(load)),
            bar(canvas, weight(load).unwrap_or(0) as f64, peak, SHARE_BAR_WIDTH, false),
        ])
    });
    let columns = ["P", "LEADER", "RECORDS", "RATE"].map(|title| Column::figure(title, 3));
    let columns = columns.into_iter().chain([Column::whole("").spare(1)]).collect();
    Table { columns, rows: rows.collect(), selected: None, focused: false, sorted: None }.draw(canvas, inside);
}
