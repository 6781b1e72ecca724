//! A table of the rows that are on screen. In a narrow pane it drops its least needed columns.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Text, row_of, span, width_of};
use super::transcript::words_of;
use crate::model::report::{Heading, TextTable};
use crate::model::text;

/// A column's title, and how it gives way in a narrow pane.
pub struct Column {
    title: String,
    least: usize,
    /// If set, the column may be cut to `least`, and takes no more than this.
    most: Option<usize>,
    at_right: bool,
    /// Higher ones go first. At 0 it always stays.
    spare: u8,
    /// When it is dropped, a row with nothing in this many columns before it shows it in their place.
    covers: usize,
}

impl Column {
    /// As wide as its widest cell, and never cut: half a number would mislead.
    pub fn whole(title: impl Into<String>) -> Self {
        Self { title: title.into(), least: 0, most: None, at_right: false, spare: 0, covers: 0 }
    }

    /// Keeps `least` cells, so that the table does not twitch as figures change.
    pub fn figure(title: &str, least: usize) -> Self {
        Self { least, at_right: true, ..Self::whole(title) }
    }

    pub fn text(title: impl Into<String>, least: usize, most: usize) -> Self {
        Self { least, most: Some(most.max(least)), ..Self::whole(title) }
    }

    pub fn standing_in_for(self, covers: usize) -> Self {
        Self { covers, ..self }
    }

    pub fn of(self, text: Text) -> TableCell {
        (self, text)
    }

    pub fn spare(self, spare: u8) -> Self {
        Self { spare, ..self }
    }
}

/// One cell of a row, with the column that it is in.
pub type TableCell = (Column, Text);

/// One line of a table.
pub enum TableRow {
    Cells(Vec<Text>),
    /// Runs across all the columns.
    Across(Text),
}

/// The rows on screen, ready to be drawn.
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<TableRow>,
    /// Among `rows`.
    pub selected: Option<usize>,
    pub focused: bool,
    /// The sorted column's title, and whether it descends.
    pub sorted: Option<(String, bool)>,
}

impl Table {
    /// The first row of the area is the heading.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        if let Some(transcript) = &mut canvas.transcript {
            return transcript.table(area, self.as_text());
        }
        let headings: Vec<Text> = self.columns.iter().map(|column| self.heading(canvas, column)).collect();
        // One cell on the left for the cursor, and one on the right for air.
        let inside = Rect { x: area.x.saturating_add(1), width: area.width.saturating_sub(2), ..area };
        let places = self.places(&headings, inside.width.into());
        let draw_cells = |canvas: &mut Canvas, row: Rect, cells: &[Text]| {
            for &(column, start, width) in &places {
                let place = Rect { x: row.x + start as u16, width: width as u16, ..row };
                match self.columns[column].at_right {
                    true => canvas.line_at_right(place, &cells[column]),
                    false => canvas.line(place, &cells[column]),
                }
            }
            if let Some((column, start)) = self.stand_in(&places, cells) {
                canvas.line(Rect { x: row.x + start, width: row.width.saturating_sub(start), ..row }, &cells[column]);
            }
        };
        draw_cells(canvas, row_of(inside, 0), &headings);
        for (index, row) in self.rows.iter().enumerate() {
            match row {
                TableRow::Cells(cells) => draw_cells(canvas, row_of(inside, index + 1), cells),
                TableRow::Across(line) => canvas.line(row_of(inside, index + 1), line),
            }
        }
        if let Some(selected) = self.selected {
            canvas.line(row_of(area, selected + 1), &[span(">", canvas.theme.key)]);
            if self.focused {
                canvas.select(row_of(area, selected + 1));
            }
        }
    }

    /// With every column. A row that runs across them all goes in the last.
    fn as_text(&self) -> TextTable {
        let heading = |column: &Column| Heading { title: column.title.trim().into(), is_figure: column.at_right };
        let row = |row: &TableRow| match row {
            TableRow::Cells(cells) => cells.iter().map(|cell| words_of(cell)).collect(),
            TableRow::Across(line) => {
                std::iter::repeat_n(String::new(), self.columns.len() - 1).chain([words_of(line)]).collect()
            }
        };
        TextTable { headings: self.columns.iter().map(heading).collect(), rows: self.rows.iter().map(row).collect() }
    }

    /// The dropped column that this row has room for after all, and where it starts.
    fn stand_in(&self, places: &[(usize, usize, usize)], cells: &[Text]) -> Option<(usize, u16)> {
        let place_of = |column: usize| places.iter().find(|place| place.0 == column);
        let column =
            self.columns.iter().position(|column| column.covers > 0).filter(|&column| place_of(column).is_none())?;
        let first = column - self.columns[column].covers;
        cells[first..column].iter().all(Vec::is_empty).then_some((column, place_of(first)?.1 as u16))
    }

    fn is_sorted_by(&self, column: &Column) -> bool {
        self.sorted.as_ref().is_some_and(|(title, _)| !title.is_empty() && *title == column.title)
    }

    fn heading(&self, canvas: &Canvas, column: &Column) -> Text {
        let arrow = |descends| if descends { canvas.glyphs.descending } else { canvas.glyphs.ascending };
        let sorted = self.sorted.as_ref().filter(|_| self.is_sorted_by(column));
        let arrow = sorted.map(|&(_, descends)| span(arrow(descends), canvas.theme.accent));
        [span(&column.title, canvas.theme.heading)].into_iter().chain(arrow).collect()
    }

    /// The index, start and width of each column that is shown.
    fn places(&self, headings: &[Text], room: usize) -> Vec<(usize, usize, usize)> {
        let wanted = |index: usize| {
            let cells = self
                .rows
                .iter()
                .filter_map(|row| if let TableRow::Cells(cells) = row { Some(&cells[index]) } else { None });
            let widest = cells.chain([&headings[index]]).map(|cell| width_of(cell)).max().unwrap_or(0);
            self.columns[index].most.map_or(widest.max(self.columns[index].least), |most| widest.min(most))
        };
        let wanted: Vec<usize> = (0..self.columns.len()).map(wanted).collect();
        let least = |index: usize| match &self.columns[index] {
            Column { most: Some(_), least, title, .. } => wanted[index].min(*least.max(&text::width(title).min(12))),
            _ => wanted[index],
        };
        let needed = |shown: &[usize], gap: usize| {
            shown.iter().map(|&index| least(index) + gap).sum::<usize>().saturating_sub(gap)
        };

        let mut shown: Vec<usize> = (0..self.columns.len()).filter(|&index| wanted[index] > 0).collect();
        while needed(&shown, 1) > room {
            // The sorted column is the one that the user is asking about.
            let spare = |position: &usize| {
                let column = &self.columns[shown[*position]];
                if self.is_sorted_by(column) { 0 } else { column.spare }
            };
            let Some(position) = (0..shown.len()).filter(|position| spare(position) > 0).max_by_key(spare) else {
                break;
            };
            shown.remove(position);
        }
        let is_roomy = room >= 110 || shown.iter().map(|&index| wanted[index] + 2).sum::<usize>() <= room + 2;
        let gap = if is_roomy && needed(&shown, 2) <= room { 2 } else { 1 };
        let mut extra = room.saturating_sub(needed(&shown, gap));
        let mut start = 0;
        let place = |index: usize| {
            let granted = (wanted[index] - least(index)).min(extra);
            extra -= granted;
            let at = start.min(room);
            let width = least(index) + granted;
            start += width + gap;
            (index, at, width.min(room - at))
        };
        shown.into_iter().map(place).collect()
    }
}
