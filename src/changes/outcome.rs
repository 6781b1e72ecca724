//! How a step and a whole change ended, in the words that scripts and the journal see.

use serde::{Deserialize, Serialize};

/// How one step of a change ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum StepOutcome {
    Done,
    Failed,
    /// The request was sent, and no answer says whether the broker applied it.
    Unknown,
}

/// How a change in the journal stands, taking all its steps and any undo together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeState {
    Done,
    Failed,
    Partial,
    Unknown,
    Undone,
}

impl From<StepOutcome> for ChangeState {
    fn from(outcome: StepOutcome) -> Self {
        match outcome {
            StepOutcome::Done => Self::Done,
            StepOutcome::Failed => Self::Failed,
            StepOutcome::Unknown => Self::Unknown,
        }
    }
}
