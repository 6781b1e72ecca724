//! The loop: takes input before data, carries out effects, and draws when something on screen has changed.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event as TerminalEvent, KeyEventKind};
use ratatui::layout::Size;
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;
use tokio::time::sleep_until;

use super::frame::draw_frame;
use super::open_cluster::OpenCluster;
use super::settings::UiSettings;
use super::state::{Clock, Destination, Effect, Event, Exit, Moment, State, ViewEvent};
use super::task::broke_off;
use super::terminal::{Input, Surface, TerminalRequest};
use super::views;
use super::writer::{ResumePoint, WriteRequest, Writer};
use crate::engine::Engine;
use crate::model::{Problem, supervised, time};
use crate::projection::Snapshot;

/// Changes that come from data share a frame: about 30 a second.
const DATA_FRAME_GAP: Duration = Duration::from_millis(34);
/// What a key asks for comes in a few events, such as progress, hits and the end. None should wait out a gap.
const PROMPT_FRAMES: u8 = 4;
/// Keys that are already waiting share a frame, but no more than this many.
const KEYS_PER_FRAME: usize = 64;

pub fn now() -> Moment {
    Moment { instant: Instant::now(), epoch_millis: time::now_ms() }
}

/// The running terminal UI. The screen comes first, so that it is given back before anything else is dropped, which
/// can take a while.
pub struct Session<S: Surface> {
    screen: S,
    writer: Writer,
    answered: Arc<Notify>,
    /// A task has panicked.
    task_failed: Arc<Notify>,
    /// `None` until a cluster is chosen.
    pub connection: Option<OpenCluster>,
    /// The cluster that the user last asked to switch to.
    opening: Option<JoinHandle<Result<OpenCluster, Problem>>>,
    pub state: State,
    settings: UiSettings,
    /// When the next frame is due, if anything has changed.
    frame_due: Option<Instant>,
    /// The earliest that data may cause another frame.
    rested_at: Instant,
    /// So many more frames may follow with no gap.
    prompt_frames: u8,

    exit: Option<Exit>,
    /// The exit is by the user's wish, and not by a signal or a terminal that has gone.
    is_quitting: bool,
    /// What was last stored of where the user is.
    kept: ResumePoint,
    next_second: Instant,
    /// Keeps random keys from reaching an address or a file that they happened to spell.
    #[cfg(test)]
    pub allows: fn(&Effect) -> bool,
}

impl<S: Surface> Session<S> {
    pub fn new(screen: S, connection: Option<OpenCluster>, state: State, writer: Writer, settings: UiSettings) -> Self {
        Self {
            screen,
            writer,
            answered: Arc::default(),
            task_failed: Arc::default(),
            connection,
            opening: None,
            state,
            settings,
            frame_due: None,
            rested_at: Instant::now(),
            prompt_frames: 0,
            exit: None,
            is_quitting: false,
            kept: ResumePoint::default(),
            next_second: Instant::now(),
            #[cfg(test)]
            allows: |_| true,
        }
    }

    pub async fn run(&mut self, inputs: &mut mpsc::Receiver<Input>) -> io::Result<Exit> {
        self.begin()?;
        loop {
            if let Some(exit) = self.exit {
                return Ok(exit);
            }
            self.step(inputs).await?;
        }
    }

    /// Draws if a frame is due, and then waits for one thing to happen and handles it. Safe to cancel.
    pub async fn step(&mut self, inputs: &mut mpsc::Receiver<Input>) -> io::Result<()> {
        if self.frame_due.is_some_and(|due| due <= Instant::now()) {
            self.draw()?;
        }
        let tick = self.state.deadline().map_or(self.next_second, |deadline| deadline.min(self.next_second));
        tokio::select! {
            biased;
            Some(input) = inputs.recv() => {
                let waiting = std::iter::from_fn(|| inputs.try_recv().ok()).take(KEYS_PER_FRAME);
                for input in [input].into_iter().chain(waiting) {
                    self.on_input(input)?;
                }
                (self.frame_due, self.prompt_frames) = (Some(Instant::now()), PROMPT_FRAMES);
            }
            () = sleep_until(tick.into()) => {
                // In step with the wall clock, so that the seconds in the header never stutter.
                self.next_second = Instant::now() + Duration::from_millis(1001 - time::now_ms().rem_euclid(1000) as u64);
                self.dispatch(Event::Tick)?;
                self.keep_place();
            }
            () = sleep_until(self.frame_due.unwrap_or(tick).into()), if self.frame_due.is_some() => {}
            Some(report) = self.writer.report() => self.dispatch(Event::Report(report))?,
            // Before answers, so that a change is on screen by the time that it is called done.
            snapshot = next_commit(&mut self.connection) => self.dispatch(Event::Commit(snapshot))?,
            () = self.answered.notified() => self.dispatch(Event::Answered)?,
            () = self.task_failed.notified() => self.dispatch(Event::Report(Err(broke_off("The work"))))?,
            opened = opened(&mut self.opening) => self.arrive(opened)?,
        }
        Ok(())
    }

    fn engine(&self) -> Option<&Engine> {
        self.connection.as_ref().map(|connection| &connection.engine)
    }

    pub fn begin(&mut self) -> io::Result<()> {
        let Some(connection) = &self.connection else { return self.dispatch(Event::Tick) };
        for (level, words) in connection.remarks(&self.state.setup.cluster) {
            self.state.say_as(level, words);
        }
        let engine = connection.engine.clone();
        engine.run_lanes();
        self.dispatch(Event::Commit(engine.snapshot()))
    }

    fn switch(&mut self, destination: Destination) {
        let cluster = self.state.setup.cluster.clone();
        let runtime = Handle::current();
        self.opening = Some(tokio::task::spawn_blocking(move || OpenCluster::open(destination, &cluster, &runtime)));
    }

    /// The state starts afresh, so that no view, mark or message of one cluster can be taken for another's.
    fn arrive(&mut self, opened: Result<OpenCluster, Problem>) -> io::Result<()> {
        let cluster = self.state.setup.cluster.clone();
        let (setup, connection) =
            match opened.and_then(|connection| Ok((self.settings.setup(Some(&connection), cluster)?, connection))) {
                Ok(both) => both,
                Err(problem) => return self.dispatch(Event::Report(Err(problem))),
            };
        let clock = Clock { local_zone: self.state.clock.local_zone.clone(), ..self.state.clock };
        let fresh = State::new(setup, views::REGISTRY, self.state.theme.clone(), clock, self.state.size);
        self.state.history = std::mem::replace(&mut self.state, fresh).history;

        if let Some(old) = self.connection.replace(connection) {
            tokio::spawn(old.close());
        }
        self.begin()
    }

    fn on_input(&mut self, input: Input) -> io::Result<()> {
        match input {
            _ if self.exit.is_some() => {}
            Input::Signal(signal) => self.exit = Some(Exit::Signal(signal)),
            Input::Continued => self.perform(Effect::Terminal(TerminalRequest::Redraw))?,
            Input::Terminal(TerminalEvent::Key(key)) if key.kind != KeyEventKind::Release => {
                self.dispatch(Event::Key(key.into()))?;
            }
            Input::Terminal(TerminalEvent::Paste(text)) => self.dispatch(Event::Paste(text))?,
            Input::Terminal(TerminalEvent::Resize(cols, rows)) => {
                self.dispatch(Event::Resize(Size::new(cols, rows)))?
            }
            Input::Terminal(_) => {}
        }
        Ok(())
    }

    fn dispatch(&mut self, event: Event) -> io::Result<()> {
        self.state.setup.cluster.follow(self.connection.as_ref().map(|connection| connection.engine.settings()));
        let effects = self.state.update(event, now());
        if std::mem::take(&mut self.state.needs_frame) {
            self.frame_due.get_or_insert(self.rested_at);
        }
        effects.into_iter().try_for_each(|effect| self.perform(effect))
    }

    fn perform(&mut self, effect: Effect) -> io::Result<()> {
        #[cfg(test)]
        if !(self.allows)(&effect) {
            return Ok(());
        }
        match effect {
            Effect::Start(task) => {
                let work = task.run(self.engine().cloned(), self.answered.clone());
                let failed = self.task_failed.clone();
                let work = async move { supervised("the work", work).await.unwrap_or_else(|_| failed.notify_one()) };
                match &mut self.connection {
                    Some(connection) => connection.spawn(work),
                    None => drop(tokio::spawn(work)),
                }
            }
            Effect::Switch(destination) => {
                let name = if let Destination::Named(name) = &destination { name } else { "the cluster" };
                self.state.say(format!("Opening {name}{}", self.state.setup.glyphs.ellipsis));
                self.switch(destination);
            }
            Effect::Terminal(request) => {
                let outcome = self.screen.perform(request, &self.settings.paths.data_dir)?;
                // Whoever had the terminal meanwhile has also had its resizes.
                self.dispatch(Event::Resize(self.screen.size()?))?;
                outcome.or_else(|problem| self.dispatch(Event::Report(Err(problem))))?;
            }
            Effect::Write(request) => {
                self.writer.submit(request).or_else(|problem| self.dispatch(Event::Report(Err(problem))))?;
            }
            Effect::Exit(exit) => (self.exit, self.is_quitting) = (Some(exit), true),
        }
        Ok(())
    }

    /// As it changes, since a kill leaves no time.
    fn keep_place(&mut self) {
        let now = self.state.resume_point(self.is_quitting);
        let has_moved = (&now.place, now.settled) != (&self.kept.place, self.kept.settled);
        if has_moved && self.writer.submit(WriteRequest::KeepPlace(Box::new(now.clone()))).is_ok() {
            self.kept = now;
        }
    }

    fn draw(&mut self) -> io::Result<()> {
        let began = Instant::now();
        let bytes = self.screen.draw(|frame| draw_frame(&self.state, frame))?;
        let took = began.elapsed();
        let gap = if self.prompt_frames > 0 { Duration::ZERO } else { DATA_FRAME_GAP };
        self.prompt_frames = self.prompt_frames.saturating_sub(1);
        // On a slow link, data gets at most half of the time, so that keys still find room.
        (self.frame_due, self.rested_at) = (None, began + gap.max(took * 2));
        self.state.broadcast(&ViewEvent::Drawn { took, bytes });
        Ok(())
    }
}

impl<S: Surface> Drop for Session<S> {
    fn drop(&mut self) {
        self.keep_place();
        // The process is about to end, and closing the pooled readers can hang while a name is being resolved.
        std::mem::forget(self.connection.take());
    }
}

async fn next_commit(connection: &mut Option<OpenCluster>) -> Snapshot {
    let Some(connection) = connection else { return std::future::pending().await };
    connection.commits.next().await;
    connection.engine.snapshot()
}

async fn opened(opening: &mut Option<JoinHandle<Result<OpenCluster, Problem>>>) -> Result<OpenCluster, Problem> {
    let Some(task) = opening else { return std::future::pending().await };
    let outcome = task.await.unwrap_or_else(|_| Err(broke_off("The switch")));
    *opening = None;
    outcome
}
