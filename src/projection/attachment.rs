//! Where the tables come from, for a klane that is attached to a shared topic.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{LaneId, Snapshot};
use crate::model::Problem;

/// The shared topic that klane is attached to, and whether the tables come from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub topic: Arc<str>,
    pub origin: TableOrigin,
}

/// Where the tables come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TableOrigin {
    /// The topic has not been read yet.
    Undecided,
    /// With the time of the publisher's latest heartbeat.
    Topic(Instant),
    /// With the reason why the topic does not serve.
    OwnLanes(Problem),
}

impl Attachment {
    pub fn problem(&self) -> Option<&Problem> {
        match &self.origin {
            TableOrigin::OwnLanes(problem) => Some(problem),
            TableOrigin::Undecided | TableOrigin::Topic(_) => None,
        }
    }
}

impl Snapshot {
    /// If the tables are a publisher's: its topic, and the age of the oldest.
    pub fn shared_age(&self) -> Option<(&str, Duration)> {
        let attachment =
            self.attachment.as_ref().filter(|attachment| matches!(attachment.origin, TableOrigin::Topic(_)))?;
        let shared = self.lanes.iter().filter(|lane| lane.id != LaneId::Connect);
        Some((&attachment.topic, shared.filter_map(|lane| lane.read_at).min()?.elapsed()))
    }
}
