//! What every list pane has: a frame with its filter and position, a table, and words for when it is empty.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;

use crate::model::Problem;
use crate::tui::content::grouped;
use crate::tui::state::{AnyList, Item, List, State};
use crate::tui::widgets::{Canvas, Column, Panel, Table, TableRow, Text, span, wrap};

pub struct ListPane<'a, Row: 'static> {
    pub list: &'a List<Row>,
    pub panel: Panel,
    pub columns: Vec<Column>,
    /// Shown if it has no rows even without its filter.
    pub when_empty: Vec<(String, Style)>,
}

impl<Row: Item> ListPane<'_, Row> {
    pub fn draw(self, canvas: &mut Canvas, area: Rect, cells: impl Fn(&Canvas, &Row) -> Vec<Text>) {
        self.draw_with_cursor(canvas, area, false, cells);
    }

    /// With `always`, the cursor shows even while the pane is not focused.
    pub fn draw_with_cursor(
        self,
        canvas: &mut Canvas,
        area: Rect,
        always: bool,
        cells: impl Fn(&Canvas, &Row) -> Vec<Text>,
    ) {
        let Self { list, mut panel, columns, when_empty } = self;
        let focused = panel.focused;
        let length = list.len();
        let all = list.unfiltered().len();
        if !list.filter().is_empty() {
            panel.title.push(span(format!(" /{}", list.filter()), canvas.theme.key));
        }
        if all > 0 {
            let place =
                if (focused || always) && length > 0 { format!("{}/", list.cursor.index + 1) } else { String::new() };
            let of_all = if length < all { format!(" of {}", grouped(all as u64)) } else { String::new() };
            panel.position = canvas.muted(format!("{place}{}{of_all}", grouped(length as u64)));
        }
        let inside = canvas.panel(area, panel);
        let window = list.cursor.window(length, inside.height.saturating_sub(1).into());
        if length == 0 {
            let filtered_out = [(format!("Nothing matches /{}", list.filter()), canvas.theme.muted)];
            return canvas.placard(inside, if all == 0 { &when_empty } else { &filtered_out });
        }
        let selected = (focused || always).then(|| list.cursor.index - window.start);
        let rows = window.map(|index| TableRow::Cells(cells(canvas, list.row(index)))).collect();
        Table { columns, rows, selected, focused, sorted: Some(list.sorting.shown()) }.draw(canvas, inside);
    }
}

/// The areas of two lists with so many rows, one above the other. A cramped screen has room for only the focused one.
pub fn stacked(state: &State, area: Rect, [upper, lower]: [usize; 2], on_lower: bool) -> [Rect; 2] {
    if state.is_cramped() {
        return if on_lower { [Rect::ZERO, area] } else { [area, Rect::ZERO] };
    }
    let wanted = |rows: usize| u16::try_from(rows.max(1).saturating_add(3)).unwrap_or(u16::MAX);
    let lower = wanted(lower).min(area.height.saturating_mul(2) / 5);
    let upper = wanted(upper).min(area.height - lower);
    Layout::vertical([Constraint::Length(upper), Constraint::Fill(1)]).areas(area)
}

/// Draws lines at the top of an area, and returns the rest of it.
pub fn beneath_lines(canvas: &mut Canvas, area: Rect, lines: &[Text]) -> Rect {
    let [top, rest] = Layout::vertical([Constraint::Length(lines.len() as u16), Constraint::Fill(1)]).areas(area);
    canvas.lines(top.inner(Margin::new(1, 0)), lines);
    rest
}

/// Draws a problem, if there is one, at the foot of an area, and returns the rest of it.
pub fn above(canvas: &mut Canvas, area: Rect, problem: Option<&Problem>) -> Rect {
    let words = problem.map(|problem| format!("{} {problem}", canvas.glyphs.error)).unwrap_or_default();
    let lines = wrap(&words, canvas.theme.error, area.width.saturating_sub(2).into());
    let height = lines.len().min((area.height / 3).into()) as u16;
    let [rest, foot] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
    canvas.lines(foot.inner(Margin::new(1, 0)), &lines);
    rest
}
