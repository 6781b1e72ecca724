//! The store's version, and the way from an older one to this.

use std::io;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{HistoryError, HistoryStore};

/// Rewrites the aggregates, changes and state of one format as those of the next. Raw samples are not its concern.
///
/// A kill can stop it anywhere, and it then runs again from its start: it must skip what it has already done.
/// The folder may hold only some of a store's files, as they come from a shared topic.
pub type Migration = fn(&Path) -> io::Result<()>;

/// The first leads from format 1 to 2, and so on. Only ever add at the end.
pub const CHAIN: &[Migration] = &[];

const FILE: &str = "format.json";

#[derive(Serialize, Deserialize)]
struct Format {
    version: usize,
}

impl HistoryStore {
    pub fn version(&self) -> usize {
        self.chain.len() + 1
    }

    /// `None` if nothing was ever stored.
    pub(super) fn stored_version(&self) -> Result<Option<usize>, HistoryError> {
        let bytes = match std::fs::read(self.folder.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        match serde_json::from_slice::<Format>(&bytes).map(|format| format.version) {
            Ok(found) if found > self.version() => Err(HistoryError::Newer { found, own: self.version() }),
            Ok(found @ 1..) => Ok(Some(found)),
            _ => Err(HistoryError::Damaged),
        }
    }

    /// For a reader, which takes the lock only if there is something to migrate.
    pub(in crate::cluster::history) fn upgrade(&self) -> Result<(), HistoryError> {
        if self.stored_version()?.is_some_and(|found| found < self.version()) {
            let _lock = self.lock(Duration::ZERO)?.ok_or(HistoryError::Busy)?;
            self.migrate()?;
        }
        Ok(())
    }

    /// Call it with the lock held. Each step is recorded before the next begins.
    pub(super) fn migrate(&self) -> Result<(), HistoryError> {
        let Some(found) = self.stored_version()? else { return Ok(self.mark(self.version())?) };
        for (index, step) in self.chain.iter().enumerate().skip(found - 1) {
            step(&self.folder)?;
            self.mark(index + 2)?;
        }
        Ok(())
    }

    pub(super) fn mark(&self, version: usize) -> io::Result<()> {
        self.replace(FILE, &serde_json::to_vec(&Format { version })?)
    }
}
