//! Watching a group's commits, which `check`, `lag` and `blockage` share.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use crate::cli::console::Console;
use crate::cli::context::Context;
use crate::diagnosis::answers::AnswerResult;
use crate::diagnosis::{GroupDiagnosis, PATIENCE, StallStart};
use crate::engine::diagnosis::WatchOptions;
use crate::model::{text, time};

pub const LONGEST: Duration = Duration::from_secs(86_400);

#[derive(Args)]
pub struct WatchFlags {
    /// Watch the commits for this long [default: until nothing is undecided, 20s at most]
    #[arg(long, value_name = "DURATION", value_parser = bounded)]
    watch: Option<Duration>,
    /// How long a record may stay unread before it can cause a finding [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = bounded)]
    patience: Option<Duration>,
}

pub fn bounded(text: &str) -> Result<Duration, String> {
    let duration = time::parse_duration(text).map_err(|problem| problem.to_string())?;
    let range = Duration::from_secs(1)..=LONGEST;
    if range.contains(&duration) { Ok(duration) } else { Err(format!("give from 1s to {}", text::span(LONGEST))) }
}

pub fn since_words(since: StallStart) -> String {
    since.words(&time::format_shown(since.onset.millis))
}

impl WatchFlags {
    pub fn patience(&self) -> Duration {
        self.patience.unwrap_or(PATIENCE)
    }

    pub fn watch<'a>(&self, console: &'a mut Console) -> WatchOptions<impl FnMut(Duration, Duration) + use<'a>> {
        let told = |passed: Duration, longest: Duration| {
            let done = passed.as_secs();
            let total = longest.as_secs();
            let fields = json!({"type": "progress", "done": done, "total": total});
            console.progress_of(done, total, "seconds of watching the commits".to_owned(), &fields);
        };
        WatchOptions { length: self.watch, told }
    }

    pub async fn group(&self, context: &mut Context<'_>, name: &str) -> AnswerResult<GroupDiagnosis> {
        let reply = context.engine.lag(name, self.patience(), self.watch(context.console)).await;
        context.received(reply)
    }
}
