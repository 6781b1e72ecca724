//! Sorts more entries than fit in memory. Counts, latest values and joins are all built on it.
//!
//! Each thread has a [`Sorter`], which sorts a buffer at a time into a [`Run`]. Runs stay in memory while the budget
//! lasts, and then go to a file. [`Sorted`] reads any number of runs as one.

pub mod codec;
mod merge;
mod run;
mod sorter;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

pub use merge::{Sorted, SortedEntries};
pub use run::{Entry, Run};
pub use sorter::Sorter;

use crate::config::create_private_dir;
use crate::model::{ErrorCode, Problem};

/// The rows of an answer, in order. Reading them may wait for the disk.
pub type Rows<Row> = Box<dyn Iterator<Item = Result<Row, Problem>> + Send>;

/// The memory and the folder that the sorters of one question share.
pub struct SpillSpace {
    folder: PathBuf,
    budget: usize,
    threads: usize,
    /// The bytes of the runs that are in memory.
    held: AtomicUsize,
    /// Once a write has failed, entries are missing, and nothing may be read.
    failure: OnceLock<Problem>,
}

impl SpillSpace {
    /// Half of the `budget` is for runs. The rest is for the threads' buffers, and for merging.
    pub fn new(folder: &Path, budget: usize, threads: usize) -> Arc<Self> {
        let folder = folder.to_owned();
        Arc::new(Self { folder, budget, threads: threads.max(1), held: AtomicUsize::new(0), failure: OnceLock::new() })
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// What one thread may hold unsorted.
    pub fn buffer_bytes(&self) -> usize {
        self.budget / 8 / self.threads
    }

    pub fn check(&self) -> Result<(), Problem> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Says whether a run may keep this much more in memory.
    fn reserve(&self, bytes: usize) -> bool {
        let more = |held: usize| Some(held + bytes).filter(|&total| total <= self.budget / 2);
        self.held.try_update(Relaxed, Relaxed, more).is_ok()
    }

    /// It has no name, so no other user can open it, and it is gone however the process ends.
    fn create_file(&self) -> io::Result<File> {
        create_private_dir(&self.folder)?;
        tempfile::tempfile_in(&self.folder)
    }

    fn fail(&self, error: &io::Error) -> Problem {
        let is_full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
        let cause = format!(
            "the answer does not fit in memory, and a temporary file in {} failed: {error}",
            self.folder.display()
        );
        let next_step =
            "Free some space there or give --data-dir, raise tuning.aggregate_bytes, or read fewer records.";
        let code = if is_full { ErrorCode::DiskFull } else { ErrorCode::Store };
        self.failure.get_or_init(|| Problem::new(code, cause, next_step)).clone()
    }
}

/// For an entry that is not as it was written.
pub fn damaged() -> Problem {
    Problem::new(
        ErrorCode::Store,
        "a temporary file did not give back what was written",
        "Check the disk, and ask again.",
    )
}
