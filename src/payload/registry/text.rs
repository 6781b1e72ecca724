//! A schema as people read it, and how two versions differ.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::RegisteredSchema;
use crate::payload::json::{indent, validate};
use crate::payload::protobuf_source;

/// Past this, the diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// Registries keep JSON on one line, and some keep Protobuf as a descriptor.
pub fn readable(version: &RegisteredSchema) -> String {
    let text = &version.schema;
    let lines = if validate(text).is_ok() { indent(text) } else { protobuf_source(text).unwrap_or(text.clone()) };
    lines.trim_end().replace("\r\n", "\n") + "\n"
}

/// Each holds its line with no line end. It is outside text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiffLine {
    Same(String),
    Removed(String),
    Added(String),
}

/// Every line of both texts, in order.
pub fn diff(old: &str, new: &str) -> Vec<DiffLine> {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let lines = diff.iter_all_changes().map(|change| {
        let line = change.value().trim_end_matches('\n').to_owned();
        match change.tag() {
            ChangeTag::Equal => DiffLine::Same(line),
            ChangeTag::Delete => DiffLine::Removed(line),
            ChangeTag::Insert => DiffLine::Added(line),
        }
    });
    lines.collect()
}
