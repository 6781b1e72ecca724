//! Reads what an index lacks from Kafka, on a few threads, each of which commits segments of its own.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::throttle::SyncThrottle;
use crate::index::store::{IndexError, IndexWriter, Policy, SegmentBuilder};
use crate::model::{Gap, GapReason, RecordRef, Warning};
use crate::payload::Decoder;
use crate::query::MatchResult;
use crate::records::{
    GapCause, OFFSETS_PER_THREAD, ReadPlan, Records, Scanner, Selection, Sink, WindowEnd, total_width,
};

/// For the builders of all threads together.
const MEMORY: usize = 64_000_000;
const MOST_THREADS: usize = 4;
/// The most that a kill loses, and that a search waits to see what was read.
const COMMIT_PERIOD: Duration = Duration::from_secs(2);

/// A log's place in the plan, and its offsets that the index lacks, rising.
pub type MissingRanges = (usize, VecDeque<Range<i64>>);

pub fn offsets_in((_, holes): &MissingRanges) -> u64 {
    total_width(holes.iter().cloned())
}

/// Cuts a log's last hole into equal parts, so that one partition uses every thread.
fn divide((log, mut holes): MissingRanges, parts: usize) -> Vec<MissingRanges> {
    let Some(last) = holes.pop_back() else { return Vec::new() };
    let width = last.end.abs_diff(last.start).div_ceil(parts as u64).max(OFFSETS_PER_THREAD);
    let part = |start: i64| {
        holes.push_back(start..last.end.min(start.saturating_add_unsigned(width)));
        (log, std::mem::take(&mut holes))
    };
    last.clone().step_by(width as usize).map(part).collect()
}

/// Reads the offsets that an index lacks, and commits them as segments.
pub struct SyncReader<'a> {
    pub records: &'a Records,
    pub selection: &'a Selection,
    pub plan: &'a Arc<ReadPlan>,
    pub decoder: &'a Decoder,
    pub policy: &'a Policy,
    pub writer: &'a IndexWriter,
    pub throttle: &'a SyncThrottle,
    pub warn: &'a (dyn Fn(Option<Warning>) + Sync),
    pub after_commit: &'a (dyn Fn() -> Result<(), IndexError> + Sync),
}

/// One thread's records since its last commit.
struct PendingSegment {
    builder: SegmentBuilder,
    memory: usize,
    began: Instant,
    failure: Option<IndexError>,
}

struct LogSink<'a> {
    reader: &'a SyncReader<'a>,
    /// Only this thread takes it. The lock is what lets all its sinks share it.
    batch: &'a Mutex<PendingSegment>,
    log: usize,
    unread: Range<i64>,
    later: VecDeque<Range<i64>>,
    /// Offsets that stay a hole. A segment takes no records of the log after them.
    damaged: Option<(Range<i64>, GapCause)>,
    /// Records since the throttle last heard of any. It and the clock are asked once for each run of records.
    unreported: u64,
}

impl SyncReader<'_> {
    /// Gives what could not be read.
    pub fn run(&self, mut missing: Vec<MissingRanges>) -> Result<Vec<Gap>, IndexError> {
        let total: u64 = missing.iter().map(offsets_in).sum();
        self.throttle.begin(total);
        let most = if self.throttle.is_background() { 1 } else { self.records.tuning.scan_threads.min(MOST_THREADS) };
        let threads = most.min((total / OFFSETS_PER_THREAD) as usize).max(1);
        if missing.len() < threads {
            missing = missing.into_iter().flat_map(|ranges| divide(ranges, threads)).collect();
        }
        let mut shares: Vec<Vec<MissingRanges>> = vec![Vec::new(); threads];
        // The parts of one log stay next to each other, and so go to different threads.
        if missing.windows(2).all(|pair| pair[0].0 != pair[1].0) {
            missing.sort_by_cached_key(|ranges| std::cmp::Reverse(offsets_in(ranges)));
        }
        for (turn, ranges) in missing.into_iter().enumerate() {
            shares[turn % threads].push(ranges);
        }
        std::thread::scope(|scope| {
            let read = |share| scope.spawn(move || self.read(share, threads));
            let running: Vec<_> = shares.into_iter().map(read).collect();
            let joined = running
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            Ok(joined.collect::<Result<Vec<_>, IndexError>>()?.concat())
        })
    }

    fn read(&self, share: Vec<MissingRanges>, threads: usize) -> Result<Vec<Gap>, IndexError> {
        let memory = MEMORY / threads.max(2);
        let selection = self.selection.clone();
        let meter = self.throttle.meter.clone();
        let mut scanner = Scanner::new(self.records.clone(), selection, self.plan.clone(), meter)
            .one_of(threads, self.throttle.rate.clone());
        let batch = Mutex::new(PendingSegment {
            builder: SegmentBuilder::new(self.policy),
            memory,
            began: Instant::now(),
            failure: None,
        });
        let sink = |(log, mut later): MissingRanges| {
            Some(LogSink {
                reader: self,
                batch: &batch,
                log,
                unread: later.pop_front()?,
                later,
                damaged: None,
                unreported: 0,
            })
        };
        let (mut sinks, mut gaps): (Vec<LogSink>, _) = (share.into_iter().filter_map(sink).collect(), Vec::new());
        // A segment takes one run of offsets from each partition, so each further hole is a round with a commit.
        while !sinks.is_empty() {
            let mut endings = scanner.scan(&mut sinks, None).into_iter();
            if let Some(failure) = batch.lock().failure.take() {
                return Err(failure);
            }
            sinks.retain_mut(|sink| endings.next().is_some_and(|ending| sink.go_on(ending, &mut gaps)));
            self.commit(&mut batch.lock())?;
        }
        (self.warn)(scanner.quota_warning());
        Ok(gaps)
    }

    fn commit(&self, batch: &mut PendingSegment) -> Result<(), IndexError> {
        let builder = std::mem::replace(&mut batch.builder, SegmentBuilder::new(self.policy));
        let outcome = self.writer.commit(builder).and_then(|()| (self.after_commit)());
        batch.began = Instant::now();
        outcome.inspect_err(|_| self.throttle.meter.cancel())
    }
}

impl LogSink<'_> {
    fn report(&mut self) {
        self.reader.throttle.added.fetch_add(std::mem::take(&mut self.unreported), Relaxed);
    }

    fn commit(&mut self, batch: &mut PendingSegment) {
        self.report();
        if batch.failure.is_none() {
            batch.failure = self.reader.commit(batch).err();
        }
    }

    /// Says whether there is more to read.
    fn go_on(&mut self, ending: WindowEnd, gaps: &mut Vec<Gap>) -> bool {
        self.report();
        let id = &self.reader.plan.logs[self.log].id;
        if let Some((offsets, cause)) = self.damaged.take() {
            self.unread.start = offsets.end;
            gaps.push(id.gap(Some(offsets), &cause));
            return true;
        }
        let cause = match ending {
            WindowEnd::Finished => {
                self.batch.lock().builder.cover(id.partition, self.unread.clone());
                return self.later.pop_front().map(|next| self.unread = next).is_some();
            }
            WindowEnd::Expired { start } => {
                self.unread.start = start.min(self.unread.end);
                return true;
            }
            WindowEnd::Declined => {
                GapCause::new(GapReason::Cancelled, "the sync was stopped; the next goes on from here")
            }
            WindowEnd::Failed(cause) => cause,
        };
        let unread = [self.unread.clone()].into_iter().chain(self.later.drain(..));
        gaps.extend(unread.filter(|hole| !hole.is_empty()).map(|hole| id.gap(Some(hole), &cause)));
        false
    }
}

impl Sink for LogSink<'_> {
    fn wants(&self) -> (usize, Range<i64>) {
        (self.log, self.unread.clone())
    }

    fn lose(&mut self, offsets: Range<i64>, cause: &GapCause) -> ControlFlow<()> {
        self.damaged = Some((offsets, cause.clone()));
        ControlFlow::Break(())
    }

    fn offer(&mut self, record: &RecordRef, _: MatchResult) -> ControlFlow<()> {
        let SyncReader { throttle, decoder, .. } = self.reader;
        if self.unreported == 0 && !throttle.admit() {
            return ControlFlow::Break(());
        }
        let mut batch = self.batch.lock();
        batch.builder.add(self.unread.start, record, decoder);
        self.unread.start = record.offset + 1;
        self.unreported += 1;
        if batch.builder.memory() >= batch.memory {
            self.commit(&mut batch);
        }
        ControlFlow::Continue(())
    }

    fn flush(&mut self, _: Vec<u8>) {
        self.report();
        let mut batch = self.batch.lock();
        if batch.began.elapsed() >= COMMIT_PERIOD {
            self.commit(&mut batch);
        }
    }
}
