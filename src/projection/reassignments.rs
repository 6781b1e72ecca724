//! Partitions that are moving between brokers, and how far their copies have come.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// A topic and a partition's id.
pub type PartitionName = (Arc<str>, i32);

/// The bytes in each broker's log of one partition. A broker that did not answer is left out.
pub type LogSizes = BTreeMap<i32, u64>;

/// One partition's move, as the controller lists it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reassignment {
    /// The old and the new together: those of the target in its order, and then those that are being removed.
    pub replicas: Vec<i32>,
    pub adding: Vec<i32>,
    pub removing: Vec<i32>,
}

impl Reassignment {
    /// The replicas that a cancel leaves. Kafka does not keep the order that they had before the move.
    pub fn origin(&self) -> Vec<i32> {
        self.replicas.iter().copied().filter(|id| !self.adding.contains(id)).collect()
    }

    pub fn target(&self) -> Vec<i32> {
        self.replicas.iter().copied().filter(|id| !self.removing.contains(id)).collect()
    }
}

/// The moves under way. They include those of topics that the user may not describe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reassignments(BTreeMap<Arc<str>, BTreeMap<i32, Reassignment>>);

impl Reassignments {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, topic: &str, partition: i32) -> Option<&Reassignment> {
        self.0.get(topic)?.get(&partition)
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        self.0.contains_key(topic)
    }

    pub fn has_broker(&self, broker: i32) -> bool {
        self.iter().any(|(_, _, reassignment)| reassignment.replicas.contains(&broker))
    }

    /// By topic and partition.
    pub fn iter(&self) -> impl Iterator<Item = (&Arc<str>, i32, &Reassignment)> {
        self.0.iter().flat_map(|(topic, moves)| moves.iter().map(move |(&id, reassignment)| (topic, id, reassignment)))
    }

    /// The brokers that hold each moving partition, or are getting it.
    pub fn replicas(&self) -> BTreeMap<PartitionName, Vec<i32>> {
        self.iter().map(|(topic, id, reassignment)| ((topic.clone(), id), reassignment.replicas.clone())).collect()
    }
}

impl FromIterator<(PartitionName, Reassignment)> for Reassignments {
    fn from_iter<Moves: IntoIterator<Item = (PartitionName, Reassignment)>>(moves: Moves) -> Self {
        let mut all = Self::default();
        for ((topic, partition), reassignment) in moves {
            all.0.entry(topic).or_default().insert(partition, reassignment);
        }
        all
    }
}

/// The logs of a moving partition, now and a little earlier.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MoveSizes {
    pub now: LogSizes,
    /// Empty at the first look.
    pub earlier: LogSizes,
    /// The time between the two.
    pub span: Duration,
}
