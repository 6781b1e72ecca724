//! Who holds a partition's oldest open transaction, and what its coordinator says of it (KIP-664).

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures_util::future::join_all;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::describe_transactions_response::TransactionState;
use kafka_protocol::messages::{
    DescribeProducersRequest, DescribeTransactionsRequest, ListTransactionsRequest, ProducerId,
};

use super::metadata::topic_name;
use super::routing::{RoutedResults, unanswered};
use super::{Client, PartitionRef, call};
use crate::kafka::KafkaError;
use crate::projection::evidence::{TransactionProducer, TransactionStatus};

impl Client {
    /// In the order of `partitions`. `None` where no transaction is open any more.
    pub async fn transaction_holders(
        &self,
        partitions: &[PartitionRef],
        brokers: &[i32],
    ) -> Vec<Result<Option<TransactionProducer>, KafkaError>> {
        let leader = |partition: &PartitionRef| partition.leader.ok_or(KafkaError::NoLeader);
        let ask = |broker, batch| self.oldest_producers(broker, batch);
        let mut holders = self.routed(partitions, leader, ask, |batch| self.leaders(batch)).await;
        let ids: Vec<ProducerId> =
            holders.iter().flatten().flatten().map(|holder| ProducerId(holder.producer_id)).collect();
        // An empty filter would list every transaction.
        if ids.is_empty() {
            return holders;
        }
        let asking: Vec<_> = brokers.iter().map(|&broker| self.transactions_at(broker, &ids)).collect();
        let replies = join_all(asking).await;
        let error = replies.iter().find_map(|reply| reply.as_ref().err());
        let known: HashMap<i64, &TransactionState> =
            replies.iter().flatten().flatten().map(|state| (state.producer_id.0, state)).collect();
        for (holder, partition) in holders.iter_mut().zip(partitions) {
            let Ok(Some(holder)) = holder else { continue };
            holder.status = match (known.get(&holder.producer_id), error) {
                (Some(state), _) => status(state, partition),
                (None, Some(error)) => TransactionStatus::Unknown(error.clone().into()),
                (None, None) => TransactionStatus::Unlisted,
            };
        }
        holders
    }

    async fn oldest_producers(
        &self,
        broker: i32,
        batch: Vec<PartitionRef>,
    ) -> Result<RoutedResults<Option<TransactionProducer>>, KafkaError> {
        let request = call(0..=0, |_| {
            let mut by_topic: BTreeMap<&str, Vec<i32>> = BTreeMap::new();
            batch.iter().for_each(|wanted| by_topic.entry(&wanted.topic).or_default().push(wanted.partition));
            let topic = |(name, ids)| TopicRequest::default().with_name(topic_name(name)).with_partition_indexes(ids);
            DescribeProducersRequest::default().with_topics(by_topic.into_iter().map(topic).collect())
        });
        let reply = self.ask_broker(broker, &request).await?;
        let answer = |wanted: &PartitionRef| {
            let topics = reply.topics.iter().filter(|topic| topic.name.as_str() == &*wanted.topic);
            let found =
                topics.flat_map(|topic| &topic.partitions).find(|answer| answer.partition_index == wanted.partition);
            let Some(found) = found else { return unanswered() };
            KafkaError::check(found.error_code)?;
            let open = found.active_producers.iter().filter(|producer| producer.current_txn_start_offset >= 0);
            Ok(open.min_by_key(|producer| producer.current_txn_start_offset).map(|producer| TransactionProducer {
                producer_id: producer.producer_id.0,
                last_write_ms: Some(producer.last_timestamp).filter(|&millis| millis >= 0),
                status: TransactionStatus::Unlisted,
            }))
        };
        Ok(batch.iter().map(answer).collect())
    }

    async fn transactions_at(
        &self,
        broker: i32,
        producers: &[ProducerId],
    ) -> Result<Vec<TransactionState>, KafkaError> {
        let request = call(0..=0, |_| ListTransactionsRequest::default().with_producer_id_filters(producers.to_vec()));
        let listed = self.ask_broker(broker, &request).await?;
        KafkaError::check(listed.error_code)?;
        if listed.transaction_states.is_empty() {
            return Ok(Vec::new());
        }
        let ids = || listed.transaction_states.iter().map(|state| state.transactional_id.clone()).collect();
        let request = call(0..=0, |_| DescribeTransactionsRequest::default().with_transactional_ids(ids()));
        let states = self.ask_broker(broker, &request).await?.transaction_states;
        states.into_iter().map(|state| KafkaError::check(state.error_code).map(|()| state)).collect()
    }
}

/// A partition stays in the coordinator's list until its marker is written.
fn status(state: &TransactionState, partition: &PartitionRef) -> TransactionStatus {
    let id = state.transactional_id.to_string();
    let mut topics = state.topics.iter().filter(|topic| topic.topic.as_str() == &*partition.topic);
    if topics.any(|topic| topic.partitions.contains(&partition.partition)) {
        let timeout = Duration::from_millis(state.transaction_timeout_ms.try_into().unwrap_or(0));
        TransactionStatus::Ongoing { id, began_ms: state.transaction_start_time_ms, timeout }
    } else {
        TransactionStatus::Disowned { id }
    }
}
