//! One read of the lanes that a command needs.

use std::sync::Arc;
use std::time::Duration;

use super::access::{AclsLane, QuotasLane, UsersLane};
use super::configs::ConfigsLane;
use super::log_dirs::LogDirsLane;
use super::offsets::OffsetsLane;
use super::topology::{GroupScope, TopologyLane};
use super::watermarks::WatermarksLane;
use super::{Context, Lane, Lanes, Scope, turn};
use crate::model::Problem;
use crate::projection::LaneId;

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
    /// The registry's subjects.
    Subjects,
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
            Self::Subjects => &[Topology, Subjects],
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
            _ => GroupScope::None,
        };
        if let Some(problem) = turn(&mut TopologyLane { groups }, context).await {
            return Err(problem);
        }
        match need {
            LaneNeeds::Topology => {}
            LaneNeeds::Topics { only, rate_over } => {
                let scope = |otherwise| only.clone().map_or(otherwise, Scope::Topic);
                tokio::join!(
                    watermarks(WatermarksLane::once(only.clone()), rate_over, context),
                    once(LogDirsLane(scope(Scope::All)), context),
                    once(ConfigsLane::new(scope(Scope::Unhealthy)), context),
                );
            }
            LaneNeeds::Groups { .. } => once(OffsetsLane::default(), context).await,
            LaneNeeds::Findings { .. } => {
                tokio::join!(
                    once(OffsetsLane::default(), context),
                    once(WatermarksLane::default(), context),
                    once(LogDirsLane(Scope::All), context),
                );
                configs_at_stake(context).await;
            }
            LaneNeeds::Brokers { only: None } => once(LogDirsLane(Scope::All), context).await,
            LaneNeeds::Brokers { only: Some(id) } => {
                tokio::join!(
                    once(LogDirsLane(Scope::Broker(id)), context),
                    once(ConfigsLane::new(Scope::Broker(id)), context),
                );
            }
            LaneNeeds::Unhealthy => once(ConfigsLane::new(Scope::Unhealthy), context).await,
            LaneNeeds::Subjects => once(self.subjects.clone(), context).await,
            LaneNeeds::Acls => once(AclsLane, context).await,
            LaneNeeds::Quotas => once(QuotasLane, context).await,
            LaneNeeds::Users => once(UsersLane, context).await,
            LaneNeeds::Everything => {
                tokio::join!(
                    once(WatermarksLane::default(), context),
                    once(OffsetsLane::default(), context),
                    once(self.subjects.clone(), context),
                    once(ConfigsLane::new(Scope::All), context),
                    once(LogDirsLane(Scope::All), context),
                    once(AclsLane, context),
                    once(QuotasLane, context),
                    once(UsersLane, context),
                );
            }
        }
        Ok(())
    }

    /// After a watch: the watermarks again, and the configs. The commits stay as they were judged.
    pub async fn read_rates(&self) {
        tokio::join!(once(WatermarksLane::default(), &self.context), configs_at_stake(&self.context));
    }
}

async fn configs_at_stake(context: &Context) {
    let offsets = context.projection.offsets.load_full().unwrap_or_default();
    let consumed = offsets.groups.values().flat_map(|group| &group.partitions).map(|it| it.topic.clone());
    once(ConfigsLane::new(Scope::UnhealthyOr(consumed.collect())), context).await;
}

async fn once(mut lane: impl Lane, context: &Context) {
    turn(&mut lane, context).await;
}

async fn watermarks(mut lane: WatermarksLane, rate_over: Option<Duration>, context: &Context) {
    turn(&mut lane, context).await;
    if let Some(pause) = rate_over {
        tokio::time::sleep(pause).await;
        turn(&mut lane, context).await;
    }
}
