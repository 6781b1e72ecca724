//! Which function each of them is.

use super::actions::{copy_path, copy_selected_value, copy_side, find_value, open_pager, save_value, toggle_mark};
use super::columns;
use super::original::open_original;
use crate::tui::prelude::*;
use crate::tui::views::inspector;

/// Returns whether the command is one of these, and a record's view is on top.
pub fn run(state: &mut State, command: Command, argument: &str) -> Result<bool, Problem> {
    match command {
        _ if !state.is_on_a_record() => return Ok(false),
        Command::Columns if state.scope().is_some() => columns::set(state, argument)?,
        Command::Unmark => {
            state.marks.clear();
            state.say("No record is marked");
        }
        Command::NextMatch | Command::PreviousMatch => {
            state.say(format!("There is no search yet: {} starts one", state.shortcut(Command::Find)))
        }
        Command::Describe if let Some(name) = state.selected_topic() => state.open(ViewRequest::Topic(name)),
        _ if state.selected_hit().is_none() => return Ok(false),
        Command::FindValue | Command::Narrow | Command::Exclude => find_value(state, command),
        Command::Column => columns::toggle(state).unwrap_or_else(|problem| state.say(problem.to_string())),
        Command::Copy if inspector::on_top(state).is_some() => copy_selected_value(state),
        Command::Copy => copy_side(state, Side::Value),
        Command::CopyKey => copy_side(state, Side::Key),
        Command::CopyPath => copy_path(state),
        Command::Pager => open_pager(state),
        Command::Save => save_value(state, argument)?,
        Command::Mark => toggle_mark(state),
        Command::Original => open_original(state)?,
        _ => return Ok(false),
    }
    Ok(true)
}
