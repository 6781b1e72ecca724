//! Draws each phase of a change.

use super::step_table::{self, StepTable, note_lines, step_cells, step_columns, text_width};
use super::tasks::Planned;
use super::view::{ChangeProgress, ChangeView, Phase, is_complete, word_to_type};
use crate::changes::{ChangePlan, ChangeReport, Item, PlanSummary, SETTLING, StepOutcome};
use crate::diagnosis::produce_path::probe::LeaderTiming;
use crate::tui::prelude::*;

/// Further ones are in the table, cut to its width.
const MOST_PROBLEMS: usize = 5;

impl ChangeView {
    pub(super) fn draw_phase(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let screen = PhaseScreen { view: self, state, area, width: text_width(area) };
        match &self.phase {
            Phase::Filling => screen.form(canvas),
            Phase::Fetching(..) | Phase::Editing(..) | Phase::Planning(_) => {
                let inside = canvas.panel(area, screen.panel(canvas, self.form.title));
                let words = format!("Planning{} This changes nothing.", canvas.glyphs.ellipsis);
                canvas.placeholder(inside, &[(words, canvas.theme.muted)]);
            }
            Phase::Asking { planned, typed, was_wrong } => screen.question(canvas, &planned.plan, typed, *was_wrong),
            Phase::Running { planned, progress, .. } => screen.progress(canvas, planned.plan.summary(), progress),
            Phase::Ended { planned, progress, outcome } => screen.outcome(canvas, planned, progress, outcome),
        }
    }
}

struct PhaseScreen<'a> {
    view: &'a ChangeView,
    state: &'a State,
    area: Rect,
    width: usize,
}

impl PhaseScreen<'_> {
    /// It names the cluster again, beside what will happen to it.
    fn panel(&self, canvas: &Canvas, title: &str) -> Panel {
        let (name, cluster) = (&self.state.setup.cluster_name, &self.state.setup.cluster);
        let cluster = figures::cluster_name(self.state, canvas, name, cluster.production, cluster.color.as_deref());
        Panel { status: [canvas.muted("on "), cluster].concat(), ..canvas.titled(title, true) }
    }

    fn form(&self, canvas: &mut Canvas) {
        let form = &self.view.form;
        let note = canvas.muted("Nothing changes until you confirm the plan");
        let inside = canvas.panel(self.area, Panel { note, ..self.panel(canvas, form.title) });
        let lines = match &self.view.failure {
            Some(problem) => canvas.error_lines(problem_text(problem), self.width),
            None => form.facts.iter().flat_map(|fact| wrap(fact, canvas.theme.text, self.width)).collect(),
        };
        let below = u16::try_from(lines.len()).unwrap_or(u16::MAX).min(inside.height / 2);
        let fields = form.fields.height().min(inside.height - below);
        let [fields, rest] = Layout::vertical([Constraint::Length(fields), Constraint::Fill(1)]).areas(inside);
        let gap = u16::from(usize::from(rest.height) > lines.len());
        canvas.lines(Rect { y: rest.y + gap, height: rest.height - gap, ..rest }.inner(Margin::new(1, 0)), &lines);
        form.fields.draw(canvas, fields);
    }

    fn steps(&self, canvas: &mut Canvas, summary: &PlanSummary, notes: Vec<Text>, foot: Vec<Text>) -> Rect {
        let mut columns = step_columns(summary.steps.iter());
        columns.push(Column::text("", 12, 100).spare(1));
        let panel = self.panel(canvas, &summary.title);
        let table = StepTable { scroll: &self.view.scroll, panel, columns, rows: summary.steps.len(), notes, foot };
        table.draw(canvas, self.area, |canvas, row| {
            let step = &summary.steps[row];
            let note = step.note.as_deref().unwrap_or_default();
            let note = if canvas.glyphs.ellipsis.is_ascii() { note.replace('→', "->") } else { note.to_owned() };
            [step_cells(canvas, step), vec![canvas.muted(note)]].concat()
        })
    }

    fn question(&self, canvas: &mut Canvas, plan: &ChangePlan, typed: &TextInput, was_wrong: bool) {
        let summary = plan.summary();
        let mut notes = note_lines(canvas, &summary.notes.iter().map(advice_text).collect::<Vec<_>>(), self.width);
        notes.extend(
            summary.left_out.iter().flat_map(|gap| canvas.warning_lines(format!("Left out: {gap}"), self.width)),
        );
        if summary.steps.is_empty() {
            self.steps(canvas, summary, notes, vec![canvas.good("There is nothing to change.")]);
            return;
        }
        let revert = ":undo can revert this, unless the values change again.";
        let mut foot = match (summary.final_because, summary.undo_lacks) {
            (Some(why), _) => canvas.warning_lines(format!("This cannot be undone: {why}."), self.width),
            (_, Some(lost)) => {
                canvas.warning_lines(format!(":undo can restore these values, but not {lost}."), self.width)
            }
            _ => wrap(revert, canvas.theme.muted, self.width),
        };
        if was_wrong {
            foot.extend(canvas.error_lines("That is not the word, so nothing was changed.", self.width));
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
        let line = self.steps(canvas, summary, notes, foot);
        let room = Rect { x: line.x + taken.min(line.width), width: line.width.saturating_sub(taken), ..line };
        canvas.cursor = (!room.is_empty()).then(|| typed.draw(canvas, room, ""));
    }

    fn progress(&self, canvas: &mut Canvas, summary: &PlanSummary, progress: &ChangeProgress) {
        let doing = if progress.is_stopping { "Stopping" } else { "Applying" };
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
        self.steps(canvas, summary, note_lines(canvas, &notes, self.width), vec![foot]);
    }

    fn outcome(
        &self,
        canvas: &mut Canvas,
        planned: &Planned,
        progress: &ChangeProgress,
        outcome: &Result<ChangeReport, Problem>,
    ) {
        let summary = planned.plan.summary();
        let lasting: Vec<String> = progress.notes.iter().filter(|note| !note.starts_with("Waiting")).cloned().collect();
        let mut notes = note_lines(canvas, &lasting, self.width);
        let report = match outcome {
            Ok(report) => report,
            Err(problem) => {
                let foot = match problem.code {
                    ErrorCode::Internal => {
                        canvas.warning_lines("The outcome is unknown. Look before you try again.", self.width)
                    }
                    _ => canvas.error_lines("Nothing was changed.", self.width),
                };
                notes.extend(wrap(&problem_text(problem), canvas.theme.text, self.width));
                self.steps(canvas, summary, notes, foot);
                return;
            }
        };
        let measured = planned.readings.as_ref().map(|readings| readings.get());
        let mut problems: Vec<&Problem> = Vec::new();
        let refusals = report.steps.iter().filter_map(|(_, result)| result.problem());
        for problem in refusals.chain(measured.iter().flat_map(|readings| &readings.problems)) {
            if problems.len() < MOST_PROBLEMS && !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        notes.extend(problems.iter().flat_map(|problem| canvas.error_lines(problem_text(problem), self.width)));
        let mut foot = self.summary(canvas, report);
        match self.view.form.command {
            Command::Skip if is_complete(outcome) => foot.extend(self.watch(canvas, summary)),
            _ if summary.copies() && is_complete(outcome) => {
                let words = "The brokers are copying now. :reassignments shows how far they are.";
                foot.extend(wrap(words, canvas.theme.text, self.width));
            }
            Command::Redrive if !is_complete(outcome) => {
                let words =
                    format!("{} plans the rest, leaving out what was sent.", self.state.shortcut(Command::Reload));
                foot.extend(wrap(&words, canvas.theme.text, self.width));
            }
            _ => {}
        }
        let panel = self.panel(canvas, &summary.title);
        if let Some(timings) = measured.as_ref().map(|readings| &readings.timings).filter(|timings| !timings.is_empty())
        {
            let legend = "Medians, from sending a record. What acks=all adds is the wait for the followers.";
            notes.extend(wrap(legend, canvas.theme.muted, self.width));
            let columns =
                LeaderTiming::HEADINGS.map(|title| Column::figure(title, 0).spare(u8::from(title == "MAX"))).into();
            let table = StepTable { scroll: &self.view.scroll, panel, columns, rows: timings.len(), notes, foot };
            table.draw(canvas, self.area, |canvas, row| {
                timings[row].cells().iter().map(|cell| canvas.plain(cell)).collect()
            });
            return;
        }
        let mut columns = step_columns(report.steps.iter().map(|(step, _)| step));
        columns.extend([Column::whole("OUTCOME"), Column::text("", 12, 200)]);
        let table = StepTable { scroll: &self.view.scroll, panel, columns, rows: report.steps.len(), notes, foot };
        table.draw(canvas, self.area, |canvas, row| {
            let (step, result) = &report.steps[row];
            let outcome = vec![step_table::outcome(canvas, result.kind()), canvas.muted(result.details())];
            [step_cells(canvas, step), outcome].concat()
        });
    }

    fn summary(&self, canvas: &Canvas, report: &ChangeReport) -> Vec<Text> {
        let count = |outcome| report.steps.iter().filter(|(_, result)| result.kind() == outcome).count();
        let entry = report.id.map(|id| format!(" It is change {id} in the journal.")).unwrap_or_default();
        let tally =
            |outcome| Some(count(outcome)).filter(|&steps| steps > 0).map(|steps| format!(", {steps} {outcome}"));
        let failed = tally(StepOutcome::Failed).unwrap_or_default();
        let unknown = tally(StepOutcome::Unknown).unwrap_or_default();
        let steps = counted(report.steps.len() as u64, "step", "steps");
        let words = format!("{} of {steps} done{failed}{unknown}.{entry}", count(StepOutcome::Done));
        match (count(StepOutcome::Failed), count(StepOutcome::Unknown)) {
            (0, 0) if report.shown => wrap(&format!("{} Done.{entry}", canvas.glyphs.ok), canvas.theme.ok, self.width),
            (0, 0) => {
                let wait = text::span(SETTLING);
                let caveat =
                    format!("klane did not see it everywhere within {wait}, so a screen may show the old state.");
                canvas.warning_lines(format!("Done.{entry} {caveat}"), self.width)
            }
            (_, 0) => canvas.error_lines(words, self.width),
            _ => canvas
                .warning_lines(format!("{words} What is unknown was sent, and may still take effect."), self.width),
        }
    }

    /// After a skip, whether the group gets any further. It follows the projection for as long as it is on screen.
    fn watch(&self, canvas: &Canvas, summary: &PlanSummary) -> Vec<Text> {
        let Some((Item::Offset { group, topic, partition }, after)) =
            summary.steps.first().map(|step| (&step.item, step.after.number()))
        else {
            return Vec::new();
        };
        let snapshot = &self.state.snapshot;
        let commits = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(group.as_str()));
        let now = commits.and_then(|commits| {
            commits.partitions.iter().find(|commit| *commit.topic == **topic && commit.partition == *partition)
        });
        let listed = snapshot.groups.as_ref().and_then(|groups| groups.by_name.get(group.as_str()));
        let members = listed.and_then(|group| group.members.as_ref()).map(Vec::len);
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
