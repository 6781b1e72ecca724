//! What does the cluster look like? Immutable tables that lanes swap in and everything else reads without waiting.

mod access;
mod acl;
mod attachment;
mod configs;
pub mod connectors;
pub mod evidence;
mod groups;
mod health;
mod log_dirs;
mod offsets;
mod progress;
mod reassignments;
pub mod subjects;
mod throttles;
mod topology;
mod trend;
mod watermarks;

use std::sync::Arc;

use arc_swap::{ArcSwap, ArcSwapOption};
use tokio::sync::watch;

pub use access::{Quota, QuotaEntity, ScramCredential, ScramUser};
pub use acl::{Acl, Operation, PatternType, Permission, ResourceType};
pub use attachment::{Attachment, TableOrigin};
pub use configs::{ConfigEntry, ConfigSet, ConfigSource, ConfigValue, Configs, ConfigsResult};
pub use groups::{COMMIT_LOG_TOPIC, Group, GroupKind, Groups, Member, commit_log_partition};
pub use health::{LaneHealth, LaneId, LaneState};
pub use log_dirs::{LogDir, LogDirs, ReplicaSize, TopicSizes, Volume};
pub use offsets::{GroupOffsets, Offsets, PartitionOffsets};
pub use progress::{CommitCadence, LagHistory, LagSample, OffsetSums, Stall};
pub use reassignments::{LogSizes, MoveSizes, PartitionName, Reassignment, Reassignments};
pub use throttles::{ThrottleSide, ThrottledReplica, ThrottledReplicas};
pub use topology::{Broker, Partition, Topic, TopicId, Topology};
pub use trend::Trend;
pub use watermarks::{PartitionWatermarks, TopicWatermarks, Watermarks};

/// The cluster's tables as they are now. One slot per table. Only lanes store into it.
#[derive(Default)]
pub struct Projection {
    pub topology: ArcSwapOption<Topology>,
    pub groups: ArcSwapOption<Groups>,
    pub watermarks: ArcSwapOption<Watermarks>,
    pub offsets: ArcSwapOption<Offsets>,
    pub evidence: ArcSwapOption<evidence::Evidence>,
    pub subjects: ArcSwapOption<subjects::Subjects>,
    pub connectors: ArcSwapOption<connectors::Connectors>,
    pub configs: ArcSwapOption<Configs>,
    pub log_dirs: ArcSwapOption<LogDirs>,
    pub acls: ArcSwapOption<Vec<Acl>>,
    pub quotas: ArcSwapOption<Vec<Quota>>,
    pub users: ArcSwapOption<Vec<ScramUser>>,
    pub attachment: ArcSwapOption<Attachment>,
    health: HealthByLane,
    commits: watch::Sender<CommitCounts>,
}

type CommitCounts = [u64; LaneId::ALL.len()];

/// The tables at one moment. A table is `None` until its lane's first good read.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub topology: Option<Arc<Topology>>,
    /// Read by the topology lane too, but after the topics, which never wait for it.
    pub groups: Option<Arc<Groups>>,
    pub watermarks: Option<Arc<Watermarks>>,
    pub offsets: Option<Arc<Offsets>>,
    /// It builds on the offsets, and is committed under their lane.
    pub evidence: Option<Arc<evidence::Evidence>>,
    pub subjects: Option<Arc<subjects::Subjects>>,
    pub connectors: Option<Arc<connectors::Connectors>>,
    pub configs: Option<Arc<Configs>>,
    pub log_dirs: Option<Arc<LogDirs>>,
    pub acls: Option<Arc<Vec<Acl>>>,
    pub quotas: Option<Arc<Vec<Quota>>>,
    pub users: Option<Arc<Vec<ScramUser>>>,
    /// In the order of [`LaneId::ALL`]. Kafka Connect's is there only if one is set up.
    pub lanes: Vec<Arc<LaneHealth>>,
    /// `None` unless klane was told to attach to a topic. It is committed under the topology's lane.
    pub attachment: Option<Arc<Attachment>>,
}

impl Snapshot {
    pub fn lane(&self, id: LaneId) -> Option<&LaneHealth> {
        self.lanes.iter().map(Arc::as_ref).find(|health| health.id == id)
    }
}

struct HealthByLane([ArcSwap<LaneHealth>; LaneId::ALL.len()]);

impl Default for HealthByLane {
    fn default() -> Self {
        Self(LaneId::ALL.map(|id| ArcSwap::from_pointee(LaneHealth::at_start(id))))
    }
}

impl Projection {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            // First, so that no table is older than its lane's age says.
            lanes: self.health.0.iter().map(ArcSwap::load_full).filter(|lane| lane.exists()).collect(),
            topology: self.topology.load_full(),
            groups: self.groups.load_full(),
            watermarks: self.watermarks.load_full(),
            offsets: self.offsets.load_full(),
            evidence: self.evidence.load_full(),
            subjects: self.subjects.load_full(),
            connectors: self.connectors.load_full(),
            configs: self.configs.load_full(),
            log_dirs: self.log_dirs.load_full(),
            acls: self.acls.load_full(),
            quotas: self.quotas.load_full(),
            users: self.users.load_full(),
            attachment: self.attachment.load_full(),
        }
    }

    pub fn health(&self, lane: LaneId) -> Arc<LaneHealth> {
        self.health.0[lane as usize].load_full()
    }

    pub fn set_health(&self, health: LaneHealth) {
        self.health.0[health.id as usize].store(Arc::new(health));
    }

    /// Tells every listener that this lane's tables or health changed.
    pub fn commit(&self, lane: LaneId) {
        self.commits.send_modify(|counts| counts[lane as usize] += 1);
    }

    /// Of all lanes, since the start.
    pub fn commit_count(&self) -> u64 {
        self.commits.borrow().iter().sum()
    }

    pub fn commits(&self) -> CommitListener {
        CommitListener { counts: self.commits.subscribe(), seen: CommitCounts::default() }
    }
}

/// A listener for commits. Those that come while it is busy merge, so it never holds up a lane.
pub struct CommitListener {
    counts: watch::Receiver<CommitCounts>,
    seen: CommitCounts,
}

impl CommitListener {
    pub fn skipping_past(self) -> Self {
        let seen = *self.counts.borrow();
        Self { seen, ..self }
    }

    /// The lanes that have committed since the last call, or since the start. Safe to cancel.
    pub async fn next(&mut self) -> Vec<LaneId> {
        let seen = self.seen;
        let Ok(counts) = self.counts.wait_for(|counts| *counts != seen).await.map(|counts| *counts) else {
            return std::future::pending().await;
        };
        self.seen = counts;
        LaneId::ALL.into_iter().filter(|&lane| counts[lane as usize] != seen[lane as usize]).collect()
    }
}
