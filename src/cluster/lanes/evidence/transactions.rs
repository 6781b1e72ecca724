//! Partitions whose last stable offset is short of their end.

use super::{is_news, locate, topics_with_watermarks};
use crate::cluster::lanes::optional::LaneResource;
use crate::kafka::{Client, OffsetSpec, PartitionRef};
use crate::model::Problem;
use crate::projection::evidence::{Evidence, OpenTransaction};
use crate::projection::{Snapshot, Topology};

const PRODUCERS: LaneResource = LaneResource { what: "producers", right: "Read on the topic" };
const MAX_DESCRIBED: usize = 200;

pub async fn find(
    client: &Client,
    snapshot: &Snapshot,
    topology: &Topology,
    before: &Evidence,
    now_ms: i64,
) -> (Vec<OpenTransaction>, Option<Problem>) {
    // These ends were read earlier, so a stable end below one cannot come of records that arrived in between.
    let mut partitions = Vec::new();
    let mut ends = Vec::new();
    for (topic, marks) in topics_with_watermarks(snapshot) {
        for (partition, marks) in topic.each_partition().zip(&marks.partitions) {
            if let Some(end) = marks.end.filter(|_| marks.records() != Some(0)) {
                partitions.push(partition);
                ends.push(end);
            }
        }
    }
    let stable = client.sweep_offsets(&partitions, OffsetSpec::StableEnd).await;
    let mut open = Vec::new();
    for (place, ((topic, partition), end)) in partitions.into_iter().zip(ends).enumerate() {
        let Some(offset) = stable.get(place).ok().filter(|&offset| offset < end) else { continue };
        let (topic, partition) = (topic.name.clone(), partition.id);
        let (first_seen_ms, was_seen_to_begin) = match before.transaction(&topic, partition) {
            Some(same) if same.offset == offset => (same.first_seen_ms, same.was_seen_to_begin),
            // It may have been open behind that one.
            Some(other) => (now_ms, other.was_seen_to_begin || offset >= other.end),
            None => (now_ms, before.read_at_ms > 0 && before.errors.is_empty()),
        };
        open.push(OpenTransaction { topic, partition, offset, end, first_seen_ms, was_seen_to_begin, holder: None });
    }
    describe(client, topology, &mut open, now_ms).await;
    let problem = stable.errors().find(is_news).cloned().map(Problem::from);
    (open, problem)
}

/// A busy transactional topic always has one open, so only those that have lasted from an earlier round are asked about.
async fn describe(client: &Client, topology: &Topology, open: &mut [OpenTransaction], now_ms: i64) {
    let mut lasting: Vec<(PartitionRef, &mut OpenTransaction)> = Vec::new();
    for transaction in open.iter_mut().filter(|open| open.first_seen_ms < now_ms) {
        lasting.extend(locate(topology, &transaction.topic, transaction.partition).map(|at| (at, transaction)));
    }
    lasting.sort_by_key(|(_, transaction)| transaction.first_seen_ms);
    lasting.truncate(MAX_DESCRIBED);
    let partitions: Vec<PartitionRef> = lasting.iter().map(|(partition, _)| partition.clone()).collect();
    let brokers: Vec<i32> = topology.brokers.iter().map(|broker| broker.id).collect();
    let holders = client.transaction_holders(&partitions, &brokers).await;
    // One that ended while its coordinator was being asked would look disowned.
    let stable = client.log_offsets(&partitions, OffsetSpec::StableEnd).await;
    for (((_, transaction), holder), stable) in lasting.into_iter().zip(holders).zip(stable) {
        if stable == Ok(transaction.offset) {
            transaction.holder = holder.map_err(|error| PRODUCERS.explain(error)).transpose();
        }
    }
}
