//! One change, from its form to its outcome. Nothing is sent until a word is typed beneath the plan, and accepted.

use super::forms::{ChangeForm, Id};
use super::tasks::{FetchText, FormResult, FromText, MakePlan, Planned, RemoveDrafts, StopDemoGroup};
use crate::changes::{ChangeEvent, ChangePlan, ChangeReport, ChangeRequest, Confirmation, Item, PlanSummary};
use crate::tui::editor::{Edited, Editing};
use crate::tui::prelude::*;

/// The oldest give way.
const MOST_NOTES: usize = 20;

/// A change, in whichever phase it is.
pub struct ChangeView {
    pub form: ChangeForm,
    pub phase: Phase,
    pub scroll: Scroll,
    /// Why the last attempt led back to the form.
    pub failure: Option<Problem>,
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

/// How far a change has come.
pub enum Phase {
    Filling,
    Fetching(Option<TaskReceiver<Result<String, Problem>>>, Option<&'static str>, FromText),
    Editing(Editing, FromText),
    Planning(Option<TaskReceiver<Result<Planned, Problem>>>),
    Asking { planned: Planned, typed: TextInput, was_wrong: bool },
    Running { planned: Planned, progress: ChangeProgress, events: TaskReceiver<ChangeEvent> },
    Ended { planned: Planned, progress: ChangeProgress, outcome: Result<ChangeReport, Problem> },
}

/// What a running change has told so far.
pub struct ChangeProgress {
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
    outcome.as_ref().is_ok_and(|report| report.steps.iter().all(|(_, result)| result.outcome.is_ok()))
}

impl ChangeView {
    pub fn new(form: ChangeForm, clock: &Clock, effects: &mut Effects) -> Self {
        let mut view = Self {
            was_filled: !form.is_ready,
            form,
            phase: Phase::Filling,
            scroll: Scroll::default(),
            failure: None,
            edited: None,
            drafts: Vec::new(),
            has_typing: false,
            is_leaving: false,
            unfinished: None,
        };
        if view.form.is_ready {
            view.submit(clock, effects);
        }
        view
    }

    fn submit(&mut self, clock: &Clock, effects: &mut Effects) {
        (self.failure, self.scroll) = (None, Scroll::default());
        self.phase = match (self.form.read(clock), &self.edited) {
            (None, _) => {
                self.was_filled = true;
                Phase::Filling
            }
            (Some(FormResult::Change(mut change)), _) => {
                if let ChangeRequest::Produce(produce) = &mut change {
                    produce.resumes = self.unfinished;
                }
                plan(MakePlan::Change(change), effects)
            }
            (Some(FormResult::Probe(topic)), _) => plan(MakePlan::Probe(topic), effects),
            (Some(FormResult::Written(_, Some(ending), make)), Some(text)) => edit(text.clone(), ending, make, effects),
            (Some(FormResult::Written(source, ending, make)), _) => {
                Phase::Fetching(Some(effects.start(FetchText { source, to_edit: ending.is_some() })), ending, make)
            }
        };
    }

    fn refuse(&mut self, problem: Problem) -> Phase {
        (self.failure, self.was_filled) = (Some(problem), true);
        Phase::Filling
    }

    fn change(&mut self, change: FormChange, field: Id) {
        if change == FormChange::Changed {
            (self.has_typing, self.unfinished) = (true, None);
            self.form.arrange();
            // The edit was one of another record or subject.
            self.edited.take_if(|_| self.form.sources.contains(&field));
        }
    }

    fn leave(&self, cx: &mut ViewContext) {
        cx.close();
        if let Some(path) = self.drafts.last() {
            cx.say_as(MessageLevel::Warning, format!("Your edit is kept in {}", path.display()));
        }
    }

    fn confirm(&mut self, cx: &mut ViewContext) {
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
                        let began = cx.clock.now.instant;
                        let progress = ChangeProgress { began, notes: Vec::new(), sent: None, is_stopping: false };
                        let events = cx.effects.start(confirmed);
                        if cx.setup.demo && self.form.command == Command::Skip {
                            cx.effects.detach(StopDemoGroup(plan.summary().name.clone()));
                            cx.say("In the demo, an operator stops the members for you");
                        }
                        Phase::Running { planned, progress, events }
                    }
                }
            }
            other => other,
        };
    }

    fn end(
        &mut self,
        planned: Planned,
        progress: ChangeProgress,
        outcome: Result<ChangeReport, Problem>,
        cx: &mut ViewContext,
    ) -> Phase {
        let plan = planned.plan.clone();
        cx.then(move |state| announce(state, plan.summary()));
        if let Ok(report) = &outcome {
            let has_written =
                report.steps.iter().any(|(_, result)| result.written.is_some_and(|written| written.records > 0));
            self.unfinished = if has_written { report.id } else { self.unfinished }.filter(|_| !is_complete(&outcome));
        }
        if is_complete(&outcome) {
            cx.effects.detach(RemoveDrafts(std::mem::take(&mut self.drafts)));
        }
        Phase::Ended { planned, progress, outcome }
    }

    /// The phase that follows from what has been answered.
    fn advance(&mut self, phase: Phase, cx: &mut ViewContext) -> Phase {
        match phase {
            Phase::Fetching(mut answer, ending, make) => match (answered(&mut answer), ending) {
                (None, _) => Phase::Fetching(answer, ending, make),
                (Some(Err(problem)), _) => self.refuse(problem),
                (Some(Ok(text)), Some(ending)) => edit(text, ending, make, cx.effects),
                (Some(Ok(text)), None) => plan(MakePlan::Change(make(text)), cx.effects),
            },
            Phase::Editing(editing, make) => match editing.take() {
                None => Phase::Editing(editing, make),
                Some(Err(problem)) => self.refuse(problem),
                Some(Ok(Edited { text, kept })) => {
                    self.drafts.extend(kept);
                    self.edited = Some(text.clone());
                    plan(MakePlan::Change(make(text)), cx.effects)
                }
            },
            Phase::Planning(mut answer) => match answered(&mut answer) {
                None => Phase::Planning(answer),
                Some(Err(problem)) => self.refuse(problem),
                Some(Ok(planned)) => Phase::Asking { planned, typed: TextInput::default(), was_wrong: false },
            },
            Phase::Running { planned, mut progress, mut events } => loop {
                match events.next() {
                    None => break Phase::Running { planned, progress, events },
                    Some(ChangeEvent::Journaled(_)) => {}
                    Some(ChangeEvent::Note(note)) => {
                        progress.notes.push(note);
                        progress.notes.drain(..progress.notes.len().saturating_sub(MOST_NOTES));
                    }
                    Some(ChangeEvent::Progress { done, total }) => progress.sent = Some((done, total)),
                    Some(ChangeEvent::Done(report)) => break self.end(planned, progress, Ok(report), cx),
                    Some(ChangeEvent::Failed(problem)) => break self.end(planned, progress, Err(problem), cx),
                }
            },
            other => other,
        }
    }

    fn run_in_form(&mut self, command: Command, was_leaving: bool, cx: &mut ViewContext) {
        match command {
            Command::Accept => self.submit(cx.clock, cx.effects),
            // A slow link can turn an arrow into Esc.
            Command::Cancel if self.has_typing && !was_leaving => {
                self.is_leaving = true;
                cx.then(|state| state.say(format!("Press {} again to discard this", state.shortcut(Command::Cancel))));
            }
            Command::Cancel => self.leave(cx),
            _ => {
                let field = self.form.fields.focused();
                let change = self.form.fields.run(command);
                self.change(change, field);
            }
        }
    }
}

fn plan(task: MakePlan, effects: &mut Effects) -> Phase {
    Phase::Planning(Some(effects.start(task)))
}

/// The engine has waited for the projection. Records and the journal are not in it, so their views read again.
fn announce(state: &mut State, summary: &PlanSummary) {
    let topics = summary.steps.iter().filter_map(|step| match &step.item {
        Item::Records { topic, .. } | Item::LogStart { topic, .. } | Item::Topic { topic } => Some(topic.as_str()),
        _ => None,
    });
    state.broadcast(&ViewEvent::Changed { topics: &topics.collect() });
}

fn edit(text: String, ending: &'static str, make: FromText, effects: &mut Effects) -> Phase {
    let editing = Editing::new(text, ending);
    effects.terminal(TerminalRequest::Edit(editing.clone()));
    Phase::Editing(editing, make)
}

fn answered<T>(place: &mut Option<TaskReceiver<Result<T, Problem>>>) -> Option<Result<T, Problem>> {
    TaskReceiver::take(place).or_else(|| place.is_none().then(|| Err(broke_off("the work"))))
}

impl View for ChangeView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![self.form.command.name().replace('-', " ")]
    }

    fn key_context(&self) -> KeyContext {
        let has_begun = matches!(self.phase, Phase::Running { .. } | Phase::Ended { .. });
        if has_begun { KeyContext::Details } else { KeyContext::Prompt }
    }

    fn hints(&self, _: &State) -> Hints {
        let back = if self.was_filled { "back" } else { "cancel" };
        let scrolls = self.scroll.has_more();
        match &self.phase {
            Phase::Filling => hints![
                Accept => "plan", CharRight if self.form.fields.is_on_choice() => "choose", Complete => "next field",
                Cancel => "cancel",
            ],
            Phase::Asking { planned, .. } if !planned.plan.summary().steps.is_empty() => {
                hints![Accept => "apply", Cancel => back, Later if scrolls => "scroll", Complete if scrolls => "page"]
            }
            Phase::Fetching(..) | Phase::Editing(..) | Phase::Planning(_) | Phase::Asking { .. } => hints![
                Cancel => back,
            ],
            Phase::Running { .. } => hints![Stop => "stop"],
            Phase::Ended { planned, outcome, .. } => {
                let can_undo = outcome.is_ok() && planned.plan.summary().final_because.is_none();
                hints![Open => "close", Undo if can_undo => "undo", Reload => "plan again", Journal => "journal"]
            }
        }
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let command = invocation.command;
        let was_leaving = std::mem::take(&mut self.is_leaving);
        match (&mut self.phase, command) {
            (Phase::Filling, _) => self.run_in_form(command, was_leaving, cx),
            (_, Command::Cancel) if self.was_filled => self.phase = Phase::Filling,
            (_, Command::Cancel) | (Phase::Ended { .. }, Command::Open | Command::Back) => self.leave(cx),
            (Phase::Asking { planned, .. }, Command::Accept) if planned.plan.summary().steps.is_empty() => {
                self.leave(cx)
            }
            (Phase::Asking { .. }, Command::Accept) => self.confirm(cx),
            (Phase::Fetching(..) | Phase::Editing(..) | Phase::Planning(_), _) => {}
            _ if self.scroll.run(invocation) => {}
            (Phase::Asking { typed, was_wrong, .. }, _) => *was_wrong &= !typed.run(command),
            (Phase::Running { progress, events, .. }, Command::Stop) if !progress.is_stopping => {
                progress.is_stopping = true;
                events.signal(Signal::Stop);
            }
            (Phase::Running { .. }, Command::Stop | Command::Redraw) => return false,
            // Whatever took this view away would end the change half done.
            (Phase::Running { .. }, _) => cx.then(|state| {
                state.say(format!("The change is being applied: {} stops it", state.shortcut(Command::Stop)));
            }),
            (Phase::Ended { .. }, Command::Reload) => self.submit(cx.clock, cx.effects),
            (Phase::Ended { outcome, .. }, _) if command.spec().writes || command == Command::Journal => {
                let id = outcome.as_ref().ok().and_then(|report| report.id);
                if command == Command::Undo && id.is_none() {
                    cx.say("This changed nothing, so there is nothing to undo");
                    return true;
                }
                self.leave(cx);
                cx.open(ViewRequest::Change(command, id.map(Target::Change).unwrap_or_default()));
            }
            (Phase::Ended { .. }, _) => return false,
        }
        true
    }

    /// What is typed before the plan is on screen is dropped, so that nobody agrees to a plan unseen.
    fn type_in(&mut self, text: &str, _: &mut ViewContext) {
        self.is_leaving = false;
        match &mut self.phase {
            Phase::Filling => {
                let field = self.form.fields.focused();
                let change = self.form.fields.type_in(text);
                self.change(change, field);
            }
            Phase::Asking { typed, was_wrong, .. } => *was_wrong = typed.insert(text).is_err(),
            _ => {}
        }
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let phase = std::mem::replace(&mut self.phase, Phase::Filling);
        self.phase = self.advance(phase, cx);
    }

    fn watched_groups(&self) -> Vec<Arc<str>> {
        let (Phase::Running { planned, .. } | Phase::Ended { planned, .. }) = &self.phase else { return Vec::new() };
        match planned.plan.summary().steps.first().map(|step| &step.item) {
            Some(Item::Offset { group, .. }) => vec![group.as_str().into()],
            _ => Vec::new(),
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        self.draw_phase(state, canvas, area);
    }
}
