//! Schemas ready to decode with, and where a decoder gets them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::SchemaPlace;
use super::avro::AvroSchema;
use super::output::uuid;
use super::protobuf::{self, ProtoFile, ProtoSchema};
use crate::model::masked::OtherId;
use crate::model::{ErrorCode, Problem};

/// A schema in the form that its decoder needs.
#[derive(Debug)]
pub(super) enum CompiledSchema {
    Avro(AvroSchema),
    Protobuf(ProtoSchema),
    /// The payload describes itself, and is shown whether or not it keeps to the schema. Only writing needs the text.
    Json(Option<JsonSources>),
}

/// A JSON Schema, and those that it refers to by name.
pub type JsonSources = (Value, Vec<(String, Value)>);

/// A compiled schema, and what identifies it.
#[derive(Debug)]
pub struct Schema {
    pub(super) compiled: CompiledSchema,
    /// Of the text of the schema and of all that it refers to.
    pub(super) digest: u64,
    pub(super) fingerprint: Option<String>,
    /// JSON from which another registry can be given the schema.
    pub definition: Option<String>,
    /// Its registry has a rule that producers must encrypt some fields.
    pub encrypts: bool,
}

impl Schema {
    fn new(compiled: CompiledSchema, digest: u64, content: Option<String>) -> Self {
        let fingerprint = content.map(|content| format!("{:016x}", xxh3_64(content.as_bytes())));
        Self { compiled, digest, fingerprint, definition: None, encrypts: false }
    }

    /// `others` may define the names that `root` uses.
    pub fn avro(root: &Value, others: &[Value]) -> Result<Self, String> {
        let digest = digest(std::iter::once(root).chain(others).map(|schema| schema.to_string().into_bytes()));
        let mut avro = AvroSchema::new(root, others)?;
        let content = format!("avro {}", std::mem::take(&mut avro.content));
        Ok(Self::new(CompiledSchema::Avro(avro), digest, Some(content)))
    }

    /// The first `main` files are the schema, and the rest are there to be imported.
    pub fn protobuf(files: &[ProtoFile], main: usize) -> Result<Self, String> {
        let proto = protobuf::compile(files, main)?;
        let content = format!("protobuf {}", proto.content());
        Ok(Self::new(CompiledSchema::Protobuf(proto), digest(files.iter().map(ProtoFile::content)), Some(content)))
    }

    pub fn json(mut sources: Option<JsonSources>) -> Self {
        let content = sources.as_mut().map(|(root, others)| {
            root.sort_all_objects();
            others.iter_mut().for_each(|(_, other)| other.sort_all_objects());
            let others: BTreeMap<_, _> = others.iter().rev().map(|(name, other)| (name, other)).collect();
            format!("json {}", serde_json::json!([root, others]))
        });
        Self::new(CompiledSchema::Json(sources), 0, content)
    }

    /// The same for schemas with the same content, whatever their ids, comments and layout.
    pub fn fingerprint(&self) -> Option<&str> {
        self.fingerprint.as_deref()
    }

    /// By which Avro's single-object encoding names it.
    pub fn avro_fingerprint(&self) -> Option<u64> {
        if let CompiledSchema::Avro(schema) = &self.compiled { schema.fingerprint() } else { None }
    }

    /// The field names of each Avro record with a logical type that is not the specification's own, which version 1 of
    /// the decoders showed as its plain type. An empty list stands for such a type outside any record.
    pub fn customary_records(&self) -> &[Vec<String>] {
        if let CompiledSchema::Avro(schema) = &self.compiled { &schema.customary_records } else { &[] }
    }

    /// Whether a record can hold a Protobuf `Any`, whose type may be in any file.
    pub fn uses_any(&self) -> bool {
        matches!(&self.compiled, CompiledSchema::Protobuf(schema) if schema.uses_any())
    }

    /// The full names of a Protobuf schema's outermost messages.
    pub fn message_names(&self) -> Vec<&str> {
        if let CompiledSchema::Protobuf(schema) = &self.compiled { schema.message_names() } else { Vec::new() }
    }
}

fn digest(parts: impl Iterator<Item = Vec<u8>>) -> u64 {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(&part);
    }
    hasher.digest()
}

/// What a schema is looked up by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SchemaKey {
    /// Ids repeat across a registry's contexts, so the subject that the record's topic suggests goes with one.
    Framed {
        id: u32,
        subject: String,
    },
    Guid([u8; 16]),
    /// The subject helps to tell what kind of id an Apicurio frame holds.
    Other {
        id: OtherId,
        subject: String,
    },
    Chosen(SchemaPlace),
    /// From Avro's single-object encoding. It is looked for among the local schemas.
    AvroFingerprint(u64),
}

impl fmt::Display for SchemaKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Framed { id, .. } => write!(out, "schema id {id}"),
            Self::Guid(guid) => write!(out, "schema {}", uuid(guid)),
            Self::Other { id: OtherId::Glue(id), .. } => write!(out, "AWS Glue schema {}", uuid(id)),
            Self::Other { id: OtherId::Apicurio(_, id), .. } => write!(out, "Apicurio id {id}"),
            Self::Chosen(place) => write!(out, "{place}"),
            Self::AvroFingerprint(fingerprint) => write!(out, "Avro fingerprint {fingerprint:016x}"),
        }
    }
}

/// What a schema is called, as far as that is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SchemaLabel {
    pub id: Option<u32>,
    pub subject: Option<String>,
    pub version: Option<u32>,
    pub guid: Option<String>,
    /// A local schema, as the user named it.
    pub local: Option<String>,
    /// What `id` or `guid` is, if it is none of Confluent's.
    pub other_id: Option<OtherId>,
}

impl SchemaLabel {
    /// What the key alone tells.
    pub fn of(key: &SchemaKey) -> Self {
        let unknown = Self::default();
        match key {
            SchemaKey::Framed { id, .. } | SchemaKey::Chosen(SchemaPlace::Id(id)) => Self { id: Some(*id), ..unknown },
            SchemaKey::AvroFingerprint(_) => unknown,
            SchemaKey::Guid(guid) => Self { guid: Some(uuid(guid)), ..unknown },
            SchemaKey::Other { id: other @ OtherId::Glue(id), .. } => {
                Self { guid: Some(uuid(id)), other_id: Some(*other), ..unknown }
            }
            SchemaKey::Other { id: other @ OtherId::Apicurio(_, id), .. } => {
                Self { id: Some(*id), other_id: Some(*other), ..unknown }
            }
            SchemaKey::Chosen(SchemaPlace::Subject(name, version)) => {
                Self { subject: Some(name.clone()), version: *version, ..unknown }
            }
            SchemaKey::Chosen(place) => Self { local: Some(place.to_string()), ..unknown },
        }
    }
}

/// Such as `orders-value v3, id 7`.
impl fmt::Display for SchemaLabel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version.map(|version| format!(" v{version}")).unwrap_or_default();
        let subject = self.subject.as_ref().map(|subject| format!("{subject}{version}"));
        let number = self.id.map(|id| format!("id {id}")).or_else(|| self.guid.clone());
        out.write_str(&[self.local.clone(), subject, number].into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// Why there is no schema. No text here names the id, which came from a record that may be masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SchemaMissing {
    NoRegistry,
    /// The registry says that it has none.
    Missing,
    /// It is being fetched, and the asker does not wait.
    Pending,
    Failed(Arc<Problem>),
}

impl From<Problem> for SchemaMissing {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem.into())
    }
}

impl SchemaMissing {
    pub fn problem(&self) -> Problem {
        match self {
            Self::NoRegistry => Problem::new(
                ErrorCode::NoRegistry,
                "no schema registry is set",
                "Give --registry URL, or choose a format such as file:SCHEMA or bytes.",
            ),
            Self::Missing => Problem::new(
                ErrorCode::NotFound,
                "the registry has no such schema",
                "Check that it is the one that the producer uses.",
            ),
            Self::Pending => Problem::new(ErrorCode::Pending, "the schema is being fetched", "It shows in a moment."),
            Self::Failed(problem) => Problem::clone(problem),
        }
    }
}

/// How sure a decoder is that bytes name a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameCertainty {
    Firm,
    /// They may as well be a number, a UUID or noise, so a source may stop asking about such ids.
    Doubtful,
}

/// Whether its calls wait is the source's own business.
pub trait SchemaSource: Send + Sync {
    fn schema(&self, key: &SchemaKey, certainty: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing>;

    /// `None` while the subject and version are not known.
    fn label(&self, key: &SchemaKey) -> Option<Arc<SchemaLabel>>;

    /// Names the registry, with no secret.
    fn identity(&self) -> &str;
}

/// For a decoder with no registry and no files.
pub(super) struct NoSchemas;

impl SchemaSource for NoSchemas {
    fn schema(&self, _: &SchemaKey, _: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        Err(SchemaMissing::NoRegistry)
    }

    fn label(&self, _: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        None
    }

    fn identity(&self) -> &str {
        ""
    }
}
