//! From JSON to the bytes that a schema asks for. It takes the JSON that the decoders give, so a record can go round.

mod avro;
mod json_schema;
mod protobuf;
mod scalars;
#[cfg(test)]
mod tests;
mod tree;

pub use super::frame::id_header;
pub use scalars::parse_uuid;

use super::schema::{Compiled, Schema};
use crate::model::Problem;
use tree::Json;

/// How a record names its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// In front of the payload, as Confluent's serializers do.
    Id(u32),
    /// The record has a header for that already.
    InHeader,
    None,
}

/// A JSON Schema's text, and those of its references by name.
pub type JsonSources = (String, Vec<(String, String)>);

pub struct Encoder(Kind);

enum Kind {
    Avro(avro::Avro),
    Protobuf(protobuf::Protobuf),
    Json(json_schema::JsonSchema),
}

impl Encoder {
    /// `message` picks one of a Protobuf schema's. Reading needs no JSON Schema's text, so it is fetched only here.
    pub fn new(
        schema: &Schema,
        message: Option<&str>,
        json_sources: impl FnOnce() -> Result<JsonSources, Problem>,
    ) -> Result<Self, Problem> {
        let unusable = |cause: String| Problem::new("bad_schema", cause, "Choose another schema or message.");
        Ok(Self(match &schema.compiled {
            Compiled::Avro(avro) => Kind::Avro(avro::Avro::new(&schema.sources, avro.is_plain_bytes())),
            Compiled::Protobuf(proto) => Kind::Protobuf(protobuf::Protobuf::new(proto, message).map_err(unusable)?),
            Compiled::Json => Kind::Json(json_schema::JsonSchema::new(json_sources()?).map_err(unusable)?),
        }))
    }

    pub fn kind(&self) -> &'static str {
        match self.0 {
            Kind::Avro(_) => "Avro",
            Kind::Protobuf(_) => "Protobuf",
            Kind::Json(_) => "JSON",
        }
    }

    /// An error names the field that does not fit.
    pub fn encode(&self, json: &str, framing: Framing) -> Result<Vec<u8>, String> {
        let (tree, mut out) = (Json::parse(json)?, Vec::new());
        if let Framing::Id(id) = framing {
            out.push(0);
            out.extend(id.to_be_bytes());
        }
        match &self.0 {
            Kind::Avro(avro) => avro.encode(&tree, framing != Framing::None, &mut out),
            Kind::Protobuf(proto) => proto.encode(&tree, matches!(framing, Framing::Id(_)), &mut out),
            Kind::Json(schema) => schema.check(&tree).map(|()| super::json::minify(json, &mut out)),
        }
        .map_err(|misfit| misfit.to_string())?;
        Ok(out)
    }
}
