//! The registry's subjects and their schemas.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::decoding::SchemaText;
use crate::projection::subjects::{SchemaKind, Subject, SubjectVersion};

/// A subject of the registry.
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
    let kind = latest.map(|latest| latest.kind);
    let version = latest.map(|latest| latest.version);
    let id = latest.and_then(|latest| latest.id);
    SubjectJson { name, kind, version, id, versions, topics, referenced_by, schema: None }
}

/// The subject, as of this version and with its text.
pub fn schema_json(subject: &Arc<Subject>, schema: SchemaText) -> SubjectJson {
    let kind = Some(schema.kind);
    let version = schema.version;
    let id = schema.id;
    SubjectJson { kind, version, id, schema: Some(schema.text), ..subject_json(subject) }
}
