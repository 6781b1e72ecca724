//! `serve`.

mod token;

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use serde_json::json;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use super::console::Console;
use super::interrupt::Interrupt;
use super::log;
use super::outcome::{Outcome, Status};
use crate::config::CliOverrides;
use crate::engine::Engine;
use crate::engine::share::{PublisherRole, is_refusal};
use crate::model::Problem;
use crate::projection::LaneId;
use crate::server::http::{self, HttpLimits, Listener};

#[derive(clap::Args)]
pub struct Arguments {
    /// The address to listen on; port 0 picks a free port
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7092")]
    listen: String,
    /// The token that clients must send [default: KLANE_TOKEN, or one that klane makes and keeps in its data folder]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Answer every user of this machine, with no token. For loopback only
    #[arg(long, conflicts_with = "token_file")]
    no_token: bool,
    /// Write the cluster's state and history to this compacted topic, for `klane --attach`. Needs --writable
    #[arg(long, value_name = "TOPIC", value_parser = NonEmptyStringValueParser::new())]
    publish: Option<String>,
    /// Publish ACLs, quotas and SCRAM users' names too
    #[arg(long, requires = "publish")]
    publish_access: bool,
    /// The most pages, searches, traces and exports that may run at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = RangedU64ValueParser::<usize>::new().range(1..=64))]
    max_searches: usize,
    /// The most tails that may run at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = RangedU64ValueParser::<usize>::new().range(1..=128))]
    max_tails: usize,
}

impl Arguments {
    /// The cluster that the flags name, or else all those of the config file. A topic holds the state of one.
    fn clusters(&self, overrides: &CliOverrides) -> Result<Vec<CliOverrides>, Problem> {
        let listed =
            if overrides.names_no_cluster() && self.publish.is_none() { overrides.clusters()? } else { Vec::new() };
        let each = listed
            .iter()
            .map(|entry| CliOverrides { no_attach: overrides.no_attach, ..overrides.of_cluster(&entry.name) });
        Ok(if listed.len() < 2 { vec![overrides.clone()] } else { each.collect() })
    }
}

pub fn run(runtime: &Runtime, overrides: &CliOverrides, arguments: &Arguments, console: &mut Console) -> Outcome {
    let paths = overrides.ui_and_paths()?.1;
    let found = (!arguments.no_token).then(|| token::find(arguments.token_file.as_deref(), &paths.data_dir));
    let (token, token_file) = found.transpose()?.unzip();
    let _log = log::start(&paths);
    let engine = |overrides: &CliOverrides| Engine::new(overrides.resolve()?, runtime.handle());
    let engines = arguments.clusters(overrides)?.iter().map(engine).collect::<Result<Vec<_>, _>>()?;
    engines.iter().flat_map(Engine::warnings).for_each(|warning| console.warn(warning));
    let interrupt = Interrupt::watch(runtime.handle());
    runtime.block_on(async {
        let listener = Listener::bind(&arguments.listen, token).await?;
        let publish = |topic: &String| engines[0].publish(topic, arguments.publish_access);
        let mut publishing = arguments.publish.as_ref().map(publish).transpose()?;
        let (sender, mut troubles) = mpsc::channel(16);
        for engine in &engines {
            engine.run_lanes();
            engine.run_indexer();
            tokio::spawn(keep_history(engine.clone(), sender.clone()));
            tokio::spawn(watch_connection(engine.clone(), sender.clone()));
        }
        let url = listener.url();
        let (token_file, audience) = match token_file {
            Some(Some(file)) => {
                (json!(file.to_string_lossy()), format!("clients with the token in {}", file.display()))
            }
            Some(None) => (json!(null), format!("clients with the token in {}", token::VARIABLE)),
            None => (json!(null), "every user of this machine".to_owned()),
        };
        let started = json!({"type": "progress", "listening": url, "token_file": token_file});
        console.tell(&started, &format!("serving {url}/api/clusters to {audience}"));
        let limits = HttpLimits { searches: arguments.max_searches, tails: arguments.max_tails };
        tokio::spawn(http::serve(listener, engines, limits));

        let mut has_begun = false;
        loop {
            tokio::select! {
                () = interrupt.wait() => return Ok(Status::INTERRUPTED),
                Some(problem) = troubles.recv() => console.caution(&problem),
                Some(outcome) = async { publishing.as_mut()?.next().await } => match outcome {
                    // Later on, the API is worth keeping up while somebody mends the topic.
                    Err(problem) if !has_begun && is_refusal(&problem) => return Err(problem.into()),
                    Err(problem) => console.caution(&problem),
                    Ok(role) => {
                        has_begun = true;
                        tell_role(console, role);
                    }
                },
            }
        }
    })
}

fn tell_role(console: &mut Console, role: PublisherRole) {
    let (name, words) = match role {
        PublisherRole::Starting => ("starting", "waiting for the first tables to publish"),
        PublisherRole::Writing => ("writing", "publishing"),
        PublisherRole::StandingBy => ("standing_by", "standing by: another klane publishes to this topic"),
    };
    console.tell(&json!({"type": "progress", "publishing": name}), words);
}

/// Passes on a problem once, however long it lasts.
async fn pass_on(engine: &Engine, last: &mut Option<Problem>, now: Option<Problem>, troubles: &mpsc::Sender<Problem>) {
    if std::mem::replace(last, now.clone()).map(|problem| problem.code) != now.as_ref().map(|problem| problem.code)
        && let Some(problem) = now
    {
        let cause = format!("{}: {}", engine.settings().cluster_name, problem.cause);
        let _ = troubles.send(Problem { cause, ..problem }).await;
    }
}

async fn keep_history(engine: Engine, troubles: mpsc::Sender<Problem>) {
    let mut recording = engine.recording();
    let mut last = None;
    loop {
        pass_on(&engine, &mut last, recording.turn().await.err(), &troubles).await;
    }
}

async fn watch_connection(engine: Engine, troubles: mpsc::Sender<Problem>) {
    let mut commits = engine.commits();
    let mut last = None;
    loop {
        commits.next().await;
        let snapshot = engine.snapshot();
        let unattached = || snapshot.attachment.as_ref()?.problem().cloned();
        let now = snapshot.lane(LaneId::Topology).and_then(|lane| lane.error.clone()).or_else(unattached);
        pass_on(&engine, &mut last, now, &troubles).await;
    }
}
