//! Connectors joined with their topics and their groups' commits.

use std::sync::Arc;

use super::topics::topic_watermarks;
use super::{Total, group_detail};
use crate::projection::connectors::{ConnectCluster, Connector, ConnectorKind};
use crate::projection::{LaneId, PartitionOffsets, Snapshot};

/// One connector in a list.
#[derive(Clone, Debug)]
pub struct ConnectorRow {
    pub connector: Arc<Connector>,
    /// The name of its Connect cluster.
    pub connect: Arc<str>,
    /// Those that a sink reads, or a source has written to. `None` if they are unknown.
    pub topics: Option<Vec<Arc<str>>>,
    /// Of a sink's topics. Empty while its commits are unknown.
    pub partitions: Vec<PartitionOffsets>,
    /// The last read of its Connect cluster failed.
    pub is_stale: bool,
    /// Its workers use another Kafka cluster, so its topics and its group are not this one's.
    pub is_elsewhere: bool,
}

/// What a connector does with a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum TopicUse {
    Writes,
    Reads,
    DeadLetters,
}

/// A connector that uses a topic.
#[derive(Clone, Debug)]
pub struct TopicConnector {
    pub connector: Arc<Connector>,
    pub usage: TopicUse,
}

impl TopicUse {
    pub fn words(self) -> &'static str {
        match self {
            Self::Writes => "written by",
            Self::Reads => "read by",
            Self::DeadLetters => "dead letters of",
        }
    }
}

impl ConnectorRow {
    /// A partition that has records and no commit makes it partial.
    pub fn lag(&self) -> Total {
        let lag = |offsets: &PartitionOffsets| offsets.lag().or(offsets.unread_at_most().filter(|&unread| unread == 0));
        self.partitions.iter().map(lag).collect()
    }

    /// A sink's group, if it is in this cluster.
    pub fn group(&self) -> Option<&Arc<str>> {
        self.connector.sink().filter(|_| !self.is_elsewhere).map(|sink| &sink.group)
    }

    /// The partitions that have unread records.
    pub fn waiting(&self) -> impl Iterator<Item = &PartitionOffsets> {
        self.partitions.iter().filter(|offsets| offsets.unread() > Some(0))
    }

    /// The partition whose next record has waited longest.
    pub fn likeliest_blocked(&self, snapshot: &Snapshot) -> Option<&PartitionOffsets> {
        let lag_rows = group_detail(snapshot, self.group()?).map(|detail| detail.partitions).unwrap_or_default();
        self.waiting().max_by_key(|offsets| {
            let place = (&offsets.topic, offsets.partition);
            let found = lag_rows.binary_search_by(|lag| (&lag.offsets.topic, lag.offsets.partition).cmp(&place));
            (found.ok().and_then(|index| lag_rows[index].behind), offsets.unread())
        })
    }
}

fn is_elsewhere(snapshot: &Snapshot, cluster: &ConnectCluster, connector: &Connector) -> bool {
    let own_id = snapshot.topology.as_ref().and_then(|topology| topology.cluster_id.as_ref());
    !connector.overrides_brokers && own_id.zip(cluster.kafka_cluster_id.as_ref()).is_some_and(|(own, its)| own != its)
}

fn topics_of(snapshot: &Snapshot, cluster: &ConnectCluster, connector: &Connector) -> Option<Vec<Arc<str>>> {
    match &connector.kind {
        ConnectorKind::Source(active) => Some(active.as_ref()?.names.iter().cloned().collect()),
        ConnectorKind::Sink(sink) => {
            let topology = snapshot.topology.as_ref().filter(|_| !is_elsewhere(snapshot, cluster, connector));
            sink.subscription.among(topology.map(|topology| topology.topics.keys()))
        }
    }
}

/// A sink that fails in its first batch has no commit, and its group may be gone. The watermarks then stand in.
fn partitions_of(snapshot: &Snapshot, group: &str, topics: &[Arc<str>]) -> Option<Vec<PartitionOffsets>> {
    let topology = snapshot.topology.as_ref()?;
    let groups = snapshot.groups.as_ref()?;
    let commits = snapshot.offsets.as_ref().and_then(|offsets| offsets.groups.get(group));
    let is_unread = match commits {
        Some(commits) => commits.error.is_some() && commits.partitions.is_empty(),
        None => groups.partial || groups.by_name.contains_key(group),
    };
    if is_unread {
        return None;
    }
    let mut partitions = Vec::new();
    for topic in topics.iter().filter_map(|name| topology.topics.get(name)) {
        let watermarks = topic_watermarks(snapshot, topic);
        for (place, partition) in topic.partitions.iter().enumerate() {
            let marks = watermarks.and_then(|marks| marks.partitions.get(place)).copied().unwrap_or_default();
            let commit = commits.and_then(|commits| commits.partition(&topic.name, partition.id));
            partitions.push(commit.cloned().unwrap_or_else(|| PartitionOffsets {
                topic: topic.name.clone(),
                partition: partition.id,
                start: marks.start,
                end: marks.end,
                ..PartitionOffsets::default()
            }));
        }
    }
    Some(partitions)
}

pub(super) fn row(snapshot: &Snapshot, cluster: &ConnectCluster, connector: &Arc<Connector>) -> ConnectorRow {
    let mut row = ConnectorRow {
        connector: connector.clone(),
        connect: cluster.name.clone(),
        topics: topics_of(snapshot, cluster, connector),
        partitions: Vec::new(),
        is_stale: cluster.error.is_some() || snapshot.lane(LaneId::Connect).is_some_and(|lane| lane.stale),
        is_elsewhere: is_elsewhere(snapshot, cluster, connector),
    };
    let partitions =
        row.group().zip(row.topics.as_ref()).and_then(|(group, topics)| partitions_of(snapshot, group, topics));
    row.partitions = partitions.unwrap_or_default();
    row
}

/// By Connect cluster and name.
pub fn connector_rows(snapshot: &Snapshot) -> Vec<ConnectorRow> {
    let all = snapshot.connectors.iter().flat_map(|table| table.all());
    all.map(|(cluster, connector)| row(snapshot, cluster, connector)).collect()
}

/// The one with this id, or else all with this name.
pub fn connectors_named(snapshot: &Snapshot, name: &str) -> Vec<ConnectorRow> {
    let all = || snapshot.connectors.iter().flat_map(|table| table.all());
    let found: Vec<_> = match all().find(|(_, connector)| *connector.id == *name) {
        Some(only) => vec![only],
        None => all().filter(|(_, connector)| *connector.name == *name).collect(),
    };
    found.into_iter().map(|(cluster, connector)| row(snapshot, cluster, connector)).collect()
}

/// The sink that reads as this group.
pub fn sink_of_group<'a>(snapshot: &'a Snapshot, group: &str) -> Option<&'a Arc<Connector>> {
    let here =
        snapshot.connectors.as_ref()?.all().filter(|(cluster, connector)| !is_elsewhere(snapshot, cluster, connector));
    here.map(|(_, connector)| connector).find(|connector| connector.sink().is_some_and(|sink| *sink.group == *group))
}

/// Writers first. `None` if no Connect cluster has been read.
pub fn topic_connectors(snapshot: &Snapshot, topic: &str) -> Option<Vec<TopicConnector>> {
    let mut found = Vec::new();
    for (cluster, connector) in snapshot.connectors.as_ref()?.all() {
        if is_elsewhere(snapshot, cluster, connector) {
            continue;
        }
        let mut add = |usage| found.push(TopicConnector { connector: connector.clone(), usage });
        if topics_of(snapshot, cluster, connector).is_some_and(|topics| topics.iter().any(|name| **name == *topic)) {
            add(if connector.sink().is_some() { TopicUse::Reads } else { TopicUse::Writes });
        }
        if connector.sink().is_some_and(|sink| sink.dead_letter_topic.as_deref() == Some(topic)) {
            add(TopicUse::DeadLetters);
        }
    }
    found.sort_by_key(|user| user.usage);
    Some(found)
}
