//! Brokers, topics and partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::config::Address;

/// Tells a topic from an earlier one of the same name. Brokers before 2.8 have none, and give zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TopicId(pub [u8; 16]);

#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub cluster_id: Option<String>,
    /// The brokers that are up, by id.
    pub brokers: Vec<Broker>,
    /// Those that the user may see.
    pub topics: BTreeMap<Arc<str>, Arc<Topic>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Broker {
    pub id: i32,
    pub address: Address,
    pub rack: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    pub name: Arc<str>,
    pub id: TopicId,
    pub internal: bool,
    /// By id.
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub id: i32,
    pub leader: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

impl Partition {
    pub fn is_under_replicated(&self) -> bool {
        self.in_sync.len() < self.replicas.len()
    }
}

impl Topology {
    /// Metadata leaves a stopped broker out, but its id still stands among the replicas.
    pub fn absent_brokers(&self) -> BTreeSet<i32> {
        let replicas = self.topics.values().flat_map(|topic| &topic.partitions).flat_map(|p| &p.replicas);
        let mut absent: BTreeSet<i32> = replicas.copied().collect();
        for broker in &self.brokers {
            absent.remove(&broker.id);
        }
        absent
    }
}
