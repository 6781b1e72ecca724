//! The findings of the latest snapshot: at once on a small cluster, and from another thread on a large one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Effects;
use super::rebuild::{Pause, Rebuild};
use crate::diagnosis::{self, Answer, CheckOptions, Findings};
use crate::projection::{LaneHealth, Snapshot};

/// Longer than a list's, since findings are made in every view, and even when nobody looks.
const PAUSE: Pause = Pause { factor: 500, longest: Duration::from_secs(8) };

/// The latest findings. It lists `MOST` of them, and counts the rest.
pub struct FindingsCache<const MOST: usize> {
    /// `None` until the first have come.
    pub found: Option<Answer<Findings>>,
    /// Always the latest, since an older one would keep its tables in memory.
    seen: Snapshot,
    rebuild: Rebuild<Answer<Findings>>,
}

impl<const MOST: usize> Default for FindingsCache<MOST> {
    fn default() -> Self {
        Self { found: None, seen: Snapshot::default(), rebuild: Rebuild::pausing(PAUSE) }
    }
}

impl<const MOST: usize> FindingsCache<MOST> {
    /// Returns whether there are new findings.
    pub fn settle(&mut self, snapshot: &Snapshot, now: Instant, effects: &mut Effects) -> bool {
        if !same_grounds(&self.seen, snapshot) {
            self.seen = snapshot.clone();
            self.rebuild.mark_stale();
        }
        let find = |snapshot: &Snapshot| diagnosis::findings(snapshot, &CheckOptions::listing(MOST));
        let fresh = self.rebuild.settle(snapshot, now, effects, || find);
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

/// Whether two snapshots hold the very same table, so that what was made from it still stands.
pub fn is_same<Table>(left: &Option<Arc<Table>>, right: &Option<Arc<Table>>) -> bool {
    left.as_ref().map(Arc::as_ptr) == right.as_ref().map(Arc::as_ptr)
}
