//! A live tail, and how much of the stream it shows.

use ratatui::layout::{Margin, Rect};

use super::record_table::{Line, RecordTable};
use super::{figures, notices};
use crate::model::text;
use crate::tui::content::grouped;
use crate::tui::keys::Command;
use crate::tui::state::{Entry, Live, State};
use crate::tui::widgets::{Canvas, Panel, Text, row_of, span};

pub fn draw(state: &State, canvas: &mut Canvas, area: Rect, live: &Live, title: Text, focused: bool) {
    let scope = &live.scope;
    let filter = scope.is_search().then(|| span(format!("/{}", scope.query_text), canvas.theme.key));
    let limits = scope.limits(|millis| state.clock.in_full(millis));
    let position = match live.following {
        _ if live.paused => {
            canvas.muted(format!("{} replays, {} jumps to now", state.way_to(Command::Pause), way_to_now(state)))
        }
        true if live.trouble.is_some() => canvas.muted("trying again"),
        true => canvas.muted("following"),
        false => canvas.muted(format!(
            "{}/{}, {} follows",
            grouped(live.cursor.index as u64 + 1),
            grouped(live.len() as u64),
            way_to_now(state)
        )),
    };
    let panel = Panel {
        focused,
        title: canvas.dotted([title, canvas.plain(scope.title()), filter.into_iter().collect()]),
        status: flow(state, canvas, live),
        note: canvas.dotted(limits.iter().map(|limit| vec![span(limit, canvas.theme.accent)])),
        position,
    };
    let mut inside = canvas.panel(area, panel);
    let is_empty = live.selected().is_none();
    if let Some((left, right)) =
        notices::headline(state, canvas, &live.findings, live.trouble.as_ref().filter(|_| !is_empty))
    {
        let last = inside.height.saturating_sub(1);
        canvas.line_ends(row_of(inside.inner(Margin::new(1, 0)), last.into()), &left, &right);
        inside.height = last;
    }
    let shown = live.cursor.window(live.len(), inside.height.saturating_sub(1).into());
    if is_empty {
        let waiting = match live.began {
            None => format!("Reading{}", canvas.glyphs.ellipsis),
            Some(_) => format!("Waiting for {}records", if scope.is_search() { "matching " } else { "" }),
        };
        let words =
            live.trouble.as_ref().map_or(vec![(waiting, canvas.theme.muted)], |it| figures::problem(canvas, it));
        return canvas.placard(inside, &words);
    }
    let selected = focused.then(|| live.cursor.index - shown.start);
    let line = |index| match live.entry(index) {
        Entry::Record { row, .. } => Line::Record(row),
        Entry::Marker(words) => Line::Marker(words),
    };
    let sorted = (!live.sorting.is_default()).then(|| live.sorting.shown());
    let lines = shown.map(line).collect();
    RecordTable { scope, fields: &live.columns, lines, selected, focused, shift: live.shift, sorted }
        .draw(state, canvas, inside);
}

fn way_to_now(state: &State) -> String {
    let key = state.setup.keymap.hint(crate::tui::keys::Context::Tail, Command::Follow);
    key.unwrap_or_else(|| ":follow".into())
}

/// Says first whatever the tail is not showing.
pub fn flow(state: &State, canvas: &Canvas, live: &Live) -> Text {
    let rates = live.rates(state.clock.now.instant);
    let count = text::count;
    let now = match live.replaying {
        _ if live.paused => vec![span(format!("{} PAUSED", canvas.glyphs.paused), canvas.theme.warning)],
        _ if live.trouble.is_some() => canvas.error("INTERRUPTED"),
        _ if live.began.is_none() => Text::new(),
        Some(behind) => canvas.warning(format!("REPLAYING, {} behind", count(behind))),
        None if rates.untested > 0 => canvas.warning("FALLING BEHIND"),
        None if rates.skipped > 0 => {
            canvas.warning(format!("SAMPLED {} of {}/s", count(rates.shown), count(rates.shown + rates.skipped)))
        }
        None if live.scope.is_search() && rates.scanned > 0 => {
            canvas.good(format!("live, {} of {}/s match", count(rates.shown), count(rates.scanned)))
        }
        None if rates.shown > 0 => canvas.good(format!("live {}/s", count(rates.shown))),
        None => canvas.good("live"),
    };
    let missed = |total: u64, how: &str| {
        (total > 0).then(|| span(format!("{} {how}", count(total)), canvas.theme.warning)).into_iter().collect()
    };
    canvas.dotted([now, missed(live.totals.untested, "untested"), missed(live.totals.skipped, "skipped")])
}
