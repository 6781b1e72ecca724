//! Ranges of offsets read from Kafka and tested, on one thread or several.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::filter::Filter;
use super::job::Meter;
use super::plan::{Log, Obstacle, Plan};
use super::window::{Ending, Sink, Source, Window};
use super::{Records, Selection, walk};
use crate::kafka::{At, Event, Fault, Lease, PartitionError, PartitionRef};
use crate::model::{GapReason, RecordRef, Warning};
use crate::query::{FieldReport, Verdict};
use crate::text;

/// A further thread, with a reader of its own to connect, pays off from about this many offsets.
const OFFSETS_PER_THREAD: u64 = 25_000;
/// Partitions that one reader fetches at a time. It bounds what sinks and fetches hold.
const MOST_FETCHING: usize = 256;
/// The longest wait before a cancel or a deadline is noticed.
const POLL: Duration = Duration::from_millis(10);
/// How long the brokers get to say why a read failed.
const DIAGNOSIS: Duration = Duration::from_secs(1);

pub struct Scanner {
    shared: Shared,
    workers: Vec<Worker>,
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
}

/// How a range ended, before the brokers are asked why.
enum Outcome {
    Plain(Ending),
    /// With the offset that was to be read.
    OutOfRange(i64),
    /// The reader says little about its troubles; metadata may know better than this.
    Suspect(Obstacle),
}

/// A range being fetched.
struct Fetch {
    sink: usize,
    left: Range<i64>,
}

impl Scanner {
    pub fn new(records: Records, selection: Selection, plan: Arc<Plan>, meter: Arc<Meter>) -> Self {
        Self { shared: Shared { records, selection, plan, meter }, workers: Vec::new() }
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
        let threads =
            shared.records.tuning.scan_threads.min(sinks.len()).min(worthwhile.try_into().unwrap_or(usize::MAX)).max(1);
        while self.workers.len() < threads {
            let filter = Filter::new(&shared.records, &shared.selection, &shared.plan.topics);
            self.workers.push(Worker { lease: None, filter });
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

    /// The offset and time of the first record in a range, whether it matches or not.
    pub fn first_from(&mut self, log: usize, range: Range<i64>) -> Option<(i64, Option<i64>)> {
        struct First(usize, Range<i64>, Option<(i64, Option<i64>)>);
        impl Sink for First {
            fn wants(&self) -> (usize, Range<i64>) {
                (self.0, self.1.clone())
            }

            fn offer(&mut self, record: &RecordRef, _: Verdict) -> ControlFlow<()> {
                self.2 = Some((record.offset, record.millis()));
                ControlFlow::Break(())
            }
        }
        let mut first = [First(log, range, None)];
        self.scan(&mut first, None);
        first[0].2
    }

    pub fn unknown_fields(&self) -> Vec<Warning> {
        let mut report = FieldReport::default();
        self.workers.iter().filter_map(|worker| worker.filter.fields()).for_each(|fields| report.merge(fields));
        self.shared.selection.query.as_ref().map(|query| query.unknown_fields(&report)).unwrap_or_default()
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
        let lease = match self.lease.take().map_or_else(|| shared.records.pool.lease(&shared.plan.topics), Ok) {
            Ok(lease) => self.lease.insert(lease),
            Err(problem) => {
                let failed = Ending::Failed(Obstacle::new(GapReason::Failed, problem.to_string()));
                return sinks.iter().map(|&(index, _)| (index, Outcome::Plain(failed.clone()))).collect();
            }
        };
        let mut outcomes = Vec::new();
        let mut unstarted = 0..sinks.len();
        let mut fetching: HashMap<(usize, i32), Fetch, foldhash::fast::RandomState> = HashMap::default();
        let mut ended = Vec::new();
        let mut last_heard = Instant::now();
        loop {
            let halt = shared.halt(deadline);
            while let Some(sink) = (fetching.len() < MOST_FETCHING).then(|| unstarted.next()).flatten() {
                let (log, left) = sinks[sink].1.wants();
                let log = &shared.plan.logs[log];
                if left.is_empty() {
                    outcomes.push((sinks[sink].0, Outcome::Plain(Ending::Finished)));
                    continue;
                }
                if halt.is_none() {
                    lease.start(log.topic, log.id.partition, left.start);
                }
                fetching.insert((log.topic, log.id.partition), Fetch { sink, left });
            }
            if fetching.is_empty() {
                break;
            }

            if let Some(obstacle) = halt.or_else(|| shared.silence(last_heard)) {
                let outcome = || match obstacle.reason {
                    GapReason::Cancelled => Outcome::Plain(Ending::Failed(obstacle.clone())),
                    _ => Outcome::Suspect(obstacle.clone()),
                };
                ended.extend(fetching.drain().map(|(key, fetch)| (key, fetch.sink, outcome())));
                last_heard = Instant::now();
            } else {
                let mut advanced = 0;
                let heard = lease.poll(POLL, |topic, partition, event| {
                    let Some(fetch) = fetching.get_mut(&(topic, partition)) else { return };
                    let (sink, before) = (fetch.sink, fetch.left.start);
                    let outcome = fetch.receive(event, |record| {
                        self.filter.pass(topic, record, |record, verdict| sinks[sink].1.offer(record, verdict))
                    });
                    advanced += fetch.left.start.abs_diff(before);
                    if let Some(outcome) = outcome {
                        fetching.remove(&(topic, partition));
                        ended.push(((topic, partition), sink, outcome));
                    }
                });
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
        lease.rest();
        outcomes
    }
}

impl Fetch {
    /// A range is finished at its last offset, at a record beyond it, or at the log's end; never at an empty poll.
    fn receive(&mut self, event: Event, offer: impl FnOnce(&RecordRef) -> ControlFlow<()>) -> Option<Outcome> {
        let suspect = |reason, detail: String| Some(Outcome::Suspect(Obstacle::new(reason, detail)));
        match event {
            Event::Record(record) if record.offset < self.left.start => return None,
            Event::Record(record) if record.offset < self.left.end => {
                self.left.start = record.offset + 1;
                if offer(&record).is_break() {
                    return Some(Outcome::Plain(Ending::Declined));
                }
            }
            // A new leader may not have caught up with the end that the plan saw. The rest is waited for.
            Event::End(end) if end < self.left.end => return None,
            Event::Record(_) | Event::End(_) => self.left.start = self.left.end,
            Event::Error(PartitionError::OutOfRange) => return Some(Outcome::OutOfRange(self.left.start)),
            Event::Error(PartitionError::Denied) => return suspect(GapReason::Denied, DENIED.to_owned()),
            Event::Error(PartitionError::Other(words)) => return suspect(GapReason::Failed, words),
        }
        self.left.is_empty().then_some(Outcome::Plain(Ending::Finished))
    }
}

const DENIED: &str = "this user needs Read on the topic. Ask for that ACL, or log in as another user.";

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
