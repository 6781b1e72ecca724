//! From JSON to the bytes that a schema asks for. It takes the JSON that the decoders give, so a record can go round.

mod avro;
mod edit;
mod json_schema;
mod other_frames;
mod protobuf;
mod sample;
mod sample_json_schema;
#[cfg(test)]
mod sample_tests;
mod scalars;
#[cfg(test)]
mod tests;
mod tree;
mod well_known;

use std::sync::Arc;

pub use super::connect_json::encode as connect_json;
pub use super::frame::{has_id_header, is_id_header_of, schema_in_header, schema_named, set_schema_id};
pub use super::gzip::{deflate, inflate};
pub use super::self_described::edit_self_described;
pub use sample::Sample;
pub use scalars::parse_uuid;
pub(super) use scalars::{time_units, unscaled};
pub use tree::comparable;

use super::avro::{AvroType, JsonKind};
use super::schema::{CompiledSchema, Schema};
use crate::model::{ErrorCode, Problem};
use json_schema::JsonSchema;
use tree::{EncodeError, JsonTree};

/// How a record names its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// In front of the payload, as Confluent's serializers do.
    Id(u32),
    /// The record has a header for that already.
    InHeader,
    None,
}

/// JSON pointers, each with the Avro branch there. The empty pointer may name a Protobuf message.
pub type BranchTypes = [(String, String)];

/// Turns JSON into the bytes of one schema.
pub struct Encoder {
    schema: Arc<Schema>,
    /// Which of a Protobuf schema's, if the user has said.
    message: Option<usize>,
    validator: Option<JsonSchema>,
}

impl Encoder {
    pub fn new(schema: Arc<Schema>, message: Option<&str>) -> Result<Self, Problem> {
        let unusable = |cause: String| Problem::new(ErrorCode::BadSchema, cause, "Choose another schema or message.");
        if schema.encrypts {
            let cause = "its rules have producers encrypt some fields, which klane would write in the clear";
            return Err(Problem::new(ErrorCode::BadSchema, cause, "Write it with a client that has the keys."));
        }
        let (message, validator) = match (&schema.compiled, message) {
            (CompiledSchema::Protobuf(proto), Some(name)) => {
                (Some(protobuf::named(proto, name).map_err(unusable)?), None)
            }
            (CompiledSchema::Json(Some(sources)), _) => (None, Some(JsonSchema::new(sources).map_err(unusable)?)),
            (CompiledSchema::Json(None), _) => {
                return Err(unusable("its text or its references could not be read".into()));
            }
            _ => (None, None),
        };
        Ok(Self { schema, message, validator })
    }

    pub fn kind(&self) -> &'static str {
        match self.schema.compiled {
            CompiledSchema::Avro(_) => "Avro",
            CompiledSchema::Protobuf(_) => "Protobuf",
            CompiledSchema::Json(_) => "JSON",
        }
    }

    /// The JSON that a user means by this text. Nobody puts a plain string in quotes, but a number stays a number
    /// unless an Avro schema takes a string and no number.
    pub fn as_json<'a>(&self, typed: &'a str) -> std::borrow::Cow<'a, str> {
        let is_text = match (JsonTree::parse(typed), &self.schema.compiled) {
            (Err(_), _) => !typed.trim_start().starts_with(['{', '[']),
            (Ok(JsonTree::Object(_) | JsonTree::Array(_) | JsonTree::String(_)), _) => false,
            (Ok(json), CompiledSchema::Avro(avro)) => {
                let root = std::slice::from_ref(&avro.root);
                let branches = if let AvroType::Union(branches) = &avro.root { branches } else { root };
                let takes = |class| branches.iter().any(|branch| avro.classes(branch).contains(&class));
                takes(JsonKind::String) && !takes(json.class())
            }
            (Ok(_), _) => false,
        };
        if is_text { serde_json::Value::from(typed).to_string().into() } else { typed.into() }
    }

    /// An error names the field that does not fit.
    pub fn encode(&self, json: &str, types: &BranchTypes, framing: Framing) -> Result<Vec<u8>, String> {
        let mut out = Vec::new();
        if let Framing::Id(id) = framing {
            out.push(0);
            out.extend(id.to_be_bytes());
        }
        if let Some((path, _)) = types.iter().find(|(path, _)| !path.is_empty() && !path.starts_with('/')) {
            return Err(format!("`{path}` among its types is no JSON pointer"));
        }
        match (&self.schema.compiled, &self.validator) {
            (CompiledSchema::Avro(avro), _) => avro::encode(avro, &JsonTree::parse(json)?, types, framing, &mut out),
            (CompiledSchema::Protobuf(proto), _) => {
                protobuf::encode(proto, self.message_of(types)?, &JsonTree::parse(json)?, framing, &mut out)
            }
            (CompiledSchema::Json(_), validator) => {
                let unchecked = || Err(EncodeError::new("there is no schema to check it against"));
                validator
                    .as_ref()
                    .map_or_else(unchecked, |validator| validator.check(json))
                    .map(|()| out.extend(on_one_line(json)))
            }
        }
        .map_err(|error| error.to_string())?;
        Ok(out)
    }

    fn message_of(&self, types: &BranchTypes) -> Result<Option<usize>, String> {
        match (&self.schema.compiled, types.iter().find(|(path, _)| path.is_empty())) {
            (CompiledSchema::Protobuf(proto), Some((_, name))) if self.message.is_none() => {
                protobuf::named(proto, name).map(Some)
            }
            _ => Ok(self.message),
        }
    }
}

/// JSON as it stands, unless it was laid out on several lines for an editor.
pub fn on_one_line(json: &str) -> Vec<u8> {
    if json.contains('\n') { super::json::minified(json).into() } else { json.into() }
}
