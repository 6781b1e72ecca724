//! The fields that the user has made columns of, which are remembered for each topic.

use super::arguments::{bad, field_list};
use super::{Scope, State, Tone, View};
use crate::config::user_state::columns::{self, ByTopic};
use crate::model::Problem;
use crate::query::FieldPath;
use crate::tui::content::field_path;

const MAX_COLUMNS: usize = 12;

fn store(engine: &crate::engine::Engine) -> columns::ColumnStore {
    columns::ColumnStore::new(&engine.settings().paths.data_dir, &engine.settings().cluster_name)
}

impl State {
    pub(super) fn load_columns(&mut self) {
        let answer = self.effects.compute_with(|engine| store(&engine).load());
        self.when_answered(answer, |state, loaded: Result<ByTopic, Problem>| match loaded {
            Ok(by_topic) => {
                for (topic, names) in by_topic {
                    let paths = names.iter().filter_map(|name| field_path(name)).take(MAX_COLUMNS).collect();
                    state.columns.entry(topic).or_insert(paths);
                }
            }
            Err(problem) => state.say(Tone::Warning, problem.to_string()),
        });
    }

    /// As the `columns` command takes them.
    pub fn column_list(&self) -> String {
        let paths = self.scope().and_then(|scope| self.columns.get(&scope.selection.topics.join(",")));
        paths.into_iter().flatten().map(ToString::to_string).collect::<Vec<_>>().join(",")
    }

    pub(super) fn set_columns(&mut self, list: &str) -> Result<(), Problem> {
        let mut paths = Vec::new();
        for name in field_list(list) {
            let unknown =
                || bad(format!("`{name}` is not a field of the value"), "Write a list like status,customer.id.");
            let path = field_path(name).ok_or_else(unknown)?;
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        self.keep_columns(paths)
    }

    pub(super) fn toggle_column(&mut self, field: Option<&str>) -> Result<(), Problem> {
        let no_field = || bad("This cannot be a column", "Choose a single value inside the record's value.");
        let (path, topics) = field.and_then(field_path).zip(self.scope().map(topics)).ok_or_else(no_field)?;
        let mut paths = self.columns.get(&topics).cloned().unwrap_or_default();
        let words = match paths.iter().position(|known| *known == path) {
            Some(place) => format!("{} is no longer a column", paths.remove(place)),
            None => {
                paths.push(path.clone());
                format!("{path} is a column of {topics} from now on")
            }
        };
        self.keep_columns(paths)?;
        self.say(Tone::Plain, words);
        Ok(())
    }

    fn keep_columns(&mut self, paths: Vec<FieldPath>) -> Result<(), Problem> {
        if paths.len() > MAX_COLUMNS {
            return Err(bad(format!("That is over {MAX_COLUMNS} columns"), "Take some away with :columns."));
        }
        let Some(topics) = self.scope().map(topics) else { return Ok(()) };
        self.columns.insert(topics.clone(), paths);
        self.unsaved_columns.insert(topics);
        Ok(())
    }

    pub(super) fn settle_columns(&mut self) {
        let of = |scope: &Scope| self.columns.get(&topics(scope)).map_or(&[][..], Vec::as_slice);
        let mut tails: Vec<_> = self.home.tail.iter_mut().collect();
        for view in &mut self.views {
            match view {
                View::Records(browser) if browser.columns.chosen() != of(&browser.scope) => {
                    browser.columns.choose(of(&browser.scope));
                    browser.redraw_rows();
                }
                View::Tail(live) => tails.push(live),
                _ => {}
            }
        }
        for live in tails.into_iter().filter(|live| live.columns.chosen() != of(&live.scope)) {
            live.columns.choose(of(&live.scope));
            live.redraw_rows();
        }
        self.save_columns();
    }

    /// One write at a time, so that the last choice is the one that stays.
    fn save_columns(&mut self) {
        if let Some(Err(problem)) = super::Answers::take(&mut self.saving_columns) {
            self.say(Tone::Warning, problem.to_string());
        }
        if self.saving_columns.is_none()
            && let Some(topics) = self.unsaved_columns.pop_first()
        {
            let names = self.columns[&topics].iter().map(ToString::to_string).collect();
            self.saving_columns = Some(self.effects.compute_with(move |engine| store(&engine).set(&topics, names)));
        }
    }
}

/// A list of several topics has columns of its own.
fn topics(scope: &Scope) -> String {
    scope.selection.topics.join(",")
}
