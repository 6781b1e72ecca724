//! Reads what a plan of moves rests on: the partitions, the moves under way, the disks and the configs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;

use super::layout::{BrokerState, Brokers, PartitionState, without};
use crate::changes::Changes;
use crate::kafka::{BrokerStorage, KafkaError};
use crate::model::{ErrorCode, Problem};
use crate::projection::{LogDir, LogSizes, PartitionName, Reassignment, Reassignments, Topology, Volume};

/// Two directories on one file system are measured a moment apart, so their free space differs a little.
const SAME_VOLUME: u64 = 16 << 20;

/// The cluster at the moment of planning.
pub struct Survey {
    pub topology: Topology,
    pub moves: Reassignments,
    pub brokers: Brokers,
    /// Of every log on the brokers that answered, also of topics that the user may not see.
    pub sizes: BTreeMap<PartitionName, LogSizes>,
    pub measured_at: Instant,
}

impl Changes {
    pub(in crate::changes) async fn moves_under_way(&self) -> Result<Reassignments, Problem> {
        self.client.list_reassignments().await.map_err(|error| match error.is_denied() {
            true => Problem::new(
                ErrorCode::Denied,
                "this user needs Describe on the cluster to see reassignments",
                "Ask for that ACL, or log in as another user.",
            ),
            false => error.into(),
        })
    }

    pub(super) async fn survey(&self) -> Result<Survey, Problem> {
        // In this order a move that ends in between is taken for one under way, which is the safe mistake.
        let moves = self.moves_under_way().await?;
        let topology = self.client.metadata(None).await?.topology;
        let asking: Vec<_> = topology.brokers.iter().map(|broker| self.client.log_dirs(broker.id, None)).collect();
        let measured_at = Instant::now();
        let replies = join_all(asking).await;

        let mut brokers = Brokers::new();
        let mut sizes: BTreeMap<PartitionName, LogSizes> = BTreeMap::new();
        for (broker, reply) in topology.brokers.iter().zip(&replies) {
            brokers.insert(broker.id, BrokerState { rack: broker.rack.clone(), ..disks(reply) });
            for (topic, logs) in reply.iter().flat_map(|stored| &stored.topics) {
                let topic: Arc<str> = topic.as_str().into();
                for log in logs {
                    sizes.entry((topic.clone(), log.partition)).or_default().insert(broker.id, log.bytes);
                }
            }
        }
        for (topic, id, reassignment) in moves.iter() {
            if let Some(logs) = sizes.get(&(topic.clone(), id)) {
                count_in(&mut brokers, reassignment, logs);
            }
        }
        Ok(Survey { topology, moves, brokers, sizes, measured_at })
    }

    /// The partitions must be in the survey's topology.
    pub(super) async fn partition_states(
        &self,
        survey: &Survey,
        names: &[PartitionName],
    ) -> Result<Vec<PartitionState>, Problem> {
        let topics = Vec::from_iter(names.iter().map(|(topic, _)| topic.clone()).collect::<BTreeSet<_>>());
        let configs = self.client.topic_configs(&topics).await?;
        let minimums: BTreeMap<&Arc<str>, usize> = (topics.iter().zip(configs))
            .filter_map(|(topic, configs)| Some((topic, configs.ok()?.get("min.insync.replicas")?.parse().ok()?)))
            .collect();
        let state = |name: &PartitionName| {
            let (topic, id) = name;
            let partition = survey.topology.partition(topic, *id)?;
            let reassignment = survey.moves.get(topic, *id);
            Some(PartitionState {
                topic: topic.clone(),
                id: *id,
                replicas: reassignment.map_or_else(|| partition.replicas.clone(), Reassignment::origin),
                moving_to: reassignment.map(Reassignment::target),
                in_sync: partition.in_sync.clone(),
                leader: partition.leader,
                bytes: survey.sizes.get(name).and_then(largest),
                min_in_sync: minimums.get(topic).copied(),
            })
        };
        Ok(names.iter().filter_map(state).collect())
    }
}

impl Survey {
    /// How many replicas a broker holds of topics that the user may not see.
    pub fn hidden_replicas(&self, broker: i32) -> usize {
        let on_broker = self.sizes.iter().filter(|(_, logs)| logs.contains_key(&broker));
        on_broker.filter(|((topic, _), _)| !self.topology.topics.contains_key(topic)).count()
    }
}

pub fn largest(logs: &LogSizes) -> Option<u64> {
    logs.values().copied().max()
}

fn count_in(brokers: &mut Brokers, reassignment: &Reassignment, logs: &LogSizes) {
    let held = |id: i32| logs.get(&id).copied().unwrap_or(0);
    let whole = largest(logs).unwrap_or(0);
    for &id in &reassignment.adding {
        brokers.entry(id).and_modify(|broker| broker.arriving = broker.arriving.saturating_add(whole - held(id)));
    }
    for id in without(&reassignment.removing, &reassignment.adding) {
        brokers.entry(id).and_modify(|broker| broker.leaving = broker.leaving.saturating_add(held(id)));
    }
}

fn disks(reply: &Result<BrokerStorage, KafkaError>) -> BrokerState {
    let blocked = |obstacle: String| BrokerState { obstacle: Some(obstacle), ..BrokerState::default() };
    let dirs: Vec<&LogDir> = match reply {
        Ok(stored) => stored.dirs.iter().filter(|dir| dir.error.is_none()).collect(),
        Err(error) => return blocked(format!("its disks could not be read ({})", Problem::from(error.clone()).cause)),
    };
    if dirs.is_empty() {
        return blocked("all its log directories are offline".to_owned());
    }
    let volumes: Option<Vec<Volume>> = dirs.iter().map(|dir| dir.volume).collect();
    BrokerState {
        bytes: dirs.iter().map(|dir| dir.bytes).fold(0, u64::saturating_add),
        replicas: dirs.iter().map(|dir| dir.replicas).sum(),
        volume: volumes.map(together),
        log_dirs: dirs.iter().map(|dir| dir.path.clone()).collect(),
        ..BrokerState::default()
    }
}

/// Directories that look alike are taken to share a file system, which errs on the side of less room.
fn together(mut volumes: Vec<Volume>) -> Volume {
    volumes.sort_by_key(|volume| (volume.total, volume.free));
    volumes.dedup_by(|next, kept| next.total == kept.total && next.free - kept.free <= SAME_VOLUME);
    let sum = |figure: fn(&Volume) -> u64| volumes.iter().map(figure).fold(0, u64::saturating_add);
    Volume { total: sum(|volume| volume.total), free: sum(|volume| volume.free) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_on_one_file_system_count_it_once() {
        let gigabytes = |total: u64, free: u64| Volume { total: total << 30, free: free << 30 };
        let a_moment_later = Volume { free: (40 << 30) + 4096, ..gigabytes(100, 0) };
        assert_eq!(together(vec![a_moment_later, gigabytes(100, 70), gigabytes(100, 40)]), gigabytes(200, 110));
    }
}
