//! The one way of every change. Nothing is sent until a word is typed beneath the plan, and accepted.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use ratatui::layout::{Position, Rect};
use tokio::sync::Notify;

use super::forms::{Dialog, Id};
use super::page::Scroll;
use super::work::{self, FromText, Planned, Wish};
use super::{Target, screens};
use crate::changes::{ChangeEvent, ChangePlan, ChangeReport, ChangeRequest, Confirmation, Item};
use crate::model::Problem;
use crate::model::text;
use crate::tui::form::{Edited, Editing, Line, Touch};
use crate::tui::keys::{Command, Context, Invocation, Section};
use crate::tui::state::{Answers, Clock, Desk, Effect, Effects, Sheet, State, Tone};
use crate::tui::widgets::Canvas;

/// The oldest give way.
const MOST_NOTES: usize = 20;

pub struct Flow {
    pub dialog: Dialog,
    pub phase: Phase,
    pub scroll: Scroll,
    /// Why the last attempt led back to the form.
    pub refusal: Option<Problem>,
    /// What came back from the editor, and the files that hold it until it is sent.
    edited: Option<String>,
    drafts: Vec<PathBuf>,
    /// The form has been on screen, and so is where the plan leads back to.
    was_filled: bool,
    has_typing: bool,
    /// The last key asked to throw that typing away.
    is_leaving: bool,
    /// A change from this form that wrote some of its records, which a produce must not repeat.
    unfinished: Option<u64>,
}

pub enum Phase {
    Filling,
    Fetching(Option<Answers<Result<String, Problem>>>, Option<&'static str>, FromText),
    Editing(Editing, FromText),
    Planning(Option<Answers<Result<Planned, Problem>>>),
    Asking { planned: Planned, typed: Line, was_wrong: bool },
    Running { planned: Planned, progress: Progress, events: Answers<ChangeEvent>, stop: Arc<Notify> },
    Ended { planned: Planned, progress: Progress, outcome: Result<ChangeReport, Problem> },
}

pub struct Progress {
    pub began: Instant,
    pub notes: Vec<String>,
    /// Of records: how many are sent, and how many there are.
    pub sent: Option<(u64, u64)>,
    pub is_stopping: bool,
}

/// As it is shown. A name of only spaces would let Enter alone confirm.
pub fn word_to_type(plan: &ChangePlan) -> String {
    let name = plan.name_to_type().map(str::trim).filter(|name| !name.is_empty());
    name.map_or_else(|| "yes".to_owned(), |name| text::escape(name).into_owned())
}

pub fn is_complete(outcome: &Result<ChangeReport, Problem>) -> bool {
    outcome.as_ref().is_ok_and(|report| report.steps.iter().all(|(_, verdict)| verdict.outcome.is_ok()))
}

impl Flow {
    pub fn new(dialog: Dialog, clock: &Clock, effects: &mut Effects) -> Self {
        let mut flow = Self {
            was_filled: !dialog.is_ready,
            dialog,
            phase: Phase::Filling,
            scroll: Scroll::default(),
            refusal: None,
            edited: None,
            drafts: Vec::new(),
            has_typing: false,
            is_leaving: false,
            unfinished: None,
        };
        if flow.dialog.is_ready {
            flow.submit(clock, effects);
        }
        flow
    }

    fn submit(&mut self, clock: &Clock, effects: &mut Effects) {
        (self.refusal, self.scroll) = (None, Scroll::default());
        self.phase = match (self.dialog.read(clock), &self.edited) {
            (None, _) => {
                self.was_filled = true;
                Phase::Filling
            }
            (Some(Wish::Change(mut change)), _) => {
                if let ChangeRequest::Produce(produce) = &mut change {
                    produce.resumes = self.unfinished;
                }
                Phase::Planning(Some(work::plan(change, effects)))
            }
            (Some(Wish::Probe(topic)), _) => Phase::Planning(Some(work::plan_probe(topic, effects))),
            (Some(Wish::Written(_, Some(ending), make)), Some(text)) => edit(text.clone(), ending, make, effects),
            (Some(Wish::Written(source, ending, make)), _) => {
                Phase::Fetching(Some(work::fetch(source, ending.is_some(), effects)), ending, make)
            }
        };
    }

    fn refuse(&mut self, problem: Problem) -> Phase {
        (self.refusal, self.was_filled) = (Some(problem), true);
        Phase::Filling
    }

    fn touch(&mut self, touch: Touch, field: Id) {
        if touch == Touch::Changed {
            (self.has_typing, self.unfinished) = (true, None);
            self.dialog.arrange();
            // The edit was one of another record or subject.
            self.edited.take_if(|_| self.dialog.sources.contains(&field));
        }
    }

    fn leave(&self, desk: &mut Desk) {
        desk.close();
        if let Some(path) = self.drafts.last() {
            desk.say(Tone::Warning, format!("Your edit is kept in {}", path.display()));
        }
    }

    fn confirm(&mut self, desk: &mut Desk) {
        self.phase = match std::mem::replace(&mut self.phase, Phase::Filling) {
            Phase::Asking { planned, typed, .. } => {
                let plan = &planned.plan;
                let word = typed.value().trim();
                let answer = match plan.name_to_type() {
                    Some(name) => (word == word_to_type(plan)).then_some(Confirmation::Typed(name)),
                    None => word.eq_ignore_ascii_case("yes").then_some(Confirmation::Yes),
                };
                match answer.and_then(|answer| plan.confirm(answer).ok()) {
                    None => Phase::Asking { planned, typed, was_wrong: true },
                    Some(confirmed) => {
                        let stop = Arc::new(Notify::new());
                        let began = desk.clock.now.instant;
                        let progress = Progress { began, notes: Vec::new(), sent: None, is_stopping: false };
                        let events = work::apply(confirmed, stop.clone(), desk.effects);
                        if desk.setup.demo && self.dialog.command == Command::Skip {
                            let stopping = work::play_operator(plan.outline().name.clone(), desk.effects);
                            desk.then(|state| state.when_answered(stopping, |_, ()| {}));
                            desk.say(Tone::Plain, "In the demo, an operator stops the members for you");
                        }
                        Phase::Running { planned, progress, events, stop }
                    }
                }
            }
            other => other,
        };
    }

    fn end(
        &mut self,
        planned: Planned,
        progress: Progress,
        outcome: Result<ChangeReport, Problem>,
        desk: &mut Desk,
    ) -> Phase {
        let plan = planned.plan.clone();
        desk.then(move |state| work::refresh_views(state, plan.outline()));
        if let Ok(report) = &outcome {
            let has_written = report.steps.iter().any(|(_, verdict)| verdict.written.is_some_and(|it| it.records > 0));
            self.unfinished = if has_written { report.id } else { self.unfinished }.filter(|_| !is_complete(&outcome));
        }
        if is_complete(&outcome) {
            let drafts = std::mem::take(&mut self.drafts);
            desk.then(|state| {
                let removal =
                    state.effects.compute(|| drafts.into_iter().for_each(|it| drop(std::fs::remove_file(it))));
                state.when_answered(removal, |_, ()| {});
            });
        }
        Phase::Ended { planned, progress, outcome }
    }

    /// The phase that follows from what has been answered.
    fn advance(&mut self, phase: Phase, desk: &mut Desk) -> Phase {
        match phase {
            Phase::Fetching(mut answer, ending, make) => match (answered(&mut answer), ending) {
                (None, _) => Phase::Fetching(answer, ending, make),
                (Some(Err(problem)), _) => self.refuse(problem),
                (Some(Ok(text)), Some(ending)) => edit(text, ending, make, desk.effects),
                (Some(Ok(text)), None) => Phase::Planning(Some(work::plan(make(text), desk.effects))),
            },
            Phase::Editing(editing, make) => match editing.take() {
                None => Phase::Editing(editing, make),
                Some(Err(problem)) => self.refuse(problem),
                Some(Ok(Edited { text, kept })) => {
                    self.drafts.extend(kept);
                    self.edited = Some(text.clone());
                    Phase::Planning(Some(work::plan(make(text), desk.effects)))
                }
            },
            Phase::Planning(mut answer) => match answered(&mut answer) {
                None => Phase::Planning(answer),
                Some(Err(problem)) => self.refuse(problem),
                Some(Ok(planned)) => Phase::Asking { planned, typed: Line::default(), was_wrong: false },
            },
            Phase::Running { planned, mut progress, mut events, stop } => loop {
                match events.next() {
                    None => break Phase::Running { planned, progress, events, stop },
                    Some(ChangeEvent::Journaled(_)) => {}
                    Some(ChangeEvent::Note(note)) => {
                        progress.notes.push(note);
                        progress.notes.drain(..progress.notes.len().saturating_sub(MOST_NOTES));
                    }
                    Some(ChangeEvent::Progress { done, total }) => progress.sent = Some((done, total)),
                    Some(ChangeEvent::Done(report)) => break self.end(planned, progress, Ok(report), desk),
                    Some(ChangeEvent::Failed(problem)) => break self.end(planned, progress, Err(problem), desk),
                }
            },
            other => other,
        }
    }

    fn run_in_form(&mut self, command: Command, was_leaving: bool, desk: &mut Desk) {
        match command {
            Command::Accept => self.submit(desk.clock, desk.effects),
            // A slow link can turn an arrow into Esc.
            Command::Cancel if self.has_typing && !was_leaving => {
                self.is_leaving = true;
                desk.then(|state| {
                    state.say(Tone::Plain, format!("Press {} again to discard this", state.way_to(Command::Cancel)));
                });
            }
            Command::Cancel => self.leave(desk),
            _ => {
                let field = self.dialog.form.focused();
                let touch = self.dialog.form.run(command);
                self.touch(touch, field);
            }
        }
    }
}

fn edit(text: String, ending: &'static str, make: FromText, effects: &mut Effects) -> Phase {
    let editing = Editing::new(text, ending);
    effects.push(Effect::Edit(editing.clone()));
    Phase::Editing(editing, make)
}

fn answered<T>(place: &mut Option<Answers<Result<T, Problem>>>) -> Option<Result<T, Problem>> {
    Answers::take(place).or_else(|| place.is_none().then(|| Err(work::broke_off())))
}

impl Sheet for Flow {
    fn crumb(&self) -> String {
        self.dialog.command.name().replace('-', " ")
    }

    fn context(&self) -> Context {
        if matches!(self.phase, Phase::Running { .. } | Phase::Ended { .. }) {
            Context::Details
        } else {
            Context::Prompt
        }
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let back = (Command::Cancel, if self.was_filled { "back" } else { "cancel" });
        match &self.phase {
            Phase::Filling => {
                let choose = self.dialog.form.is_on_choice().then_some((Command::CharRight, "choose"));
                let rest = [(Command::Complete, "next field"), (Command::Cancel, "cancel")];
                [(Command::Accept, "plan")].into_iter().chain(choose).chain(rest).collect()
            }
            Phase::Asking { planned, .. } if !planned.plan.outline().steps.is_empty() => {
                let scrolls = [(Command::Later, "scroll"), (Command::Complete, "page")];
                let scrolls = scrolls.into_iter().filter(|_| self.scroll.has_more());
                [(Command::Accept, "apply"), back].into_iter().chain(scrolls).collect()
            }
            Phase::Fetching(..) | Phase::Editing(..) | Phase::Planning(_) | Phase::Asking { .. } => vec![back],
            Phase::Running { .. } => vec![(Command::Stop, "stop")],
            Phase::Ended { planned, outcome, .. } => {
                let can_undo = outcome.is_ok() && planned.plan.outline().final_because.is_none();
                let rest = [(Command::Reload, "plan again"), (Command::Journal, "journal")];
                [(Command::Open, "close")]
                    .into_iter()
                    .chain(can_undo.then_some((Command::Undo, "undo")))
                    .chain(rest)
                    .collect()
            }
        }
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let command = invocation.command;
        let was_leaving = std::mem::take(&mut self.is_leaving);
        match (&mut self.phase, command) {
            (Phase::Filling, _) => self.run_in_form(command, was_leaving, desk),
            (_, Command::Cancel) if self.was_filled => self.phase = Phase::Filling,
            (_, Command::Cancel) | (Phase::Ended { .. }, Command::Open | Command::Back) => self.leave(desk),
            (Phase::Asking { planned, .. }, Command::Accept) if planned.plan.outline().steps.is_empty() => {
                self.leave(desk);
            }
            (Phase::Asking { .. }, Command::Accept) => self.confirm(desk),
            (Phase::Fetching(..) | Phase::Editing(..) | Phase::Planning(_), _) => {}
            _ if self.scroll.run(invocation) => {}
            (Phase::Asking { typed, was_wrong, .. }, _) => *was_wrong &= !typed.run(command),
            (Phase::Running { progress, stop, .. }, Command::Stop) if !progress.is_stopping => {
                progress.is_stopping = true;
                stop.notify_one();
            }
            (Phase::Running { .. }, Command::Stop | Command::Redraw) => return false,
            // Whatever took this view away would end the change half done.
            (Phase::Running { .. }, _) => desk.then(|state| {
                state.say(Tone::Plain, format!("The change is under way: {} stops it", state.way_to(Command::Stop)));
            }),
            (Phase::Ended { .. }, Command::Reload) => self.submit(desk.clock, desk.effects),
            (Phase::Ended { outcome, .. }, _) if command.spec().section == Section::Changes => {
                let id = outcome.as_ref().ok().and_then(|report| report.id);
                if command == Command::Undo && id.is_none() {
                    desk.say(Tone::Plain, "This changed nothing, so there is nothing to undo");
                    return true;
                }
                self.leave(desk);
                super::offer(invocation, desk, || id.map(Target::Change).unwrap_or_default());
            }
            (Phase::Ended { .. }, _) => return false,
        }
        true
    }

    /// What is typed before the plan is on screen is dropped, so that nobody agrees to a plan unseen.
    fn type_in(&mut self, text: &str, _: &mut Desk) {
        self.is_leaving = false;
        match &mut self.phase {
            Phase::Filling => {
                let field = self.dialog.form.focused();
                let touch = self.dialog.form.type_in(text);
                self.touch(touch, field);
            }
            Phase::Asking { typed, was_wrong, .. } => *was_wrong = typed.insert(text).is_err(),
            _ => {}
        }
    }

    fn settle(&mut self, desk: &mut Desk) {
        let phase = std::mem::replace(&mut self.phase, Phase::Filling);
        self.phase = self.advance(phase, desk);
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        let (Phase::Running { planned, .. } | Phase::Ended { planned, .. }) = &self.phase else { return Vec::new() };
        match planned.plan.outline().steps.first().map(|step| &step.item) {
            Some(Item::Offset { group, .. }) => vec![group.as_str().into()],
            _ => Vec::new(),
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        screens::draw(self, state, canvas, area)
    }
}
