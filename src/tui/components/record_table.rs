//! The rows of records that pages, searches and tails share.

use std::ops::Range;

use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;

use crate::model::text;
use crate::tui::content::{FieldColumns, RecordRow, RecordSort, Role, StyledText};
use crate::tui::keys::{Command, Invocation};
use crate::tui::state::{Clock, Scope, State};
use crate::tui::style::Theme;
use crate::tui::widgets::{Canvas, Column, Table, TableRow, Text, span};

const SHIFT_CELLS: usize = 16;
const MAX_SHIFT_CELLS: usize = 1200;

/// A record, or a remark across the table.
pub enum TableLine<'a> {
    Record(&'a RecordRow),
    Marker(&'a str),
}

/// The part of a list of records that is on screen.
pub struct RecordTable<'a> {
    pub scope: &'a Scope,
    pub fields: &'a FieldColumns,
    /// Only those that are on screen.
    pub lines: Vec<TableLine<'a>>,
    pub selected: Option<usize>,
    pub focused: bool,
    pub shift: usize,
    pub sort: &'a RecordSort,
}

impl RecordTable<'_> {
    pub fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let width = if canvas.is_export() { MAX_SHIFT_CELLS } else { usize::from(area.width) };
        let times = self
            .lines
            .iter()
            .filter_map(|line| if let TableLine::Record(row) = line { row.hit.millis() } else { None });
        let pattern = time_pattern(&state.clock, times, width);
        let fields = self.fields.paths();
        let mut columns = vec![
            Column::whole(""),
            Column::whole("TIME").spare(3),
            Column::text(if self.scope.spans_topics() { "TOPIC" } else { "" }, 12, 30),
            Column::figure("P", 2).spare(4),
            Column::figure("OFFSET", 0).spare(5),
            Column::text("KEY", 12, (width / 4).min(40)).spare(2),
        ];
        let field_width = (width * 2 / 3 / fields.len().max(1)).min(48);
        let spare = |position: usize| match position {
            0 | 1 => 0,
            _ if position < self.fields.chosen().len() => 1,
            _ => 6,
        };
        columns.extend(fields.iter().enumerate().map(|(at, path)| {
            Column::text(path.to_string(), field_width.min(width / 3).min(28), field_width).spare(spare(at))
        }));
        let value = Column::text("VALUE", 20, width);
        // A topic that lacks the columns would have blank rows, or its values under their titles.
        let needs_value = fields.is_empty() || self.scope.spans_topics();
        columns.push(if needs_value { value } else { value.spare(7).standing_in_for(fields.len()) });

        let dashes = canvas.glyphs.dashes;
        let row = |line: &TableLine| match line {
            TableLine::Record(row) => TableRow::Cells(self.cells(state, canvas, row, pattern, width)),
            TableLine::Marker(words) => TableRow::Across(canvas.muted(format!("{dashes} {words} {dashes}"))),
        };
        let rows = self.lines.iter().map(row).collect();
        let sorted = Some((self.sort.column.title(), self.sort.descends));
        Table { columns, rows, selected: self.selected, focused: self.focused, sorted }.draw(canvas, area);
    }

    fn cells(&self, state: &State, canvas: &Canvas, row: &RecordRow, time_pattern: &str, width: usize) -> Vec<Text> {
        let record = &row.hit;
        let theme = canvas.theme;
        let shown = row.cells(self.scope.selection.query.as_deref(), self.fields, &state.setup.decoders);
        let show =
            |styled: &StyledText, shift| canvas.with_arrows(spans(theme, styled, visible(styled.text(), shift, width)));
        let key_theme = Theme { text: theme.record_key, ..theme.clone() };
        let glyphs = canvas.glyphs;
        let mut cells = vec![
            match record.preview() {
                _ if state.is_marked(record) => vec![span(glyphs.marked, theme.accent)],
                _ if row.is_gone => vec![span("gone", theme.error)],
                Some(preview) if preview.may_be_gone => vec![span("?", theme.warning)],
                _ if shown.has_failed => vec![span(glyphs.error, theme.error)],
                _ => Text::new(),
            },
            canvas.muted(record.millis().map(|millis| state.clock.format(millis, time_pattern)).unwrap_or_default()),
            canvas.plain(if self.scope.spans_topics() { &record.topic } else { "" }),
            canvas.muted(record.partition.to_string()),
            canvas.muted(record.offset.to_string()),
            match &shown.key {
                Some(key) => spans(&key_theme, key, visible(key.text(), 0, width)),
                None => canvas.muted(canvas.glyphs.null),
            },
        ];
        cells.extend(shown.fields.iter().map(|field| show(field, 0)));
        // A row drawn before the columns were chosen has no cells for them.
        cells.resize(6 + self.fields.paths().len(), Text::new());
        cells.push(match &shown.value {
            None => vec![span(format!("{} tombstone", canvas.glyphs.null), theme.literal)],
            Some(value) if self.shift > 0 && !canvas.is_export() => {
                [canvas.muted(canvas.glyphs.ellipsis), show(value, self.shift)].concat()
            }
            Some(value) => show(value, 0),
        });
        cells
    }
}

/// The shortest form that cannot be mistaken: a date comes in as soon as a row is not from today.
pub fn time_pattern(clock: &Clock, times: impl Iterator<Item = i64>, width: usize) -> &'static str {
    let date = |millis| clock.zoned(millis).map(|time| time.date());
    let today = date(clock.now.epoch_millis);
    let dates: Vec<_> = times.map(date).collect();
    if dates.iter().all(|date| *date == today) {
        "%H:%M:%S%.3f"
    } else if width >= 130 {
        "%Y-%m-%d %H:%M:%S%.3f"
    } else if dates.iter().all(|date| date.map(|date| date.year()) == today.map(|today| today.year())) {
        if width >= 96 { "%b %d %H:%M:%S%.3f" } else { "%b %d %H:%M:%S" }
    } else {
        "%Y-%m-%d %H:%M:%S"
    }
}

/// The bytes that lie `shift` cells in, and a little more than `width` cells on, so that a cut still shows as one.
pub fn visible(content: &str, shift: usize, width: usize) -> Range<usize> {
    let advance = |from: usize, cells: usize| match content.as_bytes()[from..].iter().take(cells + 1).all(u8::is_ascii)
    {
        true => content.len().min(from + cells),
        false => {
            let mut used = 0;
            let beyond = content[from..].grapheme_indices(true).find(|(_, grapheme)| {
                used += text::width(grapheme);
                used > cells
            });
            beyond.map_or(content.len(), |(at, _)| from + at)
        }
    };
    let start = advance(0, shift);
    start..advance(start, width + 2)
}

pub fn spans(theme: &Theme, styled: &StyledText, bytes: Range<usize>) -> Text {
    let style = |role| match role {
        Role::Text => theme.text,
        Role::Remark => theme.muted.italic(),
        Role::Error => theme.error,
        Role::Field => theme.field,
        Role::String => theme.string,
        Role::Number => theme.number,
        Role::Literal => theme.literal,
        Role::Punctuation => theme.punctuation,
        Role::Match => theme.matched,
    };
    styled.parts(bytes).map(|(content, role)| span(content, style(role))).collect()
}

/// Scrolls the values sideways, and returns whether the command was one that does.
pub fn shift_values(shift: &mut usize, Invocation { command, count }: Invocation) -> bool {
    let cells = SHIFT_CELLS.saturating_mul(count.unwrap_or(1));
    match command {
        Command::Left => *shift = shift.saturating_sub(cells),
        Command::Right => *shift = shift.saturating_add(cells).min(MAX_SHIFT_CELLS),
        _ => return false,
    }
    true
}
