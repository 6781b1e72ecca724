//! How the projection is filled by lanes, kept as history, and shared through a topic.

pub mod history;
pub mod lanes;
pub mod share;
