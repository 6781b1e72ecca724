//! Begins a plan's moves, and tells afterwards what has become of them. A step is done once Kafka has taken it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::checks::keeps_enough_in_sync;
use super::layout::Move;
use super::replica_list;
use crate::changes::edits::look_into_unknown;
use crate::changes::observe::moved;
use crate::changes::run::cancelled;
use crate::changes::throttles::SetThrottle;
use crate::changes::{ApplyContext, Changes, Item, ItemValue, PlanExecutor, Step, StepResult};
use crate::kafka::change::{ChangeError, Outcomes, Validator};
use crate::model::{ErrorCode, Problem};
use crate::projection::{PartitionName, Reassignment};

/// How long a broker may take to hear that a move has ended.
const CATCHING_UP: Duration = Duration::from_secs(5);

/// The work of a plan whose steps are these moves, in their order.
pub struct Reassign {
    pub moves: Vec<Move>,
    pub throttle: Option<SetThrottle>,
}

impl PlanExecutor for Reassign {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            self.check(run).await?;
            // Held until the moves have begun, so that no other klane takes the throttle for one that has ended.
            let _lock = match &self.throttle {
                Some(throttle) => Some(throttle.set_before_moves(run).await?),
                None => None,
            };
            if run.link.is_cancelled() {
                return Err(cancelled());
            }
            let mut results: Vec<StepResult> = self.send(run).await.into_iter().map(StepResult::from).collect();
            look_into_unknown(run, &mut results).await;
            Ok(results)
        })
    }

    fn validate<'a>(&'a self, validator: &'a Validator, steps: &'a [Step]) -> BoxFuture<'a, Result<(), ChangeError>> {
        match &self.throttle {
            Some(throttle) => throttle.validate(validator, steps),
            None => Box::pin(async { Ok(()) }),
        }
    }
}

impl Reassign {
    /// The user may have looked at the plan for a long time.
    async fn check(&self, run: &ApplyContext) -> Result<(), Problem> {
        let now = run.changes.observe_steps(run.steps()).await?;
        let items = run.steps().iter().zip(&now).map(|(step, now)| (&step.item, &step.before, now));
        moved("the plan", items.filter(|(_, before, now)| before != now)).map_or(Ok(()), Err)?;

        let since = |what: String| {
            Problem::new(
                ErrorCode::Moved,
                format!("nothing was changed, because {what} since the plan"),
                "Plan it again.",
            )
        };
        let under_way = run.changes.moves_under_way().await?;
        let topics: BTreeSet<Arc<str>> = self.moves.iter().map(|one| one.partition.topic.clone()).collect();
        let topology = run.changes.client.metadata(Some(&Vec::from_iter(topics))).await?.topology;
        for one in &self.moves {
            let partition = &one.partition;
            if under_way.get(&partition.topic, partition.id).is_some() != partition.moving_to.is_some() {
                return Err(since(format!("a move of {} has begun or ended", partition.label())));
            }
            if let Some(id) = one.adding().into_iter().find(|&id| !topology.is_up(id)) {
                return Err(since(format!("broker {id} has gone down")));
            }
            let mut as_now = one.clone();
            let found = topology.partition(&partition.topic, partition.id);
            as_now.partition.in_sync = found.map(|found| found.in_sync.clone()).unwrap_or_default();
            keeps_enough_in_sync(&as_now)?;
        }
        Ok(())
    }

    /// A move is cancelled, never replaced: some controllers go on waiting for the replicas that the old one was adding.
    async fn send(&self, run: &ApplyContext) -> Outcomes {
        let request = |one: &Move| (one.partition.name(), (!one.cancels()).then(|| one.target.clone()));
        let mut outcomes = run.writer.reassign(&Vec::from_iter(self.moves.iter().map(request))).await;

        let needs_its_order = |&place: &usize| {
            let one = &self.moves[place];
            outcomes[place].is_ok() && one.cancels() && one.target != one.partition.replicas
        };
        let places: Vec<usize> = (0..self.moves.len()).filter(needs_its_order).collect();
        let reorder = |&place: &usize| (self.moves[place].partition.name(), Some(self.moves[place].target.clone()));
        let reordered = run.writer.reassign(&Vec::from_iter(places.iter().map(reorder))).await;
        for (place, outcome) in places.into_iter().zip(reordered) {
            outcomes[place] = outcome.map_err(|(ChangeError::Refused(problem) | ChangeError::Unknown(problem))| {
                let cause =
                    format!("the move was cancelled, but the replicas' order was not restored: {}", problem.cause);
                ChangeError::Unknown(Problem { cause, ..problem })
            });
        }
        outcomes
    }
}

/// How the moves that a plan began stand.
#[derive(Debug, Default)]
pub struct MovesLeft {
    pub moving: BTreeSet<PartitionName>,
    /// The items that have other replicas than the plan's, as after a cancel. They are known only once none is moving.
    pub strayed: Vec<Item>,
}

impl Changes {
    /// For each item, the replicas that its partition has or is moving to, or its leader.
    pub(in crate::changes) async fn observe_partitions(&self, items: &[&Item]) -> Result<Vec<ItemValue>, Problem> {
        let topics: BTreeSet<Arc<str>> = items.iter().filter_map(|item| item.partition()).map(|name| name.0).collect();
        let moves = self.moves_under_way().await?;
        let topology = self.client.metadata(Some(&Vec::from_iter(topics))).await?.topology;
        let value = |item: &Item| {
            let (topic, id) = item.partition()?;
            let partition = topology.partition(&topic, id)?;
            if let Item::Leader { .. } = item {
                return Some(ItemValue::Number(partition.leader?.into()));
            }
            let replicas = moves.get(&topic, id).map_or_else(|| partition.replicas.clone(), Reassignment::target);
            Some(ItemValue::Text(replica_list(&replicas)))
        };
        Ok(items.iter().map(|item| value(item).unwrap_or(ItemValue::Absent)).collect())
    }

    /// Which of these steps' partitions are moving.
    pub async fn moving(&self, steps: &[Step]) -> Result<BTreeSet<PartitionName>, Problem> {
        let under_way = self.moves_under_way().await?;
        let names = steps.iter().filter_map(|step| step.item.partition());
        Ok(names.filter(|(topic, id)| under_way.get(topic, *id).is_some()).collect())
    }

    pub async fn moves_left(&self, steps: &[Step]) -> Result<MovesLeft, Problem> {
        let moving = self.moving(steps).await?;
        if !moving.is_empty() {
            return Ok(MovesLeft { moving, strayed: Vec::new() });
        }
        // The broker that is asked may not have heard yet what the controller has.
        let _ = tokio::time::timeout(CATCHING_UP, self.wait_until_met(steps, None)).await;
        let now = self.observe_steps(steps).await?;
        let strayed = steps.iter().zip(&now).filter(|(step, now)| !step.is_met_by(now));
        Ok(MovesLeft { moving, strayed: strayed.map(|(step, _)| step.item.clone()).collect() })
    }
}
