//! Plans for the registry's subjects.

use std::sync::Arc;

use super::edits::Edit;
use super::{
    ApplyContext, ChangePlan, Changes, Item, ItemValue, PlanSummary, Step, StepResult, not_found, off_thread, usage,
};
use crate::model::{ErrorCode, Named, Problem, advice};
use crate::payload::SchemaMissing;
use crate::payload::json::indent;
use crate::payload::registry::write::{NewSchema, RegistryChange};
use crate::payload::registry::{DiffLine, Registry, diff, readable};
use crate::projection::subjects::{Reference, SchemaKind};

pub const LEVELS: [&str; 7] =
    ["BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE", "NONE"];
const MOST_DIFF_LINES: usize = 40;

pub fn parse_reference(text: &str) -> Result<Reference, &'static str> {
    let parsed = text.split_once('=').and_then(|(name, rest)| {
        let (subject, version) = rest.rsplit_once('@')?;
        Some(Reference { name: name.into(), subject: subject.into(), version: version.parse().ok()? })
    });
    parsed.ok_or("write it like shop/money.proto=money@1")
}

impl Changes {
    pub(super) fn registry(&self) -> Result<Arc<Registry>, Problem> {
        let problem = |lack: SchemaMissing| Problem { next_step: "Give --registry URL.".into(), ..lack.problem() };
        self.decoders.store().registry().cloned().map_err(problem)
    }

    /// `None` if the registry says that it has no such thing.
    async fn ask_registry<T: Send + 'static>(
        &self,
        subject: &str,
        ask: fn(&Registry, &str) -> Result<T, SchemaMissing>,
    ) -> Result<Option<T>, Problem> {
        let registry = self.registry()?;
        let subject = subject.to_owned();
        off_thread(move || match ask(&registry, &subject) {
            Err(SchemaMissing::Missing) => Ok(None),
            answer => answer.map(Some).map_err(|lack| lack.problem()),
        })
        .await
    }

    pub(super) async fn latest_version(&self, subject: &str) -> Result<ItemValue, Problem> {
        let versions = self.ask_registry(subject, Registry::version_numbers).await?;
        Ok(ItemValue::of_number(versions.into_iter().flatten().max().map(i64::from)))
    }

    pub(super) async fn compatibility(&self, subject: &str) -> Result<ItemValue, Problem> {
        Ok(self.ask_registry(subject, Registry::compatibility).await?.map_or(ItemValue::Absent, ItemValue::Text))
    }

    async fn require_subject(&self, subject: &str) -> Result<ItemValue, Problem> {
        match self.latest_version(subject).await? {
            ItemValue::Absent => {
                let known = self.ask_registry(subject, |registry, _| registry.subjects()).await?.unwrap_or_default();
                Err(not_found(("subject", Named::Subjects), subject, known.iter().map(String::as_str)))
            }
            latest => Ok(latest),
        }
    }

    pub(super) async fn plan_register(&self, schema: NewSchema) -> Result<ChangePlan, Problem> {
        let subject = &schema.subject;
        if subject.is_empty() || schema.text.trim().is_empty() {
            return Err(usage("the subject's name or the schema is empty", "Give both."));
        }
        let text = match schema.kind {
            SchemaKind::Protobuf => schema.text.clone(),
            _ => serde_json::from_str::<serde_json::Value>(&schema.text).map(|_| indent(&schema.text)).map_err(
                |error| {
                    let next_step = advice!["Correct it, or change ", Named::SchemaTypeOption, "."];
                    Problem::new(ErrorCode::BadSchema, format!("the schema is not JSON: {error}"), next_step)
                },
            )?,
        };
        let before = self.latest_version(subject).await?;
        let latest = self.ask_registry(subject, |registry, subject| registry.version(subject, None)).await?;
        let title = format!("Register a schema ({}) under {subject}", schema.kind.name());
        let mut summary =
            PlanSummary { final_because: Some("producers may use it at once"), ..PlanSummary::new(title, subject) };
        if let Some(latest) = latest {
            let lines = diff(&readable(&latest), &format!("{}\n", text.trim_end()));
            let mut changed = lines.into_iter().filter_map(|line| match line {
                DiffLine::Same(_) => None,
                DiffLine::Removed(line) => Some(format!("- {line}")),
                DiffLine::Added(line) => Some(format!("+ {line}")),
            });
            summary.add_notes(changed.by_ref().take(MOST_DIFF_LINES));
            summary.add_notes(changed.next().map(|_| "More lines differ.".to_owned()));
            if summary.notes.is_empty() && latest.references() == schema.references {
                return self.plan_of(summary, Edit::Plain).await;
            }
        }
        summary.steps.push(Step::new(
            Item::Subject { subject: subject.clone() },
            before,
            ItemValue::Text("next".into()),
        ));
        self.plan_of(summary, Edit::Schema(schema)).await
    }

    pub(super) async fn plan_compatibility(&self, subject: String, level: &str) -> Result<ChangePlan, Problem> {
        let word = level.trim().to_ascii_uppercase().replace('-', "_");
        if !LEVELS.contains(&word.as_str()) {
            return Err(usage(
                format!("`{level}` is not a compatibility level"),
                format!("Use one of: {}.", LEVELS.join(", ")),
            ));
        }
        self.require_subject(&subject).await?;
        let summary = PlanSummary {
            final_because: Some("set the earlier level again instead"),
            ..PlanSummary::new(format!("Set the compatibility of {subject} to {word}"), &subject)
        };
        let steps = self.steps_to(vec![(Item::Compatibility { subject }, ItemValue::Text(word))]).await?;
        self.plan_of(PlanSummary { steps, ..summary }, Edit::Plain).await
    }

    pub(super) async fn plan_delete_subject(&self, subject: String) -> Result<ChangePlan, Problem> {
        let before = self.require_subject(&subject).await?;
        let summary = PlanSummary {
            steps: vec![Step::new(Item::Subject { subject: subject.clone() }, before, ItemValue::Absent)],
            notes: vec!["All its versions go. Some registries then no longer give the schemas of old records.".into()],
            destroys: true,
            final_because: Some("its versions would get new numbers"),
            ..PlanSummary::new(format!("Delete the subject {subject}"), &subject)
        };
        self.plan_of(summary, Edit::Plain).await
    }
}

pub(super) async fn send(run: &ApplyContext, schema: Option<&NewSchema>) -> Result<Vec<StepResult>, Problem> {
    let step = &run.steps()[0];
    let subject = run.plan.summary.name.clone();
    let request = match (schema, step.after.text()) {
        (Some(schema), _) => RegistryChange::Register(schema.clone()),
        (None, Some(level)) => RegistryChange::Compatibility { subject, level: level.to_owned() },
        (None, None) => RegistryChange::Delete { subject },
    };
    let registry = run.changes.registry()?;
    let permit = run.writer.permit().clone();
    let outcome = off_thread(move || Ok(registry.change(&permit, &request))).await?;
    Ok(vec![StepResult { schema_id: outcome.clone().ok().flatten(), ..outcome.map(drop).into() }])
}
