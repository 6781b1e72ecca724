//! Taking the topic's history into the one on this disk.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::format::{CATALOGUE, HistoryCatalogue};
use super::log::SharedLog;
use super::off_thread;
use super::watcher::{SeenManifest, Watcher};
use crate::cluster::history::{Checksums, HistoryStore};
use crate::model::Problem;

/// A step that has moved this much ends, so that the tables never wait long for history.
pub const STEP_BYTES: usize = 4 << 20;

/// This klane's own history.
#[derive(Clone)]
pub struct LocalHistory {
    pub store: HistoryStore,
    pub budget: u64,
    /// Gives the time by which what is taken in ages.
    pub clock: fn() -> i64,
}

/// How far the topic's history has been copied to this disk.
#[derive(Default)]
pub struct HistoryImport {
    /// By version: the checksum of the last catalogue that was taken in whole.
    finished: BTreeMap<u32, u64>,
    /// The checksums of its files that the log no longer holds.
    lost: HashSet<u64>,
}

pub async fn catalogue(
    watcher: &Watcher,
    log: &impl SharedLog,
    seen: &SeenManifest,
) -> Result<Option<HistoryCatalogue>, Problem> {
    let Some(location) = seen.manifest.documents.get(CATALOGUE) else { return Ok(None) };
    Ok(watcher.document(log, location).await?.and_then(|json| serde_json::from_slice(&json).ok()))
}

impl HistoryImport {
    /// Says whether all has been taken in, of every version that the watcher has found.
    pub async fn step(
        &mut self,
        watcher: &Watcher,
        log: &impl SharedLog,
        history: &LocalHistory,
    ) -> Result<bool, Problem> {
        watcher.check()?;
        for seen in watcher.manifests.values().rev() {
            let Some(checksum) = seen.manifest.documents.get(CATALOGUE).map(|location| location.checksum) else {
                continue;
            };
            if self.finished.get(&seen.version) == Some(&checksum) {
                continue;
            }
            if let Some(catalogue) = catalogue(watcher, log, seen).await?
                && !self.take(catalogue, watcher, log, history).await?
            {
                return Ok(false);
            }
            self.finished.insert(seen.version, checksum);
            self.lost.clear();
        }
        Ok(true)
    }

    async fn take(
        &mut self,
        from: HistoryCatalogue,
        watcher: &Watcher,
        log: &impl SharedLog,
        history: &LocalHistory,
    ) -> Result<bool, Problem> {
        let offered: Arc<Checksums> =
            Arc::new(from.files.iter().map(|(name, it)| (name.clone(), it.checksum)).collect());
        let store = history.store.clone();
        let asked = offered.clone();
        let mut lacking = off_thread(move || store.lacking(&asked)).await?;
        lacking.retain(|name| !self.lost.contains(&offered[name]));

        let mut lacking = lacking.into_iter();
        let mut files = Vec::new();
        let mut bytes = 0;
        while bytes < STEP_BYTES
            && let Some(name) = lacking.next()
        {
            let location = &from.files[&name];
            bytes = bytes.saturating_add(location.bytes.max(location.packed_bytes));
            match watcher.document(log, location).await? {
                Some(content) => files.push((name, content)),
                None => drop(self.lost.insert(location.checksum)),
            }
        }
        if !files.is_empty() {
            let LocalHistory { store, budget, clock } = history.clone();
            off_thread(move || store.absorb((from.format, &offered), &files, budget, clock())).await?;
        }
        Ok(lacking.next().is_none())
    }
}
