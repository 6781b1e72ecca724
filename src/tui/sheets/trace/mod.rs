//! Traces, key histories, counts and dead letters.

use crate::model::Problem;
use crate::tui::keys::Command;
use crate::tui::state::State;

pub fn run(_state: &mut State, _command: Command, _argument: &str) -> Result<(), Problem> {
    Ok(())
}
