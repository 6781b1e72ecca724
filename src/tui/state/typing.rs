//! What the index offers while a query is typed: results with each key, and completions.

use super::palette::Completion;
use super::{Answers, Prompt, Purpose, Scope, State, View};
use crate::engine::index;
use crate::model::text;
use crate::query::Query;
use crate::records::Start;

/// The index's answer on a line.
#[derive(Default)]
pub struct Offer {
    /// It can search with little or nothing to scan.
    pub is_quick: bool,
    pub completions: Vec<index::Completion>,
}

#[derive(Default)]
pub struct Typing {
    /// The line that was last asked about. An answer on an older one is dropped with its question.
    asked: String,
    offer: Option<Answers<Offer>>,
    /// The topmost view is the results of what has been typed, and goes if the prompt is cancelled.
    is_on_trial: bool,
}

impl State {
    pub(super) fn settle_typing(&mut self) {
        let Some(mut prompt) = self.prompt.take_if(|prompt| matches!(prompt.purpose, Purpose::Query)) else { return };
        let line = prompt.input.value().to_owned();
        let is_indexed = self.scope().and_then(|scope| self.index_of(scope)).is_some_and(|status| status.usable);
        let searched = |state: &Self| {
            let query = Query::parse(&line, state.clock.now.epoch_millis).ok();
            state.scope().map(|scope| scope.with_query(&line, query))
        };
        if line != prompt.typing.asked {
            let typed = line.clone();
            let scope = searched(self).filter(|_| is_indexed);
            prompt.typing.offer = scope.map(|scope| {
                self.effects.compute_with(move |engine| Offer {
                    is_quick: scope.is_search() && (scope.is_offline() || engine.answers_from_index(&scope.selection)),
                    completions: engine.complete_query(&scope.title(), &typed),
                })
            });
            line.clone_into(&mut prompt.typing.asked);
        }
        if let Some(offer) = Answers::take(&mut prompt.typing.offer) {
            if prompt.chosen.is_none() {
                prompt.completions = offer.completions.iter().filter_map(|it| completion(&line, it)).collect();
            }
            // Until it has a value, a comparison counts as text, and its lack of matches would only flicker.
            let is_unfinished = line.trim_end().ends_with(['=', '<', '>', '~', '!']);
            match searched(self).filter(|_| offer.is_quick && !is_unfinished) {
                Some(scope) => self.try_search(&mut prompt, scope),
                None if line.trim().is_empty() => self.end_trial(&mut prompt),
                None => {}
            }
        }
        self.prompt = Some(prompt);
    }

    fn try_search(&mut self, prompt: &mut Prompt, scope: Scope) {
        let Some(order) = self.browser().map(|browser| browser.order) else { return };
        if std::mem::replace(&mut prompt.typing.is_on_trial, true) {
            self.rescope(scope);
        } else {
            self.browse(scope, order, Start::Edge);
        }
    }

    pub(super) fn end_trial(&mut self, prompt: &mut Prompt) {
        if std::mem::take(&mut prompt.typing.is_on_trial) {
            self.views.pop();
        }
    }

    /// Returns whether the results on trial are those of the line, and so stay, in the place of any earlier search.
    pub(super) fn keep_trial(&mut self, prompt: &mut Prompt) -> bool {
        let is_current = self.scope().is_some_and(|scope| scope.query_text == prompt.input.value().trim());
        if !(prompt.typing.is_on_trial && is_current) {
            self.end_trial(prompt);
            return false;
        }
        let trial = self.views.pop();
        self.views.pop_if(|view| matches!(view, View::Records(browser) if browser.scope.is_search()));
        self.views.extend(trial);
        true
    }
}

fn completion(line: &str, found: &index::Completion) -> Option<Completion> {
    let whole = Some(format!("{}{}", line.get(..found.from)?, found.text)).filter(|whole| whole != line)?;
    let note = found.count.map(text::count).unwrap_or_default();
    Some(Completion { line: whole, label: found.text.clone(), note: note.into(), key: None })
}
