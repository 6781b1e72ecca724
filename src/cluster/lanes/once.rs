//! One read of the lanes that a command needs.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::access::{AclsLane, QuotasLane, UsersLane};
use super::configs::ConfigsLane;
use super::log_dirs::LogDirsLane;
use super::offsets::OffsetsLane;
use super::topology::{GroupScope, TopologyLane};
use super::watermarks::WatermarksLane;
use super::{Lane, LaneContext, Lanes, ReadScope, read_lane};
use crate::model::Problem;
use crate::projection::{LaneId, Topology};

/// Between the two looks at a move's logs, which give its pace and its partition's traffic.
const PACE_OVER: Duration = Duration::from_secs(1);

/// What a command that reads once needs of the lanes. Each includes the topology.
#[derive(Clone, Debug)]
pub enum LaneNeeds {
    /// Brokers, topics and partitions.
    Topology,
    /// Watermarks and sizes, of all topics, or of one with its configs. With `rate_over` the watermarks are read
    /// twice, that far apart.
    Topics {
        only: Option<Arc<str>>,
        rate_over: Option<Duration>,
    },
    /// Members and lag, of one group or of all.
    Groups {
        only: Option<Arc<str>>,
    },
    /// Those, and what findings rest on besides: watermarks, sizes, and the configs of the topics at stake.
    Findings {
        only: Option<Arc<str>>,
    },
    /// The disks of all brokers, or of one with its configs.
    Brokers {
        only: Option<i32>,
    },
    /// The configs that tell how bad a loss of replicas is.
    Unhealthy,
    /// The sizes of the partitions that are moving, and the throttles.
    Reassignments,
    /// The registry's subjects.
    Subjects,
    /// What the sinks' lag rests on. The connectors themselves are read beside it, since they need no broker.
    Connectors,
    Acls,
    Quotas,
    Users,
    Everything,
}

impl LaneNeeds {
    /// Those that it reads from.
    pub fn lanes(&self) -> &'static [LaneId] {
        use LaneId::*;
        match self {
            Self::Topology => &[Topology],
            Self::Topics { .. } => &[Topology, Watermarks, LogDirs, Configs],
            Self::Groups { .. } => &[Topology, Offsets],
            Self::Findings { .. } => &[Topology, Watermarks, Offsets, LogDirs, Configs],
            Self::Brokers { only: None } => &[Topology, LogDirs],
            Self::Brokers { only: Some(_) } => &[Topology, LogDirs, Configs],
            Self::Unhealthy => &[Topology, Configs],
            Self::Reassignments => &[Topology, LogDirs, Configs],
            Self::Subjects => &[Topology, Subjects],
            Self::Connectors => &[Topology, Watermarks, Offsets],
            Self::Acls => &[Topology, Acls],
            Self::Quotas => &[Topology, Quotas],
            Self::Users => &[Topology, Users],
            Self::Everything => &LaneId::ALL,
        }
    }
}

impl Lanes {
    /// Fails only without a topology. What else went wrong is in the lanes' health.
    pub async fn read_once(&self, need: LaneNeeds) -> Result<(), Problem> {
        let context = &*self.context;
        let groups = match &need {
            LaneNeeds::Groups { only: Some(name) } | LaneNeeds::Findings { only: Some(name) } => {
                GroupScope::One(name.clone())
            }
            LaneNeeds::Groups { only: None } | LaneNeeds::Findings { only: None } | LaneNeeds::Everything => {
                GroupScope::All
            }
            LaneNeeds::Connectors => GroupScope::All,
            _ => GroupScope::None,
        };
        if let Some(problem) = read_lane(&mut TopologyLane { groups }, context).await {
            return Err(problem);
        }
        join_all(need.lanes().iter().map(|&lane| self.read_for(lane, &need))).await;
        if let LaneNeeds::Findings { only } = need {
            configs_at_stake(context, only.is_none()).await;
        }
        Ok(())
    }

    async fn read_for(&self, lane: LaneId, need: &LaneNeeds) {
        let context = &*self.context;
        let scope = match need {
            LaneNeeds::Topics { only: Some(name), .. } => ReadScope::Topic(name.clone()),
            LaneNeeds::Brokers { only: Some(id) } => ReadScope::Broker(*id),
            LaneNeeds::Topics { .. } | LaneNeeds::Unhealthy if lane == LaneId::Configs => ReadScope::Unhealthy,
            LaneNeeds::Reassignments => ReadScope::Moving,
            _ => ReadScope::All,
        };
        let shows_moves = match &scope {
            ReadScope::Topic(name) => context
                .projection
                .topology
                .load()
                .as_deref()
                .and_then(Topology::moves)
                .is_some_and(|all| all.has_topic(name)),
            scope => *scope == ReadScope::Moving,
        };
        match (lane, need) {
            // These are read before and after the others.
            (LaneId::Topology, _) | (LaneId::Configs, LaneNeeds::Findings { .. }) => {}
            (LaneId::Watermarks, LaneNeeds::Topics { only, rate_over }) => {
                watermarks(WatermarksLane::once(only.clone()), *rate_over, context).await;
            }
            (LaneId::Watermarks, _) => once(WatermarksLane::default(), context).await,
            (LaneId::Offsets, _) => once(OffsetsLane::default(), context).await,
            (LaneId::Subjects, _) => once(self.subjects.clone(), context).await,
            // It is read beside them all, since it needs no broker.
            (LaneId::Connect, _) => {}
            (LaneId::Configs, _) => once(ConfigsLane::new(scope).with_throttles(shows_moves), context).await,
            (LaneId::LogDirs, _) => sizes(LogDirsLane::new(scope), shows_moves, context).await,
            (LaneId::Acls, _) => once(AclsLane, context).await,
            (LaneId::Quotas, _) => once(QuotasLane, context).await,
            (LaneId::Users, _) => once(UsersLane, context).await,
        }
    }

    /// After a watch: the watermarks again, and the configs. The commits stay as they were judged.
    pub async fn read_rates(&self, with_throttles: bool) {
        tokio::join!(once(WatermarksLane::default(), &self.context), configs_at_stake(&self.context, with_throttles));
    }
}

async fn configs_at_stake(context: &LaneContext, with_throttles: bool) {
    let offsets = context.projection.offsets.load_full().unwrap_or_default();
    let consumed = offsets.groups.values().flat_map(|group| &group.partitions).map(|partition| partition.topic.clone());
    once(ConfigsLane::new(ReadScope::UnhealthyOr(consumed.collect())).with_throttles(with_throttles), context).await;
}

async fn sizes(mut lane: LogDirsLane, with_pace: bool, context: &LaneContext) {
    read_lane(&mut lane, context).await;
    if with_pace && lane.follows_moves() {
        tokio::time::sleep(PACE_OVER).await;
        read_lane(&mut lane, context).await;
    }
}

async fn once(mut lane: impl Lane, context: &LaneContext) {
    read_lane(&mut lane, context).await;
}

async fn watermarks(mut lane: WatermarksLane, rate_over: Option<Duration>, context: &LaneContext) {
    read_lane(&mut lane, context).await;
    if let Some(pause) = rate_over {
        tokio::time::sleep(pause).await;
        read_lane(&mut lane, context).await;
    }
}
