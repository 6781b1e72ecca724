//! The fields that the user has made columns of, which are remembered for each topic.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::user_state::columns::{self, ColumnsByTopic};
use crate::engine::Engine;
use crate::model::Problem;
use crate::tui::content::ColumnField;
use crate::tui::state::{Effects, Scope};
use crate::tui::task::{Task, TaskContext, TaskReceiver, blocking};

pub const MAX_COLUMNS: usize = 12;

/// The user's columns, by the topics of a list: a list of several topics has columns of its own.
pub struct SavedColumns {
    by_topics: BTreeMap<String, Vec<ColumnField>>,
    unsaved: BTreeSet<String>,
    loading: Option<TaskReceiver<Result<ColumnsByTopic, Problem>>>,
    saving: Option<TaskReceiver<Result<(), Problem>>>,
}

impl SavedColumns {
    pub fn load(effects: &mut Effects) -> Self {
        let loading = Some(effects.start(LoadColumns));
        Self { by_topics: BTreeMap::new(), unsaved: BTreeSet::new(), loading, saving: None }
    }

    pub fn of(&self, scope: &Scope) -> &[ColumnField] {
        self.by_topics.get(&scope.selection.topics.join(",")).map_or(&[], Vec::as_slice)
    }

    /// As the `columns` command takes them.
    pub fn written(&self, scope: &Scope) -> String {
        self.of(scope).iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
    }

    pub fn set(&mut self, scope: &Scope, paths: Vec<ColumnField>) {
        let topics = scope.selection.topics.join(",");
        self.by_topics.insert(topics.clone(), paths);
        self.unsaved.insert(topics);
    }

    /// Columns that came with a colleague's command last for this run, and do not replace the user's own.
    pub fn leave_unsaved(&mut self) {
        self.unsaved.clear();
    }

    /// Writes one change at a time, so that the last choice is the one that stays. Returns what went wrong.
    pub fn settle(&mut self, effects: &mut Effects) -> Option<Problem> {
        let mut failure = TaskReceiver::take(&mut self.saving).and_then(Result::err);
        match TaskReceiver::take(&mut self.loading) {
            Some(Ok(by_topics)) => {
                for (topics, names) in by_topics {
                    let paths = names.iter().filter_map(|name| ColumnField::parse(name)).take(MAX_COLUMNS).collect();
                    self.by_topics.entry(topics).or_insert(paths);
                }
            }
            Some(Err(problem)) => failure = Some(problem),
            None => {}
        }
        if self.saving.is_none()
            && let Some(topics) = self.unsaved.pop_first()
        {
            let names = self.by_topics[&topics].iter().map(ToString::to_string).collect();
            self.saving = Some(effects.start(SaveColumns { topics, names }));
        }
        failure
    }
}

fn store(engine: &Engine) -> columns::ColumnStore {
    columns::ColumnStore::new(&engine.settings().paths.data_dir, &engine.settings().cluster_name)
}

struct LoadColumns;

impl Task for LoadColumns {
    type Output = Result<ColumnsByTopic, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let store = store(&cx.engine()?);
        blocking(move || store.load()).await
    }
}

struct SaveColumns {
    topics: String,
    names: Vec<String>,
}

impl Task for SaveColumns {
    type Output = Result<(), Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let store = store(&cx.engine()?);
        blocking(move || store.set(&self.topics, self.names)).await
    }
}
