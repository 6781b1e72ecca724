//! The doctor's stages, as they come in and as they are drawn.

use crate::engine::Engine;
use crate::engine::doctor::{CheckId, CheckState, DoctorCheck};
use crate::tui::prelude::*;

/// An answer of the checks.
pub enum CheckEvent {
    Stage(DoctorCheck),
    /// The settings are wrong, so no stage could start.
    Refused(Problem),
    Done,
}

/// Sends each stage as it begins and ends, and gives the last answer.
pub async fn examine(engine: &Engine, cx: &TaskContext<CheckEvent>) -> CheckEvent {
    let mut stages = engine.doctor();
    while let Some(stage) = stages.next().await {
        cx.send(CheckEvent::Stage(stage)).await;
    }
    CheckEvent::Done
}

/// How the checks stand as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CheckOutcome {
    Running,
    Passed,
    Failed,
}

/// The stages so far. Dropping it stops the checks.
pub struct ConnectionCheck {
    events: TaskReceiver<CheckEvent>,
    stages: Vec<DoctorCheck>,
    bad_settings: Option<Problem>,
    is_done: bool,
}

impl ConnectionCheck {
    pub fn new(events: TaskReceiver<CheckEvent>) -> Self {
        Self { events, stages: Vec::new(), bad_settings: None, is_done: false }
    }

    pub fn collect(&mut self) {
        while let Some(event) = self.events.next() {
            match event {
                CheckEvent::Stage(stage) => {
                    self.stages.pop_if(|last| last.step == stage.step && last.state == CheckState::Running);
                    self.stages.push(stage);
                }
                CheckEvent::Refused(problem) => self.bad_settings = Some(problem),
                CheckEvent::Done => self.is_done = true,
            }
        }
    }

    pub fn outcome(&self) -> CheckOutcome {
        if self.bad_settings.is_some() || self.stages.iter().any(|stage| stage.state == CheckState::Failed) {
            CheckOutcome::Failed
        } else if self.is_done {
            CheckOutcome::Passed
        } else {
            CheckOutcome::Running
        }
    }

    pub fn status(&self, canvas: &Canvas) -> Text {
        match self.outcome() {
            CheckOutcome::Running => canvas.muted(format!("checking{}", canvas.glyphs.ellipsis)),
            CheckOutcome::Failed => canvas.error("failed"),
            CheckOutcome::Passed if self.stages.iter().any(|stage| stage.state == CheckState::Warning) => {
                canvas.warning("passed, with warnings")
            }
            CheckOutcome::Passed => canvas.good("passed"),
        }
    }

    /// In too few lines, the stages that were not reached give way first, and then those that went well.
    pub fn lines(&self, canvas: &Canvas, width: usize, height: usize) -> Vec<Text> {
        let theme = canvas.theme;
        if let Some(problem) = &self.bad_settings {
            let cause = canvas.error_lines(&problem.cause, width);
            return [cause, wrap(advice_text(&problem.next_step).as_str(), theme.text, width)].concat();
        }
        let name_width = CheckId::ALL.iter().map(|step| step.name().len()).max().unwrap_or(0);
        let lead = |glyph: &str, mark: Style, step: CheckId, name: Style| {
            vec![span(format!("{glyph} "), mark), span(format!("{:<name_width$}  ", step.name()), name)]
        };
        let room = width.saturating_sub(name_width + 4);
        let block = |stage: &DoctorCheck| {
            let (glyph, mark, style) = match stage.state {
                CheckState::Running => (canvas.glyphs.ellipsis, theme.accent, theme.muted),
                CheckState::Ok => (canvas.glyphs.ok, theme.ok, theme.text),
                CheckState::Warning => (canvas.glyphs.warning, theme.warning, theme.warning),
                CheckState::Failed => (canvas.glyphs.error, theme.error, theme.error),
                CheckState::Skipped => (canvas.glyphs.idle, theme.muted, theme.muted),
            };
            let fix = wrap(stage.fix.as_deref().unwrap_or_default(), theme.title, room);
            let mut words = wrap(&stage.detail, style, room).into_iter().chain(fix);
            let first = [lead(glyph, mark, stage.step, theme.title), words.next().unwrap_or_default()].concat();
            let indented = words.map(|line| [canvas.plain(" ".repeat(name_width + 4)), line].concat());
            let weight =
                1 + u8::from(stage.state == CheckState::Warning) + 2 * u8::from(stage.state == CheckState::Failed);
            (weight, [first].into_iter().chain(indented).collect::<Vec<Text>>())
        };
        let unreached = CheckId::ALL.into_iter().filter(|step| self.stages.iter().all(|stage| stage.step != *step));
        let unreached = unreached.map(|step| (0, vec![lead(" ", theme.muted, step, theme.muted)]));
        let mut blocks: Vec<(u8, Vec<Text>)> = self.stages.iter().map(block).chain(unreached).collect();
        while blocks.len() > 1 && blocks.iter().map(|(_, lines)| lines.len()).sum::<usize>() > height {
            let lightest = match blocks.last() {
                Some((0, _)) => blocks.len() - 1,
                _ => (0..blocks.len()).min_by_key(|&place| blocks[place].0).unwrap_or(0),
            };
            blocks.remove(lightest);
        }
        blocks.into_iter().flat_map(|(_, lines)| lines).collect()
    }
}
