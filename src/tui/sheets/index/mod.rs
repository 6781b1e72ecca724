//! The local indexes: the list of them, the plan for one, and its policy.

mod list;
mod plan;
mod policy;

use crate::engine::index::Reclaimed;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::model::text;
use crate::tui::keys::Command;
use crate::tui::state::{State, Tone, View};

pub fn run(state: &mut State, command: Command) -> Result<(), Problem> {
    match command {
        Command::ShowIndexes => list::open(state, topic_at_hand(state)),
        Command::IndexTopic => {
            let none = || Problem::new(ErrorCode::BadCommand, "An index belongs to one topic", "Select one on Home.");
            let topic = topic_at_hand(state).ok_or_else(none)?;
            match state.indexes.topics.get(topic.as_str()).filter(|status| status.usable) {
                None => plan::open(state, topic),
                Some(status) => {
                    if status.sync.is_none() {
                        state.sync_index(topic.clone(), None, true);
                    }
                    list::open(state, Some(topic));
                }
            }
        }
        Command::CollectGarbage => state.chore(
            |engine| async move { engine.collect_index_garbage().await },
            |state, outcome| report(state, "Tidied the indexes".into(), outcome),
        ),
        _ => {}
    }
    Ok(())
}

fn topic_at_hand(state: &State) -> Option<String> {
    match state.base() {
        None => state.home.topics.selected().map(|topic| topic.name.to_string()),
        Some(View::Topic(details)) => Some(details.name.clone()),
        Some(_) => state.scope()?.topic().map(str::to_owned).or_else(|| Some(state.selected_hit()?.topic.to_string())),
    }
}

fn report(state: &mut State, done: String, outcome: Result<Reclaimed, Problem>) {
    match outcome {
        Err(problem) => state.say(Tone::Error, problem.to_string()),
        Ok(Reclaimed { bytes, warnings }) => {
            state.say(Tone::Plain, if bytes > 0 { format!("{done}, which freed {}", text::size(bytes)) } else { done });
            warnings.into_iter().for_each(|warning| state.say(Tone::Warning, warning.message));
        }
    }
}
