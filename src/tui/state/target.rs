//! What is selected, for the commands that act on it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Scope;
use crate::kafka::change::ConfigOwner;
use crate::model::Hit;
use crate::projection::connectors::ConnectorSetting;
use crate::projection::{Acl, ConfigEntry, PartitionName, Quota, ScramUser};

/// What a view has selected. An inner `None` is a list of such things with nothing selected.
#[derive(Clone, Default)]
pub enum Target {
    #[default]
    Nothing,
    Topic(Option<String>),
    Partition {
        topic: String,
        partition: i32,
    },
    /// With the topic that it was listed for.
    Group {
        group: String,
        topic: Option<String>,
    },
    Commit {
        group: String,
        topic: String,
        partition: i32,
        /// The commit whose record is on screen.
        examined: Option<i64>,
    },
    Records(Box<Scope>, Option<Hit>),
    /// Named sets of one topic's records, each as partitions and offsets.
    RecordSets {
        topic: String,
        sets: Vec<(&'static str, BTreeSet<(i32, i64)>)>,
    },
    Config(ConfigOwner, Option<Arc<ConfigEntry>>),
    Broker(i32),
    /// A partition that is moving.
    Move(Option<PartitionName>),
    Throttle,
    Acl(Option<Acl>),
    Quota(Option<Quota>),
    User(Option<ScramUser>),
    Subject(Option<String>),
    /// By its id.
    Connector(String),
    ConnectorSetting(String, Option<ConnectorSetting>),
    /// By its number in the journal.
    Change(u64),
}

impl Target {
    pub fn topic(&self) -> Option<&str> {
        match self {
            Self::Topic(topic) | Self::Group { topic, .. } => topic.as_deref(),
            Self::Partition { topic, .. } | Self::Commit { topic, .. } | Self::Config(ConfigOwner::Topic(topic), _) => {
                Some(topic)
            }
            Self::Move(Some((topic, _))) => Some(topic),
            Self::RecordSets { topic, .. } => Some(topic),
            Self::Records(_, Some(record)) => Some(&record.topic),
            Self::Records(scope, None) => scope.topic(),
            _ => None,
        }
    }

    pub fn group(&self) -> Option<&str> {
        if let Self::Group { group, .. } | Self::Commit { group, .. } = self { Some(group) } else { None }
    }

    /// The commit whose record is on screen, if it is this group's in this partition.
    pub fn examined_commit(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        let Self::Commit { examined, .. } = self else { return None };
        examined
            .filter(|_| (self.group(), self.topic(), self.partition()) == (Some(group), Some(topic), Some(partition)))
    }

    pub fn broker(&self) -> Option<i32> {
        if let Self::Broker(id) | Self::Config(ConfigOwner::Broker(Some(id)), _) = self { Some(*id) } else { None }
    }

    pub fn record(&self) -> Option<&Hit> {
        if let Self::Records(_, record) = self { record.as_ref() } else { None }
    }

    pub fn partition(&self) -> Option<i32> {
        match self {
            Self::Partition { partition, .. } | Self::Commit { partition, .. } => Some(*partition),
            Self::Move(Some((_, partition))) => Some(*partition),
            _ => self.record().map(|record| record.partition),
        }
    }
}
