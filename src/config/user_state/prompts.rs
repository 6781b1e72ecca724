//! The lines typed at the terminal UI's prompts.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::VersionedFile;
use crate::model::{ErrorCode, Problem};

/// Per prompt. The oldest entries give way.
const MAX_ENTRIES: usize = 500;
/// A longer line works at the prompt, but is not remembered.
const MAX_ENTRY_BYTES: usize = 4096;

/// Which prompt a line was typed at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptKind {
    Query,
    Command,
}

/// The lines of each prompt, oldest first, without repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptHistory {
    queries: Vec<String>,
    commands: Vec<String>,
}

impl PromptHistory {
    pub fn lines(&self, kind: PromptKind) -> &[String] {
        match kind {
            PromptKind::Query => &self.queries,
            PromptKind::Command => &self.commands,
        }
    }

    pub fn add(&mut self, kind: PromptKind, line: &str) {
        if line.trim().is_empty() || line.len() > MAX_ENTRY_BYTES {
            return;
        }
        let lines = match kind {
            PromptKind::Query => &mut self.queries,
            PromptKind::Command => &mut self.commands,
        };
        lines.retain(|earlier| earlier != line);
        lines.push(line.to_owned());
        lines.drain(..lines.len().saturating_sub(MAX_ENTRIES));
    }
}

/// The prompts' lines, on disk.
pub struct PromptStore(VersionedFile);

impl PromptStore {
    pub fn new(data_dir: &Path) -> Self {
        Self(VersionedFile { folder: data_dir.to_owned(), name: "history", error_code: ErrorCode::History })
    }

    pub fn load(&self) -> Result<PromptHistory, Problem> {
        self.0.load()
    }

    pub fn add(&self, kind: PromptKind, line: &str) -> Result<(), Problem> {
        self.0.change(|history: &mut PromptHistory| history.add(kind, line))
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
            PromptStore::new(&folder).add(PromptKind::Query, line).unwrap();
        }
        PromptStore::new(&folder).add(PromptKind::Command, "topics").unwrap();

        let history = PromptStore::new(&folder).load().unwrap();
        assert_eq!(history.lines(PromptKind::Query), ["b", "a"]);
        assert_eq!(history.lines(PromptKind::Command), ["topics"]);
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&folder), mode(&folder.join("history.json"))), (0o700, 0o600));
    }

    #[test]
    fn the_oldest_lines_and_overlong_ones_give_way() {
        let mut history = PromptHistory::default();
        (0..MAX_ENTRIES + 2).for_each(|number| history.add(PromptKind::Query, &number.to_string()));
        history.add(PromptKind::Query, &"x".repeat(MAX_ENTRY_BYTES + 1));
        let lines = history.lines(PromptKind::Query);
        assert_eq!((lines.len(), lines[0].as_str(), lines[MAX_ENTRIES - 1].as_str()), (MAX_ENTRIES, "2", "501"));
    }

    #[test]
    fn two_writers_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for writer in ["left", "right"] {
                let store = PromptStore::new(folder.path());
                scope.spawn(move || {
                    (0..10).for_each(|n| store.add(PromptKind::Query, &format!("{writer}{n}")).unwrap())
                });
            }
        });
        assert_eq!(PromptStore::new(folder.path()).load().unwrap().lines(PromptKind::Query).len(), 20);
    }

    #[test]
    fn a_newer_or_damaged_file_is_reported_and_left_untouched() {
        for (content, advice) in [(r#"{"version":2,"queries":7}"#, "Upgrade"), (r#"{"version":1,"que"#, "delete")] {
            let folder = tempfile::tempdir().unwrap();
            let store = PromptStore::new(folder.path());
            fs::write(store.0.path(), content).unwrap();
            assert!(store.load().unwrap_err().next_step.to_string().contains(advice));
            assert!(store.add(PromptKind::Query, "a").unwrap_err().next_step.to_string().contains(advice));
            assert_eq!(fs::read_to_string(store.0.path()).unwrap(), content);
        }
    }
}
