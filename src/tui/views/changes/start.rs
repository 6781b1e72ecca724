//! Opens the view for a command that changes the cluster.

use super::forms::form_for;
use super::journal::JournalView;
use super::menu::ChangeMenuView;
use super::unlock::{check_unlockable, unlock};
use super::view::ChangeView;
use crate::tui::prelude::*;

pub fn start(state: &mut State, command: Command, target: Target) -> Result<(), Problem> {
    // The engine would refuse too, but only after the user had filled in a form.
    if command.spec().writes {
        check_unlockable(state)?;
    }
    match command {
        Command::Journal => {
            let journal = JournalView::read(&mut state.effects);
            state.push(journal);
        }
        Command::ShowChanges => state.push(ChangeMenuView::about(target)),
        _ => {
            let form = target.meaning_of(command).and_then(|command| form_for(command, &target, state));
            let form = form.ok_or_else(|| {
                let next_step = format!("{} lists the changes.", state.shortcut(Command::ShowChanges));
                bad_command(format!("`{}` has nothing to act on here", command.name()), next_step)
            })?;
            if !state.setup.cluster.writable {
                return unlock(state, Some((command, target)));
            }
            let view = ChangeView::new(form, &state.clock, &mut state.effects);
            state.push(view);
        }
    }
    Ok(())
}
