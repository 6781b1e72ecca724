//! What is wrong: findings, lag and blockages.

mod blockage;
mod check;
mod lag;
mod watch;

use clap::Subcommand;

use super::context::Context;
use super::outcome::Outcome;
use watch::WatchFlags;

/// The commands that say what is wrong.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Report what is wrong with the cluster; exit with 1 if there are findings, or 3 if the check is incomplete
    Check(check::Arguments),
    /// Show how far behind a group is in time, the trend of its lag, and any findings about it
    Lag {
        group: String,
        #[command(flatten)]
        watching: WatchFlags,
    },
    /// Show the record that a group is stuck at, and how it differs from the records before it
    Blockage(blockage::Arguments),
    /// Show which groups have committed past a record
    Readers {
        topic: String,
        #[arg(value_parser = clap::value_parser!(i32).range(0..))]
        partition: i32,
        #[arg(value_parser = clap::value_parser!(i64).range(0..))]
        offset: i64,
    },
}

pub async fn run(context: Context<'_>, command: Command) -> Outcome {
    match command {
        Command::Check(arguments) => check::run(context, arguments).await,
        Command::Lag { group, watching } => lag::run(context, &group, watching).await,
        Command::Blockage(arguments) => blockage::run(context, arguments).await,
        Command::Readers { topic, partition, offset } => lag::readers(context, &topic, partition, offset).await,
    }
}
