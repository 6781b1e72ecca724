//! History and saved searches.

mod commands;
mod saved;

use clap::Subcommand;

use super::console::Console;
use super::context::Context;
use super::outcome::Outcome;
use crate::config::CliOverrides;

/// The commands about history and saved searches.
#[derive(Subcommand)]
pub enum Command {
    /// Show what changed since a time: topics, configs, leaders, members, schemas and brokers
    Changed(commands::Changed),
    /// Show a topic's rate or a group's lag over time, or record them
    #[command(subcommand)]
    History(commands::Command),
    /// List, add, remove or run the saved searches
    Saved {
        #[command(subcommand)]
        command: Option<saved::Command>,
    },
}

pub async fn run(context: Context<'_>, command: Command) -> Outcome {
    match command {
        Command::Changed(arguments) => commands::changed(context, arguments).await,
        Command::History(command) => commands::run(context, command).await,
        Command::Saved { command: Some(saved::Command::Run(arguments)) } => saved::run(context, arguments).await,
        Command::Saved { .. } => unreachable!("it was done without a cluster"),
    }
}

/// `None` for a command that needs a cluster.
pub fn run_alone(command: &Command, overrides: &CliOverrides, console: &mut Console) -> Option<Outcome> {
    match command {
        Command::Saved { command: None } => Some(saved::manage(&saved::Manage::List, overrides, console)),
        Command::Saved { command: Some(saved::Command::Manage(it)) } => Some(saved::manage(it, overrides, console)),
        _ => None,
    }
}
