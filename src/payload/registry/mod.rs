//! Where do schemas come from? A registry that speaks Confluent's API, or the user's own files.

mod apicurio;
mod client;
mod definition;
mod finder;
mod glue;
mod http;
pub mod local;
mod session;
mod single_flight;
mod store;
mod subjects;
mod survey;
#[cfg(test)]
pub mod tests;
mod text;
pub mod write;

pub use client::{RegisteredSchema, Registry, RegistryTimeouts};
pub use definition::Definition;
pub use finder::SchemaFinder;
pub use store::{BlockingSchemas, NonBlockingSchemas, SchemaStore};
pub use survey::SchemaSurvey;
pub use text::{DiffLine, diff, readable};
