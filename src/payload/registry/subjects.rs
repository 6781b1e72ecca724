//! Listing every subject. Registries cut the list at a limit of their own, and do not say that they have.

use std::collections::BTreeSet;

use super::apicurio::Artifacts;
use super::client::{LONG_WORK, Registry};
use crate::model::{ErrorCode, Problem};
use crate::payload::SchemaMissing;

/// A list whose length is a multiple of this may have met a limit. Apicurio's is 1,000 unless it is set.
const ROUND_NUMBER: usize = 100;
const PAGE: usize = 1_000;
const MOST_SUBJECTS: usize = 500_000;

impl Registry {
    /// As many as could be listed.
    pub fn subjects(&self) -> Result<Vec<String>, SchemaMissing> {
        self.list_subjects().map(|(names, _)| names)
    }

    /// With the reason why there may be more.
    pub fn list_subjects(&self) -> Result<(Vec<String>, Option<Problem>), SchemaMissing> {
        if let Some(glue) = &self.glue {
            return Ok((glue.subjects()?, None));
        }
        let patience = self.timeouts.request * LONG_WORK;
        let mut names: BTreeSet<String> = self.http.get("/subjects", patience)?;
        let first = names.len();
        if first == 0 || !first.is_multiple_of(ROUND_NUMBER) {
            return Ok((Vec::from_iter(names), None));
        }
        let outcome = match &self.apicurio {
            // It applies `offset` only to the list that it has already cut.
            Some(own) => add_pages(&mut names, 0, |offset| {
                let path = format!("/search/artifacts?orderby=createdOn&order=asc&offset={offset}&limit={PAGE}");
                Ok(own
                    .http
                    .get::<Artifacts>(&path, patience)?
                    .artifacts
                    .into_iter()
                    .map(|artifact| artifact.id)
                    .collect())
            }),
            None => add_pages(&mut names, first, |offset| {
                self.http.get(&format!("/subjects?offset={offset}&limit={PAGE}"), patience)
            }),
        };
        let cut = outcome.err().map(|Problem { cause, .. }| {
            let cause = format!("the registry may have cut its list at {} subjects: {cause}", names.len());
            Problem::new(ErrorCode::Registry, cause, "Raise its limit; Apicurio's is the setting ccompat.max-subjects.")
        });
        Ok((Vec::from_iter(names), cut))
    }
}

fn add_pages(
    names: &mut BTreeSet<String>,
    mut offset: usize,
    page_at: impl Fn(usize) -> Result<Vec<String>, SchemaMissing>,
) -> Result<(), Problem> {
    let mut previous = Vec::new();
    while offset < MOST_SUBJECTS {
        let page = page_at(offset).map_err(|missing| missing.problem())?;
        // A registry with no paging, and so no limit, gives the whole list each time.
        if page.is_empty() || page == previous {
            return Ok(());
        }
        offset += page.len();
        names.extend(page.iter().cloned());
        previous = page;
    }
    Err(Problem::new(ErrorCode::TooLarge, format!("klane lists {MOST_SUBJECTS} at most"), "Use a registry with fewer."))
}
