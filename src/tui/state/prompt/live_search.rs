//! What the index offers while a query is typed: results with each key, and completions.

use super::line::{Completion, Prompt, Purpose, Suggestions};
use crate::engine::index;
use crate::model::text;
use crate::query::Query;
use crate::records::ReadStart;
use crate::tui::state::{Scope, State};
use crate::tui::task::{Task, TaskContext, TaskReceiver, blocking};

impl State {
    pub fn settle_typing(&mut self) {
        let Some(mut prompt) = self.prompt.take_if(|prompt| matches!(prompt.purpose, Purpose::Query)) else { return };
        let line = prompt.input.value().to_owned();
        let is_indexed = self.scope().and_then(|scope| self.index_of(scope)).is_some_and(|status| status.usable);
        let searched = |state: &Self| {
            let query = Query::parse(&line, state.clock.here()).ok();
            state.scope().map(|scope| scope.with_query(&line, query))
        };
        if line != prompt.typing.asked {
            let scope = searched(self).filter(|_| is_indexed);
            prompt.typing.suggestions = scope.map(|scope| self.effects.start(Suggest { scope, typed: line.clone() }));
            line.clone_into(&mut prompt.typing.asked);
        }
        if let Some(suggestions) = TaskReceiver::take(&mut prompt.typing.suggestions) {
            if prompt.chosen.is_none() {
                prompt.completions =
                    suggestions.completions.iter().filter_map(|found| completion(&line, found)).collect();
            }
            // Until it has a value, a comparison counts as text, and its lack of matches would only flicker.
            let is_unfinished = line.trim_end().ends_with(['=', '<', '>', '~', '!']);
            match searched(self).filter(|_| suggestions.is_quick && !is_unfinished) {
                Some(scope) => self.try_search(&mut prompt, scope),
                None if line.trim().is_empty() => self.end_trial(&mut prompt),
                None => {}
            }
        }
        self.prompt = Some(prompt);
    }

    fn try_search(&mut self, prompt: &mut Prompt, scope: Scope) {
        let Some(order) = self.order() else { return };
        if std::mem::replace(&mut prompt.typing.is_on_trial, true) {
            self.rescope(scope);
        } else {
            self.open_records_at(scope, order, ReadStart::Edge);
        }
    }

    pub(super) fn end_trial(&mut self, prompt: &mut Prompt) {
        if std::mem::take(&mut prompt.typing.is_on_trial) {
            self.close_top();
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
        if self.order().is_some() && self.top().record_list().is_some_and(|list| list.scope().is_search()) {
            self.close_top();
        }
        self.views.extend(trial);
        true
    }
}

fn completion(line: &str, found: &index::Completion) -> Option<Completion> {
    let whole = Some(format!("{}{}", line.get(..found.from)?, found.text)).filter(|whole| whole != line)?;
    let note = found.count.map(text::count).unwrap_or_default();
    Some(Completion { line: whole, label: found.text.clone(), note: note.into(), key: None })
}

struct Suggest {
    scope: Scope,
    typed: String,
}

impl Task for Suggest {
    type Output = Suggestions;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        let Self { scope, typed } = self;
        let suggest = move || Suggestions {
            is_quick: scope.is_search() && (scope.is_offline() || engine.answers_from_index(&scope.selection)),
            completions: engine.complete_query(&scope.title(), &typed),
        };
        blocking(suggest).await
    }
}
