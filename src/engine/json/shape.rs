//! The rows of `shape`, and what it adds to its summary.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::records::shape::{FieldUse, ShapeChange, Shapes};

/// One field of a topic.
#[derive(Serialize, JsonSchema)]
pub struct FieldJson {
    topic: String,
    field: String,
    /// The commonest first. Those of an array's elements end in `[]`.
    types: Vec<String>,
    /// The records that have each type.
    type_counts: BTreeMap<String, u64>,
    count: u64,
    share: f64,
    first_seen: Option<i64>,
    last_seen: Option<i64>,
    /// Finds its records. It is null inside a map.
    query: Option<String>,
}

/// A change of one field, at the first record that shows it.
#[derive(Serialize, JsonSchema)]
pub struct ShapeChangeJson {
    time: Option<i64>,
    topic: String,
    field: String,
    /// `added`, `removed` or `retyped`.
    change: &'static str,
    /// Its types before and after.
    from: Vec<String>,
    to: Vec<String>,
    partition: i32,
    offset: i64,
    headers: BTreeMap<String, Value>,
    producer: Option<i64>,
    schema: Option<i64>,
    /// As terms of a query: those of its headers, producer and schema that were new.
    came_with: Vec<String>,
}

pub fn field_json(row: &FieldUse) -> FieldJson {
    let (first_seen, last_seen) = row.times.unzip();
    FieldJson {
        topic: row.topic.to_string(),
        field: row.field.clone(),
        types: row.types.iter().map(|(name, _)| name.clone()).collect(),
        type_counts: row.types.iter().cloned().collect(),
        count: row.count,
        share: row.share,
        first_seen,
        last_seen,
        query: row.query.clone(),
    }
}

pub fn change_json(row: &ShapeChange) -> ShapeChangeJson {
    let value = |bytes: &Vec<u8>| match str::from_utf8(bytes) {
        Ok(text) => json!(text),
        Err(_) => json!({"base64": BASE64_STANDARD.encode(bytes)}),
    };
    ShapeChangeJson {
        time: row.millis,
        topic: row.topic.to_string(),
        field: row.field.clone(),
        change: row.kind.into(),
        from: row.from.clone(),
        to: row.to.clone(),
        partition: row.partition,
        offset: row.offset,
        headers: row
            .headers
            .iter()
            .map(|(name, bytes)| (name.clone(), bytes.as_ref().map_or(Value::Null, value)))
            .collect(),
        producer: row.producer,
        schema: row.schema,
        came_with: row.came_with.clone(),
    }
}

/// The members to add to the summary.
pub fn totals_json(shapes: &Shapes) -> Value {
    json!({"fields": shapes.fields.len(), "changes": shapes.changes.len()})
}
