//! The views that stand alone, each with its state and its drawing, and the commands that open them.

pub mod changes;
mod cluster;
mod diff;
mod export;
mod formats;
mod index;
mod lines;
pub mod oncall;
mod path;
pub mod recall;
pub mod subject;
mod subjects;
pub mod trace;

use super::keys::{Argument, Command, Section};
use super::state::State;
use crate::model::Problem;

/// `None` if the command is not one of theirs.
pub fn run(state: &mut State, command: Command, argument: &str) -> Option<Result<(), Problem>> {
    match command.spec().section {
        Section::Cluster => Some(cluster::run(state, command, argument)),
        Section::OnCall => Some(oncall::run(state, command)),
        Section::Tracing => Some(trace::run(state, command, argument)),
        Section::Recall => Some(recall::run(state, command, argument)),
        Section::Changes => Some(changes::run(state, command)),
        Section::Index if command != Command::Offline => Some(index::run(state, command)),
        _ => Some(match command {
            Command::Path => path::open(state, argument),
            Command::Diff if state.scope().is_some() => diff::of_records(state),
            Command::Export => export::open(state),
            Command::Formats => formats::open(state),
            Command::Format => formats::set_by_name(state, argument),
            Command::Schema => subject::open_for_record(state),
            Command::Subject => subject::open_by_name(state, argument),
            Command::ShowSubjects => {
                state.open_sheet(subjects::Subjects::default());
                Ok(())
            }
            _ => return None,
        }),
    }
}

/// What the argument can be completed to.
pub fn names(state: &State, argument: Argument) -> Vec<String> {
    match argument {
        Argument::Format => formats::names(),
        Argument::Subject => subject::names(state).map(str::to_owned).collect(),
        _ => cluster::names(state, argument),
    }
}
