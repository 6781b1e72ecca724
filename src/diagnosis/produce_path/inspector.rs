//! The facts about one topic's way, gathered without changing anything. Each part fails alone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::batches::BatchSummary;
use super::metrics::BrokerMetrics;
use super::{exporter, millis, percentile, sample};
use crate::config::metrics::MetricsUrls;
use crate::kafka::{Client, KafkaError, OffsetSpec, PartitionRef};
use crate::model::Problem;
use crate::projection::{ConfigSet, Partition, Quota, Topic, Topology};

/// After one that opens the connection.
const ROUND_TRIPS: usize = 5;
const SAMPLES_AT_ONCE: usize = 4;

/// The facts about one topic's produce path.
#[derive(Clone, Debug, Default)]
pub struct PathFacts {
    pub topic: Arc<str>,
    pub partitions: Vec<PartitionLoad>,
    /// Between the two readings of the end offsets. `None` if there was one.
    pub window: Option<Duration>,
    pub batches: Vec<BatchSummary>,
    pub sampled_partitions: usize,
    /// The brokers that lead a partition, by id.
    pub leaders: Vec<Leader>,
    pub configs: Option<ConfigSet>,
    pub quotas: Option<Vec<Quota>>,
    pub exporters: ExporterState,
    /// Why parts are blank.
    pub problems: Vec<Problem>,
}

/// Whether an inspection read the brokers' exporters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExporterState {
    /// There is no `metrics_url`.
    #[default]
    Unset,
    /// This inspection left them for a later one.
    Skipped,
    Asked,
}

/// What one partition holds and receives. Both figures count offsets, and so include transactions' markers.
#[derive(Clone, Debug)]
pub struct PartitionLoad {
    pub partition: Partition,
    pub is_under_replicated: bool,
    pub held: Option<u64>,
    /// Within the window.
    pub arrived: Option<u64>,
}

/// What is known of a broker that leads one of the topic's partitions.
#[derive(Clone, Debug, Default)]
pub struct Leader {
    pub id: i32,
    pub round_trip_ms: Option<f64>,
    /// The longest that a quota held back one of klane's own requests.
    pub throttle_ms: Option<f64>,
    pub configs: Option<ConfigSet>,
    pub metrics: Option<BrokerMetrics>,
}

impl PathFacts {
    pub fn rate(&self, load: &PartitionLoad) -> Option<f64> {
        Some(load.arrived? as f64 / self.window?.as_secs_f64())
    }

    /// `what` is left blank by the error.
    fn note<T>(&mut self, what: &str, outcome: Result<T, KafkaError>, right: &str) -> Option<T> {
        let problem = match outcome {
            Ok(value) => return Some(value),
            Err(error) if error.is_denied() => Problem { cause: format!("this user needs {right}"), ..error.into() },
            Err(error) => error.into(),
        };
        let problem = Problem { cause: format!("{what}: {}", problem.cause), ..problem };
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
        None
    }
}

/// Gathers the facts about a produce path.
pub struct PathInspector<'a> {
    pub client: &'a Client,
    pub urls: &'a MetricsUrls,
    pub topic: &'a Topic,
    pub cluster: &'a Topology,
}

impl PathInspector<'_> {
    /// What Kafka can tell at once: no rates, and nothing from the exporters.
    pub async fn inspect_quickly(&self) -> PathFacts {
        let exporters = if self.urls.is_empty() { ExporterState::Unset } else { ExporterState::Skipped };
        PathFacts { exporters, ..self.ask_kafka(Duration::ZERO).await }
    }

    /// Takes at least `window`.
    pub async fn inspect(&self, window: Duration) -> PathFacts {
        let mut facts = self.ask_kafka(window).await;
        // Only now, since an export keeps the broker's JVM busy and would lengthen the round trips.
        if !self.urls.is_empty() {
            let (mut metrics, problems) = exporter::read_all(self.urls, &self.leaders(), &self.cluster.brokers).await;
            facts.leaders.iter_mut().for_each(|leader| leader.metrics = metrics.remove(&leader.id));
            facts.problems.extend(problems);
            facts.exporters = ExporterState::Asked;
        }
        facts
    }

    fn leaders(&self) -> Vec<i32> {
        let mut leaders: Vec<i32> = self.topic.partitions.iter().filter_map(|partition| partition.leader).collect();
        leaders.sort_unstable();
        leaders.dedup();
        leaders
    }

    async fn ask_kafka(&self, window: Duration) -> PathFacts {
        let mut facts = PathFacts { topic: self.topic.name.clone(), ..PathFacts::default() };
        let partitions: Vec<_> = PartitionRef::all_of(self.topic).collect();
        let mut offsets = |answers: Vec<Result<i64, KafkaError>>| -> Vec<Option<i64>> {
            answers
                .into_iter()
                .map(|answer| facts.note("some offsets are unknown", answer, "Describe on the topic"))
                .collect()
        };
        let starts = offsets(self.client.log_offsets(&partitions, OffsetSpec::Start).await);
        let first_read = Instant::now();
        let first_ends = offsets(self.client.log_offsets(&partitions, OffsetSpec::End).await);
        let second_read = async {
            tokio::time::sleep(window.saturating_sub(first_read.elapsed())).await;
            (first_read.elapsed(), self.client.log_offsets(&partitions, OffsetSpec::End).await)
        };
        let second_read = async { if window.is_zero() { None } else { Some(second_read.await) } };
        let mut settings = PathFacts::default();
        let (second, ()) = tokio::join!(second_read, self.describe(&mut settings));
        let (window, last_ends) = second.map(|(window, ends)| (window, offsets(ends))).unzip();

        let between = |from: Option<i64>, to: Option<i64>| u64::try_from(to?.checked_sub(from?)?).ok();
        let ends = last_ends.as_ref().unwrap_or(&first_ends);
        let load = |(index, partition): (usize, &Partition)| PartitionLoad {
            partition: partition.clone(),
            is_under_replicated: self.cluster.is_under_replicated(&self.topic.name, partition),
            held: between(starts[index], ends[index]),
            arrived: between(first_ends[index], ends[index]).filter(|_| window.is_some()),
        };
        facts.problems.append(&mut settings.problems);
        let mut facts = PathFacts {
            topic: facts.topic,
            partitions: self.topic.partitions.iter().enumerate().map(load).collect(),
            window,
            problems: facts.problems,
            ..settings
        };
        let held = (0..partitions.len()).map(|index| Some(starts[index]?..ends[index]?)).collect();
        self.sample(&mut facts, &partitions, held).await;
        facts
    }

    /// The leaders, the configs and the quotas.
    async fn describe(&self, facts: &mut PathFacts) {
        const ON_CLUSTER: &str = "DescribeConfigs on the cluster";
        let ask = async |id: i32| (id, self.round_trips(id).await, self.client.broker_configs(id).await);
        for (id, trips, configs) in join_all(self.leaders().into_iter().map(ask)).await {
            let mut leader = Leader { id, ..Leader::default() };
            if let Some(trips) = facts.note(&format!("broker {id} was not timed"), trips, "no right") {
                leader.round_trip_ms = percentile(trips.iter().map(|(took, _)| millis(*took)), 0.5);
                leader.throttle_ms = trips.iter().map(|(_, throttle)| *throttle).max().map(millis);
                leader.configs = facts.note("broker settings are unknown", configs, ON_CLUSTER);
            }
            facts.leaders.push(leader);
        }
        let topics = [self.topic.name.clone()];
        let (configs, quotas) = tokio::join!(self.client.topic_configs(&topics), self.client.quotas());
        let configs =
            configs.and_then(|mut answers| answers.pop().unwrap_or(Err(KafkaError::NoTopic(topics[0].clone()))));
        facts.configs = facts.note("the topic's settings are unknown", configs, "DescribeConfigs on the topic");
        // Kafka before 2.6, and many of its look-alikes, cannot list them.
        if !matches!(quotas, Err(KafkaError::Unsupported { .. })) {
            facts.quotas = facts.note("the quotas are unknown", quotas, ON_CLUSTER);
        }
    }

    async fn round_trips(&self, broker: i32) -> Result<Vec<(Duration, Duration)>, KafkaError> {
        let mut trips = vec![self.client.round_trip(broker).await?];
        // A throttled client's next request waits for the quota, which is no part of a round trip.
        while trips.len() <= ROUND_TRIPS && trips.iter().all(|(_, throttle)| throttle.is_zero()) {
            trips.push(self.client.round_trip(broker).await?);
        }
        Ok(trips.split_off(usize::from(trips.len() > 1)))
    }

    /// Of the busiest partitions.
    async fn sample(
        &self,
        facts: &mut PathFacts,
        partitions: &[PartitionRef],
        held: Vec<Option<std::ops::Range<i64>>>,
    ) {
        let with_records = |(index, held): (usize, Option<std::ops::Range<i64>>)| {
            Some((index, held.filter(|offsets| !offsets.is_empty())?))
        };
        let mut chosen: Vec<_> = held.into_iter().enumerate().filter_map(with_records).collect();
        chosen.sort_by_key(|(index, _)| {
            std::cmp::Reverse((facts.partitions[*index].arrived, facts.partitions[*index].held))
        });
        chosen.truncate(sample::MAX_PARTITIONS);
        let budget = sample::BUDGET_BYTES / chosen.len().max(1);
        let fetches: Vec<_> = (chosen.into_iter())
            .map(|(index, held)| async move {
                (partitions[index].leader, sample::newest(self.client, &partitions[index], held, budget).await)
            })
            .collect();

        let mut throttles = BTreeMap::new();
        for (leader, outcome) in stream::iter(fetches).buffered(SAMPLES_AT_ONCE).collect::<Vec<_>>().await {
            let Some(sample) = facts.note("batches were not sampled", outcome, "Read on the topic") else { continue };
            let longest = throttles.entry(leader).or_insert(Duration::ZERO);
            *longest = sample.throttle.max(*longest);
            facts.sampled_partitions += usize::from(!sample.batches.is_empty());
            facts.batches.extend(sample.batches);
        }
        for leader in &mut facts.leaders {
            let fetching = throttles.get(&Some(leader.id)).copied().map(millis);
            leader.throttle_ms = leader.throttle_ms.into_iter().chain(fetching).reduce(f64::max);
        }
    }
}
