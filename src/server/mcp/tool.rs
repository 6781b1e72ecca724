//! A tool: what a client is told of it, the check of its arguments, and its work.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;
use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::listings::ListCache;
use super::output::{ToolOutput, ToolResult, json_text};
use crate::engine::Engine;
use crate::model::{ErrorCode, Problem};

pub const CLUSTER: &str = "cluster";

/// What a tool works with.
pub struct ToolCall {
    pub engine: Engine,
    /// The most bytes that the result may have.
    pub room: usize,
    pub listings: Arc<ListCache>,
    /// The tool and its arguments, less `skip`.
    pub question: String,
}

impl ToolCall {
    /// One page of what was just read. The further ones are then cut from the same.
    pub fn page(&self, mut answer: ToolOutput, object: Value, skip: usize) -> ToolResult {
        if skip > 0 {
            let cause = "the list that the earlier pages came from is not kept, and entries may have moved since";
            answer.caution(&Problem::new(ErrorCode::ReadAnew, cause, "To miss none, start again with no `skip`."));
            answer.complete = false;
        }
        if json_text(&object).len() >= answer.spare(self.room) {
            self.listings.keep(&self.question, answer.clone(), object.clone(), Instant::now());
        } else {
            self.listings.forget(&self.question, Instant::now());
        }
        answer.page(object, skip, self.room)
    }
}

/// The function that answers a call.
pub enum ToolHandler {
    ListsClusters,
    Reads(Box<dyn Fn(ToolCall, JsonObject) -> BoxFuture<'static, ToolResult> + Send + Sync>),
}

/// One tool's description and handler.
pub struct Tool {
    pub listing: rmcp::model::Tool,
    pub work: ToolHandler,
}

/// The arguments that choose a page of a list.
#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// Leave out this many entries, as the `cut` of an earlier result said.
    #[serde(default)]
    pub skip: usize,
}

pub fn skip(arguments: &JsonObject) -> usize {
    Paging::deserialize(arguments).map_or(0, |paging| paging.skip)
}

impl Tool {
    pub fn of_clusters(description: &'static str) -> Self {
        Self { listing: listing("clusters", description.into(), schema::<Paging>()), work: ToolHandler::ListsClusters }
    }

    pub fn reading<Arguments, Working>(
        name: &'static str,
        description: impl Into<String>,
        work: fn(ToolCall, Arguments) -> Working,
    ) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema + Send + 'static,
        Working: Future<Output = ToolResult> + Send + 'static,
    {
        let mut schema = schema::<Arguments>();
        schema["properties"][CLUSTER] =
            json!({"type": "string", "description": "A name from `clusters`. Leave it out for the default one."});
        let work = move |call, arguments| -> BoxFuture<'static, ToolResult> {
            let arguments = serde_json::from_value(Value::Object(arguments)).map_err(|error| bad(error.to_string()));
            Box::pin(async move { work(call, arguments?).await })
        };
        Self { listing: listing(name, description.into(), schema), work: ToolHandler::Reads(Box::new(work)) }
    }

    /// Against the schema that the client was given, so that a refusal can name the argument. A null counts as absent.
    pub fn check(&self, mut arguments: JsonObject) -> Result<JsonObject, Problem> {
        arguments.retain(|_, value| !value.is_null());
        let properties = &self.listing.input_schema["properties"];
        for (name, value) in &arguments {
            let Some(schema) = properties.get(name) else {
                let known: Vec<String> =
                    properties.as_object().into_iter().flat_map(|object| object.keys().cloned()).collect();
                return Err(bad(format!("there is no argument `{name}`, only: {}", known.join(", "))));
            };
            if !fits(value, schema) {
                return Err(bad(format!("`{name}` must be {}", expected(schema))));
            }
        }
        Ok(arguments)
    }
}

fn bad(cause: String) -> Problem {
    Problem::new(ErrorCode::Usage, cause, "Correct the arguments, as the tool's input schema describes them.")
}

fn fits(value: &Value, schema: &Value) -> bool {
    match (schema["type"].as_str(), value) {
        (Some("string"), Value::String(_)) | (Some("boolean"), Value::Bool(_)) => true,
        (Some("array"), Value::Array(items)) => items.iter().all(|item| fits(item, &schema["items"])),
        (Some("integer"), number) => number.as_i64().is_some_and(|number| {
            schema["minimum"].as_i64().is_none_or(|least| number >= least)
                && schema["maximum"].as_i64().is_none_or(|most| number <= most)
        }),
        _ => false,
    }
}

fn expected(schema: &Value) -> String {
    match schema["type"].as_str() {
        Some("array") => format!("a list, each entry {}", expected(&schema["items"])),
        Some("boolean") => "true or false".to_owned(),
        Some("integer") => {
            let bound = |word, key| schema.get(key).map(|bound| format!(" {word} {bound}")).unwrap_or_default();
            format!("a whole number{}{}", bound("from", "minimum"), bound("to", "maximum"))
        }
        _ => "a string".to_owned(),
    }
}

/// In the plain part of JSON Schema that every client takes: one type for each argument, and no formats.
fn schema<Arguments: JsonSchema + 'static>() -> Value {
    let derived = schema_for_type::<Arguments>();
    let mut properties = derived.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for property in properties.values_mut().filter_map(Value::as_object_mut) {
        property.retain(|key, value| key != "format" && !value.is_null());
        if let Some(first) = property.get("type").and_then(|types| types.get(0)).cloned() {
            property["type"] = first;
        }
        property.get_mut("items").and_then(Value::as_object_mut).map(|items| items.remove("format"));
    }
    let required = derived.get("required").cloned().unwrap_or_else(|| json!([]));
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn listing(name: &'static str, description: String, schema: Value) -> rmcp::model::Tool {
    // What they give was written by others, which is what an open world means.
    let hints = ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(true);
    rmcp::model::Tool::new(name, description, rmcp::model::object(schema)).with_annotations(hints)
}
