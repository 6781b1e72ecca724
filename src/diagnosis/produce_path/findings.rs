//! What stands out at a stage. Each rule needs a measurement, and stays silent without one.

use super::figures::{Skew, Unit};
use super::inspector::{PartitionLoad, PathFacts};
use super::report::Stage;
use super::stages::StageId;

const HOT_RATIO: f64 = 2.0;
/// With fewer records for each partition, chance and sticky partitioning explain a skew.
const MIN_FOR_SKEW: f64 = 100.0;
/// Records a second for each partition, from which a producer that lingers would fill batches of several.
const BUSY_RATE: f64 = 500.0;
const NEARLY_FULL: f64 = 0.9;
const MIN_USEFUL_RATIO: f64 = 1.05;
const MIN_IDLE: f64 = 0.3;

pub fn at(stage: &Stage, facts: &PathFacts) -> Vec<String> {
    let limit = |name: &str| facts.configs.as_ref()?.get(name)?.parse::<f64>().ok();
    let above = |name: &str, bar: f64| stage.value(name).filter(|value| *value > bar);
    let broker = |name: &str| stage.figure(name)?.worst_broker();
    let partitions = |test: &dyn Fn(&PartitionLoad) -> bool, what: &str| {
        let count = facts.partitions.iter().filter(|load| test(load)).count();
        (count > 0).then(|| format!("{count} of {} partitions {what}", facts.partitions.len()))
    };
    let found = match stage.info.id {
        StageId::Partition => vec![
            partitions(&|load| load.partition.leader.is_none(), "cannot be written: no leader"),
            hot(facts.skew(|load| load.arrived), "takes").or_else(|| hot(facts.skew(|load| load.held), "holds")),
        ],
        StageId::Batch => {
            let is_busy = facts.partitions.iter().any(|load| facts.rate(load) >= Some(BUSY_RATE));
            let largest = limit("max.message.bytes").and_then(|most| above("batch_bytes_max", most * NEARLY_FULL));
            vec![
                (is_busy && stage.value("batch_records_p50") == Some(1.0))
                    .then(|| "most batches hold one record, though the topic is busy: raise linger.ms".into()),
                largest.map(|size| format!("a batch of {} is close to max.message.bytes", Unit::Bytes.show(size))),
            ]
        }
        StageId::Compress => {
            let is_in_vain =
                above("compressed", 0.5).and(stage.value("ratio")).is_some_and(|ratio| ratio < MIN_USEFUL_RATIO);
            vec![
                is_in_vain.then(|| "compression saves nothing: the batches are too small, or the data is dense".into()),
            ]
        }
        StageId::Request => [("throttle_p99", "producers"), ("own_throttle", "klane's own requests")]
            .map(|(name, whom)| {
                let (time, broker) = above(name, 0.0).zip(broker(name))?;
                Some(format!("broker {broker} throttles {whom} by {}", Unit::Millis.show(time)))
            })
            .into(),
        StageId::NetworkThread | StageId::IoThread => {
            let scarce = stage.value("idle").filter(|idle| *idle < MIN_IDLE).zip(broker("idle"));
            vec![scarce.map(|(idle, id)| {
                format!("broker {id}'s threads are idle only {} of the time", Unit::Share.show(idle))
            })]
        }
        StageId::RequestQueue => {
            (facts.leaders.iter().zip(stage.figure("waiting").iter().flat_map(|figure| &figure.brokers)))
                .map(|(leader, (id, waiting))| {
                    let room: f64 = leader.configs.as_ref()?.get("queued.max.requests")?.parse().ok()?;
                    let waiting = waiting.filter(|waiting| *waiting >= room * NEARLY_FULL)?;
                    Some(format!("broker {id}'s queue holds {waiting} of {room} requests"))
                })
                .collect()
        }
        StageId::Purgatory => {
            let is_short = |load: &PartitionLoad| load.is_under_replicated;
            let least = limit("min.insync.replicas").unwrap_or(0.0);
            let refuses = |load: &PartitionLoad| is_short(load) && (load.partition.in_sync.len() as f64) < least;
            vec![
                partitions(&refuses, "refuse acks=all: too few replicas are in sync")
                    .or_else(|| partitions(&is_short, "lack a replica")),
            ]
        }
        _ => Vec::new(),
    };
    found.into_iter().flatten().collect()
}

fn hot(skew: Option<Skew>, verb: &str) -> Option<String> {
    let Skew { partition, ratio, share, .. } =
        skew.filter(|skew| skew.ratio >= HOT_RATIO && skew.mean >= MIN_FOR_SKEW)?;
    let share = Unit::Share.show(share);
    let ratio = Unit::Ratio.show(ratio);
    Some(format!("partition {partition} {verb} {share} of the records, {ratio} the mean"))
}
