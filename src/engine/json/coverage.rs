//! What a read covered, and what went wrong.

use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::{Value, json};

use crate::model::{Gap, Problem, Warning};
use crate::records::ReadSummary;

/// An error or a warning.
#[derive(Serialize, JsonSchema)]
pub struct ErrorJson<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    code: &'static str,
    message: &'a str,
    next_step: Option<String>,
}

impl<'a> ErrorJson<'a> {
    pub fn error(problem: &'a Problem) -> Self {
        Self {
            kind: "error",
            code: problem.code.as_str(),
            message: &problem.cause,
            next_step: Some(problem.next_step.to_string()),
        }
    }

    /// For a problem that the work goes on after.
    pub fn caution(problem: &'a Problem) -> Self {
        Self { kind: "warning", ..Self::error(problem) }
    }

    pub fn warning(warning: &'a Warning) -> Self {
        Self { kind: "warning", code: warning.kind.code(), message: &warning.message, next_step: None }
    }
}

/// schemars leaves out a struct's tag.
pub fn tagged_as_summary(schema: &mut Schema) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.insert("type".into(), json!({"type": "string", "enum": ["summary"]}));
    }
}

/// What a read covered.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename = "summary")]
#[schemars(transform = tagged_as_summary)]
pub struct SummaryJson<'a> {
    complete: bool,
    limited: bool,
    records: u64,
    scanned: u64,
    indexed: u64,
    undecodable: u64,
    gaps: Vec<GapJson<'a>>,
    next: Option<String>,
    prev: Option<String>,
    /// How the query was understood.
    read_as: Option<&'a str>,
    /// The first time that was read.
    since: Option<i64>,
    /// The time before which the read ended.
    until: Option<i64>,
    #[serde(flatten)]
    #[schemars(skip)]
    more: &'a Value,
}

/// Offsets that a read could not see.
#[derive(Serialize, JsonSchema)]
pub struct GapJson<'a> {
    topic: &'a str,
    partition: i32,
    from: Option<i64>,
    to: Option<i64>,
    reason: &'static str,
    detail: &'a str,
}

pub fn gap_json(gap: &Gap) -> GapJson<'_> {
    GapJson {
        topic: &gap.topic,
        partition: gap.partition,
        from: gap.from,
        to: gap.to,
        reason: gap.reason.code(),
        detail: &gap.detail,
    }
}

impl<'a> SummaryJson<'a> {
    /// The members of `more` are added to it.
    pub fn new(summary: &'a ReadSummary, more: &'a Value) -> Self {
        Self {
            complete: summary.complete(),
            limited: summary.limited,
            records: summary.records,
            scanned: summary.scanned,
            indexed: summary.indexed,
            undecodable: summary.undecodable,
            gaps: summary.gaps.iter().map(gap_json).collect(),
            next: summary.next.as_ref().map(ToString::to_string),
            prev: summary.prev.as_ref().map(ToString::to_string),
            read_as: summary.interpretation.query.as_deref(),
            since: summary.interpretation.since,
            until: summary.interpretation.until,
            more,
        }
    }
}
