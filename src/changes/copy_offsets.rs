//! Giving one group the commits of another.

use super::edits::Edit;
use super::{ChangePlan, Changes, GroupScope, OffsetTarget, PlanSummary, Step, counted, usage};
use crate::model::{Named, Problem, advice};

impl Changes {
    pub(super) async fn plan_copy_offsets(&self, scope: &GroupScope, to: &str) -> Result<ChangePlan, Problem> {
        let from = &scope.group;
        if to.is_empty() || to == from {
            return Err(usage(format!("`{to}` cannot take the commits of `{from}`"), "Name another group."));
        }
        let source = self.group_snapshot(from).await?;
        source.require_found()?;
        let target = self.group_snapshot(to).await?;
        target.require_empty()?;
        let mut partitions = self.partitions_in(scope, &source).await?;
        let in_scope = partitions.len();
        partitions.retain(|log| source.commit(&log.topic, log.partition).is_some());
        if partitions.is_empty() {
            return Err(usage(format!("`{from}` has no commit there"), advice![Named::Group, " shows its commits."]));
        }

        // The lag is only for the plan, so a partition with no leader does not stop the copy.
        let logs = self.locate(&partitions, OffsetTarget::Latest).await.unwrap_or_default();
        let mut summary = PlanSummary::undoable(format!("Copy the offsets of {from} to {to}"), to);
        for (place, partition) in partitions.iter().enumerate() {
            let Some(commit) = source.commit(&partition.topic, partition.partition) else { continue };
            let lag =
                logs.get(place).map(|(log, _)| format!("lag {}", log.end - commit.offset.clamp(log.start, log.end)));
            let step = target.step_to(to, &partition.topic, partition.partition, Some(commit.offset)).noting(lag);
            // The metadata and the leader epoch belong to the offset.
            let step = Step { commit_after: commit.extras.clone(), ..step };
            summary.steps.extend((step.before != step.after).then_some(step));
        }
        if target.group.is_err() {
            summary.add_note(format!("The group `{to}` was not found, so this creates it."));
        }
        if let Some(members) = source.members() {
            summary.add_note(format!("`{from}` is in use by {members}, so its commits may move on from these."));
        }
        if partitions.len() < in_scope {
            let others = counted(in_scope - partitions.len(), "partition");
            summary.add_note(format!("Left alone, with no commit to copy: {others}."));
        }
        self.plan_of(summary, Edit::Plain).await
    }
}
