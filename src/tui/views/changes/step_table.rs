//! The shape of a plan, of its progress and of its outcome: a table of steps, notes, and last lines that always show.

use crate::changes::{ChangeState, ItemValue, Step};
use crate::tui::prelude::*;

/// A table of steps with its notes, ready to be drawn.
pub struct StepTable<'a> {
    pub scroll: &'a Scroll,
    pub panel: Panel,
    pub columns: Vec<Column>,
    pub rows: usize,
    pub notes: Vec<Text>,
    pub foot: Vec<Text>,
}

/// Of the notes and the foot, in a page of this area.
pub fn text_width(area: Rect) -> usize {
    area.width.saturating_sub(4).into()
}

impl StepTable<'_> {
    /// Returns the place of the foot's last line.
    pub fn draw(self, canvas: &mut Canvas, area: Rect, cells: impl Fn(&Canvas, usize) -> Vec<Text>) -> Rect {
        let Self { scroll, mut panel, columns, rows, notes, foot } = self;
        let inside = area.inner(Margin::new(1, 1));
        if canvas.is_export() {
            canvas.panel(area, panel);
            let rows = (0..rows).map(|row| TableRow::Cells(cells(canvas, row))).collect();
            Table { columns, rows, selected: None, focused: false, sorted: None }.draw(canvas, inside);
            let lines = [notes, foot].concat();
            canvas.transcript.iter_mut().for_each(|transcript| transcript.text(inside, &lines));
            return Rect::ZERO;
        }
        let height = usize::from(inside.height);
        let foot = &foot[foot.len().saturating_sub(height)..];
        // A part that is there is followed by an empty line, and the table has a heading too.
        let room = height - foot.len();
        let [table_wants, notes_want] = [(rows, 2), (notes.len(), 1)].map(|(n, more)| if n > 0 { n + more } else { 0 });
        let table_gets = table_wants.min(room.saturating_sub(notes_want).max(room.div_ceil(2)));
        let notes_get = notes_want.min(room - table_gets);
        let rows_shown = table_gets.saturating_sub(2);
        let notes_shown = notes_get.saturating_sub(1);

        let hidden = rows - rows_shown + notes.len() - notes_shown;
        let first = scroll.first_line(hidden, rows_shown.max(notes_shown));
        let more = |glyph, count| canvas.muted(if count > 0 { format!("{glyph} {count} more") } else { String::new() });
        panel.position =
            canvas.dotted([more(canvas.glyphs.ascending, first), more(canvas.glyphs.descending, hidden - first)]);
        canvas.panel(area, panel);

        let part = |top: usize, height: usize| Rect { y: inside.y + top as u16, height: height as u16, ..inside };
        let first_row = first.min(rows - rows_shown);
        let shown = (first_row..first_row + rows_shown).map(|row| TableRow::Cells(cells(canvas, row))).collect();
        let table = Table { columns, rows: shown, selected: None, focused: false, sorted: None };
        table.draw(canvas, part(0, table_gets.saturating_sub(1)));
        canvas.lines(part(table_gets, notes_shown).inner(Margin::new(1, 0)), &notes[first - first_row..]);
        let last_lines = part(table_gets + notes_get, foot.len()).inner(Margin::new(1, 0));
        canvas.lines(last_lines, foot);
        row_of(last_lines, foot.len().saturating_sub(1))
    }
}

/// What, before and after. A number is never cut.
pub fn step_columns<'a>(mut steps: impl Iterator<Item = &'a Step>) -> Vec<Column> {
    let has_text =
        steps.any(|step| [&step.before, &step.after].iter().any(|value| matches!(value, ItemValue::Text(_))));
    let value = |title| if has_text { Column::text(title, 14, 100) } else { Column::figure(title, 0) };
    vec![Column::text("WHAT", 24, 200), value("BEFORE"), value("AFTER")]
}

pub fn step_cells(canvas: &Canvas, step: &Step) -> Vec<Text> {
    let after = if step.after == ItemValue::Absent { canvas.theme.error } else { canvas.theme.accent };
    vec![
        canvas.plain(step.item.to_string()),
        canvas.muted(step.before.to_string()),
        vec![span(step.after.to_string(), after)],
    ]
}

/// Of a step or a whole change.
pub fn outcome(canvas: &Canvas, state: impl Into<ChangeState>) -> Text {
    let state = state.into();
    let word = state.to_string();
    match state {
        ChangeState::Done => canvas.good(word),
        ChangeState::Failed => canvas.error(word),
        ChangeState::Undone => canvas.muted(format!("{} {word}", canvas.glyphs.idle)),
        _ => canvas.warning(word),
    }
}

/// The lines of a schema's diff keep their indentation.
pub fn note_lines(canvas: &Canvas, notes: &[String], width: usize) -> Vec<Text> {
    let lines = |note: &String| match note.get(..2) {
        Some("+ ") => wrap(note, canvas.theme.ok, width),
        Some("- ") => wrap(note, canvas.theme.error, width),
        _ => wrap(note, canvas.theme.text, width),
    };
    notes.iter().flat_map(lines).collect()
}
