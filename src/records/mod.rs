//! Which records are there? Pages, searches, counts, exports and tails, each saying what it covered.

pub mod aggregate;
pub mod decoders;
pub mod explain;
mod read;
pub mod shape;
mod tail;
pub mod topics;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

pub use aggregate::timeline::{Hop, Presence, Timeline, TopicStatus, TraceTopics, delay_in_words};
pub use decoders::Decoders;
pub use read::cursor::Cursor;
pub use read::interpretation::Interpretation;
pub use read::job::{Foreground, ReadJob, ReadMeter};
pub use read::plan::{GapCause, PlannedLog, ReadPlan};
pub use read::rate::RateLimit;
pub use read::request::{
    IndexUse, LogEnds, Order, ReadDeadline, ReadEvent, ReadProgress, ReadRequest, ReadStart, ReadSummary, Selection,
};
#[cfg(test)]
pub use read::route::ScanRoute;
pub use read::scan::{OFFSETS_PER_THREAD, Scanner, in_parallel, total_width};
pub use read::scan_plan::{MatchUse, ScanCursor, ScanPlan, ScanPlanner, ScanStep};
pub use read::window::{Sink, UndecodableRanges, WindowEnd};
pub use tail::{Resume, Tail, TailDelivery, TailEvent, TailFrame, TailRequest, TailStart};

use crate::config::{Settings, Tuning};
use crate::kafka::fetch::{MOST_BYTES_IN_FLIGHT, RangeReader, ReadLimits};
use crate::kafka::{Client, ClientSettings};
use crate::model::{ErrorCode, Hit, Problem, Record, off_thread};
use crate::payload::export::ExportWriter;
use read::merged_read::{MergedRead, ReadOrigin};
use read::scan_plan::FixedOffsets;
use read::unordered_read::{self, MatchOutput};

/// A read that took this long checks afterwards that its topics are still the ones that it began with.
const LONG_READ: Duration = Duration::from_secs(1);

/// Starts the reads and tails of one cluster. Cheap to clone.
#[derive(Clone)]
pub struct Records {
    pub client: Arc<Client>,
    pub client_settings: Arc<ClientSettings>,
    pub decoders: Arc<Decoders>,
    pub tuning: Arc<Tuning>,
    pub runtime: Handle,
    pub foreground: Foreground,
    /// For the temporary files of an answer that does not fit in memory. It is not /tmp, which is often memory too.
    spill_folder: Arc<Path>,
    planner: Option<Arc<dyn ScanPlanner>>,
}

/// Where a read's records go. It answers `false` once nobody listens.
type Deliver<'a, Batch = Vec<Arc<Record>>> = &'a (dyn Fn(Batch) -> bool + Sync);

impl Records {
    pub fn new(
        client: Arc<Client>,
        client_settings: Arc<ClientSettings>,
        decoders: Arc<Decoders>,
        settings: &Settings,
        runtime: Handle,
    ) -> Self {
        let foreground = Foreground::default();
        let tuning = Arc::new(settings.tuning.clone());
        let spill_folder = settings.paths.data_dir.as_path().into();
        Self { client, client_settings, decoders, tuning, runtime, foreground, spill_folder, planner: None }
    }

    /// For a name that the topology lacks: whether it is missing or hidden from this user, with near misses.
    pub async fn why_no_topic(&self, name: &str) -> Problem {
        let found = topics::resolve(&self.client, &[name.to_owned()]).await;
        let cause = format!("the topic `{name}` was not found");
        found.err().unwrap_or_else(|| Problem::new(ErrorCode::NotFound, cause, "Give one topic's exact name."))
    }

    /// The same, with searches that ask this planner what they can be spared.
    pub fn with_planner(&self, planner: Arc<dyn ScanPlanner>) -> Self {
        Self { planner: Some(planner), ..self.clone() }
    }

    /// A page or a search, of whole records.
    pub fn read(&self, request: ReadRequest) -> ReadJob {
        let request = ReadRequest { selection: request.selection.whole_records(), ..request };
        self.read_in_order(request, |hits| hits.iter().filter_map(Hit::record).cloned().collect())
    }

    /// The same, with previews where the selection lets the index answer alone.
    pub fn hits(&self, request: ReadRequest) -> ReadJob<Vec<Hit>> {
        self.read_in_order(request, |hits| hits)
    }

    fn read_in_order<Batch: Send + 'static>(
        &self,
        request: ReadRequest,
        batch_of: fn(Vec<Hit>) -> Batch,
    ) -> ReadJob<Batch> {
        let cursor = if let ReadStart::Cursor(cursor) = &request.start { Some(cursor.clone()) } else { None };
        self.start(request.selection.clone(), cursor, request.deadline, move |records, scanner, deliver| {
            let summary = records.merge(&request, scanner, &|hits| deliver(batch_of(hits)))?;
            let has_newest = match request.order {
                Order::Newest => summary.prev.is_none(),
                Order::Oldest => !summary.limited,
            };
            Ok(if has_newest { records.with_hidden(scanner, summary) } else { summary })
        })
    }

    pub fn count(&self, selection: Selection) -> ReadJob<Vec<Hit>> {
        self.spawn(selection, |records, scanner, _| {
            records.follow_scan_plan(scanner, MatchUse::Count);
            Ok(unordered_read::run(scanner, MatchOutput::Count))
        })
    }

    /// The matches in one pass, in offset order within each partition.
    pub fn gather(&self, selection: Selection) -> ReadJob {
        self.spawn(selection.whole_records(), |records, scanner, deliver| {
            records.follow_scan_plan(scanner, MatchUse::Records);
            Ok(unordered_read::run(scanner, MatchOutput::Deliver(deliver)))
        })
    }

    /// The matches as whole lines, which the reading threads write with no copy of the records.
    pub fn export_lines(&self, selection: Selection, writer: Arc<ExportWriter>) -> ReadJob<Vec<u8>> {
        self.spawn(selection.whole_records(), move |records, scanner, deliver| {
            records.follow_scan_plan(scanner, MatchUse::Records);
            let plan = scanner.plan();
            let formats = &scanner.selection().formats;
            let decoders: Vec<_> =
                plan.topics.iter().map(|topic| records.decoders.for_writing(&topic.name, formats)).collect();
            let mut headings = Vec::new();
            writer.begin(&mut headings);
            if !headings.is_empty() {
                deliver(headings);
            }
            Ok(unordered_read::run(scanner, MatchOutput::Write(&writer, &decoders, deliver)))
        })
    }

    /// The records at these partitions and offsets of the selection's one topic, where there are any.
    pub fn fetch(&self, selection: Selection, positions: Vec<(i32, i64)>) -> ReadJob {
        let partitions = positions.iter().map(|position| position.0).collect();
        let selection = Selection { partitions, ends_at_open_transaction: true, ..selection };
        self.spawn(selection, move |_, scanner, deliver| {
            scanner.follow(Arc::new(FixedOffsets::new(&scanner.plan(), &positions)));
            Ok(unordered_read::run(scanner, MatchOutput::Deliver(deliver)))
        })
    }

    pub fn tail(&self, request: TailRequest) -> Tail {
        tail::start(self.clone(), request)
    }

    pub fn read_limits(&self) -> ReadLimits {
        ReadLimits {
            isolation: self.client_settings.isolation,
            silence: self.tuning.consume_timeout,
            retry: self.tuning.retry_timeout,
            bytes_in_flight: MOST_BYTES_IN_FLIGHT,
            threads: 1,
        }
    }

    /// Its batches are as Kafka holds them, with no masking.
    pub fn range_reader(&self, plan: &ReadPlan, limits: ReadLimits) -> RangeReader {
        let logs = plan.logs.iter().map(PlannedLog::source).collect();
        RangeReader::new(self.client.clone(), self.runtime.clone(), limits, logs)
    }

    /// After a read of this many topics.
    fn close_idle_connections(&self, topics: usize) {
        let kept = self.tuning.readers.min(self.tuning.readers_per_topic * topics);
        let ttl = self.tuning.reader_ttl;
        self.client.close_idle_fetch_connections(kept, ttl);
        let client = Arc::downgrade(&self.client);
        self.runtime.spawn(async move {
            tokio::time::sleep(ttl).await;
            client.upgrade().inspect(|client| client.close_idle_fetch_connections(usize::MAX, ttl));
        });
    }

    fn with_hidden(&self, scanner: &Scanner, mut summary: ReadSummary) -> ReadSummary {
        if !scanner.selection().ends_at_open_transaction {
            summary.gaps.extend(self.hidden_by_transactions(scanner));
        }
        summary
    }

    fn planner_for(&self, selection: &Selection) -> Option<Arc<dyn ScanPlanner>> {
        let helps = match selection.index {
            IndexUse::Never => false,
            IndexUse::Auto | IndexUse::Rows => selection.query.is_some() || selection.until.is_some(),
            IndexUse::Offline => true,
        };
        self.planner.clone().filter(|_| helps)
    }

    fn follow_scan_plan(&self, scanner: &mut Scanner, need: MatchUse) {
        let planner = match need {
            // Unlike a plain read, these gain from an index even with no query.
            MatchUse::Fields(_) | MatchUse::Latest(_) => {
                self.planner.clone().filter(|_| scanner.selection().index != IndexUse::Never)
            }
            MatchUse::Records | MatchUse::Count => self.planner_for(scanner.selection()),
        };
        if let Some(planner) = planner {
            scanner.follow(planner.scan_plan(scanner.selection(), &scanner.plan(), &scanner.meter(), need));
        }
    }

    fn merge(
        &self,
        request: &ReadRequest,
        scanner: &mut Scanner,
        deliver: Deliver<Vec<Hit>>,
    ) -> Result<ReadSummary, Problem> {
        // A scan plan leads past what does not match, and where there is Kafka to ask, any record can be the origin.
        let is_offline = request.selection.index == IndexUse::Offline;
        if is_offline {
            self.follow_scan_plan(scanner, MatchUse::Records);
        }
        let origin = match &request.start {
            ReadStart::Edge => ReadOrigin::Edge,
            ReadStart::Cursor(cursor) => ReadOrigin::Cursor(cursor.clone()),
            ReadStart::Time(millis) => ReadOrigin::At(scanner.boundaries_at(*millis, request.order)),
            ReadStart::Offset { partition, offset } => origin_at_record(scanner, *partition, *offset, request.order)?,
        };
        if !is_offline {
            self.follow_scan_plan(scanner, MatchUse::Records);
        }
        let (plan, meter) = (scanner.plan(), scanner.meter());
        Ok(MergedRead::new(&plan, request, &origin, &self.tuning, scanner)?.run(scanner, &meter, deliver))
    }

    /// For work that reads all of the selection.
    fn spawn<Batch: Send + 'static, Work>(&self, selection: Selection, work: Work) -> ReadJob<Batch>
    where
        Work: FnOnce(&Self, &mut Scanner, Deliver<Batch>) -> Result<ReadSummary, Problem> + Send + 'static,
    {
        let cursor = selection.resume.clone();
        self.start(selection, cursor.clone(), ReadDeadline::Search, move |records, scanner, deliver| {
            cursor.iter().try_for_each(|cursor| cursor.check_for_resuming(scanner.selection()))?;
            let summary = work(records, scanner, deliver)?;
            Ok(records.with_hidden(scanner, summary))
        })
    }

    /// Plans the selection, then runs `work` on a thread that may block.
    fn start<Batch: Send + 'static, Work>(
        &self,
        selection: Selection,
        cursor: Option<Cursor>,
        deadline: ReadDeadline,
        work: Work,
    ) -> ReadJob<Batch>
    where
        Work: FnOnce(&Self, &mut Scanner, Deliver<Batch>) -> Result<ReadSummary, Problem> + Send + 'static,
    {
        let records = self.clone();
        let in_foreground = self.foreground.enter();
        read::job::spawn(&self.runtime, |events, meter| async move {
            let _in_foreground = in_foreground;
            let plan = records.prepare_unless_cancelled(&selection, cursor.as_ref(), deadline, &meter).await?;
            let began = Instant::now();
            let is_online = selection.index != IndexUse::Offline;
            let scanning = off_thread({
                let records = records.clone();
                let meter = meter.clone();
                move || {
                    let plan = records.spare_late_offsets(&selection, Arc::new(plan), &meter);
                    let mut scanner = Scanner::new(records.clone(), selection, plan, meter);
                    let deliver = |batch| events.blocking_send(ReadEvent::Records(batch)).is_ok();
                    let mut summary = work(&records, &mut scanner, &deliver)?;
                    scanner.conclude(&mut summary);
                    Ok((summary, scanner.plan()))
                }
            });
            let (mut summary, plan) = scanning.await?;
            records.conclude(&plan, is_online, began, &meter, &mut summary).await;
            Ok(summary)
        })
    }

    /// Adds what the plan has to say of a read that has ended.
    async fn conclude(
        &self,
        plan: &ReadPlan,
        is_online: bool,
        began: Instant,
        meter: &ReadMeter,
        summary: &mut ReadSummary,
    ) {
        if is_online && began.elapsed() >= LONG_READ && !meter.is_cancelled() {
            summary.gaps.extend(plan.replaced_since(&self.client).await);
        }
        summary.gaps.extend(plan.gaps.iter().cloned());
        summary.warnings.extend(plan.transaction_warning().into_iter().chain(plan.warnings.iter().cloned()));
        summary.ends = plan.ends();
    }

    /// For work that may block. It goes on if the future is dropped.
    pub async fn off_thread<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
        let stopped = |error| format!("the work stopped: {error}");
        let next_step = "This is a fault in klane; its log has the details.";
        self.runtime
            .spawn_blocking(work)
            .await
            .map_err(|error| Problem::new(ErrorCode::Internal, stopped(error), next_step))
    }
}

/// The partition stands at the record, and the others at its time.
fn origin_at_record(scanner: &mut Scanner, partition: i32, offset: i64, order: Order) -> Result<ReadOrigin, Problem> {
    let plan = scanner.plan();
    let (index, extent) = plan.sole_log(partition)?;
    let offset = offset.min(extent.end - 1).max(extent.start);
    let first = scanner.firsts(vec![(index, offset..extent.end)], |record| (record.offset, record.millis()));
    let (offset, millis) = first.into_iter().flatten().flatten().next().unwrap_or((offset, None));
    let mut boundaries = match millis {
        Some(millis) => {
            // Records of the same moment in other partitions would come before it, so they are left to `prev`.
            let beside = if order == Order::Newest { millis.saturating_sub(1) } else { millis.saturating_add(1) };
            scanner.boundaries_at(beside, order)
        }
        None => plan.logs.iter().map(|_| Ok(i64::MAX)).collect(),
    };
    boundaries[index] = Ok(offset + i64::from(order == Order::Newest));
    Ok(ReadOrigin::At(boundaries))
}
