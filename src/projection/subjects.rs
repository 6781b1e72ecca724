//! The registry's subjects.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The registry's subjects.
#[derive(Clone, Debug, Default)]
pub struct Subjects {
    /// By name.
    pub subjects: Vec<Arc<Subject>>,
}

impl Subjects {
    pub fn get(&self, name: &str) -> Option<&Arc<Subject>> {
        self.subjects.binary_search_by(|subject| (*subject.name).cmp(name)).ok().map(|index| &self.subjects[index])
    }
}

/// One subject, with its versions and the topics that use it.
#[derive(Clone, Debug)]
pub struct Subject {
    pub name: Arc<str>,
    /// Oldest first. `None` if they could not be read.
    pub versions: Option<Vec<SubjectVersion>>,
    /// The topics that its name points to, and those whose records have named one of its ids since klane started.
    pub topics: Vec<Arc<str>>,
    /// The subjects that refer to one of its versions.
    pub referenced_by: Vec<Arc<str>>,
}

impl Subject {
    pub fn latest(&self) -> Option<&SubjectVersion> {
        self.versions.as_ref()?.last()
    }
}

/// One version of a subject.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SubjectVersion {
    pub version: u32,
    pub id: Option<u32>,
    #[serde(rename = "type")]
    pub kind: SchemaKind,
    pub references: Vec<Reference>,
    /// The topics whose records have named this id since klane started.
    #[serde(skip)]
    pub seen_in: Vec<Arc<str>>,
}

/// The language of a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all(deserialize = "UPPERCASE", serialize = "lowercase"))]
#[strum(serialize_all = "snake_case")]
pub enum SchemaKind {
    #[serde(alias = "avro")]
    Avro,
    #[serde(alias = "protobuf")]
    Protobuf,
    #[serde(alias = "json")]
    Json,
    #[serde(other)]
    Other,
}

impl SchemaKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A schema that another one imports.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct Reference {
    /// What the referring schema calls it: a type's name, or a file's.
    pub name: String,
    pub subject: String,
    /// -1 is the latest.
    pub version: i32,
}
