//! What every list pane has: a frame with its filter and position, a table, and words for when it is empty.

use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::figures;
use crate::model::Problem;
use crate::tui::content::grouped;
use crate::tui::state::State;
use crate::tui::widgets::{
    AnyList, Canvas, List, ListItem, Panel, Placeholder, Scroll, Table, TableCell, TableRow, Text, span, wrap,
};

impl<Row: ListItem> List<Row> {
    /// `when_empty` is shown if it has no rows even without its filter.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        mut panel: Panel,
        when_empty: Placeholder,
        cells: impl Fn(&Canvas, &Row) -> Vec<TableCell>,
    ) {
        let shows_cursor = panel.focused || Row::DRIVES_OTHER_PANES;
        let focused = panel.focused;
        let length = self.len();
        let all = self.unfiltered().len();
        if !self.filter().is_empty() {
            panel.title.push(span(format!(" /{}", self.filter()), canvas.theme.key));
        }
        if all > 0 && !canvas.is_export() {
            let place = if shows_cursor && length > 0 { format!("{}/", self.cursor.index + 1) } else { String::new() };
            let of_all = if length < all { format!(" of {}", grouped(all as u64)) } else { String::new() };
            panel.position = canvas.muted(format!("{place}{}{of_all}", grouped(length as u64)));
        }
        let inside = canvas.panel(area, panel);
        let window = self.cursor.rows_for(canvas, length, inside.height.saturating_sub(1).into());
        if length == 0 {
            let when_empty = if self.is_building { canvas.busy("Listing") } else { when_empty };
            let filtered_out = [(format!("Nothing matches /{}", self.filter()), canvas.theme.muted)];
            return canvas.placeholder(inside, if all == 0 { &when_empty } else { &filtered_out });
        }
        let selected = shows_cursor.then(|| self.cursor.index - window.start);
        let mut columns = Vec::new();
        let row = |index| {
            let (own_columns, texts) = cells(canvas, self.row(index)).into_iter().unzip();
            columns = own_columns;
            TableRow::Cells(texts)
        };
        let rows = window.map(row).collect();
        let (column, descends) = self.sorted();
        Table { columns, rows, selected, focused, sorted: Some((column.into(), descends)) }.draw(canvas, inside);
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
pub fn below_lines(canvas: &mut Canvas, area: Rect, lines: &[Text]) -> Rect {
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

/// In the place of a topic or a group that the snapshot lacks. With `listed`, it would have had it.
pub fn missing(state: &State, canvas: &mut Canvas, area: Rect, listed: bool, what: &str) {
    let inside = canvas.panel(area, Panel { focused: true, ..Panel::default() });
    let words = if listed { figures::not_found(canvas, what) } else { figures::waiting_for(state, canvas, what) };
    canvas.placeholder(inside, &words);
}

/// Draws a text that scrolls, which `lines` makes for a width.
pub fn text_page(
    canvas: &mut Canvas,
    area: Rect,
    title: &str,
    scroll: &Scroll,
    lines: impl Fn(&Canvas, usize) -> Vec<Text>,
) {
    let inside = area.inner(Margin::new(2, 1));
    let height = usize::from(inside.height);
    let lines = lines(canvas, inside.width.into());
    if canvas.is_export() {
        canvas.panel(area, canvas.titled(title, true));
        return canvas.transcript.iter_mut().for_each(|transcript| transcript.text(inside, &lines));
    }
    let first = scroll.first_line(lines.len().saturating_sub(height), height);
    let position = match scroll.has_more() {
        true => canvas.muted(format!("{}-{} of {}", first + 1, first + height, lines.len())),
        false => Text::new(),
    };
    canvas.panel(area, Panel { position, ..canvas.titled(title, true) });
    canvas.lines(inside, &lines[first..]);
}
