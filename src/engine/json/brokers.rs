//! Brokers, their disks, and the partitions that have lost replicas.

use schemars::JsonSchema;
use serde::Serialize;

use super::configs::{self, ConfigJson};
use crate::diagnosis::{BrokerDetail, BrokerRow, UnhealthyRow};
use crate::projection::{LogDir, Volume};

/// A row of the list of brokers.
#[derive(Serialize, JsonSchema)]
pub struct BrokerJson {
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

#[derive(Serialize, JsonSchema)]
struct VolumeJson {
    volume_total: Option<u64>,
    volume_free: Option<u64>,
}

fn volume_json(volume: Option<Volume>) -> VolumeJson {
    VolumeJson { volume_total: volume.map(|volume| volume.total), volume_free: volume.map(|volume| volume.free) }
}

pub fn row_json(row: &BrokerRow) -> BrokerJson {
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

/// A broker with its log directories and configs.
#[derive(Serialize, JsonSchema)]
pub struct DetailJson<'a> {
    #[serde(flatten)]
    broker: BrokerJson,
    log_dirs: Option<Vec<LogDirJson<'a>>>,
    configs: Option<Vec<ConfigJson<'a>>>,
}

pub fn detail_json(detail: &BrokerDetail) -> DetailJson<'_> {
    DetailJson {
        broker: row_json(&detail.row),
        log_dirs: detail.log_dirs.as_ref().map(|dirs| dirs.iter().map(log_dir_json).collect()),
        configs: configs::json(&detail.configs),
    }
}

/// One log directory of a broker.
#[derive(Serialize, JsonSchema)]
pub struct LogDirJson<'a> {
    pub path: &'a str,
    pub size: Option<u64>,
    pub replicas: Option<usize>,
    #[serde(flatten)]
    volume: VolumeJson,
    pub error: Option<String>,
}

pub fn log_dir_json(dir: &LogDir) -> LogDirJson<'_> {
    LogDirJson {
        path: &dir.path,
        size: dir.error.is_none().then_some(dir.bytes),
        replicas: dir.error.is_none().then_some(dir.replicas),
        volume: volume_json(dir.volume),
        error: dir.error.as_ref().map(ToString::to_string),
    }
}

/// A partition that is offline or has lost replicas.
#[derive(Serialize, JsonSchema)]
pub struct UnhealthyJson {
    topic: std::sync::Arc<str>,
    partition: i32,
    state: &'static str,
    leader: Option<i32>,
    replicas: Vec<i32>,
    in_sync: Vec<i32>,
    min_in_sync: Option<usize>,
}

pub fn unhealthy_json(row: &UnhealthyRow) -> UnhealthyJson {
    UnhealthyJson {
        topic: row.topic.clone(),
        partition: row.partition.id,
        state: row.replication.name(),
        leader: row.partition.leader,
        replicas: row.partition.replicas.clone(),
        in_sync: row.partition.in_sync.clone(),
        min_in_sync: row.min_in_sync,
    }
}
