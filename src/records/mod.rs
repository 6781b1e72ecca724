//! Which records are there? Pages, searches, counts, exports and tails, each saying what it covered.

mod cursor;
pub mod decoders;
mod filter;
mod job;
mod plan;
mod request;
mod scan;
mod sweep;
mod tail;
mod topics;
mod track;
mod walk;
mod window;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::mpsc;

pub use cursor::Cursor;
pub use decoders::Decoders;
pub use job::Job;
pub use request::{Ends, Order, Patience, Progress, ReadEvent, ReadRequest, Selection, Start, Summary};
pub use tail::{Delivery, Frame, Resume, Tail, TailEvent, TailRequest, TailStart};

use crate::config::Tuning;
use crate::kafka::{Admin, ClientSettings, ReaderPool};
use crate::model::{Problem, Record};
use job::Meter;
use plan::Plan;
use scan::Scanner;
use walk::{Origin, Walk};

/// A read that took this long checks afterwards that its topics are still the ones that it began with.
const LONG_READ: Duration = Duration::from_secs(1);

/// Cheap to clone.
#[derive(Clone)]
pub struct Records {
    admin: Arc<Admin>,
    client: Arc<ClientSettings>,
    decoders: Arc<Decoders>,
    pool: Arc<ReaderPool>,
    tuning: Arc<Tuning>,
    runtime: Handle,
}

/// Where a read's records go. It answers `false` once nobody listens.
type Deliver<'a> = &'a (dyn Fn(Vec<Arc<Record>>) -> bool + Sync);

impl Records {
    pub fn new(
        admin: Arc<Admin>,
        client: Arc<ClientSettings>,
        decoders: Arc<Decoders>,
        tuning: Tuning,
        runtime: Handle,
    ) -> Self {
        let pool = ReaderPool::new(client.clone(), &tuning, runtime.clone());
        Self { admin, client, decoders, pool, tuning: Arc::new(tuning), runtime }
    }

    /// For a name that the topology lacks: whether it is missing or hidden from this user, with near misses.
    pub async fn why_no_topic(&self, name: &str) -> Problem {
        let found = topics::resolve(&self.admin, &[name.to_owned()]).await;
        found.err().unwrap_or_else(|| {
            Problem::new("not_found", format!("the topic `{name}` was not found"), "Give one topic's exact name.")
        })
    }

    pub fn read(&self, request: ReadRequest) -> Job {
        self.spawn(request.selection.clone(), move |records, scanner, deliver| records.walk(&request, scanner, deliver))
    }

    pub fn count(&self, selection: Selection) -> Job {
        self.spawn(selection, |_, scanner, _| Ok(sweep::sweep(scanner, None)))
    }

    pub fn export(&self, selection: Selection) -> Job {
        self.spawn(selection, |_, scanner, deliver| Ok(sweep::sweep(scanner, Some(deliver))))
    }

    pub fn tail(&self, request: TailRequest) -> Tail {
        tail::start(self.clone(), request)
    }

    fn walk(&self, request: &ReadRequest, scanner: &mut Scanner, deliver: Deliver) -> Result<Summary, Problem> {
        let plan = scanner.plan();
        let origin = match &request.start {
            Start::Edge => Origin::Edge,
            Start::Cursor(cursor) => Origin::Cursor(cursor.clone()),
            Start::Time(millis) => {
                Origin::At(self.runtime.block_on(plan.boundaries_at(&self.admin, *millis, request.order)))
            }
            Start::Offset { partition, offset } => {
                self.origin_at_record(scanner, *partition, *offset, request.order)?
            }
        };
        let meter = scanner.meter();
        Ok(Walk::new(&plan, request, &origin, &self.tuning)?.run(scanner, &meter, deliver))
    }

    /// The partition stands at the record, and the others at its time.
    fn origin_at_record(
        &self,
        scanner: &mut Scanner,
        partition: i32,
        offset: i64,
        order: Order,
    ) -> Result<Origin, Problem> {
        let plan = scanner.plan();
        let (place, extent) = plan.sole_log(partition)?;
        let offset = offset.min(extent.end - 1).max(extent.start);
        let (offset, millis) = scanner.first_from(place, offset..extent.end).unwrap_or((offset, None));
        let mut boundaries = match millis {
            Some(millis) => {
                // Records of the same moment in other partitions would come before it, so they are left to `prev`.
                let beside = if order == Order::Newest { millis.saturating_sub(1) } else { millis.saturating_add(1) };
                self.runtime.block_on(plan.boundaries_at(&self.admin, beside, order))
            }
            None => plan.logs.iter().map(|_| Ok(i64::MAX)).collect(),
        };
        boundaries[place] = Ok(offset + i64::from(order == Order::Newest));
        Ok(Origin::At(boundaries))
    }

    /// Plans the selection, then runs `work` on a thread that may block.
    fn spawn<Work>(&self, selection: Selection, work: Work) -> Job
    where
        Work: FnOnce(&Self, &mut Scanner, Deliver) -> Result<Summary, Problem> + Send + 'static,
    {
        let (job, events, meter) = Job::new();
        let records = self.clone();
        self.runtime.spawn(async move {
            let planned = tokio::select! {
                planned = records.plan(&selection) => planned,
                () = meter.cancelled() => Err(Problem::new("cancelled", "the read was cancelled before it began", "Run it again.")),
            };
            let outcome = match planned {
                Ok(plan) => records.run(selection, Arc::new(plan), meter, events.clone(), work).await,
                Err(problem) => Err(problem),
            };
            // An error here means that nobody waits for the outcome.
            let _ = events.send(outcome.map_or_else(ReadEvent::Failed, ReadEvent::Done)).await;
        });
        job
    }

    async fn plan(&self, selection: &Selection) -> Result<Plan, Problem> {
        Plan::new(&self.admin, selection, self.client.isolation, self.tuning.time_slack).await
    }

    async fn run<Work>(
        &self,
        selection: Selection,
        plan: Arc<Plan>,
        meter: Arc<Meter>,
        events: mpsc::Sender<ReadEvent>,
        work: Work,
    ) -> Result<Summary, Problem>
    where
        Work: FnOnce(&Self, &mut Scanner, Deliver) -> Result<Summary, Problem> + Send + 'static,
    {
        let began = Instant::now();
        let records = self.clone();
        let mut scanner = Scanner::new(self.clone(), selection, plan.clone(), meter.clone());
        let working = tokio::task::spawn_blocking(move || {
            let deliver = |batch| events.blocking_send(ReadEvent::Records(batch)).is_ok();
            let mut summary = work(&records, &mut scanner, &deliver)?;
            summary.warnings.extend(scanner.unknown_fields());
            Ok(summary)
        });
        let mut summary = working.await.unwrap_or_else(|error| Err(crashed(&error)))?;
        if began.elapsed() >= LONG_READ && !meter.is_cancelled() {
            summary.gaps.extend(plan.replaced_since(&self.admin).await);
        }
        summary.gaps.extend(plan.gaps.iter().cloned());
        summary.warnings.extend(plan.warnings.iter().cloned());
        summary.ends = plan.ends();
        Ok(summary)
    }
}

fn crashed(error: &tokio::task::JoinError) -> Problem {
    Problem::new("internal", format!("the read stopped: {error}"), "This is a fault in klane; its log has the details.")
}

#[cfg(test)]
mod model_tests;
