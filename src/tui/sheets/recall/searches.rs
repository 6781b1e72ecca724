//! Saving a search under a name, and the list of those saved.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ratatui::layout::{Position, Rect};

use crate::config::user_state::searches::{SavedSearch, SavedSearchStore};
use crate::engine::Engine;
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::query::Query;
use crate::records::{Order, Start};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{Answers, AnyList, Desk, Item, List, Scope, Sheet, Sort, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel};

type All = Result<BTreeMap<String, SavedSearch>, Problem>;

fn store(engine: &Engine) -> SavedSearchStore {
    SavedSearchStore::new(&engine.settings().paths.data_dir)
}

pub fn save(state: &mut State, name: &str) -> Result<(), Problem> {
    let scope = state.scope().filter(|scope| scope.is_search()).ok_or_else(|| {
        let next_step = format!("Search first, with {}.", state.way_to(Command::Find));
        Problem::new(ErrorCode::BadCommand, "There is no search to save", next_step)
    })?;
    let search = SavedSearch { topics: scope.selection.topics.clone(), query: scope.query_text.clone() };
    let (name, stored_name) = (name.to_owned(), name.to_owned());
    let answer = state.effects.compute_with(move |engine| store(&engine).set(&stored_name, search));
    state.when_answered(answer, move |state, outcome: Result<Option<SavedSearch>, Problem>| match outcome {
        Ok(None) => state.say(Tone::Plain, format!("Saved as {name}; {} lists it", state.way_to(Command::ShowQueries))),
        // A warning stays among the notices, so the old search is not lost.
        Ok(Some(old)) => {
            state.say(Tone::Warning, format!("Saved as {name}, in place of: {} {}", old.topics.join(","), old.query));
        }
        Err(problem) => state.say(Tone::Error, problem.to_string()),
    });
    Ok(())
}

pub fn open(state: &mut State) {
    let answer = Some(state.effects.compute_with(|engine| store(&engine).all()));
    state.open_sheet(Searches { list: List::default(), answer, problem: None, doomed: None });
}

fn run_search(state: &mut State, SavedSearch { topics, query }: SavedSearch) -> Result<(), Problem> {
    let scope = Scope::of(topics).with_query(&query, Some(Query::parse(&query, state.clock.now.epoch_millis)?));
    state.browse(scope, Order::Newest, Start::Edge);
    Ok(())
}

struct Row {
    name: String,
    search: SavedSearch,
}

impl Item for Row {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "NAME", descending: false, compare: |a, b| a.name.cmp(&b.name) },
        Sort { column: "TOPICS", descending: false, compare: |a, b| a.search.topics.cmp(&b.search.topics) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {} {}", self.name, self.search.topics.join(" "), self.search.query).into()
    }
}

struct Searches {
    list: List<Row>,
    answer: Option<Answers<All>>,
    problem: Option<Problem>,
    /// The one that the last key asked to delete.
    doomed: Option<String>,
}

impl Sheet for Searches {
    fn crumb(&self) -> String {
        "queries".into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![(Command::Open, "run"), (Command::Find, "filter"), (Command::Copy, "copy"), (Command::Delete, "delete")]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        let doomed = self.doomed.take();
        let Some((name, search)) = self.list.selected().map(|row| (row.name.clone(), row.search.clone())) else {
            return false;
        };
        match invocation.command {
            Command::Open => desk.then(|state| {
                run_search(state, search).unwrap_or_else(|problem| state.say(Tone::Error, problem.to_string()));
            }),
            Command::Copy => desk.then(|state| state.copy("the query", search.query)),
            Command::Delete if doomed.as_ref() == Some(&name) => {
                let remove = move |engine| store(&engine).remove(&name).and_then(|_| store(&engine).all());
                self.answer = Some(desk.effects.compute_with(remove));
            }
            Command::Delete => {
                desk.say(Tone::Plain, format!("Do it again to delete {name}"));
                self.doomed = Some(name);
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, _: &mut Desk) {
        let Some(all) = Answers::take(&mut self.answer) else { return };
        self.problem = all.as_ref().err().cloned();
        self.list.replace(all.into_iter().flatten().map(|(name, search)| Row { name, search }).collect());
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let when_empty = match (&self.problem, &self.answer) {
            (Some(problem), _) => figures::problem(canvas, problem),
            (_, Some(_)) => Vec::new(),
            _ => vec![
                ("No search is saved".into(), canvas.theme.text),
                ("After a search, :save-query NAME keeps it.".into(), canvas.theme.muted),
            ],
        };
        let panel = Panel { focused: true, title: canvas.title("Saved searches"), ..Panel::default() };
        let columns =
            vec![Column::text("NAME", 12, 40), Column::text("TOPICS", 12, 40), Column::text("QUERY", 20, 400)];
        ListPane { list: &self.list, panel, columns, when_empty }.draw(canvas, area, |canvas, row| {
            vec![canvas.title(&row.name), canvas.muted(row.search.topics.join(",")), canvas.plain(&row.search.query)]
        });
        None
    }
}
