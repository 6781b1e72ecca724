//! Ranges of offsets read from Kafka and tested, on one thread or several.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::fetch::{Crew, Fetch, Outcome};
use super::filter::Filter;
use super::guide::Guide;
use super::job::Meter;
use super::plan::{Log, Obstacle, Plan};
use super::window::{Ending, Sink, Source, Window};
use super::{IndexUse, Order, Records, Selection, Summary, walk};
use crate::kafka::{At, Fault, Lease, PartitionRef};
use crate::model::{GapReason, Problem, RecordRef};
use crate::query::{FieldReport, Verdict};
use crate::text;

/// A further thread, with a reader of its own to connect, pays off from about this many offsets.
pub const OFFSETS_PER_THREAD: u64 = 25_000;
/// Partitions that one reader fetches at a time. It bounds what sinks and fetches hold.
pub const MOST_FETCHING: usize = 256;
/// The longest wait before a cancel or a deadline is noticed.
const POLL: Duration = Duration::from_millis(10);
/// How long the brokers get to say why a read failed.
const DIAGNOSIS: Duration = Duration::from_secs(1);

pub struct Scanner {
    shared: Shared,
    workers: Vec<Worker>,
    guide: Option<Arc<dyn Guide>>,
    most_threads: usize,
}

struct Shared {
    records: Records,
    selection: Selection,
    plan: Arc<Plan>,
    meter: Arc<Meter>,
}

struct Worker {
    lease: Option<Lease>,
    filter: Filter,
    crew: Crew,
}

impl Scanner {
    pub fn new(records: Records, selection: Selection, plan: Arc<Plan>, meter: Arc<Meter>) -> Self {
        let most_threads = records.tuning.scan_threads;
        Self { shared: Shared { records, selection, plan, meter }, workers: Vec::new(), guide: None, most_threads }
    }

    pub fn on_one_thread(self) -> Self {
        Self { most_threads: 1, ..self }
    }

    /// For the scans from now on.
    pub fn follow(&mut self, guide: Arc<dyn Guide>) {
        self.workers.iter_mut().for_each(|worker| worker.crew.pilot = Some(guide.clone().pilot()));
        self.guide = Some(guide);
    }

    pub fn selection(&self) -> &Selection {
        &self.shared.selection
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.shared.plan.clone()
    }

    pub fn meter(&self) -> Arc<Meter> {
        self.shared.meter.clone()
    }

    /// One ending for each sink, in their order. No two sinks may want the same log.
    pub fn scan<S: Sink>(&mut self, sinks: &mut [S], deadline: Option<Instant>) -> Vec<Ending> {
        let shared = &self.shared;
        let widths: Vec<u64> =
            sinks.iter().map(|sink| sink.wants().1).map(|range| range.end.abs_diff(range.start)).collect();
        let worthwhile = widths.iter().fold(0, |sum: u64, &width| sum.saturating_add(width)) / OFFSETS_PER_THREAD;
        let threads = self.most_threads.min(sinks.len()).min(worthwhile.try_into().unwrap_or(usize::MAX)).max(1);
        while self.workers.len() < threads {
            let filter = Filter::new(&shared.records, &shared.selection, &shared.plan.topics);
            let crew = Crew { pilot: self.guide.clone().map(Guide::pilot), scanned: 0 };
            self.workers.push(Worker { lease: None, filter, crew });
        }

        // Widest first, each to the thread with the least so far.
        let mut shares: Vec<(u64, Vec<(usize, &mut S)>)> = (0..threads).map(|_| (0, Vec::new())).collect();
        let mut by_width: Vec<(usize, &mut S)> = sinks.iter_mut().enumerate().collect();
        by_width.sort_by_key(|&(index, _)| std::cmp::Reverse(widths[index]));
        for (index, sink) in by_width {
            if let Some((load, share)) = shares.iter_mut().min_by_key(|(load, _)| *load) {
                *load = load.saturating_add(widths[index]);
                share.push((index, sink));
            }
        }
        let mut outcomes: Vec<(usize, Outcome)> = std::thread::scope(|scope| {
            let mut work = self
                .workers
                .iter_mut()
                .zip(shares)
                .map(|(worker, (_, share))| move || worker.drain(shared, share, deadline));
            let own = work.next();
            let others: Vec<_> = work.map(|work| scope.spawn(work)).collect();
            let mut outcomes = own.map(|own| own()).unwrap_or_default();
            for other in others {
                outcomes.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            outcomes
        });
        outcomes.sort_by_key(|&(index, _)| index);
        let logs = sinks.iter().map(|sink| &shared.plan.logs[sink.wants().0]);
        shared.explain(logs.zip(outcomes.into_iter().map(|(_, outcome)| outcome)).collect())
    }

    /// What `look` makes of the first record in each range, whether it matches or not. No two may be of one log.
    pub fn firsts<T: Send>(
        &mut self,
        ranges: Vec<(usize, Range<i64>)>,
        look: impl Fn(&RecordRef) -> T + Sync,
    ) -> Vec<Result<Option<T>, Obstacle>> {
        struct First<'a, T>((usize, Range<i64>), &'a (dyn Fn(&RecordRef) -> T + Sync), Option<T>);
        impl<T: Send> Sink for First<'_, T> {
            fn wants(&self) -> (usize, Range<i64>) {
                self.0.clone()
            }

            fn offer(&mut self, record: &RecordRef, _: Verdict) -> ControlFlow<()> {
                self.2 = Some(self.1(record));
                ControlFlow::Break(())
            }
        }
        let mut firsts: Vec<First<T>> = ranges.into_iter().map(|range| First(range, &look, None)).collect();
        let endings = self.scan(&mut firsts, None);
        let found = |(first, ending): (First<T>, Ending)| match ending {
            Ending::Finished | Ending::Declined => Ok(first.2),
            Ending::Expired { .. } => Err(Obstacle::expired()),
            Ending::Failed(obstacle) => Err(obstacle),
        };
        firsts.into_iter().zip(endings).map(found).collect()
    }

    /// In each log, the boundary from which a read in this order begins at this time.
    pub fn boundaries_at(&self, millis: i64, order: Order) -> Vec<Result<i64, Obstacle>> {
        let Shared { records, plan, selection, .. } = &self.shared;
        let first_after = if order == Order::Newest { millis.saturating_add(1) } else { millis };
        if let Some(guide) = self.guide.as_ref().filter(|_| selection.index == IndexUse::Offline) {
            return (0..plan.logs.len())
                .map(|log| Ok(guide.offset_since(log, first_after).unwrap_or(i64::MAX)))
                .collect();
        }
        let partitions: Vec<PartitionRef> = plan.logs.iter().map(Log::partition_ref).collect();
        let answers = records.runtime.block_on(records.admin.log_offsets(&partitions, At::Time(first_after)));
        answers.into_iter().map(|answer| answer.map_err(Obstacle::from)).collect()
    }

    /// Adds what was scanned, what the guide covered, and the fields that no record had.
    pub fn conclude(&self, summary: &mut Summary) {
        let mut report = FieldReport::default();
        self.workers.iter().filter_map(|worker| worker.filter.fields()).for_each(|fields| report.merge(fields));
        summary.scanned = self.workers.iter().map(|worker| worker.crew.scanned).sum();
        self.guide.iter().for_each(|guide| guide.conclude(summary, &mut report));
        summary.warnings.extend(self.shared.selection.query.iter().flat_map(|query| query.unknown_fields(&report)));
        summary.warnings.extend(self.shared.records.suspect_rules(&self.shared.selection, &self.shared.plan.topics));
    }
}

impl Source for Scanner {
    fn fill(&mut self, windows: &mut [Window], deadline: Option<Instant>) -> Vec<Ending> {
        self.scan(windows, deadline)
    }
}

impl Worker {
    fn drain<S: Sink>(
        &mut self,
        shared: &Shared,
        mut sinks: Vec<(usize, &mut S)>,
        deadline: Option<Instant>,
    ) -> Vec<(usize, Outcome)> {
        let mut outcomes = Vec::new();
        let mut unstarted = 0..sinks.len();
        let mut fetching: HashMap<(usize, i32), Fetch, foldhash::fast::RandomState> = HashMap::default();
        let mut ended = Vec::new();
        let mut last_heard = Instant::now();
        loop {
            while let Some(sink) = (fetching.len() < MOST_FETCHING).then(|| unstarted.next()).flatten() {
                match self.begin(shared, sink, sinks[sink].1, deadline) {
                    Ok((key, fetch)) => drop(fetching.insert(key, fetch)),
                    Err(outcome) => outcomes.push((sinks[sink].0, outcome)),
                }
                last_heard = Instant::now();
            }
            let Some(lease) = self.lease.as_mut().filter(|_| !fetching.is_empty()) else { break };

            if let Some(obstacle) = shared.halt(deadline).or_else(|| shared.silence(last_heard)) {
                ended.extend(fetching.drain().map(|(key, fetch)| (key, fetch.sink, stopped_by(&obstacle))));
            } else {
                let mut advanced = 0;
                let heard = lease.poll(POLL, |topic, partition, event| {
                    let Some(fetch) = fetching.get_mut(&(topic, partition)) else { return };
                    let (sink, before) = (fetch.sink, fetch.left.start);
                    let outcome = fetch.receive(event, &mut self.crew, sinks[sink].1, |record, sink| {
                        self.filter.pass(topic, record, |record, verdict| sink.offer(record, verdict))
                    });
                    advanced += fetch.left.start.abs_diff(before);
                    if let Some(outcome) = outcome {
                        fetching.remove(&(topic, partition));
                        ended.push(((topic, partition), sink, outcome));
                    }
                });
                for (&(topic, partition), fetch) in fetching.iter_mut().filter(|(_, fetch)| fetch.should_leap) {
                    fetch.should_leap = false;
                    lease.start(topic, partition, fetch.left.start);
                }
                shared.meter.done.fetch_add(advanced, Relaxed);
                if heard > 0 {
                    last_heard = Instant::now();
                }
            }
            for ((topic, partition), sink, outcome) in ended.drain(..) {
                lease.stop(topic, partition);
                if matches!(outcome, Outcome::Suspect(_)) {
                    lease.spoil();
                }
                outcomes.push((sinks[sink].0, outcome));
            }
        }
        self.lease.iter_mut().for_each(|lease| lease.rest());
        outcomes
    }

    /// Starts fetching for a sink, unless its range ends before any of it must be read.
    fn begin(
        &mut self,
        shared: &Shared,
        place: usize,
        sink: &mut dyn Sink,
        deadline: Option<Instant>,
    ) -> Result<((usize, i32), Fetch), Outcome> {
        let (log, range) = sink.wants();
        let mut fetch = Fetch::new(place, (log, range.clone()));
        let outcome = fetch.advance(&mut self.crew, sink);
        shared.meter.done.fetch_add(fetch.left.start.abs_diff(range.start), Relaxed);
        if let Some(outcome) = outcome.or_else(|| shared.halt(deadline).as_ref().map(stopped_by)) {
            return Err(outcome);
        }
        let lease = self.lease.take().map_or_else(|| shared.records.pool.lease(&shared.plan.topics), Ok);
        let failed = |problem: Problem| Ending::Failed(Obstacle::new(GapReason::Failed, problem.to_string()));
        let lease = self.lease.insert(lease.map_err(|problem| Outcome::Plain(failed(problem)))?);
        let log = &shared.plan.logs[log];
        lease.start(log.topic, log.id.partition, fetch.left.start);
        Ok(((log.topic, log.id.partition), fetch))
    }
}

fn stopped_by(obstacle: &Obstacle) -> Outcome {
    match obstacle.reason {
        GapReason::Cancelled => Outcome::Plain(Ending::Failed(obstacle.clone())),
        _ => Outcome::Suspect(obstacle.clone()),
    }
}

impl Shared {
    fn halt(&self, deadline: Option<Instant>) -> Option<Obstacle> {
        if self.meter.is_cancelled() {
            return Some(Obstacle::cancelled());
        }
        deadline.filter(|&deadline| Instant::now() >= deadline).map(|_| walk::out_of_time(&self.records.tuning))
    }

    fn silence(&self, last_heard: Instant) -> Option<Obstacle> {
        let limit = self.records.tuning.consume_timeout;
        (last_heard.elapsed() >= limit).then(|| {
            let detail =
                format!("the leader sent nothing for {}; check it, or raise tuning.consume_timeout", text::span(limit));
            Obstacle::new(GapReason::Timeout, detail)
        })
    }

    /// Asks the leaders of the partitions that failed where their logs start, which also shows what is wrong with them.
    fn explain(&self, outcomes: Vec<(&Log, Outcome)>) -> Vec<Ending> {
        let doubtful = outcomes.iter().filter(|(_, outcome)| !matches!(outcome, Outcome::Plain(_)));
        let doubtful: Vec<PartitionRef> = doubtful.map(|(log, _)| log.partition_ref()).collect();
        let asking =
            async { tokio::time::timeout(DIAGNOSIS, self.records.admin.log_offsets(&doubtful, At::Start)).await };
        let starts = if doubtful.is_empty() { None } else { self.records.runtime.block_on(asking).ok() };
        let mut starts = starts.into_iter().flatten();
        let explained = |(_, outcome)| match outcome {
            Outcome::Plain(ending) => ending,
            Outcome::OutOfRange(offset) => match starts.next() {
                Some(Ok(start)) if start > offset => Ending::Expired { start },
                Some(Err(fault)) => Ending::Failed(fault.into()),
                _ => Ending::Failed(Obstacle::new(
                    GapReason::Deleted,
                    "the log no longer holds these offsets; read it again",
                )),
            },
            Outcome::Suspect(obstacle) => match starts.next() {
                Some(Err(fault)) if !matches!(fault, Fault::Timeout { .. }) => Ending::Failed(fault.into()),
                _ => Ending::Failed(obstacle),
            },
        };
        outcomes.into_iter().map(explained).collect()
    }
}
