//! A read that a view waits for: its progress, its results so far, and what it could not see.

use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::figures;
use crate::engine::Engine;
use crate::model::text::{self, topic_list};
use crate::model::{GapReason, Problem, Record};
use crate::records::aggregate::{Answered, Question, Updates};
use crate::records::{ReadEvent, ReadJob, ReadProgress, ReadSummary};
use crate::tui::keys::Command;
use crate::tui::state::{Effects, MessageLevel, Scope, State, ViewContext, bad_command};
use crate::tui::task::{Signal, Task, TaskContext, TaskReceiver, broke_off};
use crate::tui::widgets::{Canvas, Placeholder, Text, progress_bar, span, wrap};

/// Of the gaps and warnings of one read. A view's foot shows the first, and the notices these.
const MAX_NOTICES: usize = 20;

/// An answer of a [`Scan`].
pub enum ScanUpdate<T> {
    /// With the result so far, if it has changed.
    Progress(ReadProgress, Option<T>),
    Done(Result<(T, ReadSummary), Problem>),
}

/// A task that reads records and sums them up, showing its progress, until it ends or is stopped.
pub trait Scan: Send + 'static {
    type Sum: Send + 'static;

    fn scan(self, cx: ScanContext<Self::Sum>)
    -> impl Future<Output = Result<(Self::Sum, ReadSummary), Problem>> + Send;
}

impl<S: Scan> Task for S {
    type Output = ScanUpdate<S::Sum>;
    async fn run(self, task: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(ScanUpdate::Done(self.scan(ScanContext { engine: task.engine()?, task }).await))
    }
}

/// What a running scan has to work with.
pub struct ScanContext<T> {
    pub engine: Engine,
    task: TaskContext<ScanUpdate<T>>,
}

impl<T> ScanContext<T> {
    /// `add` takes each batch into the `sum`, and `so_far` shows that while the read goes on.
    pub async fn drive<Sum>(
        &mut self,
        mut job: ReadJob,
        sum: &mut Sum,
        add: impl Fn(&mut Sum, &[Arc<Record>]),
        mut so_far: impl FnMut(&Sum) -> Option<T>,
    ) -> Result<ReadSummary, Problem> {
        loop {
            match self.next_event(&mut job).await? {
                ReadEvent::Records(records) => add(sum, &records),
                ReadEvent::Progress(progress) => {
                    let update = ScanUpdate::Progress(progress, so_far(sum));
                    self.task.send(update).await;
                }
                ReadEvent::Done(summary) => return Ok(summary),
                ReadEvent::Failed(problem) => return Err(problem),
            }
        }
    }

    /// `show` makes what the view keeps of each answer, on a thread that may block. With the final one it is also given
    /// the summary.
    pub async fn answer<Q: Question>(
        &mut self,
        question: Q,
        show: fn(Q::Answer, &mut ReadSummary) -> Result<T, Problem>,
    ) -> Result<(T, ReadSummary), Problem>
    where
        T: Send + 'static,
    {
        let mut job = self.engine.ask(question, Updates::SoFar);
        let mut progress = ReadProgress::default();
        let mut last = None;
        loop {
            let so_far = match self.next_event(&mut job).await? {
                ReadEvent::Records(Answered::SoFar(answer)) => {
                    off_thread(move || show(answer, &mut ReadSummary::default())).await?.ok()
                }
                ReadEvent::Records(answered) => {
                    last = Some(answered);
                    continue;
                }
                ReadEvent::Progress(newer) => {
                    progress = newer;
                    None
                }
                ReadEvent::Done(mut summary) => {
                    let answer = Answered::into_final(last)?;
                    return off_thread(move || Ok((show(answer, &mut summary)?, summary))).await?;
                }
                ReadEvent::Failed(problem) => return Err(problem),
            };
            self.task.send(ScanUpdate::Progress(progress, so_far)).await;
        }
    }

    async fn next_event<Batch>(&mut self, job: &mut ReadJob<Batch>) -> Result<ReadEvent<Batch>, Problem> {
        loop {
            tokio::select! {
                event = job.next() => return event.ok_or_else(|| broke_off("the read")),
                Some(Signal::Stop) = self.task.signal() => job.cancel(),
            }
        }
    }
}

/// For a last step that keeps a thread busy, or waits for a schema.
pub async fn off_thread<T: Send + 'static>(step: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
    tokio::task::spawn_blocking(step).await.map_err(|_| broke_off("the read"))
}

/// The view's end of a [`Scan`]. Dropping it stops the read.
pub struct RunningScan<T> {
    answers: TaskReceiver<ScanUpdate<T>>,
    is_stopping: bool,
    pub progress: ReadProgress,
    outcome: Option<Result<ReadSummary, Problem>>,
}

impl<T: Send + 'static> RunningScan<T> {
    pub fn start(scan: impl Scan<Sum = T>, effects: &mut Effects) -> Self {
        Self { answers: effects.start(scan), is_stopping: false, progress: ReadProgress::default(), outcome: None }
    }

    /// The newest result that has come since it was last asked.
    pub fn take(&mut self) -> Option<T> {
        let mut newest = None;
        while let Some(update) = self.answers.next() {
            match update {
                ScanUpdate::Progress(progress, so_far) => (self.progress, newest) = (progress, so_far.or(newest)),
                ScanUpdate::Done(Ok((result, summary))) => (newest, self.outcome) = (Some(result), Some(Ok(summary))),
                ScanUpdate::Done(Err(problem)) => self.outcome = Some(Err(problem)),
            }
        }
        newest
    }

    pub fn is_running(&self) -> bool {
        self.outcome.is_none()
    }

    pub fn summary(&self) -> Option<&ReadSummary> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    pub fn is_complete(&self) -> bool {
        self.summary().is_some_and(ReadSummary::complete)
    }

    /// Returns whether there was anything to stop.
    pub fn stop(&mut self) -> bool {
        self.answers.signal(Signal::Stop);
        self.is_running() && !std::mem::replace(&mut self.is_stopping, true)
    }

    /// Returns whether the command was one of its own. The notices page opens with what the read missed.
    pub fn run(&mut self, command: Command, cx: &mut ViewContext) -> bool {
        if command == Command::Notices {
            self.notices().into_iter().rev().for_each(|notice| cx.say_as(MessageLevel::Warning, notice));
            cx.then(|state| state.message = None);
        }
        command == Command::Stop && self.stop()
    }

    fn notices(&self) -> Vec<String> {
        match &self.outcome {
            None => Vec::new(),
            Some(Err(problem)) => vec![problem.to_string()],
            Some(Ok(summary)) => {
                let gaps = summary.gaps.iter().filter(|gap| gap.reason != GapReason::Cancelled);
                let warnings = summary.warnings.iter().map(|warning| warning.message.clone());
                warnings.chain(gaps.map(ToString::to_string)).take(MAX_NOTICES).collect()
            }
        }
    }

    /// What stands before a count that may be too low.
    pub fn bound(&self, canvas: &Canvas) -> &'static str {
        if self.is_complete() { "" } else { canvas.glyphs.at_least }
    }

    pub fn status(&self, canvas: &Canvas) -> Text {
        let ReadProgress { done, total, .. } = self.progress;
        match &self.outcome {
            None if total == 0 => canvas.muted(format!("reading{}", canvas.glyphs.ellipsis)),
            None => {
                let figures = canvas.plain(format!(" {}/{}", text::count(done), text::count(total)));
                [canvas.plain("scanning "), progress_bar(canvas, done, total, 10), figures].concat()
            }
            Some(Err(_)) => canvas.error("could not read"),
            Some(Ok(summary)) if summary.complete() => canvas.good("complete"),
            Some(Ok(_)) if self.is_stopping => canvas.warning("stopped"),
            Some(Ok(summary)) if summary.gaps.is_empty() => canvas.warning("partial"),
            Some(Ok(_)) => canvas.warning("incomplete"),
        }
    }

    /// For a list with no rows. Only a complete read may say `nothing`.
    pub fn why_empty(&self, canvas: &Canvas, nothing: &str) -> Placeholder {
        match &self.outcome {
            None => canvas.busy("Reading"),
            Some(Err(problem)) => figures::problem(canvas, problem),
            Some(Ok(summary)) if summary.complete() => vec![(nothing.into(), canvas.theme.text)],
            Some(Ok(_)) => vec![(format!("{nothing} in what could be read"), canvas.theme.warning)],
        }
    }

    /// Draws what was `found` and how surely at the foot of an area, and returns the rest of it.
    pub fn above_foot(&self, state: &State, canvas: &mut Canvas, area: Rect, found: Text) -> Rect {
        let stats = self.summary().map(|summary| match (summary.indexed, summary.scanned) {
            (0, scanned) => format!("{} scanned", text::count(scanned)),
            (indexed, 0) => format!("{} from the index", text::count(indexed)),
            (indexed, scanned) => format!("{} from the index, {} scanned", text::count(indexed), text::count(scanned)),
        });
        let notices = self.summary().map(|_| self.notices()).unwrap_or_default();
        let hint = match notices.len() {
            _ if self.is_running() => format!("{} stop", state.shortcut(Command::Stop)),
            0 => String::new(),
            _ => format!("{} notices", state.shortcut(Command::Notices)),
        };
        let notices = match &mut canvas.transcript {
            Some(transcript) => {
                transcript.notices.extend(notices);
                Vec::new()
            }
            None => notices,
        };
        let first = notices.first().map(|notice| format!("{} {notice}", canvas.glyphs.warning)).unwrap_or_default();
        let mut lines = wrap(&first, canvas.theme.warning, area.width.saturating_sub(2).into());
        lines.truncate(2);
        let heights = [Constraint::Fill(1), Constraint::Length(1), Constraint::Length(lines.len() as u16)];
        let [rest, coverage, foot] = Layout::vertical(heights).areas(area);
        let meaning =
            self.summary().map(|summary| summary.interpretation.in_words(|millis| state.clock.in_full(millis)));
        let meaning = meaning.filter(|words| !words.is_empty()).map(|words| figures::in_glyphs(state, &words));
        let meaning = meaning.map(|words| canvas.muted(words)).unwrap_or_default();
        let covered = canvas.dotted([found, self.status(canvas), canvas.muted(stats.unwrap_or_default()), meaning]);
        canvas.line_ends(coverage.inner(Margin::new(1, 0)), &covered, &canvas.muted(hint));
        canvas.lines(foot.inner(Margin::new(1, 0)), &lines);
        rest
    }
}

/// The named topics, or else the list in view, with its query and its limits.
pub fn topic_scope(state: &State, argument: &str) -> Result<Scope, Problem> {
    let scope = match state.scope().filter(|_| state.order().is_some()) {
        _ if !argument.is_empty() => Scope::of(topic_list(argument)),
        Some(scope) => scope.clone(),
        None => Scope::of(state.topics_at_hand()),
    };
    let is_named = !scope.selection.topics.is_empty();
    is_named.then_some(scope).ok_or_else(|| bad_command("No topic is selected", "Name one after the command."))
}

/// The line from which [`topic_scope`] makes this scope again. A query and limits come from the list beneath.
pub fn line_for(command: Command, scope: &Scope) -> String {
    match scope.is_search() || !scope.limits(|_| String::new()).is_empty() {
        true => command.name().to_owned(),
        false => format!("{} {}", command.name(), scope.selection.topics.join(",")),
    }
}

/// The query and the limits that a view took over from a list.
pub fn scope_note(state: &State, canvas: &Canvas, scope: &Scope) -> Text {
    let query = scope.is_search().then(|| format!("/{}", scope.query_text));
    let words = query.into_iter().chain(scope.limits(|millis| state.clock.in_full(millis)));
    canvas.dotted(words.map(|words| vec![span(words, canvas.theme.accent)]))
}
