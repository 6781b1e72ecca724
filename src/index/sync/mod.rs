//! How does an index come to be, and stay small? Syncs, policies and the disk budget.

mod background;
mod budget;
mod catch_up;
pub mod checks;
mod context;
mod estimate;
mod masking;
mod reader;
mod status;
#[cfg(test)]
mod tests;
mod throttle;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use parking_lot::Mutex;

pub use catch_up::{SyncReport, SyncRequest};
pub use context::IndexContext;
pub use estimate::Estimate;
pub use status::{IndexStatus, Indexes};
pub use throttle::SyncProgress;

use super::store::{IndexError, IndexStore, IndexWriter, Policy, RewritePolicy};
use crate::model::{Problem, Warning, WarningKind, time};
use crate::projection::Projection;
use throttle::SyncThrottle;

/// How long work that the user asked for waits for another klane's sync. A slice in the background ends sooner.
const WRITER_PATIENCE: Duration = Duration::from_secs(10);

/// The disk space that was freed.
#[derive(Clone, Debug, Default)]
pub struct Reclaimed {
    pub bytes: u64,
    pub warnings: Vec<Warning>,
}

/// Unless it says otherwise, a method may block.
pub struct Indexer {
    pub context: Arc<IndexContext>,
    projection: Arc<Projection>,
    table: ArcSwap<Indexes>,
    refreshing: Mutex<()>,
    running: Mutex<HashMap<Arc<str>, Arc<SyncThrottle>>>,
    /// Why each topic's last sync failed.
    failures: Mutex<HashMap<Arc<str>, Problem>>,
    /// The topics whose files this process has read against their checksums.
    verified: Mutex<HashSet<Arc<str>>>,
}

fn notice(message: String) -> Warning {
    Warning::new(WarningKind::Index, message)
}

impl Indexer {
    /// It touches no file.
    pub fn new(context: Arc<IndexContext>, projection: Arc<Projection>) -> Self {
        let table = ArcSwap::from_pointee(Indexes { budget: context.config.budget, ..Indexes::default() });
        let (refreshing, running, failures, verified) = Default::default();
        Self { context, projection, table, refreshing, running, failures, verified }
    }

    /// Never waits.
    pub fn progress(&self, topic: &str) -> Option<SyncProgress> {
        self.running.lock().get(topic).map(|throttle| throttle.progress())
    }

    /// Never waits. What the sync has read is kept.
    pub fn cancel(&self, topic: &str) {
        self.running.lock().get(topic).into_iter().for_each(|throttle| throttle.meter.cancel());
    }

    /// The names of the indexed topics that these names and globs mean. With none, all.
    pub fn indexed_topics(&self, patterns: &[String]) -> Result<Vec<Arc<str>>, Problem> {
        let stores = self.context.stores_matching(self.cluster().as_deref(), patterns)?;
        Ok(stores.iter().map(|store| store.topic.clone()).collect())
    }

    pub fn policy(&self, topic: &str) -> Option<Policy> {
        self.existing(topic).ok()?.policy().ok()
    }

    /// What is now unwanted goes at once. What is newly wanted comes with the next sync.
    pub fn set_policy(&self, topic: &str, policy: &Policy) -> Result<Reclaimed, Problem> {
        let store = self.existing(topic)?;
        let before = store.bytes();
        let failed = |error: IndexError| error.problem(topic);
        policy.check()?;
        store.set_policy(policy).map_err(failed)?;
        let warnings = match self.take_writer(&store).and_then(|writer| tighten(&writer, RewritePolicy::Eager)) {
            Ok(()) => Vec::new(),
            Err(IndexError::Locked) => {
                vec![notice(format!("`{topic}` is being synced; the space comes back after that"))]
            }
            Err(error) => return Err(failed(error)),
        };
        Ok(Reclaimed { bytes: before.saturating_sub(store.bytes()), warnings })
    }

    pub fn delete(&self, topic: &str) -> Result<Reclaimed, Problem> {
        let store = self.existing(topic)?;
        self.cancel(topic);
        let writer = self.take_writer(&store).map_err(|error| error.problem(topic))?;
        let bytes = store.bytes();
        writer.delete().map_err(|error| error.problem(topic))?;
        self.failures.lock().remove(topic);
        Ok(Reclaimed { bytes, warnings: Vec::new() })
    }

    fn existing(&self, topic: &str) -> Result<Arc<IndexStore>, Problem> {
        self.context.require_one_cluster()?;
        let store = self.cluster().map(|cluster_id| self.context.index_folder.store(&cluster_id, topic));
        store.filter(|store| store.exists()).ok_or_else(|| IndexError::Absent.problem(topic))
    }

    /// The id under which this cluster's indexes lie, as far as it is known without asking.
    fn cluster(&self) -> Option<String> {
        match self.projection.topology.load_full() {
            Some(topology) => Some(self.context.cluster_key(topology.cluster_id.as_deref())),
            None => self.context.known_cluster(),
        }
    }

    /// For work that the user asked for, to which a slice in the background gives way.
    fn take_writer(&self, store: &Arc<IndexStore>) -> Result<IndexWriter, IndexError> {
        let deadline = Instant::now() + WRITER_PATIENCE;
        loop {
            self.running
                .lock()
                .get(&store.topic)
                .filter(|running| running.is_background())
                .iter()
                .for_each(|running| running.meter.cancel());
            match IndexWriter::new(store, Duration::from_millis(20)) {
                Err(IndexError::Locked) if Instant::now() < deadline => {}
                outcome => return outcome,
            }
        }
    }
}

/// Takes out what the policy no longer wants, asking Kafka nothing.
fn tighten(writer: &IndexWriter, rewrite: RewritePolicy) -> Result<(), IndexError> {
    writer.open()?;
    writer.trim_to_policy(time::now_ms())?;
    writer.tidy(rewrite, &|| true)
}
