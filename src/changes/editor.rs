//! A text in the user's own editor, in a private file beneath the data folder.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::config::create_private_dir;
use crate::model::{ErrorCode, Problem};

/// Dropping it deletes the file.
pub struct DraftFile<'a> {
    file: NamedTempFile,
    original: &'a str,
}

fn failed(path: &Path, error: &io::Error) -> Problem {
    Problem::new(ErrorCode::Store, format!("cannot use {}: {error}", path.display()), "Give --data-dir.")
}

impl<'a> DraftFile<'a> {
    /// The ending, such as `.json`, tells the editor the language.
    pub fn new(data_dir: &Path, original: &'a str, ending: &str) -> Result<Self, Problem> {
        let folder = data_dir.join("drafts");
        let create = || {
            create_private_dir(&folder)?;
            let mut file = tempfile::Builder::new().prefix("draft-").suffix(ending).tempfile_in(&folder)?;
            file.write_all(original.as_bytes()).map(|()| file)
        };
        Ok(Self { file: create().map_err(|error| failed(&folder, &error))?, original })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Returns when the editor ends. `prepare` may give it a terminal.
    pub fn edit(&self, prepare: impl FnOnce(&mut Command)) -> Result<(), Problem> {
        let named = |name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty());
        let editor = named("VISUAL").or_else(|| named("EDITOR")).unwrap_or_else(|| "vi".to_owned());
        // The variable may hold arguments, so a shell reads it; the path stays out of the shell's sight.
        let mut command = Command::new("/bin/sh");
        prepare(command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(self.path()));
        match command.status() {
            Ok(status) if status.success() => Ok(()),
            _ => Err(Problem::new(
                ErrorCode::Editor,
                format!("`{editor}` failed, so nothing was sent"),
                "Check $VISUAL and $EDITOR.",
            )),
        }
    }

    /// So that no typing is lost.
    pub fn keep_if_edited(self) -> Result<Option<PathBuf>, Problem> {
        if !std::fs::read(self.path()).is_ok_and(|now| now != self.original.as_bytes()) {
            return Ok(None);
        }
        self.file.keep().map(|(_, path)| Some(path)).map_err(|error| failed(error.file.path(), &error.error))
    }
}
