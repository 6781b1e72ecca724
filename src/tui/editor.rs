//! A text that is too long for a field, on its way to the user's editor and back.

use std::cell::RefCell;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use crate::model::Problem;

/// The view keeps one, and gives its clone to the terminal.
#[derive(Clone)]
pub struct Editing {
    pub text: Rc<str>,
    /// Of the file's name, which tells the editor the language.
    pub ending: &'static str,
    outcome: Rc<RefCell<Option<Result<Edited, Problem>>>>,
}

/// What came back from the editor.
pub struct Edited {
    pub text: String,
    /// If the user changed it, the file stays until the view has no more use for it.
    pub kept: Option<PathBuf>,
}

impl Editing {
    pub fn new(text: String, ending: &'static str) -> Self {
        Self { text: text.into(), ending, outcome: Rc::default() }
    }

    pub fn finish(&self, outcome: Result<Edited, Problem>) {
        self.outcome.replace(Some(outcome));
    }

    pub fn take(&self) -> Option<Result<Edited, Problem>> {
        self.outcome.take()
    }
}

impl fmt::Debug for Editing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Editing")
    }
}
