//! History, saved searches and hand-over.

mod chart;
mod feed;
mod hand_over;
mod searches;
mod window;

use crate::model::Problem;
use crate::tui::keys::Command;
use crate::tui::state::{State, no_cluster};

pub fn run(state: &mut State, command: Command, argument: &str) -> Result<(), Problem> {
    match command {
        _ if state.setup.site.is_vacant => return Err(no_cluster()),
        Command::Changed => feed::open(state, window::Window::parse(argument, &state.clock)?),
        Command::Chart => chart::open(state, argument)?,
        Command::HandOver => hand_over::copy(state),
        Command::SaveQuery => searches::save(state, argument)?,
        Command::ShowQueries => searches::open(state),
        Command::Resume => state.resume()?,
        _ => {}
    }
    Ok(())
}
