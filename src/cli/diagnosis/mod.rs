//! What is wrong: findings, lag and blockages.

mod blockage;
mod check;
mod lag;

use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use super::console::Console;
use super::{Context, Outcome};
use crate::diagnosis::answers::AnswerResult;
use crate::diagnosis::{GroupDiagnosis, PATIENCE, StallStart};
use crate::engine::diagnosis::WatchOptions;
use crate::model::text;
use crate::model::time;

const LONGEST: Duration = Duration::from_secs(86_400);

#[derive(Subcommand)]
pub enum Command {
    /// Report what is wrong with the cluster, with the evidence; exit with 1 if anything is, and 3 if not all could be judged
    Check(check::Arguments),
    /// Show a group's lag as time, where it is heading, and what is wrong with the group
    Lag {
        group: String,
        #[command(flatten)]
        watching: WatchFlags,
    },
    /// Show the record that a group is stuck at, and what is odd about it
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

#[derive(Args)]
pub struct WatchFlags {
    /// Watch the commits for this long [default: until nothing is undecided, 20s at most]
    #[arg(long, value_name = "DURATION", value_parser = bounded)]
    watch: Option<Duration>,
    /// How long a record may wait before that is remarked on [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = bounded)]
    patience: Option<Duration>,
}

fn bounded(text: &str) -> Result<Duration, String> {
    let duration = time::parse_duration(text).map_err(|problem| problem.to_string())?;
    let range = Duration::from_secs(1)..=LONGEST;
    if range.contains(&duration) { Ok(duration) } else { Err(format!("give from 1s to {}", text::span(LONGEST))) }
}

impl WatchFlags {
    fn patience(&self) -> Duration {
        self.patience.unwrap_or(PATIENCE)
    }

    fn watch<'a>(&self, console: &'a mut Console) -> WatchOptions<impl FnMut(Duration, Duration) + use<'a>> {
        let told = |passed: Duration, longest: Duration| {
            let done = passed.as_secs();
            let total = longest.as_secs();
            let fields = json!({"type": "progress", "done": done, "total": total});
            console.progress_of(done, total, "seconds of watching the commits".to_owned(), &fields);
        };
        WatchOptions { length: self.watch, told }
    }

    async fn group(&self, context: &mut Context<'_>, name: &str) -> AnswerResult<GroupDiagnosis> {
        let reply = context.engine.lag(name, self.patience(), self.watch(context.console)).await;
        context.received(reply)
    }
}

fn since_words(since: StallStart) -> String {
    since.words(&time::format_rfc3339(since.onset.millis))
}

pub async fn run(context: Context<'_>, command: Command) -> Outcome {
    match command {
        Command::Check(arguments) => check::run(context, arguments).await,
        Command::Lag { group, watching } => lag::run(context, &group, watching).await,
        Command::Blockage(arguments) => blockage::run(context, arguments).await,
        Command::Readers { topic, partition, offset } => lag::readers(context, &topic, partition, offset).await,
    }
}
