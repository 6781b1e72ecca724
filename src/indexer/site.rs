//! What syncs and searches share: where one cluster's indexes lie, and what an index must be of to be used.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;

use crate::codec::Formats;
use crate::config::index::IndexConfig;
use crate::config::{Isolation, Settings};
use crate::index::{Identity, IndexError, Shelf, Snapshot, Store};
use crate::model::Problem;
use crate::projection::TopicId;
use crate::records::{Records, topics};

/// How long a command that works without the cluster waits to hear which one it is.
const GLANCE: Duration = Duration::from_secs(1);

pub struct Site {
    pub records: Records,
    pub shelf: Shelf,
    pub config: IndexConfig,
    cluster_name: String,
    /// As the cluster itself last gave it.
    cluster_id: ArcSwapOption<String>,
}

impl Site {
    pub fn new(settings: &Settings, records: Records) -> Self {
        let (shelf, config) = (Shelf::new(&settings.paths.data_dir), settings.index.clone());
        Self { records, shelf, config, cluster_name: settings.cluster_name.clone(), cluster_id: ArcSwapOption::empty() }
    }

    /// The few clusters that give no id go by the name under which they were reached.
    pub fn cluster_key(&self, cluster_id: Option<&str>) -> String {
        let key = cluster_id.map_or_else(|| format!("at {}", self.cluster_name), str::to_owned);
        self.cluster_id.store(Some(Arc::new(key.clone())));
        key
    }

    /// The cluster that answered last, in this run or an earlier one.
    pub fn known_cluster(&self) -> Option<String> {
        self.cluster_id.load().as_deref().cloned().or_else(|| self.shelf.cluster_id(&self.cluster_name))
    }

    /// Asks the cluster for its id, briefly. The same address may lead to another cluster than it did before.
    pub async fn glance(&self) {
        if let Ok(Ok(metadata)) = tokio::time::timeout(GLANCE, self.records.admin.metadata(Some(&[]))).await {
            self.cluster_key(metadata.topology.cluster_id.as_deref());
        }
    }

    /// So that its indexes are found while it is down.
    pub fn remember(&self, cluster_id: &str) {
        if let Err(error) = self.shelf.remember(&self.cluster_name, cluster_id) {
            tracing::warn!(%error, "the cluster's id could not be stored");
        }
    }

    /// By topic. With no patterns, all.
    pub fn stores_matching(&self, cluster_id: Option<&str>, patterns: &[String]) -> Result<Vec<Arc<Store>>, Problem> {
        let all = cluster_id.map(|cluster_id| self.shelf.stores(cluster_id)).unwrap_or_default();
        let mut chosen = BTreeMap::new();
        for pattern in patterns {
            let glob = topics::glob(pattern)?;
            let mut matching = all.iter().filter(|store| glob.is_match(&*store.topic)).peekable();
            matching.peek().ok_or_else(|| IndexError::Absent.problem(pattern))?;
            chosen.extend(matching.map(|store| (store.topic.clone(), store.clone())));
        }
        Ok(if patterns.is_empty() { all } else { chosen.into_values().collect() })
    }

    /// It may wait for a schema.
    pub fn identity(&self, cluster_id: &str, topic: &str, topic_id: TopicId, formats: &Formats) -> Identity {
        Identity {
            cluster_id: cluster_id.to_owned(),
            topic: topic.to_owned(),
            topic_id: topic_id.0,
            read_committed: self.records.client.isolation == Isolation::Committed,
            decoding: self.records.decoders.for_reading(topic, formats).fingerprint(),
        }
    }

    /// Fails if the index would not say what a scan says.
    pub fn check_identity(
        &self,
        snapshot: &Snapshot,
        cluster_id: &str,
        topic_id: TopicId,
        formats: &Formats,
    ) -> Result<(), Problem> {
        let built = &snapshot.manifest.identity;
        let topic = &built.topic;
        built.mismatch(&self.identity(cluster_id, topic, topic_id, formats)).map_or(Ok(()), |why| {
            let next_step = format!("`klane index sync {topic}` with today's settings rebuilds it.");
            Err(Problem::new("index_stale", format!("the index of `{topic}` {why}"), next_step))
        })
    }

    /// `None` if the cluster does not say.
    pub fn is_compacted(&self, topic: &str) -> Option<bool> {
        self.records.runtime.block_on(self.records.admin.is_compacted(topic)).ok()
    }
}
