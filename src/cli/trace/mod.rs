//! Traces, key histories, counts and dead letters.

pub mod counts;
mod explain;
mod keys;
mod original;
mod reconcile;
mod shape;
mod timeline;

use clap::Subcommand;

use super::context::Context;
use super::outcome::Outcome;

/// The commands that follow or sum up records.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the records that contain an id, across topics, oldest first and with the delays between them
    Trace(timeline::Arguments),
    /// Print each version of a key, with the fields that changed
    KeyHistory(keys::KeyHistoryArguments),
    /// Print the latest value of each key
    Latest(keys::LatestArguments),
    /// List the records of one topic that never arrived in another, and say how long the rest took
    Reconcile(Box<reconcile::Arguments>),
    /// Count records and sum their fields, in total or grouped by the values of some fields
    Count(counts::Count),
    /// Count records over time
    Histogram(counts::HistogramArguments),
    /// Rank what is different about some records: a query's matches, a span of time or a partition
    Explain(explain::Arguments),
    /// List the records' fields and their types, or when fields were added, removed or retyped
    Shape(shape::Arguments),
    /// Group dead letters by their root cause
    Causes(counts::Causes),
    /// Print the original record that a dead letter came from
    Original(original::Arguments),
}

pub async fn run(context: Context<'_>, command: Command) -> Outcome {
    match command {
        Command::Trace(arguments) => timeline::run(context, arguments).await,
        Command::KeyHistory(arguments) => keys::history(context, arguments).await,
        Command::Latest(arguments) => keys::latest(context, arguments).await,
        Command::Reconcile(arguments) => reconcile::run(context, *arguments).await,
        Command::Count(arguments) => counts::count(context, arguments).await,
        Command::Histogram(arguments) => counts::over_time(context, arguments).await,
        Command::Explain(arguments) => explain::run(context, arguments).await,
        Command::Shape(arguments) => shape::run(context, arguments).await,
        Command::Causes(arguments) => counts::causes(context, arguments).await,
        Command::Original(arguments) => original::run(context, arguments).await,
    }
}
