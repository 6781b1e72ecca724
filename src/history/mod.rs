//! What was typed at the prompts, kept between runs.
//!
//! Every change reads, edits and replaces the file under a lock, so several klanes add to one history.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::config::create_private_dir;
use crate::model::Problem;

const FORMAT_VERSION: u64 = 1;
/// Per prompt. The oldest entries give way.
const MAX_ENTRIES: usize = 500;
/// A longer line works at the prompt, but is not remembered.
const MAX_ENTRY_BYTES: usize = 4096;
const MAX_FILE_BYTES: u64 = 32 << 20;
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Query,
    Command,
}

/// The lines of each prompt, oldest first, without repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    queries: Vec<String>,
    commands: Vec<String>,
}

impl History {
    pub fn lines(&self, kind: Kind) -> &[String] {
        match kind {
            Kind::Query => &self.queries,
            Kind::Command => &self.commands,
        }
    }

    pub fn add(&mut self, kind: Kind, line: &str) {
        if line.trim().is_empty() || line.len() > MAX_ENTRY_BYTES {
            return;
        }
        let lines = match kind {
            Kind::Query => &mut self.queries,
            Kind::Command => &mut self.commands,
        };
        lines.retain(|earlier| earlier != line);
        lines.push(line.to_owned());
        lines.drain(..lines.len().saturating_sub(MAX_ENTRIES));
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    #[serde(flatten)]
    history: History,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("it has format {0}, and this klane reads format {FORMAT_VERSION}")]
    Newer(u64),
    #[error("it is damaged ({0})")]
    Damaged(#[from] serde_json::Error),
    #[error("another klane has held its lock for {} s", LOCK_PATIENCE.as_secs())]
    Locked,
    #[error("{0}")]
    Io(#[from] io::Error),
}

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn new(data_dir: &Path) -> Self {
        Self { folder: data_dir.to_owned() }
    }

    pub fn load(&self) -> Result<History, Problem> {
        self.read().map_err(|error| self.problem(&error))
    }

    /// Adds a line to what is on disk now. A file that cannot be understood is left as it is.
    pub fn add(&self, kind: Kind, line: &str) -> Result<(), Problem> {
        self.rewrite(kind, line).map_err(|error| self.problem(&error))
    }

    fn path(&self) -> PathBuf {
        self.folder.join("history.json")
    }

    fn read(&self) -> Result<History, Error> {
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
        // Emptying the file is a usual way to clear a history.
        if bytes.trim_ascii().is_empty() {
            return Ok(History::default());
        }
        match serde_json::from_slice::<Versioned>(&bytes)?.version {
            version if version > FORMAT_VERSION => Err(Error::Newer(version)),
            _ => Ok(serde_json::from_slice::<Stored>(&bytes)?.history),
        }
    }

    fn rewrite(&self, kind: Kind, line: &str) -> Result<(), Error> {
        create_private_dir(&self.folder)?;
        let _lock = self.lock()?;
        let mut history = self.read()?;
        history.add(kind, line);
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec_pretty(&Stored { version: FORMAT_VERSION, history })?)?;
        file.as_file().sync_data()?;
        file.persist(self.path()).map_err(|failed| failed.error)?;
        Ok(())
    }

    /// Gives up after a while, since the holder may be a klane that is suspended.
    fn lock(&self) -> Result<File, Error> {
        let path = self.folder.join("history.lock");
        let file = OpenOptions::new().create(true).truncate(false).write(true).mode(0o600).open(path)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => return Err(Error::Locked),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    fn problem(&self, error: &Error) -> Problem {
        let next_step = match error {
            Error::Newer(_) => "Upgrade klane to use it; the file is left untouched.",
            Error::Damaged(_) => "Mend or delete the file; until then new lines are not saved.",
            Error::Locked => "Resume or close the other klane.",
            Error::Io(_) => "Check the folder's permissions and free space, or choose another with --data-dir.",
        };
        Problem::new("history", format!("Cannot use the history in {}: {error}", self.path().display()), next_step)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn lines_survive_in_order_without_repeats_in_private_files() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("klane");
        for line in ["a", "b", " ", "a"] {
            Store::new(&folder).add(Kind::Query, line).unwrap();
        }
        Store::new(&folder).add(Kind::Command, "topics").unwrap();

        let history = Store::new(&folder).load().unwrap();
        assert_eq!(history.lines(Kind::Query), ["b", "a"]);
        assert_eq!(history.lines(Kind::Command), ["topics"]);
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&folder), mode(&folder.join("history.json"))), (0o700, 0o600));
    }

    #[test]
    fn the_oldest_lines_and_overlong_ones_give_way() {
        let mut history = History::default();
        (0..MAX_ENTRIES + 2).for_each(|number| history.add(Kind::Query, &number.to_string()));
        history.add(Kind::Query, &"x".repeat(MAX_ENTRY_BYTES + 1));
        let lines = history.lines(Kind::Query);
        assert_eq!((lines.len(), lines[0].as_str(), lines[MAX_ENTRIES - 1].as_str()), (MAX_ENTRIES, "2", "501"));
    }

    #[test]
    fn two_writers_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for writer in ["left", "right"] {
                let store = Store::new(folder.path());
                scope.spawn(move || (0..10).for_each(|n| store.add(Kind::Query, &format!("{writer}{n}")).unwrap()));
            }
        });
        assert_eq!(Store::new(folder.path()).load().unwrap().lines(Kind::Query).len(), 20);
    }

    #[test]
    fn a_newer_or_damaged_file_is_reported_and_left_untouched() {
        for (content, advice) in [(r#"{"version":2,"queries":7}"#, "Upgrade"), (r#"{"version":1,"que"#, "delete")] {
            let folder = tempfile::tempdir().unwrap();
            let store = Store::new(folder.path());
            fs::write(store.path(), content).unwrap();
            assert!(store.load().unwrap_err().next_step.contains(advice));
            assert!(store.add(Kind::Query, "a").unwrap_err().next_step.contains(advice));
            assert_eq!(fs::read_to_string(store.path()).unwrap(), content);
        }
    }
}
