//! The routes that give records in one answer: pages, searches, one record and traces.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::added_members;
use super::reply::{self, ApiResult};
use super::request::{ApiRequest, Parameter, ParameterKind, bad};
use super::route::ApiRoute;
use crate::engine::Engine;
use crate::engine::json::coverage::{ErrorJson, SummaryJson};
use crate::engine::json::request::{self, DEFAULT_PAGE};
use crate::engine::json::trace;
use crate::model::text::topic_list;
use crate::model::{ErrorCode, Problem, Record, off_thread, time};
use crate::payload::{Formats, write_record_json};
use crate::query::Query;
use crate::records::{IndexUse, ReadDeadline, ReadSummary, Selection};
use crate::server::reading::{self, TraceResult};

pub const fn text(name: &'static str, meaning: &'static str) -> Parameter {
    Parameter { name, kind: ParameterKind::Text, meaning }
}

pub const fn flag(name: &'static str, meaning: &'static str) -> Parameter {
    Parameter { name, kind: ParameterKind::Flag, meaning }
}

const KEY_FORMAT: Parameter = text("key_format", "How to decode keys, as --key-format; it may not name a file");
const VALUE_FORMAT: Parameter = text("value_format", "The same for values");
const PARTITION: Parameter =
    Parameter { name: "partition", kind: ParameterKind::List, meaning: "Only these partitions" };
const SINCE: Parameter =
    text("since", "From this time on, such as -15m, 14:13, yesterday, 2024-05-01T12:30Z or an epoch time");
const UNTIL: Parameter = text("until", "Before this time");
const MAX_RATE: Parameter =
    text("max_rate", "Read at most this much a second: records, such as 5000, or a size, such as 20MB");
pub const BOUNDS: [Parameter; 6] = [PARTITION, SINCE, UNTIL, MAX_RATE, KEY_FORMAT, VALUE_FORMAT];
pub const FILTER: Parameter = text("query", "Only the records that match");

const QUERY: Parameter =
    Parameter { name: "query", kind: ParameterKind::RequiredText, meaning: "In klane's query language" };
const LITERAL: Parameter = flag("text", "Take the query as literal text");
const COUNT: Parameter = flag("count", "Give no records, only their number in the summary");
pub const NO_INDEX: Parameter = flag("no_index", "Scan, even where there is an index");
const OLDEST: Parameter = flag("oldest", "Oldest first");
pub const CURSOR: Parameter = text("cursor", "The `next` or `prev` of an earlier summary");
const LIMIT: Parameter = Parameter {
    name: "limit",
    kind: ParameterKind::Number { least: 1, most: 10_000, default: DEFAULT_PAGE as u64 },
    meaning: "At most this many records. Fewer come if they pass 32 MB",
};
pub const TIMEOUT: Parameter = Parameter {
    name: "timeout_seconds",
    kind: ParameterKind::Number { least: 1, most: 300, default: 30 },
    meaning: "After this, what is left becomes a gap, and `next` goes on from there",
};
const VALUE: Parameter = Parameter { name: "value", kind: ParameterKind::RequiredText, meaning: "The id" };
const TOPICS: Parameter = text("topics", "Names or globs, separated by commas; by default the indexed topics");

pub fn routes() -> Vec<ApiRoute> {
    let paged = |route: ApiRoute| route.taking(&BOUNDS).taking(&[OLDEST, CURSOR, LIMIT, TIMEOUT]).giving::<Page>();
    vec![
        paged(ApiRoute::of_cluster("/topics/{topic}/records", "read", "A page of records, newest first", read))
            .taking(&[FILTER]),
        paged(ApiRoute::of_cluster("/topics/{topic}/search", "search", "The records that match, newest first", search))
            .taking(&[QUERY, LITERAL, COUNT, NO_INDEX]),
        ApiRoute::of_cluster("/topics/{topic}/records/{partition}/{offset}", "get", "One record", get)
            .taking(&[KEY_FORMAT, VALUE_FORMAT])
            .giving::<RecordJson>(),
        ApiRoute::of_cluster("/trace", "trace", "The records that hold an id, oldest first", follow_id)
            .taking(&[VALUE, TOPICS, LIMIT, TIMEOUT, NO_INDEX])
            .taking(&BOUNDS)
            .giving::<Page>()
            .adding(added_members::trace()),
    ]
}

/// A record's JSON as the commands print it, digit for digit.
#[derive(Serialize)]
pub struct RecordJson(Box<RawValue>);

impl RecordJson {
    fn of(json: &[u8]) -> Result<Self, Problem> {
        let broken = |error| {
            Problem::new(ErrorCode::Internal, format!("a record is no JSON: {error}"), "This is a fault in klane.")
        };
        serde_json::from_slice(json).map(Self).map_err(broken)
    }

    /// It may wait for a schema.
    pub fn all(engine: &Engine, records: &[Arc<Record>], formats: &Formats) -> Result<Vec<Self>, Problem> {
        let one = |record: &Arc<Record>| {
            let mut json = Vec::new();
            write_record_json(&mut json, &record.view(), &engine.waiting_decoder(&record.topic, formats));
            Self::of(&json)
        };
        records.iter().map(one).collect()
    }
}

impl JsonSchema for RecordJson {
    fn schema_name() -> Cow<'static, str> {
        "Record".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let text = json!({"type": "string"});
        let number = json!({"type": "integer"});
        let content = json!({"description": "Decoded, as JSON. Bytes are base64, with the format `base64`."});
        let origin = json!({"type": "object", "description": "The schema that decoded it"});
        let frame = json!({"type": "object", "description": "The schema that it names, if another one decoded it"});
        let types = json!({"type": "object", "description": "By JSON pointer, the Avro branch or Protobuf message"});
        let bytes = json!({"type": "string", "description": "In base64, where the rest would not give them back"});
        let digest = json!({"type": "string", "description": "Tells `klane produce` whether it was edited"});
        let header = json!({"type": "object", "properties": {"name": text, "value": content, "format": text}});
        json_schema!({
            "type": "object",
            "required": ["topic", "partition", "offset", "timestamp", "key", "key_format", "value", "value_format", "headers"],
            "properties": {
                "topic": text, "partition": number, "offset": number, "timestamp": {"type": ["integer", "null"]},
                "key": content, "key_format": text, "key_schema": origin,
                "value": content, "value_format": text, "value_schema": origin,
                "key_frame": frame, "key_types": types, "key_bytes": bytes, "key_digest": digest,
                "value_frame": frame, "value_types": types, "value_bytes": bytes, "value_digest": digest,
                "headers": {"type": "array", "items": header}, "masked": {"type": "boolean"}, "decode_error": text,
            },
        })
    }
}

#[derive(Serialize, JsonSchema)]
struct Page<'a> {
    records: Vec<RecordJson>,
    warnings: Vec<ErrorJson<'a>>,
    summary: SummaryJson<'a>,
}

fn page(records: Vec<RecordJson>, summary: &ReadSummary, more: &Value) -> ApiResult {
    let warnings = summary.warnings.iter().map(ErrorJson::warning).collect();
    reply::json(&Page { records, warnings, summary: SummaryJson::new(summary, more) })
}

fn formats(call: &ApiRequest) -> Result<Formats, Problem> {
    request::remote_formats(call.text(&KEY_FORMAT), call.text(&VALUE_FORMAT))
}

/// The path's `topic` may be several names or globs, separated by commas.
pub fn selection(call: &ApiRequest, query: Option<Query>) -> Result<Selection, Problem> {
    let (since, until) = request::time_bounds("", call.text(&SINCE), call.text(&UNTIL))?;
    let partition = |text: &str| {
        text.parse().ok().filter(|&id: &i32| id >= 0).ok_or_else(|| bad(format!("`{text:.60}` is no partition")))
    };
    Ok(Selection {
        topics: topic_list(call.part("topic")),
        partitions: call.list(&PARTITION).map(partition).collect::<Result<_, _>>()?,
        since,
        until,
        query: query.map(Arc::new),
        formats: formats(call)?,
        index: IndexUse::unless(call.flag(&NO_INDEX)),
        max_rate: call
            .text(&MAX_RATE)
            .map(str::parse)
            .transpose()
            .map_err(|cause| bad(format!("max_rate: {cause}")))?,
        ..Selection::default()
    })
}

pub fn time_allowed(call: &ApiRequest) -> Duration {
    Duration::from_secs(call.number(&TIMEOUT))
}

async fn paged(call: &ApiRequest, selection: Selection, deadline: ReadDeadline) -> ApiResult {
    let engine = call.cluster()?.engine.clone();
    let formats = selection.formats.clone();
    let limit = call.number(&LIMIT);
    let request = request::paged(selection, call.flag(&OLDEST), call.text(&CURSOR), Some(limit as usize), deadline)?;
    let _permit = call.server.searches.take()?;
    let (records, summary) = reading::page(&engine, request, time_allowed(call)).await?;
    off_thread(move || page(RecordJson::all(&engine, &records, &formats)?, &summary, &json!({}))).await
}

async fn read(call: ApiRequest) -> ApiResult {
    paged(&call, selection(&call, request::optional_query(call.text(&FILTER))?)?, ReadDeadline::Page).await
}

async fn search(call: ApiRequest) -> ApiResult {
    let text = call.text(&QUERY).unwrap_or_default();
    let query = if call.flag(&LITERAL) { Query::literal(text) } else { Query::parse(text, time::now_ms()) };
    let selection = selection(&call, Some(query?))?;
    if !call.flag(&COUNT) {
        return paged(&call, selection, ReadDeadline::Search).await;
    }
    if call.text(&CURSOR).is_some() || call.has(&LIMIT) {
        return Err(bad("a count takes no cursor and no limit".into()));
    }
    let cluster = call.cluster()?;
    let _permit = call.server.searches.take()?;
    reading::check_formats(&cluster.engine, &selection).await?;
    page(Vec::new(), &reading::run(cluster.engine.count(selection), time_allowed(&call), drop).await?, &json!({}))
}

async fn get(call: ApiRequest) -> ApiResult {
    let engine = call.cluster()?.engine.clone();
    let formats = formats(&call)?;
    let place = (call.part("topic"), call.numbered_part("partition")?, call.numbered_part("offset")?);
    let _permit = call.server.searches.take()?;
    let (record, _) = reading::one_record(&engine, place, formats.clone(), time_allowed(&call)).await?;
    off_thread(move || reply::json(&RecordJson::all(&engine, &[record], &formats)?.pop())).await
}

async fn follow_id(call: ApiRequest) -> ApiResult {
    let engine = call.cluster()?.engine.clone();
    let limit = call.number(&LIMIT) as usize;
    let selection = selection(&call, Some(Query::tracing(call.text(&VALUE).unwrap_or_default())?))?;
    let _permit = call.server.searches.take()?;
    let TraceResult { selection, timeline, statuses, summary } =
        reading::trace(&engine, selection, call.text(&TOPICS), limit, time_allowed(&call)).await?;
    off_thread(move || {
        let decoder = |record: &Record| engine.waiting_decoder(&record.topic, &selection.formats);
        let hops = timeline.hops();
        let lines = hops.iter().map(|hop| RecordJson::of(&trace::hop_line(hop, &selection, &decoder(&hop.record))));
        page(lines.collect::<Result<_, _>>()?, &summary, &trace::topics_json(&statuses))
    })
    .await
}
