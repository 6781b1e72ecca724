//! The state and the views together, driven by keys. The test reads the tasks that they start, and answers for them.

mod behaviour;
mod changes;
mod cluster;
mod connectors;
mod dead_keys;
mod diagnosis;
mod everywhere;
mod exporting;
mod fixtures;
mod habits;
mod history;
mod indexes;
mod inspecting;
mod lists;
mod paging;
mod random;
mod schemas;
mod screens;
mod session;
mod trace;

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::tz::{TimeZone, offset};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;
use tokio::sync::mpsc::Sender;

use super::frame::draw_frame;
use super::keys::Keymap;
use super::state::{Clock, ClusterInfo, Effect, Event, Moment, Setup, State};
use super::style::{Display, Glyphs, Theme};
use super::task::{AnyTask, QueuedTask, Signal, Task};
use super::terminal::TerminalRequest;
use super::views::{HitEvent, HomeView, REGISTRY};
use crate::config::Tuning;
use crate::model::{Hit, Record, text};
use crate::records::{ReadEvent, ReadRequest, ReadSummary, TailEvent, TailFrame, TailRequest};

/// 2024-05-01 14:02:11 UTC.
const NOW: i64 = 1_714_572_131_000;

struct App {
    state: State,
    now: Moment,
    /// All that the state has asked for, oldest first.
    effects: Vec<Effect>,
}

impl App {
    fn empty(width: u16, height: u16) -> Self {
        let nowhere = "/nonexistent".as_ref();
        let display = Display::detect(|name| (name == "COLORTERM").then(|| "truecolor".into()));
        let setup = Setup {
            cluster_name: "prod-eu".into(),
            demo: false,
            cluster: ClusterInfo::default(),
            tuning: Tuning::default(),
            keymap: Keymap::load(None, nowhere).unwrap(),
            glyphs: &Glyphs::UNICODE,
            config_dir: "/nonexistent".into(),
            theme_names: Theme::names(nowhere),
            decoders: Box::new(|_| Arc::default()),
        };
        let now = Moment { instant: Instant::now() + Duration::from_secs(3600), epoch_millis: NOW };
        let clock = Clock { now, local_zone: TimeZone::fixed(offset(2)), shows_local: false, is_exporting: false };
        let theme = Theme::load(None, nowhere, display).unwrap();
        let state = State::new(setup, REGISTRY, theme, clock, Size { width, height });
        Self { state, now, effects: Vec::new() }
    }

    /// On Home, with `orders` selected.
    fn new(width: u16, height: u16) -> Self {
        let mut app = Self::empty(width, height);
        app.send(Event::Commit(fixtures::snapshot(app.now.instant)));
        app.keys("j");
        app
    }

    /// On the records of `orders`.
    fn showing(width: u16, height: u16, records: Vec<Arc<Record>>) -> Self {
        let mut app = Self::new(width, height);
        app.keys("enter");
        app.answer(records, ReadSummary::default());
        app
    }

    fn send(&mut self, event: Event) {
        self.effects.extend(self.state.update(event, self.now));
    }

    fn wait(&mut self, millis: u64) {
        self.now.instant += Duration::from_millis(millis);
        self.now.epoch_millis += millis as i64;
        self.send(Event::Tick);
    }

    /// Draws before each key, as the loop would have.
    fn keys(&mut self, keys: &str) {
        for key in keys.split(' ') {
            self.buffer();
            self.send(Event::Key(key.parse().unwrap()));
        }
    }

    /// Types a line that starts with `:` or `/`, and accepts it.
    fn enter(&mut self, line: &str) {
        self.keys(&line[..1]);
        self.send(Event::Paste(line[1..].into()));
        self.keys("enter");
    }

    fn home(&self) -> &HomeView {
        self.state.views[0].downcast().unwrap()
    }

    /// How many views lie over Home.
    fn depth(&self) -> usize {
        self.state.views.len() - 1
    }

    fn tasks(&self) -> impl DoubleEndedIterator<Item = &dyn AnyTask> {
        self.effects.iter().filter_map(|effect| if let Effect::Start(task) = effect { Some(&**task) } else { None })
    }

    /// The tasks of one type that were started, oldest first.
    fn started<T: Task>(&self) -> impl DoubleEndedIterator<Item = &QueuedTask<T>> {
        self.tasks().filter_map(|task| (task as &dyn Any).downcast_ref())
    }

    /// What the latest task of a type has been told since this was last asked.
    fn signals<T: Task>(&mut self) -> Vec<Signal> {
        let queued = self.effects.iter_mut().rev().find_map(|effect| match effect {
            Effect::Start(task) => (&mut **task as &mut dyn Any).downcast_mut::<QueuedTask<T>>(),
            _ => None,
        });
        let signals = &mut queued.unwrap().signals;
        std::iter::from_fn(|| signals.try_recv().ok()).collect()
    }

    fn last_read(&self) -> (Sender<HitEvent>, ReadRequest) {
        self.started::<ReadRequest>().next_back().map(|read| (read.answers.clone(), read.task.clone())).unwrap()
    }

    fn last_tail(&self) -> (Sender<TailEvent>, TailRequest) {
        self.started::<TailRequest>().next_back().map(|tail| (tail.answers.clone(), tail.task.clone())).unwrap()
    }

    fn copied(&self) -> Option<&str> {
        self.effects.iter().rev().find_map(|effect| match effect {
            Effect::Terminal(TerminalRequest::Copy(text)) => Some(text.as_str()),
            _ => None,
        })
    }

    /// Runs the tasks that need no engine, and lets the rest end with no answer.
    fn work(&mut self) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        while let Some(place) = self.effects.iter().position(|effect| matches!(effect, Effect::Start(_))) {
            if let Effect::Start(task) = self.effects.remove(place) {
                runtime.block_on(task.run(None, Arc::default()));
            }
            self.send(Event::Answered);
        }
    }

    /// Where the latest task sends its answers, of those that something still waits for and that answer with a `T`.
    fn asking<T: 'static>(&self) -> Option<&Sender<T>> {
        self.tasks().filter_map(|task| task.sender().downcast_ref::<Sender<T>>()).rfind(|sender| !sender.is_closed())
    }

    /// Answers in the engine's place.
    #[track_caller]
    fn reply<T: 'static>(&mut self, answer: T) {
        let sender = self.asking().expect("nothing waits for this answer").clone();
        self.tell(&sender, answer);
    }

    #[track_caller]
    fn tell<T>(&mut self, task: &Sender<T>, answer: T) {
        assert!(task.try_send(answer).is_ok());
        self.send(Event::Answered);
    }

    fn query(&self) -> String {
        self.last_read().1.selection.query.unwrap().source().to_owned()
    }

    fn answer(&mut self, records: Vec<impl Into<Hit>>, summary: ReadSummary) {
        let (task, _) = self.last_read();
        let summary = ReadSummary { records: records.len() as u64, ..summary };
        self.tell(&task, ReadEvent::Records(records.into_iter().map(Into::into).collect()));
        self.tell(&task, ReadEvent::Done(summary));
    }

    fn frame(&mut self, frame: TailFrame) {
        self.tell(&self.last_tail().0, TailEvent::Frame(frame));
    }

    fn buffer(&self) -> Buffer {
        buffer_of(&self.state)
    }

    fn screen(&self) -> String {
        text_of(&self.buffer())
    }

    /// The row that has the cursor, in the focused pane.
    fn selected_line(&self) -> String {
        let screen = self.screen();
        screen.lines().find(|line| line.contains("┃>")).unwrap_or_else(|| panic!("no cursor in\n{screen}")).to_owned()
    }

    #[track_caller]
    fn shows(&self, words: &str) {
        let screen = self.screen();
        assert!(screen.contains(words), "no {words:?} in\n{screen}");
    }
}

fn text_of(buffer: &Buffer) -> String {
    let line = |y| {
        let mut line = String::new();
        let mut x = 0;
        while x < buffer.area.width {
            line.push_str(buffer[(x, y)].symbol());
            x += text::width(buffer[(x, y)].symbol()).max(1) as u16;
        }
        line.trim_end().to_owned()
    };
    (0..buffer.area.height).map(line).collect::<Vec<_>>().join("\n")
}

/// Whether anything that a terminal would act on has reached a cell.
fn has_raw_text(buffer: &Buffer) -> bool {
    buffer.content.iter().any(|cell| cell.symbol().contains(|letter: char| letter.is_control() || letter == '\u{202e}'))
}

fn buffer_of(state: &State) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(state.size.width, state.size.height)).unwrap();
    terminal.draw(|frame| _ = draw_frame(state, frame)).unwrap().buffer.clone()
}
