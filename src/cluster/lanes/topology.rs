//! Brokers, topics and partitions; then groups and their members.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Lane, LaneContext, ReadOutcome};
use crate::kafka::KafkaError;
use crate::model::Problem;
use crate::projection::{COMMIT_LOG_TOPIC, Group, Groups, LaneId, Topic, Topology};

/// Reads the brokers, topics and groups.
#[derive(Clone, Default)]
pub(super) struct TopologyLane {
    pub groups: GroupScope,
}

/// Which groups a read describes.
#[derive(Clone, Default)]
pub(super) enum GroupScope {
    None,
    /// All are listed, so that a mistyped name has near misses, but only this one is described.
    One(Arc<str>),
    #[default]
    All,
}

impl Lane for TopologyLane {
    const ID: LaneId = LaneId::Topology;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let mut topology = context.client.metadata(None).await?.topology;
        let before = context.projection.topology.load_full();
        match &before {
            Some(before) => share_unchanged(before, &mut topology),
            // The first screen waits for one request.
            None => {
                context.projection.topology.store(Some(Arc::new(topology.clone())));
                context.projection.commit(Self::ID);
            }
        }
        topology.reassignments = context.client.reassignments(&topology).await;
        let topology = same_or_new(before.as_ref(), topology);
        context.projection.topology.store(Some(topology.clone()));
        let has_other_moves = before.as_deref().and_then(Topology::moves) != topology.moves();
        if has_other_moves || before.as_ref().is_some_and(|before| came_or_went(before, &topology)) {
            context.wake(LaneId::Configs);
            context.wake(LaneId::LogDirs);
        }
        if before.is_none_or(|before| before.brokers != topology.brokers || before.topics != topology.topics) {
            // The topics go on screen now, however long the groups take.
            context.projection.commit(Self::ID);
            context.wake(LaneId::Watermarks);
        }
        if matches!(self.groups, GroupScope::None) {
            return Ok(ReadOutcome::Whole);
        }

        let before = context.projection.groups.load_full();
        let (groups, error) = self.read_groups(context, &topology, before.as_deref()).await;
        let other_groups = before.as_ref().is_none_or(|before| !before.by_name.keys().eq(groups.by_name.keys()));
        context.projection.groups.store(Some(same_or_new(before.as_ref(), groups)));
        if other_groups {
            context.wake(LaneId::Offsets);
        }
        Ok(error.into())
    }
}

/// Whatever was made from a table, such as a list or a published document, stands for as long as it is the same one.
fn same_or_new<T: PartialEq>(before: Option<&Arc<T>>, now: T) -> Arc<T> {
    before.filter(|before| ***before == now).cloned().unwrap_or_else(|| Arc::new(now))
}

/// Snapshots outlive a read, and the other tables hold the topics' names, so each read would add a copy.
fn share_unchanged(before: &Topology, now: &mut Topology) {
    let kept = |(name, topic): (Arc<str>, Arc<Topic>)| match before.topics.get(&name) {
        Some(earlier) if *earlier == topic => (earlier.name.clone(), earlier.clone()),
        _ => (name, topic),
    };
    now.topics = std::mem::take(&mut now.topics).into_iter().map(kept).collect();
}

/// Whether a broker, a topic or a partition did.
fn came_or_went(before: &Topology, now: &Topology) -> bool {
    let outline = |topic: &Arc<Topic>| (topic.name.clone(), topic.id, topic.partitions.len());
    before.brokers != now.brokers || !before.topics.values().map(outline).eq(now.topics.values().map(outline))
}

impl TopologyLane {
    async fn read_groups(
        &self,
        context: &LaneContext,
        topology: &Topology,
        before: Option<&Groups>,
    ) -> (Groups, Option<KafkaError>) {
        let brokers: Vec<i32> = topology.brokers.iter().map(|broker| broker.id).collect();
        let mut by_name = BTreeMap::new();
        let mut error = None;
        let mut answered = Vec::new();
        let entry = |group: Group| {
            let group = same_or_new(before.and_then(|before| before.by_name.get(&group.name)), group);
            (group.name.clone(), group)
        };
        for (broker, listed) in brokers.iter().zip(context.client.list_groups(&brokers).await) {
            match listed {
                Ok(groups) => {
                    answered.push(*broker);
                    by_name.extend(groups.into_iter().map(entry));
                }
                Err(failed) => error = error.or(Some(failed)),
            }
        }
        // With a partition of this topic offline, no broker lists the groups that it stores.
        let stores = topology.topics.get(COMMIT_LOG_TOPIC).into_iter().flat_map(|topic| &topic.partitions);
        let mut offline = stores.filter(|partition| partition.leader.is_none());
        error = error.or_else(|| offline.next().and_then(|p| p.replicas.first()).map(|&id| KafkaError::BrokerDown(id)));
        let partial = error.is_some();

        let wanted = |group: &&Arc<Group>| match &self.groups {
            GroupScope::One(name) => group.name == *name,
            _ => true,
        };
        let undescribed: Vec<_> =
            by_name.values().filter(wanted).filter(|group| group.members.is_none()).cloned().collect();
        for described in context.client.describe_groups(&undescribed).await {
            match described {
                Ok(group) => by_name.extend([entry(group)]),
                Err(failed) => error = error.or(Some(failed)),
            }
        }

        // A group whose coordinator is silent has not gone, but nothing is known of it now.
        let earlier = before.into_iter().flat_map(|before| before.by_name.values());
        for group in earlier.filter(|group| partial && !answered.contains(&group.coordinator)) {
            let unknown = || Arc::new(Group { state: None, members: None, ..Group::clone(group) });
            by_name.entry(group.name.clone()).or_insert_with(unknown);
        }
        if let GroupScope::One(name) = &self.groups
            && let Some(group) = by_name.remove(name)
        {
            by_name = BTreeMap::from([(name.clone(), group)]);
        }
        (Groups { by_name, partial }, error)
    }
}
