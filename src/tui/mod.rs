//! The terminal UI.
//!
//! A key becomes a command (`keys`), which changes the `state` and may ask for effects. The `session` carries those
//! out on the engine and feeds their events back. `panes` draw the state, and nothing else. A view that
//! stands alone keeps its state and its drawing together, in `sheets`.

mod content;
mod files;
mod keys;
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
use self::look::{Display, Glyphs, Theme};
use self::session::Session;
use self::state::{Clock, Scope, Setup, State, Tone};
use self::terminal::Screen;
use crate::codec::Formats;
use crate::engine::Engine;
use crate::history;
use crate::model::{Problem, Warning};
use crate::records::{Order, Start};

pub struct Launch {
    /// Opens on this topic's records.
    pub topic: Option<String>,
    pub demo: bool,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Quit,
    Signal(i32),
}

/// Runs until the user quits. Call it on the main thread, outside the runtime, with a terminal on stdout.
pub fn run(runtime: &Handle, engine: Engine, launch: Launch) -> Result<Exit, Problem> {
    let settings = engine.settings();
    let config_dir = &settings.paths.config_dir;
    let display = Display::detect(|name| std::env::var(name).ok());
    let theme = Theme::load(settings.ui.theme.as_deref(), config_dir, display)?;
    let decoding = engine.clone();
    let setup = Setup {
        cluster_name: settings.cluster_name.clone(),
        demo: launch.demo,
        tuning: settings.tuning.clone(),
        keymap: Keymap::load(settings.ui.keymap.as_deref(), config_dir)?,
        glyphs: if settings.ui.ascii.unwrap_or(!display.unicode) { &Glyphs::ASCII } else { &Glyphs::UNICODE },
        theme_names: Theme::names(config_dir),
        decoders: Box::new(move |topic| decoding.decoder(topic, &Formats::default())),
    };
    engine.run_lanes();
    let store = history::Store::new(&settings.paths.data_dir);
    let history = store.load();
    let clock = Clock { now: session::now(), local_zone: TimeZone::system(), shows_local: settings.ui.local_time };

    let (screen, inputs) = Screen::open().map_err(terminal_problem)?;
    let size = screen.size().map_err(terminal_problem)?;
    let mut state = State::new(setup, theme, clock, size, history.clone().unwrap_or_default());
    for warning in launch.warnings {
        state.say(Tone::Warning, warning.message);
    }
    if let Err(problem) = &history {
        state.say(Tone::Warning, problem.to_string());
    }
    if let Some(topics) = launch.topic {
        state.browse(Scope::of(state::topic_list(&topics)), Order::Newest, Start::Edge);
    }
    let writer = writer::Writer::start(history.is_ok().then_some(store)).map_err(terminal_problem)?;
    let mut session = Session::new(screen, engine, state, writer, display);
    match runtime.block_on(session.run(inputs)) {
        Err(error) if terminal::went_away(&error) => Ok(Exit::Signal(signal_hook::consts::SIGHUP)),
        outcome => outcome.map_err(terminal_problem),
    }
}

fn terminal_problem(error: std::io::Error) -> Problem {
    let next_step =
        "Run klane in a terminal (over SSH, with ssh -t), or use a headless command such as `klane topics`.";
    Problem::new("terminal", format!("Cannot use the terminal: {error}"), next_step)
}
