//! The publisher's side. Of several on one topic one writes, and the others stand by until it goes quiet.

mod round;

use std::time::{Duration, Instant};

use super::format::{CATALOGUE, document_of_file, patience};
use super::history_import::{self, HistoryImport, LocalHistory};
use super::log::{LogWriter, SharedLog};
use super::unfit;
use super::watcher::Watcher;
use super::wire::RunClock;
use crate::model::Problem;
use crate::projection::Snapshot;
use round::{PublishedState, Round};

#[derive(Clone, Copy, Debug)]
pub struct PublishOptions {
    pub version: u32,
    /// Between two rounds.
    pub period: Duration,
    /// Whether ACLs, quotas and users are published too.
    pub access: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PublisherRole {
    /// The lanes have nothing to publish yet.
    Starting,
    Writing,
    StandingBy,
}

pub struct Publisher {
    id: u32,
    terms: PublishOptions,
    clock: RunClock,
    watcher: Option<Watcher>,
    lead: Option<PublishedState>,
}

impl Publisher {
    pub fn new(terms: PublishOptions) -> Self {
        let clock = RunClock::showing(0, Instant::now());
        Self { id: fastrand::u32(..), terms, clock, watcher: None, lead: None }
    }

    /// Call it whenever the log has been opened. One that it has not seen yet is read from its start.
    pub async fn survey(&mut self, log: &impl SharedLog) -> Result<(), Problem> {
        if self.watcher.take_if(|watcher| !watcher.continues_in(log.identity())).is_some() {
            self.lead = None;
        }
        if self.watcher.is_none() {
            let watcher = Watcher::from_start(log, self.terms.version).await?;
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
        (log, pen): (&impl SharedLog, &mut impl LogWriter),
        snapshot: impl Fn() -> Snapshot,
        shelf: &LocalHistory,
    ) -> Result<PublisherRole, Problem> {
        let Some(watcher) = &mut self.watcher else { return Ok(PublisherRole::Starting) };
        // A round that fails has written documents which no manifest names, so the next starts from the last manifest.
        let mut lead = self.lead.take();
        watcher.catch_up(log).await?;
        watcher.check()?;
        let rival = watcher.manifests.get(&self.terms.version).filter(|heard| heard.manifest.publisher != self.id);
        if let Some(rival) = rival {
            // Of two that began at once, the one with the lower id goes on.
            let was_writing = lead.take().is_some_and(|lead| lead.written_at.elapsed() < patience(self.terms.period));
            if !rival.is_overdue() && (!was_writing || rival.manifest.publisher < self.id) {
                return Ok(PublisherRole::StandingBy);
            }
        }
        if snapshot().topology.is_none_or(|topology| topology.cluster_id != log.identity().cluster_id) {
            return Ok(PublisherRole::Starting);
        }
        let lead = match lead {
            Some(lead) => lead,
            None => take_over(watcher, log, shelf, self.terms.version).await?,
        };
        let round = Round { id: self.id, terms: self.terms, clock: self.clock, watcher, pen, lead };
        self.lead = Some(round.run(snapshot(), &shelf.archive).await?);
        Ok(PublisherRole::Writing)
    }
}

/// The topic's history goes onto this disk before any of it is replaced.
async fn take_over(
    watcher: &Watcher,
    log: &impl SharedLog,
    shelf: &LocalHistory,
    version: u32,
) -> Result<PublishedState, Problem> {
    let mut intake = HistoryImport::default();
    while !intake.step(watcher, log, shelf).await? {}
    let Some(heard) = watcher.manifests.get(&version) else { return Ok(PublishedState::inheriting([])) };
    let mut documents = heard.manifest.documents.clone();
    match history_import::catalogue(watcher, log, heard).await? {
        Some(found) => documents.extend(found.files.into_iter().map(|(name, it)| (document_of_file(&name), it))),
        None => drop(documents.remove(CATALOGUE)),
    }
    Ok(PublishedState::inheriting(documents))
}
