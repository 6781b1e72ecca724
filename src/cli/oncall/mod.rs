//! What is wrong: findings, lag and blockages.

use clap::Subcommand;

use super::{Context, Outcome};

#[derive(Subcommand)]
pub enum Command {}

pub async fn run(_: Context<'_>, command: Command) -> Outcome {
    match command {}
}
