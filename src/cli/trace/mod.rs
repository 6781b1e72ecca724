//! Traces, key histories, counts and dead letters.

use clap::Subcommand;

use super::{Context, Outcome};

#[derive(Subcommand)]
pub enum Command {}

pub async fn run(_: Context<'_>, command: Command) -> Outcome {
    match command {}
}
