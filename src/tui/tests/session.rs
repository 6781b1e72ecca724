//! The real session on the demo cluster, with a terminal in memory.

use std::io;
use std::path::Path;

use crossterm::event::{Event as TerminalEvent, KeyEvent};
use futures_util::FutureExt;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use super::*;
use crate::config::CliOverrides;
use crate::config::user_state::places;
use crate::model::Problem;
use crate::tui::keys::Key;
use crate::tui::open_cluster::OpenCluster;
use crate::tui::session::{self, Session};
use crate::tui::settings::UiSettings;
use crate::tui::state::Destination;
use crate::tui::terminal::{Input, Surface};
use crate::tui::writer::Writer;

const PATIENCE: Duration = Duration::from_secs(90);

/// The tests draw the state themselves, at its own size, so this throws each frame away.
pub struct NoTerminal(Size);

impl Surface for NoTerminal {
    fn size(&self) -> io::Result<Size> {
        Ok(self.0)
    }

    fn draw(&mut self, _: impl FnOnce(&mut ratatui::Frame<'_>) -> Option<(u16, String)>) -> io::Result<usize> {
        Ok(0)
    }

    fn perform(&mut self, _: TerminalRequest, _: &Path) -> io::Result<Result<(), Problem>> {
        Ok(Ok(()))
    }
}

pub fn runtime() -> Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
}

/// A session on a cluster and in a data folder of its own.
pub struct Rig<'a> {
    pub session: Session<NoTerminal>,
    pub runtime: &'a Runtime,
    keyboard: mpsc::Sender<Input>,
    inputs: mpsc::Receiver<Input>,
    _folder: TempDir,
}

impl<'a> Rig<'a> {
    pub fn new(runtime: &'a Runtime, width: u16, height: u16) -> Self {
        Self::open(runtime, Size { width, height }, true)
    }

    pub fn read_only(runtime: &'a Runtime) -> Self {
        Self::open(runtime, Size { width: 80, height: 24 }, false)
    }

    fn open(runtime: &'a Runtime, Size { width, height }: Size, writable: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("config.toml");
        // A page that timed out on a busy machine would rightly come in another order.
        std::fs::write(&config, "[tuning]\nrequest_timeout = '60s'\nconsume_timeout = '300s'").unwrap();
        let data_dir = Some(folder.path().into());
        let overrides = CliOverrides { config_file: Some(config), data_dir, writable, ..CliOverrides::default() };
        let (ui, paths) = overrides.ui_and_paths().unwrap();
        let writer = Writer::start(None, places::PlaceStore::new(&paths.data_dir)).unwrap();
        let settings = UiSettings { ui, paths };
        let cluster = ClusterInfo { overrides, ..ClusterInfo::default() };
        let connection = OpenCluster::open(Destination::Demo, &cluster, runtime.handle()).unwrap();
        let mut state = App::empty(width, height).state;
        state.setup = settings.setup(Some(&connection), cluster).unwrap();
        state.clock.now = session::now();
        let mut session = Session::new(NoTerminal(state.size), Some(connection), state, writer, settings);
        runtime.block_on(async { session.begin() }).unwrap();
        let (keyboard, inputs) = mpsc::channel(1);
        Self { session, runtime, keyboard, inputs, _folder: folder }
    }

    pub fn step(&mut self) {
        self.runtime.block_on(self.session.step(&mut self.inputs)).unwrap();
    }

    /// Input comes before all else, so one step takes it.
    pub fn input(&mut self, event: TerminalEvent) {
        assert!(self.keyboard.try_send(Input::Terminal(event)).is_ok());
        self.step();
    }

    /// Handles what has come from the engine by now.
    pub fn catch_up(&mut self) {
        for _ in 0..20 {
            let step = async { self.session.step(&mut self.inputs).now_or_never() };
            let Some(outcome) = self.runtime.block_on(step) else { return };
            outcome.unwrap();
        }
    }

    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            self.buffer();
            self.input(TerminalEvent::Key(KeyEvent::from(key.parse::<Key>().unwrap())));
        }
    }

    /// Types a line that starts with `:` or `/`, and accepts it.
    pub fn enter(&mut self, line: &str) {
        self.press(&line[..1]);
        self.input(TerminalEvent::Paste(line[1..].into()));
        self.press("enter");
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, is_there: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while !is_there(self) {
            assert!(began.elapsed() < PATIENCE, "no {what:?} in\n{}", text_of(&self.buffer()));
            self.step();
            self.catch_up();
        }
    }

    pub fn buffer(&self) -> Buffer {
        buffer_of(&self.session.state)
    }
}

impl Drop for Rig<'_> {
    fn drop(&mut self) {
        self.session.connection.take().into_iter().for_each(|connection| self.runtime.block_on(connection.close()));
    }
}
