//! How does the projection stay fresh? One task per lane: read, swap in the new table, signal, sleep.

mod access;
mod attached;
mod configs;
mod connect;
mod evidence;
mod log_dirs;
mod move_sizes;
mod offsets;
mod once;
mod optional;
mod subjects;
#[cfg(test)]
mod tests;
mod topology;
mod watermarks;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::config::Tuning;
use crate::kafka::{Client, KafkaError};
use crate::model::{ErrorCode, Problem, supervised};
use crate::projection::evidence::Evidence;
use crate::projection::{LaneHealth, LaneId, LaneState, Projection};
use access::{AclsLane, QuotasLane, UsersLane};
use configs::ConfigsLane;
use connect::ConnectLane;
use log_dirs::LogDirsLane;
use offsets::{OffsetsLane, WatchedGroups};
pub use once::LaneNeeds;
pub use subjects::SubjectsLane;
use topology::TopologyLane;
use watermarks::WatermarksLane;

/// A lane that got nothing tries again after this, then twice this, and so on up to its period.
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// The same for one that got a part.
const FIRST_RETRY_OF_PART: Duration = Duration::from_secs(3);
/// Refreshes that come faster, as from a key held down, wait and are served as one.
const REFRESH_GAP: Duration = Duration::from_secs(1);
/// How long the optional lanes let counts and lag go first.
const HEAD_START: Duration = Duration::from_secs(2);
/// However often it is woken, a lane rests this long between reads.
const MIN_REST: Duration = Duration::from_millis(100);

/// What all lanes share.
struct LaneContext {
    client: Arc<Client>,
    projection: Arc<Projection>,
    tuning: Tuning,
    watched_groups: WatchedGroups,
    wakeups: [Notify; LaneId::ALL.len()],
    refreshes: AtomicU64,
}

/// How many of the user's refreshes a lane has acted on.
#[derive(Clone, Default)]
struct RefreshesSeen(u64);

impl RefreshesSeen {
    fn any_new(&mut self, context: &LaneContext) -> bool {
        let count = context.refreshes.load(Relaxed);
        std::mem::replace(&mut self.0, count) != count
    }
}

/// Whose configs or sizes to read.
#[derive(Clone, PartialEq, Eq)]
enum ReadScope {
    All,
    Topic(Arc<str>),
    Broker(i32),
    /// The topics that have lost replicas.
    Unhealthy,
    /// Those, and these.
    UnhealthyOr(BTreeSet<Arc<str>>),
    /// The partitions that are being reassigned.
    Moving,
}

impl LaneContext {
    fn new(client: Arc<Client>, projection: Arc<Projection>, tuning: Tuning) -> Self {
        let (watched_groups, wakeups, refreshes) = Default::default();
        Self { client, projection, tuning, watched_groups, wakeups, refreshes }
    }

    fn wake(&self, lane: LaneId) {
        self.wakeups[lane as usize].notify_one();
    }

    /// Waits until each of these lanes has given a table or failed to.
    async fn until_tried(&self, lanes: &[LaneId]) {
        let mut commits = self.projection.commits();
        while lanes.iter().any(|&lane| self.projection.health(lane).state == LaneState::Pending) {
            commits.next().await;
        }
    }

    async fn until_connected(&self) {
        let mut commits = self.projection.commits();
        while self.projection.topology.load().is_none() {
            commits.next().await;
        }
    }
}

/// How a read that replaced its table went.
enum ReadOutcome {
    Whole,
    /// Some brokers, partitions or groups failed, the first of them like this.
    Partial(Problem),
    /// The lane has no source.
    Off,
    /// Nothing was due, or a table that the lane builds on is not there yet.
    Skipped,
}

impl ReadOutcome {
    fn of(problem: Option<Problem>, got_something: bool) -> Result<Self, Problem> {
        match problem {
            None => Ok(Self::Whole),
            Some(problem) if got_something => Ok(Self::Partial(problem)),
            Some(problem) => Err(problem),
        }
    }
}

impl From<Option<KafkaError>> for ReadOutcome {
    fn from(first_error: Option<KafkaError>) -> Self {
        first_error.map_or(Self::Whole, |error| Self::Partial(error.into()))
    }
}

/// One task that keeps some of the projection's tables fresh.
trait Lane: Clone + Send + 'static {
    const ID: LaneId;

    /// On an error the old table stays.
    fn read(&mut self, context: &LaneContext) -> impl Future<Output = Result<ReadOutcome, Problem>> + Send;

    /// Counted from the end of a read.
    fn period(tuning: &Tuning) -> Duration {
        match Self::ID {
            LaneId::Topology => tuning.topology_period,
            LaneId::Watermarks => tuning.end_offsets_period,
            LaneId::Offsets => tuning.offsets_period.min(tuning.idle_offsets_period),
            LaneId::Subjects => tuning.subjects_period,
            LaneId::Connect => tuning.connect_period,
            LaneId::Configs => tuning.configs_period,
            LaneId::LogDirs => tuning.log_dirs_period,
            LaneId::Acls => tuning.acls_period,
            LaneId::Quotas => tuning.quotas_period,
            LaneId::Users => tuning.users_period,
        }
    }

    /// Until the next read is due.
    fn rest(&self, tuning: &Tuning) -> Duration {
        Self::period(tuning)
    }
}

/// All lanes of one cluster. Dropping it stops the lanes.
pub struct Lanes {
    context: Arc<LaneContext>,
    subjects: SubjectsLane,
    runtime: Handle,
    tasks: Mutex<JoinSet<()>>,
    /// It may run while the others' tables come from a publisher.
    own_subjects: Mutex<JoinSet<()>>,
    connect: Option<ConnectLane>,
    connect_task: Mutex<JoinSet<()>>,
}

impl Lanes {
    pub fn new(
        client: Arc<Client>,
        projection: Arc<Projection>,
        subjects: SubjectsLane,
        tuning: Tuning,
        runtime: Handle,
    ) -> Self {
        let context = LaneContext::new(client, projection, tuning);
        Self {
            context: Arc::new(context),
            subjects,
            runtime,
            tasks: Mutex::default(),
            own_subjects: Mutex::default(),
            connect: None,
            connect_task: Mutex::default(),
        }
    }

    pub fn run(&self) {
        let mut tasks = self.tasks.lock();
        if tasks.is_empty() {
            *self.own_subjects.lock() = JoinSet::new();
            tasks.spawn_on(run(TopologyLane::default(), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(WatermarksLane::default(), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(self.subjects.clone(), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(OffsetsLane::default(), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(ConfigsLane::new(ReadScope::All), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(LogDirsLane::new(ReadScope::All), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(AclsLane, self.context.clone()), &self.runtime);
            tasks.spawn_on(run(QuotasLane, self.context.clone()), &self.runtime);
            tasks.spawn_on(run(UsersLane, self.context.clone()), &self.runtime);
        }
    }

    pub fn are_running(&self) -> bool {
        !self.tasks.lock().is_empty()
    }

    pub fn refresh(&self) {
        self.context.refreshes.fetch_add(1, Relaxed);
        LaneId::ALL.into_iter().for_each(|lane| self.context.wake(lane));
    }

    pub fn publish(&self, evidence: Evidence) {
        self.context.projection.evidence.store(Some(Arc::new(evidence)));
        self.context.projection.commit(LaneId::Offsets);
    }

    pub fn look_at_groups(&self, names: impl IntoIterator<Item = Arc<str>>) {
        if self.context.watched_groups.note(names, Instant::now(), self.context.tuning.interest_ttl) {
            self.context.wake(LaneId::Offsets);
        }
    }
}

async fn run<L: Lane>(mut lane: L, context: Arc<LaneContext>) {
    if L::ID.is_optional() {
        // Until then each would only try the same address, or the same wrong password.
        context.until_connected().await;
        let _ = tokio::time::timeout(HEAD_START, context.until_tried(&[LaneId::Watermarks, LaneId::Offsets])).await;
    }
    let mut retry: Option<Duration> = None;
    let mut refreshes = RefreshesSeen::default();
    let mut next_refresh = tokio::time::Instant::now();
    let unused = lane.clone();
    loop {
        // A panic may have left it halfway through anything.
        if read_lane(&mut lane, &context).await.is_some_and(|problem| problem.code == ErrorCode::Internal) {
            lane = unused.clone();
        }
        let health = context.projection.health(L::ID);
        let may_pass = health.state == LaneState::Failing
            && health.error.as_ref().is_some_and(|error| error.code != ErrorCode::Login);
        let first_retry = if health.stale { FIRST_RETRY } else { FIRST_RETRY_OF_PART };
        retry = may_pass.then(|| retry.map_or(first_retry, |last| last * 2).min(L::period(&context.tuning)));
        let rest = retry.unwrap_or_else(|| lane.rest(&context.tuning));
        let ended = tokio::time::Instant::now();
        if tokio::time::timeout(rest, context.wakeups[L::ID as usize].notified()).await.is_ok()
            && context.projection.health(L::ID).state != LaneState::Pending
        {
            tokio::time::sleep_until(ended + MIN_REST).await;
        }
        if refreshes.any_new(&context) {
            tokio::time::sleep_until(next_refresh).await;
            next_refresh = tokio::time::Instant::now() + REFRESH_GAP;
        }
    }
}

/// One read, with its health and its commit. Gives the problem if the read got nothing.
async fn read_lane<L: Lane>(lane: &mut L, context: &LaneContext) -> Option<Problem> {
    let began = Instant::now();
    let read = supervised(&format!("the {} lane", L::ID.name()), lane.read(context)).await;
    let (error, stale) = match read.flatten() {
        Ok(ReadOutcome::Skipped) => return None,
        Ok(ReadOutcome::Off) if context.projection.health(L::ID).state == LaneState::Off => return None,
        Ok(ReadOutcome::Off) => {
            context.projection.set_health(LaneHealth { state: LaneState::Off, ..LaneHealth::pending(L::ID) });
            context.projection.commit(L::ID);
            return None;
        }
        Ok(ReadOutcome::Whole) => (None, false),
        Ok(ReadOutcome::Partial(problem)) => (Some(problem), false),
        Err(problem) => (Some(problem), true),
    };
    let before = context.projection.health(L::ID);
    let state = match error.as_ref().map(|problem| problem.code) {
        None => LaneState::Ok,
        Some(ErrorCode::Denied) => LaneState::Denied,
        Some(ErrorCode::Unsupported) => LaneState::Unsupported,
        Some(_) => LaneState::Failing,
    };
    if error != before.error {
        tracing::info!(lane = L::ID.name(), state = state.name(), ?error, "a lane's health changed");
        // A failure elsewhere, or its end, often means that a broker or a topic has come or gone.
        if matches!(L::ID, LaneId::Watermarks | LaneId::Offsets) {
            context.wake(LaneId::Topology);
        }
        // After a long outage the others would be up to a period away from their next try.
        if L::ID == LaneId::Topology && error.is_none() {
            let is_failing =
                |&lane: &LaneId| lane != L::ID && context.projection.health(lane).state == LaneState::Failing;
            LaneId::ALL.into_iter().filter(is_failing).for_each(|lane| context.wake(lane));
        }
    }
    context.projection.set_health(LaneHealth {
        id: L::ID,
        state,
        read_at: if stale { before.read_at } else { Some(Instant::now()) },
        duration: Some(began.elapsed()),
        error: error.clone(),
        stale,
    });
    context.projection.commit(L::ID);
    error.filter(|_| stale)
}
