//! How each index stands, as a table that a screen can read without waiting.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Indexer, SyncProgress};
use crate::index::store::{Completion, IndexError, IndexSnapshot, IndexStore, Policy, Vocabulary};
use crate::model::Problem;
use crate::payload::Formats;
use crate::projection::{LaneId, TopicId};
use crate::query::indexed::Condition;
use crate::records::{IndexUse, Selection};

/// A scan of this many offsets is over before the next key is pressed.
const LITTLE_TO_SCAN: u64 = 20_000;

/// The state of one cluster's indexes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Indexes {
    /// Those of this cluster.
    pub topics: BTreeMap<Arc<str>, IndexStatus>,
    /// Of all clusters' indexes, which share the budget.
    pub bytes: u64,
    pub budget: u64,
}

/// The state of one topic's index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexStatus {
    pub topic: Arc<str>,
    pub records: u64,
    pub bytes: u64,
    pub policy: Policy,
    /// When a sync last looked at the logs.
    pub synced_ms: Option<i64>,
    /// The offsets past the checkpoints. `None` while the logs' ends are unknown.
    pub behind: Option<u64>,
    /// The share of today's offsets that it covers, or of those at the last sync while today's are unknown.
    pub coverage: Option<f64>,
    /// Of a sync in this process.
    pub sync: Option<SyncProgress>,
    /// Searches with the topic's usual formats use it.
    pub usable: bool,
    /// Why it is not usable, what is damaged, or why the last sync failed.
    pub problem: Option<Problem>,
    pub known: LoadedIndex,
}

/// What completion and search-as-you-type go by. It is empty for an index that is not usable.
#[derive(Clone, Debug, Default)]
pub struct LoadedIndex {
    loaded: Option<(Arc<IndexSnapshot>, Arc<Vocabulary>)>,
    uncovered: u64,
}

/// It changes only with what is shown.
impl PartialEq for LoadedIndex {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl IndexStatus {
    /// Whether a sync would add to it, or mend it.
    pub(super) fn wants_sync(&self) -> bool {
        let is_whole = self.policy.max_age.is_none() && self.policy.max_records.is_none();
        let has_holes =
            self.known.loaded.as_ref().is_some_and(|(snapshot, _)| {
                is_whole && self.known.uncovered > 0 && snapshot.state().floors.is_empty()
            });
        has_holes || self.behind.is_some_and(|behind| behind > 0) || self.problem.is_some()
    }
}

impl Indexer {
    /// Never waits.
    pub fn table(&self) -> Arc<Indexes> {
        self.table.load_full()
    }

    /// Reads the table anew, and asks for a frame if it has changed.
    pub fn refresh(&self) -> Arc<Indexes> {
        let _one_at_a_time = self.refreshing.lock();
        let (before, cluster_id) = (self.table(), self.cluster());
        let stores = cluster_id
            .iter()
            .flat_map(|id| self.context.index_folder.stores(id).into_iter().map(move |store| (id, store)));
        let topics =
            stores.map(|(id, store)| (store.topic.clone(), self.status(id, &store, before.topics.get(&store.topic))));
        let table = Arc::new(Indexes {
            topics: topics.collect(),
            bytes: self.context.index_folder.bytes(),
            budget: before.budget,
        });
        self.table.store(table.clone());
        if table != before {
            self.projection.commit(LaneId::Watermarks);
        }
        table
    }

    fn status(&self, cluster_id: &str, store: &IndexStore, before: Option<&IndexStatus>) -> IndexStatus {
        let topic = store.topic.clone();
        let mut status =
            IndexStatus { bytes: store.bytes(), sync: self.progress(&topic), topic, ..IndexStatus::default() };
        let snapshot = match (store.load(), before) {
            (Ok(snapshot), _) => snapshot,
            (Err(IndexError::Busy), Some(before)) => return before.clone(),
            (Err(error), _) => return IndexStatus { problem: Some(error.problem(&store.topic)), ..status },
        };
        (status.records, status.synced_ms) = (snapshot.records(), snapshot.state().synced_ms);
        status.policy = snapshot.manifest.policy.clone();

        let topology = self.projection.topology.load_full();
        let today = topology.as_ref().and_then(|topology| topology.topics.get(&store.topic));
        let id = today.map_or(TopicId(snapshot.manifest.identity.topic_id), |topic| topic.id);
        let snapshot = match self.context.check_identity(snapshot, cluster_id, id, &Formats::default()) {
            Ok(snapshot) => snapshot,
            Err(problem) => return IndexStatus { problem: Some(problem), ..status },
        };
        let damage = snapshot.state().damage.clone().map(|what| IndexError::Damaged(what).problem(&store.topic));
        status.problem = damage.or_else(|| self.failures.lock().get(&store.topic).cloned());
        status.usable = true;

        let mut logs = snapshot.logs();
        let watermarks = self.projection.watermarks.load_full();
        if let Some((topic, marks)) = today.zip(watermarks.as_ref().and_then(|table| table.topics.get(&store.topic))) {
            let mut behind = 0;
            for (partition, marks) in topic.partitions.iter().zip(&marks.partitions) {
                let log = logs.entry(partition.id).or_default();
                *log = marks.start.unwrap_or(log.start)..marks.end.unwrap_or(log.end).max(log.end);
                let checkpoint = snapshot.hull(partition.id).map_or(0, |hull| hull.end).max(log.start);
                behind += log.end.saturating_sub(checkpoint).max(0).unsigned_abs();
            }
            status.behind = Some(behind);
        }
        let length = |range: &std::ops::Range<i64>| (range.end - range.start).max(0).unsigned_abs();
        let holes = logs.iter().flat_map(|(&partition, log)| snapshot.holes(partition, log.clone()));
        let uncovered = holes.map(|hole| length(&hole)).sum::<u64>();
        let all = logs.values().map(length).sum::<u64>();
        status.coverage = (!logs.is_empty()).then(|| 1.0 - uncovered as f64 / all.max(1) as f64);

        let unchanged =
            before.and_then(|before| before.known.loaded.clone()).filter(|(then, _)| Arc::ptr_eq(then, &snapshot));
        let loaded = unchanged.unwrap_or_else(|| (snapshot.clone(), Arc::new(Vocabulary::of(&snapshot))));
        IndexStatus { known: LoadedIndex { loaded: Some(loaded), uncovered }, ..status }
    }

    /// Never waits. Whether the indexes leave little of this search to Kafka.
    pub fn answers(&self, selection: &Selection) -> bool {
        let table = self.table();
        let condition = Condition::new(selection.query.as_deref(), None, None);
        let left = |topic: &String| {
            let status = table.topics.get(topic.as_str())?;
            Some(status.known.uncovered + status.known.loaded.as_ref()?.0.most_doubtful(&condition))
        };
        let left = selection.topics.iter().map(left).sum::<Option<u64>>();
        match selection.index {
            _ if selection.formats != Formats::default() => false,
            IndexUse::Never => false,
            IndexUse::Offline => left.is_some(),
            IndexUse::Auto | IndexUse::Rows => left.is_some_and(|left| left <= LITTLE_TO_SCAN),
        }
    }

    /// Never waits.
    pub fn complete(&self, topic: &str, typed: &str) -> Vec<Completion> {
        let table = self.table();
        let loaded = table.topics.get(topic).and_then(|status| status.known.loaded.as_ref());
        loaded.map(|(_, vocabulary)| vocabulary.complete(typed)).unwrap_or_default()
    }
}
