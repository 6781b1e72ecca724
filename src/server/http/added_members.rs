//! The members that a question adds to the usual rows and summary, for the OpenAPI description. They are written as
//! JSON text, so that numbers keep their digits, and so have no type to be described from.

use serde_json::{Value, json};

use crate::records::aggregate::reconcile::row::Outcome;

fn integer(meaning: &str) -> Value {
    json!({"type": "integer", "description": meaning})
}

fn optional(kind: &str, meaning: &str) -> Value {
    json!({"type": [kind, "null"], "description": meaning})
}

pub fn count() -> Value {
    let by_field = |meaning: &str| json!({"type": "object", "description": meaning});
    json!({
        "rows": {
            "group": by_field("By field, the value that the group's records have"),
            "count": integer("The group's records"),
            "first_seen": optional("integer", "The earliest of their timestamps"),
            "last_seen": optional("integer", "The latest of their timestamps"),
            "query": {"type": "string", "description": "Finds the group's records"},
            "stats": by_field("By field: count, sum, min, max, mean, p50, p90 and p99"),
            "distinct": by_field("By field, how many different values it has"),
        },
        "summary": {
            "groups": integer("The groups, including those past the limit"),
            "all_groups": integer("With `at_least`, the groups of any size"),
        },
    })
}

/// A row is a `record`, but has only its place if that could not be read again.
pub fn reconcile(record: &Value) -> Value {
    let mut row = record["properties"].clone();
    row["id"] = json!({"description": "As it is in the record"});
    row["outcome"] = json!({"type": "string", "enum": Outcome::ALL.map(Outcome::code)});
    row["reason"] = optional("string", "Why the outcome is unknown");
    row["delay_ms"] = optional("integer", "From the record to its counterpart");
    row["counterpart"] = optional("object", "Its topic, partition, offset and timestamp");
    let mut summary = json!({
        "ids": integer("The different ids"),
        "without_id": integer("The records that have no id"),
        "delay_ms": {"type": "object", "description": "p50, p90, p99 and max"},
    });
    for outcome in Outcome::ALL {
        summary[outcome.code()] = integer("The ids with this outcome");
    }
    json!({"rows": row, "summary": summary})
}

pub fn explain() -> Value {
    json!({"summary": {
        "outcome": {"type": "string", "description": "`differences`, or why there are none"},
        "message": optional("string", "Why there are none, in words"),
        "differences": integer("The differences, including those past the limit"),
        "baseline_records": integer("The records that the chosen ones were compared with"),
        "baseline_since": optional("integer", "Where the baseline is a span of time, its start"),
        "baseline_until": optional("integer", "The end of that span"),
        "query_fields": {"type": "array", "items": {"type": "string"}, "description": "Left out, since the query names them"},
    }})
}

pub fn shape() -> Value {
    json!({"summary": {"fields": integer("The fields"), "changes": integer("The changes")}})
}

pub fn trace() -> Value {
    let topics =
        json!({"type": "array", "description": "Each with topic, status, records, complete, reason and detail"});
    let hop = json!({
        "delay_ms": optional("integer", "Since the record before it"),
        "found_in": {"type": "array", "items": {"type": "string"}, "description": "The parts that hold the id"},
        "dead_letter": optional("string", "Its cause, if it is one"),
        "resent": {"type": "boolean"},
    });
    json!({"records": hop, "summary": {"topics": topics}})
}
