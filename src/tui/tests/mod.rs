//! The state and the panes together, driven by keys, with no terminal.

mod behaviour;
mod changes;
mod cluster;
mod everywhere;
mod fixtures;
mod indexes;
mod inspecting;
mod oncall;
mod paging;
mod random;
mod recall;
mod schemas;
mod screens;
mod trace;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::tz::{TimeZone, offset};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

use super::keys::Keymap;
use super::look::{Display, Glyphs, Theme};
use super::panes;
use super::state::{Clock, Effect, Event, JobId, Moment, Setup, Site, State};
use crate::config::Tuning;
use crate::config::user_state::prompts::PromptHistory;
use crate::model::Hit;
use crate::model::Record;
use crate::model::text;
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
            site: Site::default(),
            tuning: Tuning::default(),
            keymap: Keymap::load(None, nowhere).unwrap(),
            glyphs: &Glyphs::UNICODE,
            theme_names: Theme::names(nowhere),
            decoders: Box::new(|_| Arc::default()),
        };
        let now = Moment { instant: Instant::now() + Duration::from_secs(3600), epoch_millis: NOW };
        let clock = Clock { now, local_zone: TimeZone::fixed(offset(2)), shows_local: false };
        let theme = Theme::load(None, nowhere, display).unwrap();
        let state = State::new(setup, theme, clock, Size { width, height }, PromptHistory::default());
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

    fn last_read(&self) -> (JobId, ReadRequest) {
        let read = |effect: &Effect| if let Effect::Read(id, it) = effect { Some((*id, it.clone())) } else { None };
        self.effects.iter().rev().find_map(read).unwrap()
    }

    fn last_tail(&self) -> (JobId, TailRequest) {
        let tail = |effect: &Effect| if let Effect::Tail(id, it) = effect { Some((*id, it.clone())) } else { None };
        self.effects.iter().rev().find_map(tail).unwrap()
    }

    fn copied(&self) -> Option<&str> {
        self.effects
            .iter()
            .rev()
            .find_map(|effect| if let Effect::Copy(text) = effect { Some(text.as_str()) } else { None })
    }

    /// Runs the work that needs no engine, and lets the rest end with no answer.
    fn work(&mut self) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        while let Some(place) = self.effects.iter().position(|effect| matches!(effect, Effect::Ask(_))) {
            if let Effect::Ask(errand) = self.effects.remove(place) {
                runtime.block_on(errand.start(None, Arc::default()));
            }
            self.send(Event::Answered);
        }
    }

    /// Where the latest work that still waits for such an answer sends it.
    fn asking<T: 'static>(&self) -> Option<&tokio::sync::mpsc::Sender<T>> {
        let errands =
            self.effects.iter().filter_map(|effect| if let Effect::Ask(it) = effect { Some(it) } else { None });
        errands.filter_map(|it| it.sender.downcast_ref::<tokio::sync::mpsc::Sender<T>>()).rfind(|it| !it.is_closed())
    }

    /// Answers in the engine's place.
    #[track_caller]
    fn reply<T: 'static>(&mut self, answer: T) {
        assert!(self.asking().expect("nothing waits for this answer").try_send(answer).is_ok());
        self.send(Event::Answered);
    }

    fn query(&self) -> String {
        self.last_read().1.selection.query.unwrap().source().to_owned()
    }

    fn answer(&mut self, records: Vec<impl Into<Hit>>, summary: ReadSummary) {
        let (id, _) = self.last_read();
        let summary = ReadSummary { records: records.len() as u64, ..summary };
        self.send(Event::Read(id, ReadEvent::Records(records.into_iter().map(Into::into).collect())));
        self.send(Event::Read(id, ReadEvent::Done(summary)));
    }

    fn frame(&mut self, frame: TailFrame) {
        self.send(Event::Tail(self.last_tail().0, TailEvent::Frame(frame)));
    }

    fn buffer(&self) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.state.size.width, self.state.size.height)).unwrap();
        terminal.draw(|frame| panes::draw(&self.state, frame)).unwrap().buffer.clone()
    }

    fn screen(&self) -> String {
        let buffer = self.buffer();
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
