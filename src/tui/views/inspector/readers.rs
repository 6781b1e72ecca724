//! Which groups have committed past a record.

use crate::diagnosis::{self, RecordConsumer};
use crate::tui::prelude::*;

const MOST_NAMED: usize = 12;
/// "Not yet" goes out of date, so an older read gives its age.
const FRESH: Duration = Duration::from_secs(5);

/// At most `room` lines. The groups that have yet to pass it get lines of their own, as far as there is room.
pub fn lines(state: &State, canvas: &Canvas, record: &Hit, room: usize) -> Vec<Text> {
    let snapshot = &state.snapshot;
    let readers = diagnosis::readers(snapshot, &record.topic, record.partition, record.offset);
    let (past, mut short): (Vec<RecordConsumer>, Vec<RecordConsumer>) =
        readers.into_iter().partition(|reader| reader.is_past() == Some(true));
    short.sort_by_key(|reader| reader.short_by.unwrap_or(u64::MAX));
    let names = |readers: &[RecordConsumer]| {
        let names = readers.iter().take(MOST_NAMED).map(|reader| &*reader.group).collect::<Vec<_>>().join(", ");
        if readers.len() > 3 { format!("{} groups: {names}", grouped(readers.len() as u64)) } else { names }
    };
    let mut lines = Vec::new();
    if !past.is_empty() {
        lines.push([canvas.good("committed past it: "), canvas.plain(names(&past))].concat());
    }
    let left = room.saturating_sub(lines.len());
    let (own, rest) = short.split_at(if short.len() <= left { short.len() } else { left.saturating_sub(1) });
    for reader in own {
        let is_old = state.clock.age(reader.read_at) > FRESH;
        let age = if is_old { format!(", {} ago", figures::age(state, reader.read_at)) } else { String::new() };
        let name = text::truncate(&reader.group, 40, canvas.glyphs.ellipsis);
        lines.push([canvas.warning(format!("{name}: ")), canvas.plain(reader.words()), canvas.muted(age)].concat());
    }
    if !rest.is_empty() {
        lines.push([canvas.warning("not past it: "), canvas.plain(names(rest))].concat());
    }
    if lines.is_empty() {
        let is_read = diagnosis::coverage::groups(snapshot, Some(&record.topic)).is_complete();
        lines.push(canvas.muted(if is_read {
            "No group visible to you reads it"
        } else {
            "Who has read it is unknown"
        }));
    }
    lines.truncate(room);
    lines
}
