//! The routes that answer from the projection.

use std::time::{Duration, Instant};

use axum::http::HeaderValue;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;

use super::list_cache::CachedList;
use super::reply::{self, ApiResult, JSON};
use super::request::{ApiRequest, Parameter, ParameterKind, bad};
use super::route::ApiRoute;
use super::state::{Cluster, name_of};
use crate::diagnosis::{Answer, CheckOptions, Coverage, PATIENCE, answers};
use crate::engine::Engine;
use crate::engine::diagnosis::WatchOptions;
use crate::engine::json::findings::{CoverageJson, FindingJson, coverage_json, finding_json};
use crate::engine::json::lanes::{LaneJson, lane_json};
use crate::engine::json::{access, brokers, connectors, groups, json_line, lag, reassignments, subjects, topics};
use crate::model::off_thread;
use crate::projection::{LaneHealth, LaneState};

/// Findings and ages follow the clock, so a list is made anew this often even with no commit.
const LIST_LIFE: Duration = Duration::from_secs(1);

const ON_TOPIC: Parameter = Parameter {
    name: "topic",
    kind: ParameterKind::Text,
    meaning: "Only the groups that read it, with their lag on it alone",
};
const VERSION: Parameter = Parameter { name: "version", kind: ParameterKind::Text, meaning: "By default, the latest" };

pub fn routes() -> Vec<ApiRoute> {
    vec![
        ApiRoute::new("/api/clusters", "clusters", "The clusters that are served", clusters)
            .giving::<Vec<ClusterJson>>(),
        ApiRoute::of_cluster("", "cluster", "One cluster", cluster).giving::<ClusterJson>(),
        ApiRoute::of_cluster("/lanes", "lanes", "Each lane's health", lanes).giving::<Vec<LaneJson>>(),
        ApiRoute::of_cluster("/findings", "findings", "What is wrong, gravest first", findings)
            .giving::<FindingsJson>(),
        ApiRoute::of_cluster("/topics", "topics", "The topics", topic_list).giving::<Vec<topics::TopicJson<usize>>>(),
        ApiRoute::of_cluster("/topics/{topic}", "topic", "A topic's partitions and configs", topic)
            .giving::<topics::DetailJson>(),
        ApiRoute::of_cluster("/groups", "groups", "The groups, with their lag", group_list)
            .taking(&[ON_TOPIC])
            .giving::<Vec<groups::GroupJson<usize>>>(),
        ApiRoute::of_cluster("/groups/{group}", "group", "A group's members and commits; it is then read often", group)
            .giving::<groups::DetailJson>(),
        ApiRoute::of_cluster("/groups/{group}/lag", "lag", "A group's lag as time, and its diagnoses", group_lag)
            .giving::<lag::GroupJson>(),
        ApiRoute::of_cluster("/brokers", "brokers", "The brokers", broker_list).giving::<Vec<brokers::BrokerJson>>(),
        ApiRoute::of_cluster("/brokers/{broker}", "broker", "A broker's log directories and configs", broker)
            .giving::<brokers::DetailJson>(),
        ApiRoute::of_cluster("/unhealthy", "unhealthy", "The partitions that are offline or lack replicas", unhealthy)
            .giving::<Vec<brokers::UnhealthyJson>>(),
        ApiRoute::of_cluster("/reassignments", "reassignments", "The partitions that are moving", reassignment_list)
            .giving::<Vec<reassignments::ReassignmentJson>>(),
        ApiRoute::of_cluster("/subjects", "subjects", "The registry's subjects", subject_list)
            .giving::<Vec<subjects::SubjectJson>>(),
        ApiRoute::of_cluster("/subjects/{subject}", "subject", "One version of a subject's schema", subject)
            .taking(&[VERSION])
            .giving::<subjects::SubjectJson>(),
        ApiRoute::of_cluster("/connectors", "connectors", "Kafka Connect's connectors", connector_list)
            .giving::<Vec<connectors::ConnectorJson<usize>>>(),
        ApiRoute::of_cluster("/connectors/{connector}", "connector", "A connector's tasks, lag and config", connector)
            .giving::<connectors::ConnectorDetailJson>(),
        ApiRoute::of_cluster("/acls", "acls", "The ACLs", acls).giving::<Vec<access::AclJson>>(),
        ApiRoute::of_cluster("/quotas", "quotas", "The quotas", quotas).giving::<Vec<access::QuotaJson>>(),
        ApiRoute::of_cluster("/users", "users", "The SCRAM users", users).giving::<Vec<access::UserJson>>(),
    ]
}

/// Rows have no place to say how good they are, so the headers do.
fn answer(coverage: &Coverage, body: impl Into<Bytes>) -> ApiResult {
    let mut response = reply::of_type(JSON, body.into());
    let complete = if coverage.is_complete() { "true" } else { "false" };
    response.headers_mut().insert("klane-complete", HeaderValue::from_static(complete));
    if let Some(oldest) = coverage.read_at {
        response.headers_mut().insert("klane-age-ms", (oldest.elapsed().as_millis() as u64).into());
    }
    Ok(response)
}

async fn written<T: Send + 'static>(
    answer: Answer<T>,
    write: fn(&Answer<T>) -> Vec<u8>,
) -> answers::AnswerResult<Bytes> {
    off_thread(move || Ok(Answer { value: write(&answer).into(), coverage: answer.coverage })).await
}

/// `ask` is awaited only if the list has to be made anew.
async fn list<T: Send + 'static>(
    Cluster { engine, lists, .. }: &Cluster,
    name: &'static str,
    ask: impl Future<Output = answers::AnswerResult<T>>,
    write: fn(&Answer<T>) -> Vec<u8>,
) -> ApiResult {
    let slot = lists.slot(name);
    let mut slot = slot.lock().await;
    // In this order, a body is never older than its count says.
    let commits = engine.commit_count();
    let made = match slot.take().filter(|made| made.commits == commits && made.at.elapsed() < LIST_LIFE) {
        Some(made) => made,
        None => CachedList { commits, answer: written(ask.await?, write).await?, at: Instant::now() },
    };
    let Answer { value, coverage } = &slot.insert(made).answer;
    answer(coverage, value.clone())
}

fn rows<'a, Row, Json: Serialize>(rows: &'a [Row], shape: impl Fn(&'a Row) -> Json) -> Vec<u8> {
    json_line(&Vec::from_iter(rows.iter().map(shape)))
}

#[derive(Serialize, JsonSchema)]
struct ClusterJson {
    name: String,
    id: Option<String>,
    production: bool,
    /// Every lane that matters has been read, and its last read went well.
    healthy: bool,
    brokers: Option<usize>,
    topics: Option<usize>,
    groups: Option<usize>,
    lanes: Vec<LaneJson>,
}

fn cluster_json(engine: &Engine) -> ClusterJson {
    let snapshot = engine.snapshot();
    let is_well =
        |lane: &LaneHealth| !lane.is_troubled() && (lane.state != LaneState::Pending || lane.id.is_optional());
    ClusterJson {
        name: name_of(engine).to_owned(),
        id: snapshot.topology.as_ref().and_then(|topology| topology.cluster_id.clone()),
        production: engine.settings().is_production(),
        healthy: snapshot.lanes.iter().all(|lane| is_well(lane)),
        brokers: snapshot.topology.as_ref().map(|topology| topology.brokers.len()),
        topics: snapshot.topology.as_ref().map(|topology| topology.topics.len()),
        groups: snapshot.groups.as_ref().map(|groups| groups.by_name.len()),
        lanes: snapshot.lanes.iter().map(|lane| lane_json(lane)).collect(),
    }
}

async fn clusters(call: ApiRequest) -> ApiResult {
    reply::json(&Vec::from_iter(call.server.clusters.values().map(|cluster| cluster_json(&cluster.engine))))
}

async fn cluster(call: ApiRequest) -> ApiResult {
    reply::json(&cluster_json(&call.cluster()?.engine))
}

async fn lanes(call: ApiRequest) -> ApiResult {
    reply::json(&cluster_json(&call.cluster()?.engine).lanes)
}

#[derive(Serialize, JsonSchema)]
struct FindingsJson<'a> {
    findings: Vec<FindingJson<'a>>,
    #[serde(flatten)]
    coverage: CoverageJson<'a>,
}

async fn findings(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    let ask = cluster.engine.check(CheckOptions::listing(usize::MAX), WatchOptions::silent(None));
    list(&cluster, "findings", ask, |Answer { value, coverage }| {
        let findings = value.listed.iter().map(finding_json).collect();
        json_line(&FindingsJson { findings, coverage: coverage_json(coverage) })
    })
    .await
}

async fn topic_list(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    list(&cluster, "topics", cluster.engine.topics(None), |answer| rows(&answer.value, topics::row_json)).await
}

async fn topic(call: ApiRequest) -> ApiResult {
    let Answer { value, coverage } = call.cluster()?.engine.topic(call.part("topic"), None).await?;
    answer(&coverage, json_line(&topics::detail_json(&value)))
}

async fn group_list(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    let topic = call.text(&ON_TOPIC);
    let ask = cluster.engine.groups(topic);
    let write = |answer: &Answer<Vec<_>>| rows(&answer.value, groups::row_json);
    if topic.is_none() {
        return list(&cluster, "groups", ask, write).await;
    }
    let Answer { value, coverage } = written(ask.await?, write).await?;
    answer(&coverage, value)
}

async fn group(call: ApiRequest) -> ApiResult {
    let Answer { value, coverage } = call.cluster()?.engine.group(call.part("group")).await?;
    answer(&coverage, json_line(&groups::detail_json(&value)))
}

async fn group_lag(call: ApiRequest) -> ApiResult {
    let Answer { value, coverage } =
        call.cluster()?.engine.lag(call.part("group"), PATIENCE, WatchOptions::silent(None)).await?;
    answer(&coverage, json_line(&lag::group_json(&value)))
}

async fn broker_list(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    list(&cluster, "brokers", cluster.engine.brokers(), |answer| rows(&answer.value, brokers::row_json)).await
}

async fn broker(call: ApiRequest) -> ApiResult {
    let Answer { value, coverage } = call.cluster()?.engine.broker(call.numbered_part("broker")?).await?;
    answer(&coverage, json_line(&brokers::detail_json(&value)))
}

async fn unhealthy(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    list(&cluster, "unhealthy", cluster.engine.unhealthy(), |answer| rows(&answer.value, brokers::unhealthy_json)).await
}

async fn reassignment_list(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    let ask = cluster.engine.reassignments();
    list(&cluster, "reassignments", ask, |answer| rows(&answer.value.moves, reassignments::reassignment_json)).await
}

async fn subject_list(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    list(&cluster, "subjects", cluster.engine.subjects(), |answer| rows(&answer.value.subjects, subjects::subject_json))
        .await
}

async fn subject(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    let _permit = call.server.searches.take()?;
    let version = call.text(&VERSION).map(str::parse).transpose().map_err(|_| bad("`version` is no number".into()))?;
    let Answer { value: (subject, schema), coverage } = cluster.engine.subject(call.part("subject"), version).await?;
    answer(&coverage, json_line(&subjects::schema_json(&subject, schema)))
}

async fn connector_list(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    list(&cluster, "connectors", cluster.engine.connectors(), |answer| rows(&answer.value, connectors::row_json)).await
}

async fn connector(call: ApiRequest) -> ApiResult {
    let Answer { value, coverage } = call.cluster()?.engine.connector(call.part("connector")).await?;
    answer(&coverage, json_line(&connectors::detail_json(&value)))
}

async fn acls(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    list(&cluster, "acls", cluster.engine.acls(), |answer| rows(&answer.value, access::acl_json)).await
}

async fn quotas(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    list(&cluster, "quotas", cluster.engine.quotas(), |answer| rows(&answer.value, access::quota_json)).await
}

async fn users(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    list(&cluster, "users", cluster.engine.users(), |answer| rows(&answer.value, access::user_json)).await
}
