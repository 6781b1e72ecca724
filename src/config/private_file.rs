//! Files and folders that only the user can open, written so that a crash never leaves half of one.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

/// A file's name starts and ends so while it is written. A store removes those that a crash left behind.
pub const DRAFT_PREFIX: &str = ".new";
const DRAFT_SUFFIX: &str = ".draft";

/// Creates a folder and any missing parents.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Afterwards, even after a power cut, the path holds all that `write` wrote or what it held before.
pub fn replace_file<E: From<io::Error>>(path: &Path, write: impl FnOnce(&mut File) -> Result<(), E>) -> Result<(), E> {
    write_draft(path, write)?.persist(path).map_err(io::Error::from)?;
    Ok(sync_folder(path)?)
}

/// For a file that has a checksum and can be made again. A reader sees the old content or the new, but a power cut may
/// leave neither, since it does not wait for the disk. No other process may be replacing it.
pub fn replace_rebuildable_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = OpenOptions::new().create(true).truncate(true).write(true).mode(0o600).open(&draft)?;
    file.write_all(content).and_then(|()| fs::rename(&draft, path)).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// As [`replace_file`], but it fails with `AlreadyExists` if there is such a file.
pub fn create_file(path: &Path, content: &[u8]) -> io::Result<()> {
    write_draft(path, |file| file.write_all(content))?.persist_noclobber(path)?;
    sync_folder(path)
}

/// Locks the file against other processes until it is dropped. `None` if another still holds it after `timeout`.
pub fn lock_file(path: &Path, timeout: Duration) -> io::Result<Option<File>> {
    let file = OpenOptions::new().create(true).truncate(false).read(true).write(true).mode(0o600).open(path)?;
    let deadline = Instant::now() + timeout;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

fn write_draft<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<NamedTempFile, E> {
    let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX).tempfile_in(folder_of(path))?;
    write(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn sync_folder(file: &Path) -> io::Result<()> {
    match File::open(folder_of(file))?.sync_all() {
        // Some network and virtual file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        synced => synced,
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
