//! ListPartitionReassignments. Metadata lists a replica that is still being copied like one that has fallen behind.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ListPartitionReassignmentsRequest;

use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::{Reassignments, Topology};

impl Client {
    /// It asks only if some replica is out of sync. `None` if the cluster would not say.
    pub async fn reassignments(&self, topology: &Topology) -> Option<Reassignments> {
        if topology.topics.values().flat_map(|topic| &topic.partitions).all(|partition| partition.is_all_in_sync()) {
            return Some(Reassignments::new());
        }
        let timeout_ms = self.timeout.as_millis().try_into().unwrap_or(i32::MAX);
        let request =
            call(0..=0, |_| ListPartitionReassignmentsRequest::default().with_timeout_ms(timeout_ms).with_topics(None));
        let mut reply = self.ask_any(&request).await.ok()?;
        // Under KRaft any broker passes it on. Under ZooKeeper only the controller answers.
        for broker in &topology.brokers {
            if KafkaError::check(reply.error_code) == Err(KafkaError::Refused(ResponseError::NotController)) {
                reply = self.ask_broker(broker.id, &request).await.ok()?;
            }
        }
        KafkaError::check(reply.error_code).ok()?;
        let mut reassignments = Reassignments::new();
        for topic in reply.topics {
            let adding = topic.partitions.into_iter().map(|partition| {
                (partition.partition_index, partition.adding_replicas.into_iter().map(|id| id.0).collect())
            });
            reassignments.insert(topic.name.as_str().into(), adding.collect());
        }
        Some(reassignments)
    }
}
