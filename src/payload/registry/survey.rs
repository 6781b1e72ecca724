//! Which of a registry's schemas an earlier klane decoded differently. An older index is checked against this.

use std::sync::Arc;

use super::client::{LONG_WORK, escape, is_outage};
use super::{RegisteredSchema, Registry};
use crate::model::Problem;
use crate::payload::{SchemaMissing, Side};
use crate::projection::subjects::SchemaKind;

/// Of subjects and of versions, where each takes a request. Some registries cut a list at this length and do not say so.
const MOST_FETCHED: usize = 1000;

/// What a look at all of a registry's schemas found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SchemaSurvey {
    /// The registry cannot list them all.
    pub is_partial: bool,
    /// A schema's meaning depends on the order of its references, which the first release took last to first.
    pub order_matters: bool,
    /// The topic's frames may hold Apicurio's global ids, which the first release took for content ids.
    pub ids_may_differ: bool,
    /// [`Schema::customary_records`](crate::payload::Schema::customary_records) of them all.
    pub customary_records: Vec<Vec<String>>,
}

impl Registry {
    /// The same as [`Self::survey`], with what holds for one topic.
    pub fn survey_for(&self, topic: &str) -> Result<Arc<SchemaSurvey>, Problem> {
        let mut survey = self.survey()?;
        let Some(apicurio) = &self.apicurio else { return Ok(survey) };
        for side in [Side::Key, Side::Value] {
            match apicurio.may_mean_global_ids(&format!("{topic}-{}", side.name())) {
                Ok(false) => {}
                Err(missing) if is_outage(&missing) => return Err(missing.problem()),
                _ => Arc::make_mut(&mut survey).ids_may_differ = true,
            }
        }
        Ok(survey)
    }

    /// It fails only in an outage.
    pub fn survey(&self) -> Result<Arc<SchemaSurvey>, Problem> {
        match self.survey.get(&(), || self.look_at_all().map(Arc::new)) {
            Ok(survey) => Ok(survey),
            Err(missing) if is_outage(&missing) => Err(missing.problem()),
            Err(_) => Ok(SchemaSurvey { is_partial: true, ..SchemaSurvey::default() }.into()),
        }
    }

    fn look_at_all(&self) -> Result<SchemaSurvey, SchemaMissing> {
        let versions = match self.list_versions("&deleted=true") {
            Err(missing) if !is_outage(&missing) => self.fetch_each_version()?,
            listed => listed?,
        };
        let mut survey = SchemaSurvey { is_partial: versions.is_empty(), ..SchemaSurvey::default() };
        // A listing keeps only the texts that can matter.
        for version in
            versions.iter().filter(|version| version.kind() != SchemaKind::Json && !version.schema.is_empty())
        {
            let definition = self.definition(version)?;
            survey.order_matters |= definition.depends_on_order();
            if version.kind() == SchemaKind::Avro
                && let Ok(schema) = definition.compile()
            {
                survey.customary_records.extend_from_slice(schema.customary_records());
            }
        }
        survey.customary_records.sort();
        survey.customary_records.dedup();
        Ok(survey)
    }

    /// Gives none if there are too many.
    fn fetch_each_version(&self) -> Result<Vec<RegisteredSchema>, SchemaMissing> {
        let subjects: Vec<String> = self.http.get("/subjects?deleted=true", self.timeouts.request * LONG_WORK)?;
        let mut versions = Vec::new();
        for subject in &subjects {
            let path = format!("/subjects/{}/versions?deleted=true", escape(subject));
            let numbers: Vec<u32> = self.http.get(&path, self.timeouts.request)?;
            if subjects.len().max(versions.len() + numbers.len()) >= MOST_FETCHED {
                return Ok(Vec::new());
            }
            for number in numbers {
                versions.push(self.version(subject, Some(number))?);
            }
        }
        Ok(versions)
    }
}
