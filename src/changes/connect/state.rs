//! Restarting, pausing and resuming a connector.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{ConnectorPart, FoundConnector};
use crate::changes::observe::moved;
use crate::changes::run::cancelled;
use crate::changes::{
    ApplyContext, ChangePlan, Changes, Item, ItemValue, JournalEntry, PlanExecutor, PlanSummary, ProgressSender,
    StepResult, counted, usage,
};
use crate::connect::TargetState;
use crate::kafka::change::ChangeError;
use crate::model::{Named, Problem, advice, text};
use crate::projection::connectors::RunState;

struct Restarting {
    connector: FoundConnector,
    watch: Duration,
}

struct SettingState {
    connector: FoundConnector,
    target: TargetState,
}

impl Changes {
    pub(super) async fn plan_restart(
        &self,
        connector: FoundConnector,
        all_tasks: bool,
        watch: Duration,
    ) -> Result<ChangePlan, Problem> {
        let name = &connector.name;
        let status = connector.client.status(name).await?;
        if status.state() == RunState::Stopped {
            return Err(usage(format!("`{name}` is stopped"), advice![Named::ResumeConnector, " starts it."]));
        }
        let restart = |task: Option<i32>, state: RunState| {
            connector.step(ConnectorPart::Restart { task }, state.into(), ItemValue::Text("restarted".to_owned()))
        };
        let mut summary = PlanSummary {
            steps: vec![restart(None, status.state())],
            final_because: Some("a restart leaves nothing to restore"),
            ..PlanSummary::undoable(format!("Restart the connector {name}"), name)
        };
        let mut spared = 0;
        for (id, state) in status.task_states() {
            match state {
                // There is no worker to restart it on.
                RunState::Unassigned => summary.add_note(format!("Task {id} has no worker, and is left out.")),
                _ if all_tasks || state == RunState::Failed => summary.steps.push(restart(Some(id), state)),
                _ => spared += 1,
            }
        }
        if spared > 0 {
            summary.add_note(format!("Left alone, since they have not failed: {}.", counted(spared, "task")));
        }
        if status.state() == RunState::Paused {
            summary.add_note("It stays paused.");
        }
        self.plan_of(summary, Restarting { connector, watch }).await
    }

    pub(super) async fn plan_state(
        &self,
        connector: FoundConnector,
        target: TargetState,
        undoing: Option<&JournalEntry>,
    ) -> Result<ChangePlan, Problem> {
        let name = &connector.name;
        let status = connector.client.status(name).await?;
        let (verb, note) = match target {
            TargetState::Running => ("Resume", None),
            TargetState::Paused => ("Pause", Some("It copies no records until it is resumed.")),
            TargetState::Stopped => ("Stop", Some("Its tasks end, and it copies no records until it is resumed.")),
        };
        let mut summary = super::undo::summary(format!("{verb} the connector {name}"), name, undoing);
        if status.state() != target.state() {
            summary.steps.push(connector.state_step(status.state(), target.state()));
            summary.add_notes(note);
        }
        if TargetState::of(status.state()).is_none() {
            summary.final_because = Some("Connect does not say whether it was paused before");
        }
        if status.state() == RunState::Failed || status.task_states().values().any(|&state| state == RunState::Failed) {
            summary.add_note(advice!["What has failed stays so until ", Named::RestartConnector, " is run."]);
        }
        self.plan_of(summary, SettingState { connector, target }).await
    }
}

impl PlanExecutor for Restarting {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let FoundConnector { client, name } = &self.connector;
            let secrets = self.connector.secrets().await?;
            let mut results = Vec::new();
            for step in run.steps() {
                let Item::Connector(item) = &step.item else { continue };
                let ConnectorPart::Restart { task } = item.part else { continue };
                results.push(StepResult::from(match run.link.is_cancelled() {
                    true => Err(ChangeError::Refused(cancelled())),
                    false => client.restart(run.writer.permit(), name, task, &secrets).await,
                }));
            }
            Ok(results)
        })
    }

    fn follow_up<'a>(&'a self, _: &'a Changes, link: &'a ProgressSender) -> BoxFuture<'a, ()> {
        Box::pin(self.connector.watch(self.watch, link))
    }
}

impl PlanExecutor for SettingState {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let FoundConnector { client, name } = &self.connector;
            let secrets = self.connector.secrets().await?;
            self.connector.require_state(&run.steps()[0].before).await?;
            Ok(vec![client.set_state(run.writer.permit(), name, self.target, &secrets).await.into()])
        })
    }
}

impl FoundConnector {
    /// The user may have looked at the plan for a long time.
    pub(super) async fn require_state(&self, expected: &ItemValue) -> Result<(), Problem> {
        let now = self.step(ConnectorPart::State, expected.clone(), self.state().await?.into());
        let strays = [(&now.item, expected, &now.after)].into_iter().filter(|_| now.after != *expected);
        moved("the plan", strays).map_or(Ok(()), Err)
    }

    /// A task that starts may fail again at its first poll, so only the state after a while says anything.
    pub(super) async fn watch(&self, length: Duration, link: &ProgressSender) {
        if length.is_zero() {
            return;
        }
        link.note(format!("Watching its tasks for {}.", text::span(length))).await;
        if !link.pause(length).await {
            return;
        }
        let words = match self.client.status(&self.name).await {
            Ok(status) => {
                let tasks = status.task_states();
                let count = |wanted: RunState| tasks.values().filter(|&&state| state == wanted).count();
                let (state, all) = (status.state().name(), counted(tasks.len(), "task"));
                match count(RunState::Failed) {
                    0 => format!("The connector is {state}, with {} of {all} running.", count(RunState::Running)),
                    failed => format!("{failed} of {all} failed again; `klane connector NAME` gives the cause."),
                }
            }
            Err(problem) => format!("Its state is unknown: {}.", problem.cause),
        };
        link.note(words).await;
    }
}
