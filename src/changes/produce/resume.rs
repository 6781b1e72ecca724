//! What an unfinished `produce` has written, so that the next can leave it out.
//!
//! Records are known by a hash of their content and not by their line, since an export's order differs between runs.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::input::DraftRecord;
use crate::config::{create_private_dir, replace_file};
use crate::model::{ErrorCode, Problem};

/// Each takes 8 bytes on disk, and 12 in memory.
const MOST_RECORDS: u64 = 50_000_000;
/// For one cluster. The oldest give way.
const MOST_FILES: usize = 20;

pub fn hash(topic: &str, draft: &DraftRecord) -> u64 {
    let mut hasher = Xxh3::new();
    hasher.update(
        [draft.partition.map_or(-1, i64::from), draft.millis.unwrap_or(-1)].map(i64::to_le_bytes).as_flattened(),
    );
    let headers = draft.headers.iter().flat_map(|header| [Some(&header.name[..]), header.value.as_deref()]);
    for bytes in [Some(topic.as_bytes()), draft.key.as_deref(), draft.value.as_deref()].into_iter().chain(headers) {
        hasher.update(&bytes.map_or(u64::MAX, |bytes| bytes.len() as u64).to_le_bytes());
        hasher.update(bytes.unwrap_or_default());
    }
    hasher.digest()
}

/// One cluster's lists, by the change's number in its journal.
#[derive(Clone)]
pub struct UnfinishedRuns(PathBuf);

/// Sorted hashes, and how many records of each are yet to be left out.
#[derive(Default)]
pub struct SentRecords(Vec<u64>, Vec<u32>);

impl SentRecords {
    /// Whether the record was written earlier. One that the input repeats is left out as often as it was written.
    pub fn take(&mut self, hash: u64) -> bool {
        let count = self.0.binary_search(&hash).ok().map(|place| &mut self.1[place]).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_some()
    }
}

impl UnfinishedRuns {
    pub fn new(data_dir: &Path, cluster: &str) -> Self {
        Self(data_dir.join("unfinished").join(format!("{:016x}", xxh3_64(cluster.as_bytes()))))
    }

    fn path(&self, change: u64) -> PathBuf {
        self.0.join(format!("{change:010}.sent"))
    }

    pub fn load(&self, change: u64) -> Result<SentRecords, Problem> {
        let read = || {
            let file = File::open(self.path(change))?;
            let count = file.metadata()?.len() / 8;
            let mut file = BufReader::new(file);
            if count > MOST_RECORDS {
                return Err(io::Error::other(format!("it lists more than {MOST_RECORDS} records")));
            }
            let mut bytes = [0; 8];
            (0..count).map(|_| file.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))).collect()
        };
        let mut hashes: Vec<u64> = read().map_err(|error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Problem::new(
                ErrorCode::NotFound,
                format!("change {change} is not a produce that was left unfinished on this cluster"),
                "Give the number that it printed, with the same data folder.",
            ),
            _ => Problem::new(
                ErrorCode::Store,
                format!("cannot read {}: {error}", self.path(change).display()),
                "Send the rest without --resume.",
            ),
        })?;
        hashes.sort_unstable();
        let counts = hashes.chunk_by(u64::eq).map(|same| same.len() as u32).collect();
        hashes.dedup();
        Ok(SentRecords(hashes, counts))
    }

    /// `list` hands over the hash of each record that this change wrote. Those of the one that it resumed come first.
    pub fn save(
        &self,
        change: u64,
        resumed: Option<u64>,
        list: impl FnOnce(&mut dyn FnMut(u64) -> io::Result<()>) -> io::Result<()>,
    ) -> io::Result<()> {
        create_private_dir(&self.0)?;
        replace_file(&self.path(change), |file| {
            let mut file = BufWriter::new(file);
            if let Some(resumed) = resumed {
                io::copy(&mut File::open(self.path(resumed))?, &mut file)?;
            }
            list(&mut |hash| file.write_all(&hash.to_le_bytes()))?;
            file.flush()
        })?;
        let mut all: Vec<_> = fs::read_dir(&self.0)?.flatten().map(|entry| entry.path()).collect();
        all.retain(|path| path.extension().is_some_and(|ending| ending == "sent"));
        all.sort();
        all.iter().rev().skip(MOST_FILES).try_for_each(fs::remove_file)
    }

    /// Once a later change has gone on from it, resuming it again would repeat that one's records.
    pub fn forget(&self, change: u64) {
        // If it stays, it only takes room.
        let _ = fs::remove_file(self.path(change));
    }
}
