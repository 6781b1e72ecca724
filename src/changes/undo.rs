//! Taking a change back: its steps the other way round, if every item is still as it left it.

use super::edits::Edit;
use super::groups::GroupSnapshot;
use super::observe::moved;
use super::{ChangePlan, Changes, Item, ItemValue, JournalEntry, PlanSummary, Step, retention};
use crate::changes::{ChangeState, StepOutcome};
use crate::model::ErrorCode;
use crate::model::{Named, advice};
use crate::model::{Problem, time};

impl Changes {
    pub(super) async fn plan_undo(&self, id: Option<u64>) -> Result<ChangePlan, Problem> {
        let history = self.history().await?;
        let logged = choose(&history, id)?;
        // A group is there again as soon as it has a commit.
        let sent = logged.steps.iter().zip(&logged.outcomes).filter(|(_, outcome)| **outcome != StepOutcome::Failed);
        let steps: Vec<Step> =
            sent.map(|(step, _)| step.clone()).filter(|step| !matches!(step.item, Item::Group { .. })).collect();
        let standing = match steps.first().map(|step| &step.item) {
            Some(Item::Offset { group, .. }) => Some(self.standing(group).await?),
            _ => None,
        };
        standing.iter().try_for_each(GroupSnapshot::require_empty)?;
        let now = self.observe_steps(&steps).await?;
        // An item that is as it was before needs nothing: the change never reached it, or an earlier undo did.
        let changed: Vec<_> = steps.iter().zip(&now).filter(|(step, now)| !now.agrees_with(&step.before)).collect();
        let strays = changed.iter().filter(|(step, now)| !step.is_met_by(now));
        if let Some(problem) =
            moved(&format!("change {}", logged.id), strays.map(|stray| (&stray.0.item, &stray.0.after, stray.1)))
        {
            return Err(problem);
        }
        let back = |&(step, now): &(&Step, &ItemValue)| {
            let commit_before = match (&step.item, &standing) {
                (Item::Offset { group, topic, partition }, Some(standing)) => {
                    standing.step_to(group, topic, *partition, None).commit_before
                }
                _ => Default::default(),
            };
            let back = Step::new(step.item.clone(), now.clone(), step.before.clone());
            Step { commit_before, commit_after: step.commit_before.clone(), ..back }
        };
        let mut outline = PlanSummary {
            steps: changed.iter().map(back).collect(),
            notes: vec![format!("That change was made at {}.", time::format_rfc3339(logged.time)).into()],
            undoes: Some(logged.id),
            ..PlanSummary::undoable(format!("Undo change {}: {}", logged.id, logged.title), &logged.name)
        };
        if let Some(Item::Config { owner, .. }) = steps.first().map(|step| &step.item) {
            retention::warn_of_losses(&mut outline, &self.configs_in_force(owner).await?);
        }
        self.plan_of(outline, Edit::Plain).await
    }
}

fn choose(history: &[JournalEntry], id: Option<u64>) -> Result<&JournalEntry, Problem> {
    let stands = |logged: &&JournalEntry| !matches!(logged.state(), ChangeState::Failed | ChangeState::Undone);
    let mut standing = history.iter().filter(stands).filter(|logged| logged.undoes.is_none());
    let missing = |cause: String| {
        Problem::new(ErrorCode::NotFound, cause, advice![Named::Journal, " lists this cluster's changes."])
    };
    let logged = match id {
        None => standing.next().ok_or_else(|| missing("the journal has no change to undo".to_owned()))?,
        Some(id) => {
            history.iter().find(|entry| entry.id == id).ok_or_else(|| missing(format!("there is no change {id}")))?
        }
    };
    let why = match (logged.state(), &logged.final_because) {
        (ChangeState::Failed, _) => "it changed nothing",
        (ChangeState::Undone, _) => "it has been undone",
        (_, Some(why)) => why,
        (_, None) => return Ok(logged),
    };
    let next_step = match standing.find(|logged| logged.final_because.is_none()) {
        Some(other) => format!("The latest that can is `klane undo {}`: {}.", other.id, other.title),
        None => "No other change in the journal can.".to_owned(),
    };
    Err(Problem::new(
        ErrorCode::NotUndoable,
        format!("change {} ({}) cannot be undone: {why}", logged.id, logged.title),
        next_step,
    ))
}
