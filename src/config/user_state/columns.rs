//! The fields that the user has made columns of, by cluster and topic.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::VersionedFile;
use crate::model::{ErrorCode, Problem};

/// Each field is spelled as in a query.
pub type ColumnsByTopic = BTreeMap<String, Vec<String>>;

#[derive(Default, Serialize, Deserialize)]
struct Columns {
    clusters: BTreeMap<String, ColumnsByTopic>,
}

/// The chosen columns of one cluster's topics, on disk.
pub struct ColumnStore {
    file: VersionedFile,
    cluster: String,
}

impl ColumnStore {
    pub fn new(data_dir: &Path, cluster: &str) -> Self {
        Self {
            file: VersionedFile { folder: data_dir.to_owned(), name: "columns", error_code: ErrorCode::Columns },
            cluster: cluster.to_owned(),
        }
    }

    pub fn load(&self) -> Result<ColumnsByTopic, Problem> {
        Ok(self.file.load::<Columns>()?.clusters.remove(&self.cluster).unwrap_or_default())
    }

    /// With no fields, the topic is forgotten.
    pub fn set(&self, topic: &str, fields: Vec<String>) -> Result<(), Problem> {
        self.file.change(|columns: &mut Columns| {
            let topics = columns.clusters.entry(self.cluster.clone()).or_default();
            topics.insert(topic.to_owned(), fields);
            topics.retain(|_, fields| !fields.is_empty());
            columns.clusters.retain(|_, topics| !topics.is_empty());
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_is_read_and_each_cluster_keeps_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let [prod, test] = ["prod", "test"].map(|cluster| ColumnStore::new(folder.path(), cluster));
        std::fs::write(prod.file.path(), r#"{"version":1,"clusters":{"prod":{"orders":["customer.id"]}}}"#).unwrap();
        test.set("orders", vec!["status".into()]).unwrap();
        assert_eq!(prod.load().unwrap()["orders"], ["customer.id"]);
        prod.set("orders", Vec::new()).unwrap();
        assert_eq!((prod.load().unwrap().len(), test.load().unwrap()["orders"].clone()), (0, vec!["status".into()]));
    }

    #[test]
    fn a_newer_file_is_left_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let store = ColumnStore::new(folder.path(), "prod");
        std::fs::write(store.file.path(), r#"{"version":2}"#).unwrap();
        assert!(store.set("orders", vec!["a".into()]).unwrap_err().next_step.to_string().contains("Upgrade"));
        assert_eq!(std::fs::read_to_string(store.file.path()).unwrap(), r#"{"version":2}"#);
    }
}
