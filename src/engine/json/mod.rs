//! What do scripts read? The JSON shapes that the headless commands, the API and MCP share, and how their parameters
//! become requests. What is released here must keep its name and meaning.

pub mod access;
pub mod brokers;
pub mod configs;
pub mod connectors;
pub mod count;
pub mod coverage;
pub mod explain;
pub mod findings;
pub mod groups;
pub mod history;
pub mod lag;
pub mod lanes;
pub mod preview;
pub mod reassignments;
pub mod reconcile;
pub mod request;
pub mod shape;
pub mod subjects;
pub mod topics;
pub mod trace;

use serde::Serialize;

use crate::payload::json::minify;

/// serde_json leaves C1 controls and bidi overrides raw, and the line may reach a terminal.
pub fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::new();
    minify(&serde_json::to_string(value).unwrap_or_else(|_| "null".to_owned()), &mut line);
    line.push(b'\n');
    line
}
