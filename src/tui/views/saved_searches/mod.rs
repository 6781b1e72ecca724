//! Saving a search under a name, and the list of those saved.

use crate::config::user_state::searches::{SavedSearch, SavedSearchStore};
use crate::engine::Engine;
use crate::tui::prelude::*;

type SavedSearches = Result<BTreeMap<String, SavedSearch>, Problem>;

fn store(engine: &Engine) -> SavedSearchStore {
    SavedSearchStore::new(&engine.settings().paths.data_dir)
}

pub fn save(state: &mut State, name: &str) -> Result<(), Problem> {
    let scope = state.scope().filter(|scope| scope.is_search()).ok_or_else(|| {
        let next_step = format!("Search first, with {}.", state.shortcut(Command::Find));
        bad_command("There is no search to save", next_step)
    })?;
    let search = SavedSearch { topics: scope.selection.topics.clone(), query: scope.query_text.clone() };
    let name = name.to_owned();
    state.run_task(SaveSearch(name.clone(), search), move |state, outcome| match outcome {
        Ok(None) => state.say(format!("Saved as {name}; {} lists it", state.shortcut(Command::ShowQueries))),
        // A warning stays among the notices, so the old search is not lost.
        Ok(Some(old)) => state.warn(format!("Saved as {name}, in place of: {} {}", old.topics.join(","), old.query)),
        Err(problem) => state.report(&problem),
    });
    Ok(())
}

pub fn open(state: &mut State) {
    let answer = Some(state.effects.start(ListSearches { delete: None }));
    state.push(SavedSearchesView { list: List::default(), answer, problem: None, to_delete: None });
}

fn run_search(state: &mut State, SavedSearch { topics, query }: SavedSearch) -> Result<(), Problem> {
    let scope = Scope::of(topics).with_query(&query, Some(Query::parse(&query, state.clock.here())?));
    state.open_records(scope);
    Ok(())
}

struct Row {
    name: String,
    search: SavedSearch,
}

impl ListItem for Row {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("NAME", |a, b| a.name.cmp(&b.name)),
        Sort::ascending("TOPICS", |a, b| a.search.topics.cmp(&b.search.topics)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {} {}", self.name, self.search.topics.join(" "), self.search.query).into()
    }
}

struct SavedSearchesView {
    list: List<Row>,
    answer: Option<TaskReceiver<SavedSearches>>,
    problem: Option<Problem>,
    /// The one that the last key asked to delete.
    to_delete: Option<String>,
}

impl View for SavedSearchesView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["queries".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "run", Find => "filter", Copy => "copy", Delete => "delete"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        let to_delete = self.to_delete.take();
        let Some((name, search)) = self.list.selected().map(|row| (row.name.clone(), row.search.clone())) else {
            return false;
        };
        match invocation.command {
            Command::Open => cx.then_try(|state| run_search(state, search)),
            Command::Copy => cx.then(|state| state.copy("the query", search.query)),
            Command::Delete if to_delete.as_ref() == Some(&name) => {
                self.answer = Some(cx.effects.start(ListSearches { delete: Some(name) }));
            }
            Command::Delete => {
                cx.say(format!("Do it again to delete {name}"));
                self.to_delete = Some(name);
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, _: &mut ViewContext) {
        let Some(all) = TaskReceiver::take(&mut self.answer) else { return };
        self.problem = all.as_ref().err().cloned();
        self.list.replace(all.into_iter().flatten().map(|(name, search)| Row { name, search }).collect());
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) {
        let when_empty = match (&self.problem, &self.answer) {
            (Some(problem), _) => figures::problem(canvas, problem),
            (_, Some(_)) => Vec::new(),
            _ => canvas.advise("No search is saved", "After a search, :save-query NAME keeps it."),
        };
        let panel = canvas.titled("Saved searches", true);
        self.list.draw(canvas, area, panel, when_empty, |canvas, row| {
            vec![
                Column::text("NAME", 12, 40).of(canvas.title(&row.name)),
                Column::text("TOPICS", 12, 40).of(canvas.muted(row.search.topics.join(","))),
                Column::text("QUERY", 20, 400).of(canvas.plain(&row.search.query)),
            ]
        });
    }
}

struct SaveSearch(String, SavedSearch);

impl Task for SaveSearch {
    type Output = Result<Option<SavedSearch>, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let store = store(&cx.engine()?);
        blocking(move || store.set(&self.0, self.1)).await
    }
}

struct ListSearches {
    /// The one to delete first.
    delete: Option<String>,
}

impl Task for ListSearches {
    type Output = SavedSearches;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let store = store(&cx.engine()?);
        blocking(move || self.delete.map(|name| store.remove(&name)).transpose().and_then(|_| store.all())).await
    }
}
