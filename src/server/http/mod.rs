//! The JSON API over HTTP. Tables come from the projection, so a client costs the cluster nothing until it asks for
//! records.

mod access;
mod body;
mod history;
mod listener;
mod metrics;
mod openapi;
mod records;
mod reply;
mod request;
mod routes;
mod streams;
mod tables;
mod updates;

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::engine::Engine;
use crate::model::ErrorCode;
use crate::model::Problem;
pub use access::ApiToken;
pub use listener::Listener;

#[derive(Clone, Copy)]
pub struct HttpLimits {
    /// Pages, searches, traces and exports that run at once.
    pub searches: usize,
    pub tails: usize,
}

struct Server {
    clusters: BTreeMap<String, Arc<Cluster>>,
    searches: Seats,
    tails: Seats,
}

struct Cluster {
    engine: Engine,
    lists: tables::ListCache,
    updates: updates::Updates,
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
        searches: Seats::new(limits.searches, "reads of records", "--max-searches"),
        tails: Seats::new(limits.tails, "tails", "--max-tails"),
    };
    listener.serve(routes::router(Arc::new(server))).await;
}

/// One that is known only by its address has a name that is the same on every host.
fn name_of(engine: &Engine) -> &str {
    if engine.settings().is_listed { &engine.settings().cluster_name } else { "default" }
}

/// Room for so many of one kind of work. Nothing queues for it.
struct Seats {
    free: Arc<Semaphore>,
    all: usize,
    kind: &'static str,
    flag: &'static str,
}

impl Seats {
    fn new(all: usize, kind: &'static str, flag: &'static str) -> Self {
        Self { free: Arc::new(Semaphore::new(all)), all, kind, flag }
    }

    fn take(&self) -> Result<OwnedSemaphorePermit, Problem> {
        let Self { all, kind, flag, .. } = self;
        self.free.clone().try_acquire_owned().map_err(|_| {
            let next_step = format!("Ask again in a moment, or start `klane serve` with a higher {flag}.");
            Problem::new(ErrorCode::Busy, format!("this server runs at most {all} {kind} at once"), next_step)
        })
    }

    fn taken(&self) -> usize {
        self.all - self.free.available_permits()
    }
}
