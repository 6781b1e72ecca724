//! A file that appears whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use crate::model::{ErrorCode, Problem};

/// Dropping it leaves nothing behind.
pub struct WholeFile {
    file: File,
    /// `None` for a file that has no name yet, which even a killed process leaves no trace of.
    draft: Option<TempPath>,
    path: PathBuf,
    overwrite: bool,
}

impl WholeFile {
    /// Fails with the code `exists` if there is such a file, unless it may be overwritten.
    pub fn create(path: &Path, overwrite: bool) -> Result<Self, Problem> {
        match path.metadata() {
            Ok(found) if !found.is_file() => {
                let cause = format!("{} is a folder or a device", path.display());
                return Err(Problem::new(ErrorCode::Output, cause, "Name an ordinary file."));
            }
            _ if !overwrite && path.symlink_metadata().is_ok() => return Err(exists(path)),
            _ => {}
        }
        // Through a link, it is the target that gets replaced.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(|error| failed(path, &error))?;
        let (file, draft) = match nameless::create(folder(&path)) {
            Some(file) => (file, None),
            None => {
                let draft = drafts().tempfile_in(folder(&path)).map_err(|error| failed(&path, &error))?;
                let (file, draft) = draft.into_parts();
                (file, Some(draft))
            }
        };
        Ok(Self { file, draft, path, overwrite })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Problem> {
        self.file.write_all(bytes).map_err(|error| failed(&self.path, &error))
    }

    /// Gives the file its name.
    pub fn finish(self) -> Result<(), Problem> {
        let Self { file, draft, path, overwrite } = self;
        let publish = || {
            file.sync_all()?;
            let name_it = || drafts().make_in(folder(&path), |name| nameless::link(&file, name));
            let draft = draft.map_or_else(|| name_it().map(|named| named.into_temp_path()), Ok)?;
            if overwrite { draft.persist(&path) } else { draft.persist_noclobber(&path) }
                .map_err(|failure| failure.error)
        };
        publish().map_err(|error| {
            if error.kind() == io::ErrorKind::AlreadyExists { exists(&path) } else { failed(&path, &error) }
        })
    }
}

fn drafts() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".klane-export-");
    builder
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn exists(path: &Path) -> Problem {
    let next_step = "Choose another name, or overwrite it.";
    Problem::new(ErrorCode::Exists, format!("{} already exists", path.display()), next_step)
}

fn failed(path: &Path, error: &io::Error) -> Problem {
    let cause = format!("cannot write {}: {}", path.display(), error.kind());
    Problem::new(ErrorCode::Output, cause, "Check that its folder exists, may be written to and has room.")
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// `None` where the file system lacks `O_TMPFILE`, or there is no `/proc` to link it through.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR)
            .ok()
            .map(File::from)
            .filter(|file| handle(file).exists())
    }

    pub fn link(file: &File, name: &Path) -> std::io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::path::Path;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
