//! Brokers joined with the partitions that they hold, their disks and their configs.

use std::collections::BTreeMap;

use super::Total;
use crate::config::Address;
use crate::projection::{ConfigsResult, LogDir, Snapshot, Volume};

/// One broker in a list. The counts are of the topics visible to the user.
#[derive(Clone, Debug, Default)]
pub struct BrokerRow {
    pub id: i32,
    /// `None` for a broker that is down, which is known only from the replicas assigned to it.
    pub address: Option<Address>,
    pub rack: Option<String>,
    pub leaders: usize,
    pub replicas: usize,
    /// Its replicas that are not in sync, less those that are being added.
    pub out_of_sync: usize,
    /// Bytes in its logs.
    pub size: Total,
    /// The fullest of its volumes, which is the one that will stop it.
    pub volume: Option<Volume>,
    pub offline_dirs: usize,
}

impl BrokerRow {
    pub fn is_up(&self) -> bool {
        self.address.is_some()
    }
}

/// One broker, with its disks and configs.
#[derive(Clone, Debug)]
pub struct BrokerDetail {
    pub row: BrokerRow,
    /// `None` if they were not read.
    pub log_dirs: Option<Vec<LogDir>>,
    pub configs: Option<ConfigsResult>,
}

/// By id.
pub fn broker_rows(snapshot: &Snapshot) -> Vec<BrokerRow> {
    let Some(topology) = &snapshot.topology else { return Vec::new() };
    let mut rows: BTreeMap<i32, BrokerRow> = BTreeMap::new();
    for (topic, partition) in
        topology.topics.values().flat_map(|topic| topic.partitions.iter().map(move |partition| (topic, partition)))
    {
        for &id in &partition.replicas {
            let row = rows.entry(id).or_insert_with(|| BrokerRow { id, ..BrokerRow::default() });
            row.replicas += 1;
            row.leaders += usize::from(partition.leader == Some(id));
            let is_behind = !partition.in_sync.contains(&id) && !topology.adding(&topic.name, partition).contains(&id);
            row.out_of_sync += usize::from(partition.leader.is_none() || is_behind);
        }
    }
    for broker in &topology.brokers {
        let row = rows.entry(broker.id).or_default();
        (row.id, row.address, row.rack) = (broker.id, Some(broker.address.clone()), broker.rack.clone());
        let dirs = log_dirs(snapshot, broker.id).map_or(&[][..], Vec::as_slice);
        row.size = dirs.iter().map(|dir| dir.error.is_none().then_some(dir.bytes)).collect();
        row.volume = dirs.iter().filter_map(|dir| dir.volume).max_by(|a, b| a.used_share().total_cmp(&b.used_share()));
        row.offline_dirs = dirs.iter().filter(|dir| dir.error.is_some()).count();
    }
    rows.into_values().collect()
}

pub fn broker_detail(snapshot: &Snapshot, id: i32) -> Option<BrokerDetail> {
    Some(BrokerDetail {
        row: broker_rows(snapshot).into_iter().find(|row| row.id == id)?,
        log_dirs: log_dirs(snapshot, id).cloned(),
        configs: snapshot.configs.as_ref().and_then(|configs| configs.brokers.get(&id).cloned()),
    })
}

fn log_dirs(snapshot: &Snapshot, id: i32) -> Option<&Vec<LogDir>> {
    snapshot.log_dirs.as_ref()?.brokers.get(&id)
}
