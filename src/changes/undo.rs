//! Taking a change back: its steps the other way round, if every item is still as it left it.

use super::edits::Edit;
use super::groups::GroupSnapshot;
use super::observe::moved;
use super::throttles::EditThrottles;
use super::{
    ChangePlan, ChangeState, Changes, Item, ItemValue, JournalEntry, PlanSummary, Step, StepOutcome, retention,
};
use crate::model::{ErrorCode, Named, Problem, advice, time};

impl Changes {
    pub(super) async fn plan_undo(&self, id: Option<u64>) -> Result<ChangePlan, Problem> {
        let history = self.history().await?;
        let entry = choose(&history, id)?;
        if let Some(Item::Connector(item)) = entry.steps.first().map(|step| &step.item) {
            return self.plan_connector_undo(entry, item).await;
        }
        // A group is there again as soon as it has a commit.
        let sent = entry.steps.iter().zip(&entry.outcomes).filter(|(_, outcome)| **outcome != StepOutcome::Failed);
        let steps: Vec<Step> =
            sent.map(|(step, _)| step.clone()).filter(|step| !matches!(step.item, Item::Group { .. })).collect();
        let snapshot = match steps.first().map(|step| &step.item) {
            Some(Item::Offset { group, .. }) => Some(self.group_snapshot(group).await?),
            _ => None,
        };
        snapshot.iter().try_for_each(GroupSnapshot::require_empty)?;
        let now = self.observe_steps(&steps).await?;
        // An item that is as it was before needs nothing: the change never reached it, or an earlier undo did.
        let changed: Vec<_> = steps.iter().zip(&now).filter(|(step, now)| !now.agrees_with(&step.before)).collect();
        let strays = changed.iter().filter(|(step, now)| !step.is_met_by(now));
        if let Some(problem) =
            moved(&format!("change {}", entry.id), strays.map(|stray| (&stray.0.item, &stray.0.after, stray.1)))
        {
            return Err(problem);
        }
        let back = |&(step, now): &(&Step, &ItemValue)| {
            let commit_before = match (&step.item, &snapshot) {
                (Item::Offset { group, topic, partition }, Some(snapshot)) => {
                    snapshot.step_to(group, topic, *partition, None).commit_before
                }
                _ => Default::default(),
            };
            let back = Step::new(step.item.clone(), now.clone(), step.before.clone());
            Step { commit_before, commit_after: step.commit_before.clone(), ..back }
        };
        let mut summary = PlanSummary {
            steps: changed.iter().map(back).collect(),
            notes: vec![format!("That change was made at {}.", time::format_rfc3339(entry.time)).into()],
            undoes: Some(entry.id),
            ..PlanSummary::undoable(format!("Undo change {}: {}", entry.id, entry.title), &entry.name)
        };
        if steps.iter().any(|step| matches!(step.item, Item::Replicas { .. })) {
            return self.plan_moving_back(summary).await;
        }
        // Only throttles are changed on several owners at once.
        if steps.iter().any(|step| step.item.config_owner() != steps[0].item.config_owner()) {
            return self.plan_of(summary, EditThrottles::default()).await;
        }
        if let Some(Item::Config { owner, .. }) = steps.first().map(|step| &step.item) {
            retention::warn_of_losses(&mut summary, &self.configs_in_force(owner).await?);
        }
        self.plan_of(summary, Edit::Plain).await
    }
}

fn choose(history: &[JournalEntry], id: Option<u64>) -> Result<&JournalEntry, Problem> {
    let is_in_effect = |entry: &&JournalEntry| !matches!(entry.state(), ChangeState::Failed | ChangeState::Undone);
    let mut candidates = history.iter().filter(is_in_effect).filter(|entry| entry.undoes.is_none() && !entry.automatic);
    let missing = |cause: String| {
        Problem::new(ErrorCode::NotFound, cause, advice![Named::Journal, " lists this cluster's changes."])
    };
    let entry = match id {
        None => candidates.next().ok_or_else(|| missing("the journal has no change to undo".to_owned()))?,
        Some(id) => {
            history.iter().find(|entry| entry.id == id).ok_or_else(|| missing(format!("there is no change {id}")))?
        }
    };
    let why = match (entry.state(), &entry.final_because) {
        (ChangeState::Failed, _) => "it changed nothing",
        (ChangeState::Undone, _) => "it has been undone",
        (_, Some(why)) => why,
        (_, None) => return Ok(entry),
    };
    let next_step = match candidates.find(|entry| entry.final_because.is_none()) {
        Some(other) => format!("The latest that can is `klane undo {}`: {}.", other.id, other.title),
        None => "No other change in the journal can.".to_owned(),
    };
    let creates_a_topic = |step: &Step| matches!(step.item, Item::Topic { .. }) && step.before == ItemValue::Absent;
    let next_step = match entry.state() == ChangeState::Done && entry.steps.iter().any(creates_a_topic) {
        true => advice![next_step, " ", Named::DeleteTopic, " deletes the topic."],
        false => next_step.into(),
    };
    Err(Problem::new(
        ErrorCode::NotUndoable,
        format!("change {} ({}) cannot be undone: {why}", entry.id, entry.title),
        next_step,
    ))
}
