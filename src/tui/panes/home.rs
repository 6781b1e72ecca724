//! Home: topics, groups, lanes and a tail, or one of them alone.

use ratatui::layout::{Constraint, Layout, Rect};

use super::{figures, groups, lanes, tail, topics};
use crate::tui::state::{Pane, State, first_failure};
use crate::tui::widgets::{Canvas, Panel, Text, span};

pub fn draw(state: &State, canvas: &mut Canvas, area: Rect) {
    if state.home.zoomed || state.is_cramped() {
        return draw_pane(state, canvas, area, state.home.focus);
    }
    if let Some(error) = first_failure(&state.snapshot) {
        let inside =
            canvas.panel(area, Panel { title: canvas.title("Not connected"), focused: true, ..Panel::default() });
        let mut words = figures::problem(canvas, error);
        words.push(("klane keeps trying, and carries on as soon as the cluster answers.".into(), canvas.theme.muted));
        words.push((":doctor checks the connection stage by stage.".into(), canvas.theme.muted));
        return canvas.placard(inside, &words);
    }
    let lanes_height = lanes::height(state, area.width);
    let shared = area.height.saturating_sub(lanes_height);
    let group_count = state.snapshot.groups.as_ref().map_or(0, |groups| groups.by_name.len());
    let longest = u16::try_from(state.home.topics.unfiltered().len().max(group_count) + 3).unwrap_or(u16::MAX);
    let lists_height = longest.max(shared / 3).min((shared * 11).div_ceil(20));
    let heights = [Constraint::Length(lists_height), Constraint::Length(lanes_height), Constraint::Fill(1)];
    let [lists, lanes, tail] = Layout::vertical(heights).areas(area);
    let [topics, groups] = Layout::horizontal([Constraint::Percentage(52), Constraint::Fill(1)]).areas(lists);
    for (pane, area) in Pane::ALL.into_iter().zip([topics, groups, lanes, tail]) {
        draw_pane(state, canvas, area, pane);
    }
}

fn draw_pane(state: &State, canvas: &mut Canvas, area: Rect, pane: Pane) {
    let home = &state.home;
    let focused = home.focus == pane;
    let title = |canvas: &Canvas, name: &str| -> Text {
        vec![span(format!("{} ", pane as usize + 1), canvas.theme.key), span(name, canvas.theme.title)]
    };
    match (pane, &home.tail) {
        (Pane::Topics, _) => topics::draw(state, canvas, area, title(canvas, "Topics"), focused),
        (Pane::Groups, _) => {
            let title = canvas.dotted([title(canvas, "Groups"), canvas.plain(home.groups_topic().unwrap_or("all"))]);
            groups::draw(
                state,
                canvas,
                area,
                &home.groups,
                home.groups_topic(),
                Panel { title, focused, ..Panel::default() },
            );
        }
        (Pane::Lanes, _) => lanes::draw(state, canvas, area, title(canvas, "Lanes"), focused),
        (Pane::Tail, Some(live)) => tail::draw(state, canvas, area, live, title(canvas, "Tail"), focused),
        (Pane::Tail, None) => {
            let title =
                canvas.dotted([title(canvas, "Tail"), canvas.plain(home.driver.as_deref().unwrap_or_default())]);
            canvas.panel(area, Panel { title, focused, ..Panel::default() });
        }
    }
}
