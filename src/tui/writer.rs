//! Writes files on a thread of its own, so that a slow disk never holds up a key.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::history::{Kind, Store};
use crate::model::{Problem, Record};
use crate::text;

const QUEUE: usize = 64;
/// How long an exit waits for what is still being written.
const LAST_WRITES: Duration = Duration::from_secs(1);

pub enum Task {
    Remember(Kind, String),
    SaveValue(PathBuf, Arc<Record>),
}

type Report = Result<String, Problem>;

pub struct Writer {
    tasks: Option<mpsc::SyncSender<Task>>,
    reports: tokio::sync::mpsc::Receiver<Report>,
    /// Nothing is sent: it disconnects when the thread ends.
    finished: mpsc::Receiver<()>,
}

impl Writer {
    /// With no store, the history lasts only for this run.
    pub fn start(store: Option<Store>) -> io::Result<Self> {
        let (tasks, queue) = mpsc::sync_channel(QUEUE);
        let (reporter, reports) = tokio::sync::mpsc::channel(QUEUE);
        let (alive, finished) = mpsc::channel();
        std::thread::Builder::new().name("writer".into()).spawn(move || {
            let _alive = alive;
            for task in queue {
                let report = match task {
                    Task::Remember(kind, line) => {
                        store.as_ref().and_then(|store| store.add(kind, &line).err()).map(Err)
                    }
                    Task::SaveValue(path, record) => Some(save(&path, record.value.as_deref().unwrap_or_default())),
                };
                let _ = report.map(|report| reporter.try_send(report));
            }
        })?;
        Ok(Self { tasks: Some(tasks), reports, finished })
    }

    pub fn submit(&self, task: Task) -> Result<(), Problem> {
        let queued = self.tasks.as_ref().is_some_and(|tasks| tasks.try_send(task).is_ok());
        queued
            .then_some(())
            .ok_or_else(|| Problem::new("bad_file", "Earlier writes have not finished", "Check the disk."))
    }

    pub async fn report(&mut self) -> Option<Report> {
        self.reports.recv().await
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.tasks = None;
        let _ = self.finished.recv_timeout(LAST_WRITES);
    }
}

/// The file is private, appears whole or not at all, and never replaces another.
fn save(written: &Path, bytes: &[u8]) -> Report {
    let in_home = written.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let path = in_home.or_else(|| std::path::absolute(written).ok()).unwrap_or_else(|| written.to_owned());
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(bytes)?;
        file.persist_noclobber(&path).map_err(io::Error::from)
    };
    let Err(error) = write() else {
        return Ok(format!("Saved {} to {}", text::size(bytes.len() as u64), path.display()));
    };
    let (cause, next_step) = match error.kind() {
        io::ErrorKind::AlreadyExists => ("it exists already".into(), "Choose another name."),
        io::ErrorKind::NotFound => ("its folder does not exist".into(), "Create the folder, or choose another."),
        kind => (kind.to_string(), "Check the folder's permissions and free space."),
    };
    Err(Problem::new("bad_file", format!("Cannot save {}: {cause}", path.display()), next_step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saving_gives_the_exact_bytes_and_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("value.bin");
        assert!(save(&path, b"\xff\0").unwrap().starts_with("Saved 2 B"));
        assert!(save(&path, b"other").unwrap_err().cause.contains("exists already"));
        assert!(save(&folder.path().join("no/such"), b"").unwrap_err().cause.contains("folder"));
        assert_eq!(std::fs::read(&path).unwrap(), b"\xff\0");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
