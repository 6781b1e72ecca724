//! How the cluster is doing, as the header says it in every view.

use std::time::Instant;

use super::{Effects, FindingsCache, Rebuild, is_same};
use crate::diagnosis::{self, Replication};
use crate::model::Problem;
use crate::projection::{LaneId, Snapshot};

/// The rest are only counted.
const MOST_FINDINGS: usize = 8;

/// The cluster's health in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterStatus {
    Connecting,
    Healthy,
    /// Nothing is known to be wrong with the brokers, but the findings are not complete.
    Undecided,
    /// A broker is down, a partition lacks a replica, or a lane is failing.
    Degraded,
    Disconnected,
}

/// What is worked out once for each snapshot, since it takes a walk through every partition.
#[derive(Default)]
pub struct HealthSummary {
    pub absent_brokers: usize,
    /// The gravest state that any partition is in, and how many are in it.
    pub worst: Option<(Replication, usize)>,
    pub findings: FindingsCache<MOST_FINDINGS>,
    rebuild: Rebuild<(usize, Option<(Replication, usize)>)>,
    /// The doctor has opened by itself, which it does once.
    pub(super) has_opened_doctor: bool,
}

impl HealthSummary {
    pub(super) fn refresh(&mut self, before: &Snapshot, snapshot: &Snapshot) {
        if !is_same(&before.topology, &snapshot.topology) || !is_same(&before.configs, &snapshot.configs) {
            self.rebuild.mark_stale();
        }
    }

    pub(super) fn settle(&mut self, snapshot: &Snapshot, now: Instant, effects: &mut Effects) {
        let count = |snapshot: &Snapshot| {
            let absent_brokers = snapshot.topology.as_ref().map_or(0, |topology| topology.absent_brokers().len());
            let unhealthy = diagnosis::unhealthy_rows(snapshot);
            let worst = unhealthy.iter().map(|row| row.replication).max();
            (
                absent_brokers,
                worst.map(|worst| (worst, unhealthy.iter().filter(|row| row.replication == worst).count())),
            )
        };
        if let Some(counts) = self.rebuild.settle(snapshot, now, effects, || count) {
            (self.absent_brokers, self.worst) = counts;
        }
        self.findings.settle(snapshot, now, effects);
    }

    pub fn status(&self, snapshot: &Snapshot) -> ClusterStatus {
        let is_undecided = self.findings.found.as_ref().is_none_or(|found| !found.coverage.is_complete());
        if is_disconnected(snapshot) {
            ClusterStatus::Disconnected
        } else if snapshot.topology.is_none() {
            ClusterStatus::Connecting
        } else if self.absent_brokers > 0
            || self.worst.is_some()
            || snapshot.lanes.iter().any(|lane| lane.is_troubled())
        {
            ClusterStatus::Degraded
        } else if snapshot.evidence.is_none() || is_undecided {
            ClusterStatus::Undecided
        } else {
            ClusterStatus::Healthy
        }
    }
}

pub fn is_disconnected(snapshot: &Snapshot) -> bool {
    snapshot.lane(LaneId::Topology).is_some_and(|lane| lane.error.is_some() && (lane.stale || lane.read_at.is_none()))
}

/// Why the cluster has never answered.
pub fn first_failure(snapshot: &Snapshot) -> Option<&Problem> {
    snapshot.lane(LaneId::Topology)?.error.as_ref().filter(|_| snapshot.topology.is_none())
}
