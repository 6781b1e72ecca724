//! `topics`, `topic`, `brokers` and `lanes`.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::console::{Console, Format};
use super::table::{self, Table, figure};
use super::{Context, Outcome, Status};
use crate::engine::Need;
use crate::insight::{self, PartitionRow, TopicRow};
use crate::projection::{Broker, LaneHealth, Snapshot};
use crate::text;

/// Warns of each lane that failed in part or whole. What was printed is then incomplete.
pub fn report_lanes(console: &mut Console, snapshot: &Snapshot) -> Status {
    let mut problems: Vec<_> = snapshot.lanes.iter().filter_map(|lane| lane.error.as_ref()).collect();
    problems.dedup();
    problems.iter().for_each(|problem| console.caution(problem));
    if problems.is_empty() { Status::Done } else { Status::Incomplete }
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
}

fn topic_json<Partitions>(row: &TopicRow, partitions: Partitions) -> TopicJson<Partitions> {
    TopicJson {
        name: row.name.clone(),
        partitions,
        records: row.records.value,
        rate: row.rate,
        size: None,
        partial: row.records.partial,
        internal: row.internal,
    }
}

const TOPIC_HEADINGS: [&str; 5] = ["NAME", ">PARTITIONS", ">RECORDS", ">REC/S", "NOTE"];

fn topic_cells(row: &TopicRow) -> Vec<String> {
    let counted = |count: usize, what: &str| (count > 0).then(|| format!("{count} {what}"));
    let notes = [
        counted(row.offline, "offline"),
        counted(row.under_replicated, "under-replicated"),
        row.records.partial.then(|| "some partitions not counted".to_owned()),
        row.internal.then(|| "internal".to_owned()),
    ];
    // Offsets overstate the records, and missing partitions understate them; with both, there is no bound.
    let bound = if row.records.partial { "~" } else { "≤" };
    vec![
        row.name.to_string(),
        row.partitions.to_string(),
        figure(
            row.records
                .value
                .map(|records| format!("{}{records}", if records == 0 && !row.records.partial { "" } else { bound })),
        ),
        figure(row.rate.map(|rate| format!("{rate:.1}"))),
        notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
    ]
}

pub async fn topics(context: Context<'_>, rate_over: Option<Duration>) -> Outcome {
    let snapshot = context.engine.read_once(Need::Topics { only: None, rate_over }).await?;
    let rows = insight::topic_rows(&snapshot);
    context.console.list(&rows, |row| topic_json(row, row.partitions), &TOPIC_HEADINGS, topic_cells)?;
    if rows.is_empty() && context.console.format == Format::Table {
        context.console.tell(&(), "no topics are visible to you");
    }
    Ok(report_lanes(context.console, &snapshot))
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
}

fn partition_json(PartitionRow { partition, marks, .. }: &PartitionRow) -> PartitionJson<'_> {
    PartitionJson {
        partition: partition.id,
        leader: partition.leader,
        replicas: &partition.replicas,
        in_sync: &partition.in_sync,
        start: marks.start,
        end: marks.end,
        records: marks.records(),
        rate: marks.rate,
    }
}

fn partition_cells(PartitionRow { partition, marks, .. }: &PartitionRow) -> Vec<String> {
    vec![
        partition.id.to_string(),
        partition.leader.map_or("none".to_owned(), |leader| leader.to_string()),
        table::list(&partition.replicas),
        table::list(&partition.in_sync),
        figure(marks.start),
        figure(marks.end),
        figure(marks.records().map(|records| format!("{}{records}", if records == 0 { "" } else { "≤" }))),
        figure(marks.rate.map(|rate| format!("{rate:.1}"))),
    ]
}

pub async fn topic(context: Context<'_>, name: &str, rate_over: Option<Duration>) -> Outcome {
    let snapshot = context.engine.read_once(Need::Topics { only: Some(name.into()), rate_over }).await?;
    let Some(detail) = insight::topic_detail(&snapshot, name) else {
        return Err(context.engine.why_no_topic(name).await.into());
    };
    let console = context.console;
    if console.format == Format::Json {
        console.json(&topic_json(&detail.row, detail.partitions.iter().map(partition_json).collect::<Vec<_>>()))?;
    } else {
        let headings = [">PARTITION", ">LEADER", "REPLICAS", "IN SYNC", ">START", ">END", ">RECORDS", ">REC/S"];
        console.table(&Table::new(&TOPIC_HEADINGS, [topic_cells(&detail.row)].into_iter()))?;
        console.line("")?;
        console.table(&Table::new(&headings, detail.partitions.iter().map(partition_cells)))?;
    }
    Ok(report_lanes(console, &snapshot))
}

#[derive(Clone, Serialize)]
struct BrokerRow {
    id: i32,
    host: Option<String>,
    port: Option<u16>,
    rack: Option<String>,
    up: bool,
    /// Of the topics visible to the user.
    leaders: usize,
    replicas: usize,
}

pub async fn brokers(context: Context<'_>) -> Outcome {
    let snapshot = context.engine.read_once(Need::Topology).await?;
    let topology = snapshot.topology.clone().unwrap_or_default();
    let partitions = || topology.topics.values().flat_map(|topic| &topic.partitions);
    let row = |id: i32, broker: Option<&Broker>| BrokerRow {
        id,
        host: broker.map(|broker| broker.address.host.clone()),
        port: broker.map(|broker| broker.address.port),
        rack: broker.and_then(|broker| broker.rack.clone()),
        up: broker.is_some(),
        leaders: partitions().filter(|partition| partition.leader == Some(id)).count(),
        replicas: partitions().filter(|partition| partition.replicas.contains(&id)).count(),
    };
    let up = topology.brokers.iter().map(|broker| row(broker.id, Some(broker)));
    let mut rows: Vec<BrokerRow> = up.chain(topology.absent_brokers().into_iter().map(|id| row(id, None))).collect();
    rows.sort_by_key(|row| row.id);
    let cells = |row: &BrokerRow| {
        let state = if row.up { "up" } else { "DOWN" }.to_owned();
        let (leaders, replicas) = (row.leaders.to_string(), row.replicas.to_string());
        vec![
            row.id.to_string(),
            state,
            figure(row.host.as_ref()),
            figure(row.port),
            figure(row.rack.as_ref()),
            leaders,
            replicas,
        ]
    };
    context.console.list(
        &rows,
        BrokerRow::clone,
        &[">ID", "STATE", "HOST", ">PORT", "RACK", ">LEADERS", ">REPLICAS"],
        cells,
    )?;
    Ok(report_lanes(context.console, &snapshot))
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
    Ok(if lanes.iter().any(|lane| lane.error.is_some()) { Status::Incomplete } else { Status::Done })
}
