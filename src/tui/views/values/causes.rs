//! Which topic `:causes` means when it is given none.

use crate::model::dead_letter::{DeadLetter, is_dead_letter_topic};
use crate::tui::prelude::*;

/// The dead letters in view, or else those of the topic in view, or else the cluster's only ones. With several to
/// choose from, it opens the prompt and gives `None`.
pub fn scope_at_hand(state: &mut State) -> Result<Option<Scope>, Problem> {
    let at_hand = topic_scope(state, "");
    let topics = at_hand.as_ref().map(|scope| scope.selection.topics.clone()).unwrap_or_default();
    let is_on_a_dead_letter = state.selected_record().is_some_and(|record| DeadLetter::read(&record.view()).is_some());
    let all: Vec<&str> = state.topic_names().filter(|name| is_dead_letter_topic(name)).collect();
    if is_on_a_dead_letter || all.is_empty() || topics.iter().any(|name| is_dead_letter_topic(name)) {
        return at_hand.map(Some);
    }
    let own =
        Vec::from_iter(all.iter().copied().filter(|name| topics.iter().any(|topic| name.contains(topic.as_str()))));
    let candidates = if own.is_empty() { all } else { own };
    if let [only] = candidates[..] {
        return Ok(Some(Scope::of_topic(only)));
    }
    let advice = format!("Which dead letters? Such as: {}", candidates[..candidates.len().min(8)].join(", "));
    state.open_palette(Some(Command::Causes));
    state.advise(advice);
    Ok(None)
}
