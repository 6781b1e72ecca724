//! One cluster's history on disk: a folder of files named `TIER.START`. Readers take no lock.

mod downsample;
mod exchange;
mod format;
mod frames;
#[cfg(test)]
mod fuzz_tests;
mod writer;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::series::without_overlaps;
use super::{ChangeFeed, ClusterChange, Curve, Series, TimeSpan};
use crate::config::{VersionedFile, create_private_dir, lock_file, replace_file};
use crate::model::{ErrorCode, Problem};
use crate::projection::Topology;

pub use exchange::{Checksums, FileList, by_urgency};
pub use format::{CHAIN, Migration};
pub use writer::HistoryWriter;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

#[derive(Debug, PartialEq, Eq)]
struct Tier {
    name: &'static str,
    /// About how long its periods are.
    step_ms: i64,
    /// What one file covers. It is a multiple of the next tier's step, and divides the next tier's file.
    file_ms: i64,
    keep_ms: i64,
}

const RAW: Tier = Tier { name: "raw", step_ms: 1, file_ms: 10 * MINUTE, keep_ms: 2 * HOUR };
static TIERS: [Tier; 4] = [
    RAW,
    Tier { name: "1m", step_ms: MINUTE, file_ms: HOUR, keep_ms: 2 * DAY },
    Tier { name: "10m", step_ms: 10 * MINUTE, file_ms: 12 * HOUR, keep_ms: 30 * DAY },
    Tier { name: "2h", step_ms: 2 * HOUR, file_ms: 6 * DAY, keep_ms: 400 * DAY },
];
static CHANGES: Tier = Tier { name: "changes", step_ms: 1, file_ms: DAY, keep_ms: 400 * DAY };

pub(super) const LAST_SEEN: &str = "known";
pub(super) const STALLS: &str = "standstills";
/// Holds the time up to which changes were dropped.
const FORGOTTEN: &str = "forgotten";
/// How often a reader starts again because a file moved to a coarser tier beneath it.
const READ_ATTEMPTS: usize = 20;

/// Why the history cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("it has format {found}, and this klane reads format {own}")]
    Newer { found: usize, own: usize },
    #[error("its format.json is damaged")]
    Damaged,
    #[error("it has an older format, and another klane is using it")]
    Busy,
    #[error("{0}")]
    Io(#[from] io::Error),
}

struct TierFile {
    tier: &'static Tier,
    start: i64,
    path: PathBuf,
    bytes: u64,
}

impl TierFile {
    /// Where its periods lie. The last one may run over the file's end by a sample.
    fn span(&self) -> TimeSpan {
        let slot = self.start.saturating_sub(self.start.rem_euclid(self.tier.file_ms));
        TimeSpan { from: slot, to: slot.saturating_add(self.tier.file_ms + 2 * MINUTE) }
    }
}

/// The pieces, oldest first, and the name and size of every other file.
type Listing = (Vec<TierFile>, Vec<(String, u64)>);

/// The id behind each name by which a cluster was reached: how its history is found while it is down.
#[derive(Default, Serialize, Deserialize)]
struct Names {
    ids: BTreeMap<String, String>,
}

fn names(data_dir: &Path) -> VersionedFile {
    VersionedFile { folder: data_dir.join("history"), name: "names", error_code: ErrorCode::Names }
}

/// One cluster's history on disk.
#[derive(Clone, Debug)]
pub struct HistoryStore {
    pub folder: PathBuf,
    chain: &'static [Migration],
}

impl HistoryStore {
    pub fn at(folder: PathBuf, chain: &'static [Migration]) -> Self {
        Self { folder, chain }
    }

    /// With no topology, it is that of the cluster last reached by this name. A cluster with no id goes by the name.
    pub fn of(data_dir: &Path, name: &str, topology: Option<&Topology>) -> Self {
        let id = match topology {
            Some(topology) => topology.cluster_id.clone(),
            None => names(data_dir).load::<Names>().unwrap_or_default().ids.remove(name),
        };
        let key = id.unwrap_or_else(|| format!("at {name}"));
        Self::at(data_dir.join("history").join(format!("{:016x}", xxh3_64(key.as_bytes()))), CHAIN)
    }

    pub fn remember_name(data_dir: &Path, name: &str, id: &str) -> Result<(), Problem> {
        if names(data_dir).load::<Names>()?.ids.get(name).is_some_and(|known| known == id) {
            return Ok(());
        }
        names(data_dir).change(|names: &mut Names| drop(names.ids.insert(name.to_owned(), id.to_owned())))
    }

    pub fn curve(&self, series: &Series, span: TimeSpan) -> Result<Curve, Problem> {
        let read = |file: &File| {
            Vec::from_iter(frames::periods(file, span).map(|period| (period.span, period.figure_of(series))))
        };
        let mut found = self.gather(span, read).map_err(|error| self.problem(&error))?;
        without_overlaps(&mut found, |(span, _)| *span);
        Ok(Curve(found.into_iter().filter_map(|(span, figure)| Some((span, figure?))).collect()))
    }

    /// The newest changes that may lie in the span.
    pub fn feed(
        &self,
        span: TimeSpan,
        limit: usize,
        is_wanted: impl Fn(&ClusterChange) -> bool,
    ) -> Result<ChangeFeed, Problem> {
        self.read_feed(span, limit, is_wanted).map_err(|error| self.problem(&error))
    }

    fn read_feed(
        &self,
        span: TimeSpan,
        limit: usize,
        is_wanted: impl Fn(&ClusterChange) -> bool,
    ) -> Result<ChangeFeed, HistoryError> {
        let watched = self.gather(span, |file| frames::frames(file).map(|frame| frame.span).collect())?;
        let mut changes = Vec::<ClusterChange>::new();
        let mut damaged = Vec::new();
        for tier_file in self.list()?.0.iter().rev().filter(|tier_file| *tier_file.tier == CHANGES) {
            let Some(file) = open(&tier_file.path)? else { break };
            for frame in frames::frames(&file).filter(|frame| frame.span.shared_with(span).is_some()) {
                let found: Option<Vec<ClusterChange>> = frame.json();
                damaged.extend(found.is_none().then_some(frame.span));
                let is_meant = |change: &ClusterChange| change.span().shared_with(span).is_some() && is_wanted(change);
                changes.extend(found.into_iter().flatten().filter(is_meant));
            }
            if changes.len() > limit {
                break;
            }
        }
        changes.sort_by_key(|change| std::cmp::Reverse(change.at));
        let limited = changes.len() > limit;
        changes.truncate(limit);
        let forgotten = self.load::<Option<i64>>(FORGOTTEN)?.map(|to| TimeSpan { to, ..TimeSpan::ALWAYS });
        let lacking = span.less(watched).into_iter().chain(damaged).chain(forgotten).collect();
        Ok(ChangeFeed { changes, limited, unwatched: span.less(span.less(lacking)) })
    }

    /// Reads every file of periods that may touch the span.
    fn gather<T>(&self, span: TimeSpan, read: impl Fn(&File) -> Vec<T>) -> Result<Vec<T>, HistoryError> {
        self.upgrade()?;
        'attempt: for _ in 0..READ_ATTEMPTS {
            let mut found = Vec::new();
            let mut files = self.list()?.0;
            files.retain(|tier_file| *tier_file.tier != CHANGES && tier_file.span().shared_with(span).is_some());
            for tier_file in files {
                let Some(file) = open(&tier_file.path)? else { continue 'attempt };
                found.extend(read(&file));
            }
            return Ok(found);
        }
        Err(io::Error::other("its files keep changing").into())
    }

    fn prefix(&self, tier: &Tier) -> String {
        if *tier == RAW { format!("{}{}.", tier.name, self.version()) } else { format!("{}.", tier.name) }
    }

    fn name_of(&self, tier: &Tier, start: i64) -> String {
        format!("{}{start}", self.prefix(tier))
    }

    fn path_of(&self, tier: &Tier, start: i64) -> PathBuf {
        self.folder.join(self.name_of(tier, start))
    }

    fn list(&self) -> io::Result<Listing> {
        let (mut files, mut others) = Listing::default();
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((files, others)),
            entries => entries?,
        };
        let prefixes = Vec::from_iter(TIERS.iter().chain([&CHANGES]).map(|tier| (tier, self.prefix(tier))));
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let bytes = entry.metadata().map_or(0, |metadata| metadata.len());
            match prefixes
                .iter()
                .find_map(|(tier, prefix)| Some((*tier, name.strip_prefix(prefix.as_str())?.parse().ok()?)))
            {
                Some((tier, start)) => files.push(TierFile { tier, start, path: entry.path(), bytes }),
                None => others.push((name, bytes)),
            }
        }
        files.sort_by_key(|file| file.start);
        Ok((files, others))
    }

    /// State that is missing or damaged starts afresh, since all of it can be learnt again.
    pub(super) fn load<T: Default + DeserializeOwned>(&self, name: &str) -> Result<T, HistoryError> {
        let file = open(&self.folder.join(name))?;
        Ok(file.as_ref().and_then(|file| frames::frames(file).next()?.json()).unwrap_or_default())
    }

    pub(super) fn save(&self, name: &str, state: &impl Serialize) -> io::Result<()> {
        let mut bytes = Vec::new();
        frames::push_json(&mut bytes, frames::JSON, TimeSpan::ALWAYS, state)?;
        self.replace(name, &bytes)
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        replace_file(&self.folder.join(name), |file| file.write_all(bytes))
    }

    /// `None` if another klane holds the lock for longer than `timeout`.
    fn lock(&self, timeout: Duration) -> io::Result<Option<File>> {
        create_private_dir(&self.folder)?;
        lock_file(&self.folder.join("lock"), timeout)
    }

    pub(super) fn problem(&self, error: &HistoryError) -> Problem {
        let next_step = match error {
            HistoryError::Newer { .. } => "Upgrade klane to use it; it is left untouched, and all else works.",
            HistoryError::Damaged => "Delete the folder to start a new history.",
            HistoryError::Busy => "Try again.",
            HistoryError::Io(_) => "Check the folder's permissions and free space, or choose another with --data-dir.",
        };
        let cause = format!("Cannot use the history in {}: {error}", self.folder.display());
        Problem::new(ErrorCode::History, cause, next_step)
    }
}

fn open(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}
