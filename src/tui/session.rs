//! The loop: takes input before data, carries out effects, and draws when something on screen has changed.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event as TerminalEvent, KeyEventKind};
use futures_util::future::select_all;
use ratatui::layout::Size;
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;
use tokio::time::sleep_until;

use super::link::{Destination, Link};
use super::look::Theme;
use super::state::{Clock, Effect, Event, JobId, Moment, State, Whereabouts, no_cluster};
use super::terminal::{Input, Screen};
use super::writer::{Task, Writer};
use super::{Exit, Front, panes};
use crate::engine::Engine;
use crate::model::ErrorCode;
use crate::model::Hit;
use crate::model::{Problem, supervised, time};
use crate::projection::Snapshot;
use crate::records::{ReadEvent, ReadJob, Tail, TailEvent};

/// Changes that come from data share a frame: about 30 a second.
const DATA_FRAME_GAP: Duration = Duration::from_millis(34);
/// What a key asks for comes in a few events, such as progress, hits and the end. None should wait out a gap.
const PROMPT_FRAMES: u8 = 4;
/// What a tail may send to the terminal in a second. SSH takes megabytes without blocking, so on a slow link frames
/// would pile up unseen in front of the answer to a key.
const TAIL_BYTES_PER_SECOND: u32 = 24_000;
/// Keys that are already waiting share a frame, but no more than this many.
const KEYS_PER_FRAME: usize = 64;

pub fn now() -> Moment {
    Moment { instant: Instant::now(), epoch_millis: time::now_ms() }
}

enum Running {
    Read(ReadJob<Vec<Hit>>),
    Tail(Tail),
}

impl Running {
    /// A job that ends with no last event has panicked, and fails alone.
    async fn next(&mut self, id: JobId) -> Event {
        let broken = || broke_off("The read");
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
    /// Work that a view asked for has panicked.
    work_failed: Arc<Notify>,
    /// `None` until a cluster is chosen.
    link: Option<Link>,
    /// The cluster that the user last asked to switch to.
    opening: Option<JoinHandle<Result<Link, Problem>>>,
    state: State,
    front: Front,
    /// When the next frame is due, if anything has changed.
    frame_due: Option<Instant>,
    /// The earliest that data may cause another frame.
    rested_at: Instant,
    /// So many more frames may follow with no gap.
    prompt_frames: u8,
    /// The next frame has a tail's news, so its cost sets the tails' pace.
    shows_tail: bool,
    exit: Option<Exit>,
    /// The exit is by the user's wish, and not by a signal or a terminal that has gone.
    is_quitting: bool,
    /// What was last stored of where the user is.
    kept: Whereabouts,
}

impl Session {
    pub fn new(screen: Screen, link: Option<Link>, state: State, writer: Writer, front: Front) -> Self {
        let jobs = Vec::new();
        let answered = Arc::default();
        let rested_at = Instant::now();
        let opening = None;
        let frame_due = None;
        let exit = None;
        let is_quitting = false;
        let kept = Whereabouts::default();
        Self {
            screen,
            writer,
            jobs,
            answered,
            work_failed: Arc::default(),
            link,
            opening,
            state,
            front,
            frame_due,
            rested_at,
            prompt_frames: 0,
            shows_tail: false,
            exit,
            is_quitting,
            kept,
        }
    }

    pub async fn run(&mut self, mut inputs: mpsc::Receiver<Input>) -> io::Result<Exit> {
        self.begin()?;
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
                    (self.frame_due, self.prompt_frames) = (Some(Instant::now()), PROMPT_FRAMES);
                }
                () = sleep_until(tick.into()) => {
                    // In step with the wall clock, so that the seconds in the header never stutter.
                    next_second = Instant::now() + Duration::from_millis(1001 - time::now_ms().rem_euclid(1000) as u64);
                    self.dispatch(Event::Tick)?;
                    self.keep_place();
                }
                () = sleep_until(self.frame_due.unwrap_or(tick).into()), if self.frame_due.is_some() => {}
                Some(report) = self.writer.report() => self.dispatch(Event::Report(report))?,
                // Before answers, so that a change is on screen by the time that it is called done.
                snapshot = next_commit(&mut self.link) => self.dispatch(Event::Commit(snapshot))?,
                () = self.answered.notified() => self.dispatch(Event::Answered)?,
                () = self.work_failed.notified() => self.dispatch(Event::Report(Err(broke_off("The work"))))?,
                opened = opened(&mut self.opening) => self.arrive(opened)?,
                event = next_of_any(&mut self.jobs) => self.dispatch(event)?,
            }
        }
    }

    fn engine(&self) -> Option<&Engine> {
        self.link.as_ref().map(|link| &link.engine)
    }

    fn begin(&mut self) -> io::Result<()> {
        let Some(link) = &self.link else { return self.dispatch(Event::Tick) };
        link.remarks(&self.state.setup.site).into_iter().for_each(|(tone, words)| self.state.say(tone, words));
        let engine = link.engine.clone();
        engine.run_lanes();
        self.dispatch(Event::Commit(engine.snapshot()))
    }

    fn switch(&mut self, destination: Destination) {
        let site = self.state.setup.site.clone();
        let runtime = Handle::current();
        self.opening = Some(tokio::task::spawn_blocking(move || Link::open(destination, &site, &runtime)));
    }

    /// The state starts afresh, so that no view, mark or message of one cluster can be taken for another's.
    fn arrive(&mut self, opened: Result<Link, Problem>) -> io::Result<()> {
        let site = self.state.setup.site.clone();
        let (setup, link) = match opened.and_then(|link| Ok((self.front.setup(Some(&link), site)?, link))) {
            Ok(both) => both,
            Err(problem) => return self.dispatch(Event::Report(Err(problem))),
        };
        let clock = Clock { local_zone: self.state.clock.local_zone.clone(), ..self.state.clock };
        let history = std::mem::take(&mut self.state.history);
        self.state = State::new(setup, self.state.theme.clone(), clock, self.state.size, history);
        self.jobs.clear();
        if let Some(old) = self.link.replace(link) {
            tokio::spawn(old.close());
        }
        self.begin()
    }

    fn start(&mut self, id: JobId, start: impl FnOnce(&Engine) -> Running) -> io::Result<()> {
        match self.engine().map(start) {
            Some(running) => self.jobs.push((id, running)),
            None => self.dispatch(Event::Report(Err(no_cluster())))?,
        }
        Ok(())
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
            self.shows_tail |= matches!(event, Event::Tail(..));
        }
        // A cluster can turn out to be a marked one only when it has answered.
        self.state.setup.site.production |= self.engine().is_some_and(|engine| engine.settings().is_production());
        let effects = self.state.update(event, now());
        // First, so that a read which has been replaced gives its reader back before its successor asks for one.
        self.jobs.retain(|(id, _)| self.state.wants(*id));
        effects.into_iter().try_for_each(|effect| self.perform(effect))
    }

    fn perform(&mut self, effect: Effect) -> io::Result<()> {
        let job = |wanted: JobId| self.jobs.iter().find(|(id, _)| *id == wanted).map(|(_, running)| running);
        match effect {
            Effect::Read(id, request) => self.start(id, |engine| Running::Read(engine.hits(request)))?,
            Effect::Count(id, selection) => self.start(id, |engine| Running::Read(engine.count(selection)))?,
            Effect::Tail(id, request) => self.start(id, |engine| Running::Tail(engine.tail(request)))?,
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
            Effect::Ask(errand) => {
                let work = errand.start(self.engine().cloned(), self.answered.clone());
                let failed = self.work_failed.clone();
                let work = async move { supervised("the work", work).await.unwrap_or_else(|_| failed.notify_one()) };
                match &mut self.link {
                    Some(link) => link.spawn(work),
                    None => drop(tokio::spawn(work)),
                }
            }
            Effect::LookAtGroups(names) => {
                if let Some(engine) = self.engine() {
                    engine.look_at_groups(names);
                }
            }
            Effect::RefreshLanes => self.engine().into_iter().for_each(Engine::refresh),
            Effect::Switch(destination) => self.switch(destination),
            Effect::Copy(text) => self.screen.copy(&text)?,
            Effect::Page(text) => {
                let outcome = self.screen.page(&text)?;
                self.dispatch(Event::Resize(self.screen.size()?))?;
                outcome.or_else(|problem| self.dispatch(Event::Report(Err(problem))))?;
            }
            Effect::Edit(editing) => {
                self.screen.edit(editing, &self.front.paths.data_dir)?;
                self.dispatch(Event::Resize(self.screen.size()?))?;
            }
            Effect::SaveValue(path, record) => self.write(Task::SaveValue(path, record))?,
            Effect::Remember(kind, line) => self.write(Task::Remember(kind, line))?,
            Effect::LoadTheme(name) => {
                let theme = Theme::load(Some(&name), &self.front.paths.config_dir, self.state.setup.site.display);
                self.dispatch(
                    theme.map_or_else(|problem| Event::Report(Err(problem)), |it| Event::Theme(Box::new(it))),
                )?;
            }
            Effect::Suspend => self.screen.suspend()?,
            Effect::Redraw => {
                self.screen.retake()?;
                self.dispatch(Event::Resize(self.screen.size()?))?;
            }
            Effect::Exit(exit) => (self.exit, self.is_quitting) = (Some(exit), true),
        }
        Ok(())
    }

    fn write(&mut self, task: Task) -> io::Result<()> {
        self.writer.submit(task).or_else(|problem| self.dispatch(Event::Report(Err(problem))))
    }

    /// As it changes, since a kill leaves no time.
    fn keep_place(&mut self) {
        let now = self.state.whereabouts(self.is_quitting);
        let has_moved = (&now.place, now.settled) != (&self.kept.place, self.kept.settled);
        if has_moved && self.writer.submit(Task::KeepPlace(Box::new(now.clone()))).is_ok() {
            self.kept = now;
        }
    }

    fn draw(&mut self) -> io::Result<()> {
        let began = Instant::now();
        let bytes = self.screen.draw(|frame| panes::draw(&self.state, frame))?;
        let took = began.elapsed();
        let gap = if self.prompt_frames > 0 { Duration::ZERO } else { DATA_FRAME_GAP };
        self.prompt_frames = self.prompt_frames.saturating_sub(1);
        // On a slow link, data gets at most half of the time, so that keys still find room.
        (self.frame_due, self.rested_at) = (None, began + gap.max(took * 2));
        if std::mem::take(&mut self.shows_tail) {
            for (_, running) in &self.jobs {
                if let Running::Tail(tail) = running {
                    tail.slow_to(tail_interval(took, bytes));
                }
            }
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.keep_place();
        // The process is about to end, and closing the pooled readers can hang while a name is being resolved.
        std::mem::forget(self.link.take());
    }
}

/// A tail may take a tenth of the terminal's time, and its share of the link.
fn tail_interval(draw_time: Duration, bytes: usize) -> Duration {
    (draw_time * 10).max(Duration::from_secs(bytes as u64) / TAIL_BYTES_PER_SECOND)
}

async fn next_commit(link: &mut Option<Link>) -> Snapshot {
    let Some(link) = link else { return std::future::pending().await };
    link.commits.next().await;
    link.engine.snapshot()
}

async fn opened(opening: &mut Option<JoinHandle<Result<Link, Problem>>>) -> Result<Link, Problem> {
    let Some(task) = opening else { return std::future::pending().await };
    let outcome = task.await.unwrap_or_else(|_| Err(broke_off("The switch")));
    *opening = None;
    outcome
}

fn broke_off(what: &str) -> Problem {
    Problem::new(ErrorCode::Internal, format!("{what} broke off"), "This is a bug in klane; its log has the cause.")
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_slows_for_large_frames_and_for_slow_ones() {
        let millis = Duration::from_millis;
        assert_eq!(tail_interval(millis(1), 12_000), millis(500));
        assert_eq!(tail_interval(millis(80), 12_000), millis(800));
    }
}
