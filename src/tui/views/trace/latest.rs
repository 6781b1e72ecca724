//! The latest value of every key.

use super::entry::{self, RecordEntry};
use crate::records::LatestValues;
use crate::tui::prelude::*;

const MAX_KEYS: usize = 100_000;
const MAX_LATEST_BYTES: usize = 128_000_000;

struct LatestView {
    scope: Scope,
    scan: RunningScan<Vec<Arc<Record>>>,
    list: List<RecordEntry<()>>,
    deleted: usize,
}

/// The list's query tests only each key's latest record.
pub fn open_latest(state: &mut State, argument: &str) -> Result<(), Problem> {
    let scope = topic_scope(state, argument)?;
    if scope.spans_topics() {
        return Err(bad_command("A key belongs to one topic", "Write :latest TOPIC."));
    }
    let view = LatestView::new(scope, &mut state.effects);
    state.push(view);
    Ok(())
}

impl LatestView {
    fn new(scope: Scope, effects: &mut Effects) -> Self {
        let scan = RunningScan::start(ReadLatest(scope.clone()), effects);
        Self { scope, scan, list: List::default(), deleted: 0 }
    }
}

impl View for LatestView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["latest".into()]
    }

    fn reopen(&self, _: &Clock, _: TimeBounds) -> Option<String> {
        Some(line_for(Command::Latest, &self.scope))
    }

    fn hints(&self, _: &State) -> Hints {
        entry::hints()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        if invocation.command == Command::Reload {
            *self = Self::new(self.scope.clone(), cx.effects);
            return true;
        }
        let query = self.scope.selection.query.clone();
        self.scan.run(invocation.command, cx) || entry::run(&mut self.list, query, invocation, cx)
    }

    fn settle(&mut self, _: &mut ViewContext) {
        let Some(records) = self.scan.take() else { return };
        self.deleted = records.iter().filter(|record| record.value.is_none()).count();
        self.list.replace(RecordEntry::all(records.into_iter().map(|record| (record, ()))));
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let present = counted((self.list.unfiltered().len() - self.deleted) as u64, "key", "keys");
        let deleted =
            if self.deleted > 0 { format!(" and {} deleted", grouped(self.deleted as u64)) } else { "".into() };
        let found = canvas.title(format!("{}{present}{deleted}", self.scan.bound(canvas)));
        let area = self.scan.above_foot(state, canvas, area, found);
        let title = canvas.title(format!("Latest value of each key in {}", self.scope.title()));
        let panel = Panel { focused: true, title, note: scope_note(state, canvas, &self.scope), ..Panel::default() };
        let when_empty = self.scan.why_empty(canvas, "No keys");
        let time_pattern = entry::times_pattern(state, &self.list);
        let query = self.scope.selection.query.as_deref();
        self.list.draw(canvas, area, panel, when_empty, |canvas, entry| {
            let [key, value] = entry.key_and_value(state, canvas, query);
            let [key, value] =
                [Column::text("KEY", 12, 40).of(key), Column::text("VALUE", 30, area.width.into()).of(value)];
            [key].into_iter().chain(entry.lead(state, canvas, time_pattern)).chain([value]).collect()
        });
    }
}

struct ReadLatest(Scope);

impl Scan for ReadLatest {
    type Sum = Vec<Arc<Record>>;
    async fn scan(self, mut cx: ScanContext<Self::Sum>) -> Result<(Self::Sum, ReadSummary), Problem> {
        let Self(scope) = self;
        let job = cx.engine.export(Selection { query: None, index: Default::default(), ..scope.selection.clone() });
        let mut latest = LatestValues::new(MAX_KEYS, MAX_LATEST_BYTES);
        let mut summary = cx.drive(job, &mut latest, LatestValues::add, |_| None).await?;
        let decoder = cx.engine.waiting_decoder(&scope.title(), &Default::default());
        off_thread(move || (latest.conclude(scope.selection.query, &decoder, &mut summary), summary)).await
    }
}
