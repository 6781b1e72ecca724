//! The latest value of every key.

use super::entry::{self, RecordEntry};
use crate::records::aggregate::latest::{Latest, LatestValues};
use crate::tui::prelude::*;

/// Of the records that are listed. The keys beyond them are only counted.
const MAX_KEYS: usize = 100_000;
const MAX_LATEST_BYTES: usize = 64_000_000;

#[derive(Default)]
struct LatestKeys {
    first: Vec<Arc<Record>>,
    present: u64,
    deleted: u64,
}

impl LatestKeys {
    fn of(mut latest: LatestValues, summary: &mut ReadSummary) -> Result<Self, Problem> {
        let mut keys = Self::default();
        let mut bytes = 0;
        for record in latest.by_ref() {
            let record = record?;
            keys.present += u64::from(record.value.is_some());
            keys.deleted += u64::from(record.value.is_none());
            if keys.first.len() < MAX_KEYS && bytes < MAX_LATEST_BYTES {
                bytes += record.footprint();
                keys.first.push(record);
            }
        }
        latest.conclude(summary);
        Ok(keys)
    }
}

struct LatestView {
    scope: Scope,
    scan: RunningScan<LatestKeys>,
    list: List<RecordEntry<()>>,
    present: u64,
    deleted: u64,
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
        Self { scope, scan, list: List::default(), present: 0, deleted: 0 }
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

    fn is_reading(&self) -> bool {
        self.scan.is_running()
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn selected_hit(&self) -> Option<Hit> {
        entry::selected(&self.list)
    }

    fn target(&self) -> Target {
        Target::Records(self.scope.clone().into(), self.selected_hit())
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
        let Some(keys) = self.scan.take() else { return };
        self.present = keys.present;
        self.deleted = keys.deleted;
        self.list.replace_keeping_top(RecordEntry::all(keys.first.into_iter().map(|record| (record, ()))));
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let present = counted(self.present, "key", "keys");
        let deleted = if self.deleted > 0 { format!(" and {} deleted", grouped(self.deleted)) } else { "".into() };
        let found = canvas.title(format!("{}{present}{deleted}", self.scan.bound(canvas)));
        let area = self.scan.above_foot(state, canvas, area, found);
        let title = canvas.title(format!("Latest value of each key in {}", self.scope.title()));
        let listed = self.list.unfiltered().len() as u64;
        let cut = (listed < self.present + self.deleted).then(|| format!("the first {}", grouped(listed)));
        let status = canvas.muted(cut.unwrap_or_default());
        let panel =
            Panel { focused: true, title, status, note: scope_note(state, canvas, &self.scope), ..Panel::default() };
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
    type Sum = LatestKeys;
    async fn scan(self, mut cx: ScanContext<LatestKeys>) -> Result<(LatestKeys, ReadSummary), Problem> {
        cx.answer(Latest(self.0.selection), LatestKeys::of).await
    }
}
