//! The reader's side: a snapshot from the latest manifest, whole or not at all.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::history_import::{HistoryImport, LocalHistory};
use super::log::SharedLog;
use super::off_thread;
use super::watcher::{SeenManifest, Watcher};
use super::wire::{RunClock, TABLES};
use crate::model::{ErrorCode, Problem, time};
use crate::projection::{LaneHealth, LaneId, LaneState, Snapshot};

/// What a publisher that is at work last wrote.
#[derive(Clone, Debug)]
pub struct PublishedSnapshot {
    pub snapshot: Snapshot,
    pub written_at: Instant,
    /// With no further heartbeat, the publisher is quiet from then on.
    pub quiet_at: Instant,
}

struct Loaded {
    published: PublishedSnapshot,
    seen: SeenManifest,
    /// Of the tables in the snapshot.
    checksums: HashMap<&'static str, u64>,
}

/// Reads a publisher's tables and history from the shared topic.
pub struct Subscriber {
    version: u32,
    watcher: Watcher,
    loaded: Option<Loaded>,
    import: HistoryImport,
}

impl Subscriber {
    pub async fn join(log: &impl SharedLog, version: u32) -> Result<Self, Problem> {
        let watcher = Watcher::from_end(log, log.identity().extent.end, version).await?;
        Ok(Self { version, watcher, loaded: None, import: HistoryImport::default() })
    }

    /// Waits up to `wait` for the publisher's next records.
    pub async fn listen(&mut self, log: &impl SharedLog, wait: Duration) -> Result<(), Problem> {
        self.watcher.listen(log, wait).await
    }

    /// A part of the history, whether or not the publisher is still there. Says whether that was the last.
    pub async fn take_history(&mut self, log: &impl SharedLog, history: &LocalHistory) -> Result<bool, Problem> {
        self.import.step(&self.watcher, log, history).await
    }

    /// A table that has not changed is the same `Arc` as the last time.
    pub async fn tables(&mut self, log: &impl SharedLog) -> Result<PublishedSnapshot, Problem> {
        let topic = &log.identity().name;
        let (seen, written_at) = self.live_manifest(topic)?;
        let before = self.loaded.as_ref().filter(|loaded| loaded.seen.manifest.publisher == seen.manifest.publisher);
        if let Some(same) = before.filter(|before| before.seen.offset == seen.offset) {
            return Ok(same.published.clone());
        }
        let damaged = |table: &str| {
            let cause = format!("the table `{table}` in `{topic}` is damaged or incomplete");
            Problem::new(ErrorCode::Damaged, cause, "If that lasts, restart the publisher.")
        };
        let (mut snapshot, mut checksums) =
            before.map(|before| (before.published.snapshot.clone(), before.checksums.clone())).unwrap_or_default();
        let clock = RunClock::showing(seen.manifest.tick, written_at);
        for table in &TABLES {
            let Some(location) = seen.manifest.documents.get(table.name) else {
                (table.clear)(&mut snapshot);
                checksums.remove(table.name);
                continue;
            };
            if checksums.insert(table.name, location.checksum) != Some(location.checksum) {
                let json = self.watcher.document(log, location).await?.ok_or_else(|| damaged(table.name))?;
                let read = off_thread(move || Ok((table.read)(&mut snapshot, &json, clock).map(|()| snapshot)));
                snapshot = read.await?.map_err(|_| damaged(table.name))?;
            }
        }
        if snapshot.topology.as_ref().is_none_or(|topology| topology.cluster_id != seen.manifest.cluster_id) {
            return Err(damaged("topology"));
        }
        let health = |id: LaneId| {
            let lane = seen.manifest.lanes.get(id.name());
            let earlier = before.filter(|before| before.seen.manifest.lanes.get(id.name()) == lane);
            let fresh = || Arc::new(lane.map_or_else(|| unpublished(id, topic), |lane| lane.restore(id, clock)));
            earlier.map_or_else(fresh, |earlier| earlier.published.snapshot.lanes[id as usize].clone())
        };
        snapshot.lanes = LaneId::ALL.map(health).into();

        let published = PublishedSnapshot { snapshot, written_at, quiet_at: written_at + seen.manifest.quiet_after() };
        self.watcher.forget_chunks_before(seen.offset);
        self.loaded = Some(Loaded { published: published.clone(), seen, checksums });
        Ok(published)
    }

    fn live_manifest(&self, topic: &str) -> Result<(SeenManifest, Instant), Problem> {
        self.watcher.check()?;
        let start_one = format!("Start one with `klane serve --writable --publish {topic}`.");
        let Some(seen) = self.watcher.manifests.values().max_by_key(|seen| seen.version) else {
            return Err(match self.watcher.foreign {
                Some(_) => Problem::new(
                    ErrorCode::NoState,
                    format!("`{topic}` holds records that are not klane's"),
                    "Check the name.",
                ),
                None => Problem::new(ErrorCode::NoState, format!("no publisher has written to `{topic}`"), start_one),
            });
        };
        if seen.version < self.version {
            let cause = format!("`{topic}` has format {}, of which this klane reads only the history", seen.version);
            return Err(Problem::new(ErrorCode::OlderVersion, cause, "Upgrade the publisher."));
        }
        let last = time::format_rfc3339(seen.manifest.written_at_ms);
        match seen.at {
            Some(at) if seen.is_live() => Ok((seen.clone(), at)),
            Some(_) => Err(Problem::new(
                ErrorCode::Quiet,
                format!("the publisher of `{topic}` has been quiet since {last}"),
                start_one,
            )),
            None => {
                let cause = format!("the last heartbeat in `{topic}` is dated {last}, ahead of this clock");
                Err(Problem::new(ErrorCode::Clock, cause, "Check the clocks of both hosts."))
            }
        }
    }
}

fn unpublished(id: LaneId, topic: &str) -> LaneHealth {
    let cause = format!("the publisher of `{topic}` does not share the {}", id.name());
    let error =
        Problem::new(ErrorCode::NotPublished, cause, "Start it with --publish-access, or this klane with --no-attach.");
    LaneHealth { state: LaneState::Off, error: Some(error), ..LaneHealth::pending(id) }
}
