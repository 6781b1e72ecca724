//! `saved`: searches by name.

use clap::{Args, FromArgMatches, Subcommand};
use serde_json::json;

use crate::cli::console::Console;
use crate::cli::context::Context;
use crate::cli::flags::positive;
use crate::cli::outcome::{Outcome, Status};
use crate::cli::records;
use crate::config::CliOverrides;
use crate::config::user_state::searches::{SavedSearch, SavedSearchStore};
use crate::model::text::topic_list;
use crate::model::{ErrorCode, Problem, time};
use crate::query::Query;

/// The subcommands of `saved`.
#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Manage(Manage),
    /// Run a saved search
    Run(Run),
}

/// The subcommands of `saved` that need no cluster.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Manage {
    /// List the saved searches
    List,
    /// Save a search
    Add {
        name: String,
        /// Topic names or globs, separated by commas
        topics: String,
        query: String,
        /// Replace the search that has this name
        #[arg(long)]
        replace: bool,
    },
    /// Delete a saved search
    Remove { name: String },
}

#[derive(Args)]
pub struct Run {
    name: String,
    /// Search these topics in place of the saved ones
    topics: Option<String>,
    /// From this time on, such as -15m, 14:13, yesterday, 2024-05-01T12:30Z or an epoch time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    since: Option<String>,
    /// Before this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    until: Option<String>,
    /// At most this many records, across all topics
    #[arg(short = 'n', long, value_name = "N", value_parser = positive())]
    limit: Option<usize>,
    /// Continue from the `next` or `prev` cursor in an earlier summary
    #[arg(long)]
    cursor: Option<String>,
    /// Oldest first
    #[arg(long)]
    oldest: bool,
    /// Print only how many records match
    #[arg(long)]
    count: bool,
}

/// Prints the searches that were listed, added or removed.
pub fn manage(command: &Manage, overrides: &CliOverrides, console: &mut Console) -> Outcome {
    let store = SavedSearchStore::new(&overrides.ui_and_paths()?.1.data_dir);
    let rows: Vec<(String, SavedSearch)> = match command {
        Manage::List => store.all()?.into_iter().collect(),
        Manage::Remove { name } => vec![(name.clone(), store.remove(name)?)],
        Manage::Add { name, topics, query, replace } => {
            Query::parse(query, time::now_ms()).map_err(Problem::from)?;
            let search = SavedSearch { topics: topic_list(topics), query: query.trim().to_owned() };
            if search.topics.is_empty() {
                return Err(
                    Problem::new(ErrorCode::Usage, "no topic is named", "Give names or globs, with commas.").into()
                );
            }
            if !replace && store.all()?.get(name.trim()).is_some_and(|old| *old != search) {
                let cause = format!("another search is saved as `{name}`");
                return Err(Problem::new(ErrorCode::Exists, cause, "Choose another name, or add --replace.").into());
            }
            store.set(name, search.clone())?;
            vec![(name.clone(), search)]
        }
    };
    console.list(
        &rows,
        |(name, search)| json!({"name": name, "topics": search.topics, "query": search.query}),
        &["NAME", "TOPICS", "QUERY"],
        |(name, search)| vec![name.clone(), search.topics.join(","), search.query.clone()],
    )?;
    console.if_none(&rows, "no search is saved; `klane saved add NAME TOPICS QUERY` saves one");
    Ok(Status::Done)
}

/// It goes through `search`'s own arguments, so that the two can never differ.
pub async fn run(context: Context<'_>, arguments: Run) -> Outcome {
    let Run { name, topics, since, until, limit, cursor, oldest, count } = arguments;
    let search = SavedSearchStore::new(&context.engine.settings().paths.data_dir).get(&name)?;
    let valued =
        [("since", since), ("until", until), ("limit", limit.map(|limit| limit.to_string())), ("cursor", cursor)];
    let words = (valued.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))))
        .chain(
            [("--oldest", oldest), ("--count", count)].into_iter().filter(|flag| flag.1).map(|flag| flag.0.to_owned()),
        )
        .chain(["--".to_owned(), topics.unwrap_or_else(|| search.topics.join(",")), search.query]);
    let parser = records::Search::augment_args(clap::Command::new("search").no_binary_name(true));
    let parsed = parser.try_get_matches_from(words).and_then(|matches| records::Search::from_arg_matches(&matches));
    let unusable = |error: clap::Error| {
        Problem::new(ErrorCode::Usage, format!("the search `{name}` cannot be run: {}", error.kind()), "Save it again.")
    };
    records::search(context, parsed.map_err(unusable)?).await
}
