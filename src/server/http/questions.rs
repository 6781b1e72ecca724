//! The routes that answer a question about many records: counts, and what never arrived.

use schemars::{JsonSchema, schema_for};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::added_members;
use super::records::{BOUNDS, FILTER, NO_INDEX, RecordJson, flag, selection, text, time_allowed};
use super::reply::{self, ApiResult};
use super::request::{ApiRequest, Parameter, ParameterKind};
use super::route::ApiRoute;
use crate::engine::json::count::{group_json, groups_json};
use crate::engine::json::coverage::{ErrorJson, SummaryJson};
use crate::engine::json::reconcile::{RowLines, outcomes_json};
use crate::engine::json::request::{self, DEFAULT_PAGE};
use crate::model::text::topic_list;
use crate::model::{ErrorCode, Problem, off_thread, time};
use crate::records::ReadSummary;
use crate::records::aggregate::count::{Count, CountFields};
use crate::records::aggregate::reconcile::Reconcile;
use crate::server::reading::{self, MOST_HELD_BYTES};

const fn fields(name: &'static str, meaning: &'static str) -> Parameter {
    Parameter { name, kind: ParameterKind::List, meaning }
}

const GROUP_BY: Parameter = fields("group_by", "A row for each value of these fields; with none, one row for all");
const STATS: Parameter = fields("stats", "The exact sum, min, max, mean and percentiles of these fields' numbers");
const DISTINCT: Parameter = fields("distinct", "How many different values each of these fields has");
const AT_LEAST: Parameter = Parameter {
    name: "at_least",
    kind: ParameterKind::Number { least: 1, most: u32::MAX as u64, default: 1 },
    meaning: "Only the groups of this many records or more; with no `group_by` it groups by the key",
};
const LIMIT: Parameter = Parameter {
    name: "limit",
    kind: ParameterKind::Number { least: 1, most: 10_000, default: DEFAULT_PAGE as u64 },
    meaning: "At most this many rows. The summary counts all",
};
const TIMEOUT: Parameter = Parameter {
    name: "timeout_seconds",
    kind: ParameterKind::Number { least: 1, most: 300, default: 30 },
    meaning: "After this, what is left to read becomes a gap",
};
const TO: Parameter = Parameter {
    name: "to",
    kind: ParameterKind::RequiredText,
    meaning: "The topics in which each record should have a counterpart",
};
const ON: Parameter =
    text("on", "The field that holds the id, or one for each side as in order_id=orderRef; by default the key");
const TO_QUERY: Parameter = text("to_query", "Only the records of `to` that match are counterparts");
const WITHIN: Parameter = text("within", "How long a counterpart may take, such as 10m");
const ALL: Parameter = flag("all", "Also give the matched");
const TO_KEY_FORMAT: Parameter = text("to_key_format", "How to decode the keys of `to`, if not as `key_format` says");
const TO_VALUE_FORMAT: Parameter = text("to_value_format", "The same for values");

pub fn routes() -> Vec<ApiRoute> {
    let reading = |route: ApiRoute| route.taking(&[FILTER, LIMIT, TIMEOUT, NO_INDEX]).taking(&BOUNDS).giving::<Rows>();
    vec![
        reading(ApiRoute::of_cluster("/topics/{topic}/count", "count", "Counts and sums, largest group first", count))
            .taking(&[GROUP_BY, STATS, DISTINCT, AT_LEAST])
            .adding(added_members::count()),
        reading(ApiRoute::of_cluster(
            "/topics/{topic}/reconcile",
            "reconcile",
            "The records that have no counterpart in other topics, oldest first",
            reconcile,
        ))
        .taking(&[TO, ON, TO_QUERY, WITHIN, ALL, TO_KEY_FORMAT, TO_VALUE_FORMAT])
        .adding(added_members::reconcile(schema_for!(RecordJson).as_value())),
    ]
}

/// The rows that the command of the same name prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AnswerRows")]
struct Rows<'a> {
    #[schemars(with = "Vec<Map<String, Value>>")]
    rows: Vec<Box<RawValue>>,
    warnings: Vec<ErrorJson<'a>>,
    summary: SummaryJson<'a>,
}

fn rows(lines: &[impl AsRef<[u8]>], summary: &ReadSummary, more: &Value) -> ApiResult {
    let broken =
        |error| Problem::new(ErrorCode::Internal, format!("a row is no JSON: {error}"), "This is a fault in klane.");
    let rows =
        lines.iter().map(|line| serde_json::from_slice(line.as_ref())).collect::<Result<_, _>>().map_err(broken)?;
    let warnings = summary.warnings.iter().map(ErrorJson::warning).collect();
    reply::json(&Rows { rows, warnings, summary: SummaryJson::new(summary, more) })
}

async fn count(call: ApiRequest) -> ApiResult {
    let engine = call.cluster()?.engine.clone();
    let selection = selection(&call, request::optional_query(call.text(&FILTER))?)?;
    let [group_by, stats, distinct] =
        [GROUP_BY, STATS, DISTINCT].map(|fields| Vec::from_iter(call.list(&fields).map(str::to_owned)));
    let fields = CountFields::parse(&group_by, &stats, &distinct, call.has(&AT_LEAST).then(|| call.number(&AT_LEAST)))?;
    let _permit = call.server.searches.take()?;
    reading::check_formats(&engine, &selection).await?;
    let question = Count { selection, fields: fields.clone(), limit: Some(call.number(&LIMIT) as usize) };
    let (counted, mut summary) = reading::answer(&engine, question, time_allowed(&call)).await?;
    off_thread(move || {
        let more = groups_json(&fields, &counted);
        let mut lines = Vec::new();
        let mut bytes = 0;
        for group in counted.rows {
            if bytes >= MOST_HELD_BYTES {
                summary.limited = true;
                break;
            }
            let line = group_json(&fields, &group?);
            bytes += line.len();
            lines.push(line);
        }
        rows(&lines, &summary, &more)
    })
    .await
}

async fn reconcile(call: ApiRequest) -> ApiResult {
    let engine = call.cluster()?.engine.clone();
    let from = selection(&call, request::optional_query(call.text(&FILTER))?)?;
    let to_topics = topic_list(call.text(&TO).unwrap_or_default());
    let mut question = Reconcile {
        on: call.text(&ON).map(str::parse).transpose()?.unwrap_or_default(),
        within: call.text(&WITHIN).map(time::parse_duration).transpose()?,
        all: call.flag(&ALL),
        limit: Some(call.number(&LIMIT) as usize),
        ..Reconcile::new(from, to_topics, request::optional_query(call.text(&TO_QUERY))?)
    };
    reading::read_to_as(&mut question, call.text(&TO_KEY_FORMAT), call.text(&TO_VALUE_FORMAT))?;
    let formats = question.from.formats.clone();
    let _permit = call.server.searches.take()?;
    let (mut reconciled, mut summary) = reading::reconcile(&engine, question, time_allowed(&call)).await?;

    let mut batches = RowLines::new(&engine, &mut reconciled, &formats);
    let mut lines: Vec<Vec<u8>> = Vec::new();
    while lines.iter().map(Vec::len).sum::<usize>() < MOST_HELD_BYTES
        && let Some(batch) = batches.next_batch().await?
    {
        lines.extend(batch);
    }
    batches.conclude(&mut summary);
    summary.limited |= (lines.len() as u64) < summary.records;
    summary.records = lines.len() as u64;
    off_thread(move || rows(&lines, &summary, &outcomes_json(&reconciled))).await
}
