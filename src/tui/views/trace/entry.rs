//! A record in a view's list, with what that view has to say of it.

use super::ids;
use crate::tui::prelude::*;

/// How much of a key or a value a filter looks at.
const FILTERED_BYTES: usize = 4000;
const WIDEST_CELL: usize = 300;

/// A row of a trace, a key's history or the latest values.
pub struct RecordEntry<Note> {
    /// In the view's own order.
    place: usize,
    record: Arc<Record>,
    row: RecordRow,
    pub note: Note,
}

impl<Note: 'static> ListItem for RecordEntry<Note> {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("", |a, b| a.place.cmp(&b.place)),
        Sort::descending("TIME", |a, b| a.record().millis().cmp(&b.record().millis())),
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

impl<Note: 'static> RecordEntry<Note> {
    pub fn all(records: impl IntoIterator<Item = (Arc<Record>, Note)>) -> Vec<Self> {
        let entry = |(place, (record, note)): (_, (Arc<Record>, _))| Self {
            place,
            row: RecordRow::new(record.clone()),
            record,
            note,
        };
        records.into_iter().enumerate().map(entry).collect()
    }

    pub fn record(&self) -> &Arc<Record> {
        &self.record
    }

    /// The time, the partition and the offset.
    pub fn lead(&self, state: &State, canvas: &Canvas, time_pattern: &str) -> [TableCell; 3] {
        let record = self.record();
        let time = record.millis().map(|millis| state.clock.format(millis, time_pattern)).unwrap_or_default();
        [
            Column::whole("TIME").spare(1).of(canvas.muted(time)),
            Column::figure("P", 2).spare(3).of(canvas.muted(record.partition.to_string())),
            Column::figure("OFFSET", 0).spare(2).of(canvas.muted(record.offset.to_string())),
        ]
    }

    pub fn key_and_value(&self, state: &State, canvas: &Canvas, query: Option<&Query>) -> [Text; 2] {
        let cells = self.row.cells(query, &FieldColumns::beside_outcome(), &state.setup.decoders);
        let show = |styled: &StyledText| {
            canvas.with_arrows(spans(canvas.theme, styled, visible(styled.text(), 0, WIDEST_CELL)))
        };
        let tombstone = || vec![span(format!("{} tombstone", canvas.glyphs.null), canvas.theme.literal)];
        [
            cells.key.as_ref().map_or_else(|| canvas.muted(canvas.glyphs.null), show),
            cells.value.as_ref().map_or_else(tombstone, show),
        ]
    }
}

/// For the times of the rows that can be on screen.
pub fn times_pattern<Note: 'static>(state: &State, list: &List<RecordEntry<Note>>) -> &'static str {
    let at = list.cursor.index;
    let height = usize::from(state.size.height);
    let near = at.saturating_sub(height)..list.len().min(at + height);
    time_pattern(&state.clock, near.filter_map(|index| list.row(index).record().millis()), state.size.width.into())
}

/// What can be done with the selected record. Returns whether the command was one of those.
pub fn run<Note: 'static>(
    list: &mut List<RecordEntry<Note>>,
    query: Option<Arc<Query>>,
    invocation: Invocation,
    cx: &mut ViewContext,
) -> bool {
    if matches!(invocation.command, Command::NextRecord | Command::PreviousRecord) {
        list.run(invocation);
    }
    let Some(record) = list.selected().map(|entry| entry.record().clone()) else { return false };
    match invocation.command {
        Command::Open | Command::NextRecord | Command::PreviousRecord => {
            cx.open(ViewRequest::Inspector(LayoutSpec::new(record, Tab::Value, query, &cx.setup.decoders)))
        }
        Command::TraceValue => cx.then(move |state| ids::open(state, &record)),
        _ => return false,
    }
    true
}

pub fn selected<Note: 'static>(list: &List<RecordEntry<Note>>) -> Option<Hit> {
    list.selected().map(|entry| entry.row.hit.clone())
}

pub fn hints() -> Hints {
    hints![Open => "inspect", TraceValue => "trace an id", Follow => "follow", Find => "filter", Sort => "sort", Reload => "read again"]
}
