//! The tools that give records: `read`, `search`, `get` and `trace`.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::lines::{self, RecordLines};
use super::output::{ToolOutput, ToolResult, range_in_words};
use super::tool::{Paging, Tool, ToolCall};
use crate::engine::json::{self, request};
use crate::model::text::topic_list;
use crate::model::{ErrorCode, Problem, time};
use crate::payload::Formats;
use crate::query::Query;
use crate::records::{ReadDeadline, ReadRequest, Selection};
use crate::server::reading::{self, TraceResult};

const DEFAULT_LIMIT: usize = 20;
const DEFAULT_SECONDS: u64 = 15;

const QUERIES: &str = "\
The query language: `timeout` finds text in the key, the headers or the value (lower case matches any case); \
`\"card declined\"` a phrase; `/ord-\\d+/` a regex. `status=PAID`, `amount>=100.5`, `customer.email=ann*`, `coupon=*` \
(exists), `note~refund(ed)?` (regex) and `!=` test the fields of a JSON, Avro, Protobuf or MessagePack value; paths are \
case-sensitive and pass through arrays. `@key=o-7`, `@header.trace=ab12`, `@value=null` (a tombstone), `@partition=3`, \
`@offset>1000`, `@time>-15m`, `@size>1MB` and `@dead.cause~Timeout` (dead letters) test the record itself. A space \
means `and`; there are also `or`, `not` and brackets, and SQL's IN, BETWEEN, LIKE and IS NULL. `summary.read_as` says \
how the query was understood.";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "read",
            "Read one page of decoded records, newest first. Use it to see what a topic holds and which fields it \
             has. `summary.next` is the cursor of the next page, and null at the end.",
            read,
        ),
        Tool::reading(
            "search",
            format!(
                "Find or count the records that match a query, newest first. It scans, unless klane has an index of \
                 the topic, so narrow it with `since`. When its time is up it gives what it found, with `complete` \
                 false and the cursor `summary.next` to go on from. Masked fields cannot be searched.\n\n{QUERIES}"
            ),
            search,
        ),
        Tool::reading(
            "get",
            "Give the one record at an offset, whole. Use it for the record that a group is stuck at, or one that \
             another result cut short.",
            get,
        ),
        Tool::reading(
            "trace",
            "Follow an id, such as an order's, through several topics: every record that holds it in its key, a \
             header or a field, oldest first, with the delay between them. `summary.topics` says of each topic \
             whether the id was found, is absent, or the topic was unreadable.",
            trace,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Decoding {
    /// How to decode keys, if detection is wrong: json, text, avro, protobuf, msgpack, int32, int64, uuid, base64, or
    /// subject:NAME.
    key_format: Option<String>,
    /// The same for values.
    value_format: Option<String>,
}

impl Decoding {
    fn formats(&self) -> Result<Formats, Problem> {
        request::remote_formats(self.key_format.as_deref(), self.value_format.as_deref())
    }
}

/// The arguments that every tool which reads records has.
#[derive(Deserialize, JsonSchema)]
pub struct Bounds {
    /// From this time on: relative (-15m, -2h, -1d), RFC 3339 (give its zone), or an epoch time.
    since: Option<String>,
    /// Before this time.
    until: Option<String>,
    /// At most this many records or rows; by default 20. Fewer come if they would not fit.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
    /// Stop reading after this many seconds; by default 15.
    #[schemars(range(min = 1, max = 20))]
    timeout_seconds: Option<u64>,
    #[serde(flatten)]
    decoding: Decoding,
}

impl Bounds {
    pub fn selection(&self, topics: Vec<String>, query: Option<Query>) -> Result<Selection, Problem> {
        let (since, until) = request::time_bounds("", self.since.as_deref(), self.until.as_deref())?;
        let query = query.map(Arc::new);
        let formats = self.decoding.formats()?;
        Ok(Selection { topics, since, until, query, formats, ..Selection::default() })
    }

    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    pub fn time(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_SECONDS))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// Topic names or globs, separated by commas: `orders` or `orders,pay*`.
    topics: String,
    /// Only these partitions.
    #[schemars(inner(range(min = 0)))]
    partitions: Option<Vec<i32>>,
    /// Oldest first.
    #[serde(default)]
    oldest: bool,
    /// The `summary.next` or `summary.prev` of an earlier result. The other arguments must stay the same.
    cursor: Option<String>,
    #[serde(flatten)]
    bounds: Bounds,
}

impl Read {
    fn request(&self, query: Option<Query>, deadline: ReadDeadline) -> Result<ReadRequest, Problem> {
        let mut selection = self.bounds.selection(topic_list(&self.topics), query)?;
        selection.partitions = self.partitions.iter().flatten().copied().collect();
        let limit = self.bounds.limit.or(Some(DEFAULT_LIMIT));
        request::paged(selection, self.oldest, self.cursor.as_deref(), limit, deadline)
    }
}

async fn read(call: ToolCall, arguments: Read) -> ToolResult {
    page(&call, arguments.request(None, ReadDeadline::Page)?, arguments.bounds.time()).await
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// As in `status=FAILED amount>100`. The tool's description has the language.
    query: String,
    /// Give only how many records match.
    #[serde(default)]
    count: bool,
    #[serde(flatten)]
    read: Read,
}

async fn search(call: ToolCall, Search { query, count, read }: Search) -> ToolResult {
    let request = read.request(Some(Query::parse(&query, time::now_ms())?), ReadDeadline::Search)?;
    if !count {
        return page(&call, request, read.bounds.time()).await;
    }
    if read.cursor.is_some() || read.bounds.limit.is_some() {
        let next_step = "Leave them out, and narrow the count with since and until.";
        return Err(Problem::new(ErrorCode::Usage, "a count takes no cursor and no limit", next_step));
    }
    reading::check_formats(&call.engine, &request.selection).await?;
    let summary = reading::run(call.engine.count(request.selection), read.bounds.time(), drop).await?;
    lines::answer(&call, &summary, json!({})).with(json!({"count": summary.records}), call.room)
}

/// A cursor lies where its read ended. So a page that turns out too large is read again with a lower limit.
async fn page(call: &ToolCall, request: ReadRequest, time: Duration) -> ToolResult {
    let (mut answer, mut lines) = read_lines(call, request.clone(), time).await?;
    if lines.fitting(answer.spare(call.room)) < lines.len() {
        // The shorter page also holds the note below, and a cursor that this one may lack.
        let fitting = lines.fitting(answer.spare(call.room).saturating_sub(call.room / 20));
        (answer, lines) = read_lines(call, ReadRequest { limit: Some(fitting), ..request }, time).await?;
        answer.cut.push(format!("Only {fitting} records fit. For the next ones, call again with cursor=summary.next."));
    }
    lines.reply(answer, call.room)
}

async fn read_lines(
    call: &ToolCall,
    request: ReadRequest,
    time: Duration,
) -> Result<(ToolOutput, RecordLines), Problem> {
    let formats = request.selection.formats.clone();
    let (records, summary) = reading::page(&call.engine, request, time).await?;
    Ok((lines::answer(call, &summary, json!({})), RecordLines::of_records(call, records, formats).await?))
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    /// The topic's exact name.
    topic: String,
    /// The record's partition.
    #[schemars(range(min = 0))]
    partition: i32,
    /// The record's offset in it.
    #[schemars(range(min = 0))]
    offset: i64,
    /// For a record that comes in pieces: the `next_byte` of the piece before.
    #[serde(default)]
    from_byte: usize,
    #[serde(flatten)]
    decoding: Decoding,
}

async fn get(call: ToolCall, Get { topic, partition, offset, from_byte, decoding }: Get) -> ToolResult {
    let formats = decoding.formats()?;
    let time = Duration::from_secs(DEFAULT_SECONDS);
    let (record, summary) =
        reading::one_record(&call.engine, (&topic, partition, offset), formats.clone(), time).await?;
    let lines = RecordLines::of_records(&call, vec![record], formats).await?;
    let mut answer = ToolOutput::of(&call.engine);
    summary.warnings.iter().for_each(|warning| answer.warn(warning));
    answer.whole_or_piece("record", lines.first().unwrap_or_default(), from_byte, call.room)
}

#[derive(Deserialize, JsonSchema)]
struct Trace {
    /// The id. It is found wherever no letter or digit adjoins it.
    value: String,
    /// Topic names or globs, separated by commas; `*` for all. By default, the topics that klane has an index of.
    topics: Option<String>,
    #[serde(flatten)]
    bounds: Bounds,
    #[serde(flatten)]
    paging: Paging,
}

async fn trace(call: ToolCall, Trace { value, topics, bounds, paging: Paging { skip } }: Trace) -> ToolResult {
    let selection = bounds.selection(Vec::new(), Some(Query::tracing(&value)?))?;
    let asked = skip.saturating_add(bounds.limit());
    let TraceResult { selection, timeline, statuses, summary } =
        reading::trace(&call.engine, selection, topics.as_deref(), asked, bounds.time()).await?;
    let found = timeline.found() as usize;
    let hops = timeline.hops().into_iter().skip(skip).collect();
    let mut lines = RecordLines::of_hops(&call, hops, selection).await?;
    if skip > 0 && lines.len() == 0 {
        let cause = format!("skip is {skip}, but only {} of the {found} hits can be had", summary.records);
        return Err(Problem::new(ErrorCode::Usage, cause, "Leave it out, or narrow the trace with since and until."));
    }

    let mut answer = lines::answer(&call, &summary, json::trace::topics_json(&statuses));
    lines.truncate(lines.fitting(answer.spare(call.room)));
    let given = skip..skip + lines.len();
    (answer.summary["records"], answer.summary["limited"]) = (given.len().into(), (given.end < found).into());
    if given.len() < found {
        answer.note_page(&[range_in_words("hits", given.clone(), found)], Some(given.end).filter(|&end| end < found));
    }
    lines.reply(answer, call.room)
}
