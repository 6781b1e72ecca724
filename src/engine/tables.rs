//! One method for each question about the cluster's state. The commands, HTTP and MCP only format what these give.

use std::sync::Arc;
use std::time::Duration;

use super::decoding::SchemaText;
use super::{Engine, LaneNeeds};
use crate::diagnosis::answers::{self, AnswerResult};
use crate::diagnosis::{
    Answer, BrokerDetail, BrokerRow, GroupDetail, GroupRow, MoveTables, RecordConsumer, TopicDetail, TopicRow,
    UnhealthyRow,
};
use crate::model::{Problem, off_thread};
use crate::projection::subjects::{Subject, Subjects};
use crate::projection::{Acl, LaneId, LaneState, Quota, ScramUser, Snapshot};

/// How long a question waits for the first read of a running lane, just after the start.
pub(super) const FIRST_READ: Duration = Duration::from_secs(5);

impl Engine {
    /// Whether lanes or a publisher keep the tables fresh. Questions then cost the cluster nothing.
    pub(super) fn is_live(&self) -> bool {
        self.0.lanes.are_running() || self.is_following()
    }

    /// The tables as they are kept, or else read for this once.
    pub(super) async fn tables(&self, need: LaneNeeds) -> Result<Snapshot, Problem> {
        if !self.is_live() {
            return self.read_once(need).await;
        }
        let has_tried = |snapshot: &Snapshot| {
            let is_tried = |&lane: &LaneId| snapshot.lane(lane).is_none_or(|health| health.state != LaneState::Pending);
            snapshot.lane(LaneId::Topology).is_some_and(|health| health.stale) || need.lanes().iter().all(is_tried)
        };
        let mut commits = self.commits();
        let waiting = async {
            while !has_tried(&self.snapshot()) {
                commits.next().await;
            }
        };
        let _ = tokio::time::timeout(FIRST_READ, waiting).await;
        let snapshot = self.snapshot();
        let never_connected = snapshot.lane(LaneId::Topology).filter(|_| snapshot.topology.is_none());
        never_connected.and_then(|lane| lane.error.clone()).map_or(Ok(snapshot), Err)
    }

    /// On a large cluster the rows take milliseconds to make.
    async fn answer<T: Send + 'static>(
        &self,
        need: LaneNeeds,
        make: impl FnOnce(&Snapshot) -> AnswerResult<T> + Send + 'static,
    ) -> AnswerResult<T> {
        let snapshot = self.tables(need).await?;
        off_thread(move || make(&snapshot)).await
    }

    /// Asks the brokers why a topic is missing, unless a server's clients could add to their load that way.
    async fn about_topic<T>(&self, name: &str, reply: AnswerResult<T>) -> AnswerResult<T> {
        let is_missing = self.snapshot().topology.is_some_and(|topology| !topology.topics.contains_key(name));
        if reply.is_err() && is_missing && !self.is_live() { Err(self.why_no_topic(name).await) } else { reply }
    }

    /// Tables that are read once have a rate only with `rate_over`.
    pub async fn topics(&self, rate_over: Option<Duration>) -> AnswerResult<Vec<TopicRow>> {
        self.answer(LaneNeeds::Topics { only: None, rate_over }, answers::topics).await
    }

    pub async fn topic(&self, name: &str, rate_over: Option<Duration>) -> AnswerResult<TopicDetail> {
        let snapshot =
            self.beside_connect(self.tables(LaneNeeds::Topics { only: Some(name.into()), rate_over })).await?;
        self.about_topic(name, answers::topic(&snapshot, name)).await
    }

    /// With a topic: the groups that read it, and their lag on it alone.
    pub async fn groups(&self, topic: Option<&str>) -> AnswerResult<Vec<GroupRow>> {
        let owned = topic.map(str::to_owned);
        let snapshot = self.judged_groups(None).await?;
        let reply = off_thread(move || answers::groups(&snapshot, owned.as_deref())).await;
        if let Some(name) = topic { self.about_topic(name, reply).await } else { reply }
    }

    /// Running lanes then read it often for a while.
    pub async fn group(&self, name: &str) -> AnswerResult<GroupDetail> {
        let answer = answers::group(&self.judged_groups(Some(name.into())).await?, name)?;
        self.look_at_groups([answer.value.row.group.name.clone()]);
        Ok(answer)
    }

    pub async fn readers(&self, topic: &str, partition: i32, offset: i64) -> AnswerResult<Vec<RecordConsumer>> {
        let snapshot = self.tables(LaneNeeds::Groups { only: None }).await?;
        self.about_topic(topic, answers::readers(&snapshot, topic, partition, offset)).await
    }

    pub async fn brokers(&self) -> AnswerResult<Vec<BrokerRow>> {
        self.answer(LaneNeeds::Brokers { only: None }, answers::brokers).await
    }

    pub async fn broker(&self, id: i32) -> AnswerResult<BrokerDetail> {
        self.answer(LaneNeeds::Brokers { only: Some(id) }, move |snapshot| answers::broker(snapshot, id)).await
    }

    pub async fn unhealthy(&self) -> AnswerResult<Vec<UnhealthyRow>> {
        self.answer(LaneNeeds::Unhealthy, answers::unhealthy).await
    }

    pub async fn reassignments(&self) -> AnswerResult<MoveTables> {
        self.answer(LaneNeeds::Reassignments, answers::reassignments).await
    }

    async fn with_subjects(&self) -> Result<Snapshot, Problem> {
        if self.settings().decoding.registry.is_none() && !self.is_live() {
            return Err(answers::no_registry());
        }
        self.tables(LaneNeeds::Subjects).await
    }

    pub async fn subjects(&self) -> AnswerResult<Arc<Subjects>> {
        answers::subjects(&self.with_subjects().await?)
    }

    /// With no version, the latest. The schema's text comes from the registry.
    pub async fn subject(&self, name: &str, version: Option<u32>) -> AnswerResult<(Arc<Subject>, SchemaText)> {
        let Answer { value, coverage } = answers::subject(&self.with_subjects().await?, name)?;
        Ok(Answer { value: (value, self.schema_text(name.to_owned(), version).await?), coverage })
    }

    pub async fn acls(&self) -> AnswerResult<Arc<Vec<Acl>>> {
        answers::acls(&self.tables(LaneNeeds::Acls).await?)
    }

    pub async fn quotas(&self) -> AnswerResult<Arc<Vec<Quota>>> {
        answers::quotas(&self.tables(LaneNeeds::Quotas).await?)
    }

    pub async fn users(&self) -> AnswerResult<Arc<Vec<ScramUser>>> {
        answers::users(&self.tables(LaneNeeds::Users).await?)
    }
}
