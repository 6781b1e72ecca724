//! What every list pane has: a frame with its filter and position, a table, and words for when it is empty.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::tui::content::grouped;
use crate::tui::state::{AnyList, Item, List};
use crate::tui::widgets::{Canvas, Column, Panel, Table, TableRow, Text, span};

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
        let (focused, length, all) = (panel.focused, list.len(), list.unfiltered().len());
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
