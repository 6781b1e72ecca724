//! The publisher's side. Of several on one topic one writes, and the others stand by until it goes quiet.

mod round;

use std::time::{Duration, Instant};

use super::format::{CATALOGUE, document_of_file, quiet_after};
use super::history_import::{self, HistoryImport, LocalHistory};
use super::log::{LogWriter, SharedLog};
use super::unfit;
use super::watcher::Watcher;
use super::wire::RunClock;
use crate::model::Problem;
use crate::projection::Snapshot;
use round::{PublishRound, PublishedState};

/// What a publisher writes, and how often.
#[derive(Clone, Copy, Debug)]
pub struct PublishOptions {
    pub version: u32,
    /// Between two rounds.
    pub period: Duration,
    /// Whether ACLs, quotas and users are published too.
    pub access: bool,
}

/// What a publisher is doing now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PublisherRole {
    /// The lanes have nothing to publish yet.
    Starting,
    Writing,
    StandingBy,
}

/// Writes this klane's tables and history to the shared topic.
pub struct Publisher {
    id: u32,
    options: PublishOptions,
    clock: RunClock,
    watcher: Option<Watcher>,
    state: Option<PublishedState>,
}

impl Publisher {
    pub fn new(options: PublishOptions) -> Self {
        let clock = RunClock::showing(0, Instant::now());
        Self { id: fastrand::u32(..), options, clock, watcher: None, state: None }
    }

    /// Call it whenever the log has been opened. One that it has not seen yet is read from its start.
    pub async fn open(&mut self, log: &impl SharedLog) -> Result<(), Problem> {
        if self.watcher.take_if(|watcher| !watcher.continues_in(log.identity())).is_some() {
            self.state = None;
        }
        if self.watcher.is_none() {
            let watcher = Watcher::from_start(log, self.options.version).await?;
            watcher.check()?;
            if let Some(offset) = watcher.foreign {
                let why = format!("the record at offset {offset} is not klane's");
                return Err(unfit(&log.identity().name, why, "Name another topic; klane creates it if need be."));
            }
            self.watcher = Some(watcher);
        }
        Ok(())
    }

    /// Writes what has changed and a manifest, unless another publisher does. After an error, open the log again.
    pub async fn round(
        &mut self,
        (log, writer): (&impl SharedLog, &mut impl LogWriter),
        snapshot: impl Fn() -> Snapshot,
        history: &LocalHistory,
    ) -> Result<PublisherRole, Problem> {
        let Some(watcher) = &mut self.watcher else { return Ok(PublisherRole::Starting) };
        // A round that fails has written documents which no manifest names, so the next starts from the last manifest.
        let mut state = self.state.take();
        watcher.catch_up(log).await?;
        watcher.check()?;
        let rival = watcher.manifests.get(&self.options.version).filter(|seen| seen.manifest.publisher != self.id);
        if let Some(rival) = rival {
            // Of two that began at once, the one with the lower id goes on.
            let was_writing =
                state.take().is_some_and(|state| state.written_at.elapsed() < quiet_after(self.options.period));
            if !rival.is_overdue() && (!was_writing || rival.manifest.publisher < self.id) {
                return Ok(PublisherRole::StandingBy);
            }
        }
        if snapshot().topology.is_none_or(|topology| topology.cluster_id != log.identity().cluster_id) {
            return Ok(PublisherRole::Starting);
        }
        let state = match state {
            Some(state) => state,
            None => take_over(watcher, log, history, self.options.version).await?,
        };
        let round = PublishRound { id: self.id, options: self.options, clock: self.clock, watcher, writer, state };
        self.state = Some(round.run(snapshot(), &history.store).await?);
        Ok(PublisherRole::Writing)
    }
}

/// The topic's history goes onto this disk before any of it is replaced.
async fn take_over(
    watcher: &Watcher,
    log: &impl SharedLog,
    history: &LocalHistory,
    version: u32,
) -> Result<PublishedState, Problem> {
    let mut import = HistoryImport::default();
    while !import.step(watcher, log, history).await? {}
    let Some(seen) = watcher.manifests.get(&version) else { return Ok(PublishedState::inheriting([])) };
    let mut documents = seen.manifest.documents.clone();
    match history_import::catalogue(watcher, log, seen).await? {
        Some(found) => documents.extend(found.files.into_iter().map(|(name, it)| (document_of_file(&name), it))),
        None => drop(documents.remove(CATALOGUE)),
    }
    Ok(PublishedState::inheriting(documents))
}
