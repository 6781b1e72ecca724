//! Where do schemas come from? A registry that speaks Confluent's API, or the user's own files.

mod client;
mod definition;
mod finder;
mod flights;
mod http;
pub mod local;
mod store;
mod subjects;
#[cfg(test)]
pub mod tests;
mod text;
pub mod write;

pub use client::{Registry, Timing, Version};
pub use definition::Definition;
pub use finder::Finder;
pub use store::{Patient, SchemaStore, Watchful};
pub use text::{DiffLine, diff, readable};
