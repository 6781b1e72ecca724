//! The rows of `explain`, and what it adds to its summary.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::query::flat::JsonKind;
use crate::query::quote;
use crate::records::ReadSummary;
use crate::records::explain::{Contrast, Difference, Explanation, FieldCondition, FieldValue};

/// How many rows are given unless more are asked for.
pub const DEFAULT_ROWS: usize = 20;

/// One way in which some records differ from the baseline.
#[derive(Serialize, JsonSchema)]
pub struct DifferenceJson {
    field: String,
    /// `value`, `range`, `absent`, `present`, `string` or `not_string`.
    kind: &'static str,
    /// For the kind `value`, as the records have it. For the others, in words.
    #[schemars(with = "Value")]
    value: Option<Box<RawValue>>,
    count: u64,
    share: f64,
    baseline_count: u64,
    baseline_share: f64,
    /// The part of the difference that it explains, from 0 to 1.
    score: f64,
    /// Finds the `count` records.
    query: String,
    /// The condition alone, which finds those of both sides.
    term: String,
    /// Terms that hold for nearly the same records.
    similar: Vec<String>,
    /// The term of an earlier row that accounts for most of it.
    follows: Option<String>,
}

/// Numbers keep their digits, so it is written by hand.
fn value_json(condition: &FieldCondition) -> String {
    let FieldCondition::Equals(FieldValue { kind, text }) = condition else { return quote(&condition.words()) };
    match str::from_utf8(text) {
        Ok(text) if *kind == JsonKind::String => quote(text),
        Ok(written) => written.to_owned(),
        Err(_) => json!({"base64": BASE64_STANDARD.encode(text)}).to_string(),
    }
}

pub fn difference_json(explanation: &Explanation, row: &Difference) -> DifferenceJson {
    let [share, baseline_share] = explanation.shares(row);
    DifferenceJson {
        field: row.field.clone(),
        kind: row.condition.code(),
        value: RawValue::from_string(value_json(&row.condition)).ok(),
        count: row.count,
        share,
        baseline_count: row.baseline_count,
        baseline_share,
        score: row.score,
        query: row.query.clone(),
        term: row.term.clone(),
        similar: row.similar.clone(),
        follows: row.follows.clone(),
    }
}

/// Keeps the first `limit` rows, and gives the members to add to the summary.
pub fn conclude(explanation: &mut Explanation, contrast: &Contrast, limit: usize, summary: &mut ReadSummary) -> Value {
    let (outcome, message) = explanation.why_empty().unzip();
    let (baseline_since, baseline_until) = contrast.baseline_span().unzip();
    let more = json!({
        "outcome": outcome.unwrap_or("differences"),
        "message": message,
        "differences": explanation.differences.len(),
        "baseline_records": explanation.baseline_records,
        "baseline_since": baseline_since,
        "baseline_until": baseline_until,
        "query_fields": explanation.query_fields,
    });
    summary.limited = explanation.differences.len() > limit;
    explanation.differences.truncate(limit);
    more
}
