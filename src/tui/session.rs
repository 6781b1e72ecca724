//! The loop: takes input before data, carries out effects, and draws when something on screen has changed.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event as TerminalEvent, KeyEventKind};
use futures_util::future::select_all;
use ratatui::layout::Size;
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep_until;

use super::look::{Display, Theme};
use super::state::{Effect, Event, JobId, Moment, State};
use super::terminal::{Input, Screen};
use super::writer::{Task, Writer};
use super::{Exit, panes};
use crate::engine::Engine;
use crate::model::{Problem, time};
use crate::records::{Job, ReadEvent, Tail, TailEvent};

/// Changes that come from data share a frame: about 30 a second.
const DATA_FRAME_GAP: Duration = Duration::from_millis(34);
/// Keys that are already waiting share a frame, but no more than this many.
const KEYS_PER_FRAME: usize = 64;

pub fn now() -> Moment {
    Moment { instant: Instant::now(), epoch_millis: time::now_ms() }
}

enum Running {
    Read(Job),
    Tail(Tail),
}

impl Running {
    /// A job that ends with no last event has panicked, and fails alone.
    async fn next(&mut self, id: JobId) -> Event {
        let broken =
            || Problem::new("internal", "The read broke off", "This is a bug in klane; its log has the cause.");
        match self {
            Self::Read(job) => Event::Read(id, job.next().await.unwrap_or_else(|| ReadEvent::Failed(broken()))),
            Self::Tail(tail) => Event::Tail(id, tail.next().await.unwrap_or_else(|| TailEvent::Failed(broken()))),
        }
    }
}

/// The screen comes first, so that it is given back before anything else is dropped, which can take a while.
pub struct Session {
    screen: Screen,
    writer: Writer,
    jobs: Vec<(JobId, Running)>,
    answered: Arc<Notify>,
    engine: Engine,
    state: State,
    display: Display,
    /// When the next frame is due, if anything has changed.
    frame_due: Option<Instant>,
    /// The earliest that data may cause another frame.
    rested_at: Instant,
    exit: Option<Exit>,
}

impl Session {
    pub fn new(screen: Screen, engine: Engine, state: State, writer: Writer, display: Display) -> Self {
        let (jobs, answered, rested_at) = (Vec::new(), Arc::default(), Instant::now());
        Self { screen, writer, jobs, answered, engine, state, display, frame_due: None, rested_at, exit: None }
    }

    pub async fn run(&mut self, mut inputs: mpsc::Receiver<Input>) -> io::Result<Exit> {
        let mut commits = self.engine.commits();
        self.dispatch(Event::Commit(self.engine.snapshot()))?;
        self.frame_due = Some(Instant::now());
        let mut next_second = Instant::now();
        loop {
            if let Some(exit) = self.exit {
                return Ok(exit);
            }
            if self.frame_due.is_some_and(|due| due <= Instant::now()) {
                self.draw()?;
            }
            let tick = self.state.deadline().map_or(next_second, |deadline| deadline.min(next_second));
            tokio::select! {
                biased;
                Some(input) = inputs.recv() => {
                    let waiting = std::iter::from_fn(|| inputs.try_recv().ok()).take(KEYS_PER_FRAME);
                    for input in [input].into_iter().chain(waiting) {
                        self.on_input(input)?;
                    }
                    self.frame_due = Some(Instant::now());
                }
                () = sleep_until(tick.into()) => {
                    // In step with the wall clock, so that the seconds in the header never stutter.
                    next_second = Instant::now() + Duration::from_millis(1001 - time::now_ms().rem_euclid(1000) as u64);
                    self.dispatch(Event::Tick)?;
                }
                () = sleep_until(self.frame_due.unwrap_or(tick).into()), if self.frame_due.is_some() => {}
                Some(report) = self.writer.report() => self.dispatch(Event::Report(report))?,
                () = self.answered.notified() => self.dispatch(Event::Answered)?,
                _ = commits.next() => self.dispatch(Event::Commit(self.engine.snapshot()))?,
                event = next_of_any(&mut self.jobs) => self.dispatch(event)?,
            }
        }
    }

    fn on_input(&mut self, input: Input) -> io::Result<()> {
        match input {
            _ if self.exit.is_some() => {}
            Input::Signal(signal) => self.exit = Some(Exit::Signal(signal)),
            Input::Continued => self.perform(Effect::Redraw)?,
            Input::Terminal(TerminalEvent::Key(key)) if key.kind != KeyEventKind::Release => {
                self.dispatch(Event::Key(key.into()))?;
            }
            Input::Terminal(TerminalEvent::Paste(text)) => self.dispatch(Event::Paste(text))?,
            Input::Terminal(TerminalEvent::Resize(width, height)) => {
                self.dispatch(Event::Resize(Size { width, height }))?
            }
            Input::Terminal(_) => {}
        }
        Ok(())
    }

    fn dispatch(&mut self, event: Event) -> io::Result<()> {
        if self.state.is_affected_by(&event) {
            self.frame_due.get_or_insert(self.rested_at);
        }
        let effects = self.state.update(event, now());
        // First, so that a read which has been replaced gives its reader back before its successor asks for one.
        self.jobs.retain(|(id, _)| self.state.wants(*id));
        effects.into_iter().try_for_each(|effect| self.perform(effect))
    }

    fn perform(&mut self, effect: Effect) -> io::Result<()> {
        let job = |wanted: JobId| self.jobs.iter().find(|(id, _)| *id == wanted).map(|(_, running)| running);
        match effect {
            Effect::Read(id, request) => self.jobs.push((id, Running::Read(self.engine.read(request)))),
            Effect::Count(id, selection) => self.jobs.push((id, Running::Read(self.engine.count(selection)))),
            Effect::Tail(id, request) => self.jobs.push((id, Running::Tail(self.engine.tail(request)))),
            Effect::Cancel(id) | Effect::Pause(id) => match job(id) {
                Some(Running::Read(job)) => job.cancel(),
                Some(Running::Tail(tail)) => tail.pause(),
                None => {}
            },
            Effect::Resume(id, how) => {
                if let Some(Running::Tail(tail)) = job(id) {
                    tail.resume(how);
                }
            }
            Effect::Ask(errand) => drop(tokio::spawn(errand.start(self.engine.clone(), self.answered.clone()))),
            Effect::LookAtGroups(names) => self.engine.look_at_groups(names),
            Effect::RefreshLanes => self.engine.refresh(),
            Effect::Copy(text) => self.screen.copy(&text)?,
            Effect::SaveValue(path, record) => self.write(Task::SaveValue(path, record))?,
            Effect::Remember(kind, line) => self.write(Task::Remember(kind, line))?,
            Effect::LoadTheme(name) => {
                let theme = Theme::load(Some(&name), &self.engine.settings().paths.config_dir, self.display);
                self.dispatch(
                    theme.map_or_else(|problem| Event::Report(Err(problem)), |it| Event::Theme(Box::new(it))),
                )?;
            }
            Effect::Suspend => self.screen.suspend()?,
            Effect::Redraw => {
                self.screen.retake()?;
                self.dispatch(Event::Resize(self.screen.size()?))?;
            }
            Effect::Exit(exit) => self.exit = Some(exit),
        }
        Ok(())
    }

    fn write(&mut self, task: Task) -> io::Result<()> {
        self.writer.submit(task).or_else(|problem| self.dispatch(Event::Report(Err(problem))))
    }

    fn draw(&mut self) -> io::Result<()> {
        let began = Instant::now();
        self.screen.draw(|frame| panes::draw(&self.state, frame))?;
        let took = began.elapsed();
        // On a slow link, data gets at most half of the time, so that keys still find room.
        (self.frame_due, self.rested_at) = (None, began + DATA_FRAME_GAP.max(took * 2));
        for (_, running) in &self.jobs {
            if let Running::Tail(tail) = running {
                tail.drew_in(took);
            }
        }
        Ok(())
    }
}

/// The job that spoke goes to the back, so that a busy one cannot drown out the others.
async fn next_of_any(jobs: &mut [(JobId, Running)]) -> Event {
    if jobs.is_empty() {
        return std::future::pending().await;
    }
    let (event, position, others) = select_all(jobs.iter_mut().map(|(id, job)| Box::pin(job.next(*id)))).await;
    drop(others);
    jobs[position..].rotate_left(1);
    event
}
