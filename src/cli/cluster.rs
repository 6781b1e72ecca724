//! `topics`, `topic` and `lanes`.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::configs::{self, ConfigJson};
use super::console::{Console, Format};
use super::table::{self, Table, counted, figure};
use super::{Context, Outcome, Status};
use crate::engine::Need;
use crate::insight::{self, PartitionRow, Replication, TopicRow};
use crate::projection::{LaneHealth, Snapshot};
use crate::text;

/// Warns of each lane that failed in part or whole. A column that this cluster never gives this user is only blank;
/// any other failure leaves what was printed incomplete.
pub fn report_lanes(console: &mut Console, snapshot: &Snapshot) -> Status {
    let mut problems: Vec<_> = snapshot.lanes.iter().filter_map(|lane| lane.error.as_ref()).collect();
    problems.dedup();
    problems.iter().for_each(|problem| console.caution(problem));
    status_of(&snapshot.lanes)
}

fn status_of(lanes: &[Arc<LaneHealth>]) -> Status {
    if lanes.iter().any(|lane| lane.is_troubled()) { Status::Incomplete } else { Status::Done }
}

#[derive(Serialize)]
struct TopicJson<Partitions> {
    name: Arc<str>,
    partitions: Partitions,
    records: Option<u64>,
    rate: Option<f32>,
    size: Option<u64>,
    partial: bool,
    internal: bool,
    replication_factor: usize,
    disk: Option<u64>,
    size_partial: bool,
    offline: usize,
    under_minimum: usize,
    under_replicated: usize,
}

fn topic_json<Partitions>(row: &TopicRow, partitions: Partitions) -> TopicJson<Partitions> {
    TopicJson {
        name: row.name.clone(),
        partitions,
        records: row.records.value,
        rate: row.rate,
        size: row.size.value,
        partial: row.records.partial,
        internal: row.internal,
        replication_factor: row.replicas,
        disk: row.disk.value,
        size_partial: row.size.partial || row.disk.partial,
        offline: row.offline,
        under_minimum: row.under_minimum,
        under_replicated: row.under_replicated,
    }
}

const TOPIC_HEADINGS: [&str; 7] = ["NAME", ">PARTITIONS", ">REPLICAS", ">RECORDS", ">SIZE", ">REC/S", "NOTE"];

fn topic_cells(row: &TopicRow) -> Vec<String> {
    let notes = [
        counted(row.offline, "offline"),
        counted(row.under_minimum, "under-minimum"),
        counted(row.under_replicated, "under-replicated"),
        row.records.partial.then(|| "some partitions not counted".to_owned()),
        row.internal.then(|| "internal".to_owned()),
    ];
    // Offsets overstate the records, and missing partitions understate them; with both, there is no bound.
    let bound = if row.records.partial { "~" } else { "≤" };
    vec![
        row.name.to_string(),
        row.partitions.to_string(),
        row.replicas.to_string(),
        figure(
            row.records
                .value
                .map(|records| format!("{}{records}", if records == 0 && !row.records.partial { "" } else { bound })),
        ),
        table::size(row.size),
        figure(row.rate.map(|rate| format!("{rate:.1}"))),
        table::notes(notes),
    ]
}

pub async fn topics(context: Context<'_>, rate_over: Option<Duration>) -> Outcome {
    let snapshot = context.engine.read_once(Need::Topics { only: None, rate_over }).await?;
    let rows = insight::topic_rows(&snapshot);
    context.console.list(&rows, |row| topic_json(row, row.partitions), &TOPIC_HEADINGS, topic_cells)?;
    context.console.if_none(&rows, "no topics are visible to you");
    Ok(report_lanes(context.console, &snapshot))
}

#[derive(Serialize)]
struct DetailJson<'a> {
    #[serde(flatten)]
    topic: TopicJson<Vec<PartitionJson<'a>>>,
    configs: Option<Vec<ConfigJson<'a>>>,
}

#[derive(Serialize)]
struct PartitionJson<'a> {
    partition: i32,
    leader: Option<i32>,
    replicas: &'a [i32],
    in_sync: &'a [i32],
    start: Option<i64>,
    end: Option<i64>,
    records: Option<u64>,
    rate: Option<f32>,
    size: Option<u64>,
    state: &'static str,
}

fn partition_json(PartitionRow { partition, marks, size, replication }: &PartitionRow) -> PartitionJson<'_> {
    PartitionJson {
        partition: partition.id,
        leader: partition.leader,
        replicas: &partition.replicas,
        in_sync: &partition.in_sync,
        start: marks.start,
        end: marks.end,
        records: marks.records(),
        rate: marks.rate,
        size: *size,
        state: replication.name(),
    }
}

fn partition_cells(PartitionRow { partition, marks, size, replication }: &PartitionRow) -> Vec<String> {
    vec![
        partition.id.to_string(),
        table::leader(partition),
        table::list(&partition.replicas),
        table::list(&partition.in_sync),
        figure(marks.start),
        figure(marks.end),
        figure(marks.records().map(|records| format!("{}{records}", if records == 0 { "" } else { "≤" }))),
        figure(size.map(text::size)),
        figure(marks.rate.map(|rate| format!("{rate:.1}"))),
        figure((*replication != Replication::Healthy).then(|| replication.name())),
    ]
}

pub async fn topic(context: Context<'_>, name: &str, rate_over: Option<Duration>) -> Outcome {
    let snapshot = context.engine.read_once(Need::Topics { only: Some(name.into()), rate_over }).await?;
    let Some(detail) = insight::topic_detail(&snapshot, name) else {
        return Err(context.engine.why_no_topic(name).await.into());
    };
    let console = context.console;
    if console.format == Format::Json {
        let topic = topic_json(&detail.row, detail.partitions.iter().map(partition_json).collect());
        console.json(&DetailJson { topic, configs: configs::json(&detail.configs) })?;
    } else {
        let headings =
            [">PARTITION", ">LEADER", "REPLICAS", "IN SYNC", ">START", ">END", ">RECORDS", ">SIZE", ">REC/S", "NOTE"];
        console.table(&Table::new(&TOPIC_HEADINGS, [topic_cells(&detail.row)].into_iter()))?;
        console.section(&Table::new(&headings, detail.partitions.iter().map(partition_cells)))?;
        configs::print(console, &detail.configs)?;
    }
    Ok(report_lanes(console, &snapshot))
}

#[derive(Serialize)]
struct LaneJson {
    name: &'static str,
    state: &'static str,
    error: Option<String>,
    age_ms: Option<u128>,
    duration_ms: Option<u128>,
}

pub async fn lanes(context: Context<'_>) -> Outcome {
    let outcome = context.engine.read_once(Need::Everything).await;
    let lanes = context.engine.snapshot().lanes;
    let age = |lane: &LaneHealth| lane.read_at.map(|at| at.elapsed());
    let as_json = |lane: &Arc<LaneHealth>| LaneJson {
        name: lane.id.name(),
        state: lane.state.name(),
        error: lane.error.as_ref().map(ToString::to_string),
        age_ms: age(lane).map(|age| age.as_millis()),
        duration_ms: lane.duration.map(|duration| duration.as_millis()),
    };
    let as_cells = |lane: &Arc<LaneHealth>| {
        let (age, took) = (figure(age(lane).map(text::span)), figure(lane.duration.map(text::span)));
        vec![lane.id.name().to_owned(), lane.state.name().to_owned(), age, took, figure(lane.error.as_ref())]
    };
    context.console.list(&lanes, as_json, &["NAME", "STATE", ">AGE", ">TOOK", "ERROR"], as_cells)?;
    outcome?;
    Ok(status_of(&lanes))
}
