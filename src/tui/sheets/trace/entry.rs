//! A record in a sheet's list, with what that sheet has to say of it.

use std::borrow::Cow;
use std::sync::Arc;

use super::{ids, inspect};
use crate::model::Record;
use crate::query::Query;
use crate::tui::content::{FieldColumns, Inked, Row};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::record_table::{spans, time_pattern, visible};
use crate::tui::state::{AnyList, Desk, Item, List, Sort, State};
use crate::tui::widgets::{Canvas, Text, span};

/// How much of a key or a value a filter looks at.
const FILTERED_BYTES: usize = 4000;
const WIDEST_CELL: usize = 300;

pub struct Entry<Note> {
    /// In the sheet's own order.
    place: usize,
    record: Arc<Record>,
    row: Row,
    pub note: Note,
}

impl<Note: 'static> Item for Entry<Note> {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "", descending: false, compare: |a, b| a.place.cmp(&b.place) },
        Sort { column: "TIME", descending: true, compare: |a, b| a.record().millis().cmp(&b.record().millis()) },
    ];

    fn name(&self) -> Cow<'_, str> {
        let Record { topic, partition, offset, .. } = &**self.record();
        format!("{topic} {partition} {offset}").into()
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        let Record { topic, key, value, .. } = &**self.record();
        let [key, value] = [key, value].map(|bytes| {
            let bytes = bytes.as_deref().unwrap_or_default();
            String::from_utf8_lossy(&bytes[..bytes.len().min(FILTERED_BYTES)])
        });
        format!("{topic} {key} {value}").into()
    }
}

impl<Note: 'static> Entry<Note> {
    pub fn all(records: impl IntoIterator<Item = (Arc<Record>, Note)>) -> Vec<Self> {
        let entry = |(place, (record, note)): (_, (Arc<Record>, _))| Self {
            place,
            row: Row::new(record.clone()),
            record,
            note,
        };
        records.into_iter().enumerate().map(entry).collect()
    }

    pub fn record(&self) -> &Arc<Record> {
        &self.record
    }

    /// The time, the partition and the offset.
    pub fn lead(&self, state: &State, canvas: &Canvas, time_pattern: &str) -> [Text; 3] {
        let record = self.record();
        let time = record.millis().map(|millis| state.clock.format(millis, time_pattern)).unwrap_or_default();
        [time, record.partition.to_string(), record.offset.to_string()].map(|cell| canvas.muted(cell))
    }

    pub fn key_and_value(&self, state: &State, canvas: &Canvas, query: Option<&Query>) -> [Text; 2] {
        let glimpse = self.row.glimpse(query, &FieldColumns::default(), &state.setup.decoders);
        let show = |inked: &Inked| spans(canvas.theme, inked, visible(inked.text(), 0, WIDEST_CELL));
        let tombstone = || vec![span(format!("{} tombstone", canvas.glyphs.null), canvas.theme.literal)];
        [
            glimpse.key.as_ref().map_or_else(|| canvas.muted(canvas.glyphs.null), show),
            glimpse.value.as_ref().map_or_else(tombstone, show),
        ]
    }
}

/// For the times of the rows that can be on screen.
pub fn times_pattern<Note: 'static>(state: &State, list: &List<Entry<Note>>) -> &'static str {
    let at = list.cursor.index;
    let height = usize::from(state.size.height);
    let near = at.saturating_sub(height)..list.len().min(at + height);
    time_pattern(&state.clock, near.filter_map(|index| list.row(index).record().millis()), state.size.width.into())
}

/// What can be done with the selected record. Returns whether the command was one of those.
pub fn run<Note: 'static>(
    list: &mut List<Entry<Note>>,
    query: Option<Arc<Query>>,
    invocation: Invocation,
    desk: &mut Desk,
) -> bool {
    if matches!(invocation.command, Command::NextRecord | Command::PreviousRecord) {
        list.run(invocation);
    }
    let Some(record) = list.selected().map(|entry| entry.record().clone()) else { return false };
    match invocation.command {
        Command::Open | Command::NextRecord | Command::PreviousRecord => {
            desk.then(|state| inspect(state, record, query));
        }
        Command::TraceValue => desk.then(move |state| ids::open(state, &record)),
        _ => return false,
    }
    true
}
