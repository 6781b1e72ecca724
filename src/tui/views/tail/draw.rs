//! A live tail, and how much of the stream it shows.

use super::state::{TailEntry, TailView};
use crate::tui::prelude::*;

impl TailView {
    pub fn draw_pane(&self, state: &State, canvas: &mut Canvas, area: Rect, title: Text, focused: bool) {
        let scope = &self.scope;
        let filter = scope.is_search().then(|| span(format!("/{}", scope.query_text), canvas.theme.key));
        let limits = scope.limits(|millis| state.clock.in_full(millis));
        let [row, rows] = [self.cursor.index + 1, self.len()].map(|count| grouped(count as u64));
        let position = match self.following {
            _ if self.paused => {
                canvas.muted(format!("{} replays, {} jumps to now", state.shortcut(Command::Pause), way_to_now(state)))
            }
            true if self.failure.is_some() => canvas.muted("trying again"),
            true => canvas.muted("following"),
            false => canvas.muted(format!("{row}/{rows}, {} follows", way_to_now(state))),
        };
        let panel = Panel {
            focused,
            title: canvas.dotted([title, canvas.plain(scope.title()), filter.into_iter().collect()]),
            status: status_line(state, canvas, self),
            note: canvas.dotted(limits.iter().map(|limit| vec![span(limit, canvas.theme.accent)])),
            position,
        };
        let mut inside = canvas.panel(area, panel);
        let is_empty = self.selected().is_none();
        if let Some((left, right)) =
            read_gaps::headline(state, canvas, &self.gaps, self.failure.as_ref().filter(|_| !is_empty))
        {
            let last = inside.height.saturating_sub(1);
            canvas.line_ends(row_of(inside.inner(Margin::new(1, 0)), last.into()), &left, &right);
            inside.height = last;
        }
        let shown = self.cursor.rows_for(canvas, self.len(), inside.height.saturating_sub(1).into());
        if is_empty {
            let waiting = match self.began {
                None => format!("Reading{}", canvas.glyphs.ellipsis),
                Some(_) => format!("Waiting for {}records", if scope.is_search() { "matching " } else { "" }),
            };
            let words = self
                .failure
                .as_ref()
                .map_or(vec![(waiting, canvas.theme.muted)], |failure| figures::problem(canvas, failure));
            return canvas.placeholder(inside, &words);
        }
        let selected = focused.then(|| self.cursor.index - shown.start);
        let line = |index| match self.entry(index) {
            TailEntry::Record { row, .. } => TableLine::Record(row),
            TailEntry::Marker(words) => TableLine::Marker(words),
        };
        let lines = shown.map(line).collect();
        RecordTable { scope, fields: &self.columns, lines, selected, focused, shift: self.shift, sort: &self.sort }
            .draw(state, canvas, inside);
    }
}

fn way_to_now(state: &State) -> String {
    let key = state.setup.keymap.hint(KeyContext::Tail, Command::Follow);
    key.unwrap_or_else(|| ":follow".into())
}

/// Says first whatever the tail is not showing.
pub fn status_line(state: &State, canvas: &Canvas, tail: &TailView) -> Text {
    let rates = tail.rates(state.clock.now.instant);
    let count = text::count;
    let now = match tail.replaying {
        _ if tail.paused => vec![span(format!("{} PAUSED", canvas.glyphs.paused), canvas.theme.warning)],
        _ if tail.failure.is_some() => canvas.error("INTERRUPTED"),
        _ if tail.began.is_none() => Text::new(),
        Some(behind) => canvas.warning(format!("REPLAYING, {} behind", count(behind))),
        None if rates.untested > 0 => canvas.warning("FALLING BEHIND"),
        None if rates.skipped > 0 => {
            canvas.warning(format!("SAMPLED {} of {}/s", count(rates.shown), count(rates.shown + rates.skipped)))
        }
        None if tail.scope.is_search() && rates.scanned > 0 => {
            canvas.good(format!("live, {} of {}/s match", count(rates.shown), count(rates.scanned)))
        }
        None if rates.shown > 0 => canvas.good(format!("live {}/s", count(rates.shown))),
        None => canvas.good("live"),
    };
    let missed = |total: u64, how: &str| {
        (total > 0).then(|| span(format!("{} {how}", count(total)), canvas.theme.warning)).into_iter().collect()
    };
    canvas.dotted([now, missed(tail.totals.untested, "untested"), missed(tail.totals.skipped, "skipped")])
}
