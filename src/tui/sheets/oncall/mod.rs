//! What is wrong: findings, lag and blockages.

use crate::model::Problem;
use crate::tui::keys::Command;
use crate::tui::state::State;

pub fn run(_state: &mut State, _command: Command) -> Result<(), Problem> {
    Ok(())
}
