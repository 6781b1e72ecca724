//! What `update` hears from the session, and what it asks of it.

use std::cell::Cell;
use std::rc::Rc;

use ratatui::layout::Size;

use crate::config::{SavedCluster, Settings};
use crate::model::Problem;
use crate::projection::Snapshot;
use crate::tui::keys::Key;
use crate::tui::task::{AnyTask, QueuedTask, Task, TaskReceiver};
use crate::tui::terminal::TerminalRequest;
use crate::tui::writer::WriteRequest;

/// Something that happened outside the state.
pub enum Event {
    Key(Key),
    Paste(String),
    Resize(Size),
    /// A second has passed, or a deadline of the state's.
    Tick,
    Commit(Snapshot),
    /// A task has an answer waiting.
    Answered,
    /// The outcome of an effect, in words.
    Report(Result<String, Problem>),
}

/// What the session is to do. All work on the engine is a task. The rest needs the terminal, or must be done in order.
#[derive(Debug)]
pub enum Effect {
    Start(Box<dyn AnyTask>),
    Terminal(TerminalRequest),
    Write(WriteRequest),
    /// Leaves this cluster, once the other's settings have proved valid.
    Switch(Destination),

    Exit(Exit),
}

/// The cluster to open.
#[derive(Debug)]
pub enum Destination {
    /// What the command line names.
    Launched,
    /// A cluster of the config file, or the one that klane was started on.
    Named(String),
    Demo,
    /// One that has just been saved. Its settings hold the password, which the file may not.
    Added(Box<Settings>, SavedCluster),
}

/// Why the terminal UI ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Quit,
    Signal(i32),
}

/// The effects that one `update` has asked for.
#[derive(Default)]
pub struct Effects {
    pub(super) queued: Vec<Effect>,
    /// An answer of some task has been taken since this was last cleared.
    pub(super) has_news: Rc<Cell<bool>>,
}

impl Effects {
    pub fn push(&mut self, effect: Effect) {
        self.queued.push(effect);
    }

    pub fn terminal(&mut self, request: TerminalRequest) {
        self.push(Effect::Terminal(request));
    }

    /// The task runs for as long as its receiver is kept.
    pub fn start<T: Task>(&mut self, task: T) -> TaskReceiver<T::Output> {
        let (queued, receiver) = QueuedTask::new(task, self.has_news.clone());
        self.push(Effect::Start(Box::new(queued)));
        receiver
    }

    /// Starts a task whose answer nobody needs.
    pub fn detach<T: Task>(&mut self, task: T) {
        let (queued, _) = QueuedTask::new(task, Rc::default());
        self.push(Effect::Start(Box::new(QueuedTask { is_detached: true, ..queued })));
    }
}
