//! A produce request's way, stage by stage.

use crate::model::Problem;
use crate::tui::state::State;

/// With no name, for the topic in view.
pub fn open(state: &mut State, topic: &str) -> Result<(), Problem> {
    state.show_topic(topic.to_owned());
    Ok(())
}
