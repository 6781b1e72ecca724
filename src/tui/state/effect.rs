//! What `update` hears from the world, and what it asks of it.

use std::path::PathBuf;
use std::sync::Arc;

use ratatui::layout::Size;

use super::ask::Errand;
use crate::config::user_state::prompts::PromptKind;
use crate::model::Hit;
use crate::model::{Problem, Record};
use crate::projection::Snapshot;
use crate::records::{ReadEvent, ReadRequest, Resume, Selection, TailEvent, TailRequest};
use crate::tui::keys::Key;
use crate::tui::look::Theme;
use crate::tui::{Destination, Exit};

/// Names a read or a tail. One that no view holds any longer is stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobId(u64);

pub enum Event {
    Key(Key),
    Paste(String),
    Resize(Size),
    /// A second has passed, or a deadline of the state's.
    Tick,
    Commit(Snapshot),
    Read(JobId, ReadEvent<Vec<Hit>>),
    Tail(JobId, TailEvent),
    /// Work that was asked for has an answer waiting.
    Answered,
    Theme(Box<Theme>),
    /// The outcome of an effect, in words.
    Report(Result<String, Problem>),
}

#[derive(Debug)]
pub enum Effect {
    Read(JobId, ReadRequest),
    Count(JobId, Selection),
    Cancel(JobId),
    Tail(JobId, TailRequest),
    Pause(JobId),
    Resume(JobId, Resume),
    Ask(Errand),
    LookAtGroups(Vec<Arc<str>>),
    RefreshLanes,
    Copy(String),
    /// Lends the terminal to `$PAGER`. The text holds no control character but line feeds.
    Page(String),
    /// Lends the terminal to the user's editor.
    Edit(crate::tui::form::Editing),
    SaveValue(PathBuf, Arc<Record>),
    Remember(PromptKind, String),
    LoadTheme(String),
    /// Leaves this cluster, once the other's settings have proved sound.
    Switch(Destination),
    Redraw,
    Suspend,
    Exit(Exit),
}

#[derive(Default)]
pub struct Effects {
    queued: Vec<Effect>,
    jobs_started: u64,
}

impl Effects {
    pub fn push(&mut self, effect: Effect) {
        self.queued.push(effect);
    }

    pub fn start(&mut self, effect: impl FnOnce(JobId) -> Effect) -> JobId {
        self.jobs_started += 1;
        let id = JobId(self.jobs_started);
        self.push(effect(id));
        id
    }

    pub fn take(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.queued)
    }
}
