//! The keys of a list of records, and what it tells the state.

use super::draw;
use super::histogram::HistogramPane;
use super::state::RecordsView;
use crate::config::user_state::places::{Place, RecordPosition, RecordsPlace};
use crate::records::IndexUse;
use crate::tui::prelude::*;
use crate::tui::views::inspector::{self, InspectorView};

/// A search over a list of the same topics takes over its chart, and needs no sync of its own.
pub fn open(state: &mut State, scope: Scope, order: Order, start: ReadStart) {
    let beneath = state.base().downcast::<RecordsView>();
    let beneath = beneath.filter(|beneath| beneath.scope.selection.topics == scope.selection.topics);
    let mut view = RecordsView::new(scope, order, start, state.setup.tuning.page_bytes);
    view.wants_sync = beneath.is_none();
    view.shows_chart = beneath.is_some_and(|beneath| beneath.shows_chart);
    state.push(view);
}

impl RecordsView {
    /// A search that holds the newest matches flows into its tail with no gap.
    fn tail_request(&self) -> ViewRequest {
        let mut scope = self.scope.clone();
        let holds_the_newest =
            self.order == Order::Newest && self.sort.is_default() && self.window.rows_above == Some(0);
        let unbounded = scope.selection.until.take().is_none() && !scope.is_offline();
        let can_go_on = scope.is_search() && holds_the_newest && unbounded && self.gaps.list.is_empty();
        let Some(ends) = self.ends.clone().filter(|_| can_go_on) else { return ViewRequest::Tail(scope) };
        let found = self.window.rows.iter().rev().map(|row| row.hit.clone()).collect();
        ViewRequest::TailAfter { scope, found, ends }
    }

    /// Syncs the topic's index on opening, and reads only the index while the cluster does not answer.
    fn use_index(&mut self, cx: &mut ViewContext) {
        let status = self.scope.topic().and_then(|topic| cx.indexes.topics.get(topic));
        let Some(status) = status.filter(|status| status.usable) else { return };
        let is_disconnected = is_disconnected(cx.snapshot);
        if is_disconnected && !self.scope.is_offline() && self.window.rows.is_empty() && self.length().is_none() {
            self.scope.selection.index = IndexUse::Offline;
            self.restart(ReadStart::Edge);
        }
        if std::mem::take(&mut self.wants_sync) && status.sync.is_none() && !is_disconnected && !self.scope.is_offline()
        {
            let topic = status.topic.to_string();
            cx.then(|state| state.sync_index(topic, None, false));
        }
    }

    /// Counts again if the list has come to be about something else.
    fn settle_chart(&mut self, cx: &mut ViewContext) {
        let at = self.selected().and_then(|record| record.millis());
        self.chart.take_if(|chart| !chart.is_of(&self.scope.selection));
        let chart = self.chart.get_or_insert_with(|| HistogramPane::new(&self.scope, cx.effects));
        if let Some(times) = chart.settle(at, cx.size.width) {
            (self.scope.selection.since, self.scope.selection.until) = times;
            self.restart(ReadStart::Edge);
        }
    }

    /// The rows on screen that may be gone, or that lack a chosen column.
    fn previews_to_fetch(&self, height: usize) -> Vec<Hit> {
        let at = self.window.cursor.index;
        let has_columns = !self.columns.chosen().is_empty();
        let needs_record = self.columns.chosen().iter().any(|column| matches!(column, ColumnField::Elsewhere(_)));
        let near = self.window.rows.iter().take(at + height).skip(at.saturating_sub(height)).filter(|row| !row.is_gone);
        let is_wanted = |record: &&Hit| {
            record
                .preview()
                .is_some_and(|preview| preview.may_be_gone || needs_record || (has_columns && preview.value.is_cut))
        };
        near.map(|row| &row.hit).filter(is_wanted).cloned().collect()
    }

    fn settle_preview(&mut self, cx: &mut ViewContext) {
        let record = self.selected().filter(|record| self.is_split(cx.size) && !inspector::is_large(record));
        if !record.zip(self.preview.as_ref()).is_some_and(|(hit, shown)| hit.is_clone_of(&shown.spec.hit)) {
            let query = self.scope.selection.query.clone();
            let spec = record.map(|record| LayoutSpec::new(record.clone(), Tab::Value, query, &cx.setup.decoders));
            self.preview = spec.map(InspectorView::new);
        }
        if let Some(preview) = &mut self.preview {
            preview.lay_out(inspector::side_width(cx.size, false), cx.clock, cx.effects);
        }
    }

    /// The end that keeps all that is listed and lets nothing newer in. A record with no time would fail any.
    fn end(&self, now_ms: i64) -> Option<i64> {
        let read_at = self.began_millis.filter(|_| self.order == Order::Newest).unwrap_or(now_ms);
        let after_since = self.scope.selection.since.map_or(read_at, |since| read_at.max(since.saturating_add(1)));
        let mut times = self.window.rows.iter().map(|row| row.hit.timestamp);
        times.try_fold(after_since, |end, time| Some(end.max(time?.millis.saturating_add(1))))
    }
}

impl View for RecordsView {
    fn breadcrumbs(&self) -> Vec<String> {
        [self.scope.title()].into_iter().chain(self.scope.is_search().then(|| "search".into())).collect()
    }

    fn hints(&self, state: &State) -> Hints {
        let is_narrowed = self.scope.is_search() || self.scope.selection.since.is_some();
        hints![
            Open => "inspect", Find => "search", Explain if is_narrowed => "explain",
            ShowChanges => "change", Follow => "follow",
            NextMatch if self.scope.is_search() => "next", Diff if !state.marks.is_empty() => "diff", Goto => "go to",
            Sort => "sort", Order => "order", Columns => "columns", Copy => "copy", Export => "export", TraceValue => "trace", Histogram => "over time",
            Values => "values", Shape => "shape", KeyHistory => "versions", Mark => "mark", Formats => "formats", FindValue => "this key",
            Partitions => "partitions", Since => "since", Until => "until", Reload => "reload", Zoom => "zoom",
        ]
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        draw::draw(state, canvas, area, self, false);
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Records
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.window.cursor.motion(invocation)) {
            (Command::NextMatch | Command::PreviousMatch, _) if !self.scope.is_search() => return false,
            (_, Some(motion)) => self.travel(motion, invocation.count.is_some()),
            (Command::Open, _) if let Some(hit) = self.selected().cloned() => cx.then(|state| state.inspect(hit)),
            (Command::Follow, _) => cx.open(self.tail_request()),
            (Command::Stop, _) => return self.stop(),
            (Command::Zoom, _) if !self.zoomed && !self.is_split(cx.size) => cx.say("It has the whole screen already"),
            (Command::Zoom, _) => {
                self.zoomed ^= true;
                cx.say(if self.zoomed {
                    "The list has the whole screen"
                } else {
                    "The selected record is shown beside the list"
                });
            }
            // Each sort reads all the records, so the key asks for the column and does not step through them.
            (Command::Sort, _) => cx.then(|state| state.open_palette(Some(Command::Sort))),
            (Command::Reverse, _) if !self.sort.is_default() => {
                self.set_sort(RecordSort { descends: !self.sort.descends, ..self.sort.clone() })
            }
            (Command::Back | Command::Order, _) if !self.sort.is_default() => self.set_sort(RecordSort::default()),
            (Command::Order | Command::Reverse, _) => {
                self.order = if self.order == Order::Newest { Order::Oldest } else { Order::Newest };
                self.restart(ReadStart::Edge);
            }
            (Command::Reload, _) => {
                self.restart(ReadStart::Edge);
                self.wants_sync = true;
                self.chart = None;
            }
            (Command::Histogram, _) => {
                self.shows_chart ^= true;
                self.chart = None;
            }
            (command @ (Command::EarlierSpan | Command::LaterSpan), _) => {
                self.shows_chart = true;
                let chart = self.chart.get_or_insert_with(|| HistogramPane::new(&self.scope, cx.effects));
                if chart.owed.replace(command).is_some() {
                    cx.say("The records are still being counted");
                }
            }
            _ => return shift_values(&mut self.shift, invocation),
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let now = cx.clock.now;
        self.collect_answers(&cx.setup.decoders, now, cx.effects);
        if cx.is_base {
            self.use_index(cx);
        }
        if cx.is_base && self.shows_chart {
            self.settle_chart(cx);
        }
        self.read_ahead(now.instant, cx.effects);
        if self.columns.choose(&self.sort.with_columns(cx.columns.of(&self.scope))) {
            self.redraw_rows();
        }
        if self.fetcher.settle(cx)
            && cx.is_base
            && !self.scope.is_offline()
            && !self.fetcher.has_just_failed(now.instant)
        {
            self.fetcher.start(self.previews_to_fetch(cx.size.height.into()), cx.effects);
        }
        if cx.is_top {
            self.settle_preview(cx);
        }
    }

    fn notify(&mut self, event: &ViewEvent, cx: &mut ViewContext) {
        match *event {
            ViewEvent::Rescope(scope) if cx.is_top => {
                self.scope = scope.clone();
                self.restart(ReadStart::Edge);
            }
            ViewEvent::Sort(sort) if cx.is_top => self.set_sort(sort.clone()),
            ViewEvent::DecodingChanged => {
                self.preview = None;
                self.redraw_rows();
            }
            ViewEvent::Fetched { preview, whole: Ok(whole) } => self.window.replace(preview, whole),
            ViewEvent::Changed { topics } if self.scope.may_include(topics) => self.restart(ReadStart::Edge),
            _ => {}
        }
    }

    fn record_list(&self) -> Option<&dyn RecordList> {
        Some(self)
    }

    fn is_reading(&self) -> bool {
        (self.scope.is_search() || !self.sort.is_default()) && !self.stopped && self.running().next().is_some()
    }

    fn arrangement(&mut self) -> Vec<String> {
        record_sort_lines(&self.sort)
    }

    fn place(&self, clock: &Clock, bounds: TimeBounds, needs_row: bool) -> Option<Place> {
        let mut records = RecordsPlace { oldest: self.order == Order::Oldest, ..self.scope.place(bounds) };
        if bounds == TimeBounds::Fixed {
            records.until = records.until.or_else(|| self.end(clock.now.epoch_millis));
        }
        let selected = self.selected().filter(|_| needs_row || (self.sort.is_default() && self.position() != Some(0)));
        records.at = selected.and_then(|record| match self.scope.spans_topics() {
            true => record.timestamp.map(|time| RecordPosition::Time(time.millis)),
            false => Some(position_of(record)),
        });
        Some(Place { records: Some(records), ..Place::default() })
    }
}

impl RecordList for RecordsView {
    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn selected(&self) -> Option<&Hit> {
        self.window.selected().map(|row| &row.hit)
    }

    fn columns(&self) -> &[ColumnField] {
        self.columns.paths()
    }

    fn coverage(&self, state: &State, canvas: &Canvas, width: u16) -> Text {
        [canvas.plain("  "), draw::coverage(state, canvas, self, width)].concat()
    }

    fn gaps(&self) -> (&ReadGaps, Option<&Problem>) {
        (&self.gaps, self.failure.as_ref())
    }

    fn order(&self) -> Option<Order> {
        Some(self.order)
    }

    fn found_its_start(&self) -> Option<bool> {
        self.began_millis.map(|_| self.missed.is_none())
    }

    fn is_split(&self, size: Size) -> bool {
        size.width >= 120 && !is_cramped(size) && !self.zoomed
    }

    fn draw_beside(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Rect {
        if self.is_split(state.size) { draw::draw(state, canvas, area, self, true) } else { area }
    }
}
