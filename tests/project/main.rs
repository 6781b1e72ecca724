//! The library's exports, and the shape of the source tree.

mod layers;
mod library;
#[path = "../support/mod.rs"]
mod support;
