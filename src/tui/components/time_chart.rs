//! Counts over time as bars, with the times beneath them.

use ratatui::layout::{Margin, Rect};

use crate::model::histogram::{Bars, Histogram};
use crate::model::text;
use crate::tui::state::State;
use crate::tui::widgets::{Canvas, Text, row_of, span};

/// The frame, and the figures at the left.
const MARGIN_CELLS: u16 = 10;
const WIDEST_BAR: usize = 8;

/// As many bars as fit on a screen of this width.
pub fn bars(histogram: &Histogram, width: u16) -> Bars {
    histogram.bars(width.saturating_sub(MARGIN_CELLS).max(4).into())
}

/// The start of a bar, no more exactly than the bars differ.
pub fn time_of(state: &State, bars: &Bars, bar: usize) -> String {
    let now = state.clock.now.epoch_millis;
    let is_today = state.clock.format(bars.start(0), "%F") == state.clock.format(now, "%F");
    let of_day = [(60_000, "%R"), (1000, "%T")].into_iter().find(|(unit, _)| bars.step % unit == 0);
    let pattern = format!("{}{}", if is_today { "" } else { "%F " }, of_day.map_or("%T%.3f", |unit| unit.1));
    state.clock.format(bars.start(bar), &pattern)
}

/// Fills the inside of a panel. Its last row is for the times.
pub fn draw(state: &State, canvas: &mut Canvas, inside: Rect, bars: &Bars, chosen: Option<usize>) {
    let inside = inside.inner(Margin::new(1, 0));
    let rows = inside.height.saturating_sub(1);
    let Some(&peak) = bars.counts.iter().max() else { return };
    let cells = (usize::from(state.size.width.saturating_sub(MARGIN_CELLS)) / bars.counts.len()).clamp(1, WIDEST_BAR);
    for row in 0..rows {
        let label = if row == 0 { text::count(peak) } else { String::new() };
        let mut line = vec![span(format!("{label:>5} "), canvas.theme.muted)];
        line.extend(bars.counts.iter().enumerate().map(|(bar, &count)| {
            let eighths = (u128::from(count) * u128::from(rows) * 8).div_ceil(peak.max(1).into()) as usize;
            let here = eighths.saturating_sub(usize::from(rows - 1 - row) * 8).min(8);
            let glyph = here.checked_sub(1).map_or(" ", |level| canvas.glyphs.bars[level]);
            let is_lit = chosen.is_none_or(|chosen| chosen == bar);
            span(glyph.repeat(cells), if is_lit { canvas.theme.chart } else { canvas.theme.muted })
        }));
        canvas.line(row_of(inside, row.into()), &line);
    }
    let axis = axis(canvas, bars.counts.len(), cells, chosen, |bar| time_of(state, bars, bar));
    canvas.line(row_of(inside, rows.into()), &axis);
}

/// Each time stands under the start of its bar. The chosen bar has a mark, since colour alone must not tell.
fn axis(canvas: &Canvas, bars: usize, cells: usize, chosen: Option<usize>, time: impl Fn(usize) -> String) -> Text {
    let mut line = canvas.plain("      ");
    let mut used = 0;
    let every = (time(0).len() + 4).div_ceil(cells).next_multiple_of(if cells > 2 { 1 } else { 5 });
    for bar in 0..bars {
        let is_clear = chosen.is_none_or(|chosen| chosen < bar || chosen >= bar + every);
        let label = match chosen {
            Some(chosen) if chosen == bar => span("^".repeat(cells), canvas.theme.accent),
            _ if bar % every == 0 && is_clear && (bar == 0 || bar + every <= bars) => {
                span(time(bar), canvas.theme.muted)
            }
            _ => continue,
        };
        line.extend(canvas.plain(" ".repeat((bar * cells).saturating_sub(used))));
        used = bar * cells + label.content.len();
        line.push(label);
    }
    line
}
