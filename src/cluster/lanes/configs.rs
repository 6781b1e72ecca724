//! The configs of topics and brokers. Between its turns it reads only those of newcomers, and throttles.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use kafka_protocol::ResponseError;

use super::optional::LaneResource;
use super::{Lane, LaneContext, ReadOutcome, ReadScope, RefreshesSeen};
use crate::config::Tuning;
use crate::kafka::KafkaError;
use crate::model::{ErrorCode, Problem};
use crate::projection::{ConfigSet, Configs, ConfigsResult, LaneId, LaneState, Partition, Topic, Topology};

const OF_TOPICS: LaneResource = LaneResource { what: "topic configs", right: "DescribeConfigs on the topic" };
const OF_BROKERS: LaneResource = LaneResource { what: "broker configs", right: "DescribeConfigs on the cluster" };

/// Reads the configs of topics and brokers.
#[derive(Clone)]
pub(super) struct ConfigsLane {
    scope: ReadScope,
    all_read_at: Option<Instant>,
    refreshes: RefreshesSeen,
    /// Besides its scope, it reads the configs that tell which throttles are set and whether they are needed.
    reads_throttles: bool,
    /// Throttles come and go with moves, so configs that have one are read as often as the topology.
    has_seen_a_throttle: bool,
}

impl Lane for ConfigsLane {
    const ID: LaneId = LaneId::Configs;

    fn rest(&self, tuning: &Tuning) -> Duration {
        let left = self.all_read_at.and_then(|at| Self::period(tuning).checked_sub(at.elapsed()));
        let left = left.unwrap_or(Self::period(tuning));
        if self.has_seen_a_throttle { left.min(tuning.topology_period) } else { left }
    }

    async fn read(&mut self, context: &LaneContext) -> Result<ReadOutcome, Problem> {
        let projection = &context.projection;
        let Some(topology) = projection.topology.load_full() else { return Ok(ReadOutcome::Skipped) };
        let all = self.refreshes.any_new(context)
            || self.all_read_at.is_none_or(|at| at.elapsed() >= context.tuning.configs_period)
            || projection.health(Self::ID).state == LaneState::Failing;
        let mut table = projection.configs.load_full().filter(|_| !all).map(Arc::unwrap_or_clone).unwrap_or_default();
        table.topics.retain(|name, (id, _)| topology.topics.get(name).is_some_and(|topic| topic.id == *id));
        table.brokers.retain(|id, _| topology.brokers.iter().any(|broker| broker.id == *id));
        forget_throttles(&mut table, &topology);

        self.fill(&mut table, &topology, context).await?;
        if self.reads_throttles && has_idle_throttle(&table, &topology) {
            // Any topic may be what that rate is for.
            Self::new(ReadScope::All).fill(&mut table, &topology, context).await?;
        }
        self.has_seen_a_throttle = table.brokers.values().flatten().any(ConfigSet::has_throttle_rate);
        if all {
            self.all_read_at = Some(Instant::now());
        }
        let described = || table.brokers.values().chain(table.topics.values().map(|(_, described)| described));
        // A broker that fails matters more than a right that is missing.
        let worst = described()
            .filter_map(|one| one.as_ref().err())
            .min_by_key(|problem| (problem.code == ErrorCode::Denied, &problem.cause));
        let failure = worst.map(|problem| Problem::clone(problem));
        let reading = ReadOutcome::of(failure, described().any(Result::is_ok));
        // An outage leaves the old table. Refusals replace it, since each says which right is missing.
        if !matches!(&reading, Err(problem) if problem.code != ErrorCode::Denied) {
            projection.configs.store(Some(Arc::new(table)));
        }
        if all || matches!(&reading, Ok(ReadOutcome::Partial(problem)) if problem.code != ErrorCode::Denied) {
            return reading;
        }
        // The lane's age stays that of its oldest entries.
        projection.commit(Self::ID);
        Ok(ReadOutcome::Skipped)
    }
}

/// So that they are read again: those that have a throttle, and those that a move may just have given one.
fn forget_throttles(table: &mut Configs, topology: &Topology) {
    let moves = topology.moves();
    table.brokers.retain(|&id, configs| {
        !configs.as_ref().is_ok_and(|set| set.has_throttle_rate() || moves.is_some_and(|moves| moves.has_broker(id)))
    });
    table.topics.retain(|name, (_, configs)| {
        let is_moving = moves.is_some_and(|moves| moves.has_topic(name));
        !configs.as_ref().is_ok_and(|set| is_moving || set.lists_throttled_replicas())
    });
}

/// Whether a broker has a rate and takes part in no move.
fn has_idle_throttle(table: &Configs, topology: &Topology) -> bool {
    table.brokers.iter().any(|(&id, configs)| {
        configs.as_ref().is_ok_and(ConfigSet::has_throttle_rate)
            && !topology.moves().is_some_and(|moves| moves.has_broker(id))
    })
}

impl ConfigsLane {
    pub fn new(scope: ReadScope) -> Self {
        let refreshes = RefreshesSeen::default();
        Self { scope, all_read_at: None, refreshes, reads_throttles: false, has_seen_a_throttle: false }
    }

    pub fn with_throttles(self, reads_throttles: bool) -> Self {
        Self { reads_throttles, ..self }
    }

    fn wants_topic(&self, topic: &Topic) -> bool {
        let is_unhealthy = || !topic.partitions.iter().all(Partition::is_all_in_sync);
        match &self.scope {
            ReadScope::All => true,
            ReadScope::Topic(name) => topic.name == *name,
            ReadScope::Unhealthy => is_unhealthy(),
            ReadScope::UnhealthyOr(names) => names.contains(&topic.name) || is_unhealthy(),
            ReadScope::Broker(_) | ReadScope::Moving => false,
        }
    }

    /// Reads what is in scope and not in the table.
    async fn fill(&self, table: &mut Configs, topology: &Topology, context: &LaneContext) -> Result<(), Problem> {
        let topics = topology.topics.values().filter(|topic| !table.topics.contains_key(&topic.name));
        let is_moving = |topic: &Topic| topology.moves().is_some_and(|moves| moves.has_topic(&topic.name));
        let topics: Vec<&Arc<Topic>> =
            topics.filter(|topic| self.wants_topic(topic) || self.reads_throttles && is_moving(topic)).collect();
        let names: Vec<Arc<str>> = topics.iter().map(|topic| topic.name.clone()).collect();
        let brokers = topology.brokers.iter().map(|broker| broker.id).filter(|id| !table.brokers.contains_key(id));
        let brokers: Vec<i32> = brokers
            .filter(|&id| self.reads_throttles || [ReadScope::All, ReadScope::Broker(id)].contains(&self.scope))
            .collect();
        let asking: Vec<_> = brokers.iter().map(|&id| context.client.broker_configs(id)).collect();
        let (of_topics, of_brokers) = tokio::join!(context.client.topic_configs(&names), join_all(asking));

        let denied = Arc::new(OF_TOPICS.explain(KafkaError::Refused(ResponseError::TopicAuthorizationFailed)));
        for (topic, answer) in topics.into_iter().zip(of_topics.map_err(|error| OF_TOPICS.explain(error))?) {
            let described: ConfigsResult = match answer {
                Ok(configs) => Ok(configs),
                // It was deleted since the topology was read.
                Err(KafkaError::Refused(ResponseError::UnknownTopicOrPartition)) => continue,
                Err(error) if error.is_denied() => Err(denied.clone()),
                Err(error) => Err(Arc::new(OF_TOPICS.explain(error))),
            };
            table.topics.insert(topic.name.clone(), (topic.id, described));
        }
        let of_brokers = of_brokers.into_iter().map(|one| one.map_err(|error| Arc::new(OF_BROKERS.explain(error))));
        table.brokers.extend(brokers.into_iter().zip(of_brokers));
        Ok(())
    }
}
