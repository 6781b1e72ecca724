//! Each broker's log directories, and from them the size of each topic.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::move_sizes::MoveSamples;
use super::optional::LaneResource;
use super::{Lane, LaneContext, ReadOutcome, ReadScope, RefreshesSeen};
use crate::config::Tuning;
use crate::model::Problem;
use crate::projection::{LaneId, LaneState, LogDirs, ReplicaSize, TopicSizes};

const SIZES: LaneResource = LaneResource { what: "sizes on disk", right: "Describe on the cluster" };

/// Reads each broker's log directories. Between its turns it reads only the partitions that are moving.
#[derive(Clone)]
pub(super) struct LogDirsLane {
    scope: ReadScope,
    all_read_at: Option<Instant>,
    refreshes: RefreshesSeen,
    samples: MoveSamples,
}

impl LogDirsLane {
    pub fn new(scope: ReadScope) -> Self {
        Self { scope, all_read_at: None, refreshes: RefreshesSeen::default(), samples: MoveSamples::default() }
    }

    pub fn follows_moves(&self) -> bool {
        !self.samples.is_empty()
    }
}

impl Lane for LogDirsLane {
    const ID: LaneId = LaneId::LogDirs;

    fn rest(&self, tuning: &Tuning) -> Duration {
        if self.follows_moves() { tuning.end_offsets_period.min(Self::period(tuning)) } else { Self::period(tuning) }
    }

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let projection = &context.projection;
        let Some(topology) = projection.topology.load_full() else { return Ok(ReadOutcome::Skipped) };
        let moves = topology.moves().filter(|moves| match &self.scope {
            ReadScope::Topic(name) => moves.has_topic(name),
            scope => !matches!(scope, ReadScope::Broker(_)),
        });
        let is_due = self.refreshes.any_new(context)
            || self.all_read_at.is_none_or(|at| at.elapsed() >= context.tuning.log_dirs_period)
            || projection.health(Self::ID).state == LaneState::Failing;
        if let Some(moves) = moves.filter(|_| !is_due) {
            let (sizes, error) = self.samples.read(&context.client, moves).await;
            if let Some(table) = projection.log_dirs.load_full() {
                projection.log_dirs.store(Some(Arc::new(LogDirs { moves: sizes, ..LogDirs::clone(&table) })));
            }
            // The lane's age stays that of its oldest figures.
            projection.commit(Self::ID);
            return Ok(error.map_or(ReadOutcome::Skipped, |error| ReadOutcome::Partial(SIZES.explain(error))));
        }
        let only = match &self.scope {
            ReadScope::Topic(name) if !topology.topics.contains_key(name) => return Ok(ReadOutcome::Skipped),
            ReadScope::Topic(name) => topology.topics.get(name).map(Arc::as_ref),
            _ => None,
        };
        let is_wanted = |id: &i32| match only {
            Some(topic) => topic.partitions.iter().any(|partition| partition.replicas.contains(id)),
            None => [ReadScope::All, ReadScope::Broker(*id)].contains(&self.scope),
        };
        let brokers: Vec<i32> = topology.brokers.iter().map(|broker| broker.id).filter(is_wanted).collect();
        let ask = |id| async move { (id, context.client.log_dirs(id, only).await) };
        let moves = moves.cloned().unwrap_or_default();
        let (replies, (sizes, mut first_error)) =
            tokio::join!(join_all(brokers.into_iter().map(ask)), self.samples.read(&context.client, &moves));

        let mut table = LogDirs { moves: sizes, ..LogDirs::default() };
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
        let has_a_move = table.moves.values().any(|sizes| !sizes.now.is_empty());
        let problem = first_error.map(|error| SIZES.explain(error));
        let reading = ReadOutcome::of(problem, !table.brokers.is_empty() || has_a_move)?;
        self.all_read_at = Some(Instant::now());
        for (name, replicas) in replicas {
            // Brokers list hidden topics too, and logs that they are about to delete.
            let Some(topic) = topology.topics.get(name.as_str()).filter(|_| !replicas.is_empty()) else { continue };
            table.topics.insert(topic.name.clone(), TopicSizes::new(topic.id, replicas));
        }
        context.projection.log_dirs.store(Some(Arc::new(table)));
        Ok(reading)
    }
}
