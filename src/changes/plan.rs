//! A plan, and the confirmation that lets it be applied.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{ApplyContext, Changes, MoveFigures, ProgressSender, Step, StepResult};
use crate::kafka::change::{ChangeError, Validator};
use crate::model::{Advice, ErrorCode, Gap, Problem};

/// What a change would do, as plain data. Its texts hold outside text.
#[derive(Clone, Debug)]
pub struct PlanSummary {
    /// Such as `Reset billing to the earliest offsets`.
    pub title: String,
    /// Of what is changed.
    pub name: String,
    /// None means that there is nothing to do.
    pub steps: Vec<Step>,
    /// Whole sentences.
    pub notes: Vec<Advice>,
    /// The groups that read the topics concerned, where that matters.
    pub groups: Vec<String>,
    /// Offsets or partitions that it should cover and cannot. Even when all its steps are done, it is then incomplete.
    pub left_out: Vec<Gap>,
    /// It leaves out records that it should send and cannot, as its notes say. That makes it incomplete too.
    pub skips_records: bool,
    pub destroys: bool,
    /// Why `undo` cannot take it back, if it cannot.
    pub final_because: Option<&'static str>,
    /// What `undo` does not bring back, where it restores the steps' values and yet not everything.
    pub undo_lacks: Option<&'static str>,
    /// The journal's entry that this takes back.
    pub undoes: Option<u64>,
    /// If its steps give partitions other replicas.
    pub moves: Option<MoveFigures>,
    /// klane makes it by itself, to complete an earlier change, so it is never the last change that `undo` means.
    pub is_automatic: bool,
}

impl PlanSummary {
    pub fn add_notes(&mut self, notes: impl IntoIterator<Item: Into<Advice>>) {
        self.notes.extend(notes.into_iter().map(Into::into));
    }

    pub fn add_note(&mut self, note: impl Into<Advice>) {
        self.notes.push(note.into());
    }

    /// Whether it begins moves, which go on after its steps are done.
    pub fn copies(&self) -> bool {
        self.moves.as_ref().is_some_and(|figures| figures.new_replicas > 0)
    }

    /// For a change that adds records, which is for good.
    pub fn new(title: impl Into<String>, name: &str) -> Self {
        Self { final_because: Some("a record cannot be taken back"), ..Self::undoable(title, name) }
    }

    pub(super) fn undoable(title: impl Into<String>, name: &str) -> Self {
        Self {
            title: title.into(),
            name: name.to_owned(),
            steps: Vec::new(),
            notes: Vec::new(),
            groups: Vec::new(),
            left_out: Vec::new(),
            skips_records: false,
            destroys: false,
            final_because: None,
            undo_lacks: None,
            undoes: None,
            moves: None,
            is_automatic: false,
        }
    }
}

/// How a plan is carried out, once it has passed the gate and is in the journal.
pub trait PlanExecutor: Send + Sync {
    /// Gives a verdict for each step. An error means that nothing was changed.
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>>;

    /// Has the broker check the steps without applying them, if it has a way to.
    fn validate<'a>(&'a self, _: &'a Validator, _: &'a [Step]) -> BoxFuture<'a, Result<(), ChangeError>> {
        Box::pin(async { Ok(()) })
    }

    /// For watching what comes of a change that was done, is in the journal and shows.
    fn follow_up<'a>(&'a self, _: &'a Changes, _: &'a ProgressSender) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }
}

/// Making one changes nothing, and needs no permission. Cheap to clone.
#[derive(Clone)]
pub struct ChangePlan {
    pub(super) summary: Arc<PlanSummary>,
    pub(super) work: Arc<dyn PlanExecutor>,
    /// Its id, or with none its name.
    pub(super) cluster: String,
    pub(super) production: bool,
}

/// How the user agreed to a plan.
pub enum Confirmation<'a> {
    Yes,
    Typed(&'a str),
    /// `--yes`, which a script gives beforehand.
    Waived,
}

/// A plan that the user has agreed to.
pub struct ConfirmedPlan(pub(super) ChangePlan);

impl ChangePlan {
    /// For a front end's tests, which have no cluster.
    #[cfg(test)]
    pub fn of_outline(summary: PlanSummary, production: bool) -> Self {
        Self { summary: summary.into(), work: Arc::new(super::edits::Edit::Plain), cluster: String::new(), production }
    }

    pub fn summary(&self) -> &PlanSummary {
        &self.summary
    }

    /// What the user must type to confirm it. With `None`, a yes is enough.
    pub fn name_to_type(&self) -> Option<&str> {
        (self.summary.destroys || self.production).then_some(&self.summary.name)
    }

    pub fn confirm(&self, answer: Confirmation) -> Result<ConfirmedPlan, Problem> {
        match (answer, self.name_to_type()) {
            (Confirmation::Waived, _) | (Confirmation::Yes, None) => Ok(ConfirmedPlan(self.clone())),
            (Confirmation::Typed(typed), _) if typed.trim() == self.summary.name.trim() => {
                Ok(ConfirmedPlan(self.clone()))
            }
            _ => Err(Problem::new(
                ErrorCode::NotConfirmed,
                "that is not the name, so nothing was changed",
                format!("Type `{}` to confirm.", self.summary.name),
            )),
        }
    }
}
