//! A read that a sheet waits for: its progress, its results so far, and what it could not see.

use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use tokio::sync::Notify;

use crate::engine::Engine;
use crate::model::ErrorCode;
use crate::model::text;
use crate::model::{GapReason, Problem, Record};
use crate::records::{ReadEvent, ReadJob, ReadProgress, ReadSummary};
use crate::tui::keys::Command;
use crate::tui::panes::figures;
use crate::tui::state::{Answers, Desk, Effects, Replies, State, Tone};
use crate::tui::widgets::{Canvas, Text, progress_bar, wrap};

/// Of the gaps and warnings of one read. A sheet's foot shows the first, and the notices these.
const MAX_NOTICES: usize = 20;

pub enum Update<T> {
    /// With the result so far, if it has changed.
    Progress(ReadProgress, Option<T>),
    Done(Result<(T, ReadSummary), Problem>),
}

/// The work's end.
pub struct Driver<T> {
    pub engine: Engine,
    replies: Arc<Replies<Update<T>>>,
    stop: Arc<Notify>,
}

impl<T> Driver<T> {
    /// `add` takes each batch into the `sum`, and `so_far` shows that while the read goes on.
    pub async fn drive<Sum>(
        &self,
        mut job: ReadJob,
        sum: &mut Sum,
        add: impl Fn(&mut Sum, &[Arc<Record>]),
        mut so_far: impl FnMut(&Sum) -> Option<T>,
    ) -> Result<ReadSummary, Problem> {
        loop {
            let event = tokio::select! {
                event = job.next() => event,
                () = self.stop.notified() => {
                    job.cancel();
                    continue;
                }
            };
            match event.ok_or_else(ended_without_a_word)? {
                ReadEvent::Records(records) => add(sum, &records),
                ReadEvent::Progress(progress) => {
                    let update = Update::Progress(progress, so_far(sum));
                    self.replies.send(update).await;
                }
                ReadEvent::Done(summary) => return Ok(summary),
                ReadEvent::Failed(problem) => return Err(problem),
            }
        }
    }
}

fn ended_without_a_word() -> Problem {
    Problem::new(
        ErrorCode::Internal,
        "the read ended without a word",
        "This is a fault in klane; its log has the details.",
    )
}

/// For a last step that keeps a thread busy, or waits for a schema.
pub async fn off_thread<T: Send + 'static>(step: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
    tokio::task::spawn_blocking(step).await.map_err(|_| ended_without_a_word())
}

/// The sheet's end. Dropping it stops the read.
pub struct Work<T> {
    answers: Answers<Update<T>>,
    stop: Arc<Notify>,
    is_stopping: bool,
    pub progress: ReadProgress,
    outcome: Option<Result<ReadSummary, Problem>>,
}

impl<T: Send + 'static> Work<T> {
    pub fn start<F: Future<Output = Result<(T, ReadSummary), Problem>> + Send + 'static>(
        effects: &mut Effects,
        work: impl FnOnce(Driver<T>) -> F + 'static,
    ) -> Self {
        let stop = Arc::<Notify>::default();
        let stopped = stop.clone();
        let answers = effects.ask(|engine, replies| {
            let replies = Arc::new(replies);
            let outcome = work(Driver { engine, replies: replies.clone(), stop: stopped });
            async move { replies.send(Update::Done(outcome.await)).await }
        });
        Self { answers, stop, is_stopping: false, progress: ReadProgress::default(), outcome: None }
    }

    /// The newest result that has come since it was last asked.
    pub fn take(&mut self) -> Option<T> {
        let mut newest = None;
        while let Some(update) = self.answers.next() {
            match update {
                Update::Progress(progress, so_far) => (self.progress, newest) = (progress, so_far.or(newest)),
                Update::Done(Ok((result, summary))) => (newest, self.outcome) = (Some(result), Some(Ok(summary))),
                Update::Done(Err(problem)) => self.outcome = Some(Err(problem)),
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
        self.stop.notify_one();
        self.is_running() && !std::mem::replace(&mut self.is_stopping, true)
    }

    /// Returns whether the command was one of its own. The notices page opens with what the read missed.
    pub fn run(&mut self, command: Command, desk: &mut Desk) -> bool {
        if command == Command::Notices {
            self.notices().into_iter().rev().for_each(|notice| desk.say(Tone::Warning, notice));
            desk.then(|state| state.message = None);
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

    pub fn verdict(&self, canvas: &Canvas) -> Text {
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
    pub fn why_empty(&self, canvas: &Canvas, nothing: &str) -> Vec<(String, Style)> {
        match &self.outcome {
            None => vec![(format!("Reading{}", canvas.glyphs.ellipsis), canvas.theme.muted)],
            Some(Err(problem)) => figures::problem(canvas, problem),
            Some(Ok(summary)) if summary.complete() => vec![(nothing.into(), canvas.theme.text)],
            Some(Ok(_)) => vec![(format!("{nothing} in what could be read"), canvas.theme.warning)],
        }
    }

    /// Draws what was `found` and how surely at the foot of an area, and returns the rest of it.
    pub fn above_foot(&self, state: &State, canvas: &mut Canvas, area: Rect, found: Text) -> Rect {
        let effort = self.summary().map(|summary| match (summary.indexed, summary.scanned) {
            (0, scanned) => format!("{} scanned", text::count(scanned)),
            (indexed, 0) => format!("{} from the index", text::count(indexed)),
            (indexed, scanned) => format!("{} from the index, {} scanned", text::count(indexed), text::count(scanned)),
        });
        let notices = self.summary().map(|_| self.notices()).unwrap_or_default();
        let hint = match notices.len() {
            _ if self.is_running() => format!("{} stop", state.way_to(Command::Stop)),
            0 => String::new(),
            _ => format!("{} notices", state.way_to(Command::Notices)),
        };
        let first = notices.first().map(|notice| format!("{} {notice}", canvas.glyphs.warning)).unwrap_or_default();
        let mut lines = wrap(&first, canvas.theme.warning, area.width.saturating_sub(2).into());
        lines.truncate(2);
        let heights = [Constraint::Fill(1), Constraint::Length(1), Constraint::Length(lines.len() as u16)];
        let [rest, coverage, foot] = Layout::vertical(heights).areas(area);
        let covered = canvas.dotted([found, self.verdict(canvas), canvas.muted(effort.unwrap_or_default())]);
        canvas.line_ends(coverage.inner(Margin::new(1, 0)), &covered, &canvas.muted(hint));
        canvas.lines(foot.inner(Margin::new(1, 0)), &lines);
        rest
    }
}
