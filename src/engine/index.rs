//! Searches, and the index that speeds them. Nothing here waits unless it is `async`.

use std::sync::Arc;

use tokio::runtime::Handle;

use super::Engine;
use crate::config::Settings;
use crate::index::planner::IndexPlanner;
pub use crate::index::store::{Completion, Policy, SyncMode};
pub use crate::index::sync::{Estimate, IndexStatus, Indexes, Reclaimed, SyncProgress, SyncReport, SyncRequest};
use crate::index::sync::{IndexContext, Indexer};
use crate::model::{GapReason, Hit, Problem, Record, Warning};
use crate::payload::Formats;
use crate::projection::Projection;
use crate::records::aggregate::{Answered, Question, Updates};
use crate::records::{ReadEvent, ReadJob, ReadRequest, Records, Selection, topics};

/// The indexer, and the reader whose searches use its indexes.
pub(super) struct IndexServices {
    indexer: Arc<Indexer>,
    /// With the planner.
    pub(super) records: Records,
}

impl IndexServices {
    pub fn new(settings: &Settings, records: &Records, projection: Arc<Projection>, _: &Handle) -> Self {
        let context = Arc::new(IndexContext::new(settings, records.clone()));
        let records = records.with_planner(Arc::new(IndexPlanner::new(context.clone())));
        Self { indexer: Arc::new(Indexer::new(context, projection)), records }
    }

    pub fn enforce_masks(&self) -> Vec<Warning> {
        self.indexer.context.enforce_masks()
    }

    /// Learns which cluster this is, if it answers at once and masks depend on that.
    pub async fn learn_cluster_id(&self) {
        if self.records.client_settings.protection.needs_id() {
            self.indexer.context.learn_cluster_id().await;
        }
    }
}

impl Engine {
    /// A page or a search, in order.
    pub fn read(&self, request: ReadRequest) -> ReadJob {
        self.0.indexing.records.read(request)
    }

    /// The same, with previews where the selection lets the index answer alone.
    pub fn hits(&self, request: ReadRequest) -> ReadJob<Vec<Hit>> {
        self.0.indexing.records.hits(request)
    }

    /// Gives no records: the count is the summary's `records`, and `matched` in the progress until then.
    pub fn count(&self, selection: Selection) -> ReadJob<Vec<Hit>> {
        self.0.indexing.records.count(selection)
    }

    /// The job gives the final answer just before its summary.
    pub fn ask<Q: Question>(&self, question: Q, updates: Updates) -> ReadJob<Answered<Q::Answer>> {
        self.0.indexing.records.ask(question, updates)
    }

    /// Every match, as soon as it is found: in offset order within each partition, and in no order between them.
    pub fn gather(&self, selection: Selection) -> ReadJob {
        self.0.indexing.records.gather(selection)
    }

    /// The whole records at these partitions and offsets. One that is missing from the answer is gone.
    pub async fn fetch_hits(
        &self,
        topic: &str,
        spots: Vec<(i32, i64)>,
        formats: &Formats,
    ) -> Result<Vec<Arc<Record>>, Problem> {
        let selection = Selection { topics: vec![topic.to_owned()], formats: formats.clone(), ..Selection::default() };
        let mut job = self.0.records.fetch(selection, spots);
        let mut found = Vec::new();
        while let Some(event) = job.next().await {
            match event {
                ReadEvent::Records(records) => found.extend(records),
                ReadEvent::Progress(_) => {}
                ReadEvent::Failed(problem) => return Err(problem),
                ReadEvent::Done(summary) => {
                    if let Some(gap) = summary.gaps.into_iter().find(|gap| gap.reason != GapReason::Expired) {
                        let cause = format!("{topic} p{} could not be read", gap.partition);
                        return Err(Problem::new(gap.reason.error_code(), cause, gap.detail));
                    }
                }
            }
        }
        Ok(found)
    }

    /// Keeps [`Self::indexes`] fresh, runs `auto` syncs and keeps the disk budget, until the engine is dropped.
    pub fn run_indexer(&self) {
        self.0.indexing.indexer.run();
    }

    /// A change comes with a commit.
    pub fn indexes(&self) -> Arc<Indexes> {
        self.0.indexing.indexer.table()
    }

    /// For a command that runs no indexer. It works with the cluster down.
    pub async fn read_indexes(&self) -> Result<Arc<Indexes>, Problem> {
        self.0.indexing.indexer.context.learn_cluster_id().await;
        self.with_indexer(|indexer| indexer.context.require_one_cluster().map(|()| indexer.refresh())).await
    }

    /// The indexed topics that these names and globs mean; with none, all. It works with the cluster down.
    pub async fn indexed_topics(&self, patterns: Vec<String>) -> Result<Vec<Arc<str>>, Problem> {
        self.0.indexing.indexer.context.learn_cluster_id().await;
        self.with_indexer(move |indexer| indexer.indexed_topics(&patterns)).await
    }

    /// The cluster's topics that these names and globs mean.
    pub async fn topics_matching(&self, patterns: &[String]) -> Result<Vec<Arc<str>>, Problem> {
        let (cluster_id, topics) = topics::resolve(&self.0.records.client, patterns).await?;
        self.0.indexing.indexer.context.cluster_key(cluster_id.as_deref());
        Ok(topics.iter().map(|topic| topic.name.clone()).collect())
    }

    /// Whether the index leaves so little of this search to Kafka that it can run at each key.
    pub fn answers_from_index(&self, selection: &Selection) -> bool {
        self.0.indexing.indexer.answers(selection)
    }

    /// Ways to finish the field name or the value with which `typed` ends, likeliest first.
    pub fn complete_query(&self, topic: &str, typed: &str) -> Vec<Completion> {
        self.0.indexing.indexer.complete(topic, typed)
    }

    pub async fn estimate_index(&self, topic: &str, formats: &Formats) -> Result<Estimate, Problem> {
        let topic = topic.to_owned();
        let formats = formats.clone();
        self.with_indexer(move |indexer| indexer.estimate(&topic, &formats)).await
    }

    /// Creates the index if there is none. It goes on if the future is dropped.
    pub async fn sync_index(&self, request: SyncRequest) -> Result<SyncReport, Problem> {
        self.change_indexes(move |indexer| indexer.sync(&request)).await
    }

    pub fn sync_progress(&self, topic: &str) -> Option<SyncProgress> {
        self.0.indexing.indexer.progress(topic)
    }

    /// What the sync has read is kept.
    pub fn cancel_sync(&self, topic: &str) {
        self.0.indexing.indexer.cancel(topic);
    }

    /// The default, for a topic with no index that can be read.
    pub async fn index_policy(&self, topic: &str) -> Result<Policy, Problem> {
        let topic = topic.to_owned();
        self.with_indexer(move |indexer| Ok(indexer.policy(&topic).unwrap_or_default())).await
    }

    /// What is now unwanted goes at once. What is newly wanted comes with the next sync.
    pub async fn set_index_policy(&self, topic: &str, policy: Policy) -> Result<Reclaimed, Problem> {
        let topic = topic.to_owned();
        self.change_indexes(move |indexer| indexer.set_policy(&topic, &policy)).await
    }

    pub async fn drop_index(&self, topic: &str) -> Result<Reclaimed, Problem> {
        let topic = topic.to_owned();
        self.change_indexes(move |indexer| indexer.delete(&topic)).await
    }

    /// Gives back the space of expired and trimmed records and of deleted topics, and keeps the budget.
    pub async fn collect_index_garbage(&self) -> Result<Reclaimed, Problem> {
        self.0.indexing.indexer.context.learn_cluster_id().await;
        self.change_indexes(|indexer| Ok(indexer.collect_garbage())).await
    }

    /// The table shows the change by the time that the caller hears of it.
    async fn change_indexes<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Indexer) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.with_indexer(|indexer| {
            let outcome = work(indexer);
            indexer.refresh();
            outcome
        })
        .await
    }

    async fn with_indexer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Indexer) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let indexer = self.0.indexing.indexer.clone();
        self.0.records.off_thread(move || work(&indexer)).await?
    }
}
