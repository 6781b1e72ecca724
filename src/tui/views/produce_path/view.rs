//! Measures the produce path again and again, and takes its keys.

use super::{detail, overview};
use crate::diagnosis::produce_path::{ProducePathReport, Stage};
use crate::tui::prelude::*;

/// Each round samples batches and has every leader export its metrics, so it is not a light one.
const PERIOD: Duration = Duration::from_secs(15);
const WINDOW: Duration = Duration::from_secs(2);
const SIDE_BY_SIDE_FROM: u16 = 150;

/// With no name, for the topic in view.
pub fn open(state: &mut State, topic: &str) -> Result<(), Problem> {
    let topic = Some(topic.to_owned()).filter(|name| !name.is_empty()).or_else(|| topic_in_view(state));
    let topic =
        topic.ok_or_else(|| bad_command("The produce path belongs to one topic", "Name one: `:path TOPIC`."))?;
    let answers = Some(state.effects.start(MeasurePath { topic: topic.clone(), starts_quickly: true }));
    state.push(ProducePathView { topic, answers, ..ProducePathView::default() });
    Ok(())
}

fn topic_in_view(state: &State) -> Option<String> {
    let topics = state.views.iter().rev().map(|view| view.topics()).find(|topics| !topics.is_empty())?;
    <[String; 1]>::try_from(topics).ok().map(|[topic]| topic)
}

#[derive(Default)]
struct ProducePathView {
    topic: String,
    answers: Option<TaskReceiver<Result<ProducePathReport, Problem>>>,
    /// The last good one stays when a later round fails.
    report: Option<(ProducePathReport, Instant)>,
    failure: Option<Problem>,
    cursor: Cursor,
    /// Until the user moves, the cursor goes to what most deserves a look.
    has_moved: bool,
    /// Whether the stage's text has the keys.
    is_reading: bool,
    scroll: Scroll,
}

struct MeasurePath {
    topic: String,
    /// A first answer comes at once, with what needs no waiting.
    starts_quickly: bool,
}

impl Task for MeasurePath {
    type Output = Result<ProducePathReport, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        if self.starts_quickly {
            cx.send(engine.path(&self.topic, None).await).await;
        }
        loop {
            cx.send(engine.path(&self.topic, Some(WINDOW)).await).await;
            tokio::time::sleep(PERIOD).await;
        }
    }
}

impl ProducePathView {
    fn take(&mut self, report: ProducePathReport, cx: &mut ViewContext) {
        let is_known = |problem| self.report.as_ref().is_some_and(|(last, _)| last.facts.problems.contains(problem));
        for problem in report.facts.problems.iter().filter(|problem| !is_known(problem)) {
            cx.say_as(MessageLevel::Warning, problem);
        }
        let place = |test: &dyn Fn(&Stage) -> bool| report.stages.iter().position(test);
        let notable = place(&|stage| report.is_slowest(stage)).or_else(|| place(&|stage| !stage.findings.is_empty()));
        if let Some(place) = notable.filter(|_| !self.has_moved) {
            self.cursor.apply(Motion::To(place), report.stages.len());
            self.has_moved = report.slowest().is_some();
        }
        (self.report, self.failure) = (Some((report, cx.clock.now.instant)), None);
    }

    fn status(&self, state: &State, canvas: &Canvas, report: &ProducePathReport, read_at: Instant) -> Text {
        let age = text::span(Duration::from_secs(state.clock.age(read_at).as_secs().max(1)));
        let failure = match (&self.failure, report.facts.problems.is_empty()) {
            (Some(_), _) => canvas.error("stale"),
            (None, false) => canvas.warning(format!("partial, see {}", state.shortcut(Command::Notices))),
            (None, true) => Text::new(),
        };
        canvas.dotted([failure, canvas.muted(age)])
    }

    fn draw_stage(&self, canvas: &mut Canvas, area: Rect, report: &ProducePathReport) {
        let stage = &report.stages[self.cursor.index];
        let room = area.inner(Margin::new(2, 1));
        let lines = detail::lines(canvas, report, stage, room.width.into());
        let first = self.scroll.first_line(lines.len().saturating_sub(room.height.into()), room.height.into());
        let below = lines.len().saturating_sub(first + usize::from(room.height));
        let side = canvas.muted(format!("in the {}", stage.info.side.name()));
        let title = canvas.dotted([canvas.title(stage.info.title), side]);
        let mut panel = Panel { focused: self.is_reading, title, ..Panel::default() };
        if below > 0 {
            panel.status = overview::main_setting(canvas, stage);
            panel.position = canvas.muted(format!("{} {below} more", canvas.glyphs.descending));
        }
        canvas.panel(area, panel);
        canvas.lines(room, &lines[first..]);
    }
}

impl View for ProducePathView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("{} path", self.topic)]
    }

    fn reopen(&self, _: &Clock, _: TimeBounds) -> Option<String> {
        Some(format!("path {}", self.topic))
    }

    fn hints(&self, _: &State) -> Hints {
        match self.is_reading {
            true => hints![Down => "scroll", NextPane => "stages"],
            false => hints![Open => "read the stage", Reload => "measure again", Probe => "probe"],
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let title = canvas.dotted([canvas.title("Produce path"), canvas.plain(&self.topic)]);
        let Some((report, read_at)) = &self.report else {
            let inside = canvas.panel(area, Panel { focused: true, title, ..Panel::default() });
            let words = match &self.failure {
                Some(problem) => figures::problem(canvas, problem),
                None => canvas.note("Sampling batches and timing the leaders"),
            };
            canvas.placeholder(inside, &words);
            return;
        };
        let list_height = report.stages.len() as u16 + 3;
        let first_rows = |area| Layout::vertical([Constraint::Length(list_height), Constraint::Fill(1)]).areas(area);
        let (list, beneath, stage) = match area.width >= SIDE_BY_SIDE_FROM {
            true => {
                let [left, stage] = Layout::horizontal([Constraint::Fill(6), Constraint::Fill(5)]).areas(area);
                let [list, beneath] = first_rows(left);
                (list, beneath, stage)
            }
            false if self.is_reading => (Rect::ZERO, Rect::ZERO, area),
            false => {
                let [list, stage] = first_rows(area);
                (list, Rect::ZERO, stage)
            }
        };
        if !list.is_empty() {
            let verdict = report.verdict();
            let status = self.status(state, canvas, report, *read_at);
            let note = if report.slowest().is_some() { canvas.title(verdict) } else { canvas.muted(verdict) };
            let panel = Panel { focused: !self.is_reading, title, status, note, ..Panel::default() };
            let inside = canvas.panel(list, panel);
            overview::stages(canvas, inside, report, &self.cursor, !self.is_reading);
        }
        overview::surroundings(canvas, beneath, report);
        if stage.height > 2 {
            self.draw_stage(canvas, stage, report);
        }
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.cursor.motion(invocation)) {
            (_, Some(_)) if self.is_reading => _ = self.scroll.run(invocation),
            (_, Some(motion)) => {
                self.cursor.apply(motion, self.report.as_ref().map_or(0, |(report, _)| report.stages.len()));
                self.scroll = Scroll::default();
            }
            (Command::Open | Command::NextPane | Command::PreviousPane, _) => match self.report {
                Some(_) => self.is_reading ^= true,
                None => cx.say("Nothing has been measured yet"),
            },
            (Command::Back, _) if self.is_reading => self.is_reading = false,
            (Command::Reload, _) => {
                let task = MeasurePath { topic: self.topic.clone(), starts_quickly: self.report.is_none() };
                self.answers = Some(cx.effects.start(task));
                cx.say("Measuring again");
            }
            _ => return false,
        }
        self.has_moved |= self.report.is_some();
        true
    }

    fn target(&self) -> Target {
        Target::Topic(Some(self.topic.clone()))
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        while let Some(answer) = self.answers.as_mut().and_then(TaskReceiver::next) {
            match answer {
                Ok(report) => self.take(report, cx),
                Err(problem) => {
                    if self.report.is_some() && self.failure.as_ref() != Some(&problem) {
                        cx.say_as(MessageLevel::Error, &problem);
                    }
                    self.failure = Some(problem);
                }
            }
        }
    }
}
