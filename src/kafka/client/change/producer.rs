//! InitProducerId and Produce.
//!
//! librdkafka's producer keeps its id and sequence numbers to itself. With them in the journal, a run that crashed can
//! send its last batch again, and the broker drops it if it had arrived.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError::{DuplicateSequenceNumber, MessageTooLarge, RecordListTooLarge, UnsupportedVersion};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{InitProducerIdRequest, ProduceRequest, TopicName};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::error::may_pass;
use super::{
    BatchIdentity, BrokerTarget, ChangeError, ClusterWriter, ItemReply, OutgoingRecord, SendOutcome, call, text,
};
use crate::kafka::{KafkaError, Metadata, batch};
use crate::model::Problem;

/// Which replicas must have a batch before the broker answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acks {
    Leader = 1,
    /// Every replica that is in sync.
    All = -1,
}

/// Writes records. Each partition takes a [`PartitionProducer`].
pub struct Producer<'a> {
    writer: &'a ClusterWriter,
    acks: Acks,
    /// `None` if the broker cannot tell a repeat, so that a batch in doubt is not sent again.
    first_identity: Option<BatchIdentity>,
    leaders: Mutex<HashMap<String, Arc<Metadata>>>,
    /// By broker. Over a quota, a broker answers at once and then reads nothing until this time (KIP-219), so a
    /// request that did not wait would time out with its fate unknown.
    throttled_until: Mutex<HashMap<Option<i32>, Instant>>,
}

/// One partition, written one batch at a time. Make one for each partition, and leave it after a failure.
pub struct PartitionProducer<'a> {
    producer: &'a Producer<'a>,
    topic: String,
    partition: i32,
    /// That of the next batch.
    pub identity: Option<BatchIdentity>,
}

impl ClusterWriter {
    pub async fn producer(&self, acks: Acks) -> Result<Producer<'_>, Problem> {
        let first_identity = if acks == Acks::All { self.identify().await? } else { None };
        Ok(Producer {
            writer: self,
            acks,
            first_identity,
            leaders: Mutex::default(),
            throttled_until: Mutex::default(),
        })
    }

    async fn identify(&self) -> Result<Option<BatchIdentity>, KafkaError> {
        let request = call(0..=4, |_| InitProducerIdRequest::default().with_transactional_id(None));
        let mut back_off = self.back_off();
        loop {
            let reply = match self.client.ask_any(&request).await {
                // Some brokers that speak Kafka's protocol have no idempotence.
                Err(KafkaError::Unsupported { .. }) => return Ok(None),
                reply => reply?,
            };
            match KafkaError::check(reply.error_code) {
                Ok(()) => {
                    return Ok(Some(BatchIdentity {
                        producer: reply.producer_id.0,
                        epoch: reply.producer_epoch,
                        sequence: 0,
                    }));
                }
                // Before Kafka 2.8 this took a right of its own.
                Err(error) if error.is_denied() => return Ok(None),
                Err(KafkaError::Refused(UnsupportedVersion)) => return Ok(None),
                Err(error) if error.is_passing() && back_off.again().await => {}
                Err(error) => return Err(error),
            }
        }
    }
}

impl Producer<'_> {
    pub fn log(&self, topic: &str, partition: i32) -> PartitionProducer<'_> {
        PartitionProducer { producer: self, topic: topic.to_owned(), partition, identity: self.first_identity }
    }

    pub fn is_idempotent(&self) -> bool {
        self.first_identity.is_some()
    }

    pub fn was_throttled(&self) -> bool {
        !self.throttles().is_empty()
    }

    fn throttles(&self) -> MutexGuard<'_, HashMap<Option<i32>, Instant>> {
        self.throttled_until.lock()
    }

    fn leaders(&self) -> MutexGuard<'_, HashMap<String, Arc<Metadata>>> {
        self.leaders.lock()
    }
}

impl PartitionProducer<'_> {
    /// Finds the leader and logs in, so that the next `append` is one request.
    pub async fn connect(&self) -> Result<(), Problem> {
        let writer = self.producer.writer;
        writer.keep(writer.connect(&self.leader().await?).await?);
        Ok(())
    }

    /// How long `append` would now wait for a quota. Whoever must be able to stop waits that long first.
    pub fn throttle(&self) -> Duration {
        let leader = self
            .producer
            .leaders()
            .get(&self.topic)
            .and_then(|metadata| metadata.leader(&self.topic, self.partition).ok());
        self.throttle_of(leader)
    }

    fn throttle_of(&self, broker: Option<i32>) -> Duration {
        let until = self.producer.throttles().get(&broker).copied();
        until.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()))
    }

    async fn leader(&self) -> Result<BrokerTarget, KafkaError> {
        let writer = self.producer.writer;
        let known = self.producer.leaders().get(&self.topic).cloned();
        let metadata = match known {
            Some(metadata) => metadata,
            None => Arc::new(writer.client.metadata(Some(&[self.topic.as_str().into()])).await?),
        };
        self.producer.leaders().insert(self.topic.clone(), metadata.clone());
        writer.client.target(metadata.leader(&self.topic, self.partition)?)
    }

    /// Writes all the records or none, and gives the first one's offset: -1 if the broker no longer knows it.
    pub async fn append(&mut self, records: &[OutgoingRecord]) -> Result<i64, ChangeError> {
        let mut back_off = self.producer.writer.back_off();
        let mut in_doubt = false;
        let mut gzip = false;
        loop {
            let (failure, may_pass) = match self.attempt(records, gzip).await {
                SendOutcome::NotSent(error) => (ChangeError::new(error.clone().into(), in_doubt), may_pass(&error)),
                SendOutcome::Unanswered(error) => (ChangeError::Unknown(error.into()), true),
                SendOutcome::Answered((ItemReply { error: Some(MessageTooLarge | RecordListTooLarge), .. }, _))
                    if !gzip =>
                {
                    // The limit is on compressed bytes, so a record that is being copied may have fitted only so.
                    gzip = true;
                    continue;
                }
                SendOutcome::Answered((reply, offset)) => {
                    let code = reply.error;
                    match reply.outcome("Write on the topic", in_doubt) {
                        Err(failure) if code != Some(DuplicateSequenceNumber) => {
                            (failure, code.is_some_and(|code| code.is_retriable()))
                        }
                        _ => {
                            if let Some(identity) = &mut self.identity {
                                identity.sequence = identity.sequence.wrapping_add(records.len() as i32) & i32::MAX;
                            }
                            return Ok(offset);
                        }
                    }
                }
            };
            in_doubt = matches!(failure, ChangeError::Unknown(_));
            self.producer.leaders().remove(&self.topic);
            if !may_pass || in_doubt && self.identity.is_none() || !back_off.again().await {
                return Err(failure);
            }
        }
    }

    async fn attempt(&self, records: &[OutgoingRecord], gzip: bool) -> SendOutcome<(ItemReply, i64)> {
        let writer = self.producer.writer;
        // From version 13 a topic is named by its id.
        let request = call(3..=11, |_| {
            let options = batch::BatchOptions { identity: self.identity, leader_epoch: None, gzip };
            let batch = batch::encode(&Vec::from_iter((0..).zip(records)), options);
            let partition = PartitionProduceData::default().with_index(self.partition).with_records(Some(batch));
            let topic = TopicProduceData::default().with_name(TopicName(text(&self.topic)));
            ProduceRequest::default()
                .with_acks(self.producer.acks as i16)
                .with_timeout_ms(writer.broker_timeout_ms())
                .with_topic_data(vec![topic.with_partition_data(vec![partition])])
        });
        let leader = match self.leader().await {
            Ok(leader) => leader,
            Err(error) => return SendOutcome::NotSent(error),
        };
        while !self.throttle_of(leader.broker).is_zero() {
            tokio::time::sleep(self.throttle_of(leader.broker)).await;
        }
        match writer.exchange(&leader, &request).await {
            SendOutcome::NotSent(error) => SendOutcome::NotSent(error),
            SendOutcome::Unanswered(error) => SendOutcome::Unanswered(error),
            SendOutcome::Answered(mut reply) => {
                if let Ok(millis @ 1..) = u64::try_from(reply.throttle_time_ms) {
                    let until = Instant::now() + Duration::from_millis(millis);
                    self.producer
                        .throttles()
                        .entry(leader.broker)
                        .and_modify(|known| *known = until.max(*known))
                        .or_insert(until);
                }
                let result = reply.responses.pop().and_then(|mut topic| topic.partition_responses.pop());
                SendOutcome::Answered(result.map_or((ItemReply::missing(), -1), |mut result| {
                    let about_a_record = result.record_errors.pop().and_then(|error| error.batch_index_error_message);
                    (ItemReply::new(result.error_code, about_a_record.or(result.error_message)), result.base_offset)
                }))
            }
        }
    }
}
