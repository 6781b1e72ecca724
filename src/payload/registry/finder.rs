//! Looks through a registry for a schema with some content.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{RegisteredSchema, Registry};
use crate::model::masked::OtherId;
use crate::model::{ErrorCode, Problem};
use crate::payload::{Schema, SchemaMissing};

/// Of the versions of subjects that are not likely to have it. Registering a schema that was missed gives its old id.
const MOST_UNLIKELY: usize = 2000;
const MOST_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct FoundSchema {
    pub schema: Arc<Schema>,
    pub id: u32,
    pub version: u32,
}

/// It reads each subject once, so it suits one plan.
pub struct SchemaFinder {
    registry: Arc<Registry>,
    /// Newest first.
    subjects: HashMap<String, Vec<FoundSchema>>,
    unlikely: Option<Vec<String>>,
}

/// `None` if the registry has no such schema. The inner error is that it has one, which cannot be used.
type Lookup = Result<Option<Result<Arc<Schema>, Problem>>, Problem>;

fn unless_missing<T>(answer: Result<T, SchemaMissing>) -> Result<Option<T>, Problem> {
    match answer {
        Err(SchemaMissing::Missing) => Ok(None),
        answer => answer.map(Some).map_err(|missing| missing.problem()),
    }
}

impl SchemaFinder {
    pub fn new(registry: Arc<Registry>) -> Self {
        Self { registry, subjects: HashMap::new(), unlikely: None }
    }

    pub fn by_id(&self, id: u32, subject: &str) -> Lookup {
        unless_missing(self.registry.by_id(id, Some(subject)))?.map(|version| self.compile(&version)).transpose()
    }

    pub fn by_guid(&self, guid: &[u8; 16]) -> Lookup {
        unless_missing(self.registry.by_guid(guid))?.map(|version| self.compile(&version)).transpose()
    }

    pub fn by_other_id(&self, id: OtherId, subject: &str) -> Lookup {
        match self.registry.by_other_id(id, subject) {
            Err(SchemaMissing::Failed(problem)) if problem.code == ErrorCode::NoRegistry => Ok(None),
            answer => unless_missing(answer)?.map(|version| self.compile(&version)).transpose(),
        }
    }

    fn compile(&self, version: &RegisteredSchema) -> Result<Result<Arc<Schema>, Problem>, Problem> {
        match self.registry.definition(version).map_err(|missing| missing.problem()) {
            Err(problem) if problem.code != ErrorCode::NotFound => Err(problem),
            definition => Ok(definition.and_then(|definition| definition.compile()).map(Arc::new)),
        }
    }

    /// Those of a subject's versions that can be used.
    pub fn versions(&mut self, subject: &str) -> Result<&[FoundSchema], Problem> {
        if !self.subjects.contains_key(subject) {
            let mut numbers = unless_missing(self.registry.version_numbers(subject))?.unwrap_or_default();
            numbers.sort_unstable();
            let mut found = Vec::new();
            for number in numbers.into_iter().rev().take(MOST_UNLIKELY) {
                if let Some(version) = unless_missing(self.registry.version(subject, Some(number)))?
                    && let (Some(id), Ok(schema)) = (version.id, self.compile(&version)?)
                {
                    found.push(FoundSchema { schema, id, version: number });
                }
            }
            self.subjects.insert(subject.to_owned(), found);
        }
        Ok(&self.subjects[subject])
    }

    pub fn in_subject(&mut self, fingerprint: &str, subject: &str) -> Result<Option<FoundSchema>, Problem> {
        Ok(self.versions(subject)?.iter().find(|found| found.schema.fingerprint() == Some(fingerprint)).cloned())
    }

    pub fn anywhere(
        &mut self,
        fingerprint: &str,
        likely: impl Iterator<Item = String>,
    ) -> Result<Option<FoundSchema>, Problem> {
        // An id in another context is not one that this topic's consumers would find.
        let is_usable = |subject: &String| !subject.starts_with(":.");
        for subject in likely.filter(is_usable) {
            if let Some(found) = self.in_subject(fingerprint, &subject)? {
                return Ok(Some(found));
            }
        }
        // A login may be allowed only some subjects.
        let unlikely = self.unlikely.get_or_insert_with(|| self.registry.subjects().unwrap_or_default()).clone();
        let deadline = Instant::now() + MOST_TIME;
        let mut count = 0;
        for subject in unlikely.into_iter().filter(is_usable) {
            if let Ok(Some(found)) = self.in_subject(fingerprint, &subject) {
                return Ok(Some(found));
            }
            count += self.subjects.get(&subject).map_or(1, Vec::len);
            if count >= MOST_UNLIKELY || Instant::now() > deadline {
                break;
            }
        }
        Ok(None)
    }
}
