//! Each broker's replication throttle, and whether anything still needs it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::topics::topic_configs;
use crate::projection::{ConfigSet, ConfigSource, Snapshot, ThrottleSide, ThrottledReplica, ThrottledReplicas};

/// What a broker's throttle is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum ThrottleUse {
    /// The broker takes part in a move.
    InUse,
    /// It is meant to stay: it is set for all brokers, or a topic on the broker throttles its replicas with `*`.
    Permanent,
    LeftBehind,
}

impl ThrottleUse {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A broker that has a rate. Without one, a topic's list of throttled replicas has no effect.
#[derive(Clone, Debug)]
pub struct ThrottleRow {
    pub broker: i32,
    /// In bytes per second.
    pub leader_rate: Option<u64>,
    pub follower_rate: Option<u64>,
    /// Those that name a replica on it as throttled.
    pub topics: Vec<Arc<str>>,
    pub purpose: ThrottleUse,
}

fn broker_configs(snapshot: &Snapshot, broker: i32) -> Option<&ConfigSet> {
    snapshot.configs.as_ref()?.brokers.get(&broker)?.as_ref().ok()
}

/// The rate that holds this replica back on one side, if any does.
pub(super) fn rate_for(snapshot: &Snapshot, topic: &str, side: ThrottleSide, replica: ThrottledReplica) -> Option<u64> {
    let (rate, _) = broker_configs(snapshot, replica.broker)?.throttle_rate(side)?;
    let configs = topic_configs(snapshot, snapshot.topology.as_ref()?.topics.get(topic)?)?.as_ref().ok()?;
    configs.throttled_replicas(side).covers(replica).then_some(rate)
}

pub(super) fn has_a_throttle(snapshot: &Snapshot) -> bool {
    let mut brokers = snapshot.configs.iter().flat_map(|table| table.brokers.values().flatten());
    brokers.any(ConfigSet::has_throttle_rate)
}

/// By broker. There are none while the moves could not be listed, since nothing can then be told of their use.
pub fn throttle_rows(snapshot: &Snapshot) -> Vec<ThrottleRow> {
    let Some(topology) = snapshot.topology.as_ref().filter(|_| has_a_throttle(snapshot)) else { return Vec::new() };
    let Some(moves) = &topology.reassignments else { return Vec::new() };
    let mut listing: BTreeMap<i32, BTreeSet<Arc<str>>> = BTreeMap::new();
    let mut with_wildcard = BTreeSet::new();
    for topic in topology.topics.values() {
        let Some(Ok(configs)) = topic_configs(snapshot, topic) else { continue };
        for replicas in ThrottleSide::BOTH.map(|side| configs.throttled_replicas(side)) {
            if replicas == ThrottledReplicas::All {
                with_wildcard.extend(topic.partitions.iter().flat_map(|partition| partition.replicas.iter().copied()));
            }
            for replica in replicas.listed() {
                listing.entry(replica.broker).or_default().insert(topic.name.clone());
            }
        }
    }
    let row = |broker: i32| {
        let configs = broker_configs(snapshot, broker).filter(|configs| configs.has_throttle_rate())?;
        let rates = ThrottleSide::BOTH.map(|side| configs.throttle_rate(side));
        let is_own = rates.iter().flatten().any(|(_, source)| *source == ConfigSource::Broker);
        let topics = Vec::from_iter(listing.remove(&broker).unwrap_or_default());
        let purpose = if moves.has_broker(broker) {
            ThrottleUse::InUse
        } else if topics.is_empty() && (!is_own || with_wildcard.contains(&broker)) {
            ThrottleUse::Permanent
        } else {
            ThrottleUse::LeftBehind
        };
        let [leader_rate, follower_rate] = rates.map(|rate| rate.map(|(rate, _)| rate));
        Some(ThrottleRow { broker, leader_rate, follower_rate, topics, purpose })
    };
    topology.brokers.iter().map(|broker| broker.id).filter_map(row).collect()
}
