//! Protobuf to JSON, with a schema or by field number.

mod bundled;
mod compile;
mod declarations;
mod descriptor;
mod exact;
mod known;
#[cfg(test)]
mod language_tests;
mod lexer;
mod link;
mod parser;
mod print;
mod raw;
mod read;
mod schema;
#[cfg(test)]
mod tests;

pub use compile::{ProtoFile, compile};
pub use known::WellKnownType;
pub use print::as_source;
pub use raw::decode_raw;
pub use schema::{Cardinality, ProtoField, ProtoMessage, ProtoSchema, ProtoType};
