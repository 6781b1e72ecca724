//! What can go wrong with an index.

use std::io;
use std::path::PathBuf;

use crate::model::{ErrorCode, Problem};

/// Of any work on an index's files.
pub type Result<T> = std::result::Result<T, IndexError>;

/// Why an index could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("has format {format}, from a newer klane, and was left untouched")]
    Newer { folder: PathBuf, format: u64 },
    #[error("is held by another klane")]
    Busy,
    #[error("is being synced by another klane")]
    Locked,
    #[error("does not exist")]
    Absent,
    #[error("was left as it was, since the work was stopped")]
    Cancelled,
    #[error("cannot be read or written: {0}")]
    Io(#[from] io::Error),
}

impl IndexError {
    pub(super) fn damaged(what: &str) -> Self {
        Self::Damaged(what.to_owned())
    }

    pub fn problem(&self, topic: &str) -> Problem {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let (code, next_step) = match self {
            Self::Damaged(_) => (ErrorCode::IndexDamaged, format!("`klane index sync {topic}` rebuilds it.")),
            Self::Newer { folder, .. } => {
                (ErrorCode::IndexNewer, format!("Upgrade klane, or delete {}.", folder.display()))
            }
            Self::Busy => (ErrorCode::IndexBusy, "Try again; if it lasts, look for a klane that is suspended.".into()),
            Self::Locked => (ErrorCode::IndexBusy, "Wait for that sync, or stop it. Searches work meanwhile.".into()),
            Self::Absent => (ErrorCode::NotIndexed, format!("`klane index sync {topic}` builds it.")),
            Self::Cancelled => (ErrorCode::Cancelled, "Run it again to go on.".into()),
            Self::Io(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
                (ErrorCode::DiskFull, "Free some space, or give --data-dir. The next sync resumes from here.".into())
            }
            Self::Io(_) => (ErrorCode::IndexFailed, "Check the data folder, or give --data-dir.".into()),
        };
        Problem::new(code, format!("the index of `{topic}` {self}"), next_step)
    }
}
