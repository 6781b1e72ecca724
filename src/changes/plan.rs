//! A plan, and the confirmation that lets it be applied.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{Changes, Link, Run, Step, Verdict};
use crate::kafka::change::{Failure, Validator};
use crate::model::{Gap, Problem};

/// What a change would do, as plain data. Its texts hold outside text.
#[derive(Clone, Debug)]
pub struct Outline {
    /// Such as `Reset billing to the earliest offsets`.
    pub title: String,
    /// Of what is changed.
    pub name: String,
    /// None means that there is nothing to do.
    pub steps: Vec<Step>,
    /// Whole sentences.
    pub notes: Vec<String>,
    /// The groups that read the topics concerned, where that matters.
    pub groups: Vec<String>,
    /// Offsets that it should cover and could not read. Even when all its steps are done, it is then incomplete.
    pub left_out: Vec<Gap>,
    pub destroys: bool,
    /// Why `undo` cannot take it back, if it cannot.
    pub final_because: Option<&'static str>,
    /// What `undo` does not bring back, where it restores the steps' values and yet not everything.
    pub undo_lacks: Option<&'static str>,
    /// The journal's entry that this takes back.
    pub undoes: Option<u64>,
}

impl Outline {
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
            destroys: false,
            final_because: None,
            undo_lacks: None,
            undoes: None,
        }
    }
}

/// How a plan is carried out, once it has passed the gate and is in the journal.
pub trait Work: Send + Sync {
    /// Gives a verdict for each step. An error means that nothing was changed.
    fn run<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Vec<Verdict>, Problem>>;

    /// Has the broker check the steps without applying them, if it has a way to.
    fn validate<'a>(&'a self, _: &'a Validator, _: &'a [Step]) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async { Ok(()) })
    }

    /// For watching what comes of a change that was done, is in the journal and shows.
    fn follow_up<'a>(&'a self, _: &'a Changes, _: &'a Link) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }
}

/// Making one changes nothing, and needs no permission. Cheap to clone.
#[derive(Clone)]
pub struct Plan {
    pub(super) outline: Arc<Outline>,
    pub(super) work: Arc<dyn Work>,
    /// Its id, or with none its name.
    pub(super) cluster: String,
    pub(super) production: bool,
}

pub enum Answer<'a> {
    Yes,
    Typed(&'a str),
    /// `--yes`, which a script gives beforehand.
    Waived,
}

/// A plan that the user has agreed to.
pub struct Confirmed(pub(super) Plan);

impl Plan {
    /// For a front end's tests, which have no cluster.
    #[cfg(test)]
    pub fn of_outline(outline: Outline, production: bool) -> Self {
        Self { outline: outline.into(), work: Arc::new(super::edits::Edit::Plain), cluster: String::new(), production }
    }

    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// What the user must type to confirm it. With `None`, a yes is enough.
    pub fn name_to_type(&self) -> Option<&str> {
        (self.outline.destroys || self.production).then_some(&self.outline.name)
    }

    pub fn confirm(&self, answer: Answer) -> Result<Confirmed, Problem> {
        match (answer, self.name_to_type()) {
            (Answer::Waived, _) | (Answer::Yes, None) => Ok(Confirmed(self.clone())),
            (Answer::Typed(typed), _) if typed.trim() == self.outline.name.trim() => Ok(Confirmed(self.clone())),
            _ => Err(Problem::new(
                "not_confirmed",
                "that is not the name, so nothing was changed",
                format!("Type `{}` to confirm.", self.outline.name),
            )),
        }
    }
}
