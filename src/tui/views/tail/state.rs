//! A tail, and the ring of what it has shown.

use std::collections::VecDeque;

use crate::records::{IndexUse, LogEnds, Resume, TailDelivery, TailEvent, TailFrame, TailRequest, TailStart};
use crate::tui::prelude::*;

const BACKLOG: usize = 100;
/// Bounds the work of sorting and filtering, where tiny records would fit by the hundred thousand.
const MAX_ENTRIES: usize = 20_000;
const RATE_WINDOW: Duration = Duration::from_secs(3);

/// One line of a tail.
pub enum TailEntry {
    Record {
        row: RecordRow,
        matches: bool,
        /// In the tail's present sort.
        key: Option<SortKey>,
    },
    /// Stands where records are missing, or where the tail changed.
    Marker(String),
}

impl TailEntry {
    pub fn record(&self) -> Option<&Hit> {
        match self {
            Self::Record { row, .. } => Some(&row.hit),
            Self::Marker(_) => None,
        }
    }

    fn key(&self) -> &Option<SortKey> {
        if let Self::Record { key, .. } = self { key } else { &None }
    }

    fn bytes(&self) -> usize {
        self.record().map_or(0, |record| record.footprint())
    }
}

/// What one frame, or the last few seconds, brought.
#[derive(Clone, Copy, Default)]
pub struct TailCounts {
    pub shown: u64,
    pub skipped: u64,
    pub untested: u64,
    pub scanned: u64,
}

/// A running tail, and the records that it has shown.
#[derive(Default)]
pub struct TailView {
    pub scope: Scope,
    pub columns: FieldColumns,
    pub sort: RecordSort,
    pub cursor: Cursor,
    pub shift: usize,
    /// The cursor keeps to the newest record.
    pub following: bool,
    pub paused: bool,
    /// How far a replay has yet to go.
    pub replaying: Option<u64>,
    pub totals: TailCounts,
    pub gaps: ReadGaps,
    pub failure: Option<Problem>,
    /// When its first frame came.
    pub began: Option<Instant>,
    /// A frame has come that is yet to be drawn.
    pub has_new_frame: bool,
    task: Option<TaskReceiver<TailEvent>>,
    /// With `None`, it shows only what comes from now on.
    start: Option<TailStart>,
    retry_at: Option<Instant>,
    ring: VecDeque<TailEntry>,
    ring_bytes: usize,
    byte_limit: usize,

    /// Places in the ring, filtered and sorted.
    shown: Vec<usize>,
    recent: VecDeque<(Instant, TailCounts)>,
}

impl TailView {
    /// It begins with the last few records.
    pub fn from_now(mut scope: Scope) -> Self {
        scope.selection.index = IndexUse::Rows;
        Self { scope, start: Some(TailStart::Last(BACKLOG)), following: true, ..Self::default() }
    }

    pub fn signal(&self, signal: Signal) {
        self.task.iter().for_each(|task| task.signal(signal));
    }

    pub fn len(&self) -> usize {
        self.shown.len()
    }

    pub fn entry(&self, index: usize) -> &TailEntry {
        &self.ring[self.shown[index]]
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut RecordRow> {
        self.ring
            .iter_mut()
            .filter_map(|entry| if let TailEntry::Record { row, .. } = entry { Some(row) } else { None })
    }

    pub fn redraw_rows(&mut self) {
        self.rows_mut().for_each(RecordRow::redraw);
    }

    /// Puts a whole record in the place of the index's row for it.
    pub fn replace(&mut self, preview: &Hit, whole: &Arc<Record>) {
        let Some(row) = self.rows_mut().find(|row| row.hit.is_clone_of(preview)) else { return };
        *row = RecordRow::new(whole.clone());
        self.ring_bytes = self.ring_bytes + whole.footprint() - preview.footprint();
    }

    /// Per second, lately.
    pub fn rates(&self, now: Instant) -> TailCounts {
        let age = |at: Instant| now.saturating_duration_since(at);
        let seconds = self.began.map_or(RATE_WINDOW, age).clamp(Duration::from_millis(250), RATE_WINDOW).as_secs_f64();
        let lately = self.recent.iter().filter(|(at, _)| age(*at) < RATE_WINDOW);
        let rate = |count: fn(&TailCounts) -> u64| {
            (lately.clone().map(|(_, counts)| count(counts)).sum::<u64>() as f64 / seconds).ceil() as u64
        };
        TailCounts {
            shown: rate(|counts| counts.shown),
            skipped: rate(|counts| counts.skipped),
            untested: rate(|counts| counts.untested),
            scanned: rate(|counts| counts.scanned),
        }
    }

    /// Takes the frames that have come, and starts the task if it is due.
    pub fn read(&mut self, cx: &mut ViewContext) {
        let now = cx.clock.now.instant;
        self.byte_limit = cx.setup.tuning.scrollback_bytes;
        while let Some(event) = self.task.as_mut().and_then(TaskReceiver::next) {
            self.has_new_frame = cx.is_top;
            self.on_event(event, &cx.setup.decoders, now);
        }
        if self.task.is_none() && !self.paused && self.retry_at.is_none_or(|due| now >= due) {
            let selection = self.scope.selection.clone();
            let request = TailRequest {
                selection,
                start: self.start.clone().unwrap_or(TailStart::Last(0)),
                delivery: TailDelivery::Sampled,
            };
            self.task = Some(cx.effects.start(request));
        }
    }

    /// It begins with what a search `found`, oldest first, and goes on from where that ended.
    pub fn after(scope: Scope, found: Vec<Hit>, ends: LogEnds, setup: &Setup) -> Self {
        let mut tail = Self { scope, start: Some(TailStart::After(ends)), following: true, ..Self::default() };
        tail.push_records(found, &setup.decoders);
        tail.push(TailEntry::Marker("live from here".into()));
        tail.byte_limit = setup.tuning.scrollback_bytes;
        tail.arrange();
        tail
    }

    /// Follows another scope from now on. The ring keeps its records, and shows those that fit the scope.
    pub fn rescope(&mut self, scope: Scope, decoders: &Decoders) {
        self.columns = FieldColumns::default();
        let mut fits = fits(&scope.selection, decoders);
        let mut fitting = Vec::new();
        for entry in &mut self.ring {
            if let TailEntry::Record { row, matches, .. } = entry {
                *row = RecordRow::new(row.hit.clone());
                *matches = fits(&row.hit);
                fitting.extend(matches.then(|| row.hit.clone()));
            }
        }
        drop(fits);
        self.columns.learn(&scope.selection, scope.spans_topics(), &fitting, decoders);
        let limits = scope.limits(|millis| millis.to_string()).join(", ");
        self.push(TailEntry::Marker(match format!("{} {limits}", scope.query_text).trim() {
            "" => "every record from here".into(),
            narrowed => format!("only {narrowed} from here"),
        }));
        self.scope = scope;
        (self.task, self.start, self.retry_at, self.began, self.failure) = (None, None, None, None, None);
        (self.paused, self.following, self.totals) = (false, true, TailCounts::default());
        self.recent.clear();
        self.arrange();
    }

    pub fn toggle_pause(&mut self) {
        self.paused = !self.paused;
        self.signal(if self.paused { Signal::Pause } else { Signal::Resume(Resume::Replay) });
    }

    pub fn jump_to_now(&mut self) {
        if self.paused || self.replaying.is_some() {
            self.signal(Signal::Resume(Resume::Jump));
        }
        (self.paused, self.following, self.sort) = (false, true, RecordSort::default());
        self.arrange();
    }

    /// Returns whether the command was a motion.
    pub fn travel(&mut self, invocation: Invocation) -> bool {
        let Some(motion) = self.cursor.motion(invocation) else { return false };
        let from = self.cursor.index;
        self.cursor.apply(motion, self.len());
        self.leave_marker(self.cursor.index >= from);
        let at_the_end = (self.cursor.index + 1..self.len()).all(|index| self.entry(index).record().is_none());
        self.following = at_the_end && self.sort.is_default();
        true
    }

    /// The sort by the next column, and after the last the order of arrival.
    pub fn next_sort(&self, chosen: &[ColumnField]) -> RecordSort {
        use SortColumn::*;
        let columns = [Time, Partition, Key].into_iter().chain(chosen.iter().cloned().map(Field)).chain([Value]);
        let mut columns = [Arrival].into_iter().chain(columns).skip_while(|column| *column != self.sort.column);
        let column = columns.nth(1).unwrap_or_default();
        RecordSort { descends: column == Time, column }
    }

    pub fn set_sort(&mut self, sort: RecordSort, cx: &mut ViewContext) {
        for entry in &mut self.ring {
            if let TailEntry::Record { row, key, .. } = entry {
                *key = sort.key(&row.hit, &(cx.setup.decoders)(&row.hit.topic));
            }
        }
        cx.say(sort_in_words(&sort.column.name(), sort.descends));
        (self.sort, self.following) = (sort, false);
        self.arrange();
    }

    fn on_event(&mut self, event: TailEvent, decoders: &Decoders, now: Instant) {
        match event {
            TailEvent::Frame(frame) => self.on_frame(frame, decoders, now),
            TailEvent::Failed(problem) => {
                if self.began.take().is_some() {
                    self.push(TailEntry::Marker("interrupted: records may be missing here".into()));
                    self.start = None;
                }
                (self.task, self.failure, self.retry_at) = (None, Some(problem), Some(now + RETRY_AFTER));
            }
        }
        self.arrange();
    }

    fn on_frame(&mut self, frame: TailFrame, decoders: &Decoders, now: Instant) {
        let TailFrame { skipped, untested, scanned, .. } = frame;
        let counts = TailCounts { shown: frame.records.len() as u64, skipped, untested, scanned };
        self.totals.skipped += skipped;
        self.totals.untested += untested;
        // The first frame is a backlog, which says nothing about the rate.
        if self.began.is_some() {
            self.recent.push_back((now, counts));
        }
        self.began.get_or_insert(now);
        while self.recent.pop_front_if(|(at, _)| now.saturating_duration_since(*at) >= RATE_WINDOW).is_some() {}

        if untested > 0 {
            self.push(TailEntry::Marker(format!("{} not tested: matches may be among them", grouped(untested))));
        }
        if skipped > 0 {
            self.push(TailEntry::Marker(format!("{} skipped", grouped(skipped))));
        }
        frame.gaps.iter().for_each(|gap| self.push(TailEntry::Marker(gap.to_string())));
        self.gaps.add(frame.gaps, frame.warnings);
        self.replaying = frame.replaying.then_some(frame.behind);
        self.failure = frame.problem;
        self.push_records(Hit::all(frame.records), decoders);
    }

    fn push_records(&mut self, records: Vec<Hit>, decoders: &Decoders) {
        self.columns.learn(&self.scope.selection, self.scope.spans_topics(), &records, decoders);
        for record in records {
            let key = (!self.sort.is_default()).then(|| self.sort.key(&record, &decoders(&record.topic))).flatten();
            self.push(TailEntry::Record { row: RecordRow::new(record), matches: true, key });
        }
    }

    fn push(&mut self, entry: TailEntry) {
        self.ring_bytes += entry.bytes();
        self.ring.push_back(entry);
    }

    /// Trims the ring to its limits, orders it, and finds the selected record again.
    fn arrange(&mut self) {
        let mut dropped = 0;
        while self.ring.len() > MAX_ENTRIES || (self.ring_bytes > self.byte_limit && self.ring.len() > 2) {
            self.ring_bytes -= self.ring.pop_front().map_or(0, |entry| entry.bytes());
            dropped += 1;
        }
        let selected = self.shown.get(self.cursor.index).and_then(|place| place.checked_sub(dropped));
        let in_arrival_order = self.sort.is_default();
        let is_shown = |place: &usize| match &self.ring[*place] {
            TailEntry::Record { matches, .. } => *matches,
            TailEntry::Marker(_) => in_arrival_order,
        };
        self.shown = (0..self.ring.len()).filter(is_shown).collect();
        // A filter can leave the markers of many frames side by side.
        self.shown.reverse();
        self.shown.dedup_by(|earlier, later| {
            [*earlier, *later].iter().all(|&place| self.ring[place].record().is_none())
                && (*earlier..*later).any(|place| self.ring[place].record().is_some())
        });
        self.shown.reverse();
        if !in_arrival_order {
            self.shown.sort_by(|&left, &right| {
                let arrival = if self.sort.descends { right.cmp(&left) } else { left.cmp(&right) };
                self.sort.compare(self.ring[left].key(), self.ring[right].key()).then(arrival)
            });
        }
        if self.following {
            self.cursor.apply(Motion::Last, self.shown.len());
        } else {
            self.cursor.index = self.shown.iter().position(|place| Some(*place) == selected).unwrap_or(0);
        }
        self.leave_marker(!self.following);
    }

    /// The cursor rests only on records.
    fn leave_marker(&mut self, downwards: bool) {
        let is_record = |index: &usize| self.entry(*index).record().is_some();
        let below = (self.cursor.index..self.len()).find(is_record);
        let above = (0..self.len().min(self.cursor.index + 1)).rev().find(is_record);
        if let Some(index) = if downwards { below.or(above) } else { above.or(below) } {
            self.cursor.apply(Motion::To(index), self.len());
        }
    }
}
