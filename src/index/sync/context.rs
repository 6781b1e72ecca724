//! What syncs and searches share: where one cluster's indexes lie, and what an index must be of to be used.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;

use super::masking::{digests, remove_exposed};
use crate::config::index::IndexConfig;
use crate::config::{Isolation, Settings};
use crate::index::store::{IndexError, IndexFolder, IndexIdentity, IndexSnapshot, IndexStore};
use crate::model::{ErrorCode, Problem, Warning};
use crate::payload::Formats;
use crate::projection::TopicId;
use crate::records::{Records, topics};

/// How long a command that works without the cluster waits to hear which one it is.
const CLUSTER_ID_TIMEOUT: Duration = Duration::from_secs(1);

/// The cluster, folder and settings that syncs and searches work with.
pub struct IndexContext {
    pub records: Records,
    pub index_folder: IndexFolder,
    pub config: IndexConfig,
    cluster_name: String,
    /// As the cluster itself last gave it.
    cluster_id: ArcSwapOption<String>,
}

impl IndexContext {
    pub fn new(settings: &Settings, records: Records) -> Self {
        let index_folder = IndexFolder::new(&settings.paths.data_dir);
        let config = settings.index.clone();
        Self {
            records,
            index_folder,
            config,
            cluster_name: settings.cluster_name.clone(),
            cluster_id: ArcSwapOption::empty(),
        }
    }

    /// The few clusters that give no id go by the name under which they were reached.
    pub fn cluster_key(&self, cluster_id: Option<&str>) -> String {
        let key = cluster_id.map_or_else(|| format!("at {}", self.cluster_name), str::to_owned);
        if self.cluster_id.swap(Some(Arc::new(key.clone()))).as_deref() != Some(&key) {
            self.remember(&key);
        }
        key
    }

    /// The cluster that answered last in this run; else the one that the user named, or the only one that it can be.
    pub fn known_cluster(&self) -> Option<String> {
        let named = || self.records.client_settings.protection.expected_id().map(str::to_owned);
        let only = || <[String; 1]>::try_from(self.index_folder.cluster_ids(&self.cluster_name)).ok().map(|[id]| id);
        self.cluster_id.load().as_deref().cloned().or_else(named).or_else(only)
    }

    /// Asks the cluster for its id, briefly. The same address may lead to another cluster than it did before.
    pub async fn learn_cluster_id(&self) {
        let client = &self.records.client;
        if let Ok(Ok(metadata)) = tokio::time::timeout(CLUSTER_ID_TIMEOUT, client.metadata(Some(&[]))).await
            && client.recognise(&metadata.topology).await.is_ok()
        {
            self.cluster_key(metadata.topology.cluster_id.as_deref());
        }
    }

    /// Fails if the cluster has not answered, and its name has led to several, as the port of a tunnel can.
    pub fn require_one_cluster(&self) -> Result<(), Problem> {
        let ids = self.index_folder.cluster_ids(&self.cluster_name);
        if ids.len() < 2 || self.known_cluster().is_some() {
            return Ok(());
        }
        let described = ids.iter().map(|id| {
            let topics: Vec<_> = self.index_folder.stores(id).iter().take(3).map(|store| store.topic.clone()).collect();
            format!("{id} ({})", if topics.is_empty() { "no index".to_owned() } else { topics.join(", ") })
        });
        let name = &self.cluster_name;
        let described = Vec::from_iter(described).join(", ");
        let cause = format!("{name} has led to several clusters, latest first: {described}");
        Err(Problem::new(ErrorCode::AmbiguousCluster, cause, "Say which with --cluster-id ID."))
    }

    /// So that its indexes are found while it is down.
    pub fn remember(&self, cluster_id: &str) {
        if let Err(error) = self.index_folder.remember(&self.cluster_name, cluster_id) {
            tracing::warn!(%error, "the cluster's id could not be stored");
        }
    }

    /// By topic. With no patterns, all.
    pub fn stores_matching(
        &self,
        cluster_id: Option<&str>,
        patterns: &[String],
    ) -> Result<Vec<Arc<IndexStore>>, Problem> {
        self.require_one_cluster()?;
        // With the cluster down, nothing else has looked its masks up.
        cluster_id.iter().try_for_each(|id| self.records.client_settings.protection.adopt_by_id(id))?;
        let all = cluster_id.map(|cluster_id| self.index_folder.stores(cluster_id)).unwrap_or_default();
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
    pub fn identity(&self, cluster_id: &str, topic: &str, topic_id: TopicId, formats: &Formats) -> IndexIdentity {
        IndexIdentity {
            cluster_id: cluster_id.to_owned(),
            topic: topic.to_owned(),
            topic_id: topic_id.0,
            read_committed: self.records.client_settings.isolation == Isolation::Committed,
            decoding: self.records.decoders.for_reading(topic, formats).fingerprint(),
            masked: Some(digests(&self.records.client_settings.protection.in_force().rules, topic)),
            inherited: None,
            local_types: self.records.decoders.store().local_types_digest(),
        }
    }

    /// Takes out what the masks hide, and takes over an index that an earlier klane built with these settings.
    /// Says so if that cost it records.
    pub(super) fn upgrade(
        &self,
        store: &Arc<IndexStore>,
        wanted: &IndexIdentity,
        formats: &Formats,
    ) -> Result<Option<Warning>, Problem> {
        if let Some(warning) = remove_exposed(store, &self.records.client_settings.protection.in_force().rules) {
            tracing::warn!("{}", warning.message);
        }
        let decoders = &self.records.decoders;
        let survey = || {
            decoders
                .store()
                .registry()
                .map_or_else(|_| Ok(Arc::default()), |registry| registry.survey_for(&store.topic))
        };
        let topic = &store.topic;
        let lost = store.adopt(wanted, &decoders.for_reading(topic, formats), &survey)?;
        Ok((lost > 0).then(|| {
            super::notice(format!(
                "some records of `{topic}` decode differently since it was indexed, so {lost} were taken out of its \
                 index to be read again"
            ))
        }))
    }

    /// Gives the snapshot to search. Fails if the index would not say what a scan says.
    pub fn check_identity(
        &self,
        snapshot: Arc<IndexSnapshot>,
        cluster_id: &str,
        topic_id: TopicId,
        formats: &Formats,
    ) -> Result<Arc<IndexSnapshot>, Problem> {
        let topic = &snapshot.manifest.identity.topic;
        let wanted = self.identity(cluster_id, topic, topic_id, formats);
        if snapshot.manifest.identity.mismatch(&wanted).is_none() {
            return Ok(snapshot);
        }
        let store = self.index_folder.store(cluster_id, topic);
        if let Some(warning) = self.upgrade(&store, &wanted, formats)? {
            tracing::warn!("{}", warning.message);
        }
        let upgraded = store.load().map_err(|error| error.problem(topic))?;
        let Some(why) = upgraded.manifest.identity.mismatch(&wanted) else { return Ok(upgraded) };
        let next_step = format!("`klane index sync {topic}` with today's settings rebuilds it.");
        Err(Problem::new(ErrorCode::IndexStale, format!("the index of `{topic}` {why}"), next_step))
    }

    /// `None` if the cluster does not say.
    pub fn is_compacted(&self, topic: &str) -> Option<bool> {
        self.records.runtime.block_on(self.records.client.is_compacted(topic)).ok()
    }
}
