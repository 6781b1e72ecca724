//! Each broker's log directories, and from them the size of each topic.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;

use super::optional::LaneResource;
use super::{Lane, LaneContext, ReadOutcome, ReadScope};
use crate::model::Problem;
use crate::projection::{LaneId, LogDirs, ReplicaSize, TopicSizes};

const SIZES: LaneResource = LaneResource { what: "sizes on disk", right: "Describe on the cluster" };

/// Reads each broker's log directories.
#[derive(Clone)]
pub(super) struct LogDirsLane(pub ReadScope);

impl Lane for LogDirsLane {
    const ID: LaneId = LaneId::LogDirs;

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let Some(topology) = context.projection.topology.load_full() else { return Ok(ReadOutcome::Skipped) };
        let only = match &self.0 {
            ReadScope::Topic(name) if !topology.topics.contains_key(name) => return Ok(ReadOutcome::Skipped),
            ReadScope::Topic(name) => topology.topics.get(name).map(Arc::as_ref),
            _ => None,
        };
        let is_wanted = |id: &i32| match only {
            Some(topic) => topic.partitions.iter().any(|partition| partition.replicas.contains(id)),
            None => !matches!(self.0, ReadScope::Broker(wanted) if wanted != *id),
        };
        let brokers: Vec<i32> = topology.brokers.iter().map(|broker| broker.id).filter(is_wanted).collect();
        let ask = |id| async move { (id, context.client.log_dirs(id, only).await) };
        let replies = join_all(brokers.into_iter().map(ask)).await;

        let mut table = LogDirs::default();
        let mut first_error = None;
        let mut replicas: HashMap<String, Vec<ReplicaSize>> = HashMap::new();
        for (id, reply) in replies {
            match reply {
                Ok(stored) => {
                    table.brokers.insert(id, stored.dirs);
                    stored.topics.into_iter().for_each(|(name, sizes)| replicas.entry(name).or_default().extend(sizes));
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        let problem = first_error.map(|error| SIZES.explain(error));
        let reading = ReadOutcome::of(problem, !table.brokers.is_empty())?;
        for (name, replicas) in replicas {
            // Brokers list hidden topics too, and logs that they are about to delete.
            let Some(topic) = topology.topics.get(name.as_str()).filter(|_| !replicas.is_empty()) else { continue };
            table.topics.insert(topic.name.clone(), TopicSizes::new(topic.id, replicas));
        }
        context.projection.log_dirs.store(Some(Arc::new(table)));
        Ok(reading)
    }
}
