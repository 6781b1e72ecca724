//! Moving partitions between brokers: from what the user asks for to a plan, with its throttle.

mod apply;
mod balance;
mod checks;
mod figures;
mod file;
mod layout;
mod leaders;
mod loads;
mod planner;
mod plans;
mod survey;
#[cfg(test)]
mod tests;
mod throttling;
mod traffic;

pub use apply::MovesLeft;
pub use figures::MoveFigures;
pub use file::{Assignment, ReassignmentFile, assignment_json};
pub use planner::Placement;
pub use throttling::{ThrottleChoice, parse_rate};

use super::{ChangePlan, Changes, usage};
use crate::model::{ErrorCode, Gap, GapReason, Problem};
use crate::projection::{PartitionName, Topology};
use crate::records::topics;

/// The percentage of a disk that a move may fill, unless the user says otherwise.
pub const MAX_DISK: u8 = 90;

/// A change to where partitions are, or to how fast they get there.
pub enum MoveRequest {
    /// klane chooses the brokers.
    Place(PartitionScope, Placement, MoveOptions),
    Assign(Vec<Assignment>, MoveOptions),
    Cancel(PartitionScope),
    ElectLeaders(PartitionScope),
    /// For all moves under way, in bytes per second.
    SetThrottle(u64),
    DeleteThrottles,
}

/// Which partitions a change is about.
#[derive(Clone, Debug, Default)]
pub struct PartitionScope {
    /// Names and globs. None means every topic, with Kafka's own.
    pub topics: Vec<String>,
    /// None means all.
    pub partitions: Vec<i32>,
}

/// The limits on a plan's copying.
#[derive(Clone, Copy, Debug)]
pub struct MoveOptions {
    pub throttle: ThrottleChoice,
    /// In percent.
    pub max_disk: u8,
}

impl Changes {
    pub(super) async fn plan_move(&self, request: MoveRequest) -> Result<ChangePlan, Problem> {
        match request {
            MoveRequest::Place(scope, placement, options) => self.plan_placement(&scope, placement, options).await,
            MoveRequest::Assign(assignments, options) => self.plan_assignments(&assignments, options).await,
            MoveRequest::Cancel(scope) => self.plan_cancel(&scope).await,
            MoveRequest::ElectLeaders(scope) => self.plan_election(&scope).await,
            MoveRequest::SetThrottle(rate) => self.plan_set_throttle(rate).await,
            MoveRequest::DeleteThrottles => self.plan_delete_throttles().await,
        }
    }

    /// By topic and partition. Each is in the topology.
    async fn partitions_in_scope(
        &self,
        scope: &PartitionScope,
        topology: &Topology,
    ) -> Result<Vec<PartitionName>, Problem> {
        let topics = match scope.topics.as_slice() {
            [] if !scope.partitions.is_empty() => return Err(usage("partitions belong to a topic", "Name the topic.")),
            [] => topology.topics.values().cloned().collect(),
            patterns => topics::resolve(&self.client, patterns).await?.1,
        };
        let mut names = Vec::new();
        for topic in topics {
            let ids = match scope.partitions.as_slice() {
                [] => topic.partitions.iter().map(|partition| partition.id).collect(),
                named => named.to_vec(),
            };
            names.extend(ids.into_iter().map(|id| (topic.name.clone(), id)));
        }
        names.sort();
        names.dedup();
        self.require_partitions(&names, topology).await?;
        Ok(names)
    }

    async fn require_partitions(&self, names: &[PartitionName], topology: &Topology) -> Result<(), Problem> {
        let Some((topic, id)) = names.iter().find(|(topic, id)| topology.partition(topic, *id).is_none()) else {
            return Ok(());
        };
        let Some(known) = topology.topics.get(topic) else { return Err(self.records.why_no_topic(topic).await) };
        let next_step = format!("Its partitions are 0 to {}.", known.partitions.len().saturating_sub(1));
        Err(Problem::new(ErrorCode::NotFound, format!("`{topic}` has no partition {id}"), next_step))
    }
}

impl PartitionScope {
    /// For a title.
    fn in_words(&self) -> String {
        let topics = if self.topics.is_empty() { "all topics".to_owned() } else { super::listed(self.topics.clone()) };
        match self.partitions.as_slice() {
            [] => topics,
            ids => format!("{topics} {}", super::listed(ids.iter().map(|id| format!("p{id}")))),
        }
    }

    /// What is typed to confirm a change in production.
    fn name(&self) -> &str {
        self.topics.first().map_or("all topics", String::as_str)
    }
}

/// Broker ids as a step holds them.
pub(super) fn replica_list(replicas: &[i32]) -> String {
    replicas.iter().map(i32::to_string).collect::<Vec<_>>().join(",")
}

/// A partition that a plan should cover, and cannot now.
fn left_out((topic, partition): PartitionName, detail: String) -> Gap {
    Gap { topic, partition, from: None, to: None, reason: GapReason::Unavailable, detail }
}
