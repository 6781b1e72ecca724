//! A small JSON file with a format version.
//!
//! Every change reads, edits and replaces the file under a lock, so several klanes can share it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{create_private_dir, lock_file, replace_file};
use crate::model::{ErrorCode, Problem};

const FORMAT_VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 32 << 20;
/// The holder may be a klane that is suspended.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u64,
    #[serde(flatten)]
    content: T,
}

#[derive(Debug, thiserror::Error)]
enum FileError {
    #[error("a newer klane wrote it: it has format {0}, and this klane reads format {FORMAT_VERSION}")]
    Newer(u64),
    #[error("it is damaged ({0})")]
    Damaged(#[from] serde_json::Error),
    #[error("another klane has held its lock for {} s", LOCK_TIMEOUT.as_secs())]
    Locked,
    #[error("{0}")]
    Io(#[from] io::Error),
}

/// A small JSON file that several klanes can share.
pub struct VersionedFile {
    pub folder: PathBuf,
    /// The stem of its file's name.
    pub name: &'static str,
    pub error_code: ErrorCode,
}

impl VersionedFile {
    pub fn load<T: Default + DeserializeOwned>(&self) -> Result<T, Problem> {
        self.read().map_err(|error| self.problem(&error))
    }

    /// Changes what is on disk now. A file that cannot be understood is left as it is.
    pub fn change<T: Default + Serialize + DeserializeOwned>(&self, edit: impl FnOnce(&mut T)) -> Result<(), Problem> {
        self.rewrite(edit).map_err(|error| self.problem(&error))
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.json", self.name))
    }

    fn read<T: Default + DeserializeOwned>(&self) -> Result<T, FileError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }

        let mut bytes = Vec::new();
        match File::open(self.path()) {
            Ok(file) => file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
            Err(error) => return Err(error.into()),
        };
        // Emptying the file is a usual way to clear it.
        if bytes.trim_ascii().is_empty() {
            return Ok(T::default());
        }
        match serde_json::from_slice::<Versioned>(&bytes)?.version {
            version if version > FORMAT_VERSION => Err(FileError::Newer(version)),
            _ => Ok(serde_json::from_slice::<Stored<T>>(&bytes)?.content),
        }
    }

    fn rewrite<T: Default + Serialize + DeserializeOwned>(&self, edit: impl FnOnce(&mut T)) -> Result<(), FileError> {
        create_private_dir(&self.folder)?;
        let lock = self.folder.join(format!("{}.lock", self.name));
        let _lock = lock_file(&lock, LOCK_TIMEOUT)?.ok_or(FileError::Locked)?;
        let mut content = self.read()?;
        edit(&mut content);
        let json = serde_json::to_vec_pretty(&Stored { version: FORMAT_VERSION, content })?;
        Ok(replace_file(&self.path(), |file| file.write_all(&json))?)
    }

    fn problem(&self, error: &FileError) -> Problem {
        let next_step = match error {
            FileError::Newer(_) => "Upgrade klane to use it; the file is left untouched.",
            FileError::Damaged(_) => "Fix or delete the file; until then nothing new is saved.",
            FileError::Locked => "Resume or close the other klane.",
            FileError::Io(_) => "Check the folder's permissions and free space, or choose another with --data-dir.",
        };
        let cause = format!("Cannot use the {} in {}: {error}", self.name, self.path().display());
        Problem::new(self.error_code, cause, next_step)
    }
}
