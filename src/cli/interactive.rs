//! Starting the terminal UI, on a real cluster or on the demo.

use std::io::IsTerminal;

use tokio::runtime::Runtime;

use super::console::Console;
use super::log;
use super::outcome::{Outcome, Status};
use crate::config::CliOverrides;
use crate::config::user_state::places::Place;
use crate::model::{ErrorCode, Problem};
use crate::{demo, tui};

pub fn open(runtime: &Runtime, overrides: &CliOverrides, place: Option<Place>) -> Outcome {
    show(runtime, tui::Launch { overrides: overrides.clone(), place, demo: false })
}

pub fn demo(
    runtime: &Runtime,
    overrides: CliOverrides,
    place: Option<Place>,
    serve: bool,
    console: &mut Console,
) -> Outcome {
    if !serve {
        return show(runtime, tui::Launch { overrides, place, demo: true });
    }
    let cluster = runtime.block_on(demo::start())?;
    console.line(&cluster.bootstrap())?;
    console.line(&cluster.registry_url())?;
    console.finish()?;
    runtime.block_on(std::future::pending())
}

fn require_terminal() -> Result<(), Problem> {
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        return Ok(());
    }
    let next_step = "Over SSH, use `ssh -t`. In a script, use a command such as `klane topics`.";
    Err(Problem::new(ErrorCode::Terminal, "the terminal UI needs a terminal", next_step))
}

fn show(runtime: &Runtime, launch: tui::Launch) -> Outcome {
    require_terminal()?;
    Ok(match tui::run(runtime.handle(), launch, log::start)? {
        tui::Exit::Quit => Status::Done,
        tui::Exit::Signal(signal) => Status::Signal(signal),
    })
}
