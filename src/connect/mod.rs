//! What does Kafka Connect run? A client of its REST API. A config leaves this folder with its secrets hidden, unless it
//! is about to be changed.

mod api;
mod change;
mod http;
mod listing;
mod plugins;
mod secrets;
mod trace;

use std::collections::BTreeMap;

pub use change::{ConfigEdits, TargetState};
pub use http::{ConnectClient, ConnectClients};
pub use listing::{overrides_brokers, sink_of};
pub use secrets::{Secrets, holds_a_secret};
pub use trace::without_messages;

use crate::model::{ErrorCode, Problem};

/// A connector's config as the worker has it, secrets included.
pub type RawConfig = BTreeMap<String, String>;

pub fn no_connect() -> Problem {
    let next_step = "Give --connect URL, or set `connect` in the config file.";
    Problem::new(ErrorCode::NoConnect, "no Kafka Connect is set up for this cluster", next_step)
}

/// For a name that several Connect clusters have.
pub fn ambiguous(name: &str, ids: &[String]) -> Problem {
    let cause = format!("several Connect clusters have a connector `{name}`");
    Problem::new(ErrorCode::Usage, cause, format!("Name one of them: `{}`.", ids.join("`, `")))
}
