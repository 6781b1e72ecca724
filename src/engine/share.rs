//! State kept in Kafka: publishing the projection and the history, and attaching to what another klane publishes.

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use super::{Engine, LaneNeeds, Parts};
use crate::cluster::history::HistoryStore;
pub use crate::cluster::share::PublisherRole;
use crate::cluster::share::{
    LocalHistory, NEWER, PublishOptions, PublishedSnapshot, Publisher, SharedTopic, Subscriber, TopicWriter, UNFIT,
    VERSION,
};
use crate::kafka::Client;
use crate::kafka::change::{Acks, ClusterWriter};
use crate::model::{ErrorCode, Job, Problem, supervised, time};
use crate::projection::{LaneId, LaneState, Snapshot, TableOrigin};

/// How long a fetch waits for the next heartbeat.
const LISTEN: Duration = Duration::from_secs(1);
/// After a failure, a pause that doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// What this engine publishes to, or takes from, a shared topic.
#[derive(Default)]
pub(super) struct ShareState {
    published: OnceLock<Arc<str>>,
    /// Set once the topic's history has first been taken in, or could not be.
    history: OnceCell<()>,
    follower: Mutex<JoinSet<()>>,
}

/// Publishes until it is dropped. An event comes whenever the role or the problem changes.
pub type PublishJob = Job<Result<PublisherRole, Problem>>;

/// Whether publishing again is of no use until somebody changes the topic, the rights or the command.
pub fn is_refusal(problem: &Problem) -> bool {
    [UNFIT, ErrorCode::OtherCluster, ErrorCode::Denied].contains(&problem.code)
}

impl Engine {
    /// It publishes what the lanes have read and a [`HistoryRecording`](super::history::HistoryRecording) has stored. Start it first.
    pub fn publish(&self, topic: &str, access: bool) -> Result<PublishJob, Problem> {
        let settings = self.settings();
        let topic = Arc::<str>::from(topic.trim());
        let permit = self.permit().map_err(|problem| Problem {
            cause: format!("--publish writes to `{topic}`, and {} is read-only in klane", settings.cluster_name),
            next_step: "Add --writable, or set `writable = true` for the cluster.".into(),
            ..problem
        })?;
        if !settings.history.record {
            let cause =
                "a publisher keeps the topic's history, but the config file sets `record = false` under [history]";
            return Err(Problem::new(ErrorCode::BadConfig, cause, "Remove that line."));
        }
        let _ = self.0.sharing.published.set(topic.clone());
        let engine = self.clone();
        let writer = ClusterWriter::new(self.0.client.clone(), permit);
        let terms = PublishOptions { version: VERSION, period: settings.tuning.publish_period, access };
        Ok(PublishJob::spawn(&self.0.runtime, 16, |sender| async move {
            let mut publisher = Publisher::new(terms);
            let mut pause = FIRST_PAUSE;
            let mut last = Ok(PublisherRole::Starting);
            let mut tell = |now: Result<PublisherRole, Problem>| {
                if now != last && sender.events.try_send(now.clone()).is_ok() {
                    last = now;
                }
            };
            loop {
                let on_round = |role| {
                    pause = FIRST_PAUSE;
                    tell(Ok(role));
                };
                let publishing = engine.keep_publishing(&mut publisher, &writer, &topic, on_round);
                let Err(problem) = supervised("publishing", publishing).await.flatten();
                // A topic that was just created is not yet known to every broker.
                if pause > FIRST_PAUSE || is_refusal(&problem) || problem.code == NEWER {
                    tell(Err(problem.clone()));
                }
                if problem.code == NEWER {
                    return;
                }
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }))
    }

    async fn keep_publishing(
        &self,
        publisher: &mut Publisher,
        writer: &ClusterWriter,
        name: &Arc<str>,
        mut on_round: impl FnMut(PublisherRole),
    ) -> Result<std::convert::Infallible, Problem> {
        let (topic, room) = SharedTopic::prepare(&self.0.client, writer, name).await?;
        publisher.open(&topic).await?;
        self.take_shared_history().await;
        let producer = writer.producer(Acks::All).await?;
        let local_history = self.0.local_history(&topic);
        let mut log_writer = TopicWriter::new(&producer, &topic, room);
        loop {
            on_round(publisher.round((&topic, &mut log_writer), || self.snapshot(), &local_history).await?);
            tokio::time::sleep(self.settings().tuning.publish_period).await;
        }
    }

    /// A publisher reads the cluster itself, whatever the config file says.
    pub(super) fn attached_topic(&self) -> Option<&Arc<str>> {
        self.settings().attach.as_ref().filter(|_| self.0.sharing.published.get().is_none())
    }

    /// Whether the tables are a publisher's, or may be about to be.
    pub(super) fn is_attached(&self) -> bool {
        self.0.projection.attachment.load().as_ref().is_some_and(|attachment| attachment.problem().is_none())
    }

    pub(super) fn is_following(&self) -> bool {
        !self.0.sharing.follower.lock().is_empty()
    }

    pub(super) fn follow(&self, topic: &Arc<str>) {
        let mut follower = self.0.sharing.follower.lock();
        if follower.is_empty() {
            self.0.lanes.set_origin(topic, TableOrigin::Undecided);
            let wait = LISTEN.min(self.settings().tuning.request_timeout / 2);
            let parts = Arc::downgrade(&self.0);
            let client = self.0.client.clone();
            let task = Follower { parts, client, topic: topic.clone(), wait, trusted_until: None, pause: FIRST_PAUSE };
            follower.spawn_on(task.run(), &self.0.runtime);
        }
    }

    /// For a command that reads once. Says whether the topic has served it.
    pub(super) async fn read_shared(&self, need: &LaneNeeds) -> bool {
        let Some(name) = self.attached_topic() else { return false };
        let lanes = need.lanes();
        let read = async {
            let (topic, mut subscriber) = join(&self.0.client, name).await?;
            let live = subscriber.tables(&topic).await?;
            match lanes.iter().find(|&&lane| is_unread(&live.snapshot, lane, need)) {
                None => Ok(live),
                Some(lane) => {
                    let cause = format!("the publisher of `{name}` has not read the {}", lane.name());
                    Err(Problem::new(ErrorCode::Pending, cause, "It may just have started, or have no registry."))
                }
            }
        };
        let origin = read.await.map_or_else(TableOrigin::OwnLanes, |live| {
            self.0.lanes.adopt(&live.snapshot, lanes);
            TableOrigin::Topic(live.written_at)
        });
        self.0.lanes.set_origin(name, origin);
        self.is_attached()
    }

    /// Once in a run, before history is first read or recorded.
    pub(super) async fn take_shared_history(&self) {
        let name = self.0.sharing.published.get().or(self.attached_topic());
        let Some(name) = name.filter(|_| self.settings().history.record) else { return };
        let take = async {
            let (topic, mut subscriber) = join(&self.0.client, name).await?;
            let local_history = self.0.local_history(&topic);
            while !subscriber.take_history(&topic, &local_history).await? {}
            Ok(())
        };
        self.0.sharing.history.get_or_init(|| async { take.await.unwrap_or_else(note_lost_history) }).await;
    }
}

fn is_unread(shared: &Snapshot, lane: LaneId, need: &LaneNeeds) -> bool {
    match (shared.lane(lane).map(|health| health.state), need) {
        (Some(LaneState::Off), LaneNeeds::Subjects) => lane == LaneId::Subjects,
        (_, LaneNeeds::Findings { .. }) if lane == LaneId::Offsets => shared.evidence.is_none(),
        (state, _) => state == Some(LaneState::Pending),
    }
}

fn note_lost_history(problem: Problem) {
    tracing::warn!(%problem, "the shared history was not taken in");
}

async fn join(client: &Arc<Client>, name: &Arc<str>) -> Result<(SharedTopic, Subscriber), Problem> {
    let topic = SharedTopic::open(client, name).await?;
    let subscriber = Subscriber::join(&topic, VERSION).await?;
    Ok((topic, subscriber))
}

impl Parts {
    fn local_history(&self, topic: &SharedTopic) -> LocalHistory {
        let settings = &self.settings;
        let cluster = topic.cluster();
        let store = HistoryStore::of(&settings.paths.data_dir, &settings.cluster_name, Some(&cluster));
        LocalHistory { store, budget: settings.history.budget, clock: time::now_ms }
    }
}

/// Keeps the projection filled from the topic while it serves, and from the lanes while it does not.
struct Follower {
    parts: Weak<Parts>,
    client: Arc<Client>,
    topic: Arc<str>,
    wait: Duration,
    /// Until then a failure, such as that of a leader that moves, is no reason to fall back.
    trusted_until: Option<Instant>,
    pause: Duration,
}

impl Follower {
    async fn run(mut self) {
        loop {
            let Err(problem) = supervised("reading the shared topic", self.keep_following()).await.flatten();
            let is_final = problem.code == NEWER;
            self.fall_back(problem);
            if is_final {
                return;
            }
            tokio::time::sleep(self.pause).await;
            self.pause = LONGEST_PAUSE.min(self.pause * 2);
        }
    }

    async fn keep_following(&mut self) -> Result<std::convert::Infallible, Problem> {
        let (topic, mut subscriber) = join(&self.client, &self.topic).await?;
        let mut history_due = Instant::now();
        loop {
            match subscriber.tables(&topic).await {
                Ok(live) => self.adopt(live).await,
                Err(problem) if problem.code == NEWER => return Err(problem),
                Err(problem) => self.fall_back(problem),
            }
            // The first and largest part is taken beside this task, so that the tables do not wait for it.
            let parts = self.parts.upgrade().filter(|parts| parts.sharing.history.initialized());
            if let Some(local_history) =
                parts.filter(|_| history_due <= Instant::now()).map(|parts| parts.local_history(&topic))
                && let Err(problem) = subscriber.take_history(&topic, &local_history).await
            {
                note_lost_history(problem);
                history_due = Instant::now() + LONGEST_PAUSE;
            }
            subscriber.listen(&topic, self.wait).await?;
            self.pause = FIRST_PAUSE;
        }
    }

    async fn adopt(&mut self, live: PublishedSnapshot) {
        let Some(parts) = self.parts.upgrade() else { return };
        parts.lanes.stop().await;
        parts.lanes.set_origin(&self.topic, TableOrigin::Topic(live.written_at));
        parts.lanes.adopt_all(&live.snapshot);
        self.trusted_until = Some(live.quiet_at);
    }

    fn fall_back(&mut self, problem: Problem) {
        let is_trusted = problem.code != NEWER && self.trusted_until.is_some_and(|until| Instant::now() < until);
        if let Some(parts) = self.parts.upgrade().filter(|_| !is_trusted) {
            parts.lanes.set_origin(&self.topic, TableOrigin::OwnLanes(problem));
            Engine(parts).run_own_lanes();
        }
    }
}
