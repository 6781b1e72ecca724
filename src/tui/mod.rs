//! The terminal UI.
//!
//! A key becomes a command (`keys`), which changes the `state` and may ask for effects. The `session` carries those
//! out on the engine and feeds their events back. `panes` draw the state, and nothing else. A view that
//! stands alone keeps its state and its drawing together, in `sheets`.

mod content;
mod files;
mod form;
mod keys;
mod link;
mod look;
mod panes;
mod session;
mod sheets;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
mod widgets;
mod writer;

use jiff::tz::TimeZone;
use tokio::runtime::Handle;

use self::keys::Keymap;
use self::link::{Destination, Link};
use self::look::{Display, Glyphs, Theme};
use self::session::Session;
use self::state::{Clock, Setup, Site, State, Tone};
use self::terminal::Screen;
use crate::config::user_state::places::{self, Place};
use crate::config::user_state::prompts::PromptStore;
use crate::config::{CliOverrides, Paths, Ui};
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::payload::Formats;

pub struct Launch {
    pub choices: CliOverrides,
    /// Where to open, if not on Home.
    pub place: Option<Place>,
    pub demo: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Quit,
    Signal(i32),
}

/// What stays the same whichever cluster is shown.
struct Front {
    ui: Ui,
    paths: Paths,
}

impl Front {
    fn setup(&self, link: Option<&Link>, site: Site) -> Result<Setup, Problem> {
        let display = site.display;
        let engine = link.map(|link| link.engine.clone());
        let settings = link.map(|link| link.engine.settings());
        Ok(Setup {
            cluster_name: settings.map(|settings| settings.cluster_name.clone()).unwrap_or_default(),
            demo: link.is_some_and(|link| link.demo.is_some()),
            site: Site {
                is_vacant: link.is_none(),
                production: settings.is_some_and(|settings| settings.is_production()),
                writable: settings.is_some_and(|settings| settings.writable),
                color: settings.and_then(|settings| settings.color.clone()),
                listed: link.map_or(site.listed, |link| link.listed.clone()),
                ..site
            },
            tuning: settings.map(|settings| settings.tuning.clone()).unwrap_or_default(),
            keymap: Keymap::load(self.ui.keymap.as_deref(), &self.paths.config_dir)?,
            glyphs: if self.ui.ascii.unwrap_or(!display.unicode) { &Glyphs::ASCII } else { &Glyphs::UNICODE },
            theme_names: Theme::names(&self.paths.config_dir),
            decoders: Box::new(move |topic| {
                engine.as_ref().map(|engine| engine.decoder(topic, &Formats::default())).unwrap_or_default()
            }),
        })
    }
}

/// Runs until the user quits. Call it on the main thread, outside the runtime, with a terminal on stdout.
pub fn run<Log>(runtime: &Handle, launch: Launch, start_log: fn(&Paths) -> Log) -> Result<Exit, Problem> {
    let display = Display::detect(|name| std::env::var(name).ok());
    launch.place.as_ref().map(|place| state::check_place(place, session::now().epoch_millis)).transpose()?;
    let (ui, paths) = launch.choices.front()?;
    let _log = start_log(&paths);
    let front = Front { ui, paths };
    let is_open_question = launch.place.is_none() && (launch.choices.is_blank() || launch.choices.is_undecided());
    let mut site = Site { choices: launch.choices, display, ..Site::default() };
    let link = match (launch.demo, is_open_question) {
        (true, _) => Some(Link::open(Destination::Demo, &site, runtime)?),
        (false, true) => {
            site.listed = site.choices.clusters()?;
            None
        }
        (false, false) => {
            let link = Link::open(Destination::Launched, &site, runtime)?;
            site.launched = Some(link.engine.settings().cluster_name.clone());
            Some(link)
        }
    };
    let theme = Theme::load(front.ui.theme.as_deref(), &front.paths.config_dir, display)?;
    let setup = front.setup(link.as_ref(), site)?;
    let store = PromptStore::new(&front.paths.data_dir);
    let history = store.load();
    let clock = Clock { now: session::now(), local_zone: TimeZone::system(), shows_local: front.ui.local_time };

    let (screen, inputs) = Screen::open().map_err(terminal_problem)?;
    let size = screen.size().map_err(terminal_problem)?;
    let mut state = State::new(setup, theme, clock, size, history.clone().unwrap_or_default());
    if let Err(problem) = &history {
        state.say(Tone::Warning, problem.to_string());
    }
    if let Some(place) = launch.place {
        state.go_to_place(place)?;
    }
    let places = places::PlaceStore::new(&front.paths.data_dir);
    let writer = writer::Writer::start(history.is_ok().then_some(store), places).map_err(terminal_problem)?;
    let mut session = Session::new(screen, link, state, writer, front);
    match runtime.block_on(session.run(inputs)) {
        Err(error) if terminal::went_away(&error) => Ok(Exit::Signal(signal_hook::consts::SIGHUP)),
        outcome => outcome.map_err(terminal_problem),
    }
}

fn terminal_problem(error: std::io::Error) -> Problem {
    let next_step =
        "Run klane in a terminal (over SSH, with ssh -t), or use a headless command such as `klane topics`.";
    Problem::new(ErrorCode::Terminal, format!("Cannot use the terminal: {error}"), next_step)
}
