//! DescribeLogDirs: how large each replica is, and how full each disk.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::describe_log_dirs_response::DescribeLogDirsResult;

use super::metadata::topic_name;
use super::{Client, call};
use crate::kafka::KafkaError;
use crate::model::{ErrorCode, Problem};
use crate::projection::{LogDir, LogSizes, PartitionName, ReplicaSize, Topic, Volume};

/// What one broker holds.
#[derive(Default)]
pub struct BrokerStorage {
    pub dirs: Vec<LogDir>,
    /// A topic comes once for each directory that it is in.
    pub topics: Vec<(String, Vec<ReplicaSize>)>,
}

impl Client {
    /// With `only`, the directories' figures are of that topic alone.
    pub async fn log_dirs(&self, broker: i32, only: Option<&Topic>) -> Result<BrokerStorage, KafkaError> {
        let named = |topic: &Topic| {
            let partitions = topic.partitions.iter().map(|partition| partition.id).collect();
            vec![DescribableLogDirTopic::default().with_topic(topic_name(&topic.name)).with_partitions(partitions)]
        };
        self.describe_log_dirs(broker, only.map(named)).await
    }

    /// The size of each partition on each of the brokers given for it, and the first error of a broker that is up.
    pub async fn log_sizes(
        &self,
        replicas: &BTreeMap<PartitionName, Vec<i32>>,
    ) -> (BTreeMap<PartitionName, LogSizes>, Option<KafkaError>) {
        let mut held: BTreeMap<i32, Vec<&PartitionName>> = BTreeMap::new();
        for (name, brokers) in replicas {
            brokers.iter().for_each(|&broker| held.entry(broker).or_default().push(name));
        }
        let mut asking = Vec::new();
        for (&broker, names) in &held {
            let topics = names.chunk_by(|left, right| left.0 == right.0).map(|of_topic| {
                let partitions = of_topic.iter().map(|(_, id)| *id).collect();
                DescribableLogDirTopic::default().with_topic(topic_name(&of_topic[0].0)).with_partitions(partitions)
            });
            asking.push(self.describe_log_dirs(broker, Some(topics.collect())));
        }
        let replies = join_all(asking).await;

        let mut sizes: BTreeMap<_, _> = replicas.keys().map(|name| (name.clone(), LogSizes::new())).collect();
        let mut first_error = None;
        for ((broker, names), reply) in held.into_iter().zip(replies) {
            match reply {
                Ok(stored) => {
                    let found = stored.sizes();
                    for name in names {
                        // A new replica has no log until its broker hears of it.
                        let bytes = found.get(&(&*name.0, name.1)).copied().unwrap_or(0);
                        sizes.entry(name.clone()).or_default().insert(broker, bytes);
                    }
                }
                Err(KafkaError::BrokerDown(_)) => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        (sizes, first_error)
    }

    async fn describe_log_dirs(
        &self,
        broker: i32,
        topics: Option<Vec<DescribableLogDirTopic>>,
    ) -> Result<BrokerStorage, KafkaError> {
        let request = call(1..=4, |_| DescribeLogDirsRequest::default().with_topics(topics.clone()));
        let reply = self.ask_broker(broker, &request).await?;
        KafkaError::check(reply.error_code)?;
        // Before 3.2 the reply has no error code, and a refusal is a broker with no directories.
        if reply.results.is_empty() {
            return Err(KafkaError::Refused(ResponseError::ClusterAuthorizationFailed));
        }
        let mut stored = BrokerStorage::default();
        reply.results.iter().for_each(|dir| stored.add(broker, dir));
        stored.dirs.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(stored)
    }
}

impl BrokerStorage {
    /// By topic and partition.
    pub fn sizes(&self) -> BTreeMap<(&str, i32), u64> {
        let mut sizes = BTreeMap::new();
        for (topic, logs) in &self.topics {
            sizes.extend(logs.iter().map(|log| ((topic.as_str(), log.partition), log.bytes)));
        }
        sizes
    }

    fn add(&mut self, broker: i32, result: &DescribeLogDirsResult) {
        let volume = u64::try_from(result.total_bytes).ok().zip(u64::try_from(result.usable_bytes).ok());
        let mut dir = LogDir {
            path: result.log_dir.to_string(),
            volume: volume.map(|(total, free)| Volume { total, free }),
            error: ResponseError::try_from_code(result.error_code).map(|error| {
                let next_step = "Check the disk, then restart the broker.";
                Problem::new(ErrorCode::Unavailable, format!("offline ({error:?})"), next_step)
            }),
            ..LogDir::default()
        };
        for topic in &result.topics {
            let mut replicas = Vec::with_capacity(topic.partitions.len());
            for log in &topic.partitions {
                let Ok(bytes) = u64::try_from(log.partition_size) else { continue };
                dir.bytes = dir.bytes.saturating_add(bytes);
                // A future log is a copy on its way from another directory: it takes room, but is no replica yet.
                replicas.extend((!log.is_future_key).then_some(ReplicaSize {
                    partition: log.partition_index,
                    broker,
                    bytes,
                }));
            }
            dir.replicas += replicas.len();
            self.topics.push((topic.name.to_string(), replicas));
        }
        self.dirs.push(dir);
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::describe_log_dirs_response::{DescribeLogDirsPartition, DescribeLogDirsTopic};

    use super::*;

    #[test]
    fn a_log_in_transit_counts_once_and_an_offline_directory_says_so() {
        let log = |future| DescribeLogDirsPartition::default().with_partition_size(70).with_is_future_key(future);
        let topic = DescribeLogDirsTopic::default().with_partitions(vec![log(false), log(true)]);
        let mut stored = BrokerStorage::default();
        stored.add(2, &DescribeLogDirsResult::default().with_topics(vec![topic]));
        stored.add(2, &DescribeLogDirsResult::default().with_error_code(ResponseError::KafkaStorageError.code()));
        assert_eq!(stored.topics[0].1, [ReplicaSize { partition: 0, broker: 2, bytes: 70 }]);
        let dirs = stored.dirs.iter().map(|dir| (dir.bytes, dir.replicas, dir.volume, dir.error.is_some()));
        assert_eq!(Vec::from_iter(dirs), [(140, 1, None, false), (0, 0, None, true)]);
    }
}
