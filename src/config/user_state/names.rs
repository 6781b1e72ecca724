//! The topics and groups that klane last saw on a cluster, for a shell to complete without asking Kafka.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::config::{Address, VersionedFile};
use crate::model::{ErrorCode, Problem};

/// Of topics, and of groups. That many of the longest fit in a file that can be read again.
const MAX_NAMES: usize = 50_000;
const MAX_NAME_BYTES: usize = 255;
const MAX_CLUSTERS: usize = 64;

/// A cluster's names. They are outside text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Names {
    pub topics: BTreeSet<Arc<str>>,
    pub groups: BTreeSet<Arc<str>>,
}

/// Names that klane has come across.
#[derive(Debug, Default)]
pub struct SeenNames {
    names: BTreeSet<Arc<str>>,
    /// They are all that the cluster has, so any other has gone.
    is_whole: bool,
}

impl SeenNames {
    pub fn add(&mut self, names: impl Iterator<Item = Arc<str>>, is_whole: bool) {
        if is_whole {
            *self = Self { names: BTreeSet::new(), is_whole };
        }
        let room = MAX_NAMES.saturating_sub(self.names.len());
        self.names.extend(names.filter(|name| name.len() <= MAX_NAME_BYTES).take(room));
    }

    fn is_news(&self) -> bool {
        self.is_whole || !self.names.is_empty()
    }

    fn apply(&self, kept: &mut BTreeSet<Arc<str>>) {
        if self.is_whole {
            kept.clear();
        }
        let room = MAX_NAMES.saturating_sub(kept.len());
        kept.extend(self.names.iter().take(room).cloned());
    }
}

/// The names of one cluster, on disk.
pub struct NameStore(VersionedFile);

impl NameStore {
    /// `entry` is its name in the config file. That alone would not do, since flags can lead an entry elsewhere.
    pub fn new(data_dir: &Path, entry: Option<&str>, first_broker: &Address) -> Self {
        let key = xxhash_rust::xxh3::xxh3_64(format!("{}\0{first_broker}", entry.unwrap_or_default()).as_bytes());
        let folder = data_dir.join("names").join(format!("{key:016x}"));
        Self(VersionedFile { folder, name: "names", error_code: ErrorCode::Names })
    }

    pub fn load(&self) -> Result<Names, Problem> {
        self.0.load()
    }

    /// It writes only if something has changed.
    pub fn update(&self, topics: &SeenNames, groups: &SeenNames) -> Result<(), Problem> {
        if !topics.is_news() && !groups.is_news() {
            return Ok(());
        }
        let apply = |names: &mut Names| {
            topics.apply(&mut names.topics);
            groups.apply(&mut names.groups);
        };
        let before = self.load()?;
        let mut after = before.clone();
        apply(&mut after);
        if after == before {
            return Ok(());
        }
        if !self.0.folder.exists() {
            self.make_room();
        }
        self.0.change(apply)
    }

    /// Forgets the clusters whose names changed longest ago.
    fn make_room(&self) {
        let others = self.0.folder.parent().and_then(|all| all.read_dir().ok()).into_iter().flatten().flatten();
        let mut others: Vec<PathBuf> = others.map(|other| other.path()).collect();
        others.sort_by_cached_key(|other| other.metadata().and_then(|metadata| metadata.modified()).ok());
        for oldest in others.iter().rev().skip(MAX_CLUSTERS - 1) {
            let _ = std::fs::remove_dir_all(oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(names: &[&str], is_whole: bool) -> SeenNames {
        let mut seen = SeenNames::default();
        seen.add(names.iter().map(|&name| name.into()), is_whole);
        seen
    }

    #[test]
    fn only_a_whole_list_takes_a_name_away() {
        let folder = tempfile::tempdir().unwrap();
        let store = NameStore::new(folder.path(), None, &Address::new("a", 1));
        store.update(&seen(&["a", "b"], true), &seen(&["g"], true)).unwrap();
        store.update(&seen(&["c"], false), &seen(&[], false)).unwrap();
        assert_eq!(store.load().unwrap().topics, seen(&["a", "b", "c"], true).names);
        store.update(&seen(&["c"], true), &seen(&[], false)).unwrap();
        assert_eq!(store.load().unwrap(), Names { topics: ["c".into()].into(), groups: ["g".into()].into() });
    }

    #[test]
    fn the_number_of_clusters_is_bounded() {
        let folder = tempfile::tempdir().unwrap();
        for other in 0..MAX_CLUSTERS + 5 {
            std::fs::create_dir_all(folder.path().join(format!("names/{other}"))).unwrap();
        }
        let store = NameStore::new(folder.path(), None, &Address::new("a", 1));
        store.update(&seen(&["a"], true), &seen(&[], false)).unwrap();
        assert_eq!(folder.path().join("names").read_dir().unwrap().count(), MAX_CLUSTERS);
    }
}
