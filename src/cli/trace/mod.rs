//! Traces, key histories, counts and dead letters.

pub mod counts;
mod keys;
mod original;
mod timeline;

use std::sync::Arc;

use clap::Subcommand;

use super::records::{check_formats, drive};
use super::{Context, Outcome, Stop};
use crate::engine::json::trace::{json_or_null, record_line};
use crate::model::ErrorCode;
use crate::model::{Problem, Record, time};
use crate::records::{ReadJob, ReadSummary, Selection};

/// What a value takes of a table's line when there is no terminal to measure.
const CELL_WIDTH: usize = 100;

#[derive(Subcommand)]
pub enum Command {
    /// Follow an id through the topics: its records oldest first, with the delays between them
    Trace(timeline::Arguments),
    /// Print each version of a key, with the fields that changed
    KeyHistory(keys::KeyHistoryArguments),
    /// Print the latest value of each key
    Latest(keys::LatestArguments),
    /// Count records, in all or by the values of some fields
    Count(counts::Count),
    /// Count records over time
    Histogram(counts::HistogramArguments),
    /// Group dead letters by their root cause
    Causes(counts::Causes),
    /// Print the record that a dead letter was
    Original(original::Arguments),
}

pub async fn run(context: Context<'_>, command: Command) -> Outcome {
    match command {
        Command::Trace(arguments) => timeline::run(context, arguments).await,
        Command::KeyHistory(arguments) => keys::history(context, arguments).await,
        Command::Latest(arguments) => keys::latest(context, arguments).await,
        Command::Count(arguments) => counts::count(context, arguments).await,
        Command::Histogram(arguments) => counts::over_time(context, arguments).await,
        Command::Causes(arguments) => counts::causes(context, arguments).await,
        Command::Original(arguments) => original::run(context, arguments).await,
    }
}

async fn collect(context: &mut Context<'_>, job: ReadJob) -> Result<(Vec<Arc<Record>>, ReadSummary), Stop> {
    let mut all = Vec::new();
    let keep = |_: &mut Context, records: &[Arc<Record>]| {
        all.extend_from_slice(records);
        Ok(())
    };
    let summary = drive(context, job, keep).await?;
    Ok((all, summary))
}

async fn check_one_topic(context: &Context<'_>, selection: &Selection) -> Result<(), Problem> {
    if !selection.is_one_topic() {
        return Err(Problem::new(
            ErrorCode::Usage,
            "a key belongs to one topic",
            "Give its name, not a list or a glob.",
        ));
    }
    check_formats(context, selection).await
}

fn moment(millis: Option<i64>) -> String {
    millis.map(time::format_rfc3339).unwrap_or_default()
}
