//! The gravest findings.

use super::lanes;
use crate::diagnosis::Answer;
use crate::tui::prelude::*;

const MOST_NAME_CELLS: usize = 28;

/// With `has_lanes`, its lower edge stands in for the lanes' pane.
pub fn draw(state: &State, canvas: &mut Canvas, area: Rect, has_lanes: bool) {
    let known = state.health.findings.found.as_ref();
    let blank = Answer::default();
    let Answer { value: found, coverage } = known.unwrap_or(&blank);
    let theme = canvas.theme;
    let title =
        vec![span(format!("{} ", state.shortcut(Command::ShowFindings)), theme.key), span("Findings", theme.title)];
    let is_stale =
        [LaneId::Topology, LaneId::Offsets].iter().any(|&id| state.snapshot.lane(id).is_some_and(|lane| lane.stale));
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
    let checking =
        if coverage.undecided.len() == 1 { "group still being checked" } else { "groups still being checked" };
    let counts = [
        (found.total - shown.len(), "more"),
        (coverage.undecided.len(), checking),
        (coverage.gaps.len(), "not checked"),
    ];
    let position = canvas.dotted(counts.map(|(number, what)| canvas.muted(count(number, what))));
    let status = canvas.dotted([finding_text::tally(canvas, found), freshness]);
    let inside = canvas.panel(area, Panel { title, status, note, position, focused: false });

    let name = |finding: &crate::diagnosis::Finding| {
        text::truncate(&text::escape(&finding.subject.name()), MOST_NAME_CELLS, canvas.glyphs.ellipsis).to_string()
    };
    let names: Vec<String> = shown.iter().map(name).collect();
    let widest = names.iter().map(|name| text::width(name)).max().unwrap_or(0);
    let line = |(finding, name): (&crate::diagnosis::Finding, &String)| {
        let gap = " ".repeat(widest + 2 - text::width(name));
        [finding_text::marked(canvas, finding.severity, name), canvas.plain(gap + &finding.text.summary)].concat()
    };
    let mut lines: Vec<Text> = shown.iter().zip(&names).map(line).collect();
    if found.total == 0 && known.is_some() {
        lines.push(canvas.muted(finding_text::none(coverage)));
    }
    canvas.lines(inside.inner(Margin::new(1, 0)), &lines);
}
