//! The disk budget, and garbage. What is cheapest to lose goes first.

use std::sync::Arc;
use std::time::Duration;

use super::{Indexer, Reclaimed, notice, tighten};
use crate::index::store::{IndexError, IndexSnapshot, IndexStore, IndexWriter, RewritePolicy};
use crate::kafka::{KafkaError, OffsetSpec, PartitionRef};
use crate::model::{Warning, text, time};

impl Indexer {
    /// Gives back the space of all that no search can use, and then keeps the budget.
    pub fn collect_garbage(&self) -> Reclaimed {
        let before = self.context.index_folder.bytes();
        let mut warnings = self.context.enforce_masks();
        let own = self.cluster().map(|cluster_id| self.context.index_folder.stores(&cluster_id)).unwrap_or_default();
        let mut unreachable = None;
        for store in self.context.index_folder.all() {
            let collect = |writer: IndexWriter| {
                if !store.exists() {
                    return writer.delete();
                }
                if unreachable.is_none() && own.iter().any(|own| Arc::ptr_eq(own, &store)) {
                    match self.follow_retention(&writer)? {
                        Ok(true) => {}
                        Ok(false) => {
                            warnings
                                .push(notice(format!("the topic `{}` was deleted, so its index was too", store.topic)));
                            return writer.delete();
                        }
                        Err(error) => unreachable = Some(error),
                    }
                }
                tighten(&writer, RewritePolicy::Eager)
            };
            if let Err(error) = IndexWriter::new(&store, Duration::ZERO).and_then(collect) {
                warnings.push(notice(error.problem(&store.topic).to_string()));
            }
        }
        if let Some(error) = unreachable {
            let cause = crate::model::Problem::from(error).cause;
            warnings.push(notice(format!("expired records stay, since the cluster could not be asked: {cause}")));
        }
        warnings.extend(self.keep_budget(None));
        Reclaimed { bytes: before.saturating_sub(self.context.index_folder.bytes()), warnings }
    }

    /// Trims what has expired. Says whether the topic that was indexed still exists.
    fn follow_retention(&self, writer: &IndexWriter) -> Result<Result<bool, KafkaError>, IndexError> {
        let records = &self.context.records;
        let name = &writer.store().topic;
        let identity = writer.open()?.manifest.identity.clone();
        let metadata = match records.runtime.block_on(records.client.metadata(Some(std::slice::from_ref(name)))) {
            Ok(metadata) => metadata,
            Err(error) => return Ok(Err(error)),
        };
        let topic = match metadata.topic(name) {
            _ if self.context.cluster_key(metadata.topology.cluster_id.as_deref()) != identity.cluster_id => {
                return Ok(Ok(true));
            }
            Ok(topic) if topic.id.0 == identity.topic_id => topic,
            Ok(_) | Err(KafkaError::NoTopic(_)) => return Ok(Ok(false)),
            Err(_) => return Ok(Ok(true)),
        };
        let partitions: Vec<PartitionRef> = PartitionRef::all_of(topic).collect();
        let starts = records.runtime.block_on(records.client.log_offsets(&partitions, OffsetSpec::Start));
        let floors =
            partitions.iter().zip(starts).filter_map(|(log, start)| Some((log.partition, start.ok()?))).collect();
        writer.trim(&floors)?;
        writer.note(|state| {
            for (partition, log) in &mut state.logs {
                log.start = floors.get(partition).map_or(log.start, |&floor| floor.min(log.end));
            }
        })?;
        Ok(Ok(true))
    }

    /// Records grow too old with no sync to notice it.
    pub(super) fn trim_by_age(&self) {
        for store in self
            .context
            .index_folder
            .all()
            .iter()
            .filter(|store| store.policy().is_ok_and(|policy| policy.max_age.is_some()))
        {
            if let Err(error) =
                IndexWriter::new(store, Duration::ZERO).and_then(|writer| tighten(&writer, RewritePolicy::Lazy))
            {
                tracing::debug!(%error, topic = &*store.topic, "an index was not trimmed");
            }
        }
    }

    /// First the space of what is already unwanted, then the oldest records of the droppable index that was used
    /// longest ago. `own` is a writer that the caller holds.
    pub(super) fn keep_budget(&self, own: Option<&IndexWriter>) -> Vec<Warning> {
        let index_folder = &self.context.index_folder;
        let budget = self.context.config.budget;
        let is_over = || index_folder.bytes() > budget;
        if !is_over() {
            return Vec::new();
        }
        let mut stores = index_folder.all();
        stores.sort_by_cached_key(|store| store.last_used());
        let with_writer = |store: &Arc<IndexStore>, work: &mut dyn FnMut(&IndexWriter) -> Result<(), IndexError>| {
            let outcome = match own.filter(|own| Arc::ptr_eq(own.store(), store)) {
                Some(own) => work(own),
                None => IndexWriter::new(store, Duration::ZERO).and_then(|writer| {
                    if store.exists() { writer.open().and_then(|_| work(&writer)) } else { writer.delete() }
                }),
            };
            outcome.unwrap_or_else(|error| tracing::debug!(%error, topic = &*store.topic, "an index gave no space"));
        };
        for store in stores.iter().take_while(|_| is_over()) {
            with_writer(store, &mut |writer| {
                writer.trim_to_policy(time::now_ms())?;
                writer.tidy(RewritePolicy::Eager, &|| true)
            });
        }
        let mut warnings = Vec::new();
        let budget = text::size(budget);
        for store in stores.iter().filter(|store| store.policy().is_ok_and(|policy| !policy.pinned)) {
            let mut lost = false;
            with_writer(store, &mut |writer| {
                while is_over() && writer.evict_oldest()? {
                    lost = true;
                }
                Ok(())
            });
            warnings.extend(lost.then(|| {
                let topic = &store.topic;
                notice(format!(
                    "the index of `{topic}` gave up its oldest records to stay within index.budget ({budget})"
                ))
            }));
        }
        warnings.extend(is_over().then(|| {
            notice(format!(
                "the indexes exceed index.budget ({budget}), and the rest is pinned or in use; raise it, or drop one"
            ))
        }));
        warnings
    }

    /// Whether what the budget once took from this index would fit again.
    pub(super) fn has_room_for_evicted(&self, snapshot: &IndexSnapshot) -> bool {
        let state = snapshot.state();
        let below =
            |(partition, floor): (&i32, &i64)| floor - state.logs.get(partition).map_or(0, |log| log.start.min(*floor));
        let evicted = state.floors.iter().map(below).sum::<i64>().unsigned_abs();
        let bytes: u64 = snapshot.segments().iter().map(|segment| segment.data.bytes).sum();
        let needed = evicted.saturating_mul(bytes.div_ceil(snapshot.records().max(1)));
        snapshot.manifest.policy.pinned
            || self.context.index_folder.bytes().saturating_add(needed) <= self.context.config.budget
    }
}
