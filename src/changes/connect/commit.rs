//! Moving a sink's commit through Connect's offsets API, which takes only a stopped connector.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::{ConnectorPart, FoundConnector, POLL};
use crate::changes::observe::moved;
use crate::changes::run::cancelled;
use crate::changes::{
    ApplyContext, ChangePlan, Changes, ItemValue, PlanExecutor, PlanSummary, ProgressSender, Step, StepResult, usage,
};
use crate::connect::{Secrets, TargetState};
use crate::kafka::change::ChangeError;
use crate::model::{ErrorCode, Named, Problem, advice, off_thread, text};
use crate::projection::connectors::RunState;

/// Stops a sink, moves one commit, and puts the sink in a state again.
pub(super) struct MovingCommit {
    pub connector: FoundConnector,
    pub topic: String,
    pub partition: i32,
    pub from: Option<i64>,
    pub to: Option<i64>,
    pub state_before: TargetState,
    pub state_after: TargetState,
    /// The record that is skipped, as JSON.
    pub saved: Option<Vec<u8>>,
    pub watch: Duration,
}

impl FoundConnector {
    /// The state to return to after a stop.
    pub(super) async fn target_state(&self) -> Result<TargetState, Problem> {
        let state = self.state().await?;
        TargetState::of(state).ok_or_else(|| {
            let cause = format!(
                "the connector `{}` itself is {}, so klane could not put it back as it was",
                self.name,
                state.name()
            );
            usage(cause, advice!["Try again once it runs; ", Named::RestartConnector, " restarts it."])
        })
    }
}

impl Changes {
    pub(super) async fn plan_commit_move(
        &self,
        mut summary: PlanSummary,
        work: MovingCommit,
    ) -> Result<ChangePlan, Problem> {
        let connector = &work.connector;
        if work.stops() {
            summary.steps.push(connector.state_step(work.state_before.state(), RunState::Stopped));
        }
        summary.steps.push(work.commit_step());
        if work.restores() {
            let state = work.state_after.state();
            summary.steps.push(connector.state_step(RunState::Stopped, state));
            summary.add_note(format!(
                "All its tasks stop meanwhile. It is {} again afterwards, even if a step fails.",
                state.name()
            ));
        }
        self.plan_of(summary, work).await
    }
}

impl MovingCommit {
    fn stops(&self) -> bool {
        self.state_before != TargetState::Stopped
    }

    fn restores(&self) -> bool {
        self.state_after != TargetState::Stopped
    }

    fn commit_step(&self) -> Step {
        let part = ConnectorPart::Offset { topic: self.topic.clone(), partition: self.partition };
        self.connector.step(part, ItemValue::of_number(self.from), ItemValue::of_number(self.to))
    }

    async fn require_commit(&self) -> Result<(), Problem> {
        let now = ItemValue::of_number(self.connector.commit(&self.topic, self.partition).await?);
        let step = self.commit_step();
        let strays = [(&step.item, &step.before, &now)].into_iter().filter(|_| now != step.before);
        moved("the plan", strays).map_or(Ok(()), Err)
    }

    async fn wait_until_stopped(&self, link: &ProgressSender) -> Result<(), Problem> {
        let FoundConnector { client, name } = &self.connector;
        let deadline = Instant::now() + client.patience();
        loop {
            let has_stopped = client.status(name).await.map(|status| {
                let is_working = |state: &RunState| matches!(state, RunState::Running | RunState::Paused);
                status.state() == RunState::Stopped && !status.task_states().values().any(is_working)
            });
            match has_stopped {
                _ if link.is_cancelled() => return Err(cancelled()),
                Ok(true) => return Ok(()),
                _ if Instant::now() < deadline => tokio::time::sleep(POLL).await,
                Ok(false) => {
                    let cause = format!("`{name}` did not stop within {}", text::span(client.patience()));
                    return Err(Problem::new(ErrorCode::Timeout, cause, "Check the workers' logs."));
                }
                Err(problem) => return Err(problem),
            }
        }
    }

    async fn move_commit(&self, run: &ApplyContext, secrets: &Secrets) -> Result<(), ChangeError> {
        let FoundConnector { client, name } = &self.connector;
        self.wait_until_stopped(&run.link).await.map_err(ChangeError::Refused)?;
        // A task commits as it stops.
        self.require_commit().await.map_err(ChangeError::Refused)?;
        let place = (self.topic.as_str(), self.partition);
        match client.set_sink_offset(run.writer.permit(), name, place, self.to, secrets).await {
            Err(ChangeError::Unknown(problem)) => match self.connector.commit(&self.topic, self.partition).await {
                Ok(now) if now == self.to => Ok(()),
                _ => Err(ChangeError::Unknown(problem)),
            },
            outcome => outcome,
        }
    }

    /// It goes on after Ctrl-C, and is repeated, since asking twice for a state does no harm.
    async fn restore(&self, run: &ApplyContext, secrets: &Secrets) -> Result<(), ChangeError> {
        let FoundConnector { client, name } = &self.connector;
        let deadline = Instant::now() + client.patience();
        loop {
            let mut outcome = client.set_state(run.writer.permit(), name, self.state_after, secrets).await;
            let Err(ChangeError::Refused(problem) | ChangeError::Unknown(problem)) = &mut outcome else {
                return outcome;
            };
            if Instant::now() >= deadline {
                problem.next_step =
                    advice!["The connector may still be stopped; ", Named::ResumeConnector, " starts it."];
                run.link.note(problem.to_string()).await;
                return outcome;
            }
            tokio::time::sleep(POLL * 5).await;
        }
    }
}

impl PlanExecutor for MovingCommit {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let FoundConnector { client, name } = &self.connector;
            let secrets = self.connector.secrets().await?;
            self.connector.require_state(&self.state_before.state().into()).await?;
            self.require_commit().await?;
            if let Some(saved) = self.saved.clone() {
                let entry = run.entry.clone();
                let path = off_thread(move || entry.save_record(&saved)).await?;
                run.link.note(format!("Saved the record as {}", path.display())).await;
            }

            let mut outcomes = Vec::new();
            if self.stops() {
                match client.set_state(run.writer.permit(), name, TargetState::Stopped, &secrets).await {
                    Err(ChangeError::Refused(problem)) => return Err(problem),
                    outcome => outcomes.push(outcome),
                }
            }
            let commit = self.move_commit(run, &secrets).await;
            if commit.is_ok() {
                // Even if its answer was lost, the stop has shown.
                outcomes.fill(Ok(()));
            }
            let restored = if self.restores() { Some(self.restore(run, &secrets).await) } else { None };
            let is_as_it_began = self.state_after == self.state_before && restored.as_ref().is_none_or(Result::is_ok);
            match commit {
                Err(ChangeError::Refused(problem)) if is_as_it_began => Err(problem),
                commit => Ok(outcomes.into_iter().chain([commit]).chain(restored).map(StepResult::from).collect()),
            }
        })
    }

    fn follow_up<'a>(&'a self, _: &'a Changes, link: &'a ProgressSender) -> BoxFuture<'a, ()> {
        let length = if self.state_after == TargetState::Running { self.watch } else { Duration::ZERO };
        Box::pin(self.connector.watch(length, link))
    }
}
