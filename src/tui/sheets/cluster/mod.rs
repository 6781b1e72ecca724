//! Brokers, access, the connection, and other clusters.

use crate::model::Problem;
use crate::tui::keys::{Argument, Command};
use crate::tui::state::State;

pub fn run(_state: &mut State, _command: Command, _argument: &str) -> Result<(), Problem> {
    Ok(())
}

pub fn names(_state: &State, _argument: Argument) -> Vec<String> {
    Vec::new()
}
