//! A produce request's way, stage by stage.

mod detail;
mod overview;

use std::cell::Cell;
use std::time::{Duration, Instant};

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::changes::{self, Target};
use crate::diagnosis::produce_path::{ProducePathReport, Stage};
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::model::text;
use crate::tui::content::advice_text;
use crate::tui::keys::{Command, Invocation};
use crate::tui::state::{Answers, Bounds, Clock, Cursor, Desk, Effects, Motion, Sheet, State, Tone, View};
use crate::tui::widgets::{Canvas, Panel, Text};

/// Each round samples batches and has every leader export its metrics, so it is not a light one.
const PERIOD: Duration = Duration::from_secs(15);
const WINDOW: Duration = Duration::from_secs(2);
const SIDE_BY_SIDE_FROM: u16 = 150;

/// With no name, for the topic in view.
pub fn open(state: &mut State, topic: &str) -> Result<(), Problem> {
    let topic = Some(topic.to_owned()).filter(|name| !name.is_empty()).or_else(|| topic_in_view(state));
    let topic = topic.ok_or_else(|| {
        Problem::new(ErrorCode::BadCommand, "A request's way is that of one topic", "Name one: `:path TOPIC`.")
    })?;
    let sheet = PathSheet::new(topic, &mut state.effects);
    state.open_sheet(sheet);
    Ok(())
}

fn topic_in_view(state: &State) -> Option<String> {
    let of_view = |view: &View| match view {
        View::Records(browser) => Some(browser.scope.selection.topics.clone()),
        View::Tail(live) => Some(live.scope.selection.topics.clone()),
        View::Topic(details) => Some(vec![details.name.clone()]),
        _ => None,
    };
    let topics = state.views.iter().rev().find_map(of_view).unwrap_or_else(|| state.home.chosen_topics());
    <[String; 1]>::try_from(topics).ok().map(|[topic]| topic)
}

struct PathSheet {
    topic: String,
    answers: Answers<Result<ProducePathReport, Problem>>,
    /// The last good one stays when a later round fails.
    report: Option<(ProducePathReport, Instant)>,
    failure: Option<Problem>,
    cursor: Cursor,
    /// Until the user moves, the cursor goes to what most deserves a look.
    has_moved: bool,
    /// Whether the stage's text has the keys.
    is_reading: bool,
    /// Drawing knows how long that text is, and so keeps this within it.
    first_line: Cell<usize>,
}

fn survey(
    topic: String,
    starts_with_glance: bool,
    effects: &mut Effects,
) -> Answers<Result<ProducePathReport, Problem>> {
    effects.ask(move |engine, replies| async move {
        if starts_with_glance {
            replies.send(engine.path(&topic, None).await).await;
        }
        loop {
            replies.send(engine.path(&topic, Some(WINDOW)).await).await;
            tokio::time::sleep(PERIOD).await;
        }
    })
}

impl PathSheet {
    fn new(topic: String, effects: &mut Effects) -> Self {
        Self {
            answers: survey(topic.clone(), true, effects),
            topic,
            report: None,
            failure: None,
            cursor: Cursor::default(),
            has_moved: false,
            is_reading: false,
            first_line: Cell::new(0),
        }
    }

    fn take(&mut self, report: ProducePathReport, desk: &mut Desk) {
        let is_known = |problem| self.report.as_ref().is_some_and(|(last, _)| last.survey.problems.contains(problem));
        for problem in report.survey.problems.iter().filter(|problem| !is_known(problem)) {
            desk.say(Tone::Warning, problem.to_string());
        }
        let place = |test: &dyn Fn(&Stage) -> bool| report.stages.iter().position(test);
        let notable = place(&|stage| report.is_slowest(stage)).or_else(|| place(&|stage| !stage.findings.is_empty()));
        if let Some(place) = notable.filter(|_| !self.has_moved) {
            self.cursor.apply(Motion::To(place), report.stages.len());
            self.has_moved = report.slowest().is_some();
        }
        (self.report, self.failure) = (Some((report, desk.clock.now.instant)), None);
    }

    fn go(&mut self, motion: Motion) {
        match motion {
            _ if !self.is_reading => {
                self.cursor.apply(motion, self.report.as_ref().map_or(0, |(report, _)| report.stages.len()));
                self.first_line.set(0);
            }
            Motion::By(lines) => self.first_line.update(|first| first.saturating_add_signed(lines)),
            Motion::To(line) => self.first_line.set(line),
            Motion::Last => self.first_line.set(usize::MAX),
        }
    }

    fn status(&self, state: &State, canvas: &Canvas, report: &ProducePathReport, read_at: Instant) -> Text {
        let age = text::span(Duration::from_secs(state.clock.age(read_at).as_secs().max(1)));
        let trouble = match (&self.failure, report.survey.problems.is_empty()) {
            (Some(_), _) => canvas.error("stale"),
            (None, false) => canvas.warning(format!("partial, see {}", state.way_to(Command::Notices))),
            (None, true) => Text::new(),
        };
        canvas.dotted([trouble, canvas.muted(age)])
    }

    fn draw_stage(&self, canvas: &mut Canvas, area: Rect, report: &ProducePathReport) {
        let stage = &report.stages[self.cursor.index];
        let room = area.inner(Margin::new(2, 1));
        let lines = detail::lines(canvas, report, stage, room.width.into());
        let first = self.first_line.get().min(lines.len().saturating_sub(room.height.into()));
        self.first_line.set(first);
        let below = lines.len().saturating_sub(first + usize::from(room.height));
        let panel = Panel {
            focused: self.is_reading,
            title: canvas
                .dotted([canvas.title(stage.guide.title), canvas.muted(format!("in the {}", stage.guide.side.name()))]),
            status: if below > 0 { overview::main_setting(canvas, stage) } else { Text::new() },
            position: if below > 0 {
                canvas.muted(format!("{} {below} more", canvas.glyphs.descending))
            } else {
                Text::new()
            },
            ..Panel::default()
        };
        canvas.panel(area, panel);
        canvas.lines(room, &lines[first..]);
    }
}

impl Sheet for PathSheet {
    fn crumb(&self) -> String {
        format!("{} path", self.topic)
    }

    fn reopen(&self, _: &Clock, _: Bounds) -> Option<String> {
        Some(format!("path {}", self.topic))
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        match self.is_reading {
            true => vec![(Command::Down, "scroll"), (Command::NextPane, "stages")],
            false => {
                vec![(Command::Open, "read the stage"), (Command::Reload, "measure again"), (Command::Probe, "probe")]
            }
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let title = canvas.dotted([canvas.title("A request's way"), canvas.plain(&self.topic)]);
        let Some((report, read_at)) = &self.report else {
            let inside = canvas.panel(area, Panel { focused: true, title, ..Panel::default() });
            let words = match &self.failure {
                Some(it) => {
                    vec![(it.cause.clone(), canvas.theme.error), (advice_text(&it.next_step), canvas.theme.text)]
                }
                None => vec![("Sampling batches and timing the leaders".into(), canvas.theme.muted)],
            };
            canvas.placard(inside, &words);
            return None;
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
            let panel = Panel {
                focused: !self.is_reading,
                title,
                status: self.status(state, canvas, report, *read_at),
                note: if report.slowest().is_some() { canvas.title(verdict) } else { canvas.muted(verdict) },
                position: Text::new(),
            };
            let inside = canvas.panel(list, panel);
            overview::stages(canvas, inside, report, &self.cursor, !self.is_reading);
        }
        overview::surroundings(canvas, beneath, report);
        if stage.height > 2 {
            self.draw_stage(canvas, stage, report);
        }
        None
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        match (invocation.command, self.cursor.motion(invocation)) {
            (_, Some(motion)) => self.go(motion),
            (Command::Open | Command::NextPane | Command::PreviousPane, _) => {
                self.is_reading = !self.is_reading && self.report.is_some();
            }
            (Command::Back, _) if self.is_reading => self.is_reading = false,
            (Command::Reload, _) => {
                self.answers = survey(self.topic.clone(), self.report.is_none(), desk.effects);
                desk.say(Tone::Plain, "Measuring again");
            }
            _ => return changes::offer(invocation, desk, || Target::Topic(Some(self.topic.clone()))),
        }
        self.has_moved |= self.report.is_some();
        true
    }

    fn settle(&mut self, desk: &mut Desk) {
        while let Some(answer) = self.answers.next() {
            match answer {
                Ok(report) => self.take(report, desk),
                Err(problem) => {
                    if self.report.is_some() && self.failure.as_ref() != Some(&problem) {
                        desk.say(Tone::Error, problem.to_string());
                    }
                    self.failure = Some(problem);
                }
            }
        }
    }
}
