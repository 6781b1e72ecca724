//! Starts the terminal UI: reads the settings, opens the cluster and the terminal, and runs the session.

use jiff::tz::TimeZone;
use tokio::runtime::Handle;

use super::open_cluster::OpenCluster;
use super::session::{self, Session};
use super::settings::UiSettings;
use super::state::{Clock, ClusterInfo, Destination, Exit, State, check_place};
use super::style::{Display, Theme};
use super::terminal::{self, Screen, Surface};
use super::views;
use super::writer::Writer;
use crate::config::user_state::places::{self, Place};
use crate::config::user_state::prompts::PromptStore;
use crate::config::{CliOverrides, Paths};
use crate::model::{ErrorCode, Problem};

/// What the command line asks of the terminal UI.
pub struct Launch {
    pub overrides: CliOverrides,
    /// Where to open, if not on Home.
    pub place: Option<Place>,
    pub demo: bool,
}

/// Runs until the user quits. Call it on the main thread, outside the runtime, with a terminal on stdout.
pub fn run<Log>(runtime: &Handle, launch: Launch, start_log: fn(&Paths) -> Log) -> Result<Exit, Problem> {
    let display = Display::detect(|name| std::env::var(name).ok());
    launch.place.as_ref().map(|place| check_place(place, session::now().epoch_millis.into())).transpose()?;
    let (ui, paths) = launch.overrides.ui_and_paths()?;
    let _log = start_log(&paths);
    let settings = UiSettings { ui, paths };
    let must_choose = launch.place.is_none() && (launch.overrides.is_blank() || launch.overrides.is_undecided());
    let is_in_tmux = std::env::var_os("TMUX").is_some_and(|socket| !socket.is_empty());
    let mut cluster = ClusterInfo { overrides: launch.overrides, display, is_in_tmux, ..ClusterInfo::default() };
    let connection = match (launch.demo, must_choose) {
        (true, _) => Some(OpenCluster::open(Destination::Demo, &cluster, runtime)?),
        (false, true) => {
            cluster.listed = cluster.overrides.clusters()?;
            None
        }
        (false, false) => {
            let connection = OpenCluster::open(Destination::Launched, &cluster, runtime)?;
            cluster.launched = Some(connection.engine.settings().cluster_name.clone());
            Some(connection)
        }
    };
    let theme = Theme::load(settings.ui.theme.as_deref(), &settings.paths.config_dir, display)?;
    let setup = settings.setup(connection.as_ref(), cluster)?;
    let store = PromptStore::new(&settings.paths.data_dir);
    let history = store.load();
    let store = history.is_ok().then_some(store);
    let clock = Clock {
        now: session::now(),
        local_zone: TimeZone::system(),
        shows_local: settings.ui.local_time,
        is_exporting: false,
    };

    let (screen, mut inputs) = Screen::open().map_err(terminal_problem)?;
    let size = screen.size().map_err(terminal_problem)?;
    let mut state = State::new(setup, views::REGISTRY, theme, clock, size);
    match history {
        Ok(history) => state.history = history,
        Err(problem) => state.warn(&problem),
    }
    if let Some(place) = launch.place {
        state.go_to_place(place)?;
    }
    let places = places::PlaceStore::new(&settings.paths.data_dir);
    let writer = Writer::start(store, places).map_err(terminal_problem)?;
    let mut session = Session::new(screen, connection, state, writer, settings);
    match runtime.block_on(session.run(&mut inputs)) {
        Err(error) if terminal::went_away(&error) => Ok(Exit::Signal(signal_hook::consts::SIGHUP)),
        outcome => outcome.map_err(terminal_problem),
    }
}

fn terminal_problem(error: std::io::Error) -> Problem {
    let next_step =
        "Run klane in a terminal (over SSH, with ssh -t), or use a headless command such as `klane topics`.";
    Problem::new(ErrorCode::Terminal, format!("Cannot use the terminal: {error}"), next_step)
}
