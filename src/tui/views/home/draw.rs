//! Lays out Home's panes, or one of them alone.

use super::state::{HomeView, Pane};
use super::{findings, lanes, topics};
use crate::tui::prelude::*;

pub fn draw(home: &HomeView, state: &State, canvas: &mut Canvas, area: Rect) {
    if home.zoomed || state.is_cramped() {
        return draw_pane(home, state, canvas, area, home.focus);
    }
    if let Some(error) = first_failure(&state.snapshot) {
        let inside = canvas.panel(area, canvas.titled("Not connected", true));
        let mut words = figures::problem(canvas, error);
        words.push(("klane keeps trying, and carries on as soon as the cluster answers.".into(), canvas.theme.muted));
        words.push((":doctor checks the connection stage by stage.".into(), canvas.theme.muted));
        return canvas.placeholder(inside, &words);
    }
    let (findings_height, lanes_height) = middle_heights(home, state, area);
    let shared = area.height.saturating_sub(findings_height + lanes_height);
    let group_count = state.snapshot.groups.as_ref().map_or(0, |groups| groups.by_name.len());
    let longest = u16::try_from(home.topics.unfiltered().len().max(group_count) + 3).unwrap_or(u16::MAX);
    let lists_height = longest.max(shared / 3).min((shared * 11).div_ceil(20));
    let heights = [lists_height, findings_height, lanes_height].map(Constraint::Length);
    let [lists, found, lanes, tail] = Layout::vertical(heights.into_iter().chain([Constraint::Fill(1)])).areas(area);
    let [topics, groups] = Layout::horizontal([Constraint::Percentage(52), Constraint::Fill(1)]).areas(lists);
    for (pane, area) in Pane::ALL.into_iter().zip([topics, groups, lanes, tail]) {
        if !area.is_empty() {
            draw_pane(home, state, canvas, area, pane);
        }
    }
    if !found.is_empty() {
        findings::draw(state, canvas, found, lanes.is_empty());
    }
}

/// Of the findings and of the lanes. Lanes that are healthy shrink to a few words on the findings' edge.
fn middle_heights(home: &HomeView, state: &State, area: Rect) -> (u16, u16) {
    let count = state.health.findings.found.as_ref().map_or(0, |found| found.value.listed.len() as u16);
    if home.focus != Pane::Lanes && !state.snapshot.lanes.iter().any(|lane| lane.is_troubled()) {
        return (2 + count.clamp(1, (area.height / 5).max(1)), 0);
    }
    let lanes = lanes::height(home, state, area.width);
    let rows = count.min(area.height.saturating_sub(lanes + 12) / 2);
    (if rows > 0 { rows + 2 } else { 0 }, lanes)
}

fn draw_pane(home: &HomeView, state: &State, canvas: &mut Canvas, area: Rect, pane: Pane) {
    let focused = home.focus == pane;
    let title = |canvas: &Canvas, name: &str| -> Text {
        vec![span(format!("{} ", pane as usize + 1), canvas.theme.key), span(name, canvas.theme.title)]
    };
    match (pane, &home.tail) {
        (Pane::Topics, _) => topics::draw(home, state, canvas, area, title(canvas, "Topics"), focused),
        (Pane::Groups, _) => {
            let title = canvas.dotted([title(canvas, "Groups"), canvas.plain(home.groups_topic().unwrap_or("all"))]);
            let panel = Panel { title, focused, ..Panel::default() };
            group_table::draw(state, canvas, area, &home.groups, &home.groups_coverage, home.groups_topic(), panel);
        }
        (Pane::Lanes, _) => lanes::draw(home, state, canvas, area, title(canvas, "Lanes"), focused),
        (Pane::Tail, Some(tail)) => tail.draw_pane(state, canvas, area, title(canvas, "Tail"), focused),
        (Pane::Tail, None) => {
            let title = canvas
                .dotted([title(canvas, "Tail"), canvas.plain(home.selected_topic.as_deref().unwrap_or_default())]);
            canvas.panel(area, Panel { title, focused, ..Panel::default() });
        }
    }
}
