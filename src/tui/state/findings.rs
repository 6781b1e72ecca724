//! The findings of the latest snapshot: at once on a small cluster, and from another thread on a large one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Effects;
use super::rebuild::is_large;
use crate::diagnosis::{self, Answer, CheckOptions, Findings};
use crate::projection::{LaneHealth, Snapshot};
use crate::tui::task::{Task, TaskContext, TaskReceiver, blocking};

/// Tables change every second or two, so on a large cluster the work rests this many times as long as it took.
const REST: u32 = 500;
const LONGEST_REST: Duration = Duration::from_secs(8);

/// The latest findings. It lists `MOST` of them, and counts the rest.
#[derive(Default)]
pub struct FindingsCache<const MOST: usize> {
    /// `None` until the first have come.
    pub found: Option<Answer<Findings>>,
    /// Always the latest, since an older one would keep its tables in memory.
    seen: Snapshot,
    is_stale: bool,
    /// The last findings were made before there was any evidence.
    lacked_evidence: bool,
    task: Option<TaskReceiver<Answer<Findings>>>,
    began_at: Option<Instant>,
    rested_at: Option<Instant>,
}

impl<const MOST: usize> FindingsCache<MOST> {
    /// Returns whether there are new findings.
    pub fn settle(&mut self, snapshot: &Snapshot, now: Instant, effects: &mut Effects) -> bool {
        let mut fresh = TaskReceiver::take(&mut self.task);
        if let Some(began_at) = self.began_at.take_if(|_| self.task.is_none()) {
            self.rested_at = Some(now + LONGEST_REST.min(now.saturating_duration_since(began_at) * REST));
        }
        // The evidence comes last, and the first whole findings must not wait.
        let is_rested = self.lacked_evidence || self.rested_at.is_none_or(|at| at <= now);
        if !same_grounds(&self.seen, snapshot) {
            (self.seen, self.is_stale) = (snapshot.clone(), true);
        }
        if self.task.is_none() && is_rested && std::mem::take(&mut self.is_stale) {
            self.lacked_evidence = snapshot.evidence.is_none();
            let snapshot = snapshot.clone();
            if is_large(&snapshot) {
                self.began_at = Some(now);
                self.task = Some(effects.start(FindProblems { snapshot, most: MOST }));
            } else {
                fresh = Some(diagnosis::findings(&snapshot, &CheckOptions::listing(MOST)));
            }
        }
        fresh.map(|fresh| self.found = Some(fresh)).is_some()
    }
}

/// Whether no lane has begun or ceased to fail, or to be stale.
pub fn same_lane_states(left: &Snapshot, right: &Snapshot) -> bool {
    let state = |lane: &Arc<LaneHealth>| (lane.state, lane.stale);
    left.lanes.iter().zip(&right.lanes).all(|(left, right)| state(left) == state(right))
}

fn same_grounds(left: &Snapshot, right: &Snapshot) -> bool {
    same_lane_states(left, right)
        && is_same(&left.log_dirs, &right.log_dirs)
        && is_same(&left.topology, &right.topology)
        && is_same(&left.watermarks, &right.watermarks)
        && is_same(&left.configs, &right.configs)
        && is_same(&left.groups, &right.groups)
        && is_same(&left.connectors, &right.connectors)
        && is_same(&left.offsets, &right.offsets)
        && is_same(&left.evidence, &right.evidence)
}

struct FindProblems {
    snapshot: Snapshot,
    most: usize,
}

impl Task for FindProblems {
    type Output = Answer<Findings>;
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        blocking(move || diagnosis::findings(&self.snapshot, &CheckOptions::listing(self.most))).await
    }
}

/// Whether two snapshots hold the very same table, so that what was made from it still stands.
pub fn is_same<Table>(left: &Option<Arc<Table>>, right: &Option<Arc<Table>>) -> bool {
    left.as_ref().map(Arc::as_ptr) == right.as_ref().map(Arc::as_ptr)
}
