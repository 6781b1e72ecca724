//! `brokers`, `broker` and `unhealthy`.

use super::configs;
use super::console::OutputFormat;
use super::context::Context;
use super::outcome::Outcome;
use super::table::{self, Table, figure};
use crate::diagnosis::{Answer, BrokerRow, UnhealthyRow};
use crate::engine::json::brokers::{self, LogDirJson, log_dir_json};
use crate::model::text;
use crate::projection::{LogDir, Volume};

fn volume_cell(volume: Option<Volume>) -> String {
    figure(volume.map(|volume| format!("{:.0}% of {}", volume.used_share() * 100.0, text::size(volume.total))))
}

const BROKER_HEADINGS: [&str; 9] =
    [">ID", "STATE", "ADDRESS", "RACK", ">LEADERS", ">REPLICAS", ">SIZE", ">DISK USED", "NOTE"];

fn broker_cells(row: &BrokerRow) -> Vec<String> {
    vec![
        row.id.to_string(),
        if row.is_up() { "up" } else { "DOWN" }.to_owned(),
        figure(row.address.as_ref()),
        figure(row.rack.as_ref()),
        row.leaders.to_string(),
        row.replicas.to_string(),
        table::size(row.size),
        volume_cell(row.volume),
        table::notes([
            table::counted(row.out_of_sync, "out of sync"),
            table::counted(row.offline_dirs, "offline log dirs"),
        ]),
    ]
}

pub async fn brokers(mut context: Context<'_>) -> Outcome {
    let Answer { value: rows, coverage } = context.received(context.engine.brokers().await)?;
    context.console.list(&rows, brokers::row_json, &BROKER_HEADINGS, broker_cells)?;
    Ok(context.conclude(&coverage))
}

fn log_dir_cells(dir: &LogDir) -> Vec<String> {
    let LogDirJson { path, size, replicas, error, .. } = log_dir_json(dir);
    vec![path.to_owned(), figure(replicas), figure(size.map(text::size)), volume_cell(dir.volume), figure(error)]
}

pub async fn broker(mut context: Context<'_>, id: i32) -> Outcome {
    let Answer { value: detail, coverage } = context.received(context.engine.broker(id).await)?;
    let console = &mut *context.console;
    if console.format == OutputFormat::Json {
        console.json(&brokers::detail_json(&detail))?;
    } else {
        console.table(&Table::new(&BROKER_HEADINGS, [broker_cells(&detail.row)].into_iter()))?;
        if let Some(dirs) = &detail.log_dirs {
            let headings = ["LOG DIR", ">REPLICAS", ">SIZE", ">DISK USED", "NOTE"];
            console.section(&Table::new(&headings, dirs.iter().map(log_dir_cells)))?;
        }
        configs::print(console, &detail.configs)?;
    }
    Ok(context.conclude(&coverage))
}

pub async fn unhealthy(mut context: Context<'_>) -> Outcome {
    let Answer { value: rows, coverage } = context.received(context.engine.unhealthy().await)?;
    let as_cells = |UnhealthyRow { topic, partition, replication, min_in_sync }: &UnhealthyRow| {
        vec![
            topic.to_string(),
            partition.id.to_string(),
            replication.name().to_owned(),
            table::leader(partition),
            table::list(&partition.replicas),
            table::list(&partition.in_sync),
            figure(*min_in_sync),
        ]
    };
    let headings = ["TOPIC", ">PARTITION", "STATE", ">LEADER", "REPLICAS", "IN SYNC", ">MINIMUM"];
    context.console.list(&rows, brokers::unhealthy_json, &headings, as_cells)?;
    context.console.if_none(&rows, "every partition visible to you has a leader and all its replicas");
    Ok(context.conclude(&coverage))
}
