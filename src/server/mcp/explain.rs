//! The tools `explain` and `shape`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::lines;
use super::output::{ToolResult, value_of};
use super::records::Bounds;
use super::tool::{Paging, Tool, ToolCall};
use crate::engine::json::explain::{conclude, difference_json};
use crate::engine::json::request::optional_query;
use crate::engine::json::shape::{change_json, field_json, totals_json};
use crate::model::Problem;
use crate::model::text::topic_list;
use crate::records::Selection;
use crate::records::explain::{Contrast, Explain};
use crate::records::shape::Shape;
use crate::server::reading;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "explain",
            "Find what is different about some records: the matches of `query` against the other records; with no \
             query, the time from `since` against the same span before it; with neither, `partitions` against the \
             others. It ranks field values, ranges, missing fields, headers, keys, partitions, schemas and producer \
             ids, and `limit` counts those rows. A row's `query` finds its records with `search`. With no rows, \
             `summary.message` says why. A difference is a lead, not proof of a cause.",
            explain,
        ),
        Tool::reading(
            "shape",
            "List the `fields` of some topics with their types and how often they are present, and the `changes`: \
             each field that was added, removed or retyped, at the first record that shows it, with the headers and \
             producer that came with it. Use it when a consumer began to fail after a deploy. `limit` keeps the \
             latest changes. A change shows only if `since` is well before it.",
            shape,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Topic names or globs, separated by commas: `orders` or `orders,pay*`.
    topics: String,
    /// As for `search`, such as `status=FAILED`.
    query: Option<String>,
    /// Only these partitions.
    #[schemars(inner(range(min = 0)))]
    partitions: Option<Vec<i32>>,
    #[serde(flatten)]
    bounds: Bounds,
    #[serde(flatten)]
    paging: Paging,
}

impl Arguments {
    async fn selection(&self, call: &ToolCall) -> Result<Selection, Problem> {
        let mut selection = self.bounds.selection(topic_list(&self.topics), optional_query(self.query.as_deref())?)?;
        selection.partitions = self.partitions.iter().flatten().copied().collect();
        reading::check_formats(&call.engine, &selection).await?;
        Ok(selection)
    }
}

async fn explain(call: ToolCall, arguments: Arguments) -> ToolResult {
    let selection = arguments.selection(&call).await?;
    let contrast = Contrast::required(&selection, "")?;
    let question = Explain { selection, contrast: contrast.clone() };
    let (mut explanation, mut summary) = reading::answer(&call.engine, question, arguments.bounds.time()).await?;
    let more = conclude(&mut explanation, &contrast, arguments.bounds.limit(), &mut summary);
    let rows: Vec<_> = explanation.differences.iter().map(|row| difference_json(&explanation, row)).collect();
    call.page(lines::answer(&call, &summary, more), json!({"differences": value_of(&rows)}), arguments.paging.skip)
}

async fn shape(call: ToolCall, arguments: Arguments) -> ToolResult {
    let question = Shape(arguments.selection(&call).await?);
    let (shapes, mut summary) = reading::answer(&call.engine, question, arguments.bounds.time()).await?;
    let left_out = shapes.changes.len().saturating_sub(arguments.bounds.limit());
    summary.limited = left_out > 0;
    let changes: Vec<_> = shapes.changes[left_out..].iter().map(change_json).collect();
    let fields: Vec<_> = shapes.fields.iter().map(field_json).collect();
    let lists = json!({"changes": changes, "fields": fields});
    call.page(lines::answer(&call, &summary, totals_json(&shapes)), lists, arguments.paging.skip)
}
