//! Aligned columns for a terminal.

use crate::diagnosis::Total;
use crate::model::report::{Heading, TextTable};
use crate::model::{text, time};
use crate::projection::Partition;

const GUTTER: &str = "  ";

/// Rows of text under headings.
pub struct Table {
    /// The headings first. Every cell is escaped.
    rows: Vec<Vec<String>>,
    right_aligned: Vec<bool>,
}

impl Table {
    /// A heading that starts with `>` is that of a column of figures, aligned to the right.
    pub fn new(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Self {
        let titles = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
        let escaped = rows.map(|cells| cells.iter().map(|cell| text::escape(cell).into_owned()).collect());
        Self {
            rows: [titles].into_iter().chain(escaped).collect(),
            right_aligned: headings.iter().map(|heading| heading.starts_with('>')).collect(),
        }
    }

    pub fn as_text(&self) -> TextTable {
        let titles = self.rows[0].iter().zip(&self.right_aligned);
        let headings = titles.map(|(title, &is_figure)| Heading { title: title.clone(), is_figure }).collect();
        TextTable { headings, rows: self.rows[1..].to_vec() }
    }

    pub fn render(&self) -> String {
        let widest =
            |column: usize| self.rows.iter().filter_map(|row| row.get(column)).map(|cell| text::width(cell)).max();
        let widths: Vec<usize> = (0..self.right_aligned.len()).map(|column| widest(column).unwrap_or(0)).collect();
        let line = |row: &Vec<String>| {
            let cells = row
                .iter()
                .zip(&widths)
                .zip(&self.right_aligned)
                .map(|((cell, &width), &right)| pad(cell, width, right));
            format!("{}\n", cells.collect::<Vec<_>>().join(GUTTER).trim_end())
        };
        self.rows.iter().map(line).collect()
    }
}

/// By the cells that the text takes on a terminal, which `format!` does not count.
pub fn pad(cell: &str, width: usize, right_aligned: bool) -> String {
    let padding = " ".repeat(width.saturating_sub(text::width(cell)));
    if right_aligned { padding + cell } else { format!("{cell}{padding}") }
}

/// Blank if it was not measured.
pub fn figure(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Marked as a lower bound if parts are missing.
fn bounded(total: Total, written: fn(u64) -> String) -> String {
    figure(total.value.map(|value| format!("{}{}", if total.partial { "≥" } else { "" }, written(value))))
}

pub fn total(total: Total) -> String {
    bounded(total, |value| value.to_string())
}

pub fn size(bytes: Total) -> String {
    bounded(bytes, text::size)
}

pub fn leader(partition: &Partition) -> String {
    partition.leader.map_or("none".to_owned(), |leader| leader.to_string())
}

/// A note, unless the count is 0.
pub fn counted(count: usize, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{count} {what}"))
}

pub fn notes(notes: impl IntoIterator<Item = Option<String>>) -> String {
    notes.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

/// What a value takes of a table's line when there is no terminal to measure.
pub const CELL_WIDTH: usize = 100;

pub fn moment(millis: Option<i64>) -> String {
    millis.map(time::format_shown).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_hostile_text_keeps_the_columns_aligned() {
        let rows = [["東京", "7"], ["\x1b[31m", "1234"], ["👩‍👩‍👧", ""]].map(|row| row.map(String::from).to_vec());
        assert_eq!(
            Table::new(&["NAME", ">LAG"], rows.into_iter()).render(),
            "NAME       LAG\n東京         7\n\\x1b[31m  1234\n👩‍👩‍👧\n"
        );
    }
}
