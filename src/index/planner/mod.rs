//! What can a search be spared? The planner takes from the index what it covers, and leaves the rest to the scan.

mod early;
mod latest;
mod sample;
mod scan_cursor;
mod scan_plan;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use super::store::{IndexError, IndexSnapshot, IndexStore};
use super::sync::{IndexContext, checks};
use crate::model::{ErrorCode, Problem, Warning, WarningKind, text, time};
use crate::projection::{Partition, Topic, TopicId};
use crate::records::{IndexUse, MatchUse, ReadMeter, ReadPlan, ScanPlan, ScanPlanner, Scanner, Selection, in_parallel};
use early::EarlyAnswers;
use latest::LatestScanPlan;
use scan_plan::{HitAction, IndexScanPlan, OpenIndex};

/// Loading an index mostly waits for the disk.
const LOADING_THREADS: usize = 8;

/// Plans a read with the indexes of its topics, where they can be used.
pub struct IndexPlanner {
    context: Arc<IndexContext>,
    early: EarlyAnswers,
}

impl ScanPlanner for IndexPlanner {
    fn prepare(&self, selection: &Selection, is_waiting: &(dyn Fn() -> bool + Sync)) {
        let Some(cluster_id) = self.context.known_cluster() else { return };
        let stores = selection.topics.iter().map(|name| self.context.index_folder.store(&cluster_id, name));
        let stores = Vec::from_iter(stores.filter(|store| store.exists()));
        self.early.clear();
        in_parallel(stores.chunks(stores.len().div_ceil(LOADING_THREADS).max(1)), |share| {
            // The search meets any error again, and reports it.
            let snapshots = Vec::from_iter(share.iter().filter_map(|store| store.load().ok()));
            snapshots.iter().for_each(|snapshot| self.early.work_out(selection, snapshot, is_waiting));
        });
    }

    fn plan_offline(&self, selection: &Selection) -> Result<ReadPlan, Problem> {
        let cluster_id = self.context.known_cluster();
        let mut known = Vec::new();
        let mut warnings = Vec::new();
        for store in self.context.stores_matching(cluster_id.as_deref(), &selection.topics)? {
            let snapshot = store.load().map_err(|error| error.problem(&store.topic))?;
            let identity = &snapshot.manifest.identity;
            let logs = snapshot.logs();
            let partition =
                |&id| Partition { id, leader: None, leader_epoch: None, replicas: Vec::new(), in_sync: Vec::new() };
            let partitions = logs.keys().map(partition).collect();
            let topic =
                Topic { name: store.topic.clone(), id: TopicId(identity.topic_id), internal: false, partitions };
            self.context.check_identity(snapshot.clone(), &identity.cluster_id, topic.id, &selection.formats)?;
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
        Ok(ReadPlan { cluster_id, warnings, ..ReadPlan::remembered(known, selection)? })
    }

    fn scan_plan(
        &self,
        selection: &Selection,
        plan: &Arc<ReadPlan>,
        meter: &Arc<ReadMeter>,
        need: MatchUse,
    ) -> Arc<dyn ScanPlan> {
        let cluster_id = self.context.cluster_key(plan.cluster_id.as_deref());
        let mut warnings = Vec::new();
        let mut consult = |(place, topic): (usize, &Arc<Topic>)| {
            let store = self.context.index_folder.store(&cluster_id, &topic.name);
            if !store.exists() && selection.index != IndexUse::Offline {
                return None;
            }
            let snapshot = self.open(&store, &cluster_id, (plan, place), selection);
            let snapshot = snapshot.map_err(|problem| warnings.push(not_used(&problem))).ok()?;
            if let Some(what) = &snapshot.state().damage {
                warnings.push(not_used(&IndexError::Damaged(what.clone()).problem(&topic.name)));
            }
            store.note_use();
            self.context.remember(&cluster_id);
            let action = self.storage(&store, &snapshot, (plan, place), selection, &need);
            // With no query and no upper time bound, every record would be fetched, and the index would spare nothing.
            let filters = selection.query.is_some() || selection.until.is_some();
            let spares = action != HitAction::Fetch || filters || matches!(need, MatchUse::Latest(_));
            let early = self.early.take(selection, &snapshot);
            spares.then(|| OpenIndex::new(store, snapshot, action).with_early_answers(early))
        };
        let topics = plan.topics.iter().enumerate().map(&mut consult).collect();
        let mut scan_plan = IndexScanPlan::new(selection, plan.clone(), meter.clone(), topics, warnings);
        match need {
            MatchUse::Latest(keys) => return Arc::new(LatestScanPlan::new(scan_plan, keys)),
            MatchUse::Fields(sink) => scan_plan.field_sink = Some(sink),
            MatchUse::Records | MatchUse::Count => {}
        }
        Arc::new(scan_plan)
    }
}

impl IndexPlanner {
    pub fn new(context: Arc<IndexContext>) -> Self {
        Self { context, early: EarlyAnswers::default() }
    }

    fn open(
        &self,
        store: &IndexStore,
        cluster_id: &str,
        (plan, place): (&Arc<ReadPlan>, usize),
        selection: &Selection,
    ) -> Result<Arc<IndexSnapshot>, Problem> {
        let topic = &plan.topics[place];
        let snapshot = store.load().map_err(|error| error.problem(&topic.name))?;
        let snapshot = self.context.check_identity(snapshot, cluster_id, topic.id, &selection.formats)?;
        // The first release measured a masked topic's records as it wrote them anew, even where it hid nothing.
        if snapshot.manifest.identity.inherited.is_some()
            && selection.query.as_ref().is_some_and(|query| query.tests_size())
        {
            let cause = format!("the index of `{}` was built by a klane that counted @size differently", topic.name);
            let next_step = format!("`klane index sync {} --rebuild` builds it again.", topic.name);
            return Err(Problem::new(ErrorCode::IndexStale, cause, next_step));
        }
        if selection.index == IndexUse::Offline {
            return Ok(snapshot);
        }
        let epochs = checks::epochs(&self.context.records, plan, place, &snapshot);
        if let Some(partition) = epochs.unchecked.first() {
            let cause = format!("the leader of {} p{partition} did not say whether the index still holds", topic.name);
            return Err(Problem::new(ErrorCode::IndexStale, cause, "It is used again once the leader answers."));
        }
        let has_other_anchor = || {
            let decoder = self.context.records.decoders.for_reading(&topic.name, &selection.formats);
            checks::has_other_anchor(&mut self.scanner(plan, selection), place, &snapshot, &decoder)
        };
        if epochs.is_cut || epochs.lacks_marks && has_other_anchor() {
            let cause = format!("the index of `{}` has records of a log that was cut short since", topic.name);
            let next_step = format!("`klane index sync {}` rebuilds it.", topic.name);
            return Err(Problem::new(ErrorCode::IndexStale, cause, next_step));
        }
        Ok(snapshot)
    }

    fn scanner(&self, plan: &Arc<ReadPlan>, selection: &Selection) -> Scanner {
        let selection = Selection { formats: selection.formats.clone(), ..Selection::default() };
        Scanner::new(self.context.records.clone(), selection, plan.clone(), Arc::default())
    }

    fn storage(
        &self,
        store: &IndexStore,
        snapshot: &IndexSnapshot,
        (plan, place): (&Arc<ReadPlan>, usize),
        selection: &Selection,
        need: &MatchUse,
    ) -> HitAction {
        let has_lost_records = || {
            let hits = sample::hits(snapshot, plan, place, selection);
            let has_lost = checks::has_lost_records(&mut self.scanner(plan, selection), place, snapshot, hits);
            if has_lost && let Err(error) = store.note_compacted() {
                tracing::debug!(%error, "the next search must find the compaction again");
            }
            has_lost
        };
        // The terminal UI asks for rows at every key, and reads each one whole before it shows more than its preview.
        let is_compacted = || {
            snapshot.state().compacted
                || self.context.is_compacted(&snapshot.manifest.identity.topic) != Some(false)
                || selection.index != IndexUse::Rows && has_lost_records()
        };
        match (need, selection.index) {
            (MatchUse::Count | MatchUse::Fields(_), IndexUse::Rows | IndexUse::Offline) => HitAction::Count,
            (MatchUse::Count | MatchUse::Fields(_), _) if !is_compacted() => HitAction::Count,
            // A preview has too little of a change event for its line.
            (MatchUse::Records, IndexUse::Rows) if snapshot.has_change_events() => HitAction::Fetch,
            (MatchUse::Records, IndexUse::Rows) => HitAction::Preview { may_be_gone: is_compacted() },
            (MatchUse::Records, IndexUse::Offline) => HitAction::Preview { may_be_gone: true },
            _ => HitAction::Fetch,
        }
    }
}

fn not_used(problem: &Problem) -> Warning {
    Warning::new(WarningKind::Index, format!("{problem} Until then, searches scan what it cannot answer."))
}
