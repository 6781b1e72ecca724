//! Writes files on a thread of its own, so that a slow disk never holds up a key.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::files::typed_path;
use crate::config::user_state::places::{self, Place};
use crate::config::user_state::prompts::{PromptKind, PromptStore};
use crate::model::{ErrorCode, Problem, Record, text, time};
use crate::payload::export::WholeFile;

const QUEUE: usize = 64;
/// How long an exit waits for what is still being written.
const LAST_WRITES: Duration = Duration::from_secs(1);

/// What is to be stored of where the user is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResumePoint {
    pub cluster: String,
    /// `None` on Home, which is where klane opens anyway.
    pub place: Option<Place>,
    /// The places that were left until then have been taken up, or passed over.
    pub settled: Option<i64>,
}

/// A write that is made in its turn, and that an exit waits for.
#[derive(Debug)]
pub enum WriteRequest {
    Remember(PromptKind, String),
    SaveValue(PathBuf, Arc<Record>),
    KeepPlace(Box<ResumePoint>),
}

type WriteOutcome = Result<String, Problem>;

/// The handle of the thread that writes.
pub struct Writer {
    tasks: Option<mpsc::SyncSender<WriteRequest>>,
    reports: tokio::sync::mpsc::Receiver<WriteOutcome>,
    /// Nothing is sent: it disconnects when the thread ends.
    finished: mpsc::Receiver<()>,
}

impl Writer {
    /// With no store, the history lasts only for this run.
    pub fn start(store: Option<PromptStore>, places: places::PlaceStore) -> io::Result<Self> {
        let (tasks, queue) = mpsc::sync_channel(QUEUE);
        let (reporter, reports) = tokio::sync::mpsc::channel(QUEUE);
        let (alive, finished) = mpsc::channel();
        std::thread::Builder::new().name("writer".into()).spawn(move || {
            let _alive = alive;
            for task in queue {
                let report = match task {
                    WriteRequest::Remember(kind, line) => {
                        store.as_ref().and_then(|store| store.add(kind, &line).err()).map(Err)
                    }
                    WriteRequest::SaveValue(path, record) => {
                        Some(save(&path, record.value.as_deref().unwrap_or_default()))
                    }
                    WriteRequest::KeepPlace(resume_point) => {
                        let ResumePoint { cluster, place, settled } = *resume_point;
                        // Nobody asked for it, so a failure must not speak at every move.
                        if let Err(problem) = places.keep(&cluster, place, settled, time::now_ms()) {
                            tracing::warn!(%problem, "the place could not be stored");
                        }
                        None
                    }
                };
                let _ = report.map(|report| reporter.try_send(report));
            }
        })?;
        Ok(Self { tasks: Some(tasks), reports, finished })
    }

    pub fn submit(&self, task: WriteRequest) -> Result<(), Problem> {
        let queued = self.tasks.as_ref().is_some_and(|tasks| tasks.try_send(task).is_ok());
        queued
            .then_some(())
            .ok_or_else(|| Problem::new(ErrorCode::BadFile, "Earlier writes have not finished", "Check the disk."))
    }

    pub async fn report(&mut self) -> Option<WriteOutcome> {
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
fn save(written: &Path, bytes: &[u8]) -> WriteOutcome {
    let path = typed_path(written);
    let mut file = WholeFile::create(&path, false).map_err(|problem| match problem.code {
        ErrorCode::Exists => Problem { next_step: "Choose another name.".into(), ..problem },
        _ => problem,
    })?;
    file.write(bytes)?;
    file.finish()?;
    Ok(format!("Saved {} to {}", text::size(bytes.len() as u64), path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saving_gives_the_exact_bytes_and_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("value.bin");
        assert!(save(&path, b"\xff\0").unwrap().starts_with("Saved 2 B"));
        assert!(save(&path, b"other").unwrap_err().cause.contains("exists"));
        assert!(save(&folder.path().join("no/such"), b"").unwrap_err().to_string().contains("folder"));
        assert_eq!(std::fs::read(&path).unwrap(), b"\xff\0");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
