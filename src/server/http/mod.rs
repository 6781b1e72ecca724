//! The JSON API over HTTP. Tables come from the projection, so a client costs the cluster nothing until it asks for
//! records.

mod access;
mod added_members;
mod body;
mod commit_events;
mod explain;
mod history;
mod list_cache;
mod listener;
mod metrics;
mod openapi;
mod questions;
mod records;
mod reply;
mod request;
mod route;
mod routes;
mod state;
mod streams;
mod tables;
mod updates;

use std::sync::Arc;

use crate::engine::Engine;
use state::{Cluster, ConcurrencyLimit, Server, name_of};

pub use access::ApiToken;
pub use listener::Listener;

/// How many reads the API runs at once.
#[derive(Clone, Copy)]
pub struct HttpLimits {
    /// Pages, searches, traces and exports that run at once.
    pub searches: usize,
    pub tails: usize,
}

/// Until it is dropped. The engines' lanes should be running.
pub async fn serve(listener: Listener, engines: Vec<Engine>, limits: HttpLimits) {
    let cluster = |engine: Engine| {
        (
            name_of(&engine).to_owned(),
            Arc::new(Cluster { engine, lists: Default::default(), updates: Default::default() }),
        )
    };
    let server = Server {
        clusters: engines.into_iter().map(cluster).collect(),
        searches: ConcurrencyLimit::new(limits.searches, "reads of records", "--max-searches"),
        tails: ConcurrencyLimit::new(limits.tails, "tails", "--max-tails"),
    };
    listener.serve(routes::router(Arc::new(server))).await;
}
