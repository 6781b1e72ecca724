//! Brokers, topics and partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Reassignments;
use crate::config::Address;

/// Tells a topic from an earlier one of the same name. Brokers before 2.8 have none, and give zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TopicId(pub [u8; 16]);

/// The cluster's brokers, topics and partitions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    pub cluster_id: Option<String>,
    /// The brokers that are up, by id.
    pub brokers: Vec<Broker>,
    /// Those that the user may see.
    pub topics: BTreeMap<Arc<str>, Arc<Topic>>,
    /// `None` if they were not listed, which needs Describe on the cluster.
    pub reassignments: Option<Reassignments>,
}

/// A broker that is up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Broker {
    pub id: i32,
    pub address: Address,
    pub rack: Option<String>,
}

/// A topic and its partitions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    pub name: Arc<str>,
    pub id: TopicId,
    pub internal: bool,
    /// By id.
    pub partitions: Vec<Partition>,
}

/// A partition's leader and replicas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub id: i32,
    pub leader: Option<i32>,
    /// Rises with each election.
    pub leader_epoch: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

impl Topic {
    pub fn each_partition(&self) -> impl Iterator<Item = (&Self, &Partition)> {
        self.partitions.iter().map(move |partition| (self, partition))
    }
}

impl Partition {
    pub fn is_all_in_sync(&self) -> bool {
        self.in_sync.len() >= self.replicas.len()
    }
}

impl Topology {
    /// The replicas that a reassignment is adding.
    pub fn adding(&self, topic: &str, partition: &Partition) -> &[i32] {
        let reassignment = self.reassignments.as_ref().and_then(|all| all.get(topic, partition.id));
        reassignment.map_or(&[], |reassignment| reassignment.adding.as_slice())
    }

    /// The moves under way, unless there is none or they could not be listed.
    pub fn moves(&self) -> Option<&Reassignments> {
        self.reassignments.as_ref().filter(|all| !all.is_empty())
    }

    pub fn partition(&self, topic: &str, id: i32) -> Option<&Partition> {
        let partitions = &self.topics.get(topic)?.partitions;
        partitions.binary_search_by_key(&id, |partition| partition.id).ok().map(|place| &partitions[place])
    }

    pub fn is_up(&self, broker: i32) -> bool {
        self.brokers.iter().any(|listed| listed.id == broker)
    }

    /// Replicas that are being added do not count until the reassignment is done (KIP-352).
    pub fn replication_factor(&self, topic: &str, partition: &Partition) -> usize {
        let adding = self.adding(topic, partition);
        partition.replicas.iter().filter(|id| !adding.contains(id)).count()
    }

    pub fn is_under_replicated(&self, topic: &str, partition: &Partition) -> bool {
        !partition.is_all_in_sync() && partition.in_sync.len() < self.replication_factor(topic, partition)
    }

    /// Metadata leaves a stopped broker out, but its id still stands among the replicas.
    pub fn absent_brokers(&self) -> BTreeSet<i32> {
        let replicas = self.topics.values().flat_map(|topic| &topic.partitions).flat_map(|p| &p.replicas);
        let up: foldhash::HashSet<i32> = self.brokers.iter().map(|broker| broker.id).collect();
        replicas.copied().filter(|id| !up.contains(id)).collect()
    }
}
