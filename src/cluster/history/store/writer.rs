//! Who may write, and appending.
//!
//! The lock is held for one turn only, so a klane that is suspended keeps nobody out. Between turns a lease, written in
//! the lock's file, names the klane that records.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{CHANGES, HistoryError, HistoryStore, RAW, frames};
use crate::cluster::history::{ClusterChange, Period, Series};
use crate::model::process::is_alive;

/// A lease that has not been renewed for this long is free.
const LEASE_MS: u64 = 10_000;
/// Changes are forgotten a file at a time.
const CHANGES_FILE_BYTES: u64 = 64_000;

/// The right to write, for as long as it is held.
pub struct WriteLock {
    lock: File,
    /// Another klane, or none, wrote last.
    pub is_new: bool,
}

/// A file that this writer began. None is ever appended to after a failure or by another, so only an end can be torn.
struct AppendFile {
    file: File,
    path: PathBuf,
    slot: i64,
    bytes: u64,
}

/// Appends samples and changes, while this klane is the one that records.
pub struct HistoryWriter {
    store: HistoryStore,
    token: i64,
    samples: Option<AppendFile>,
    /// The series that the file of samples last listed.
    named: Option<Arc<[Series]>>,
    changes: Option<AppendFile>,
}

impl HistoryWriter {
    pub fn new(store: HistoryStore) -> Self {
        Self { store, token: fastrand::i64(1..), samples: None, named: None, changes: None }
    }

    /// `None` while another klane records.
    pub fn claim(&mut self, now_ms: i64) -> Result<Option<WriteLock>, HistoryError> {
        // First, since even making the lock's file would touch a newer store.
        self.store.stored_version()?;
        let Some(lock) = self.store.lock(Duration::ZERO)? else { return Ok(None) };
        let (token, is_leased) = lease(&lock, now_ms);
        let is_new = token != self.token;
        if is_new && is_leased {
            return Ok(None);
        }
        self.store.migrate()?;
        if is_new {
            (self.samples, self.changes) = (None, None);
        }
        Ok(Some(WriteLock { lock, is_new }))
    }

    pub fn renew(&self, claim: &WriteLock, now_ms: i64) -> io::Result<()> {
        let lease = [self.token, std::process::id().into(), now_ms].map(i64::to_le_bytes);
        claim.lock.write_all_at(lease.as_flattened(), 0)
    }

    pub fn add_sample(&mut self, period: &Period) -> io::Result<()> {
        let slot = period.span.from.div_euclid(RAW.file_ms);
        let log = self.samples.take().filter(|log| log.slot == slot && log.path.exists());
        let mut bytes = Vec::new();
        frames::push_period(&mut bytes, period, self.named.as_ref().filter(|_| log.is_some()))?;
        let path = self.store.path_of(&RAW, period.span.from);
        (self.samples, self.named) = (Some(append(log, path, slot, &bytes)?), Some(period.series.clone()));
        Ok(())
    }

    pub fn add_changes(&mut self, changes: &[ClusterChange]) -> io::Result<()> {
        let Some(span) = ClusterChange::span_of_all(changes) else { return Ok(()) };
        let slot = span.to.div_euclid(CHANGES.file_ms);
        let log =
            self.changes.take().filter(|log| log.slot == slot && log.bytes < CHANGES_FILE_BYTES && log.path.exists());
        let mut bytes = Vec::new();
        frames::push_json(&mut bytes, frames::JSON, span, &changes)?;
        let log = append(log, self.store.path_of(&CHANGES, span.to), slot, &bytes)?;
        // The state that is saved next no longer shows them.
        let _ = log.file.sync_data();
        self.changes = Some(log);
        Ok(())
    }
}

/// The token of the klane that recorded last, and whether it still does.
pub(super) fn lease(lock: &File, now_ms: i64) -> (i64, bool) {
    let mut lease = [[0; 8]; 3];
    let is_written = lock.read_exact_at(lease.as_flattened_mut(), 0).is_ok();
    let [token, process, renewed] = lease.map(i64::from_le_bytes);
    (token, is_written && renewed.abs_diff(now_ms) < LEASE_MS && is_alive(process))
}

/// With no log, it begins one at `path`.
fn append(log: Option<AppendFile>, path: PathBuf, slot: i64, bytes: &[u8]) -> io::Result<AppendFile> {
    let mut log = match log {
        Some(log) => log,
        None => {
            let file = OpenOptions::new().create(true).append(true).mode(0o600).open(&path)?;
            AppendFile { bytes: file.metadata()?.len(), file, path, slot }
        }
    };
    if let Err(error) = log.file.write_all(bytes) {
        let _ = if log.bytes == 0 { fs::remove_file(&log.path) } else { log.file.set_len(log.bytes) };
        return Err(error);
    }
    log.bytes += bytes.len() as u64;
    Ok(log)
}
