//! Changes to the cluster. Each is a form, and all go the same way from there: plan, consent, progress, outcome.

mod flow;
mod forms;
mod journal;
mod menu;
mod page;
mod screens;
mod target;
mod work;

pub use target::Target;
#[cfg(test)]
pub use work::Planned;

use self::flow::Flow;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::tui::keys::{Command, Invocation, Section};
use crate::tui::state::{Desk, State, Tone, no_cluster};

pub fn run(state: &mut State, command: Command) -> Result<(), Problem> {
    start(state, command, Target::in_view(state))
}

/// For a sheet that has something to change. Returns whether the command is one of the changes.
pub fn offer(invocation: Invocation, desk: &mut Desk, target: impl FnOnce() -> Target) -> bool {
    let command = invocation.command;
    let is_change = command.spec().section == Section::Changes;
    if is_change {
        let target = target();
        desk.then(move |state| {
            start(state, command, target).unwrap_or_else(|problem| state.say(Tone::Error, problem.to_string()));
        });
    }
    is_change
}

fn start(state: &mut State, command: Command, target: Target) -> Result<(), Problem> {
    if state.setup.site.is_vacant {
        return Err(no_cluster());
    }
    // The engine would refuse too, but only after the user had filled in a form.
    if command.spec().writes && !state.setup.site.writable {
        let cause = format!("{} is read-only in klane", state.setup.cluster_name);
        let next_step = "To change it, start klane with --writable, or set `writable = true` for the cluster.";
        return Err(Problem::new(ErrorCode::ReadOnly, cause, next_step));
    }
    match command {
        Command::Journal => {
            let journal = journal::Journal::read(&mut state.effects);
            state.open_sheet(journal);
        }
        Command::ShowChanges => state.open_sheet(menu::Menu::about(target)),
        _ => {
            let dialog = target.meaning_of(command).and_then(|command| forms::dialog(command, &target, state));
            let dialog = dialog.ok_or_else(|| {
                let next_step = format!("{} lists the changes.", state.way_to(Command::ShowChanges));
                Problem::new(
                    ErrorCode::BadCommand,
                    format!("`{}` has nothing to act on here", command.name()),
                    next_step,
                )
            })?;
            let flow = Flow::new(dialog, &state.clock, &mut state.effects);
            state.open_sheet(flow);
        }
    }
    Ok(())
}
