//! Searches that the user has named. They belong to no cluster, so one tried on staging works in production.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::VersionedFile;
use crate::model::{ErrorCode, Problem, text};

const MAX_SEARCHES: usize = 1000;
const MAX_NAME_CHARACTERS: usize = 100;

/// The topics and the query of a named search.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedSearch {
    /// Names or globs.
    pub topics: Vec<String>,
    /// As it was typed, so a relative time counts from each run.
    pub query: String,
}

#[derive(Default, Serialize, Deserialize)]
struct SavedSearches {
    searches: BTreeMap<String, SavedSearch>,
}

/// The saved searches, on disk.
pub struct SavedSearchStore(VersionedFile);

impl SavedSearchStore {
    pub fn new(data_dir: &Path) -> Self {
        Self(VersionedFile { folder: data_dir.to_owned(), name: "searches", error_code: ErrorCode::Searches })
    }

    pub fn all(&self) -> Result<BTreeMap<String, SavedSearch>, Problem> {
        Ok(self.0.load::<SavedSearches>()?.searches)
    }

    pub fn get(&self, name: &str) -> Result<SavedSearch, Problem> {
        let mut all = self.all()?;
        all.remove(name.trim()).ok_or_else(|| {
            let next_step = match text::near_misses(name, all.keys().map(String::as_str)).first() {
                Some(near) => format!("Did you mean `{near}`?"),
                None => "`klane saved` lists them.".to_owned(),
            };
            Problem::new(ErrorCode::NotFound, format!("No search is saved as `{name}`"), next_step)
        })
    }

    /// Gives the search that it took the place of.
    pub fn set(&self, name: &str, search: SavedSearch) -> Result<Option<SavedSearch>, Problem> {
        let name = name.trim();
        if !(1..=MAX_NAME_CHARACTERS).contains(&name.chars().count()) || name.contains(char::is_control) {
            let cause = format!("A name has 1 to {MAX_NAME_CHARACTERS} characters, on one line");
            return Err(Problem::new(ErrorCode::Usage, cause, "Choose another."));
        }
        let mut outcome =
            Err(Problem::new(ErrorCode::Usage, format!("{MAX_SEARCHES} searches are saved already"), "Remove one."));
        self.0.change(|saved: &mut SavedSearches| {
            if saved.searches.len() < MAX_SEARCHES || saved.searches.contains_key(name) {
                outcome = Ok(saved.searches.insert(name.to_owned(), search));
            }
        })?;
        outcome
    }

    pub fn remove(&self, name: &str) -> Result<SavedSearch, Problem> {
        let search = self.get(name)?;
        self.0.change(|saved: &mut SavedSearches| drop(saved.searches.remove(name.trim())))?;
        Ok(search)
    }
}
