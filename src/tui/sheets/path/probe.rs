//! The probe: its plan, the user's consent, and the times.

use ratatui::layout::{Margin, Position, Rect};

use crate::changes::{Answer, ChangeEvent, Plan};
use crate::model::Problem;
use crate::path::probe::{Measured, Readings, Timing};
use crate::tui::form::Line;
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::state::{Answers, Cursor, Desk, Effects, Sheet, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel, Table, TableRow, Text, row_of, span, width_of, wrap};

pub struct ProbeSheet {
    topic: String,
    phase: Phase,
    /// Among the times.
    cursor: Cursor,
}

enum Phase {
    Planning(Answers<Result<(Plan, Readings), Problem>>),
    Asking {
        plan: Plan,
        readings: Readings,
        typed: Line,
    },
    /// Leaving the view stops it after the record in flight.
    Running(Answers<Result<Measured, Problem>>),
    Ended(Result<Measured, Problem>),
}

impl ProbeSheet {
    pub fn new(topic: String, effects: &mut Effects) -> Self {
        let name = topic.clone();
        let planning = effects.ask_once(move |engine| async move {
            engine.check_writable()?;
            engine.plan_probe(&name).await
        });
        Self { topic, phase: Phase::Planning(planning), cursor: Cursor::default() }
    }

    fn accept(&mut self, desk: &mut Desk) {
        let Phase::Asking { plan, readings, typed } = &self.phase else { return };
        let is_yes = ["y", "yes"].iter().any(|yes| typed.value().trim().eq_ignore_ascii_case(yes));
        let answer = if is_yes && plan.name_to_type().is_none() { Answer::Yes } else { Answer::Typed(typed.value()) };
        let Ok(confirmed) = plan.confirm(answer) else {
            return desk.say(Tone::Plain, format!("Nothing was written. Type {} to go on", word_to_type(plan)));
        };
        let readings = readings.clone();
        self.phase = Phase::Running(desk.effects.ask(move |engine, replies| async move {
            let mut job = engine.apply(confirmed);
            while let Some(event) = job.next().await {
                match event {
                    ChangeEvent::Failed(problem) => replies.send(Err(problem)).await,
                    ChangeEvent::Done(report) => {
                        let mut measured = readings.get();
                        let failures = report.steps.into_iter().filter_map(|(step, verdict)| {
                            let problem = verdict.problem()?.clone();
                            let written = verdict.written.unwrap_or_default();
                            let (records, in_doubt) = (written.records, written.in_doubt);
                            let cause =
                                format!("{}: {records} written, {in_doubt} in doubt: {}", step.item, problem.cause);
                            Some(Problem { cause, ..problem })
                        });
                        measured.problems.extend(failures);
                        replies.send(Ok(measured)).await;
                    }
                    _ => {}
                }
            }
        }));
    }
}

fn word_to_type(plan: &Plan) -> &str {
    plan.name_to_type().unwrap_or("yes")
}

/// The question keeps the last rows, however many leaders there are.
fn draw_question(canvas: &mut Canvas, area: Rect, plan: &Plan, typed: &Line) -> Position {
    let (outline, width) = (plan.outline(), usize::from(area.width));
    let mut lines = vec![canvas.title(&outline.title), Text::new()];
    lines.extend(outline.notes.iter().flat_map(|note| wrap(note, canvas.theme.warning, width)));
    lines.extend(outline.final_because.map(|why| canvas.plain(format!("This cannot be undone: {why}."))));
    lines.push(Text::new());
    lines.extend(outline.steps.iter().map(|step| {
        let note = canvas.muted(format!("  {}", step.note.as_deref().unwrap_or_default()));
        [canvas.plain(format!("{} {}", step.after, step.item)), note].concat()
    }));
    let room = usize::from(area.height.saturating_sub(2));
    if lines.len() > room {
        lines.truncate(room.saturating_sub(1));
        lines.push(canvas.muted(format!("{} partitions in all", outline.steps.len())));
    }
    let question = vec![span(format!("Type {} to write them: ", word_to_type(plan)), canvas.theme.key)];
    let taken = u16::try_from(width_of(&question)).unwrap_or(u16::MAX).min(area.width);
    lines.extend([Text::new(), question]);
    canvas.lines(area, &lines);
    typed.draw(canvas, row_of(Rect { x: area.x + taken, width: area.width - taken, ..area }, lines.len() - 1), "")
}

fn draw_times(canvas: &mut Canvas, area: Rect, measured: &Measured, cursor: &Cursor) {
    let width = usize::from(area.width);
    let mut words: Vec<Text> =
        measured.problems.iter().flat_map(|it| wrap(&it.to_string(), canvas.theme.error, width)).collect();
    let legend = "Medians, from sending a record. What acks=all adds is the wait for the followers.";
    words.extend(wrap(legend, canvas.theme.muted, width).into_iter().chain([Text::new()]));
    canvas.lines(area, &words);

    let row = |timing: &Timing| TableRow::Cells(timing.cells().iter().map(|cell| canvas.plain(cell)).collect());
    let columns = Timing::HEADINGS.map(|title| Column::figure(title, 0).spare(u8::from(title == "MAX"))).into();
    let taken = u16::try_from(words.len()).unwrap_or(u16::MAX).min(area.height);
    let window = cursor.window(measured.timings.len(), usize::from(area.height - taken).saturating_sub(1));
    let selected = Some(cursor.index.saturating_sub(window.start));
    let rows = measured.timings[window].iter().map(row).collect();
    let table = Table { columns, rows, selected, focused: true, sorted: None };
    table.draw(canvas, Rect { y: area.y + taken, height: area.height - taken, ..area });
}

impl Sheet for ProbeSheet {
    fn crumb(&self) -> String {
        "probe".to_owned()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        match self.phase {
            Phase::Asking { .. } => vec![(Command::Accept, "write"), (Command::Cancel, "cancel")],
            Phase::Ended(Ok(_)) => vec![(Command::Probe, "again")],
            _ => Vec::new(),
        }
    }

    fn context(&self) -> Context {
        if matches!(self.phase, Phase::Asking { .. }) { Context::Prompt } else { Context::Details }
    }

    fn draw(&self, _state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let title = canvas.dotted([canvas.title("Probe"), canvas.plain(&self.topic)]);
        let inside = canvas.panel(area, Panel { focused: true, title, ..Panel::default() }).inner(Margin::new(1, 0));
        let theme = canvas.theme;
        match &self.phase {
            Phase::Planning(_) => canvas.placard(inside, &[("Planning".into(), theme.muted)]),
            Phase::Asking { plan, typed, .. } => return Some(draw_question(canvas, inside, plan, typed)),
            Phase::Running(_) => canvas.placard(inside, &[("Writing, and reading back".into(), theme.muted)]),
            Phase::Ended(Ok(measured)) => draw_times(canvas, inside, measured, &self.cursor),
            Phase::Ended(Err(it)) => {
                canvas.placard(inside, &[(it.cause.clone(), theme.error), (it.next_step.clone(), theme.text)]);
            }
        }
        None
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        match (invocation.command, &mut self.phase) {
            (Command::Accept, _) => self.accept(desk),
            (command, Phase::Asking { typed, .. }) => return typed.run(command),
            (Command::Probe, Phase::Ended(_)) => *self = Self::new(self.topic.clone(), desk.effects),
            (_, Phase::Ended(Ok(measured))) => match self.cursor.motion(invocation) {
                Some(motion) => self.cursor.apply(motion, measured.timings.len()),
                None => return false,
            },
            _ => return false,
        }
        true
    }

    fn type_in(&mut self, text: &str, desk: &mut Desk) {
        if let Phase::Asking { typed, .. } = &mut self.phase
            && let Err(refusal) = typed.insert(text)
        {
            desk.say(Tone::Plain, refusal);
        }
    }

    fn settle(&mut self, _desk: &mut Desk) {
        let next = match &mut self.phase {
            Phase::Planning(answers) => answers.next().map(|planned| match planned {
                Ok((plan, readings)) => Phase::Asking { plan, readings, typed: Line::default() },
                Err(problem) => Phase::Ended(Err(problem)),
            }),
            Phase::Running(answers) => answers.next().map(Phase::Ended),
            _ => None,
        };
        if let Some(next) = next {
            self.phase = next;
        }
    }
}
