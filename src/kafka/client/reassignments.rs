//! ListPartitionReassignments. Metadata lists a replica that is still being copied like one that has fallen behind.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{BrokerId, ListPartitionReassignmentsRequest};

use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::{Reassignment, Reassignments, Topology};

impl Client {
    /// It asks only if some replica is out of sync. `None` if the cluster would not say.
    pub async fn reassignments(&self, topology: &Topology) -> Option<Reassignments> {
        if topology.topics.values().flat_map(|topic| &topic.partitions).all(|partition| partition.is_all_in_sync()) {
            return Some(Reassignments::default());
        }
        self.list_reassignments().await.ok()
    }

    /// The controller answers, so the list is never behind a change that it has taken.
    pub async fn list_reassignments(&self) -> Result<Reassignments, KafkaError> {
        let timeout_ms = self.timeout.as_millis().try_into().unwrap_or(i32::MAX);
        let request =
            call(0..=0, |_| ListPartitionReassignmentsRequest::default().with_timeout_ms(timeout_ms).with_topics(None));
        let mut reply = self.ask_any(&request).await?;
        // Under KRaft any broker passes it on. Under ZooKeeper only the controller answers.
        let brokers: Vec<i32> = self.state().brokers.keys().copied().collect();
        for broker in brokers {
            if KafkaError::check(reply.error_code) == Err(KafkaError::Refused(ResponseError::NotController)) {
                reply = self.ask_broker(broker, &request).await?;
            }
        }
        KafkaError::check(reply.error_code)?;
        let ids = |brokers: &[BrokerId]| brokers.iter().map(|id| id.0).collect::<Vec<i32>>();
        let mut moves = Vec::new();
        for topic in &reply.topics {
            let name: Arc<str> = topic.name.as_str().into();
            for partition in &topic.partitions {
                let reassignment = Reassignment {
                    replicas: ids(&partition.replicas),
                    adding: ids(&partition.adding_replicas),
                    removing: ids(&partition.removing_replicas),
                };
                moves.push(((name.clone(), partition.partition_index), reassignment));
            }
        }
        Ok(moves.into_iter().collect())
    }
}
