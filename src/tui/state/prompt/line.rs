//! The line that is typed after `/` or `:`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use tui_input::Input;

use crate::config::user_state::prompts::PromptKind;
use crate::engine::index;
use crate::model::Problem;
use crate::tui::task::TaskReceiver;

/// Above the longest query, so that the query's own limit is the one that users meet.
const MAX_CHARACTERS: usize = 20_000;

/// What a prompt is for.
#[derive(Default)]
pub enum Purpose {
    /// Narrows the focused list with each key. Cancelling brings the earlier filter and selection back.
    Filter {
        earlier: String,
        selected: Option<String>,
    },
    /// Marks text in the inspector's record with each key. Cancelling brings the earlier text back.
    Within {
        earlier: String,
    },
    Query,
    #[default]
    Command,
}

/// The line above the prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Feedback {
    #[default]
    None,
    Hint(String),
    /// Why klane opened the prompt by itself.
    Advice(String),
    /// The column counts characters from 0. Until `refused`, it may only be that the line is unfinished.
    Error {
        text: String,
        column: Option<usize>,
        refused: bool,
    },
}

impl From<Problem> for Feedback {
    fn from(problem: Problem) -> Self {
        Self::Error { text: problem.to_string(), column: None, refused: false }
    }
}

/// A way to go on with the line.
pub struct Completion {
    /// The whole line once it is taken.
    pub line: String,
    pub label: String,
    pub note: Cow<'static, str>,
    pub key: Option<String>,
}

/// The index's answer on a line.
#[derive(Default)]
pub struct Suggestions {
    /// It can search with little or nothing to scan.
    pub is_quick: bool,
    pub completions: Vec<index::Completion>,
}

/// A search that runs while its query is typed.
#[derive(Default)]
pub struct Typing {
    /// The line that was last asked about. An answer on an older one is dropped with its question.
    pub asked: String,
    pub suggestions: Option<TaskReceiver<Suggestions>>,
    /// The topmost view is the results of what has been typed, and goes if the prompt is cancelled.
    pub is_on_trial: bool,
}

/// An open prompt.
#[derive(Default)]
pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
    pub feedback: Feedback,
    pub completions: Vec<Completion>,
    /// The completion that is in the line now.
    pub chosen: Option<usize>,
    pub(super) typing: Typing,
    /// The topics whose fields have been asked for since it opened.
    pub(super) sampled: BTreeSet<Vec<String>>,
    /// Which line of the history is shown, and what had been typed before.
    pub(super) history_line: Option<(usize, String)>,
}

impl Prompt {
    pub(super) fn history_kind(&self) -> Option<PromptKind> {
        match self.purpose {
            Purpose::Filter { .. } | Purpose::Within { .. } => None,
            Purpose::Query => Some(PromptKind::Query),
            Purpose::Command => Some(PromptKind::Command),
        }
    }

    pub(super) fn insert(&mut self, text: &str) {
        let (value, cursor) = (self.input.value(), self.input.cursor());
        let text: String = text.chars().take(MAX_CHARACTERS.saturating_sub(value.chars().count())).collect();
        let at = value.char_indices().nth(cursor).map_or(value.len(), |(at, _)| at);
        self.input =
            Input::new([&value[..at], &text, &value[at..]].concat()).with_cursor(cursor + text.chars().count());
    }

    pub(super) fn complete(&mut self, forwards: bool) {
        let count = self.completions.len();
        let Some(last) = count.checked_sub(1) else { return };
        let next = match self.chosen {
            None if forwards => 0,
            None => last,
            Some(chosen) => (chosen + if forwards { 1 } else { last }) % count,
        };
        self.chosen = Some(next);
        self.input = Input::new(self.completions[next].line.clone());
    }

    /// Steps through the lines that begin with what was typed.
    pub(super) fn step_through(&mut self, lines: &[String], earlier: bool) {
        let (at, draft) = self.history_line.take().unwrap_or_else(|| (lines.len(), self.input.value().to_owned()));
        let fits = |index: &usize| lines[*index].starts_with(&draft) && lines[*index] != draft;
        let found = match earlier {
            true => (0..at).rfind(fits).or((at < lines.len()).then_some(at)),
            false => (at + 1..lines.len()).find(fits),
        };
        self.input = Input::new(found.map_or(&draft, |index| &lines[index]).clone());
        self.history_line = found.map(|index| (index, draft));
    }
}
