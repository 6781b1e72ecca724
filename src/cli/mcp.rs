//! `mcp`.

use std::io::IsTerminal;

use clap::builder::RangedU64ValueParser;
use tokio::runtime::Runtime;

use super::console::Console;
use super::log;
use super::outcome::{Outcome, Status};
use crate::config::CliOverrides;
use crate::engine::Engine;
use crate::server::mcp::{self, AllowedClusters, McpLimits};

#[derive(clap::Args)]
pub struct Arguments {
    /// The most calls that may read a cluster in one minute
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = within(1, 10_000))]
    calls_per_minute: usize,
    /// Cut each result to this size; a token is about 3 bytes
    #[arg(long, value_name = "N", default_value_t = 40_000, value_parser = within(4_000, 1_000_000))]
    max_result_bytes: usize,
}

fn within(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

pub fn run(runtime: &Runtime, overrides: &CliOverrides, arguments: &Arguments, console: &mut Console) -> Outcome {
    let _log = log::start_if_asked(&overrides.ui_and_paths()?.1);
    // A mistake in the settings should show when the client starts klane, not at its first call.
    let default = (!overrides.is_undecided()).then(|| overrides.resolve()).transpose()?;
    if let Some(settings) = &default {
        Engine::new(settings.clone(), runtime.handle())?.warnings().iter().for_each(|warning| console.warn(warning));
    }
    if std::io::stdin().is_terminal() {
        console.tell(&(), "This is for an MCP client to start. It is waiting for one on stdin; Ctrl-D ends it.");
    }
    let limits = McpLimits { calls_per_minute: arguments.calls_per_minute, result_bytes: arguments.max_result_bytes };
    runtime.block_on(mcp::serve(AllowedClusters::new(overrides, default)?, limits))?;
    Ok(Status::Done)
}
