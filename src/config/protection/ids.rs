//! The cluster id that each protected entry's addresses led to, kept between runs in `clusters.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::{Paths, VersionedFile};
use crate::model::ErrorCode;

/// Past it, those that were asked longest ago go.
const MAX_ENTRIES: usize = 1000;
/// So that a cluster that is out of reach, or refuses the login, is not asked at every command.
const RETRY_MS: u64 = 15 * 60_000;
const REFRESH_MS: u64 = 24 * 3_600_000;

/// The cluster id behind each list of bootstrap addresses.
#[derive(Default, Deserialize, Serialize)]
pub struct ClusterIds {
    /// By bootstrap addresses.
    clusters: BTreeMap<String, KnownId>,
}

#[derive(Default, Deserialize, Serialize)]
struct KnownId {
    id: Option<String>,
    /// Epoch milliseconds.
    asked: i64,
}

fn file(paths: &Paths) -> VersionedFile {
    VersionedFile { folder: paths.data_dir.clone(), name: "clusters", error_code: ErrorCode::Clusters }
}

impl ClusterIds {
    /// A file that cannot be read only means that the clusters are asked again.
    pub fn load(paths: &Paths) -> Self {
        file(paths).load().unwrap_or_default()
    }

    pub fn of(&self, addresses: &str) -> Option<&str> {
        self.clusters.get(addresses)?.id.as_deref()
    }

    pub fn is_due(&self, addresses: &str, is_doubtful: bool, now_ms: i64) -> bool {
        self.clusters.get(addresses).is_none_or(|known| {
            now_ms.abs_diff(known.asked) >= if known.id.is_none() || is_doubtful { RETRY_MS } else { REFRESH_MS }
        })
    }

    /// Where there was no answer, the earlier id stays.
    pub fn learn(&mut self, paths: &Paths, replies: &[(String, Option<String>)], now_ms: i64) {
        let note = |ids: &mut Self| {
            for (addresses, id) in replies {
                let known = ids.clusters.entry(addresses.clone()).or_default();
                *known = KnownId { id: id.clone().or(known.id.take()), asked: now_ms };
            }
            let mut times: Vec<i64> = ids.clusters.values().map(|known| known.asked).collect();
            times.sort_unstable();
            if let Some(&oldest) = times.iter().rev().nth(MAX_ENTRIES) {
                ids.clusters.retain(|_, known| known.asked > oldest);
            }
        };
        note(self);
        if let Err(problem) = file(paths).change(note) {
            tracing::warn!(%problem, "the clusters' ids could not be stored");
        }
    }
}
