//! The commands that change a cluster.

use clap::Subcommand;

use super::{Context, Outcome};

/// Flattened into the top-level commands.
#[derive(Subcommand)]
pub enum Command {}

pub async fn run(_: Context<'_>, command: Command) -> Outcome {
    match command {}
}
