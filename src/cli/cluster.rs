//! `topics`, `topic` and `lanes`.

use std::sync::Arc;
use std::time::Duration;

use super::configs;
use super::console::OutputFormat;
use super::context::Context;
use super::outcome::{Outcome, Status};
use super::table::{self, Table, counted, figure};
use crate::diagnosis::{Answer, MoveRow, PartitionRow, Replication, TopicRow};
use crate::engine::LaneNeeds;
use crate::engine::json::lanes::lane_json;
use crate::engine::json::topics;
use crate::model::text;
use crate::projection::LaneHealth;

const TOPIC_HEADINGS: [&str; 7] = ["NAME", ">PARTITIONS", ">REPLICAS", ">RECORDS", ">SIZE", ">REC/S", "NOTE"];

fn topic_cells(row: &TopicRow) -> Vec<String> {
    let notes = [
        counted(row.offline, "offline"),
        counted(row.under_minimum, "under-minimum"),
        counted(row.under_replicated, "under-replicated"),
        counted(row.moving, "moving"),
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

pub async fn topics(mut context: Context<'_>, rate_over: Option<Duration>) -> Outcome {
    let Answer { value: rows, coverage } = context.received(context.engine.topics(rate_over).await)?;
    context.console.list(&rows, topics::row_json, &TOPIC_HEADINGS, topic_cells)?;
    context.console.if_none(&rows, "no topics are visible to you");
    Ok(context.conclude(&coverage))
}

fn partition_cells(PartitionRow { partition, marks, size, replication, moving }: &PartitionRow) -> Vec<String> {
    let state = (*replication > Replication::Moving).then(|| replication.name().to_owned());
    let target = moving.as_ref().map(|row| format!("moving to {}", table::list(row.reassignment.target())));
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
        table::notes([state, target, moving.as_ref().and_then(MoveRow::progress)]),
    ]
}

pub async fn topic(mut context: Context<'_>, name: &str, rate_over: Option<Duration>) -> Outcome {
    let Answer { value: detail, coverage } = context.received(context.engine.topic(name, rate_over).await)?;
    let console = &mut *context.console;
    if console.format == OutputFormat::Json {
        console.json(&topics::detail_json(&detail))?;
    } else {
        let headings =
            [">PARTITION", ">LEADER", "REPLICAS", "IN SYNC", ">START", ">END", ">RECORDS", ">SIZE", ">REC/S", "NOTE"];
        console.table(&Table::new(&TOPIC_HEADINGS, [topic_cells(&detail.row)].into_iter()))?;
        console.section(&Table::new(&headings, detail.partitions.iter().map(partition_cells)))?;
        super::connectors::print_for_topic(console, detail.connectors.as_deref())?;
        configs::print(console, &detail.configs)?;
    }
    Ok(context.conclude(&coverage))
}

pub async fn lanes(mut context: Context<'_>) -> Outcome {
    let outcome = context.received(context.engine.read_once(LaneNeeds::Everything).await);
    let lanes = context.engine.snapshot().lanes;
    let age = |lane: &LaneHealth| lane.read_at.map(|at| at.elapsed());
    let as_cells = |lane: &Arc<LaneHealth>| {
        let age = figure(age(lane).map(text::span));
        let took = figure(lane.duration.map(text::span));
        vec![lane.id.name().to_owned(), lane.state.name().to_owned(), age, took, figure(lane.error.as_ref())]
    };
    context.console.list(&lanes, |lane| lane_json(lane), &["NAME", "STATE", ">AGE", ">TOOK", "ERROR"], as_cells)?;
    outcome?;
    Ok(if lanes.iter().any(|lane| lane.is_troubled()) { Status::Incomplete } else { Status::Done })
}
