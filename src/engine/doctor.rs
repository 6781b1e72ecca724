//! The connection, stage by stage.

mod masks;
mod probe;
mod steps;

pub use probe::{ClusterHealth, probe};

use super::Engine;
use crate::model::{Job, Problem, off_thread, supervised};

/// One of the doctor's checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckId {
    Name,
    Tcp,
    Tls,
    Login,
    Brokers,
    Rights,
    Registry,
    Masks,
}

impl CheckId {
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

/// How one of the doctor's checks stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckState {
    Running,
    Ok,
    /// klane works, but something is amiss.
    Warning,
    Failed,
    /// The settings do not call for this step.
    Skipped,
}

impl CheckState {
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
pub struct DoctorCheck {
    pub step: CheckId,
    pub state: CheckState,
    pub detail: String,
    /// With a warning or a failure.
    pub fix: Option<String>,
}

/// How a step ended, if it did not fail.
enum CheckResult {
    Ok(String),
    Warning(Problem),
    Skipped(&'static str),
}

impl Engine {
    /// Each check comes as running, then with its result, and none follows a failure.
    /// It uses connections of its own, and reads the certificates and fetches a token afresh.
    pub fn doctor(&self) -> Job<DoctorCheck> {
        let engine = self.clone();
        Job::spawn(&self.0.runtime, 2 * CheckId::ALL.len(), |sender| async move {
            let mut context = supervised("the check", steps::DoctorContext::new(engine)).await.flatten();
            for step in CheckId::ALL {
                sender.send_if_room(DoctorCheck { step, state: CheckState::Running, detail: String::new(), fix: None });
                let outcome = match &mut context {
                    Ok(context) => supervised("the check", context.check(step)).await.flatten(),
                    Err(problem) => Err(problem.clone()),
                };
                let (state, detail, fix) = match outcome {
                    Ok(CheckResult::Ok(detail)) => (CheckState::Ok, detail, None),
                    Ok(CheckResult::Skipped(why)) => (CheckState::Skipped, why.to_owned(), None),
                    Ok(CheckResult::Warning(problem)) => {
                        (CheckState::Warning, problem.cause, Some(problem.next_step.to_string()))
                    }
                    Err(problem) => (CheckState::Failed, problem.cause, Some(problem.next_step.to_string())),
                };
                sender.send_if_room(DoctorCheck { step, state, detail, fix });
                if state == CheckState::Failed {
                    return;
                }
            }
        })
    }
}
