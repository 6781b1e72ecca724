//! Elects preferred leaders: the first replica of each partition, if it is in sync.

use futures_util::future::BoxFuture;

use super::{PartitionScope, left_out};
use crate::changes::edits::look_into_unknown;
use crate::changes::{ApplyContext, ChangePlan, Changes, Item, ItemValue, PlanExecutor, PlanSummary, Step, StepResult};
use crate::model::Problem;

impl Changes {
    pub(super) async fn plan_election(&self, scope: &PartitionScope) -> Result<ChangePlan, Problem> {
        let topology = self.client.metadata(None).await?.topology;
        let mut summary = PlanSummary {
            final_because: Some("Kafka elects no other replica on request"),
            ..PlanSummary::undoable(format!("Elect the preferred leaders of {}", scope.in_words()), scope.name())
        };
        for (topic, id) in self.partitions_in_scope(scope, &topology).await? {
            let Some(partition) = topology.partition(&topic, id) else { continue };
            let Some(&preferred) = partition.replicas.first().filter(|&&first| partition.leader != Some(first)) else {
                continue;
            };
            if !partition.in_sync.contains(&preferred) || !topology.is_up(preferred) {
                let why = if topology.is_up(preferred) { "not in sync" } else { "down" };
                summary
                    .left_out
                    .push(left_out((topic, id), format!("its preferred leader, broker {preferred}, is {why}")));
                continue;
            }
            let item = Item::Leader { topic: topic.to_string(), partition: id };
            let before = ItemValue::of_number(partition.leader.map(i64::from));
            summary.steps.push(Step::new(item, before, ItemValue::Number(preferred.into())));
        }
        self.plan_of(summary, Election).await
    }
}

/// It needs no check beforehand, since the controller elects only a preferred leader that is in sync at that moment.
struct Election;

impl PlanExecutor for Election {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let partitions: Vec<_> = run.steps().iter().filter_map(|step| step.item.partition()).collect();
            let outcomes = run.writer.elect_preferred_leaders(&partitions).await;
            let mut results: Vec<StepResult> = outcomes.into_iter().map(StepResult::from).collect();
            look_into_unknown(run, &mut results).await;
            Ok(results)
        })
    }
}
