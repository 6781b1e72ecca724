//! Registers the schemas that copied records need and this registry lacks, each after those that it refers to.

use std::collections::HashMap;
use std::sync::Arc;

use super::parts::bad_input;
use crate::changes::{Item, ItemValue, Step, StepResult};
use crate::kafka::change::{ChangeError, WritePermit};
use crate::model::{ErrorCode, Problem};
use crate::payload::Schema;
use crate::payload::registry::write::{NewSchema, RegistryChange};
use crate::payload::registry::{Definition, Registry, SchemaFinder};
use crate::projection::subjects::Reference;

/// Of references that lead to references.
const MOST_DEPTH: usize = 100;

/// The id that records are given in place of their own.
#[derive(Clone)]
pub enum TargetSchemaId {
    Id(u32),
    Unregistered(Arc<Schema>),
}

/// A schema that the registry lacks.
pub struct MissingSchema {
    /// The place of the target that its id will fill.
    pub target: usize,
    pub subject: String,
    pub definition: Definition,
    /// What it is called where it came from.
    pub source: String,
    pub version: Option<u32>,
}

struct Registration {
    schema: NewSchema,
    /// For each reference, the earlier registration whose version it means, unless the registry had that already.
    awaits: Vec<Option<usize>>,
    target: Option<usize>,
}

/// The schemas to register before any record is sent, in order.
#[derive(Default)]
pub struct Registrations {
    list: Vec<Registration>,
    pub steps: Vec<Step>,
    /// By subject and fingerprint.
    referenced: HashMap<(String, String), usize>,
}

impl Registrations {
    pub fn plan(mut wanted: Vec<MissingSchema>, finder: &mut SchemaFinder) -> Result<Self, Problem> {
        // The latest at the source should be the latest here.
        wanted.sort_by_key(|missing| missing.version);
        let mut all = Self::default();
        for MissingSchema { target, subject, definition, source, .. } in wanted {
            let mut referenced: Vec<_> = definition.referenced.iter().map(|other| &other.reference).collect();
            referenced.sort_by_key(|reference| reference.version);
            for reference in referenced {
                all.refer(&definition, reference, finder, 0)?;
            }
            let place = all.add(subject, &definition, &source, finder, 0)?;
            all.list[place].target = Some(target);
        }
        Ok(all)
    }

    fn add(
        &mut self,
        subject: String,
        definition: &Definition,
        source: &str,
        finder: &mut SchemaFinder,
        depth: usize,
    ) -> Result<usize, Problem> {
        let references =
            definition.references.iter().map(|reference| self.refer(definition, reference, finder, depth + 1));
        let (references, awaits) = references.collect::<Result<_, _>>()?;
        let before = ItemValue::of_number(finder.versions(&subject)?.first().map(|latest| latest.version.into()));
        let step = Step::new(Item::Subject { subject: subject.clone() }, before, ItemValue::Text("next".into()));
        self.steps.push(step.noting(format!("a copy of {source}")));
        let schema = NewSchema { subject, kind: definition.kind, text: definition.schema.clone(), references };
        self.list.push(Registration { schema, awaits, target: None });
        Ok(self.list.len() - 1)
    }

    /// The reference as this registry needs it.
    fn refer(
        &mut self,
        from: &Definition,
        reference: &Reference,
        finder: &mut SchemaFinder,
        depth: usize,
    ) -> Result<(Reference, Option<usize>), Problem> {
        let source = format!("{} v{}", reference.subject, reference.version);
        let broken = || {
            bad_input(
                format!("a schema's reference to {source} leads nowhere, or in a circle"),
                "Register it yourself.",
            )
        };
        let definition = from.of_reference(reference).filter(|_| depth < MOST_DEPTH).ok_or_else(broken)?;
        let key = (reference.subject.clone(), definition.compile()?.fingerprint().ok_or_else(broken)?.to_owned());
        if let Some(found) = finder.in_subject(&key.1, &key.0)? {
            return Ok((Reference { version: found.version.cast_signed(), ..reference.clone() }, None));
        }
        let place = match self.referenced.get(&key) {
            Some(&place) => place,
            None => self.add(key.0.clone(), &definition, &source, finder, depth)?,
        };
        self.referenced.insert(key, place);
        Ok((reference.clone(), Some(place)))
    }

    /// Fills in the targets, and gives a verdict for each step. Nothing follows a failure.
    pub fn send(
        &self,
        registry: &Arc<Registry>,
        permit: &WritePermit,
        targets: &mut [TargetSchemaId],
    ) -> Vec<StepResult> {
        let mut results: Vec<StepResult> = Vec::new();
        for registration in &self.list {
            let outcome = match results.iter().find_map(StepResult::problem) {
                Some(problem) => Err(ChangeError::Refused(problem.clone())),
                None => registration.send(registry, permit, &results),
            };
            if let (Ok(id), Some(target)) = (&outcome, registration.target) {
                targets[target] = TargetSchemaId::Id(*id);
            }
            results.push(StepResult { schema_id: outcome.clone().ok(), ..outcome.map(drop).into() });
        }
        results
    }
}

impl Registration {
    fn send(&self, registry: &Arc<Registry>, permit: &WritePermit, earlier: &[StepResult]) -> Result<u32, ChangeError> {
        let silent = |what: &str| {
            Problem::new(ErrorCode::Registry, format!("the registry did not give {what}"), "Run it again.")
        };
        let mut schema = self.schema.clone();
        let mut finder = SchemaFinder::new(registry.clone());
        for (reference, place) in schema.references.iter_mut().zip(&self.awaits) {
            let Some(id) = place.and_then(|place| earlier[place].schema_id) else { continue };
            let found = finder
                .versions(&reference.subject)
                .map_err(ChangeError::Refused)?
                .iter()
                .find(|version| version.id == id);
            reference.version =
                found.ok_or_else(|| ChangeError::Refused(silent("a reference's version")))?.version.cast_signed();
        }
        registry
            .change(permit, &RegistryChange::Register(schema))?
            .ok_or_else(|| ChangeError::Unknown(silent("the schema's id")))
    }
}
