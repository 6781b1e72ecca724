//! The views that stand alone, each with its state and its drawing, and the commands that open them.

mod cluster;
mod path;

use super::keys::{Argument, Command, Section};
use super::state::State;
use crate::model::Problem;

/// `None` if the command is not one of theirs.
pub fn run(state: &mut State, command: Command, argument: &str) -> Option<Result<(), Problem>> {
    match command.spec().section {
        Section::Cluster => Some(cluster::run(state, command, argument)),
        _ if command == Command::Path => Some(path::open(state, argument)),
        _ => None,
    }
}

/// What the argument can be completed to.
pub fn names(state: &State, argument: Argument) -> Vec<String> {
    cluster::names(state, argument)
}
