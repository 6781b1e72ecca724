//! Replication throttles (KIP-73). A broker has a rate, which holds for the replicas that their topics list.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ConfigSet, ConfigSource};

/// Which end of a copy a throttle holds back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ThrottleSide {
    Leader,
    Follower,
}

impl ThrottleSide {
    pub const BOTH: [Self; 2] = [Self::Leader, Self::Follower];

    /// A broker's config, in bytes per second.
    pub fn rate_key(self) -> &'static str {
        match self {
            Self::Leader => "leader.replication.throttled.rate",
            Self::Follower => "follower.replication.throttled.rate",
        }
    }

    /// A topic's config.
    pub fn replicas_key(self) -> &'static str {
        match self {
            Self::Leader => "leader.replication.throttled.replicas",
            Self::Follower => "follower.replication.throttled.replicas",
        }
    }
}

/// One entry in a topic's list of throttled replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct ThrottledReplica {
    pub partition: i32,
    pub broker: i32,
}

impl fmt::Display for ThrottledReplica {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.partition, self.broker)
    }
}

/// The replicas of a topic that are throttled on one side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ThrottledReplicas {
    /// `*`. No tool sets that for a move, so it is taken to be meant to last.
    All,
    Listed(Vec<ThrottledReplica>),
}

impl ThrottledReplicas {
    pub fn parse(text: &str) -> Self {
        let entry = |entry: &str| {
            let (partition, broker) = entry.trim().split_once(':')?;
            Some(ThrottledReplica { partition: partition.parse().ok()?, broker: broker.parse().ok()? })
        };
        if text.trim() == "*" { Self::All } else { Self::Listed(text.split(',').filter_map(entry).collect()) }
    }

    /// Those that are named one by one.
    pub fn listed(&self) -> &[ThrottledReplica] {
        match self {
            Self::All => &[],
            Self::Listed(replicas) => replicas,
        }
    }

    pub fn covers(&self, replica: ThrottledReplica) -> bool {
        *self == Self::All || self.listed().contains(&replica)
    }
}

impl ConfigSet {
    /// A broker's rate, and where it is set. The largest number is Kafka's way to say that there is no limit.
    pub fn throttle_rate(&self, side: ThrottleSide) -> Option<(u64, ConfigSource)> {
        let config = self.entries().iter().find(|config| config.name == side.rate_key())?;
        let rate = config.value.text()?.trim().parse::<u64>().ok().filter(|&rate| rate < i64::MAX.unsigned_abs())?;
        Some((rate, config.source))
    }

    pub fn has_throttle_rate(&self) -> bool {
        ThrottleSide::BOTH.into_iter().any(|side| self.throttle_rate(side).is_some())
    }

    pub fn throttled_replicas(&self, side: ThrottleSide) -> ThrottledReplicas {
        ThrottledReplicas::parse(self.topic_override(side.replicas_key()).unwrap_or_default())
    }

    /// Whether a topic names throttled replicas one by one, as it does during a move.
    pub fn lists_throttled_replicas(&self) -> bool {
        ThrottleSide::BOTH.into_iter().any(|side| !self.throttled_replicas(side).listed().is_empty())
    }

    /// Overrides come first, so this is quick even when it is asked of every topic.
    fn topic_override(&self, key: &str) -> Option<&str> {
        let mut overrides = self.entries().iter().take_while(|config| config.source == ConfigSource::Topic);
        overrides.find(|config| config.name == key)?.value.text()
    }
}
