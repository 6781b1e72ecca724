//! The registry's subjects and their schemas.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::codec::Lack;
use crate::engine::decoding::SchemaText;
use crate::model::Problem;
use crate::projection::subjects::{SchemaKind, Subject, SubjectVersion, Subjects};
use crate::text;

#[derive(Serialize, JsonSchema)]
pub struct SubjectJson {
    name: Arc<str>,
    #[serde(rename = "type")]
    kind: Option<SchemaKind>,
    version: Option<u32>,
    id: Option<u32>,
    versions: Option<Vec<SubjectVersion>>,
    topics: Vec<Arc<str>>,
    referenced_by: Vec<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
}

pub fn subject_json(subject: &Arc<Subject>) -> SubjectJson {
    let Subject { name, versions, topics, referenced_by } = Subject::clone(subject);
    let latest = subject.latest();
    let (kind, version, id) = (latest.map(|it| it.kind), latest.map(|it| it.version), latest.and_then(|it| it.id));
    SubjectJson { name, kind, version, id, versions, topics, referenced_by, schema: None }
}

/// The subject, as of this version and with its text.
pub fn schema_json(subject: &Arc<Subject>, schema: SchemaText) -> SubjectJson {
    let (kind, version, id) = (Some(schema.kind), schema.version, schema.id);
    SubjectJson { kind, version, id, schema: Some(schema.text), ..subject_json(subject) }
}

pub fn find<'a>(table: &'a Subjects, name: &str) -> Result<&'a Arc<Subject>, Problem> {
    table.get(name).ok_or_else(|| {
        let near = text::near_misses(name, table.subjects.iter().map(|subject| &*subject.name));
        let next_step = near.first().map_or("`klane subjects` lists them.".into(), |it| format!("Did you mean {it}?"));
        Problem::new("not_found", format!("the registry has no subject {name}"), next_step)
    })
}

pub fn no_registry() -> Problem {
    Problem { next_step: "Give --registry URL.".into(), ..Lack::NoRegistry.problem() }
}
