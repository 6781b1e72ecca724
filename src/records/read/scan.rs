//! Ranges of offsets read from Kafka and tested, on one thread or several.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::Mutex;

use super::filter::RecordFilter;
use super::job::ReadMeter;
use super::merged_read;
use super::plan::{GapCause, PlannedLog, ReadPlan};
use super::rate::RateLimit;
use super::route::ScanRoute;
use super::scan_plan::{FixedOffsets, ScanCursor, ScanPlan};
use super::window::{Sink, Window, WindowEnd, WindowSource};
use super::worker::{Prepare, ScanTask, SharedScan, TaskQueue, Worker};
use crate::config::Isolation;
use crate::kafka::fetch::{MOST_BYTES_IN_FLIGHT, RangeReader, ReadLimits};
use crate::kafka::{KafkaError, OffsetSpec, PartitionRef};
use crate::model::{GapReason, Problem, RecordRef, Warning, WarningKind};
use crate::query::{FieldReport, MatchResult};
use crate::records::{IndexUse, Order, ReadSummary, Records, Selection};

/// A further thread pays off from about this many offsets.
pub const OFFSETS_PER_THREAD: u64 = 10_000;
/// One hit of an index costs a whole batch, which takes about as long as this many offsets of a scan.
const OFFSETS_PER_RANGE: u64 = 200;
/// How far a scan plan is asked ahead, over all logs. It bounds the memory that routes take.
const MAX_STEPS: usize = 200_000;
const MIN_STEPS_PER_LOG: usize = 64;

/// Reads ranges of offsets from Kafka and tests their records.
pub struct Scanner {
    records: Records,
    selection: Selection,
    plan: Arc<ReadPlan>,
    meter: Arc<ReadMeter>,
    isolation: Isolation,
    rate: Option<Arc<RateLimit>>,
    max_threads: usize,
    bytes_in_flight: usize,
    scan_plan: Option<Arc<dyn ScanPlan>>,
    scan_cursors: Vec<Box<dyn ScanCursor>>,
    workers: Vec<Worker>,
    /// Made for the first fetch.
    reader: Option<RangeReader>,
    scanned: u64,
    /// Whether the work on a batch's tested records waits for that on the earlier ones of its log.
    pub(in crate::records) prepares_in_order: bool,
}

impl Scanner {
    pub fn new(records: Records, selection: Selection, plan: Arc<ReadPlan>, meter: Arc<ReadMeter>) -> Self {
        let rate = selection.max_rate.map(|cap| Arc::new(RateLimit::new(cap)));
        Self {
            isolation: records.client_settings.isolation,
            max_threads: records.tuning.scan_threads,
            bytes_in_flight: MOST_BYTES_IN_FLIGHT,
            records,
            selection,
            plan,
            meter,
            rate,
            scan_plan: None,
            scan_cursors: Vec::new(),
            workers: Vec::new(),
            reader: None,
            scanned: 0,
            prepares_in_order: false,
        }
    }

    /// For one of several scanners that make up a read. Each has one thread, and they share the limits.
    pub fn one_of(mut self, scanners: usize, rate: Option<Arc<RateLimit>>) -> Self {
        (self.max_threads, self.rate) = (1, rate);
        self.bytes_in_flight /= 2 * scanners;
        self
    }

    /// Another of the same selection, with no scan plan, that also sees what open transactions hold back.
    pub(in crate::records) fn uncommitted(&self) -> Self {
        let mut scanner =
            Self::new(self.records.clone(), self.selection.clone(), self.plan.clone(), self.meter.clone());
        scanner.isolation = Isolation::Uncommitted;
        scanner
    }

    /// For the scans from now on.
    pub fn follow(&mut self, scan_plan: Arc<dyn ScanPlan>) {
        self.scan_cursors.clear();
        self.scan_plan = Some(scan_plan);
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn plan(&self) -> Arc<ReadPlan> {
        self.plan.clone()
    }

    pub fn meter(&self) -> Arc<ReadMeter> {
        self.meter.clone()
    }

    /// One ending for each sink, in their order. No two sinks may want the same log.
    pub fn scan<S: Sink>(&mut self, sinks: &mut [S], deadline: Option<Instant>) -> Vec<WindowEnd> {
        self.scan_preparing(sinks, deadline, None)
    }

    pub(in crate::records) fn scan_preparing<S: Sink>(
        &mut self,
        sinks: &mut [S],
        deadline: Option<Instant>,
        prepare: Option<Prepare>,
    ) -> Vec<WindowEnd> {
        let mut tasks: Vec<ScanTask<S>> =
            sinks.iter_mut().map(|sink| ScanTask { route: ScanRoute::new(sink.wants()), sink, ending: None }).collect();
        loop {
            self.plan_routes(tasks.iter_mut().filter(|task| task.ending.is_none()).collect());
            if self.halt(deadline).is_none() {
                self.read(&mut tasks, deadline, prepare);
            }
            let halt = self.halt(deadline);
            for task in tasks.iter_mut() {
                let error = self.reader.as_mut().and_then(|reader| reader.close(task.sink.wants().0));
                let stopped = || Some(WindowEnd::Failed(reason_for(halt.clone()?, error)));
                let finished = task.route.is_finished().then_some(WindowEnd::Finished);
                task.ending = task.ending.take().or(finished).or_else(stopped);
            }
            if tasks.iter().all(|task| task.ending.is_some()) {
                break;
            }
        }
        self.meter.set_waiting(None);
        self.scanned += tasks.iter().map(|task| task.route.scanned).sum::<u64>();
        tasks.into_iter().filter_map(|task| task.ending).collect()
    }

    fn halt(&self, deadline: Option<Instant>) -> Option<GapCause> {
        if self.meter.is_cancelled() {
            return Some(GapCause::cancelled());
        }
        deadline.filter(|&deadline| Instant::now() >= deadline).map(|_| merged_read::out_of_time(&self.records.tuning))
    }

    fn threads_for(&self, offsets: u64) -> usize {
        let most = if self.rate.is_some() { 1 } else { self.max_threads };
        most.min((offsets / OFFSETS_PER_THREAD).try_into().unwrap_or(usize::MAX)).max(1)
    }

    fn plan_routes<S: Sink>(&mut self, mut tasks: Vec<&mut ScanTask<S>>) {
        let steps = (MAX_STEPS / tasks.len().max(1)).max(MIN_STEPS_PER_LOG);
        let meter = &*self.meter;
        let extend = |task: &mut ScanTask<S>, scan_cursor: Option<&mut dyn ScanCursor>| {
            let before = task.route.position();
            task.ending = task.route.extend(scan_cursor, task.sink, steps).is_break().then_some(WindowEnd::Declined);
            meter.done.fetch_add(task.route.position().abs_diff(before), Relaxed);
        };
        let Some(scan_plan) = &self.scan_plan else { return tasks.into_iter().for_each(|task| extend(task, None)) };
        let threads = self.threads_for(total_width(tasks.iter().map(|task| task.sink.wants().1)));
        self.scan_cursors.resize_with(threads.max(self.scan_cursors.len()), || scan_plan.clone().scan_cursor());
        let each = tasks.len().div_ceil(threads).max(1);
        in_parallel(tasks.chunks_mut(each).zip(&mut self.scan_cursors), |(tasks, scan_cursor)| {
            tasks.iter_mut().for_each(|task| extend(task, Some(&mut **scan_cursor)));
        });
    }

    fn read<S: Sink>(&mut self, tasks: &mut [ScanTask<S>], deadline: Option<Instant>, prepare: Option<Prepare>) {
        let open = tasks.iter_mut().filter(|task| task.ending.is_none() && !task.route.is_finished());
        let tasks: HashMap<usize, TaskQueue<S>> = open
            .map(|task| {
                let log = task.sink.wants().0;
                (log, TaskQueue::new(&self.plan.logs[log], task))
            })
            .collect();
        let ranges = || tasks.values().flat_map(|queue| queue.wanted.all()).cloned();
        let threads = self.threads_for(total_width(ranges()).max(ranges().count() as u64 * OFFSETS_PER_RANGE));
        if tasks.is_empty() {
            return;
        }
        while self.workers.len() < threads {
            self.workers.push(Worker::new(RecordFilter::new(&self.records, &self.selection, &self.plan.topics)));
        }
        let bytes_per_second = self.rate.as_ref().map_or(usize::MAX, |rate| rate.bytes_per_second());
        let limits = ReadLimits {
            isolation: self.isolation,
            bytes_in_flight: bytes_per_second.min(self.bytes_in_flight),
            threads: self.max_threads,
            ..self.records.read_limits()
        };
        let reader = self.reader.get_or_insert_with(|| self.records.range_reader(&self.plan, limits));
        let mut logs: Vec<usize> = tasks.keys().copied().collect();
        logs.sort_unstable();
        logs.into_iter().for_each(|log| reader.open(log, tasks[&log].wanted.clone()));
        let shared = SharedScan {
            tasks,
            reader: Mutex::new((reader, Default::default())),
            declined: Mutex::default(),
            has_panicked: false.into(),
            meter: &self.meter,
            rate: self.rate.as_deref(),
            deadline,
            prepare,
            prepares_in_order: self.prepares_in_order,
        };
        in_parallel(self.workers.iter_mut().take(threads), |worker| worker.run(&shared));
    }

    /// What `look` makes of the first record in each range, whether it matches or not. No two may be of one log.
    pub fn firsts<T: Send>(
        &mut self,
        ranges: Vec<(usize, Range<i64>)>,
        look: impl Fn(&RecordRef) -> T + Sync,
    ) -> Vec<Result<Option<T>, GapCause>> {
        self.find(ranges, None, |record, _| Some(look(record)))
    }

    /// The first thing that `look` makes of a record in each range.
    pub(in crate::records) fn find<T: Send>(
        &mut self,
        ranges: Vec<(usize, Range<i64>)>,
        deadline: Option<Instant>,
        look: impl Fn(&RecordRef, MatchResult) -> Option<T> + Sync,
    ) -> Vec<Result<Option<T>, GapCause>> {
        let search = |wanted| FirstRecord { wanted, look: &look, found: Ok(None) };
        let mut searches: Vec<FirstRecord<T>> = ranges.into_iter().map(search).collect();
        let endings = self.scan(&mut searches, deadline);
        let found = |(search, ending): (FirstRecord<T>, WindowEnd)| match ending {
            WindowEnd::Finished | WindowEnd::Declined => search.found,
            WindowEnd::Expired { .. } => Err(GapCause::expired()),
            WindowEnd::Failed(cause) => Err(cause),
        };
        searches.into_iter().zip(endings).map(found).collect()
    }

    /// Whether Kafka is sure to have no record at one of these offsets, which are by the log's place in the plan.
    pub fn lacks_any(&self, offsets: BTreeMap<usize, BTreeSet<i64>>) -> bool {
        let count = |(&log, offsets): (&usize, &BTreeSet<i64>)| {
            Some(MissingCount { wanted: (log, *offsets.first()?..offsets.last()? + 1), missing: offsets.len() })
        };
        let mut counts: Vec<MissingCount> = offsets.iter().filter_map(count).collect();
        let mut scanner = Self::new(self.records.clone(), Selection::default(), self.plan.clone(), Arc::default());
        scanner.follow(Arc::new(FixedOffsets(offsets)));
        let endings = scanner.scan(&mut counts, Some(Instant::now() + self.records.tuning.consume_timeout));
        counts.iter().zip(endings).any(|(count, ending)| ending == WindowEnd::Finished && count.missing > 0)
    }

    /// In each log, the boundary from which a read in this order begins at this time.
    pub fn boundaries_at(&self, millis: i64, order: Order) -> Vec<Result<i64, GapCause>> {
        let Self { records, plan, selection, .. } = self;
        let first_after = if order == Order::Newest { millis.saturating_add(1) } else { millis };
        if let Some(scan_plan) = self.scan_plan.as_ref().filter(|_| selection.index == IndexUse::Offline) {
            return (0..plan.logs.len())
                .map(|log| Ok(scan_plan.offset_since(log, first_after).unwrap_or(i64::MAX)))
                .collect();
        }
        let partitions: Vec<PartitionRef> = plan.logs.iter().map(PlannedLog::partition_ref).collect();
        let answers = records.runtime.block_on(records.client.log_offsets(&partitions, OffsetSpec::Time(first_after)));
        answers.into_iter().map(|answer| answer.map_err(GapCause::from)).collect()
    }

    /// Adds what was scanned, what the scan plan covered, and the fields that no record had.
    pub fn conclude(&self, summary: &mut ReadSummary) {
        let mut report = FieldReport::default();
        self.workers.iter().filter_map(|worker| worker.filter.fields()).for_each(|fields| report.merge(fields));
        summary.scanned = self.scanned;
        summary.interpretation = self.selection.interpretation();
        summary.warnings.extend(self.selection.doubts());
        self.scan_plan.iter().for_each(|scan_plan| scan_plan.conclude(summary, &mut report));
        summary.warnings.extend(self.records.suspect_rules(&self.selection, &self.plan.topics));
        summary.warnings.extend(self.selection.query.iter().flat_map(|query| query.unknown_fields(&report)));
        let found_nothing = self.selection.query.as_ref().filter(|_| summary.records == 0);
        summary.warnings.extend(found_nothing.into_iter().flat_map(|query| query.hints(&report)));
        summary.warnings.extend(self.quota_warning());
    }

    pub fn quota_warning(&self) -> Option<Warning> {
        let broker = self.reader.as_ref()?.throttled_by()?;
        Some(Warning::new(WarningKind::Quota, Problem::from(KafkaError::Throttled(broker)).to_string()))
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        if self.reader.take().is_some() {
            self.records.close_idle_connections(self.plan.topics.len());
        }
    }
}

impl WindowSource for Scanner {
    fn fill(&mut self, windows: &mut [Window], deadline: Option<Instant>) -> Vec<WindowEnd> {
        self.scan(windows, deadline)
    }

    fn unindexed(&self, log: usize, offsets: Range<i64>) -> u64 {
        self.scan_plan
            .as_ref()
            .map_or(total_width([offsets.clone()].into_iter()), |scan_plan| scan_plan.unindexed(log, offsets))
    }
}

/// A page that ran out of time says what it was waiting for.
fn reason_for(halt: GapCause, error: Option<KafkaError>) -> GapCause {
    let cause = error.filter(|_| halt.reason == GapReason::Timeout).map(GapCause::from);
    cause.filter(|cause| cause.reason.is_resumable()).unwrap_or(halt)
}

pub fn total_width(ranges: impl Iterator<Item = Range<i64>>) -> u64 {
    ranges.filter(|range| !range.is_empty()).fold(0, |sum, range| sum.saturating_add(range.end.abs_diff(range.start)))
}

/// The first item is worked on by this thread, and each other by one of its own.
pub fn in_parallel<T: Send>(mut items: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        let own = items.next();
        let work = &work;
        items.for_each(|item| drop(scope.spawn(move || work(item))));
        own.into_iter().for_each(work);
    });
}

struct FirstRecord<'a, T> {
    wanted: (usize, Range<i64>),
    look: &'a (dyn Fn(&RecordRef, MatchResult) -> Option<T> + Sync),
    found: Result<Option<T>, GapCause>,
}

impl<T: Send> Sink for FirstRecord<'_, T> {
    fn wants(&self) -> (usize, Range<i64>) {
        self.wanted.clone()
    }

    fn offer(&mut self, record: &RecordRef, verdict: MatchResult) -> ControlFlow<()> {
        self.found = Ok((self.look)(record, verdict));
        if matches!(self.found, Ok(None)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn lose(&mut self, _: Range<i64>, cause: &GapCause) -> ControlFlow<()> {
        self.found = Err(cause.clone());
        ControlFlow::Break(())
    }
}

struct MissingCount {
    wanted: (usize, Range<i64>),
    missing: usize,
}

impl Sink for MissingCount {
    fn wants(&self) -> (usize, Range<i64>) {
        self.wanted.clone()
    }

    fn offer(&mut self, _: &RecordRef, _: MatchResult) -> ControlFlow<()> {
        self.missing -= 1;
        ControlFlow::Continue(())
    }

    fn lose(&mut self, _: Range<i64>, _: &GapCause) -> ControlFlow<()> {
        ControlFlow::Break(())
    }
}
