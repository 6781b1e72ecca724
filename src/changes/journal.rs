//! The journal: a folder for each cluster, and in it a file for each change.
//!
//! A file's first line is on disk before anything is sent, and its second gives the outcome. A crash leaves only the
//! first, or part of the second, and the outcome is then unknown.

use std::collections::HashSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{ChangeState, PlanSummary, Step, StepOutcome};
use crate::config::{create_file, create_private_dir};
use crate::model::{ErrorCode, Problem, time};

const VERSION: u32 = 1;
/// For each cluster. Older ones are deleted.
const MOST_ENTRIES: u64 = 1000;

/// One cluster's folder of recorded changes.
#[derive(Clone)]
pub(super) struct Journal {
    root: PathBuf,
    folder: PathBuf,
}

/// One that is being written.
#[derive(Clone)]
pub(super) struct OpenEntry {
    pub id: u64,
    journal: Journal,
}

/// One change, as the journal has it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct JournalEntry {
    pub id: u64,
    /// Epoch milliseconds.
    pub time: i64,
    pub title: String,
    pub name: String,
    pub steps: Vec<Step>,
    pub final_because: Option<String>,
    pub undoes: Option<u64>,
    /// klane made it by itself, to complete an earlier change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub automatic: bool,
    /// One for each step.
    #[serde(skip)]
    pub outcomes: Vec<StepOutcome>,
    #[serde(skip)]
    pub undone: bool,
}

impl JournalEntry {
    /// As far as the journal can tell: its items may have moved since.
    pub fn is_undoable(&self) -> bool {
        self.final_because.is_none() && !matches!(self.state(), ChangeState::Failed | ChangeState::Undone)
    }

    pub fn state(&self) -> ChangeState {
        let any = |outcome| self.outcomes.contains(&outcome);
        match (any(StepOutcome::Done), any(StepOutcome::Failed)) {
            _ if self.undone => ChangeState::Undone,
            _ if any(StepOutcome::Unknown) => ChangeState::Unknown,
            (true, true) => ChangeState::Partial,
            (false, true) => ChangeState::Failed,
            (_, false) => ChangeState::Done,
        }
    }
}

/// A file's first line. A klane that does not know a step's item would take the whole entry for damaged, so steps with
/// items that the first release lacked are stored apart. Such a klane then lists the change, and refuses to undo it.
#[derive(Deserialize, Serialize)]
struct StoredEntry {
    #[serde(flatten)]
    entry: JournalEntry,
    /// It stands in for the entry's fields of the same names. It is plain JSON here, since it may be a newer klane's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    newer: Option<serde_json::Value>,
}

#[derive(Deserialize, Serialize)]
struct NewerSteps {
    steps: Vec<Step>,
    final_because: Option<String>,
}

impl StoredEntry {
    fn of(entry: &JournalEntry) -> Self {
        let mut entry = entry.clone();
        if entry.steps.iter().all(|step| step.item.is_in_first_release()) {
            return Self { entry, newer: None };
        }
        let steps = std::mem::take(&mut entry.steps);
        let final_because = entry.final_because.replace("a newer klane made it".to_owned());
        Self { entry, newer: Some(serde_json::json!(NewerSteps { steps, final_because })) }
    }

    fn restore(self) -> JournalEntry {
        match self.newer.and_then(|newer| serde_json::from_value(newer).ok()) {
            Some(NewerSteps { steps, final_because }) => JournalEntry { steps, final_because, ..self.entry },
            None => self.entry,
        }
    }
}

pub(super) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub(super) fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok([serde_json::to_vec(value)?, b"\n".to_vec()].concat())
}

pub(super) fn failed(path: &Path, error: &io::Error) -> Problem {
    let cause = format!("cannot use the journal at {}: {error}", path.display());
    let next_step = "klane changes nothing that it cannot record. Check the disk, or give --data-dir.";
    Problem::new(ErrorCode::Store, cause, next_step)
}

/// Whether the folder of any cluster has such a file.
pub(super) fn any_has(data_dir: &Path, name: &str) -> bool {
    let mut folders = fs::read_dir(data_dir.join("journal")).into_iter().flatten().flatten();
    folders.any(|folder| folder.path().join(name).exists())
}

impl Journal {
    pub fn new(data_dir: &Path, cluster: &str) -> Self {
        let root = data_dir.join("journal");
        Self { folder: root.join(format!("{:016x}", xxh3_64(cluster.as_bytes()))), root }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn check_version(&self) -> Result<(), Problem> {
        let path = self.root.join("version");
        let problem = |what: &str, next_step| {
            Problem::new(ErrorCode::Store, format!("{} {what}", self.root.display()), next_step)
        };
        match fs::read_to_string(&path).map(|text| text.trim().parse::<u32>()) {
            Ok(Ok(..=VERSION)) => Ok(()),
            Ok(Ok(_)) => Err(problem("was written by a newer klane", "Upgrade, or give another --data-dir.")),
            Ok(Err(_)) => Err(problem("has a damaged `version` file", "Delete that file.")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(failed(&path, &error)),
        }
    }

    pub fn begin(&self, summary: &PlanSummary) -> Result<OpenEntry, Problem> {
        self.check_version()?;
        self.add(summary).map_err(|error| failed(&self.folder, &error))
    }

    fn add(&self, summary: &PlanSummary) -> io::Result<OpenEntry> {
        create_private_dir(&self.folder)?;
        match create_file(&self.root.join("version"), format!("{VERSION}\n").as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let ids = self.ids()?;
        let mut entry = JournalEntry {
            id: ids.first().copied().unwrap_or(0),
            time: time::now_ms(),
            title: summary.title.clone(),
            name: summary.name.clone(),
            steps: summary.steps.clone(),
            final_because: summary.final_because.map(str::to_owned),
            undoes: summary.undoes,
            automatic: summary.is_automatic,
            outcomes: Vec::new(),
            undone: false,
        };
        // Another klane may take a number first.
        loop {
            entry.id += 1;
            match create_file(&self.entry_path(entry.id), &line(&StoredEntry::of(&entry))?) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                published => break published?,
            }
        }
        for &old in ids.iter().filter(|&&old| old + MOST_ENTRIES <= entry.id) {
            let _ = (fs::remove_file(self.entry_path(old)), fs::remove_file(self.record_path(old)));
        }
        Ok(OpenEntry { id: entry.id, journal: self.clone() })
    }

    fn entry_path(&self, id: u64) -> PathBuf {
        self.path(&format!("{id}.change"))
    }

    fn record_path(&self, id: u64) -> PathBuf {
        self.path(&format!("{id}.record.json"))
    }

    /// Newest first.
    fn ids(&self) -> io::Result<Vec<u64>> {
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files?,
        };
        let id = |file: fs::DirEntry| file.file_name().to_str()?.strip_suffix(".change")?.parse::<u32>().ok();
        let mut ids: Vec<u64> = files.flatten().filter_map(id).map(u64::from).collect();
        ids.sort_unstable_by(|left, right| right.cmp(left));
        Ok(ids)
    }

    /// Newest first. A damaged entry is listed as one that cannot be undone, so that `undo` does not pass over it.
    pub fn list(&self) -> Result<Vec<JournalEntry>, Problem> {
        self.check_version()?;
        let mut list = Vec::new();
        let mut undone = HashSet::new();
        for id in self.ids().map_err(|error| failed(&self.folder, &error))? {
            let bytes = fs::read(self.entry_path(id)).unwrap_or_default();
            let mut lines = bytes.split(|&byte| byte == b'\n');
            let head = lines.next().and_then(|line| serde_json::from_slice(line).ok());
            let mut entry = head.map_or_else(|| Self::damaged(id), StoredEntry::restore);
            let outcomes = lines.next().and_then(|line| serde_json::from_slice::<Vec<StepOutcome>>(line).ok());
            entry.outcomes = (outcomes.filter(|outcomes| outcomes.len() == entry.steps.len()))
                .unwrap_or_else(|| vec![StepOutcome::Unknown; entry.steps.len().max(1)]);
            entry.undone = undone.contains(&id);
            undone.extend(entry.undoes.filter(|_| entry.state() == ChangeState::Done));
            list.push(entry);
        }
        Ok(list)
    }

    fn damaged(id: u64) -> JournalEntry {
        JournalEntry {
            id,
            time: 0,
            title: "(damaged)".to_owned(),
            name: String::new(),
            steps: Vec::new(),
            final_because: Some("its file is damaged".to_owned()),
            undoes: None,
            automatic: false,
            outcomes: Vec::new(),
            undone: false,
        }
    }
}

impl OpenEntry {
    pub fn finish(&self, outcomes: &[StepOutcome]) -> Result<(), Problem> {
        let path = self.journal.entry_path(self.id);
        let append = || {
            let mut file = private().append(true).open(&path)?;
            file.write_all(&line(&outcomes)?)?;
            file.sync_data()
        };
        append().map_err(|error| failed(&path, &error))
    }

    pub fn save_record(&self, json: &[u8]) -> Result<PathBuf, Problem> {
        let path = self.journal.record_path(self.id);
        create_file(&path, json).map_err(|error| failed(&path, &error))?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::{Item, ItemValue};

    fn summary(undoes: Option<u64>) -> PlanSummary {
        let step = Step::new(Item::Group { group: "g".into() }, ItemValue::Present, ItemValue::Absent);
        PlanSummary { steps: vec![step], undoes, ..PlanSummary::undoable("Delete g", "g") }
    }

    fn states(journal: &Journal) -> Vec<String> {
        journal.list().unwrap().iter().rev().map(|entry| entry.state().to_string()).collect()
    }

    #[test]
    fn a_crash_at_any_byte_of_the_outcome_leaves_it_unknown() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::new(folder.path(), "cluster");
        let entry = journal.begin(&summary(None)).unwrap();
        let head = fs::read(journal.entry_path(1)).unwrap().len();
        entry.finish(&[StepOutcome::Done]).unwrap();
        assert_eq!(states(&journal), ["done"]);
        let whole = fs::read(journal.entry_path(1)).unwrap();
        for length in 0..whole.len() - 1 {
            fs::write(journal.entry_path(1), &whole[..length]).unwrap();
            assert_eq!(states(&journal), ["unknown"]);
            assert_eq!(journal.list().unwrap()[0].final_because.is_some(), length < head - 1);
        }
    }

    #[test]
    fn only_an_undo_that_was_done_and_stands_marks_a_change_undone() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::new(folder.path(), "cluster");
        let add = |undoes, outcome| journal.begin(&summary(undoes)).unwrap().finish(&[outcome]).unwrap();
        add(None, StepOutcome::Done);
        add(Some(1), StepOutcome::Failed);
        assert_eq!(states(&journal), ["done", "failed"]);
        add(Some(1), StepOutcome::Done);
        assert_eq!(states(&journal), ["undone", "failed", "done"]);
        add(Some(3), StepOutcome::Done);
        assert_eq!(states(&journal), ["done", "failed", "undone", "done"]);
        assert!(Journal::new(folder.path(), "another").list().unwrap().is_empty());
    }

    #[test]
    fn a_klane_that_does_not_know_a_step_lists_its_change_and_cannot_undo_it() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::new(folder.path(), "cluster");
        let [before, after] = ["1", "2"].map(|replicas| ItemValue::Text(replicas.into()));
        let steps = vec![Step::new(Item::Replicas { topic: "t".into(), partition: 0 }, before, after)];
        let summary = PlanSummary { steps: steps.clone(), ..PlanSummary::undoable("Move t", "t") };
        journal.begin(&summary).unwrap().finish(&[StepOutcome::Done]).unwrap();
        let entry = journal.list().unwrap().remove(0);
        assert_eq!((entry.is_undoable(), entry.state(), entry.steps), (true, ChangeState::Done, steps));

        let stored = fs::read_to_string(journal.entry_path(1)).unwrap();
        let as_first_released: JournalEntry = serde_json::from_str(stored.lines().next().unwrap()).unwrap();
        fs::write(journal.entry_path(1), stored.replace("replicas", "of_a_later_klane")).unwrap();
        for entry in [as_first_released, journal.list().unwrap().remove(0)] {
            assert_eq!((entry.title.as_str(), entry.steps.len(), entry.is_undoable()), ("Move t", 0, false));
        }
    }

    #[test]
    fn the_oldest_entries_go() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::new(folder.path(), "cluster");
        journal.begin(&summary(None)).unwrap();
        for id in [2, MOST_ENTRIES] {
            fs::copy(journal.entry_path(1), journal.entry_path(id)).unwrap();
        }
        journal.begin(&summary(None)).unwrap();
        assert_eq!(journal.ids().unwrap(), [MOST_ENTRIES + 1, MOST_ENTRIES, 2]);
    }
}
