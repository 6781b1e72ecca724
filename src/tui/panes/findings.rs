//! The gravest findings, on Home, and how findings read everywhere.

use ratatui::layout::{Margin, Rect};

use super::{figures, lanes};
use crate::diagnosis::{Answer, Coverage, Findings, Severity, StallStart, StallVerdict};
use crate::model::text;
use crate::projection::LaneId;
use crate::tui::content::grouped;
use crate::tui::keys::Command;
use crate::tui::state::State;
use crate::tui::widgets::{Canvas, Panel, Text, span};

const MOST_NAME_CELLS: usize = 28;

pub fn marked(canvas: &Canvas, severity: Severity, words: impl AsRef<str>) -> Text {
    match severity {
        Severity::Critical => canvas.error(words),
        Severity::Warning => canvas.warning(words),
        Severity::Note => canvas.muted(format!("{} {}", canvas.glyphs.idle, words.as_ref())),
    }
}

pub fn verdict(canvas: &Canvas, verdict: StallVerdict, words: impl AsRef<str>) -> Text {
    let severity = match verdict {
        StallVerdict::Stuck => Severity::Critical,
        StallVerdict::Stalled | StallVerdict::Held | StallVerdict::Unattended => Severity::Warning,
        StallVerdict::Ordinary | StallVerdict::Queued | StallVerdict::Unknown => Severity::Note,
    };
    marked(canvas, severity, words)
}

pub fn since(state: &State, since: StallStart) -> String {
    since.words(&state.clock.format(since.onset.millis, "%Y-%m-%d %H:%M:%S %Z"))
}

pub fn tally(canvas: &Canvas, found: &Findings) -> Text {
    let counts = [(Severity::Critical, found.critical), (Severity::Warning, found.total - found.critical)];
    let counts = counts.into_iter().filter(|(_, count)| *count > 0);
    canvas.dotted(counts.map(|(severity, count)| marked(canvas, severity, grouped(count as u64))))
}

pub fn none(coverage: &Coverage) -> &'static str {
    match (coverage.gaps.is_empty(), coverage.undecided.is_empty()) {
        (true, true) => "Nothing wrong was found",
        (true, false) => "Nothing wrong was found so far; some groups are undecided",
        (false, _) => "Nothing wrong was found so far; not all could be checked",
    }
}

/// With `has_lanes`, its lower edge stands in for the lanes' pane.
pub fn draw(state: &State, canvas: &mut Canvas, area: Rect, has_lanes: bool) {
    let known = state.home.findings.found.as_ref();
    let blank = Answer::default();
    let Answer { value: found, coverage } = known.unwrap_or(&blank);
    let theme = canvas.theme;
    let title =
        vec![span(format!("{} ", state.way_to(Command::ShowFindings)), theme.key), span("Findings", theme.title)];
    let is_stale =
        [LaneId::Topology, LaneId::Offsets].iter().any(|&id| state.snapshot.lane(id).is_some_and(|it| it.stale));
    let freshness = if is_stale {
        figures::freshness(state, canvas, &[LaneId::Topology, LaneId::Offsets], coverage)
    } else {
        Text::new()
    };
    let note = match has_lanes {
        true => [vec![span("3 ", theme.key), span("Lanes ", theme.title)], lanes::score(state, canvas)].concat(),
        false => Text::new(),
    };
    let shown = &found.listed[..found.listed.len().min(area.height.saturating_sub(2).into())];
    let count =
        |count: usize, what: &str| if count > 0 { format!("{} {what}", grouped(count as u64)) } else { String::new() };
    let counts = [
        (found.total - shown.len(), "more"),
        (coverage.undecided.len(), "undecided"),
        (coverage.gaps.len(), "not checked"),
    ];
    let position = canvas.dotted(counts.map(|(number, what)| canvas.muted(count(number, what))));
    let status = canvas.dotted([tally(canvas, found), freshness]);
    let inside = canvas.panel(area, Panel { title, status, note, position, focused: false });

    let name = |it: &crate::diagnosis::Finding| {
        text::truncate(&text::escape(&it.subject.name()), MOST_NAME_CELLS, canvas.glyphs.ellipsis).to_string()
    };
    let names: Vec<String> = shown.iter().map(name).collect();
    let widest = names.iter().map(|name| text::width(name)).max().unwrap_or(0);
    let line = |(finding, name): (&crate::diagnosis::Finding, &String)| {
        let gap = " ".repeat(widest + 2 - text::width(name));
        [marked(canvas, finding.severity, name), canvas.plain(gap + &finding.account.summary)].concat()
    };
    let mut lines: Vec<Text> = shown.iter().zip(&names).map(line).collect();
    if found.total == 0 && known.is_some() {
        lines.push(canvas.muted(none(coverage)));
    }
    canvas.lines(inside.inner(Margin::new(1, 0)), &lines);
}
