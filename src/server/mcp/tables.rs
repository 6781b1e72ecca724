//! The tools that describe a cluster: topics, groups, findings, brokers, schemas and ACLs.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::output::{ToolOutput, ToolResult, json_text, named, value_of};
use super::tool::{Paging, Tool, ToolCall};
use crate::diagnosis::{self, CheckOptions, Coverage, PATIENCE};
use crate::engine::diagnosis::WatchOptions;
use crate::engine::json;
use crate::model::{ErrorCode, Problem};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "findings",
            "Report what is wrong with the cluster, gravest first, each with its evidence and a next step: brokers \
             that are down, partitions short of replicas, hanging transactions, groups that are stuck or falling \
             behind, failed connectors, growing dead-letter topics. Start here in an incident. It watches the commits for some seconds. \
             `unseen` lists what could not be checked, and `undecided` the groups that could not be judged yet. With either, \
             `complete` is false, and no findings does not mean that all is well.",
            findings,
        ),
        Tool::reading(
            "topics",
            "List the topics, with their partitions, size in bytes, and counts of unhealthy partitions. `records` is \
             end minus start offsets, an upper bound; `partial` means that some partitions are not counted.",
            topics,
        ),
        Tool::reading(
            "topic",
            "Describe one topic: each partition's leader, replicas, offsets and size, and the topic's configs.",
            topic,
        ),
        Tool::reading(
            "groups",
            "List the consumer groups, with their state, number of members and total lag in offsets. Lag alone does \
             not say that anything is wrong: `group` and `findings` judge that.",
            groups,
        ),
        Tool::reading(
            "group",
            "Diagnose one consumer group: whether it is stuck, stalled or falling behind, since when and on what \
             evidence; its lag as offsets and as time; and each partition's commit and member. It watches the commits \
             for some seconds. The record that a partition is stuck at is the one at its `committed` offset: `get` \
             shows it.",
            group,
        ),
        Tool::reading(
            "brokers",
            "List the brokers: whether each is up, how many partitions it leads and holds, and its disk use.",
            brokers,
        ),
        Tool::reading("broker", "Describe one broker: its log directories and configs, secrets left out.", broker),
        Tool::reading(
            "reassignments",
            "List the partitions that are being moved between brokers: from and to which, the bytes left, the time to \
             go, and the throttle in bytes per second. `state` is `blocked` while a move waits for a broker that is down.",
            reassignments,
        ),
        Tool::reading(
            "subjects",
            "List the schema registry's subjects, with their versions, schema ids and topics.",
            subjects,
        ),
        Tool::reading("subject", "Give the text of one version of a subject's schema.", subject),
        Tool::reading(
            "connectors",
            "List Kafka Connect's connectors, with their state, tasks, workers, topics and lag, and the root cause of \
             any failure. `state` is `failed` if any task has failed.",
            connectors,
        ),
        Tool::reading(
            "connector",
            "Describe one connector: each task with its worker and root cause, a sink's commits, and the config, \
             secrets left out. A sink fails on the record at a `committed` offset, or on one soon after: `get` shows it.",
            connector,
        ),
        Tool::reading("acls", "List the ACLs: who is allowed or denied what, on which resource.", acls),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    /// Only those whose name contains this, in any letter case.
    contains: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

impl Listing {
    fn admits(&self, name: &str) -> bool {
        self.contains.as_ref().is_none_or(|part| name.to_lowercase().contains(&part.to_lowercase()))
    }

    fn reply(&self, call: &ToolCall, coverage: &Coverage, name: &str, rows: Vec<impl Serialize>) -> ToolResult {
        let mut answer = answer(call, coverage);
        if rows.is_empty() && answer.complete {
            let cause = format!("no {name} that were asked for are visible to this login");
            answer.caution(&Problem::new(
                ErrorCode::NoneVisible,
                cause,
                "What it may not describe is hidden without a word.",
            ));
        }
        call.page(answer, value_of(&named(name, rows)), self.paging.skip)
    }
}

fn answer(call: &ToolCall, coverage: &Coverage) -> ToolOutput {
    let mut answer = ToolOutput::of(&call.engine);
    coverage.problems().into_iter().for_each(|problem| answer.caution(problem));
    answer.complete = coverage.is_complete();
    answer
}

#[derive(Deserialize, JsonSchema)]
struct Rate {
    /// Measure `rate`, in records per second, over this many seconds. Without it `rate` is null.
    #[schemars(range(min = 1, max = 10))]
    rate_seconds: Option<u64>,
}

impl Rate {
    fn over(&self) -> Option<Duration> {
        self.rate_seconds.map(Duration::from_secs)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Topics {
    #[serde(flatten)]
    listing: Listing,
    #[serde(flatten)]
    rate: Rate,
}

async fn topics(call: ToolCall, Topics { listing, rate }: Topics) -> ToolResult {
    let diagnosis::Answer { value: rows, coverage } = call.engine.topics(rate.over()).await?;
    let rows = rows.iter().filter(|row| listing.admits(&row.name)).map(json::topics::row_json);
    listing.reply(&call, &coverage, "topics", rows.collect())
}

#[derive(Deserialize, JsonSchema)]
struct Topic {
    /// The topic's exact name.
    name: String,
    #[serde(flatten)]
    rate: Rate,
    #[serde(flatten)]
    paging: Paging,
}

async fn topic(call: ToolCall, Topic { name, rate, paging }: Topic) -> ToolResult {
    let diagnosis::Answer { value: detail, coverage } = call.engine.topic(&name, rate.over()).await?;
    call.page(answer(&call, &coverage), value_of(&json::topics::detail_json(&detail)), paging.skip)
}

#[derive(Deserialize, JsonSchema)]
struct Groups {
    /// Only the groups that read this topic, with their lag on it alone.
    topic: Option<String>,
    #[serde(flatten)]
    listing: Listing,
}

async fn groups(call: ToolCall, Groups { topic, listing }: Groups) -> ToolResult {
    let diagnosis::Answer { value: rows, coverage } = call.engine.groups(topic.as_deref()).await?;
    let rows = rows.iter().filter(|row| listing.admits(&row.group.name)).map(json::groups::row_json);
    listing.reply(&call, &coverage, "groups", rows.collect())
}

#[derive(Deserialize, JsonSchema)]
struct Watching {
    /// Watch the commits for this many seconds. By default, until all can be judged, and 20 at most.
    #[schemars(range(min = 1, max = 30))]
    watch_seconds: Option<u64>,
    #[serde(flatten)]
    paging: Paging,
}

impl Watching {
    fn watch(&self) -> WatchOptions<fn(Duration, Duration)> {
        WatchOptions::silent(self.watch_seconds.map(Duration::from_secs))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Group {
    /// The group's exact name.
    name: String,
    #[serde(flatten)]
    watching: Watching,
}

async fn group(call: ToolCall, Group { name, watching }: Group) -> ToolResult {
    let diagnosis::Answer { value, coverage } = call.engine.lag(&name, PATIENCE, watching.watch()).await?;
    let mut object = value_of(&json::groups::row_json(&value.detail.row));
    if let (Value::Object(row), Value::Object(lag)) = (&mut object, value_of(&json::lag::group_json(&value))) {
        row.extend(lag);
    }
    call.page(answer(&call, &coverage), object, watching.paging.skip)
}

async fn findings(call: ToolCall, watching: Watching) -> ToolResult {
    let diagnosis::Answer { value: found, coverage } =
        call.engine.check(CheckOptions::listing(usize::MAX), watching.watch()).await?;
    let listed: Vec<_> = found.listed.iter().map(json::findings::finding_json).collect();
    let mut answer = answer(&call, &coverage);
    let open = json::findings::coverage_json(&coverage);
    answer.summary = json!({"findings": found.total, "critical": found.critical, "unseen": open.unseen});
    call.page(answer, json!({"findings": listed, "undecided": open.undecided}), watching.paging.skip)
}

async fn brokers(call: ToolCall, paging: Paging) -> ToolResult {
    let diagnosis::Answer { value, coverage } = call.engine.brokers().await?;
    let rows: Vec<_> = value.iter().map(json::brokers::row_json).collect();
    call.page(answer(&call, &coverage), json!({"brokers": rows}), paging.skip)
}

#[derive(Deserialize, JsonSchema)]
struct Broker {
    /// The broker's id, as `brokers` lists it.
    id: i32,
    /// Only the configs whose name contains this, in any letter case. A broker has hundreds.
    contains: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

async fn broker(call: ToolCall, Broker { id, contains, paging }: Broker) -> ToolResult {
    let diagnosis::Answer { value: detail, coverage } = call.engine.broker(id).await?;
    let mut object = value_of(&json::brokers::detail_json(&detail));
    let listing = Listing { contains, paging };
    if let Some(configs) = object["configs"].as_array_mut() {
        configs.retain(|config| listing.admits(config["name"].as_str().unwrap_or_default()));
    }
    call.page(answer(&call, &coverage), object, listing.paging.skip)
}

async fn reassignments(call: ToolCall, listing: Listing) -> ToolResult {
    let diagnosis::Answer { value, coverage } = call.engine.reassignments().await?;
    let rows = value.moves.iter().filter(|row| listing.admits(&row.topic));
    let rows: Vec<_> = rows.map(json::reassignments::reassignment_json).collect();
    call.page(answer(&call, &coverage), json!({"reassignments": rows}), listing.paging.skip)
}

async fn subjects(call: ToolCall, listing: Listing) -> ToolResult {
    let diagnosis::Answer { value: table, coverage } = call.engine.subjects().await?;
    let rows = table.subjects.iter().filter(|subject| listing.admits(&subject.name)).map(json::subjects::subject_json);
    listing.reply(&call, &coverage, "subjects", rows.collect())
}

#[derive(Deserialize, JsonSchema)]
struct Subject {
    /// The subject's exact name, often the topic's with `-value` after it.
    name: String,
    /// By default, the latest.
    #[schemars(range(min = 1))]
    version: Option<u32>,
    /// For a schema that comes in pieces: the `next_byte` of the piece before.
    #[serde(default)]
    from_byte: usize,
}

async fn subject(call: ToolCall, Subject { name, version, from_byte }: Subject) -> ToolResult {
    let diagnosis::Answer { value: (subject, schema), coverage } = call.engine.subject(&name, version).await?;
    let shape = json::subjects::schema_json(&subject, schema);
    answer(&call, &coverage).whole_or_piece("subject", &json_text(&shape), from_byte, call.room)
}

async fn connectors(call: ToolCall, listing: Listing) -> ToolResult {
    let diagnosis::Answer { value: rows, coverage } = call.engine.connectors().await?;
    let rows = rows.iter().filter(|row| listing.admits(&row.connector.id)).map(json::connectors::row_json);
    call.page(answer(&call, &coverage), value_of(&named("connectors", Vec::from_iter(rows))), listing.paging.skip)
}

#[derive(Deserialize, JsonSchema)]
struct Connector {
    /// The connector's `id`, as `connectors` lists it.
    name: String,
    /// Also give the stack traces, which are long.
    #[serde(default)]
    traces: bool,
    #[serde(flatten)]
    paging: Paging,
}

async fn connector(call: ToolCall, Connector { name, traces, paging }: Connector) -> ToolResult {
    let diagnosis::Answer { value: row, coverage } = call.engine.connector(&name).await?;
    let mut object = value_of(&json::connectors::detail_json(&row));
    let drop_trace = |part: &mut Value| drop(part.as_object_mut().map(|fields| fields.remove("trace")));
    if !traces {
        drop_trace(&mut object);
        object["tasks"].as_array_mut().into_iter().flatten().for_each(drop_trace);
    }
    call.page(answer(&call, &coverage), object, paging.skip)
}

#[derive(Deserialize, JsonSchema)]
struct Acls {
    /// Only the ACLs whose principal or resource contains this, in any letter case. A prefixed ACL, or one for `*`,
    /// applies to names that it does not contain.
    contains: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

async fn acls(call: ToolCall, Acls { contains, paging }: Acls) -> ToolResult {
    let diagnosis::Answer { value: table, coverage } = call.engine.acls().await?;
    let listing = Listing { contains, paging };
    let rows = table.iter().filter(|acl| listing.admits(&acl.principal) || listing.admits(&acl.resource));
    let rows: Vec<_> = rows.map(json::access::acl_json).collect();
    call.page(answer(&call, &coverage), json!({"acls": rows}), listing.paging.skip)
}
