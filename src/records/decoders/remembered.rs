//! The formats that the user chose for each topic, kept between runs in `formats.json`.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::config::decoding::WrittenFormats;
use crate::config::{Paths, VersionedFile};
use crate::model::{ErrorCode, Problem};
use crate::payload::{FormatChoice, Formats, SchemaPlace};

#[derive(Default, Deserialize, Serialize)]
struct Stored {
    /// By cluster, and then by topic.
    clusters: BTreeMap<String, BTreeMap<String, WrittenFormats>>,
}

/// The formats that the user chose for one cluster's topics.
pub struct RememberedFormats {
    file: VersionedFile,
    cluster: String,
    topics: Mutex<BTreeMap<String, Formats>>,
    problem: Option<Problem>,
}

impl RememberedFormats {
    pub fn open(paths: &Paths, cluster: &str) -> Self {
        let file = VersionedFile { folder: paths.data_dir.clone(), name: "formats", error_code: ErrorCode::Store };
        let stored = file.load::<Stored>();
        let problem = stored.as_ref().err().cloned();
        let topics = stored.unwrap_or_default().clusters.remove(cluster).into_iter().flatten();
        let topics = topics.filter_map(|(topic, written)| Some((topic, super::parse(&written, paths).ok()?)));
        Self { file, cluster: cluster.into(), topics: Mutex::new(topics.collect()), problem }
    }

    pub fn problem(&self) -> Option<Problem> {
        self.problem.clone()
    }

    pub fn get(&self, topic: &str) -> Formats {
        self.topics.lock().get(topic).cloned().unwrap_or_default()
    }

    pub fn set(&self, topic: &str, formats: &Formats) -> Result<(), Problem> {
        let formats = formats.or(&Formats::default());
        self.topics.lock().insert(topic.into(), formats.clone());
        self.file.change(|stored: &mut Stored| {
            let topics = stored.clusters.entry(self.cluster.clone()).or_default();
            topics.remove(topic);
            topics.extend((formats != Formats::default()).then(|| (topic.to_owned(), written(&formats))));
        })
    }
}

fn written(formats: &Formats) -> WrittenFormats {
    let side = |choice: &FormatChoice| {
        let mut choice = choice.clone();
        // The next run may start in another folder.
        if let FormatChoice::Schema(chosen) = &mut choice
            && let SchemaPlace::File(path) = &mut chosen.place
            && let Ok(absolute) = std::path::absolute(&*path)
        {
            *path = absolute;
        }
        (choice != FormatChoice::Auto).then(|| choice.to_string())
    };
    let headers = formats.headers.iter().map(|(name, choice)| (name.clone(), choice.to_string())).collect();
    WrittenFormats { key: side(&formats.key), value: side(&formats.value), headers }
}
