//! How does the projection stay fresh? One task per lane: read, swap in the new table, signal, sleep.

mod offsets;
mod subjects;
mod topology;
mod watermarks;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::config::Tuning;
use crate::kafka::{Admin, Fault};
use crate::model::Problem;
use crate::projection::{LaneHealth, LaneId, LaneState, Projection};
use offsets::{Interest, OffsetsLane};
pub use subjects::SubjectsLane;
use topology::TopologyLane;
use watermarks::WatermarksLane;

/// A lane that got nothing tries again after this, then twice this, and so on up to its period.
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// However often it is woken, a lane rests this long between reads.
const LEAST_REST: Duration = Duration::from_millis(100);

/// What a command that reads once needs of the lanes.
#[derive(Clone, Debug)]
pub enum Need {
    /// Brokers, topics and partitions.
    Topology,
    /// The watermarks too, of one topic or of all. With `rate_over` they are read twice, that far apart.
    Topics {
        only: Option<Arc<str>>,
        rate_over: Option<Duration>,
    },
    /// Members and lag too, of one group or of all.
    Groups {
        only: Option<Arc<str>>,
    },
    /// The topics, and the registry's subjects.
    Subjects,
    Everything,
}

/// What all lanes share.
struct Context {
    admin: Arc<Admin>,
    projection: Arc<Projection>,
    tuning: Tuning,
    interest: Interest,
    alarms: [Notify; LaneId::ALL.len()],
}

impl Context {
    fn wake(&self, lane: LaneId) {
        self.alarms[lane as usize].notify_one();
    }
}

/// How a read that replaced its table went.
enum Reading {
    Whole,
    /// Some brokers, partitions or groups failed, the first of them like this.
    Partial(Trouble),
    /// The lane has no source.
    Off,
    /// Nothing was due, or a table that the lane builds on is not there yet.
    Skipped,
}

impl From<Option<Fault>> for Reading {
    fn from(first_fault: Option<Fault>) -> Self {
        first_fault.map_or(Self::Whole, |fault| Self::Partial(fault.into()))
    }
}

struct Trouble(Problem);

impl<Cause: Into<Problem>> From<Cause> for Trouble {
    fn from(cause: Cause) -> Self {
        Self(cause.into())
    }
}

trait Lane: Send + 'static {
    const ID: LaneId;

    /// On an error the old table stays.
    fn read(&mut self, context: &Context) -> impl Future<Output = Result<Reading, Trouble>> + Send;

    /// Counted from the end of a read.
    fn period(tuning: &Tuning) -> Duration;
}

/// Dropping it stops the lanes.
pub struct Lanes {
    context: Arc<Context>,
    subjects: SubjectsLane,
    runtime: Handle,
    tasks: Mutex<JoinSet<()>>,
}

impl Lanes {
    pub fn new(
        admin: Arc<Admin>,
        projection: Arc<Projection>,
        subjects: SubjectsLane,
        tuning: Tuning,
        runtime: Handle,
    ) -> Self {
        let context = Context { admin, projection, tuning, interest: Interest::default(), alarms: Default::default() };
        Self { context: Arc::new(context), subjects, runtime, tasks: Mutex::default() }
    }

    pub fn run(&self) {
        let mut tasks = self.tasks.lock().unwrap_or_else(PoisonError::into_inner);
        if tasks.is_empty() {
            tasks.spawn_on(run(TopologyLane::default(), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(WatermarksLane::default(), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(self.subjects.clone(), self.context.clone()), &self.runtime);
            tasks.spawn_on(run(OffsetsLane::default(), self.context.clone()), &self.runtime);
        }
    }

    /// Fails only without a topology. What else went wrong is in the lanes' health.
    pub async fn read_once(&self, need: Need) -> Result<(), Problem> {
        let context = &*self.context;
        let groups = match &need {
            Need::Topology | Need::Topics { .. } | Need::Subjects => topology::GroupScope::None,
            Need::Groups { only: Some(name) } => topology::GroupScope::One(name.clone()),
            Need::Groups { only: None } | Need::Everything => topology::GroupScope::All,
        };
        if let Some(problem) = turn(&mut TopologyLane { groups }, context).await {
            return Err(problem);
        }
        match need {
            Need::Topology => {}
            Need::Topics { only, rate_over } => {
                let mut lane = WatermarksLane::once(only);
                turn(&mut lane, context).await;
                if let Some(pause) = rate_over {
                    tokio::time::sleep(pause).await;
                    turn(&mut lane, context).await;
                }
            }
            Need::Groups { .. } => drop(turn(&mut OffsetsLane::default(), context).await),
            Need::Subjects => drop(turn(&mut self.subjects.clone(), context).await),
            Need::Everything => {
                let mut subjects = self.subjects.clone();
                let (mut watermarks, mut offsets) = (WatermarksLane::default(), OffsetsLane::default());
                tokio::join!(turn(&mut watermarks, context), turn(&mut offsets, context), turn(&mut subjects, context));
            }
        }
        Ok(())
    }

    pub fn are_running(&self) -> bool {
        !self.tasks.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    pub fn refresh(&self) {
        self.context.interest.want_all();
        LaneId::ALL.into_iter().for_each(|lane| self.context.wake(lane));
    }

    pub fn look_at_groups(&self, names: impl IntoIterator<Item = Arc<str>>) {
        if self.context.interest.note(names, Instant::now(), self.context.tuning.interest_ttl) {
            self.context.wake(LaneId::Offsets);
        }
    }
}

async fn run<L: Lane>(mut lane: L, context: Arc<Context>) {
    let period = L::period(&context.tuning);
    let mut retry = FIRST_RETRY;
    loop {
        let rest = match turn(&mut lane, &context).await {
            Some(problem) if problem.code != "login" && problem.code != "denied" => {
                let rest = retry.min(period);
                retry = rest * 2;
                rest
            }
            _ => {
                retry = FIRST_RETRY;
                period
            }
        };
        let ended = tokio::time::Instant::now();
        if tokio::time::timeout(rest, context.alarms[L::ID as usize].notified()).await.is_ok()
            && context.projection.health(L::ID).state != LaneState::Pending
        {
            tokio::time::sleep_until(ended + LEAST_REST).await;
        }
    }
}

/// One read, with its health and its commit. Gives the problem if the read got nothing.
async fn turn<L: Lane>(lane: &mut L, context: &Context) -> Option<Problem> {
    let began = Instant::now();
    let (error, stale) = match lane.read(context).await {
        Ok(Reading::Skipped) => return None,
        Ok(Reading::Off) if context.projection.health(L::ID).state == LaneState::Off => return None,
        Ok(Reading::Off) => {
            context.projection.set_health(LaneHealth { state: LaneState::Off, ..LaneHealth::pending(L::ID) });
            context.projection.commit(L::ID);
            return None;
        }
        Ok(Reading::Whole) => (None, false),
        Ok(Reading::Partial(Trouble(problem))) => (Some(problem), false),
        Err(Trouble(problem)) => (Some(problem), true),
    };
    let before = context.projection.health(L::ID);
    let state = match error.as_ref().map(|problem| problem.code) {
        None => LaneState::Ok,
        Some("denied") => LaneState::Denied,
        Some("unsupported") => LaneState::Unsupported,
        Some(_) => LaneState::Failing,
    };
    if error != before.error {
        tracing::info!(lane = L::ID.name(), state = state.name(), ?error, "a lane's health changed");
        // Trouble elsewhere, or its end, often means that a broker or a topic has come or gone.
        if matches!(L::ID, LaneId::Watermarks | LaneId::Offsets) {
            context.wake(LaneId::Topology);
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
