//! The formats that the user chose for each topic, kept between runs in `formats.json`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::config::decoding::WrittenFormats;
use crate::config::{Paths, create_private_dir};
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::payload::{FormatChoice, Formats, SchemaPlace};

const VERSION: u32 = 1;

#[derive(Default, Deserialize, Serialize)]
struct Stored {
    version: u32,
    /// By cluster, and then by topic.
    clusters: BTreeMap<String, BTreeMap<String, WrittenFormats>>,
}

pub struct Remembered {
    folder: PathBuf,
    cluster: String,
    topics: Mutex<BTreeMap<String, Formats>>,
    problem: Option<Problem>,
}

impl Remembered {
    pub fn open(paths: &Paths, cluster: &str) -> Self {
        let (mut stored, problem) =
            load(&paths.data_dir).map_or_else(|it| (Stored::default(), Some(it)), |it| (it, None));
        let topics = stored.clusters.remove(cluster).into_iter().flatten();
        let topics = topics.filter_map(|(topic, written)| Some((topic, super::parse(&written, paths).ok()?)));
        Self { folder: paths.data_dir.clone(), cluster: cluster.into(), topics: Mutex::new(topics.collect()), problem }
    }

    pub fn problem(&self) -> Option<Problem> {
        self.problem.clone()
    }

    pub fn get(&self, topic: &str) -> Formats {
        self.topics.lock().get(topic).cloned().unwrap_or_default()
    }

    /// The file is read again under a lock, so that what another klane stored meanwhile stays.
    pub fn set(&self, topic: &str, formats: &Formats) -> Result<(), Problem> {
        let formats = formats.or(&Formats::default());
        self.topics.lock().insert(topic.into(), formats.clone());
        let failed = |error: io::Error| {
            let cause = format!("cannot store the formats in {}: {error}", self.folder.display());
            Problem::new(ErrorCode::Store, cause, "Check that folder, or give --data-dir.")
        };
        create_private_dir(&self.folder).map_err(failed)?;
        let lock = File::create(self.folder.join("formats.lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let mut stored = Stored { version: VERSION, ..load(&self.folder)? };
        let topics = stored.clusters.entry(self.cluster.clone()).or_default();
        topics.remove(topic);
        topics.extend((formats != Formats::default()).then(|| (topic.to_owned(), written(&formats))));
        let save = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec_pretty(&stored)?)?;
            file.as_file().sync_all()?;
            file.persist(path(&self.folder)).map(drop).map_err(|failure| failure.error)
        };
        save().map_err(failed)
    }
}

fn path(folder: &Path) -> PathBuf {
    folder.join("formats.json")
}

fn load(folder: &Path) -> Result<Stored, Problem> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let path = path(folder);
    let problem =
        |cause: &str, next_step: &str| Problem::new(ErrorCode::Store, format!("{} {cause}", path.display()), next_step);
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Stored::default()),
        read => read.map_err(|error| problem(&format!("cannot be read: {error}"), "Check its permissions."))?,
    };
    if serde_json::from_slice(&bytes).is_ok_and(|it: Versioned| it.version > VERSION) {
        return Err(problem("was written by a newer klane", "Upgrade to use the formats remembered in it."));
    }
    serde_json::from_slice(&bytes).map_err(|_| problem("is damaged", "Delete it, and choose the formats again."))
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
