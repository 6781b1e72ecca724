//! The routes that answer from the projection.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::HeaderValue;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;

use super::Cluster;
use super::call::{Call, Kind, Parameter, bad};
use super::reply::{self, JSON, Reply};
use super::routes::Route;
use crate::api::required;
use crate::engine::Engine;
use crate::insight::{self, GroupDetail, PATIENCE};
use crate::model::{Problem, off_thread};
use crate::projection::LaneId::{self, *};
use crate::projection::{LaneState, Snapshot};
use crate::report::findings::{FindingJson, finding_json};
use crate::report::lanes::{LaneJson, lane_json};
use crate::report::{access, brokers, groups, json_line, lag, subjects, topics};

/// How long a request waits for the first read of a lane, just after the start.
const FIRST_READ: Duration = Duration::from_secs(5);
/// Findings and ages follow the clock, so a list is made anew this often even with no commit.
const LIST_LIFE: Duration = Duration::from_secs(1);

const OF_TOPICS: &[LaneId] = &[Topology, Watermarks, LogDirs, Configs];
const OF_GROUPS: &[LaneId] = &[Topology, Offsets];
const OF_BROKERS: &[LaneId] = &[Topology, LogDirs, Configs];
pub const OF_FINDINGS: &[LaneId] = &[Topology, Watermarks, Offsets];

const ON_TOPIC: Parameter =
    Parameter { name: "topic", kind: Kind::Text, meaning: "Only the groups that read it, with their lag on it alone" };
const VERSION: Parameter = Parameter { name: "version", kind: Kind::Text, meaning: "By default, the latest" };

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("/api/clusters", "clusters", "The clusters that are served", clusters).giving::<Vec<ClusterJson>>(),
        Route::of_cluster("", "cluster", "One cluster", cluster).giving::<ClusterJson>(),
        Route::of_cluster("/lanes", "lanes", "Each lane's health", lanes).giving::<Vec<LaneJson>>(),
        Route::of_cluster("/findings", "findings", "What is wrong, gravest first", findings).giving::<FindingsJson>(),
        Route::of_cluster("/topics", "topics", "The topics", topic_list).giving::<Vec<topics::TopicJson<usize>>>(),
        Route::of_cluster("/topics/{topic}", "topic", "A topic's partitions and configs", topic)
            .giving::<topics::DetailJson>(),
        Route::of_cluster("/groups", "groups", "The groups, with their lag", group_list)
            .taking(&[ON_TOPIC])
            .giving::<Vec<groups::GroupJson<usize>>>(),
        Route::of_cluster("/groups/{group}", "group", "A group's members and commits; it is then read often", group)
            .giving::<groups::DetailJson>(),
        Route::of_cluster("/groups/{group}/lag", "lag", "A group's lag as time, and its diagnoses", group_lag)
            .giving::<lag::GroupJson>(),
        Route::of_cluster("/brokers", "brokers", "The brokers", broker_list).giving::<Vec<brokers::BrokerJson>>(),
        Route::of_cluster("/brokers/{broker}", "broker", "A broker's log directories and configs", broker)
            .giving::<brokers::DetailJson>(),
        Route::of_cluster("/unhealthy", "unhealthy", "The partitions that are offline or lack replicas", unhealthy)
            .giving::<Vec<brokers::UnhealthyJson>>(),
        Route::of_cluster("/subjects", "subjects", "The registry's subjects", subject_list)
            .giving::<Vec<subjects::SubjectJson>>(),
        Route::of_cluster("/subjects/{subject}", "subject", "One version of a subject's schema", subject)
            .taking(&[VERSION])
            .giving::<subjects::SubjectJson>(),
        Route::of_cluster("/acls", "acls", "The ACLs", acls).giving::<Vec<access::AclJson>>(),
        Route::of_cluster("/quotas", "quotas", "The quotas", quotas).giving::<Vec<access::QuotaJson>>(),
        Route::of_cluster("/users", "users", "The SCRAM users", users).giving::<Vec<access::UserJson>>(),
    ]
}

/// The projection, once these lanes have had their first try. It never asks Kafka.
pub async fn snapshot_of(engine: &Engine, lanes: &[LaneId]) -> Snapshot {
    let has_tried = |snapshot: &Snapshot| {
        let is_down = snapshot.lane(Topology).is_some_and(|it| it.stale);
        is_down || lanes.iter().all(|&lane| snapshot.lane(lane).is_none_or(|it| it.state != LaneState::Pending))
    };
    let mut commits = engine.commits();
    let waiting = async {
        while !has_tried(&engine.snapshot()) {
            commits.next().await;
        }
    };
    let _ = tokio::time::timeout(FIRST_READ, waiting).await;
    engine.snapshot()
}

fn is_complete(snapshot: &Snapshot, lanes: &[LaneId]) -> bool {
    lanes.iter().filter_map(|&lane| snapshot.lane(lane)).all(|it| !it.is_troubled() && it.state != LaneState::Pending)
}

/// Rows have no place to say how good they are, so the headers do.
fn answer(snapshot: &Snapshot, lanes: &[LaneId], body: impl Into<Bytes>) -> Reply {
    let mut response = reply::of_type(JSON, body.into());
    let complete = if is_complete(snapshot, lanes) { "true" } else { "false" };
    response.headers_mut().insert("klane-complete", HeaderValue::from_static(complete));
    if let Some(oldest) = lanes.iter().filter_map(|&lane| snapshot.lane(lane)?.read_at).min() {
        response.headers_mut().insert("klane-age-ms", (oldest.elapsed().as_millis() as u64).into());
    }
    Ok(response)
}

/// The latest body of each list. All who ask between two commits share it, however large the cluster.
#[derive(Default)]
pub struct Lists(Mutex<HashMap<&'static str, Arc<tokio::sync::Mutex<Option<Made>>>>>);

struct Made {
    commits: u64,
    at: Instant,
    body: Bytes,
}

type Maker = fn(&Snapshot) -> Result<Vec<u8>, Problem>;

async fn list(call: Call, name: &'static str, lanes: &[LaneId], make: Maker) -> Reply {
    let Cluster { engine, lists, .. } = &*call.cluster()?;
    snapshot_of(engine, lanes).await;
    let slot = lists.0.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_default().clone();
    let mut slot = slot.lock().await;
    // In this order, a body is never older than its count says.
    let (commits, snapshot) = (engine.commit_count(), engine.snapshot());
    let body = match slot.as_ref().filter(|made| made.commits == commits && made.at.elapsed() < LIST_LIFE) {
        Some(made) => made.body.clone(),
        None => {
            let snapshot = snapshot.clone();
            let body =
                off_thread(move || required(&snapshot, &snapshot.topology, Topology).and_then(|_| make(&snapshot)));
            slot.insert(Made { commits, at: Instant::now(), body: body.await?.into() }).body.clone()
        }
    };
    answer(&snapshot, lanes, body)
}

fn rows<'a, Row: 'a, Json: Serialize>(
    rows: impl IntoIterator<Item = &'a Row>,
    shape: impl Fn(&'a Row) -> Json,
) -> Result<Vec<u8>, Problem> {
    Ok(json_line(&Vec::from_iter(rows.into_iter().map(shape))))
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
    ClusterJson {
        name: super::name_of(engine).to_owned(),
        id: snapshot.topology.as_ref().and_then(|it| it.cluster_id.clone()),
        production: engine.settings().is_production(),
        healthy: is_complete(&snapshot, OF_FINDINGS) && !snapshot.lanes.iter().any(|lane| lane.is_troubled()),
        brokers: snapshot.topology.as_ref().map(|it| it.brokers.len()),
        topics: snapshot.topology.as_ref().map(|it| it.topics.len()),
        groups: snapshot.groups.as_ref().map(|it| it.by_name.len()),
        lanes: snapshot.lanes.iter().map(|lane| lane_json(lane)).collect(),
    }
}

async fn clusters(call: Call) -> Reply {
    reply::json(&Vec::from_iter(call.server.clusters.values().map(|cluster| cluster_json(&cluster.engine))))
}

async fn cluster(call: Call) -> Reply {
    reply::json(&cluster_json(&call.cluster()?.engine))
}

async fn lanes(call: Call) -> Reply {
    reply::json(&cluster_json(&call.cluster()?.engine).lanes)
}

#[derive(Serialize, JsonSchema)]
struct FindingsJson<'a> {
    findings: Vec<FindingJson<'a>>,
    /// If false, no findings does not mean that all is well.
    complete: bool,
    /// The groups whose commits stand still, with too little known to judge them.
    undecided: &'a [Arc<str>],
    /// What could not be checked.
    unseen: &'a [String],
}

async fn findings(call: Call) -> Reply {
    let make: Maker = |snapshot| {
        let found = insight::findings(snapshot, PATIENCE, usize::MAX);
        let has_evidence = snapshot.evidence.as_ref().is_some_and(|evidence| evidence.lacks.is_empty());
        Ok(json_line(&FindingsJson {
            findings: found.listed.iter().map(finding_json).collect(),
            complete: has_evidence && is_complete(snapshot, OF_FINDINGS),
            undecided: &found.undecided,
            unseen: &found.unseen,
        }))
    };
    list(call, "findings", OF_FINDINGS, make).await
}

async fn topic_list(call: Call) -> Reply {
    list(call, "topics", OF_TOPICS, |snapshot| rows(&insight::topic_rows(snapshot), topics::row_json)).await
}

/// Asking the brokers why would let clients add to their load.
fn no_topic(name: &str, snapshot: &Snapshot) -> Problem {
    let next_step = "A new topic shows at the next read of the topology, and only if klane's user may describe it.";
    let missing = Problem::new("not_found", format!("the topic `{name:.249}` was not found"), next_step);
    required(snapshot, &snapshot.topology, Topology).err().unwrap_or(missing)
}

async fn topic(call: Call) -> Reply {
    let (snapshot, name) = (snapshot_of(&call.cluster()?.engine, OF_TOPICS).await, call.part("topic"));
    let detail = insight::topic_detail(&snapshot, name).ok_or_else(|| no_topic(name, &snapshot))?;
    answer(&snapshot, OF_TOPICS, json_line(&topics::detail_json(&detail)))
}

fn group_rows(snapshot: &Snapshot, topic: Option<&str>) -> Result<Vec<u8>, Problem> {
    required(snapshot, &snapshot.groups, Topology)?;
    rows(&insight::group_rows(snapshot, topic), groups::row_json)
}

async fn group_list(call: Call) -> Reply {
    let Some(topic) = call.text(&ON_TOPIC).map(str::to_owned) else {
        return list(call, "groups", OF_GROUPS, |snapshot| group_rows(snapshot, None)).await;
    };
    let snapshot = snapshot_of(&call.cluster()?.engine, OF_GROUPS).await;
    if snapshot.topology.as_ref().is_none_or(|topology| !topology.topics.contains_key(topic.as_str())) {
        return Err(no_topic(&topic, &snapshot));
    }
    off_thread(move || answer(&snapshot, OF_GROUPS, group_rows(&snapshot, Some(&topic))?)).await
}

async fn look_at_group(call: &Call) -> Result<(Snapshot, GroupDetail), Problem> {
    let (cluster, name) = (call.cluster()?, call.part("group"));
    let snapshot = snapshot_of(&cluster.engine, OF_GROUPS).await;
    required(&snapshot, &snapshot.groups, Topology)?;
    let detail = insight::group_detail(&snapshot, name).ok_or_else(|| groups::not_found(name, &snapshot))?;
    cluster.engine.look_at_groups([detail.row.group.name.clone()]);
    Ok((snapshot, detail))
}

async fn group(call: Call) -> Reply {
    let (snapshot, detail) = look_at_group(&call).await?;
    answer(&snapshot, OF_GROUPS, json_line(&groups::detail_json(&detail)))
}

async fn group_lag(call: Call) -> Reply {
    let (snapshot, detail) = look_at_group(&call).await?;
    let diagnoses = insight::diagnoses(&snapshot, &detail.row.group, PATIENCE);
    answer(&snapshot, OF_GROUPS, json_line(&lag::group_json(&detail, &diagnoses)))
}

async fn broker_list(call: Call) -> Reply {
    list(call, "brokers", OF_BROKERS, |snapshot| rows(&insight::broker_rows(snapshot), brokers::row_json)).await
}

async fn broker(call: Call) -> Reply {
    let (id, snapshot) = (call.numbered_part("broker")?, snapshot_of(&call.cluster()?.engine, OF_BROKERS).await);
    required(&snapshot, &snapshot.topology, Topology)?;
    let detail = insight::broker_detail(&snapshot, id).ok_or_else(|| brokers::not_found(id, &snapshot))?;
    answer(&snapshot, OF_BROKERS, json_line(&brokers::detail_json(&detail)))
}

async fn unhealthy(call: Call) -> Reply {
    list(call, "unhealthy", &[Topology], |it| rows(&insight::unhealthy_rows(it), brokers::unhealthy_json)).await
}

fn subjects_in(snapshot: &Snapshot) -> Result<Arc<crate::projection::subjects::Subjects>, Problem> {
    match snapshot.lane(Subjects) {
        Some(lane) if lane.state == LaneState::Off => Err(subjects::no_registry()),
        _ => required(snapshot, &snapshot.subjects, Subjects),
    }
}

async fn subject_list(call: Call) -> Reply {
    list(call, "subjects", &[Subjects], |it| rows(&subjects_in(it)?.subjects, subjects::subject_json)).await
}

async fn subject(call: Call) -> Reply {
    let (cluster, name) = (call.cluster()?, call.part("subject"));
    let version = call.text(&VERSION).map(str::parse).transpose().map_err(|_| bad("`version` is no number".into()))?;
    let snapshot = snapshot_of(&cluster.engine, &[Subjects]).await;
    let (table, _seat) = (subjects_in(&snapshot)?, call.server.searches.take()?);
    let subject = subjects::find(&table, name)?;
    let schema = cluster.engine.schema_text(name.to_owned(), version).await?;
    answer(&snapshot, &[Subjects], json_line(&subjects::schema_json(subject, schema)))
}

async fn acls(call: Call) -> Reply {
    list(call, "acls", &[Acls], |it| rows(&*required(it, &it.acls, Acls)?, access::acl_json)).await
}

async fn quotas(call: Call) -> Reply {
    list(call, "quotas", &[Quotas], |it| rows(&*required(it, &it.quotas, Quotas)?, access::quota_json)).await
}

async fn users(call: Call) -> Reply {
    list(call, "users", &[Users], |it| rows(&*required(it, &it.users, Users)?, access::user_json)).await
}
