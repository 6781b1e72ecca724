//! What all requests share.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::commit_events::Updates;
use super::list_cache::ListCache;
use crate::engine::Engine;
use crate::model::{ErrorCode, Problem};

/// The clusters that are served, and the limits on reads.
pub struct Server {
    pub clusters: BTreeMap<String, Arc<Cluster>>,
    pub searches: ConcurrencyLimit,
    pub tails: ConcurrencyLimit,
}

/// One cluster, with what its clients share.
pub struct Cluster {
    pub engine: Engine,
    pub lists: ListCache,
    pub updates: Updates,
}

/// One that is known only by its address has a name that is the same on every host.
pub fn name_of(engine: &Engine) -> &str {
    if engine.settings().is_listed { &engine.settings().cluster_name } else { "default" }
}

/// Room for so many of one kind of work. Nothing queues for it.
pub struct ConcurrencyLimit {
    pub free: Arc<Semaphore>,
    pub all: usize,
    pub kind: &'static str,
    pub flag: &'static str,
}

impl ConcurrencyLimit {
    pub fn new(all: usize, kind: &'static str, flag: &'static str) -> Self {
        Self { free: Arc::new(Semaphore::new(all)), all, kind, flag }
    }

    pub fn take(&self) -> Result<OwnedSemaphorePermit, Problem> {
        let Self { all, kind, flag, .. } = self;
        self.free.clone().try_acquire_owned().map_err(|_| {
            let next_step = format!("Ask again in a moment, or start `klane serve` with a higher {flag}.");
            Problem::new(ErrorCode::Busy, format!("this server runs at most {all} {kind} at once"), next_step)
        })
    }

    pub fn taken(&self) -> usize {
        self.all - self.free.available_permits()
    }
}
