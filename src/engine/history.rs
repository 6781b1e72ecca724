//! The cluster's past: recording it, and reading it back.

use std::sync::Arc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::Engine;
use crate::cluster::history::{
    ChangeFeed, Clocks, ClusterChange, Curve, HistoryStore, RecordedStalls, Recorder, Series, TimeSpan, Viewer,
};
use crate::model::{Problem, off_thread, time};

/// The longest rest between two turns.
const TURN: Duration = Duration::from_secs(1);
/// The rest after a turn that failed.
const RETRY: Duration = Duration::from_secs(5);
/// How much later a publisher's sample may reach this disk.
const SHARING_DELAY: Duration = Duration::from_secs(10);
/// What says who is logged in.
const IDENTITY: [&str; 5] = [
    "sasl.username",
    "sasl.oauthbearer.client.id",
    "sasl.kerberos.principal",
    "ssl.certificate.location",
    "ssl.keystore.location",
];

/// Records for as long as it is asked for turns.
pub struct HistoryRecording {
    engine: Engine,
    recorder: Option<Recorder>,
    rest: Duration,
}

impl HistoryRecording {
    /// The first turn comes at once. Says whether this klane is the one that records.
    pub async fn turn(&mut self) -> Result<bool, Problem> {
        tokio::time::sleep(self.rest).await;
        self.engine.take_shared_history().await;
        let engine = self.engine.clone();
        let mut recorder = self.recorder.take();
        let outcome = off_thread(move || Ok((engine.record(&mut recorder), recorder))).await;
        let outcome = outcome.and_then(|(outcome, recorder)| {
            self.recorder = recorder;
            outcome
        });
        self.rest = if outcome.is_ok() { TURN.min(self.engine.settings().history.sample_period) } else { RETRY };
        outcome
    }
}

impl Engine {
    /// It records what the lanes have read, so they should be running.
    pub fn recording(&self) -> HistoryRecording {
        HistoryRecording { engine: self.clone(), recorder: None, rest: Duration::ZERO }
    }

    fn record(&self, recorder: &mut Option<Recorder>) -> Result<bool, Problem> {
        let (settings, snapshot) = (self.settings(), self.snapshot());
        let Some(topology) = &snapshot.topology else { return Ok(false) };
        let data_dir = &settings.paths.data_dir;
        let name = &settings.cluster_name;
        let store = HistoryStore::of(data_dir, name, Some(topology));
        // The same address can come to lead to another cluster.
        recorder.take_if(|recorder| recorder.store().folder != store.folder);
        let recorder = recorder.get_or_insert_with(|| {
            if let Some(id) = topology.cluster_id.as_ref().filter(|_| settings.history.record)
                && let Err(problem) = HistoryStore::remember_name(data_dir, name, id)
            {
                tracing::warn!(%problem, "the cluster's id could not be stored");
            }
            let connection = &settings.connection;
            let hash = |text: String| xxh3_64(text.as_bytes()) as u32;
            let identity = IDENTITY.map(|key| connection.properties.get(key).map_or("", |property| property.expose()));
            let dialled = connection
                .bootstrap
                .iter()
                .map(|address| connection.broker_map.get(address).unwrap_or(address).to_string());
            let viewer = Viewer { login: hash(identity.join("\n")), listener: hash(Vec::from_iter(dialled).join(",")) };
            Recorder::new(store, settings.history.clone(), settings.tuning.clone(), viewer)
        });
        // The publisher records, and what it stores comes through the topic.
        if self.is_attached() {
            recorder.pause();
            return Ok(false);
        }
        let outcome = recorder.turn(&snapshot, Clocks::read());
        self.0.stalls.store(recorder.stalls().clone());
        outcome
    }

    /// From memory. A [`HistoryRecording`] keeps it fresh.
    pub fn stalls(&self) -> Arc<RecordedStalls> {
        self.0.stalls.load_full()
    }

    /// From the disk, for a command that reads once. It is empty if the history cannot be read.
    pub async fn load_standstills(&self) -> Arc<RecordedStalls> {
        Arc::new(self.with_history(|store| store.stalls()).await.unwrap_or_default())
    }

    pub async fn curve(&self, series: Series, span: TimeSpan) -> Result<Curve, Problem> {
        self.with_history(move |store| store.curve(&series, span)).await
    }

    pub async fn feed(
        &self,
        span: TimeSpan,
        limit: usize,
        is_wanted: impl Fn(&ClusterChange) -> bool + Send + 'static,
    ) -> Result<ChangeFeed, Problem> {
        let mut feed = self.with_history(move |store| store.feed(span, limit, is_wanted)).await?;
        self.drop_pending(&mut feed.unwatched, span);
        Ok(feed)
    }

    /// The moments since the last sample are no blank while the next one is still to come.
    pub fn drop_pending(&self, blanks: &mut Vec<TimeSpan>, span: TimeSpan) {
        let delay = if self.is_attached() { SHARING_DELAY } else { 2 * TURN };
        let due = time::now_ms() - (self.settings().history.sample_period + delay).as_millis() as i64;
        blanks.pop_if(|last| last.to == span.to && last.from > span.from && last.from >= due);
    }

    async fn with_history<T: Send + 'static>(
        &self,
        read: impl FnOnce(HistoryStore) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.take_shared_history().await;
        let settings = self.settings();
        let topology = self.snapshot().topology;
        let data_dir = settings.paths.data_dir.clone();
        let name = settings.cluster_name.clone();
        off_thread(move || read(HistoryStore::of(&data_dir, &name, topology.as_deref()))).await
    }
}
