//! The doctor's stages, as they come in and as they are drawn.

use ratatui::style::Style;

use crate::engine::Engine;
use crate::engine::doctor::{CheckId, CheckState as Verdict, DoctorCheck};
use crate::model::Problem;
use crate::tui::content::advice_text;
use crate::tui::state::{Answers, Replies};
use crate::tui::widgets::{Canvas, Text, span, wrap};

pub enum Report {
    Stage(DoctorCheck),
    /// The settings are wrong, so no stage could start.
    Refused(Problem),
    Done,
}

pub async fn examine(engine: &Engine, replies: &Replies<Report>) {
    let mut stages = engine.doctor();
    while let Some(stage) = stages.next().await {
        replies.send(Report::Stage(stage)).await;
    }
    replies.send(Report::Done).await;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Running,
    Passed,
    Failed,
}

/// Dropping it stops the checks.
pub struct Checkup {
    reports: Answers<Report>,
    stages: Vec<DoctorCheck>,
    refusal: Option<Problem>,
    is_done: bool,
}

impl Checkup {
    pub fn new(reports: Answers<Report>) -> Self {
        Self { reports, stages: Vec::new(), refusal: None, is_done: false }
    }

    pub fn collect(&mut self) {
        while let Some(report) = self.reports.next() {
            match report {
                Report::Stage(stage) => {
                    self.stages.pop_if(|last| last.step == stage.step && last.state == Verdict::Running);
                    self.stages.push(stage);
                }
                Report::Refused(problem) => self.refusal = Some(problem),
                Report::Done => self.is_done = true,
            }
        }
    }

    pub fn outcome(&self) -> Outcome {
        if self.refusal.is_some() || self.stages.iter().any(|stage| stage.state == Verdict::Failed) {
            Outcome::Failed
        } else if self.is_done {
            Outcome::Passed
        } else {
            Outcome::Running
        }
    }

    pub fn status(&self, canvas: &Canvas) -> Text {
        match self.outcome() {
            Outcome::Running => canvas.muted(format!("checking{}", canvas.glyphs.ellipsis)),
            Outcome::Failed => canvas.error("failed"),
            Outcome::Passed if self.stages.iter().any(|stage| stage.state == Verdict::Warning) => {
                canvas.warning("passed, with warnings")
            }
            Outcome::Passed => canvas.good("passed"),
        }
    }

    /// In too few lines, the stages that were not reached give way first, and then those that went well.
    pub fn lines(&self, canvas: &Canvas, width: usize, height: usize) -> Vec<Text> {
        let theme = canvas.theme;
        if let Some(problem) = &self.refusal {
            let cause = wrap(&format!("{} {}", canvas.glyphs.error, problem.cause), theme.error, width);
            return [cause, wrap(advice_text(&problem.next_step).as_str(), theme.text, width)].concat();
        }
        let name_width = CheckId::ALL.iter().map(|step| step.name().len()).max().unwrap_or(0);
        let lead = |glyph: &str, mark: Style, step: CheckId, name: Style| {
            vec![span(format!("{glyph} "), mark), span(format!("{:<name_width$}  ", step.name()), name)]
        };
        let room = width.saturating_sub(name_width + 4);
        let block = |stage: &DoctorCheck| {
            let (glyph, mark, style) = match stage.state {
                Verdict::Running => (canvas.glyphs.ellipsis, theme.accent, theme.muted),
                Verdict::Ok => (canvas.glyphs.ok, theme.ok, theme.text),
                Verdict::Warning => (canvas.glyphs.warning, theme.warning, theme.warning),
                Verdict::Failed => (canvas.glyphs.error, theme.error, theme.error),
                Verdict::Skipped => (canvas.glyphs.idle, theme.muted, theme.muted),
            };
            let fix = wrap(stage.fix.as_deref().unwrap_or_default(), theme.title, room);
            let mut words = wrap(&stage.detail, style, room).into_iter().chain(fix);
            let first = [lead(glyph, mark, stage.step, theme.title), words.next().unwrap_or_default()].concat();
            let indented = words.map(|line| [canvas.plain(" ".repeat(name_width + 4)), line].concat());
            let weight = 1 + u8::from(stage.state == Verdict::Warning) + 2 * u8::from(stage.state == Verdict::Failed);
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
