//! From a record's bytes to JSON, text or plain bytes, and from a record to a line of JSON.

mod decoder;
mod format;
pub mod json;
mod record_json;

pub use decoder::{Content, Decoded, Decoder, Side, json_candidate};
pub use format::{Format, FormatChoice, Formats};
pub use record_json::write_record_json;
