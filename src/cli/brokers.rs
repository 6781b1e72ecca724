//! `brokers`, `broker` and `unhealthy`.

use serde::Serialize;

use super::cluster::report_lanes;
use super::configs::{self, ConfigJson};
use super::console::Format;
use super::table::{self, Table, figure};
use super::{Context, Outcome, Status};
use crate::engine::Need;
use crate::insight::{self, BrokerRow, UnhealthyRow};
use crate::kafka::Fault;
use crate::model::Problem;
use crate::projection::{LogDir, Volume};
use crate::text;

#[derive(Serialize)]
struct BrokerJson {
    id: i32,
    host: Option<String>,
    port: Option<u16>,
    rack: Option<String>,
    up: bool,
    leaders: usize,
    replicas: usize,
    out_of_sync: usize,
    size: Option<u64>,
    size_partial: bool,
    #[serde(flatten)]
    volume: VolumeJson,
}

#[derive(Serialize)]
struct VolumeJson {
    volume_total: Option<u64>,
    volume_free: Option<u64>,
}

fn volume_json(volume: Option<Volume>) -> VolumeJson {
    VolumeJson { volume_total: volume.map(|volume| volume.total), volume_free: volume.map(|volume| volume.free) }
}

fn volume_cell(volume: Option<Volume>) -> String {
    figure(volume.map(|volume| format!("{:.0}% of {}", volume.used_share() * 100.0, text::size(volume.total))))
}

fn broker_json(row: &BrokerRow) -> BrokerJson {
    BrokerJson {
        id: row.id,
        host: row.address.as_ref().map(|address| address.host.clone()),
        port: row.address.as_ref().map(|address| address.port),
        rack: row.rack.clone(),
        up: row.is_up(),
        leaders: row.leaders,
        replicas: row.replicas,
        out_of_sync: row.out_of_sync,
        size: row.size.value,
        size_partial: row.size.partial,
        volume: volume_json(row.volume),
    }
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

pub async fn brokers(context: Context<'_>) -> Outcome {
    let snapshot = context.engine.read_once(Need::Brokers { only: None }).await?;
    context.console.list(&insight::broker_rows(&snapshot), broker_json, &BROKER_HEADINGS, broker_cells)?;
    Ok(report_lanes(context.console, &snapshot))
}

#[derive(Serialize)]
struct DetailJson<'a> {
    #[serde(flatten)]
    broker: BrokerJson,
    log_dirs: Option<Vec<LogDirJson<'a>>>,
    configs: Option<Vec<ConfigJson<'a>>>,
}

#[derive(Serialize)]
struct LogDirJson<'a> {
    path: &'a str,
    size: Option<u64>,
    replicas: Option<usize>,
    #[serde(flatten)]
    volume: VolumeJson,
    error: Option<String>,
}

fn log_dir_json(dir: &LogDir) -> LogDirJson<'_> {
    LogDirJson {
        path: &dir.path,
        size: dir.error.is_none().then_some(dir.bytes),
        replicas: dir.error.is_none().then_some(dir.replicas),
        volume: volume_json(dir.volume),
        error: dir.error.as_ref().map(ToString::to_string),
    }
}

fn log_dir_cells(dir: &LogDir) -> Vec<String> {
    let LogDirJson { path, size, replicas, error, .. } = log_dir_json(dir);
    vec![path.to_owned(), figure(replicas), figure(size.map(text::size)), volume_cell(dir.volume), figure(error)]
}

pub async fn broker(context: Context<'_>, id: i32) -> Outcome {
    let snapshot = context.engine.read_once(Need::Brokers { only: Some(id) }).await?;
    let Some(detail) = insight::broker_detail(&snapshot, id) else {
        let known = table::list(insight::broker_rows(&snapshot).iter().map(|row| row.id));
        return Err(Problem::new(
            "not_found",
            format!("the broker {id} was not found"),
            format!("The brokers are {known}."),
        )
        .into());
    };
    let console = context.console;
    if console.format == Format::Json {
        console.json(&DetailJson {
            broker: broker_json(&detail.row),
            log_dirs: detail.log_dirs.as_ref().map(|dirs| dirs.iter().map(log_dir_json).collect()),
            configs: configs::json(&detail.configs),
        })?;
    } else {
        console.table(&Table::new(&BROKER_HEADINGS, [broker_cells(&detail.row)].into_iter()))?;
        if let Some(dirs) = &detail.log_dirs {
            let headings = ["LOG DIR", ">REPLICAS", ">SIZE", ">DISK USED", "NOTE"];
            console.section(&Table::new(&headings, dirs.iter().map(log_dir_cells)))?;
        }
        configs::print(console, &detail.configs)?;
    }
    if !detail.row.is_up() {
        console.caution(&Fault::BrokerDown(id).into());
        return Ok(Status::Incomplete);
    }
    Ok(report_lanes(console, &snapshot))
}

#[derive(Serialize)]
struct UnhealthyJson {
    topic: std::sync::Arc<str>,
    partition: i32,
    state: &'static str,
    leader: Option<i32>,
    replicas: Vec<i32>,
    in_sync: Vec<i32>,
    min_in_sync: Option<usize>,
}

pub async fn unhealthy(context: Context<'_>) -> Outcome {
    let snapshot = context.engine.read_once(Need::Unhealthy).await?;
    let rows = insight::unhealthy_rows(&snapshot);
    let as_json = |row: &UnhealthyRow| UnhealthyJson {
        topic: row.topic.clone(),
        partition: row.partition.id,
        state: row.replication.name(),
        leader: row.partition.leader,
        replicas: row.partition.replicas.clone(),
        in_sync: row.partition.in_sync.clone(),
        min_in_sync: row.min_in_sync,
    };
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
    context.console.list(&rows, as_json, &headings, as_cells)?;
    context.console.if_none(&rows, "every partition visible to you has a leader and all its replicas");
    Ok(report_lanes(context.console, &snapshot))
}
