//! Checks JSON against a JSON Schema, with exact numbers. References come only from the sources given.

use std::error::Error;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Retrieve, Uri, ValidationError, Validator};
use serde_json::Value;

use super::tree::EncodeError;
use crate::model::text::truncate;
use crate::payload::JsonSources;

const MOST_MESSAGE_WIDTH: usize = 300;

/// A JSON Schema, ready for validating.
pub struct JsonSchema {
    validator: Validator,
}

impl JsonSchema {
    pub fn new((root, references): &JsonSources) -> Result<Self, String> {
        let options = jsonschema::options().with_retriever(KnownReferences(references.clone()));
        // Registries take a schema that names no draft for draft 7.
        let options = if root.get("$schema").is_none() { options.with_draft(Draft::Draft7) } else { options };
        let validator = options.build(root).map_err(|error| format!("the JSON Schema cannot be used: {error}"))?;
        Ok(Self { validator })
    }

    pub fn check(&self, json: &str) -> Result<(), EncodeError> {
        let value: Value =
            serde_json::from_str(json).map_err(|error| EncodeError::new(format!("not JSON: {error}")))?;
        self.validator.validate(&value).map_err(|error| explain(&error))
    }
}

fn explain(error: &ValidationError) -> EncodeError {
    let own = match error.kind() {
        ValidationErrorKind::Required { property: Value::String(name) } => EncodeError::missing_field(name),
        ValidationErrorKind::AdditionalProperties { unexpected } if !unexpected.is_empty() => {
            EncodeError::unknown_field(&unexpected[0], [])
        }
        _ if error.instance().to_string().len() > 60 => {
            EncodeError::new(truncate(&error.masked_with("it").to_string(), MOST_MESSAGE_WIDTH, "…"))
        }
        _ => EncodeError::new(truncate(&error.to_string(), MOST_MESSAGE_WIDTH, "…")),
    };
    let path: Vec<_> = error.instance_path().as_str().split('/').skip(1).collect();
    path.into_iter().rev().fold(own, |inner, part| inner.within(part.replace("~1", "/").replace("~0", "~")))
}

/// Never the network, and never a file.
struct KnownReferences(Vec<(String, Value)>);

impl Retrieve for KnownReferences {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        let uri = percent_encoding::percent_decode_str(uri.as_str()).decode_utf8_lossy();
        let is_id = |schema: &Value| {
            ["$id", "id"].iter().any(|key| schema[key].as_str().map(|id| id.trim_end_matches('#')) == Some(&uri))
        };
        // A name is as `$ref` has it, and so may be relative to whichever schema refers to it.
        let fit = |(name, schema): &(String, Value)| {
            let ending = name.trim_start_matches("./").trim_start_matches("../").trim_start_matches('/');
            match uri.strip_suffix(ending) {
                _ if *name == uri => Some(usize::MAX),
                Some(rest) if rest.ends_with('/') => Some(ending.len()),
                _ => is_id(schema).then_some(0),
            }
        };
        let best = self.0.iter().rev().filter_map(|source| Some((fit(source)?, &source.1))).max_by_key(|(fit, _)| *fit);
        best.map(|(_, schema)| schema.clone())
            .ok_or_else(|| "it is not among the schema's references, and klane fetches no others".into())
    }
}
