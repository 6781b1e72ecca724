//! Tasks that outlive the view that asked for them, and those that belong to no view.

use std::sync::Arc;

use super::{MessageLevel, State, ViewEvent};
use crate::engine::index::{Indexes, Policy, SyncReport, SyncRequest};
use crate::model::{Problem, text};
use crate::tui::content::counted;
use crate::tui::task::{Task, TaskContext, TaskReceiver};

impl State {
    /// Starts a task that answers once, and handles the answer whatever is on screen by then.
    pub fn run_task<T: Task>(&mut self, task: T, handle: impl FnOnce(&mut Self, T::Output) + 'static) {
        let mut receiver = Some(self.effects.start(task));
        let mut handle = Some(handle);
        self.listeners.push(Box::new(move |state| {
            if let Some(answer) = TaskReceiver::take(&mut receiver)
                && let Some(handle) = handle.take()
            {
                handle(state, answer);
            }
            receiver.is_some()
        }));
    }

    pub(super) fn collect_answers(&mut self) {
        self.follow_export();
        for mut listener in std::mem::take(&mut self.listeners) {
            if listener(self) {
                self.listeners.push(listener);
            }
        }
    }

    pub(super) fn start_background_tasks(&mut self) {
        let mut receivers = [self.effects.start(WatchEngine), self.effects.start(RecordHistory)];
        self.listeners.push(Box::new(move |state| {
            while let Some(news) = receivers.iter_mut().find_map(TaskReceiver::next) {
                match news {
                    EngineNews::Decoding => state.broadcast(&ViewEvent::DecodingChanged),
                    EngineNews::Indexes(indexes) => state.indexes = indexes,
                    EngineNews::Warning(problem) => state.warn(&problem),
                }
            }
            true
        }));
        self.look_for_left_place();
    }

    /// It makes the index if there is none that can be used. A sync that nobody asked for speaks only of failure.
    pub fn sync_index(&mut self, topic: String, policy: Option<Policy>, was_asked: bool) {
        let request = SyncRequest { topic: topic.clone(), policy, ..SyncRequest::default() };
        self.asked_syncs.extend(was_asked.then(|| topic.clone()));
        self.run_task(request, move |state, outcome| {
            if was_asked {
                state.asked_syncs.remove(&topic);
            }
            match outcome {
                Ok(report) if was_asked => state.report_sync(&topic, &report),
                Ok(_) => {}
                Err(problem) => state
                    .say_as(if was_asked { MessageLevel::Error } else { MessageLevel::Warning }, problem.to_string()),
            }
        });
    }

    fn report_sync(&mut self, topic: &str, report: &SyncReport) {
        let records = counted(report.records, "record", "records");
        let size = text::size(report.bytes);
        let warning =
            report.gaps.first().map(ToString::to_string).or(report.warnings.first().map(|first| first.message.clone()));
        match warning {
            _ if report.cancelled => self.say(format!("Stopped; the index of {topic} keeps {records}")),
            Some(warning) => self.warn(format!("The index of {topic} has {records}, but: {warning}")),
            None => {
                let took = text::span(report.took);
                self.say(format!("The index of {topic} has {records} in {size}, synced in {took}"));
            }
        }
    }
}

/// What the engine knows that no snapshot carries.
pub enum EngineNews {
    /// A schema has come, or a topic's formats have changed.
    Decoding,
    Indexes(Arc<Indexes>),
    Warning(Problem),
}

struct WatchEngine;

impl Task for WatchEngine {
    type Output = EngineNews;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        engine.run_indexer();
        let mut commits = engine.commits();
        let mut epoch = engine.decoding_epoch();
        let mut known = Arc::<Indexes>::default();
        if let Some(problem) = engine.remembered_formats_problem() {
            cx.send(EngineNews::Warning(problem)).await;
        }
        loop {
            let indexes = engine.indexes();
            if indexes != known {
                known = indexes.clone();
                cx.send(EngineNews::Indexes(indexes)).await;
            }
            if std::mem::replace(&mut epoch, engine.decoding_epoch()) != epoch {
                cx.send(EngineNews::Decoding).await;
            }
            commits.next().await;
        }
    }
}

/// It warns of each new reason why history cannot be recorded.
struct RecordHistory;

impl Task for RecordHistory {
    type Output = EngineNews;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let mut recording = cx.engine()?.recording();
        let mut told = None;
        loop {
            if let Err(problem) = recording.turn().await
                && told.replace(problem.clone()).as_ref() != Some(&problem)
            {
                cx.send(EngineNews::Warning(problem)).await;
            }
        }
    }
}

/// Has the engine read these groups' offsets more often for a while.
pub struct WatchGroups(pub Vec<Arc<str>>);

impl Task for WatchGroups {
    type Output = ();
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        cx.engine().map(|engine| engine.look_at_groups(self.0))
    }
}

/// Has every lane read now.
pub struct RefreshLanes;

impl Task for RefreshLanes {
    type Output = ();
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        cx.engine().map(|engine| engine.refresh())
    }
}

impl Task for SyncRequest {
    type Output = Result<SyncReport, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(cx.engine()?.sync_index(self).await)
    }
}
