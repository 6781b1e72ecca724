//! Draws each phase of a change.

use std::time::Duration;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::flow::{Flow, Phase, Progress, is_complete, word_to_type};
use super::page::{self, Page, note_lines, step_cells, step_columns, text_width};
use super::work::Planned;
use crate::changes::StepOutcome;
use crate::changes::{ChangePlan, ChangeReport, Item, PlanSummary, SETTLING};
use crate::diagnosis::produce_path::probe::Timing;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::model::text;
use crate::tui::content::{advice_text, problem_text};
use crate::tui::content::{counted, grouped};
use crate::tui::form::Line;
use crate::tui::keys::Command;
use crate::tui::panes::figures;
use crate::tui::state::State;
use crate::tui::widgets::{Canvas, Column, Panel, Text, progress_bar, span, width_of, wrap};

/// Further ones are in the table, cut to its width.
const MOST_PROBLEMS: usize = 5;

pub fn draw(flow: &Flow, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
    let screen = Screen { flow, state, area, width: text_width(area) };
    match &flow.phase {
        Phase::Filling => return screen.form(canvas),
        Phase::Fetching(..) | Phase::Editing(..) | Phase::Planning(_) => {
            let inside = canvas.panel(area, screen.panel(canvas, flow.dialog.title));
            let words = format!("Planning{} This changes nothing.", canvas.glyphs.ellipsis);
            canvas.placard(inside, &[(words, canvas.theme.muted)]);
        }
        Phase::Asking { planned, typed, was_wrong } => {
            return screen.question(canvas, &planned.plan, typed, *was_wrong);
        }
        Phase::Running { planned, progress, .. } => screen.progress(canvas, planned.plan.outline(), progress),
        Phase::Ended { planned, progress, outcome } => screen.outcome(canvas, planned, progress, outcome),
    }
    None
}

struct Screen<'a> {
    flow: &'a Flow,
    state: &'a State,
    area: Rect,
    width: usize,
}

impl Screen<'_> {
    /// It names the cluster again, beside what will happen to it.
    fn panel(&self, canvas: &Canvas, title: &str) -> Panel {
        let (name, site) = (&self.state.setup.cluster_name, &self.state.setup.site);
        let cluster = figures::cluster_name(self.state, canvas, name, site.production, site.color.as_deref());
        Panel {
            focused: true,
            title: canvas.title(title),
            status: [canvas.muted("on "), cluster].concat(),
            ..Panel::default()
        }
    }

    fn error(&self, canvas: &Canvas, words: &str) -> Vec<Text> {
        wrap(&format!("{} {words}", canvas.glyphs.error), canvas.theme.error, self.width)
    }

    fn warning(&self, canvas: &Canvas, words: &str) -> Vec<Text> {
        wrap(&format!("{} {words}", canvas.glyphs.warning), canvas.theme.warning, self.width)
    }

    fn form(&self, canvas: &mut Canvas) -> Option<Position> {
        let dialog = &self.flow.dialog;
        let note = canvas.muted("Nothing changes until you confirm the plan");
        let inside = canvas.panel(self.area, Panel { note, ..self.panel(canvas, dialog.title) });
        let lines = match &self.flow.refusal {
            Some(problem) => self.error(canvas, &problem_text(problem)),
            None => dialog.facts.iter().flat_map(|fact| wrap(fact, canvas.theme.text, self.width)).collect(),
        };
        let below = u16::try_from(lines.len()).unwrap_or(u16::MAX).min(inside.height / 2);
        let fields = dialog.form.height().min(inside.height - below);
        let [fields, rest] = Layout::vertical([Constraint::Length(fields), Constraint::Fill(1)]).areas(inside);
        let gap = u16::from(usize::from(rest.height) > lines.len());
        canvas.lines(Rect { y: rest.y + gap, height: rest.height - gap, ..rest }.inner(Margin::new(1, 0)), &lines);
        dialog.form.draw(canvas, fields)
    }

    fn steps(&self, canvas: &mut Canvas, outline: &PlanSummary, notes: Vec<Text>, foot: Vec<Text>) -> Rect {
        let mut columns = step_columns(outline.steps.iter());
        columns.push(Column::text("", 12, 100).spare(1));
        let page = Page { panel: self.panel(canvas, &outline.title), columns, rows: outline.steps.len(), notes, foot };
        page.draw(canvas, self.area, &self.flow.scroll, |canvas, row| {
            let step = &outline.steps[row];
            let note = step.note.as_deref().unwrap_or_default();
            let note = if canvas.glyphs.ellipsis.is_ascii() { note.replace('→', "->") } else { note.to_owned() };
            [step_cells(canvas, step), vec![canvas.muted(note)]].concat()
        })
    }

    fn question(&self, canvas: &mut Canvas, plan: &ChangePlan, typed: &Line, was_wrong: bool) -> Option<Position> {
        let outline = plan.outline();
        let notes = note_lines(canvas, &outline.notes.iter().map(advice_text).collect::<Vec<_>>(), self.width);
        if outline.steps.is_empty() {
            self.steps(canvas, outline, notes, vec![canvas.good("There is nothing to change.")]);
            return None;
        }
        let mut foot = match outline.final_because {
            Some(why) => self.warning(canvas, &format!("This cannot be undone: {why}.")),
            None => match outline.undo_lacks {
                Some(lost) => self.warning(canvas, &format!(":undo can restore these values, but not {lost}.")),
                None => wrap(":undo can take this back, if nothing moves meanwhile.", canvas.theme.muted, self.width),
            },
        };
        if was_wrong {
            foot.extend(self.error(canvas, "That is not the word, so nothing was changed."));
        }
        let style = if plan.name_to_type().is_some() { canvas.theme.error } else { canvas.theme.key };
        let word = word_to_type(plan);
        let mut question =
            [canvas.plain("Type "), vec![span(&word, style.bold())], canvas.plain(" to confirm: ")].concat();
        if width_of(&question) + text::width(&word) >= self.width {
            foot.extend(wrap(&format!("To confirm, type {word}"), style, self.width));
            question = vec![span("> ", canvas.theme.key)];
        }
        let taken = width_of(&question) as u16;
        foot.push(question);
        let line = self.steps(canvas, outline, notes, foot);
        let room = Rect { x: line.x + taken.min(line.width), width: line.width.saturating_sub(taken), ..line };
        (!room.is_empty()).then(|| typed.draw(canvas, room, ""))
    }

    fn progress(&self, canvas: &mut Canvas, outline: &PlanSummary, progress: &Progress) {
        let doing = if progress.is_stopping { "Stopping" } else { "Under way" };
        let time = Duration::from_secs(self.state.clock.age(progress.began).as_secs());
        let sent = progress.sent.map(|(done, total)| {
            let figures = canvas.plain(format!(" {} of {} sent", grouped(done), grouped(total)));
            [progress_bar(canvas, done, total, 20), figures].concat()
        });
        let time = canvas.muted(if time.is_zero() { String::new() } else { text::span(time) });
        let foot =
            canvas.dotted([canvas.title(format!("{doing}{}", canvas.glyphs.ellipsis)), sent.unwrap_or_default(), time]);
        // Only the newest list of members still holds.
        let notes = match progress.notes.as_slice() {
            [first, .., last] => vec![first.clone(), last.clone()],
            notes => notes.to_vec(),
        };
        self.steps(canvas, outline, note_lines(canvas, &notes, self.width), vec![foot]);
    }

    fn outcome(
        &self,
        canvas: &mut Canvas,
        planned: &Planned,
        progress: &Progress,
        outcome: &Result<ChangeReport, Problem>,
    ) {
        let outline = planned.plan.outline();
        let lasting: Vec<String> = progress.notes.iter().filter(|note| !note.starts_with("Waiting")).cloned().collect();
        let mut notes = note_lines(canvas, &lasting, self.width);
        let report = match outcome {
            Ok(report) => report,
            Err(problem) => {
                let foot = match problem.code {
                    ErrorCode::Internal => self.warning(canvas, "The outcome is unknown. Look before you try again."),
                    _ => self.error(canvas, "Nothing was changed."),
                };
                notes.extend(wrap(&problem_text(problem), canvas.theme.text, self.width));
                self.steps(canvas, outline, notes, foot);
                return;
            }
        };
        let measured = planned.readings.as_ref().map(|readings| readings.get());
        let mut problems: Vec<&Problem> = Vec::new();
        let refusals = report.steps.iter().filter_map(|(_, verdict)| verdict.problem());
        for problem in refusals.chain(measured.iter().flat_map(|it| &it.problems)) {
            if problems.len() < MOST_PROBLEMS && !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        notes.extend(problems.iter().flat_map(|problem| self.error(canvas, &problem_text(problem))));
        let mut foot = self.summary(canvas, report);
        match self.flow.dialog.command {
            Command::Skip if is_complete(outcome) => foot.extend(self.watch(canvas, outline)),
            Command::Redrive if !is_complete(outcome) => {
                let words =
                    format!("{} plans the rest, leaving out what was sent.", self.state.way_to(Command::Reload));
                foot.extend(wrap(&words, canvas.theme.text, self.width));
            }
            _ => {}
        }
        let panel = self.panel(canvas, &outline.title);
        if let Some(timings) = measured.as_ref().map(|it| &it.timings).filter(|timings| !timings.is_empty()) {
            let legend = "Medians, from sending a record. What acks=all adds is the wait for the followers.";
            notes.extend(wrap(legend, canvas.theme.muted, self.width));
            let columns = Timing::HEADINGS.map(|title| Column::figure(title, 0).spare(u8::from(title == "MAX"))).into();
            Page { panel, columns, rows: timings.len(), notes, foot }.draw(
                canvas,
                self.area,
                &self.flow.scroll,
                |canvas, row| timings[row].cells().iter().map(|cell| canvas.plain(cell)).collect(),
            );
            return;
        }
        let mut columns = step_columns(report.steps.iter().map(|(step, _)| step));
        columns.extend([Column::whole("OUTCOME"), Column::text("", 12, 200)]);
        Page { panel, columns, rows: report.steps.len(), notes, foot }.draw(
            canvas,
            self.area,
            &self.flow.scroll,
            |canvas, row| {
                let (step, verdict) = &report.steps[row];
                [step_cells(canvas, step), vec![page::outcome(canvas, verdict.kind()), canvas.muted(verdict.details())]]
                    .concat()
            },
        );
    }

    fn summary(&self, canvas: &Canvas, report: &ChangeReport) -> Vec<Text> {
        let count = |outcome| report.steps.iter().filter(|(_, verdict)| verdict.kind() == outcome).count();
        let entry = report.id.map(|id| format!(" It is change {id} in the journal.")).unwrap_or_default();
        let tally =
            |outcome| Some(count(outcome)).filter(|&steps| steps > 0).map(|steps| format!(", {steps} {outcome}"));
        let failed = tally(StepOutcome::Failed).unwrap_or_default();
        let unknown = tally(StepOutcome::Unknown).unwrap_or_default();
        let words = format!(
            "{} of {} done{failed}{unknown}.{entry}",
            count(StepOutcome::Done),
            counted(report.steps.len() as u64, "step", "steps")
        );
        match (count(StepOutcome::Failed), count(StepOutcome::Unknown)) {
            (0, 0) if report.shown => wrap(&format!("{} Done.{entry}", canvas.glyphs.ok), canvas.theme.ok, self.width),
            (0, 0) => {
                let doubt = format!(
                    "klane did not see it everywhere within {}, so a screen may show the old state.",
                    text::span(SETTLING)
                );
                self.warning(canvas, &format!("Done.{entry} {doubt}"))
            }
            (_, 0) => self.error(canvas, &words),
            _ => self.warning(canvas, &format!("{words} What is unknown was sent, and may still take effect.")),
        }
    }

    /// After a skip, whether the group gets any further. It follows the projection for as long as it is on screen.
    fn watch(&self, canvas: &Canvas, outline: &PlanSummary) -> Vec<Text> {
        let Some((Item::Offset { group, topic, partition }, after)) =
            outline.steps.first().map(|it| (&it.item, it.after.number()))
        else {
            return Vec::new();
        };
        let snapshot = &self.state.snapshot;
        let commits = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(group.as_str()));
        let now =
            commits.and_then(|it| it.partitions.iter().find(|it| *it.topic == **topic && it.partition == *partition));
        let members =
            snapshot.groups.as_ref().and_then(|it| it.by_name.get(group.as_str())?.members.as_ref().map(Vec::len));
        let words = match (now.and_then(|now| now.committed.zip(Some(now.end))), members) {
            (Some((commit, end)), _) if Some(commit) > after => {
                let lag = end.map(|end| format!(", {} from the end", grouped((end - commit).max(0) as u64)));
                let words = format!("The group has moved on, to offset {commit}{}.", lag.unwrap_or_default());
                return wrap(&format!("{} {words}", canvas.glyphs.ok), canvas.theme.ok, self.width);
            }
            (_, Some(members @ 1..)) => {
                format!("Watching: {}, and no progress yet.", counted(members as u64, "member", "members"))
            }
            _ => "Start the consumers again. This watches the commit for progress.".to_owned(),
        };
        wrap(&words, canvas.theme.text, self.width)
    }
}
