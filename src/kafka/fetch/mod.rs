//! Reads ranges of offsets with Fetch: many requests in flight, and each log's batches handed on in offset order.

mod check;
mod pieces;
mod recovery;
mod replies;
mod requests;
mod sizing;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::task::JoinSet;

pub use check::VerifiedBatch;
#[cfg(test)]
pub use check::check;
pub use pieces::OffsetRanges;
pub use sizing::MOST_BYTES_IN_FLIGHT;

use super::batch::BatchError;
use super::{Client, EpochMark, KafkaError, PartitionRef};
use crate::config::Isolation;
use crate::projection::TopicId;
use pieces::{BudgetCharge, Pieces};
use recovery::FailureState;
use replies::FetchEvent;
use sizing::{Density, FetchBudget};

/// A log as a plan saw it.
#[derive(Clone, Debug)]
pub struct LogSource {
    pub partition: PartitionRef,
    pub topic_id: TopicId,
    pub leader_epoch: Option<i32>,
    pub mark: Option<EpochMark>,
    /// No fetch brings much beyond it.
    pub end: i64,
}

/// How long a [`RangeReader`] waits, and how much it fetches at once.
#[derive(Clone, Copy, Debug)]
pub struct ReadLimits {
    pub isolation: Isolation,
    /// How long a reply may stall before it is asked for again, and a partition may have no leader.
    pub silence: Duration,
    /// How long a log may keep failing.
    pub retry: Duration,
    pub bytes_in_flight: usize,
    /// How many threads take deliveries.
    pub threads: usize,
}

/// The next part of one log, in the order of offsets.
#[derive(Debug)]
pub enum Delivery {
    /// All wanted records at these offsets are in these batches, which may hold others too.
    Batches(Range<i64>, Vec<VerifiedBatch>),
    Damaged(Range<i64>, BatchError),
    /// The last delivery of a log.
    End(Result<(), ReadError>),
}

/// Why a log could not be read to the end.
#[derive(Clone, Debug)]
pub enum ReadError {
    /// The log now starts here, above the offset that was to be read.
    Expired {
        start: i64,
    },
    Failed(KafkaError),
}

/// Why a read is held up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Leader { partition: i32 },
    Quota { broker: i32 },
}

impl Wait {
    /// The stable word that scripts see.
    pub fn code(self) -> &'static str {
        match self {
            Self::Leader { .. } => "leader",
            Self::Quota { .. } => "quota",
        }
    }
}

impl std::fmt::Display for Wait {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Leader { partition } => write!(out, "waiting for the leader of p{partition}"),
            Self::Quota { broker } => write!(out, "waiting for a quota on broker {broker}"),
        }
    }
}

struct LogState {
    source: LogSource,
    /// `None` while nothing is wanted of it.
    pieces: Option<Pieces>,
    density: Option<Density>,
    replica: Replica,
    /// A request that it shared brought nothing for it, as happens to large batches and to tiered storage.
    needs_own_request: bool,
    /// The broker in whose queue it stands.
    queued_at: Option<i32>,
    is_ready: bool,
    failing: Option<FailureState>,
    /// It ends the log once the pieces before it are delivered.
    error: Option<ReadError>,
    /// The last run of damaged offsets.
    damaged: Range<i64>,
}

/// Which copy of a partition is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Replica {
    /// The leader, until it names a nearer one.
    Any,
    Near(i32),
    /// The near one failed.
    Leader,
}

#[derive(Default)]
struct BrokerState {
    /// The logs that have something to ask for, in turn.
    queue: VecDeque<usize>,
    connections: usize,
    /// Asked for, or here and not yet delivered.
    bytes: usize,
    quota: Option<requests::ObservedQuota>,
}

/// A log is named by its place in the list that the reader was made with. Dropping it abandons all requests.
pub struct RangeReader {
    client: Arc<Client>,
    runtime: Handle,
    limits: ReadLimits,
    logs: Vec<LogState>,
    open_logs: usize,
    /// The logs that may have something to deliver.
    ready: VecDeque<usize>,
    failing: BTreeSet<usize>,
    brokers: BTreeMap<i32, BrokerState>,
    budget: FetchBudget,
    /// By topic, for a partition that has had no reply yet.
    densities: HashMap<Arc<str>, Density>,
    requests: u64,
    tasks: JoinSet<()>,
    sender: mpsc::Sender<FetchEvent>,
    /// The budget bounds what it holds.
    events: mpsc::Receiver<FetchEvent>,
}

impl RangeReader {
    pub fn new(client: Arc<Client>, runtime: Handle, limits: ReadLimits, sources: Vec<LogSource>) -> Self {
        let idle = |source| LogState {
            source,
            pieces: None,
            density: None,
            replica: Replica::Any,
            needs_own_request: false,
            queued_at: None,
            is_ready: false,
            failing: None,
            error: None,
            damaged: 0..0,
        };
        let (sender, events) = mpsc::channel();
        Self {
            budget: FetchBudget::new(limits.bytes_in_flight, client.longest_round_trip()),
            client,
            runtime,
            limits,
            logs: sources.into_iter().map(idle).collect(),
            open_logs: 0,
            ready: VecDeque::new(),
            failing: BTreeSet::new(),
            brokers: BTreeMap::new(),
            densities: HashMap::new(),
            requests: 0,
            tasks: JoinSet::new(),
            sender,
            events,
        }
    }

    /// Reads these offsets of a log, in place of any that were still wanted of it.
    pub fn open(&mut self, log: usize, wanted: OffsetRanges) {
        self.close(log);
        self.logs[log].pieces = Some(Pieces::new(wanted));
        self.open_logs += 1;
        self.resume(log);
    }

    /// Nothing more is delivered for the log. Gives what was holding it up, if anything was.
    pub fn close(&mut self, log: usize) -> Option<KafkaError> {
        let state = &mut self.logs[log];
        let mut pieces = state.pieces.take()?;
        state.error = None;
        let error = state.failing.take().map(|failing| failing.error);
        let throttling = state.broker().filter(|&broker| self.is_throttled(broker));
        self.failing.remove(&log);
        self.open_logs -= 1;
        self.release(pieces.discard_from(0));
        error.or(throttling.map(KafkaError::Throttled))
    }

    pub fn is_idle(&self) -> bool {
        self.open_logs == 0
    }

    /// The next delivery of any open log, or `None` if none came within about `patience`.
    pub fn next(&mut self, patience: Duration) -> Option<(usize, Delivery)> {
        let deadline = Instant::now() + patience;
        loop {
            while let Ok(event) = self.events.try_recv() {
                self.receive(event);
            }
            let delivery = self.deliver();
            self.recover();
            self.ask();
            if delivery.is_some() || self.is_idle() {
                return delivery;
            }
            while let Some(ended) = self.tasks.try_join_next() {
                // Its logs would wait for ever.
                if let Ok(panic) = ended.map_or_else(|error| error.try_into_panic().map_err(drop), Err) {
                    std::panic::resume_unwind(panic);
                }
            }
            let event = self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?;
            self.receive(event);
        }
    }

    pub fn waiting(&self) -> Option<Wait> {
        let leaderless = self.failing.first().map(|&log| self.logs[log].source.partition.partition);
        let throttling = || self.brokers.keys().copied().find(|&broker| self.is_throttled(broker));
        leaderless.map(|partition| Wait::Leader { partition }).or_else(|| Some(Wait::Quota { broker: throttling()? }))
    }

    /// A broker whose quota has slowed this reader at any time.
    pub fn throttled_by(&self) -> Option<i32> {
        self.brokers.iter().find(|(_, state)| state.quota.is_some()).map(|(&broker, _)| broker)
    }

    fn is_throttled(&self, broker: i32) -> bool {
        self.brokers
            .get(&broker)
            .and_then(|state| state.quota.as_ref())
            .is_some_and(requests::ObservedQuota::is_in_force)
    }

    fn deliver(&mut self) -> Option<(usize, Delivery)> {
        while let Some(log) = self.ready.pop_front() {
            let state = &mut self.logs[log];
            state.is_ready = false;
            let Some(pieces) = &mut state.pieces else { continue };
            if let Some((delivery, charge)) = pieces.deliver() {
                // Threads that work on different logs need not wait for each other, yet a reply should be let go soon.
                state.is_ready = true;
                self.ready.insert(self.ready.len().min(self.limits.threads - 1), log);
                self.release(charge);
                return Some((log, delivery));
            }
            let outcome = match &state.error {
                _ if pieces.is_finished() => Ok(()),
                Some(error) if pieces.is_empty() => Err(error.clone()),
                _ => continue,
            };
            self.close(log);
            return Some((log, Delivery::End(outcome)));
        }
        None
    }

    /// After any change to a log: it may have something to deliver, or to ask for.
    fn resume(&mut self, log: usize) {
        if self.logs[log].error.is_some() {
            self.discard_after_hole(log);
        }
        let state = &mut self.logs[log];
        if !std::mem::replace(&mut state.is_ready, true) {
            self.ready.push_back(log);
        }
        if !state.may_ask() {
            return;
        }
        let Some(broker) = state.broker() else { return self.fail(log, KafkaError::NoLeader, Instant::now()) };
        let is_urgent = state.pieces.as_mut().is_some_and(Pieces::has_hole);
        let queue = &mut self.brokers.entry(broker).or_default().queue;
        match (state.queued_at.replace(broker) == Some(broker), is_urgent) {
            (true, false) => {}
            (false, false) => queue.push_back(log),
            (_, true) => {
                queue.retain(|&queued| queued != log);
                queue.push_front(log);
            }
        }
    }

    fn release(&mut self, charges: impl IntoIterator<Item = BudgetCharge>) {
        for charge in charges {
            self.brokers.entry(charge.broker).or_default().bytes -= charge.bytes;
        }
    }
}

impl LogState {
    fn broker(&self) -> Option<i32> {
        if let Replica::Near(broker) = self.replica { Some(broker) } else { self.source.partition.leader }
    }

    fn may_ask(&mut self) -> bool {
        self.error.is_none()
            && self.failing.as_ref().is_none_or(FailureState::may_retry)
            && self.pieces.as_mut().is_some_and(|pieces| pieces.first_missing().is_some())
    }
}
