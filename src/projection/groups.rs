//! Groups and their members.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Where brokers store the groups and their commits.
pub const COMMIT_LOG_TOPIC: &str = "__consumer_offsets";

/// Which of that topic's partitions holds a group. Brokers go by Java's hash of its name.
pub fn commit_log_partition(group: &str, partitions: usize) -> usize {
    let hash = group.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash.checked_abs().unwrap_or(0) as usize % partitions.max(1)
}

/// The cluster's groups.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Groups {
    /// Those that the user may see.
    pub by_name: BTreeMap<Arc<str>, Arc<Group>>,
    /// A broker did not answer, so some groups may be missing or out of date.
    pub partial: bool,
}

/// A group's type. Each kind is described by a request of its own; the classic one calls the others dead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum GroupKind {
    Classic,
    /// The protocol of KIP-848.
    Consumer,
    Share,
    Streams,
    Unknown,
}

impl GroupKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A group and its members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: Arc<str>,
    pub kind: GroupKind,
    /// What the members speak, such as `consumer` or `connect`. Empty for a group that only stores offsets.
    pub protocol: String,
    /// In the broker's words: `Stable`, `Empty`, `PreparingRebalance`…
    pub state: Option<String>,
    pub coordinator: i32,
    /// `None` if the group could not be described.
    pub members: Option<Vec<Member>>,
}

/// One member of a group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: String,
    pub client_id: String,
    pub host: String,
    /// Each topic and partition, in order. Empty for an idle member and for one that is no consumer.
    pub assignment: Vec<(Arc<str>, i32)>,
}

impl Group {
    pub fn has_members(&self) -> bool {
        self.members.as_ref().is_some_and(|members| !members.is_empty())
    }

    /// Flink and others assign partitions by hand: they commit, but never show as members.
    pub fn is_abandoned(&self) -> bool {
        self.members.as_ref().is_some_and(Vec::is_empty) && !self.protocol.is_empty()
    }

    pub fn is_rebalancing(&self) -> bool {
        const STATES: [&str; 4] = ["PreparingRebalance", "CompletingRebalance", "Assigning", "Reconciling"];
        self.state.as_deref().is_some_and(|state| STATES.iter().any(|known| known.eq_ignore_ascii_case(state)))
    }

    /// The topics that its members hold partitions of. `None` while that says nothing of what they subscribe to.
    pub fn assigned_topics(&self) -> Option<BTreeSet<&str>> {
        let assignments =
            self.members.iter().flatten().flat_map(|member| member.assignment.chunk_by(|a, b| a.0 == b.0));
        let topics: BTreeSet<&str> = assignments.map(|of_topic| &*of_topic[0].0).collect();
        (!topics.is_empty() && !self.is_rebalancing()).then_some(topics)
    }
}
