//! How do other programs ask? Read-only front ends over the engine, in the shapes of `report`.

pub mod http;
pub mod mcp;
mod reading;
