//! Where each terminal UI is. One that is quit takes its entry away, so what is left over was cut off.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::config::VersionedFile;
use crate::model::process::is_alive;
use crate::model::{ErrorCode, Problem};

const MAX_ENTRIES: usize = 32;
const KEEP_MS: i64 = 7 * 86_400_000;

/// Tells this run from any other, even one with the same process id.
static RUN: LazyLock<u32> = LazyLock::new(|| fastrand::u32(..));

/// A view, in terms that outlast a run. The default is Home.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// The topic that is selected on Home.
    pub selected: Option<String>,
    pub group: Option<String>,
    pub records: Option<RecordsPlace>,
    /// The `:` lines that open what lies over those.
    pub lines: Vec<String>,
}

/// Which records a view showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordsPlace {
    pub topics: Vec<String>,
    pub query: Option<String>,
    pub partitions: BTreeSet<i32>,
    pub since: Option<i64>,
    pub until: Option<i64>,
    pub oldest: bool,
    pub follow: bool,
    pub at: Option<RecordPosition>,
    /// The first record is open.
    pub inspect: bool,
}

/// Where in its topics a view of records stood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordPosition {
    Offset { partition: i32, offset: i64 },
    Time(i64),
}

impl Place {
    pub fn in_words(&self) -> String {
        let records = self.records.as_ref().map(|records| {
            let query = records.query.as_ref().map(|query| format!(" /{query}")).unwrap_or_default();
            format!("{}{query}", records.topics.join(","))
        });
        let group = || self.group.as_ref().map(|name| format!("group {name}"));
        self.lines.last().cloned().or(records).or_else(group).unwrap_or_else(|| "Home".into())
    }
}

/// The place of one run of klane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlaceEntry {
    pub run: u32,
    pub process: u32,
    pub over_ssh: bool,
    pub cluster: String,
    pub at: i64,
    pub place: Place,
}

/// Another run's place.
#[derive(Clone, Debug)]
pub struct AbandonedPlace {
    pub entry: PlaceEntry,
    /// It can be, since a server may take hours to notice that a connection is dead.
    pub is_running: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Places {
    /// Oldest first.
    entries: Vec<PlaceEntry>,
}

/// The places of all runs, on disk.
pub struct PlaceStore(VersionedFile);

impl PlaceStore {
    pub fn new(data_dir: &Path) -> Self {
        Self(VersionedFile { folder: data_dir.to_owned(), name: "places", error_code: ErrorCode::Places })
    }

    /// The latest on this cluster whose user may have been cut off.
    pub fn left(&self, cluster: &str, now_ms: i64) -> Result<Option<AbandonedPlace>, Problem> {
        let entries = self.0.load::<Places>()?.entries.into_iter().rev();
        let near = entries
            .filter(|entry| entry.run != *RUN && entry.cluster == cluster && now_ms.saturating_sub(entry.at) < KEEP_MS);
        let mut left = near.map(|entry| AbandonedPlace { is_running: is_alive(entry.process.into()), entry });
        Ok(left.find(|left| !left.is_running || left.entry.over_ssh))
    }

    /// Replaces this run's place, or takes it away. Places that were left on the cluster until `settled` go too.
    pub fn keep(&self, cluster: &str, place: Option<Place>, settled: Option<i64>, now_ms: i64) -> Result<(), Problem> {
        let process = std::process::id();
        let over_ssh = std::env::var_os("SSH_CONNECTION").is_some();
        let own =
            place.map(|place| PlaceEntry { run: *RUN, process, over_ssh, cluster: cluster.into(), at: now_ms, place });
        self.0.change(|Places { entries }: &mut Places| {
            let is_settled = |entry: &PlaceEntry| entry.cluster == cluster && Some(entry.at) <= settled;
            entries
                .retain(|entry| entry.run != *RUN && !is_settled(entry) && now_ms.saturating_sub(entry.at) < KEEP_MS);
            entries.extend(own);
            entries.drain(..entries.len().saturating_sub(MAX_ENTRIES));
        })
    }
}
