//! From a record's bytes to JSON, text or plain bytes, masked as the rules say, and from a record to a line of JSON.
//!
//! Every structured format becomes JSON text, so that view, query, index and export share their paths.

mod avro;
mod decoded;
mod decoder;
pub mod encode;
mod exact;
mod excerpt;
mod format;
mod frame;
mod gzip;
pub mod json;
mod mask;
mod msgpack;
mod offsets;
mod output;
mod protobuf;
mod record_json;
mod schema;
mod shelf;
#[cfg(test)]
pub mod tests;
mod trials;
mod typed;
mod wire;

pub use avro::defined_name as avro_name;
pub use decoded::{Content, Decoded, Side, json_candidate};
pub use decoder::Decoder;
pub use exact::digest;
pub use excerpt::Excerpts;
pub use format::{ChosenSchema, FormatChoice, Formats, SchemaPlace};
pub use mask::{Mask, Miss};
pub use output::uuid;
pub use protobuf::{ProtoFile, as_source as protobuf_source, imports_of};
pub use record_json::{Definitions, write_draft_json, write_export_json, write_record_json};
pub use schema::{Claim, JsonSources, Lack, Schema, SchemaKey, SchemaLabel, SchemaSource};
pub use trials::Suggestion;

pub use crate::model::masked::{Format, SchemaTag};
