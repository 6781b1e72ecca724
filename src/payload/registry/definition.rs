//! A schema with all that it refers to: enough to use it, or to register it elsewhere, with no further request.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{RegisteredSchema, Registry};
use crate::model::{ErrorCode, Problem};
use crate::payload::{ProtoFile, Schema, SchemaMissing};
use crate::projection::subjects::{Reference, SchemaKind};

/// No schema imports this, so it clashes with no reference.
const MAIN_FILE: &str = "registry-schema.proto";

/// An export holds it as JSON, so its serialized names must not change.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Definition {
    #[serde(rename = "type")]
    pub kind: SchemaKind,
    pub schema: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// What the references lead to, at any remove.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub referenced: Vec<Referenced>,
    /// Its rules have producers encrypt some fields.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub encrypts: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Referenced {
    pub reference: Reference,
    pub schema: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
}

impl Registry {
    pub fn definition(&self, root: &RegisteredSchema) -> Result<Definition, SchemaMissing> {
        let referenced = self.references_of(root)?.into_iter().map(|(reference, version)| Referenced {
            reference,
            schema: version.schema.clone(),
            references: version.references().to_vec(),
        });
        let kind = root.kind();
        let schema = root.schema.clone();
        let references = root.references().to_vec();
        Ok(Definition { kind, schema, references, referenced: referenced.collect(), encrypts: root.encrypts() })
    }
}

impl Definition {
    /// One that it refers to, as a schema of its own.
    pub fn of_reference(&self, reference: &Reference) -> Option<Self> {
        let Referenced { schema, references, .. } =
            self.referenced.iter().find(|known| known.reference == *reference)?.clone();
        Some(Self { schema, references, encrypts: false, ..self.clone() })
    }

    /// As Confluent's clients resolve them: first to last, depth first, and the first of a name wins.
    fn in_force(&self) -> Vec<&Referenced> {
        let (mut wanted, mut found): (Vec<_>, Vec<&Referenced>) = (self.references.iter().rev().collect(), Vec::new());
        while let Some(reference) = wanted.pop() {
            if found.iter().all(|known| known.reference.name != reference.name)
                && let Some(next) = self.referenced.iter().find(|known| known.reference == *reference)
            {
                wanted.extend(next.references.iter().rev());
                found.push(next);
            }
        }
        found
    }

    /// Whether it meant something else in the first release, which took references last to first.
    pub(super) fn depends_on_order(&self) -> bool {
        let content =
            |order| self.compile_with(order, &[]).ok().and_then(|schema| schema.fingerprint().map(str::to_owned));
        self.referenced.len() > 1 && content(self.in_force()) != content(self.referenced.iter().collect())
    }

    pub fn compile(&self) -> Result<Schema, Problem> {
        self.compile_among(&[])
    }

    /// A Protobuf `Any` may have its type in one of the `local` files.
    pub(super) fn compile_among(&self, local: &[ProtoFile]) -> Result<Schema, Problem> {
        self.compile_with(self.in_force(), local)
    }

    fn compile_with(&self, references: Vec<&Referenced>, local: &[ProtoFile]) -> Result<Schema, Problem> {
        let parse = |text: &str| serde_json::from_str::<Value>(text).map_err(|error| error.to_string());
        let others = references.into_iter();
        let compiled = match self.kind {
            SchemaKind::Json => {
                let others = others.map(|other| Some((other.reference.name.clone(), parse(&other.schema).ok()?)));
                Ok(Schema::json(parse(&self.schema).ok().zip(others.collect())))
            }
            SchemaKind::Avro => (others.map(|other| parse(&other.schema)).collect::<Result<Vec<_>, _>>())
                .and_then(|others| Schema::avro(&parse(&self.schema)?, &others)),
            SchemaKind::Protobuf => {
                let imports = others.map(|other| ProtoFile::new(&other.reference.name, &other.schema));
                let own = [ProtoFile::new(MAIN_FILE, &self.schema)].into_iter().chain(imports);
                Schema::protobuf(&own.chain(local.iter().cloned()).collect::<Vec<_>>(), 1)
            }
            SchemaKind::Other => Err("it is not Avro, Protobuf or JSON Schema".into()),
        };
        let mut schema = compiled.map_err(|cause| {
            let cause = format!("the schema cannot be used: {cause}");
            Problem::new(ErrorCode::BadSchema, cause, "Choose a local schema, or another format.")
        })?;
        (schema.definition, schema.encrypts) = (serde_json::to_string(self).ok(), self.encrypts);
        Ok(schema)
    }
}
