//! A question about many records, and the job that answers it. Every front end runs every question this way.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::aggregation::{Aggregate, Aggregation, ScannedRecord, Undecodable};
use super::spill::SpillSpace;
use crate::model::{ErrorCode, Problem, off_thread};
use crate::payload::Decoder;
use crate::query::MatchResult;
use crate::records::read::job;
use crate::records::read::unordered_read::{self, MatchOutput};
use crate::records::read::window::WindowSource;
use crate::records::read::worker::TestedRecord;
use crate::records::{
    IndexUse, MatchUse, ReadDeadline, ReadEvent, ReadJob, ReadMeter, ReadPlan, ReadSummary, Records, Scanner,
    Selection, total_width,
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// The pause after an answer so far is this many times as long as it took to make, which bounds what the read loses.
const PAUSE_FACTOR: u32 = 6;

/// Something that is worked out from one read or several.
pub trait Question: Send + 'static {
    type Answer: Send + 'static;

    /// Runs on a thread that may block. If the job is cancelled, its reads end early and have gaps.
    fn answer(self, reads: &Reads<Self::Answer>) -> Result<(Self::Answer, ReadSummary), Problem>;
}

/// What a question's job gives before its summary.
pub enum Answered<Answer> {
    /// From the records that have been read until now.
    SoFar(Answer),
    Final(Answer),
}

impl<Answer> Answered<Answer> {
    /// For the last one that a job gave before its summary.
    pub fn into_final(last: Option<Self>) -> Result<Answer, Problem> {
        match last {
            Some(Self::Final(answer)) => Ok(answer),
            _ => Err(Problem::new(ErrorCode::Internal, "the read ended with no answer", "This is a fault in klane.")),
        }
    }
}

/// Whether a front end shows answers while the read goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Updates {
    SoFar,
    FinalOnly,
}

/// A selection with its offsets fixed, ready to be read.
pub struct PlannedRead {
    pub selection: Selection,
    pub plan: Arc<ReadPlan>,
    /// For each of the plan's topics.
    pub decoders: Vec<Arc<Decoder>>,
    planned_at: Instant,
    /// What it has added to the progress's total ahead of being read.
    announced: AtomicU64,
}

impl PlannedRead {
    /// A further read of the same offsets, for other records among them.
    pub fn with_selection(&self, selection: Selection) -> Self {
        let (plan, decoders) = (self.plan.clone(), self.decoders.clone());
        Self { selection, plan, decoders, planned_at: self.planned_at, announced: 0.into() }
    }

    /// How many offsets it goes through.
    pub fn width(&self) -> u64 {
        total_width(self.plan.logs.iter().filter_map(|log| Some(log.extent.as_ref().ok()?.wanted.clone())))
    }
}

/// What a question reads with. Its reads share one progress, one cancellation and one budget of memory.
pub struct Reads<'a, Answer> {
    pub records: &'a Records,
    pub space: Arc<SpillSpace>,
    meter: Arc<ReadMeter>,
    show: Option<&'a (dyn Fn(Answer) + Sync)>,
}

impl Records {
    pub fn ask<Q: Question>(&self, question: Q, updates: Updates) -> ReadJob<Answered<Q::Answer>> {
        let records = self.clone();
        let in_foreground = self.foreground.enter();
        job::spawn(&self.runtime, |events, meter| {
            off_thread(move || {
                let _in_foreground = in_foreground;
                // If nobody listens, the job has been dropped, which cancels the reads.
                let send = |answered| _ = events.blocking_send(ReadEvent::Records(answered));
                let show = |answer| send(Answered::SoFar(answer));
                let space =
                    SpillSpace::new(&records.spill_folder, records.tuning.aggregate_bytes, records.tuning.scan_threads);
                let show = (updates == Updates::SoFar).then_some(&show as &(dyn Fn(Q::Answer) + Sync));
                let (answer, summary) = question.answer(&Reads { records: &records, space, meter, show })?;
                send(Answered::Final(answer));
                Ok(summary)
            })
        })
    }
}

impl<Answer> Reads<'_, Answer> {
    /// Plan all of a question's reads before the first runs, so that the progress counts them all.
    pub fn plan(&self, selection: Selection) -> Result<PlannedRead, Problem> {
        let Self { records, meter, .. } = self;
        let planning = records.prepare_unless_cancelled(&selection, None, ReadDeadline::Search, meter);
        let plan = records.spare_late_offsets(&selection, Arc::new(records.runtime.block_on(planning)?), meter);
        let decoders = records.decoders.for_reading_each(&plan.topics, &selection.formats);
        let planned = PlannedRead { selection, plan, decoders, planned_at: Instant::now(), announced: 0.into() };
        planned.announced.store(planned.width(), Relaxed);
        meter.total.fetch_add(planned.width(), Relaxed);
        Ok(planned)
    }

    /// Before a read is run a second time, so that the progress counts that too.
    pub fn plan_again(&self, read: &PlannedRead) {
        self.meter.total.fetch_add(read.width(), Relaxed);
    }

    /// How many of a read's offsets no index covers.
    pub fn unindexed(&self, read: &PlannedRead) -> u64 {
        let mut scanner = Scanner::new(self.records.clone(), read.selection.clone(), read.plan.clone(), Arc::default());
        self.records.follow_scan_plan(&mut scanner, MatchUse::Latest(None));
        let wanted =
            read.plan.logs.iter().enumerate().filter_map(|(place, log)| Some((place, log.extent.as_ref().ok()?)));
        wanted.map(|(place, extent)| scanner.unindexed(place, extent.wanted.clone())).sum()
    }

    pub fn is_cancelled(&self) -> bool {
        self.meter.is_cancelled()
    }

    pub fn aggregation<A: Aggregate>(&self, aggregate: A) -> Arc<Aggregation<A>> {
        Aggregation::new(aggregate, self.records.tuning.scan_threads)
    }

    /// Adds the read's matches to the aggregation. Meanwhile `so_far` is called now and then, if the front end shows it.
    pub fn run<A: Aggregate>(
        &self,
        read: &PlannedRead,
        aggregation: &Arc<Aggregation<A>>,
        so_far: impl Fn() -> Option<Answer> + Sync,
    ) -> Result<ReadSummary, Problem> {
        let so_far = &so_far;
        let summary = std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            if let Some(show) = self.show {
                scope.spawn(move || {
                    let mut pause = SHORTEST_PAUSE;
                    while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                        let began = Instant::now();
                        so_far().into_iter().for_each(show);
                        pause = SHORTEST_PAUSE.max(began.elapsed() * PAUSE_FACTOR);
                    }
                });
            }
            self.scan(read, aggregation)
        });
        self.space.check().and(summary)
    }

    /// For a look at records that is no part of the progress. It has no query and no index.
    pub fn scanner(&self, read: &PlannedRead) -> Scanner {
        let selection = Selection { max_rate: read.selection.max_rate, ..Selection::default() };
        Scanner::new(self.records.clone(), selection, read.plan.clone(), self.meter.uncounted())
    }

    fn scan<A: Aggregate>(
        &self,
        read: &PlannedRead,
        aggregation: &Arc<Aggregation<A>>,
    ) -> Result<ReadSummary, Problem> {
        let Self { records, space, meter, .. } = self;
        let takes_fields = aggregation.aggregate.indexed_fields().is_some();
        if !takes_fields && read.selection.index == IndexUse::Offline {
            let cause = "this needs the records themselves, which the index does not hold";
            return Err(Problem::new(ErrorCode::Offline, cause, "Ask again when the cluster can be reached."));
        }
        let selection = if takes_fields { read.selection.clone() } else { read.selection.clone().whole_records() };
        let mut scanner = Scanner::new(self.records.clone(), selection, read.plan.clone(), meter.clone());
        let need = if takes_fields { MatchUse::Fields(aggregation.clone()) } else { aggregation.aggregate.match_use() };
        records.follow_scan_plan(&mut scanner, need);
        scanner.prepares_in_order = A::NEEDS_ORDER;

        let add_batch = |topic: usize, batch: &mut [TestedRecord]| {
            let decoder = &*read.decoders[topic];
            aggregation.with_part(|part| {
                for tested in batch.iter_mut().filter(|tested| tested.verdict == MatchResult::Match) {
                    let scanned = ScannedRecord { record: tested.view(), decoder, topic };
                    if aggregation.aggregate.add(part, &scanned) == Err(Undecodable) {
                        tested.verdict = MatchResult::Undecodable;
                    }
                }
            });
            if space.check().is_err() {
                meter.cancel();
            }
        };
        // The read adds its own width.
        meter.total.fetch_sub(read.announced.swap(0, Relaxed), Relaxed);
        let summary = unordered_read::run(&mut scanner, MatchOutput::Aggregate(&add_batch));
        let mut summary = records.with_hidden(&scanner, summary);
        scanner.conclude(&mut summary);
        let is_online = read.selection.index != IndexUse::Offline;
        records.runtime.block_on(records.conclude(&read.plan, is_online, read.planned_at, meter, &mut summary));
        Ok(summary)
    }
}
