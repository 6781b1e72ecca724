//! Taking back a change to a connector.

use std::time::Duration;

use super::commit::MovingCommit;
use super::{ConnectorItem, ConnectorPart};
use crate::changes::edits::Edit;
use crate::changes::observe::moved;
use crate::changes::{ChangePlan, Changes, Item, ItemValue, JournalEntry, PlanSummary, Step, StepOutcome};
use crate::connect::{ConfigEdits, TargetState};
use crate::model::{ErrorCode, Problem, time};

/// With no steps yet. An undo is named after the change that it takes back.
pub(super) fn summary(title: String, name: &str, undoing: Option<&JournalEntry>) -> PlanSummary {
    let Some(entry) = undoing else { return PlanSummary::undoable(title, name) };
    PlanSummary {
        notes: vec![format!("That change was made at {}.", time::format_rfc3339(entry.time)).into()],
        undoes: Some(entry.id),
        ..PlanSummary::undoable(format!("Undo change {}: {}", entry.id, entry.title), name)
    }
}

fn part_of(step: &Step) -> Option<&ConnectorPart> {
    if let Item::Connector(item) = &step.item { Some(&item.part) } else { None }
}

fn target_of(value: &ItemValue) -> Option<TargetState> {
    TargetState::of(value.text()?.parse().ok()?)
}

/// The state that a skip which broke off has not put its connector back in.
fn state_owed(entry: &JournalEntry) -> Option<TargetState> {
    let (last, outcome) = entry.steps.last().zip(entry.outcomes.last())?;
    target_of(&last.after).filter(|_| part_of(last) == Some(&ConnectorPart::State) && *outcome != StepOutcome::Done)
}

impl Changes {
    /// `item` is that of any of the entry's steps.
    pub(in crate::changes) async fn plan_connector_undo(
        &self,
        entry: &JournalEntry,
        item: &ConnectorItem,
    ) -> Result<ChangePlan, Problem> {
        let connector = self.connector_of(item)?;
        self.require_own_workers(&connector.client).await?;
        // A skip's other steps only stop the connector and start it again.
        let commit = entry.steps.iter().find(|step| matches!(part_of(step), Some(ConnectorPart::Offset { .. })));
        let steps = commit.map_or(entry.steps.as_slice(), std::slice::from_ref);
        let now = self.observe_steps(steps).await?;
        let changed: Vec<(&Step, &ItemValue)> =
            steps.iter().zip(&now).filter(|(step, now)| **now != step.before).collect();
        let strays = changed.iter().filter(|(step, now)| **now != step.after);
        if let Some(problem) =
            moved(&format!("change {}", entry.id), strays.map(|(step, now)| (&step.item, &step.after, *now)))
        {
            return Err(problem);
        }
        let summary = summary(String::new(), &connector.name, Some(entry));
        let first = &steps[0];
        let damaged = || {
            Problem::new(ErrorCode::Store, format!("the {} cannot be restored", first.item), "The journal is damaged.")
        };
        match part_of(first).ok_or_else(damaged)? {
            ConnectorPart::Offset { topic, partition } => {
                let state = connector.target_state().await?;
                let state_after = state_owed(entry).filter(|_| state == TargetState::Stopped).unwrap_or(state);
                if changed.is_empty() {
                    return self.plan_state(connector, state_after, Some(entry)).await;
                }
                let work = MovingCommit {
                    connector,
                    topic: topic.clone(),
                    partition: *partition,
                    from: first.after.number(),
                    to: first.before.number(),
                    state_before: state,
                    state_after,
                    saved: None,
                    watch: Duration::ZERO,
                };
                self.plan_commit_move(summary, work).await
            }
            _ if changed.is_empty() => self.plan_of(summary, Edit::Plain).await,
            ConnectorPart::State => {
                self.plan_state(connector, target_of(&first.before).ok_or_else(damaged)?, Some(entry)).await
            }
            ConnectorPart::Config { .. } => {
                let mut edits = ConfigEdits::new();
                for (step, _) in changed {
                    match (part_of(step), &step.before) {
                        (Some(ConnectorPart::Config { key }), ItemValue::Absent | ItemValue::Text(_)) => {
                            edits.insert(key.clone(), step.before.text().map(str::to_owned))
                        }
                        _ => return Err(damaged()),
                    };
                }
                self.plan_connector_config(connector, edits, Some(entry)).await
            }
            ConnectorPart::Restart { .. } => Err(damaged()),
        }
    }
}
