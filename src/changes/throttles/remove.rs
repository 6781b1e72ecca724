//! Removes throttles that no move needs: klane's own by itself, and anyone's when the user asks.

use std::collections::BTreeSet;

use super::configs::{EditThrottles, ThrottleConfigs};
use super::ledger::{Ledger, LedgerFile};
use super::set::LOCK_PATIENCE;
use crate::changes::{
    ChangeJob, ChangePlan, Changes, Confirmation, ItemValue, PlanSummary, SETTLING, Step, journal, listed,
};
use crate::kafka::change::WritePermit;
use crate::model::{Problem, off_thread};
use crate::projection::{Reassignments, ThrottleSide, ThrottledReplicas, Topology};

/// What came of removing klane's own throttles.
#[derive(Debug, Default)]
pub struct ThrottleRemoval {
    /// Its number in the journal, if anything was removed.
    pub change: Option<u64>,
    /// These keep a rate for now, since only a broker itself can change its configs. Each is named once.
    pub brokers_down: Vec<i32>,
}

impl Changes {
    /// Whether a throttle from this data folder is on any cluster. It asks Kafka nothing.
    pub async fn may_have_throttles(&self) -> bool {
        let data_dir = self.data_dir.clone();
        let look = move || Ok(journal::any_has(&data_dir, &format!("{}.json", LedgerFile::NAME)));
        off_thread(look).await.unwrap_or(false)
    }

    /// It asks nobody, since the plan that set a throttle said that klane would remove it.
    pub async fn remove_own_throttles(&self, permit: WritePermit) -> Result<ThrottleRemoval, Problem> {
        let file = LedgerFile(self.journal(&self.cluster().await?));
        if file.load().await?.is_empty() {
            return Ok(ThrottleRemoval::default());
        }
        let _lock = file.lock(LOCK_PATIENCE).await?;
        let mut ledger = file.load().await?;
        let moves = self.moves_under_way().await?;
        let unneeded = ledger.unneeded(&moves);
        let topology = self.client.metadata(Some(&[])).await?.topology;
        let (up, down): (BTreeSet<i32>, BTreeSet<i32>) =
            unneeded.brokers().into_iter().partition(|&id| topology.is_up(id));
        let configs = self.throttle_configs(&up, &unneeded.topics()).await?;

        let steps = unneeded.removal(&configs);
        let change = if steps.is_empty() { None } else { self.apply_removal(steps, moves, permit).await? };
        let before = ledger.clone();
        ledger.forget(&unneeded, &configs);
        let newly_down = ledger.mark_overdue(&down);
        if ledger != before {
            file.save(ledger).await?;
        }
        configs.require_all()?;
        Ok(ThrottleRemoval { change, brokers_down: newly_down.into_iter().collect() })
    }

    async fn apply_removal(
        &self,
        steps: Vec<Step>,
        moves: Reassignments,
        permit: WritePermit,
    ) -> Result<Option<u64>, Problem> {
        let summary = PlanSummary {
            steps,
            final_because: Some("its moves have ended"),
            is_automatic: true,
            ..PlanSummary::undoable("Remove the throttle of moves that have ended", "throttle")
        };
        let plan = self.plan_of(summary, EditThrottles { spared: Some(moves) }).await?;
        // Dropping the job would cancel the change.
        let (_job, link) = ChangeJob::new(16);
        let report = self.apply(&plan.confirm(Confirmation::Waived)?, permit, &link).await?;
        if let Some(problem) = report.steps.iter().find_map(|(_, result)| result.problem()) {
            return Err(problem.clone());
        }
        // The next move builds on what the brokers tell it.
        let _ = tokio::time::timeout(SETTLING, self.wait_for_brokers(&report)).await;
        Ok(report.id)
    }

    pub(in crate::changes) async fn plan_delete_throttles(&self) -> Result<ChangePlan, Problem> {
        let ledger = LedgerFile(self.journal(&self.cluster().await?)).load().await?;
        let topology = self.client.metadata(None).await?.topology;
        let brokers = topology.brokers.iter().map(|broker| broker.id).collect();
        let configs = self.throttle_configs(&brokers, &topology.topics.keys().cloned().collect()).await?;
        if configs.brokers.is_empty() {
            configs.clone().require_all()?;
        }
        // After the configs, so that a move whose throttle was seen is seen too.
        let moves = self.moves_under_way().await?;
        let mut summary = left_behind(&topology, &moves, &configs, &ledger);
        if !configs.problems.is_empty() {
            let causes: BTreeSet<String> = configs.problems.iter().map(|problem| problem.cause.clone()).collect();
            summary.add_note(format!("Some configs could not be read: {}.", listed(causes)));
        }
        let down = &(&topology.absent_brokers() | &ledger.brokers()) - &brokers;
        summary.add_notes(down.iter().map(|id| format!("Broker {id} is down. Run this again once it is back.")));
        self.plan_of(summary, EditThrottles { spared: Some(moves) }).await
    }
}

/// The plan that removes every throttle that no move needs, whoever set it.
pub(super) fn left_behind(
    topology: &Topology,
    moves: &Reassignments,
    configs: &ThrottleConfigs,
    ledger: &Ledger,
) -> PlanSummary {
    let mut summary = PlanSummary::undoable("Delete the throttles that no move needs", "throttle");
    let mut lasting = BTreeSet::new();
    for (name, topic) in &topology.topics {
        for side in ThrottleSide::BOTH {
            match configs.replicas(name, side) {
                Some(ThrottledReplicas::Listed(mut listed)) => {
                    listed.retain(|entry| moves.get(name, entry.partition).is_some());
                    summary.steps.extend(configs.replicas_step(name, side, &listed));
                }
                Some(ThrottledReplicas::All) => {
                    lasting.extend(topic.partitions.iter().flat_map(|partition| partition.replicas.iter().copied()));
                }
                None => {}
            }
        }
    }
    for (&broker, set) in &configs.brokers {
        if moves.has_broker(broker) {
            let note = || format!("Broker {broker} keeps its rate, which a move under way needs.");
            summary.add_notes(set.has_throttle_rate().then(note));
            continue;
        }
        let is_lasting = lasting.contains(&broker);
        for side in ThrottleSide::BOTH {
            let restored = ledger.replaced_rate(broker, side, configs);
            let after = restored.or((!is_lasting).then_some(ItemValue::Absent));
            summary.steps.extend(after.and_then(|after| configs.rate_step(broker, side, after)));
        }
        let note =
            || format!("Broker {broker} keeps a rate, because a topic on it throttles all its replicas with `*`.");
        summary.add_notes((is_lasting && set.has_throttle_rate()).then(note));
    }
    if summary.steps.iter().any(|step| step.before == ItemValue::Secret) {
        summary.final_because = Some("this Kafka does not tell what the rate was");
    }
    summary
}
