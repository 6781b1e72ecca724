//! Protobuf to JSON, with a schema or by field number.

mod bundled;
mod compile;
mod exact;
mod known;
mod print;
mod raw;
mod read;
mod schema;
#[cfg(test)]
mod tests;

pub use compile::{ProtoFile, compile, imports_of};
pub use print::as_source;
pub use raw::decode_raw;
pub use schema::ProtoSchema;
