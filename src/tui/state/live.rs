//! A tail, and the ring of what it has shown.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::browser::RETRY_AFTER;
use super::cursor::{Cursor, Motion};
use super::effect::{Effect, Effects, JobId};
use super::list::{Sort, Sorting};
use super::{Findings, Scope};
use crate::model::Hit;
use crate::model::{Problem, Record};
use crate::payload::Side;
use crate::records::{Delivery, Resume, TailEvent, TailFrame, TailRequest, TailStart};
use crate::tui::content::bytes_of;
use crate::tui::content::{self, Decoders, FieldColumns, Row};
use crate::tui::keys::Invocation;

pub const BACKLOG: usize = 100;
/// Bounds the work of sorting and filtering, where tiny records would fit by the hundred thousand.
const MAX_ENTRIES: usize = 20_000;
const RATE_WINDOW: Duration = Duration::from_secs(3);

const SORTS: &[Sort<Hit>] = &[
    Sort { column: "", descending: false, compare: |_, _| std::cmp::Ordering::Equal },
    Sort { column: "TIME", descending: true, compare: |a, b| a.millis().cmp(&b.millis()) },
    Sort { column: "P", descending: false, compare: |a, b| (a.partition, a.offset).cmp(&(b.partition, b.offset)) },
    Sort { column: "KEY", descending: false, compare: |a, b| bytes_of(a, Side::Key).cmp(&bytes_of(b, Side::Key)) },
    Sort {
        column: "VALUE",
        descending: false,
        compare: |a, b| bytes_of(a, Side::Value).cmp(&bytes_of(b, Side::Value)),
    },
];

pub enum Entry {
    Record {
        row: Row,
        matches: bool,
    },
    /// Stands where records are missing, or where the tail changed.
    Marker(String),
}

impl Entry {
    fn record(&self) -> Option<&Hit> {
        match self {
            Self::Record { row, .. } => Some(&row.hit),
            Self::Marker(_) => None,
        }
    }

    fn bytes(&self) -> usize {
        self.record().map_or(0, |record| record.footprint())
    }
}

/// What one frame, or the last few seconds, brought.
#[derive(Clone, Copy, Default)]
pub struct Flow {
    pub shown: u64,
    pub skipped: u64,
    pub untested: u64,
    pub scanned: u64,
}

impl Flow {
    fn plus(self, other: Self) -> Self {
        Self {
            shown: self.shown + other.shown,
            skipped: self.skipped + other.skipped,
            untested: self.untested + other.untested,
            scanned: self.scanned + other.scanned,
        }
    }
}

pub struct Live {
    pub scope: Scope,
    pub columns: FieldColumns,
    pub sorting: Sorting<Hit>,
    pub cursor: Cursor,
    pub shift: usize,
    /// The cursor keeps to the newest record.
    pub following: bool,
    pub paused: bool,
    /// How far a replay has yet to go.
    pub replaying: Option<u64>,
    pub totals: Flow,
    pub findings: Findings,
    pub trouble: Option<Problem>,
    /// When its first frame came.
    pub began: Option<Instant>,
    job: Option<JobId>,
    start: TailStart,
    retry_at: Option<Instant>,
    ring: VecDeque<Entry>,
    ring_bytes: usize,
    byte_limit: usize,
    /// Places in the ring, filtered and sorted.
    shown: Vec<usize>,
    recent: VecDeque<(Instant, Flow)>,
}

impl Live {
    pub fn new(scope: Scope, start: TailStart, byte_limit: usize) -> Self {
        Self {
            scope,
            columns: FieldColumns::default(),
            sorting: Sorting::new(SORTS),
            cursor: Cursor::default(),
            shift: 0,
            following: true,
            paused: false,
            replaying: None,
            totals: Flow::default(),
            findings: Findings::default(),
            trouble: None,
            began: None,
            job: None,
            start,
            retry_at: None,
            ring: VecDeque::new(),
            ring_bytes: 0,
            byte_limit,
            shown: Vec::new(),
            recent: VecDeque::new(),
        }
    }

    pub fn owns(&self, id: JobId) -> bool {
        self.job == Some(id)
    }

    pub fn len(&self) -> usize {
        self.shown.len()
    }

    pub fn entry(&self, index: usize) -> &Entry {
        &self.ring[self.shown[index]]
    }

    pub fn selected(&self) -> Option<&Hit> {
        self.ring[*self.shown.get(self.cursor.index)?].record()
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut Row> {
        self.ring.iter_mut().filter_map(|entry| if let Entry::Record { row, .. } = entry { Some(row) } else { None })
    }

    pub fn redraw_rows(&mut self) {
        self.rows_mut().for_each(Row::redraw);
    }

    /// Puts a whole record in the place of the index's row for it.
    pub fn replace(&mut self, preview: &Hit, whole: &Arc<Record>) {
        let Some(row) = self.rows_mut().find(|row| row.hit.is_clone_of(preview)) else { return };
        *row = Row::new(whole.clone());
        self.ring_bytes = self.ring_bytes + whole.footprint() - preview.footprint();
    }

    /// In the order shown.
    pub fn hits(&self) -> Vec<Hit> {
        self.shown.iter().filter_map(|&place| self.ring[place].record().cloned()).collect()
    }

    /// Per second, lately.
    pub fn rates(&self, now: Instant) -> Flow {
        let age = |at: Instant| now.saturating_duration_since(at);
        let seconds = self.began.map_or(RATE_WINDOW, age).clamp(Duration::from_millis(250), RATE_WINDOW).as_secs_f64();
        let lately = self.recent.iter().filter(|(at, _)| age(*at) < RATE_WINDOW);
        let sum = lately.fold(Flow::default(), |sum, (_, flow)| sum.plus(*flow));
        let rate = |count: u64| (count as f64 / seconds).ceil() as u64;
        Flow {
            shown: rate(sum.shown),
            skipped: rate(sum.skipped),
            untested: rate(sum.untested),
            scanned: rate(sum.scanned),
        }
    }

    pub fn settle(&mut self, now: Instant, effects: &mut Effects) {
        if self.job.is_none() && !self.paused && self.retry_at.is_none_or(|due| now >= due) {
            let selection = self.scope.selection.clone();
            let request = TailRequest { selection, start: self.start.clone(), delivery: Delivery::Sampled };
            self.job = Some(effects.start(|id| Effect::Tail(id, request)));
        }
    }

    /// Puts records that a search found, oldest first, ahead of the live ones.
    pub fn seed(&mut self, records: Vec<Hit>, decoders: &Decoders) {
        self.push_records(records, decoders);
        self.push(Entry::Marker("live from here".into()));
        self.arrange();
    }

    /// Follows another scope from now on. The ring keeps its records, and shows those that fit the scope.
    pub fn rescope(&mut self, scope: Scope, decoders: &Decoders) {
        self.columns = FieldColumns::default();
        let mut fits = content::fits(&scope.selection, decoders);
        let mut fitting = Vec::new();
        for entry in &mut self.ring {
            if let Entry::Record { row, matches } = entry {
                *row = Row::new(row.hit.clone());
                *matches = fits(&row.hit);
                fitting.extend(matches.then(|| row.hit.clone()));
            }
        }
        drop(fits);
        self.columns.learn(&scope.selection, &fitting, decoders);
        let limits = scope.limits(|millis| millis.to_string()).join(", ");
        self.push(Entry::Marker(match format!("{} {limits}", scope.query_text).trim() {
            "" => "every record from here".into(),
            narrowed => format!("only {narrowed} from here"),
        }));
        self.scope = scope;
        (self.job, self.start, self.retry_at, self.began, self.trouble) = (None, TailStart::Last(0), None, None, None);
        (self.paused, self.following, self.totals) = (false, true, Flow::default());
        self.recent.clear();
        self.arrange();
    }

    pub fn toggle_pause(&mut self, effects: &mut Effects) {
        self.paused = !self.paused;
        if let Some(id) = self.job {
            effects.push(if self.paused { Effect::Pause(id) } else { Effect::Resume(id, Resume::Replay) });
        }
    }

    pub fn jump_to_now(&mut self, effects: &mut Effects) {
        if let Some(id) = self.job.filter(|_| self.paused || self.replaying.is_some()) {
            effects.push(Effect::Resume(id, Resume::Jump));
        }
        (self.paused, self.following, self.sorting) = (false, true, Sorting::new(SORTS));
        self.arrange();
    }

    pub fn run(&mut self, invocation: Invocation) {
        if let Some(motion) = self.cursor.motion(invocation) {
            let from = self.cursor.index;
            self.cursor.apply(motion, self.len());
            self.leave_marker(self.cursor.index >= from);
            let at_the_end = (self.cursor.index + 1..self.len()).all(|index| self.entry(index).record().is_none());
            self.following = at_the_end && self.sorting.is_default();
        } else if self.sorting.run(invocation.command) {
            self.following = false;
            self.arrange();
        }
    }

    pub fn on_event(&mut self, event: TailEvent, decoders: &Decoders, now: Instant) {
        match event {
            TailEvent::Frame(frame) => self.on_frame(frame, decoders, now),
            TailEvent::Failed(problem) => {
                if self.began.take().is_some() {
                    self.push(Entry::Marker("interrupted: records may be missing here".into()));
                    self.start = TailStart::Last(0);
                }
                (self.job, self.trouble, self.retry_at) = (None, Some(problem), Some(now + RETRY_AFTER));
            }
        }
        self.arrange();
    }

    fn on_frame(&mut self, frame: TailFrame, decoders: &Decoders, now: Instant) {
        let TailFrame { skipped, untested, scanned, .. } = frame;
        let flow = Flow { shown: frame.records.len() as u64, skipped, untested, scanned };
        self.totals = self.totals.plus(flow);
        // The first frame is a backlog, which says nothing about the rate.
        if self.began.is_some() {
            self.recent.push_back((now, flow));
        }
        self.began.get_or_insert(now);
        while self.recent.pop_front_if(|(at, _)| now.saturating_duration_since(*at) >= RATE_WINDOW).is_some() {}

        if untested > 0 {
            self.push(Entry::Marker(format!("{} not tested: matches may be among them", content::grouped(untested))));
        }
        if skipped > 0 {
            self.push(Entry::Marker(format!("{} skipped", content::grouped(skipped))));
        }
        frame.gaps.iter().for_each(|gap| self.push(Entry::Marker(gap.to_string())));
        self.findings.add(frame.gaps, frame.warnings);
        self.replaying = frame.replaying.then_some(frame.behind);
        self.trouble = frame.trouble;
        self.push_records(Hit::all(frame.records), decoders);
    }

    fn push_records(&mut self, records: Vec<Hit>, decoders: &Decoders) {
        self.columns.learn(&self.scope.selection, &records, decoders);
        records.into_iter().for_each(|record| self.push(Entry::Record { row: Row::new(record), matches: true }));
    }

    fn push(&mut self, entry: Entry) {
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
        let in_arrival_order = self.sorting.is_default();
        let is_shown = |place: &usize| match &self.ring[*place] {
            Entry::Record { matches, .. } => *matches,
            Entry::Marker(_) => in_arrival_order,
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
            self.shown.sort_by(|&left, &right| match (self.ring[left].record(), self.ring[right].record()) {
                (Some(left_record), Some(right_record)) => {
                    let arrival = if self.sorting.shown().1 { right.cmp(&left) } else { left.cmp(&right) };
                    self.sorting.compare(left_record, right_record).then(arrival)
                }
                _ => left.cmp(&right),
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
