//! Keeps the names of the topics and groups that klane has seen, for shell completion.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use crate::config::user_state::names::NameStore;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Engine {
    /// It asks Kafka nothing, and waits for the disk. A failure costs only the completion, so it is only logged.
    pub fn store_names(&self) {
        let mut topics = std::mem::take(&mut *self.0.client.seen_topics.lock());
        let mut groups = std::mem::take(&mut *self.0.client.seen_groups.lock());
        let snapshot = self.snapshot();
        if snapshot.attachment.is_some() {
            snapshot.topology.iter().for_each(|topology| topics.add(topology.topics.keys().cloned(), true));
            snapshot.groups.iter().for_each(|table| groups.add(table.by_name.keys().cloned(), false));
        }
        let settings = self.settings();
        let entry = settings.is_listed.then_some(settings.cluster_name.as_str());
        let store = NameStore::new(&settings.paths.data_dir, entry, &settings.connection.bootstrap[0]);
        if let Err(problem) = store.update(&topics, &groups) {
            tracing::debug!(%problem, "the names for completion were not stored");
        }
    }

    /// The same from time to time, until the last clone of the engine is dropped.
    pub fn keep_storing_names(&self) {
        let parts = Arc::downgrade(&self.0);
        self.0.runtime.spawn(async move {
            let mut pause = FIRST_PAUSE;
            loop {
                tokio::time::sleep(pause).await;
                let Some(engine) = parts.upgrade().map(Self) else { return };
                let _ = tokio::task::spawn_blocking(move || engine.store_names()).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        });
    }
}
