//! Produce, InitProducerId, OffsetCommit, OffsetDelete and DeleteGroups. What they change lasts until the demo ends.

use std::sync::atomic::Ordering::Relaxed;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::offset_commit_response::{OffsetCommitResponsePartition, OffsetCommitResponseTopic};
use kafka_protocol::messages::offset_delete_response::{OffsetDeleteResponsePartition, OffsetDeleteResponseTopic};
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::{
    DeleteGroupsRequest, DeleteGroupsResponse, InitProducerIdResponse, OffsetCommitRequest, OffsetCommitResponse,
    OffsetDeleteRequest, OffsetDeleteResponse, ProduceRequest, ProduceResponse, ProducerId,
};

use super::cluster::Broker;
use crate::demo::shop::Group;

const MAX_BATCH_BYTES: usize = 1_048_588;
/// Of all that has been produced.
const MAX_STORED_BYTES: usize = 64_000_000;

fn code(outcome: Result<(), ResponseError>) -> i16 {
    outcome.err().map_or(0, |error| error.code())
}

pub fn producer_id() -> InitProducerIdResponse {
    InitProducerIdResponse::default().with_producer_id(ProducerId(fastrand::i64(0..)))
}

pub fn produce(broker: &Broker, request: ProduceRequest) -> ProduceResponse {
    let append = |topic: &str, index, batch: &[u8]| {
        let log = broker.led_partition(topic, index)?;
        if batch.len() > MAX_BATCH_BYTES {
            return Err(ResponseError::MessageTooLarge);
        }
        if broker.cluster.stored_bytes.fetch_add(batch.len(), Relaxed) > MAX_STORED_BYTES {
            return Err(ResponseError::PolicyViolation);
        }
        log.append(batch, || broker.cluster.now()).ok_or(ResponseError::InvalidRecord)
    };
    let topics = request.topic_data.into_iter().map(|topic| {
        let partitions = topic.partition_data.iter().map(|data| {
            let outcome = append(&topic.name, data.index, data.records.as_deref().unwrap_or_default());
            let reply = PartitionProduceResponse::default().with_index(data.index);
            reply.with_base_offset(outcome.unwrap_or(-1)).with_error_code(code(outcome.map(drop)))
        });
        TopicProduceResponse::default().with_partition_responses(partitions.collect()).with_name(topic.name)
    });
    ProduceResponse::default().with_responses(topics.collect())
}

/// One of the shop's groups, with no members now. The demo makes no new ones.
fn empty_group<'a>(broker: &'a Broker, name: &str) -> Result<&'a Group, ResponseError> {
    match broker.cluster.shop.group(name) {
        _ if !broker.coordinates(name) => Err(ResponseError::NotCoordinator),
        None => Err(ResponseError::GroupIdNotFound),
        Some(group) if group.members_at(broker.cluster.now()) > 0 => Err(ResponseError::NonEmptyGroup),
        Some(group) => Ok(group),
    }
}

fn set_commit(broker: &Broker, group: &str, topic: &str, index: i32, offset: Option<i64>) -> Result<(), ResponseError> {
    let log = broker.cluster.shop.topic(topic).and_then(|topic| topic.partition(index));
    let log = log.ok_or(ResponseError::UnknownTopicOrPartition);
    empty_group(broker, group)?.commit(log?, offset, broker.cluster.now());
    Ok(())
}

pub fn commit(broker: &Broker, request: OffsetCommitRequest) -> OffsetCommitResponse {
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|wanted| {
            let index = wanted.partition_index;
            let outcome = set_commit(broker, &request.group_id, &topic.name, index, Some(wanted.committed_offset));
            OffsetCommitResponsePartition::default().with_partition_index(index).with_error_code(code(outcome))
        });
        OffsetCommitResponseTopic::default().with_partitions(partitions.collect()).with_name(topic.name)
    });
    OffsetCommitResponse::default().with_topics(topics.collect())
}

pub fn delete_offsets(broker: &Broker, request: OffsetDeleteRequest) -> OffsetDeleteResponse {
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|wanted| {
            let index = wanted.partition_index;
            let outcome = set_commit(broker, &request.group_id, &topic.name, index, None);
            OffsetDeleteResponsePartition::default().with_partition_index(index).with_error_code(code(outcome))
        });
        OffsetDeleteResponseTopic::default().with_partitions(partitions.collect()).with_name(topic.name)
    });
    OffsetDeleteResponse::default().with_topics(topics.collect())
}

pub fn delete_groups(broker: &Broker, request: DeleteGroupsRequest) -> DeleteGroupsResponse {
    let results = request.groups_names.into_iter().map(|name| {
        let outcome = empty_group(broker, &name).map(|group| group.delete(broker.cluster.now()));
        DeletableGroupResult::default().with_error_code(code(outcome)).with_group_id(name)
    });
    DeleteGroupsResponse::default().with_results(results.collect())
}
