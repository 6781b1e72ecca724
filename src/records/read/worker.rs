//! One thread of a scan. It decompresses and tests batches beside the others, then waits its turn at the log's sink.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::filter::RecordFilter;
use super::job::ReadMeter;
use super::plan::{GapCause, PlannedLog};
use super::rate::RateLimit;
use super::route::ScanRoute;
use super::window::{Sink, WindowEnd};
use crate::kafka::batch::{Batch, BatchError, Decompressor, StoredRecord};
use crate::kafka::fetch::{Delivery, OffsetRanges, RangeReader, ReadError, VerifiedBatch};
use crate::model::{Record, RecordRef};
use crate::query::MatchResult;

/// The longest wait before a cancel or a deadline is noticed.
const POLL: Duration = Duration::from_millis(10);
/// How much is tested before the sink hears of it, which bounds what a thread holds.
const STEP_BYTES: usize = 1_000_000;

/// A record with its verdict, as everything else may see it: masked, if rules apply.
pub struct TestedRecord<'a> {
    log: &'a PlannedLog,
    stored: &'a StoredRecord<'a>,
    masked: Option<Box<Record>>,
    pub verdict: MatchResult,
}

impl TestedRecord<'_> {
    #[inline]
    pub fn view(&self) -> RecordRef<'_> {
        match &self.masked {
            Some(masked) => RecordRef { producer: self.stored.producer, ..masked.view() },
            None => self.stored.view(&self.log.id.topic, self.log.id.partition),
        }
    }
}

/// Work on tested records that needs no order, and so uses every thread. It is given the place of their topic in the
/// plan, and what it returns goes to [`Sink::flush`].
pub type Prepare<'a> = &'a (dyn Fn(usize, &mut [TestedRecord]) -> Vec<u8> + Sync);

/// One sink's part in a scan.
pub struct ScanTask<'a, S> {
    pub sink: &'a mut S,
    pub route: ScanRoute,
    pub ending: Option<WindowEnd>,
}

/// A task while its offsets are read. Deliveries are numbered, and reach the sink in that order.
pub struct TaskQueue<'a, 'b, S> {
    pub log: &'a PlannedLog,
    pub wanted: OffsetRanges,
    /// With the number of the delivery whose turn it is.
    state: Mutex<(&'a mut ScanTask<'b, S>, u64)>,
    changed: Condvar,
}

impl<'a, 'b, S> TaskQueue<'a, 'b, S> {
    pub fn new(log: &'a PlannedLog, task: &'a mut ScanTask<'b, S>) -> Self {
        Self { log, wanted: task.route.wanted(), state: Mutex::new((task, 0)), changed: Condvar::new() }
    }
}

/// What the threads share while they read.
pub struct SharedScan<'a, 'b, S> {
    /// By the log's place in the plan.
    pub tasks: HashMap<usize, TaskQueue<'a, 'b, S>>,
    /// With the number of each log's next delivery.
    pub reader: Mutex<(&'a mut RangeReader, HashMap<usize, u64>)>,
    /// Logs whose sinks have had enough. Another thread may be holding the reader while it waits.
    pub declined: Mutex<Vec<usize>>,
    pub has_panicked: AtomicBool,
    pub meter: &'a ReadMeter,
    pub rate: Option<&'a RateLimit>,
    pub deadline: Option<Instant>,
    pub prepare: Option<Prepare<'a>>,
    pub prepares_in_order: bool,
}

impl<S: Sink> SharedScan<'_, '_, S> {
    fn must_stop(&self) -> bool {
        self.meter.is_cancelled()
            || self.has_panicked.load(Relaxed)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn next(&self) -> Option<(usize, u64, Delivery)> {
        let mut guard = self.reader.lock();
        let (reader, numbers) = &mut *guard;
        loop {
            self.declined.lock().drain(..).for_each(|log| drop(reader.close(log)));
            if reader.is_idle() || self.must_stop() {
                return None;
            }
            let delivery = reader.next(POLL);
            self.meter.set_waiting(reader.waiting());
            if let Some((log, delivery)) = delivery {
                let number = numbers.entry(log).or_default();
                *number += 1;
                return Some((log, *number - 1, delivery));
            }
        }
    }

    /// Says whether to go on.
    fn keep_to_rate(&self, log: &PlannedLog, records: &[StoredRecord]) -> bool {
        let Some(rate) = self.rate else { return true };
        let size = |record: &StoredRecord| record.view(&log.id.topic, log.id.partition).size();
        let due = rate.spend(records.len(), || records.iter().map(size).sum());
        while let Some(left) = due.checked_duration_since(Instant::now()) {
            if self.must_stop() {
                return false;
            }
            std::thread::sleep(left.min(POLL));
        }
        true
    }
}

/// One delivery's place in its log's order. Dropping it lets the next one through.
struct Turn<'r, 'a, 'b, S> {
    shared: &'r SharedScan<'a, 'b, S>,
    queue: &'r TaskQueue<'a, 'b, S>,
    log: usize,
    number: u64,
}

impl<'r, 'a, 'b, S> Turn<'r, 'a, 'b, S> {
    fn wait(&self) -> MutexGuard<'r, (&'a mut ScanTask<'b, S>, u64)> {
        let mut state = self.queue.state.lock();
        self.queue.changed.wait_while(&mut state, |(_, turn)| *turn != self.number);
        state
    }

    /// Breaks once the task has ended.
    fn take(&self, act: impl FnOnce(&mut ScanTask<'b, S>) -> ControlFlow<()>) -> ControlFlow<()> {
        let task = &mut *self.wait().0;
        if task.ending.is_none() && !self.shared.has_panicked.load(Relaxed) {
            let before = task.route.position();
            if act(task).is_continue() {
                self.shared.meter.done.fetch_add(task.route.position().abs_diff(before), Relaxed);
                return ControlFlow::Continue(());
            }
            task.ending.get_or_insert(WindowEnd::Declined);
            self.shared.declined.lock().push(self.log);
        }
        ControlFlow::Break(())
    }
}

impl<S: Sink> Turn<'_, '_, '_, S> {
    fn lose(&self, offsets: Range<i64>, error: BatchError) -> ControlFlow<()> {
        let cause = GapCause::damaged(error);
        let mut lost = self.queue.wanted.within(offsets);
        self.take(|task| lost.try_for_each(|offsets| task.route.lose(offsets, &cause, task.sink)))
    }
}

impl<S> Drop for Turn<'_, '_, '_, S> {
    fn drop(&mut self) {
        self.shared.has_panicked.fetch_or(std::thread::panicking(), Relaxed);
        self.wait().1 += 1;
        self.queue.changed.notify_all();
    }
}

/// One thread of a scan.
pub struct Worker {
    pub filter: RecordFilter,
    decompressor: Decompressor,
}

impl Worker {
    pub fn new(filter: RecordFilter) -> Self {
        Self { filter, decompressor: Decompressor::default() }
    }

    /// Until every log has ended, or the round must stop.
    pub fn run<S: Sink>(&mut self, shared: &SharedScan<S>) {
        while let Some((log, number, delivery)) = shared.next() {
            let turn = Turn { shared, queue: &shared.tasks[&log], log, number };
            let _ = match delivery {
                Delivery::Batches(offsets, batches) => self.read(&turn, offsets, &batches),
                Delivery::Damaged(offsets, error) => turn.lose(offsets, error),
                Delivery::End(Ok(())) => turn.take(|task| task.route.pass(i64::MAX, task.sink)),
                Delivery::End(Err(error)) => turn.take(|task| {
                    task.ending = Some(match error {
                        ReadError::Expired { start } => WindowEnd::Expired { start },
                        ReadError::Failed(kafka_error) => WindowEnd::Failed(kafka_error.into()),
                    });
                    ControlFlow::Continue(())
                }),
            };
        }
    }

    fn read<S: Sink>(&mut self, turn: &Turn<S>, offsets: Range<i64>, mut batches: &[VerifiedBatch]) -> ControlFlow<()> {
        let clip = |range: &Range<i64>| range.start.max(offsets.start)..range.end.min(offsets.end);
        loop {
            self.decompressor.clear();
            let mut bodies = Vec::new();
            while self.decompressor.used() < STEP_BYTES
                && let Some(verified) = batches.split_off_first()
            {
                let inflated = verified.batch().and_then(|batch| Ok((batch, self.decompressor.decompress(batch)?)));
                bodies.push((clip(&verified.offsets), inflated));
            }
            let mut records = Vec::new();
            for (offsets, inflated) in bodies {
                let body = inflated.map(|(batch, body)| (batch, self.decompressor.bytes(&body)));
                let parsed = body.and_then(|body| parse(body, offsets.clone(), &turn.queue.wanted, &mut records));
                if let Err(error) = parsed {
                    offer(turn, &mut self.filter, &std::mem::take(&mut records), offsets.start)?;
                    turn.lose(offsets, error)?;
                }
            }
            let reached = batches.first().map_or(offsets.end, |next| next.offsets.start);
            offer(turn, &mut self.filter, &records, reached)?;
            if batches.is_empty() {
                return ControlFlow::Continue(());
            }
        }
    }
}

/// Appends the batch's wanted records at these offsets.
fn parse<'a>(
    (batch, body): (Batch<'a>, &'a [u8]),
    offsets: Range<i64>,
    wanted: &OffsetRanges,
    records: &mut Vec<StoredRecord<'a>>,
) -> Result<(), BatchError> {
    let before = records.len();
    batch.records(body, records)?;
    let mut ranges = wanted.within(offsets).peekable();
    let is_unwanted = |record: &mut StoredRecord| {
        while ranges.next_if(|range| range.end <= record.offset).is_some() {}
        ranges.peek().is_none_or(|range| record.offset < range.start)
    };
    records.extract_if(before.., is_unwanted).for_each(drop);
    Ok(())
}

/// Tests the records and hands them to the sink. No other wanted record lies below `reached`.
fn offer<S: Sink>(
    turn: &Turn<S>,
    filter: &mut RecordFilter,
    mut records: &[StoredRecord],
    reached: i64,
) -> ControlFlow<()> {
    let shared = turn.shared;
    let log = turn.queue.log;
    let (topic, partition): (&Arc<str>, _) = (&log.id.topic, log.id.partition);
    let step = shared.rate.map_or(usize::MAX, RateLimit::records_per_step);
    loop {
        let (now, later) = records.split_at(step.min(records.len()));
        if !shared.keep_to_rate(log, now) {
            // A capped read has one thread, so no later delivery is under way.
            return ControlFlow::Break(());
        }
        let test = |stored| {
            let (masked, verdict) = filter.test(log.topic, &StoredRecord::view(stored, topic, partition));
            TestedRecord { log, stored, masked, verdict }
        };
        let mut tested: Vec<TestedRecord> = now.iter().map(test).collect();
        // The turn lasts until it is dropped. A log that has ended takes no more records, which would follow a hole.
        if shared.prepares_in_order && turn.wait().0.ending.is_some() {
            return ControlFlow::Break(());
        }
        let prepared = shared.prepare.map(|prepare| prepare(log.topic, &mut tested)).unwrap_or_default();
        turn.take(|task| {
            tested.iter().try_for_each(|record| task.route.offer(&record.view(), record.verdict, task.sink))?;
            task.route.pass(later.first().map_or(reached, |next| next.offset), task.sink)?;
            task.sink.flush(prepared);
            ControlFlow::Continue(())
        })?;
        if later.is_empty() {
            return ControlFlow::Continue(());
        }
        records = later;
    }
}
