//! History, saved searches and hand-over.

use clap::Subcommand;

use super::{Context, Outcome};

#[derive(Subcommand)]
pub enum Command {}

pub async fn run(_: Context<'_>, command: Command) -> Outcome {
    match command {}
}
