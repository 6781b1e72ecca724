//! All the indexes in a data folder: `index/CLUSTER/TOPIC/`.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::manifest::Manifest;
use super::topic_index::{IndexStore, LOCKS, size_of_folder};
use crate::config::{create_private_dir, replace_file};

/// A file for each name by which a cluster was reached, with a line for each id that the name led to, latest first.
/// That is how a cluster's indexes are found while it is down.
const NAMES: &str = "names";
const MOST_IDS: usize = 16;

/// The folder that holds the indexes of every cluster.
pub struct IndexFolder {
    root: PathBuf,
    /// So that all readers in this process share what was loaded.
    stores: Mutex<HashMap<PathBuf, Arc<IndexStore>>>,
}

/// Safe and distinct on any file system, whatever the text.
fn file_name(text: &str) -> String {
    let safe = |letter: char| if letter.is_ascii_alphanumeric() || "._-".contains(letter) { letter } else { '_' };
    format!("{}-{:08x}", text.chars().take(100).map(safe).collect::<String>(), xxh3_64(text.as_bytes()) as u32)
}

fn folders_in(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_name() != LOCKS && entry.file_name() != NAMES);
    let mut folders: Vec<PathBuf> = folders.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

impl IndexFolder {
    /// It touches no file.
    pub fn new(data_dir: &Path) -> Self {
        Self { root: data_dir.join("index"), stores: Mutex::default() }
    }

    pub fn bytes(&self) -> u64 {
        size_of_folder(&self.root)
    }

    /// The clusters that this name may mean: the one that it led to last, then the earlier ones that have an index.
    pub fn cluster_ids(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.root.join(NAMES).join(file_name(name))).unwrap_or_default();
        let ids = text.lines().take(MOST_IDS).enumerate().filter(|(place, id)| *place == 0 || self.has_indexes(id));
        ids.map(|(_, id)| id.to_owned()).collect()
    }

    fn has_indexes(&self, cluster_id: &str) -> bool {
        !folders_in(&self.root.join(file_name(cluster_id))).is_empty()
    }

    /// A cluster that has no index leaves no file, unless its name led to another before.
    pub fn remember(&self, name: &str, cluster_id: &str) -> io::Result<()> {
        let mut ids = self.cluster_ids(name);
        if ids.first().map_or_else(|| !self.has_indexes(cluster_id), |last| last == cluster_id) {
            return Ok(());
        }
        ids.retain(|id| id != cluster_id);
        ids.insert(0, cluster_id.to_owned());
        let names = self.root.join(NAMES);
        create_private_dir(&names)?;
        replace_file(&names.join(file_name(name)), |file| file.write_all(ids.join("\n").as_bytes()))
    }

    /// Where the topic's index is, or would be.
    pub fn store(&self, cluster_id: &str, topic: &str) -> Arc<IndexStore> {
        self.at(self.root.join(file_name(cluster_id)).join(file_name(topic)), |_| topic.into())
    }

    /// The indexes of one cluster.
    pub fn stores(&self, cluster_id: &str) -> Vec<Arc<IndexStore>> {
        let mut stores = self.found_in(&self.root.join(file_name(cluster_id)));
        stores.retain(|store| store.exists());
        stores
    }

    /// Those of every cluster, and the remains of any that were half deleted.
    pub fn all(&self) -> Vec<Arc<IndexStore>> {
        folders_in(&self.root).iter().flat_map(|cluster| self.found_in(cluster)).collect()
    }

    fn found_in(&self, cluster: &Path) -> Vec<Arc<IndexStore>> {
        let topic = |folder: &Path| match Manifest::read(folder) {
            Ok(manifest) => manifest.identity.topic.into(),
            Err(_) => {
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                name.rsplit_once('-').map_or(&*name, |(topic, _)| topic).into()
            }
        };
        folders_in(cluster).into_iter().map(|folder| self.at(folder, topic)).collect()
    }

    fn at(&self, folder: PathBuf, topic: impl FnOnce(&Path) -> Arc<str>) -> Arc<IndexStore> {
        let mut stores = self.stores.lock();
        stores
            .entry(folder)
            .or_insert_with_key(|folder| Arc::new(IndexStore::new(topic(folder), folder.clone())))
            .clone()
    }
}
