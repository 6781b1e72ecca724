//! How records are decoded: the flags, and the commands about formats and schemas.

mod formats;
mod subjects;

use clap::Subcommand;

use super::context::Context;
use super::outcome::Outcome;

/// Flattened into the top-level commands.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the registry's subjects
    Subjects,
    /// Show a subject's versions and schema, or how two versions differ
    Subject(subjects::SubjectArguments),
    /// Try every format on a topic's newest record, or remember formats for the topic
    Formats(Box<formats::FormatsArguments>),
}

pub async fn run(context: Context<'_>, command: Command) -> Outcome {
    match command {
        Command::Subjects => subjects::list(context).await,
        Command::Subject(arguments) => subjects::show(context, arguments).await,
        Command::Formats(arguments) => formats::run(context, *arguments).await,
    }
}
