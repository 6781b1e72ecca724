//! What can a search be spared? The planner takes from the index what it covers, and leaves the rest to the scan.

mod guide;
mod pilot;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use crate::index::{IndexError, Snapshot, Store};
use crate::indexer::Site;
use crate::kafka::{At, PartitionRef};
use crate::model::{Problem, Warning, WarningKind, time};
use crate::projection::{Partition, Topic, TopicId};
use crate::records::{Guide, IndexUse, Log, Meter, Need, Plan, Planner, Selection};
use crate::text;
use guide::{Consulted, IndexGuide, Treat};

/// Loading an index mostly waits for the disk.
const LOADING_THREADS: usize = 8;

pub struct IndexPlanner(pub Arc<Site>);

impl Planner for IndexPlanner {
    fn prepare(&self, selection: &Selection) {
        let Some(cluster_id) = self.0.known_cluster() else { return };
        let mut stores = self.0.shelf.stores(&cluster_id);
        stores.retain(|store| selection.topics.iter().any(|name| **name == *store.topic));
        std::thread::scope(|scope| {
            for share in stores.chunks(stores.len().div_ceil(LOADING_THREADS).max(1)) {
                // The search meets any error again, and reports it.
                scope.spawn(move || share.iter().for_each(|store| _ = store.load()));
            }
        });
    }

    fn plan_offline(&self, selection: &Selection) -> Result<Plan, Problem> {
        let cluster_id = self.0.known_cluster();
        let (mut known, mut warnings) = (Vec::new(), Vec::new());
        for store in self.0.stores_matching(cluster_id.as_deref(), &selection.topics)? {
            let snapshot = store.load().map_err(|error| error.problem(&store.topic))?;
            let identity = &snapshot.manifest.identity;
            let logs = snapshot.logs();
            let partition = |&id| Partition { id, leader: None, replicas: Vec::new(), in_sync: Vec::new() };
            let partitions = logs.keys().map(partition).collect();
            let topic =
                Topic { name: store.topic.clone(), id: TopicId(identity.topic_id), internal: false, partitions };
            self.0.check_identity(&snapshot, &identity.cluster_id, topic.id, &selection.formats)?;
            if logs.is_empty() {
                return Err(IndexError::Absent.problem(&store.topic));
            }
            let age = snapshot.state().synced_ms.map(|then| time::now_ms().saturating_sub(then).max(0).unsigned_abs());
            let when = age.map_or(String::new(), |age| format!(", {} ago", text::span(Duration::from_millis(age))));
            let message = format!(
                "`{}` is searched as of its last sync{when}: newer records are not seen, and some hits may be gone",
                store.topic
            );
            warnings.push(Warning::new(WarningKind::Offline, message));
            known.push((Arc::new(topic), logs.into_values().collect()));
        }
        Ok(Plan { cluster_id, warnings, ..Plan::remembered(known, selection)? })
    }

    fn guide(&self, selection: &Selection, plan: &Arc<Plan>, meter: &Arc<Meter>, need: Need) -> Arc<dyn Guide> {
        let cluster_id = self.0.cluster_key(plan.cluster_id.as_deref());
        let mut warnings = Vec::new();
        let mut consult = |(place, topic): (usize, &Arc<Topic>)| {
            let store = self.0.shelf.store(&cluster_id, &topic.name);
            if !store.exists() && selection.index != IndexUse::Offline {
                return None;
            }
            let logs: Vec<&Log> = plan.logs.iter().filter(|log| log.topic == place).collect();
            let snapshot = self.open(&store, &cluster_id, topic, &logs, selection);
            let snapshot = snapshot.map_err(|problem| warnings.push(not_used(&problem))).ok()?;
            if let Some(what) = &snapshot.state().damage {
                warnings.push(not_used(&IndexError::Damaged(what.clone()).problem(&topic.name)));
            }
            store.note_use();
            self.0.remember(&cluster_id);
            let treat = self.treatment(&snapshot, selection.index, &need);
            // With no query, every record would be fetched, and the index would spare nothing.
            (treat != Treat::Fetch || selection.query.is_some()).then(|| Consulted::new(store, snapshot, treat))
        };
        let topics = plan.topics.iter().enumerate().map(&mut consult).collect();
        let mut guide = IndexGuide::new(selection, plan.clone(), meter.clone(), topics, warnings);
        if let Need::Tally(tally) = need {
            guide.tally = Some(tally);
        }
        Arc::new(guide)
    }
}

impl IndexPlanner {
    fn open(
        &self,
        store: &Store,
        cluster_id: &str,
        topic: &Topic,
        logs: &[&Log],
        selection: &Selection,
    ) -> Result<Arc<Snapshot>, Problem> {
        let snapshot = store.load().map_err(|error| error.problem(&topic.name))?;
        self.0.check_identity(&snapshot, cluster_id, topic.id, &selection.formats)?;
        if selection.index != IndexUse::Offline && self.is_cut_short(&snapshot, logs) {
            let cause = format!("the index of `{}` reaches past the end of a log, which was cut short", topic.name);
            return Err(Problem::new("index_stale", cause, format!("`klane index sync {}` rebuilds it.", topic.name)));
        }
        Ok(snapshot)
    }

    /// A sync may have passed the plan's ends since they were read, so the leaders are asked again.
    fn is_cut_short(&self, snapshot: &Snapshot, logs: &[&Log]) -> bool {
        let checkpoint = |partition| snapshot.hull(partition).map_or(0, |hull| hull.end);
        let is_past = |log: &&&Log| log.extent.as_ref().is_ok_and(|extent| checkpoint(log.id.partition) > extent.end);
        let doubtful: Vec<PartitionRef> = logs.iter().filter(is_past).map(|log| log.partition_ref()).collect();
        if doubtful.is_empty() {
            return false;
        }
        let records = &self.0.records;
        let ends = records.runtime.block_on(records.admin.log_offsets(&doubtful, At::End));
        doubtful.iter().zip(ends).any(|(log, end)| end.is_ok_and(|end| checkpoint(log.partition) > end))
    }

    fn treatment(&self, snapshot: &Snapshot, index: IndexUse, need: &Need) -> Treat {
        let is_compacted =
            || snapshot.state().compacted || self.0.is_compacted(&snapshot.manifest.identity.topic) != Some(false);
        match (need, index) {
            (Need::Count | Need::Tally(_), IndexUse::Rows | IndexUse::Offline) => Treat::Count,
            (Need::Count | Need::Tally(_), _) if !is_compacted() => Treat::Count,
            (Need::Records, IndexUse::Rows) => Treat::Preview { may_be_gone: is_compacted() },
            (Need::Records, IndexUse::Offline) => Treat::Preview { may_be_gone: true },
            _ => Treat::Fetch,
        }
    }
}

fn not_used(problem: &Problem) -> Warning {
    Warning::new(WarningKind::Index, format!("{problem} Until then, searches scan what it cannot answer."))
}
