//! From a record's bytes to JSON, text or plain bytes, masked as the rules say, and from a record to a line of JSON.
//!
//! Every structured format becomes JSON text, so that view, query, index and export share their paths.

mod attempts;
mod avro;
mod change_event;
mod connect_json;
mod decoded;
mod decoder;
pub mod encode;
mod exact;
mod excerpt;
pub mod export;
mod format;
mod frame;
mod gzip;
mod internal;
pub mod json;
mod logical;
mod mask;
mod msgpack;
mod offsets;
mod other_frames;
mod output;
mod protobuf;
mod recent;
mod record_json;
pub mod registry;
mod schema;
mod schema_cache;
mod self_described;
#[cfg(test)]
pub mod tests;
mod typed;
mod window;
mod wire;

pub use attempts::FormatSuggestion;
pub use avro::defined_name as avro_name;
pub use change_event::{CHANGE_ARROW, ChangeEvent, ChangePiece};
pub use connect_json::starts_as_envelope;
pub use decoded::{Content, Decoded, Side, json_candidate};
pub use decoder::Decoder;
pub use exact::digest;
pub use excerpt::ExcerptDecoder;
pub use format::{ChosenSchema, FormatChoice, Formats, SchemaPlace};
pub use logical::{MERGED_PARTS, is_logical_type};
pub use mask::{FieldMasking, MASK, Mask, MaskEffect, UnmatchedRule, is_replacement};
pub use output::uuid;
pub use protobuf::{ProtoFile, as_source as protobuf_source};
pub use record_json::{Definitions, write_draft_json, write_export_json, write_record_json};
pub use schema::{FrameCertainty, JsonSources, Schema, SchemaKey, SchemaLabel, SchemaMissing, SchemaSource};

pub use crate::model::masked::{Format, SchemaTag};
