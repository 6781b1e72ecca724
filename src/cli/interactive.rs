//! Starting the terminal UI, on a real cluster or on the demo.

use std::io::IsTerminal;

use tokio::runtime::Runtime;

use super::console::Console;
use super::{Outcome, Status, log};
use crate::config::{Choices, Settings};
use crate::engine::Engine;
use crate::model::Problem;
use crate::{demo, tui};

pub fn open(runtime: &Runtime, choices: &Choices, topic: Option<String>) -> Outcome {
    require_terminal()?;
    show(runtime, choices.resolve()?, topic, false)
}

pub fn demo(runtime: &Runtime, choices: Choices, topic: Option<String>, serve: bool, console: &mut Console) -> Outcome {
    if !serve {
        require_terminal()?;
    }
    let cluster = runtime.block_on(demo::start())?;
    if serve {
        console.line(&cluster.bootstrap())?;
        if let Some(url) = super::decoding::demo_registry(&cluster) {
            console.line(&url)?;
        }
        console.finish()?;
        return runtime.block_on(std::future::pending());
    }
    // The user's looks and tuning apply, but nothing that was meant for a real cluster.
    let choices = Choices {
        bootstrap: Some(cluster.bootstrap()),
        registry: super::decoding::demo_registry(&cluster),
        config_file: choices.config_file,
        data_dir: choices.data_dir,
        ..Choices::default()
    };
    show(runtime, Settings { cluster_name: "demo".to_owned(), ..choices.resolve()? }, topic, true)
}

fn require_terminal() -> Result<(), Problem> {
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        return Ok(());
    }
    let next_step = "Over SSH, use `ssh -t`. In a script, use a command such as `klane topics`.";
    Err(Problem::new("terminal", "the terminal UI needs a terminal", next_step))
}

fn show(runtime: &Runtime, settings: Settings, topic: Option<String>, demo: bool) -> Outcome {
    let _log = log::start(&settings.paths);
    let engine = Engine::new(settings, runtime.handle())?;
    let launch = tui::Launch { topic, demo, warnings: engine.warnings().to_vec() };
    // Dropping the last handle would close the pooled readers, which can hang while a name is being resolved.
    std::mem::forget(engine.clone());
    Ok(match tui::run(runtime.handle(), engine, launch)? {
        tui::Exit::Quit => Status::Done,
        tui::Exit::Signal(signal) => Status::Signal(signal),
    })
}
