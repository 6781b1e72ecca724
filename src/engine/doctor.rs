//! The connection, stage by stage.

mod masks;
mod probe;
mod steps;

use tokio::sync::mpsc;
use tokio::task::AbortHandle;

pub use probe::{Health, probe};

use super::Engine;
use crate::model::off_thread;
use crate::model::{Problem, supervised};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Name,
    Tcp,
    Tls,
    Login,
    Brokers,
    Rights,
    Registry,
    Masks,
}

impl Step {
    pub const ALL: [Self; 8] =
        [Self::Name, Self::Tcp, Self::Tls, Self::Login, Self::Brokers, Self::Rights, Self::Registry, Self::Masks];

    /// The stable word that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Tcp => "tcp",
            Self::Tls => "tls",
            Self::Login => "login",
            Self::Brokers => "brokers",
            Self::Rights => "rights",
            Self::Registry => "registry",
            Self::Masks => "masks",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Ok,
    /// klane works, but something is amiss.
    Warning,
    Failed,
    /// The settings do not call for this step.
    Skipped,
}

impl State {
    /// The stable word that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        }
    }
}

/// Its texts can hold outside text, and never a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    pub step: Step,
    pub state: State,
    pub detail: String,
    /// With a warning or a failure.
    pub fix: Option<String>,
}

/// Dropping it stops the checks.
pub struct Checkup {
    stages: mpsc::Receiver<Stage>,
    task: AbortHandle,
}

impl Checkup {
    /// Each step comes as running, then with its verdict. Nothing follows a failure. Safe to cancel.
    pub async fn next(&mut self) -> Option<Stage> {
        self.stages.recv().await
    }
}

impl Drop for Checkup {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// How a step ended, if it did not fail.
enum Verdict {
    Ok(String),
    Warning(Problem),
    Skipped(&'static str),
}

impl Engine {
    /// It uses connections of its own, and reads the certificates and fetches a token afresh.
    pub fn doctor(&self) -> Checkup {
        let (sender, stages) = mpsc::channel(2 * Step::ALL.len());
        let engine = self.clone();
        let task = self.0.runtime.spawn(async move {
            let mut patient = supervised("the check", steps::Patient::new(engine)).await.flatten();
            for step in Step::ALL {
                let _ = sender.try_send(Stage { step, state: State::Running, detail: String::new(), fix: None });
                let outcome = match &mut patient {
                    Ok(patient) => supervised("the check", patient.check(step)).await.flatten(),
                    Err(problem) => Err(problem.clone()),
                };
                let (state, detail, fix) = match outcome {
                    Ok(Verdict::Ok(detail)) => (State::Ok, detail, None),
                    Ok(Verdict::Skipped(why)) => (State::Skipped, why.to_owned(), None),
                    Ok(Verdict::Warning(problem)) => (State::Warning, problem.cause, Some(problem.next_step)),
                    Err(problem) => (State::Failed, problem.cause, Some(problem.next_step)),
                };
                let _ = sender.try_send(Stage { step, state, detail, fix });
                if state == State::Failed {
                    return;
                }
            }
        });
        Checkup { stages, task: task.abort_handle() }
    }
}
