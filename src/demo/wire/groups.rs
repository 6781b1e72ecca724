//! ListGroups, FindCoordinator, DescribeGroups and OffsetFetch, for classic consumer groups.

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions, OffsetFetchResponseTopic,
    OffsetFetchResponseTopics,
};
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, DescribeGroupsRequest, DescribeGroupsResponse,
    FindCoordinatorRequest, FindCoordinatorResponse, GroupId, ListGroupsRequest, ListGroupsResponse,
    OffsetFetchRequest, OffsetFetchResponse, TopicName,
};
use kafka_protocol::protocol::{Encodable, StrBytes};
use xxhash_rust::xxh3::xxh3_64;

use super::ConnectionError;
use super::cluster::Broker;
use crate::demo::shop::{Group, Shop};

const GROUP_TYPE: &str = "classic";
const PROTOCOL_TYPE: &str = "consumer";
const NO_COMMIT: i64 = -1;
/// The versions from which one request can ask about several groups (KIP-699, KIP-709).
const BATCHED_FIND: i16 = 4;
const BATCHED_OFFSETS: i16 = 8;

fn state(group: &Group, now: i64) -> &'static str {
    if group.members_at(now) == 0 { "Empty" } else { "Stable" }
}

pub fn list(broker: &Broker, request: ListGroupsRequest) -> ListGroupsResponse {
    let passes =
        |filter: &[StrBytes], word: &str| filter.is_empty() || filter.iter().any(|one| one.eq_ignore_ascii_case(word));
    let now = broker.cluster.now();
    let groups = (broker.cluster.shop.groups.iter())
        .filter(|group| broker.coordinates(group.name) && group.exists(now))
        .filter(|group| passes(&request.states_filter, state(group, now)) && passes(&request.types_filter, GROUP_TYPE))
        .map(|group| {
            ListedGroup::default()
                .with_group_id(GroupId(group.name.into()))
                .with_protocol_type(PROTOCOL_TYPE.into())
                .with_group_state(state(group, now).into())
                .with_group_type(GROUP_TYPE.into())
        });
    ListGroupsResponse::default().with_groups(groups.collect())
}

pub fn find(broker: &Broker, request: FindCoordinatorRequest, version: i16) -> FindCoordinatorResponse {
    let reply = FindCoordinatorResponse::default();
    if version < BATCHED_FIND {
        let found = broker.cluster.coordinator(&request.key);
        return reply.with_node_id(found.node_id).with_host(found.host).with_port(found.port);
    }
    let coordinators = request.coordinator_keys.into_iter().map(|key| {
        let found = broker.cluster.coordinator(&key);
        Coordinator::default().with_key(key).with_node_id(found.node_id).with_host(found.host).with_port(found.port)
    });
    reply.with_coordinators(coordinators.collect())
}

pub fn describe(broker: &Broker, request: DescribeGroupsRequest) -> Result<DescribeGroupsResponse, ConnectionError> {
    let (shop, now) = (&broker.cluster.shop, broker.cluster.now());
    let mut groups = Vec::new();
    for name in request.groups {
        let reply = DescribedGroup::default().with_group_id(name.clone());
        groups.push(match shop.group(&name).filter(|group| group.exists(now)) {
            _ if !broker.coordinates(&name) => reply.with_error_code(ResponseError::NotCoordinator.code()),
            None => reply.with_group_state("Dead".into()),
            Some(group) => reply
                .with_group_state(state(group, now).into())
                .with_protocol_type(PROTOCOL_TYPE.into())
                .with_protocol_data(if group.members_at(now) == 0 { "" } else { "roundrobin" }.into())
                .with_members(
                    (0..group.members_at(now)).map(|index| member(shop, group, index)).collect::<Result<_, _>>()?,
                ),
        });
    }
    Ok(DescribeGroupsResponse::default().with_groups(groups))
}

fn member(shop: &Shop, group: &Group, index: i32) -> Result<DescribedGroupMember, ConnectionError> {
    let assigned = group.topics.iter().filter_map(|name| shop.topic(name)).map(|topic| {
        let owned = topic.partitions().filter(|&log| group.owner(log) == Some(index)).map(|log| log.index);
        TopicPartition::default().with_topic(TopicName(topic.name.into())).with_partitions(owned.collect())
    });
    let assignment = ConsumerProtocolAssignment::default().with_assigned_partitions(assigned.collect());
    let subscription =
        ConsumerProtocolSubscription::default().with_topics(group.topics.iter().map(|&name| name.into()).collect());
    let client = format!("{}-{}", group.name, index + 1);
    let hash = xxh3_64(client.as_bytes());
    Ok(DescribedGroupMember::default()
        .with_member_id(format!("{client}-{hash:016x}").into())
        .with_client_id(client.into())
        .with_client_host(format!("/192.0.2.{}", 10 + hash % 240).into())
        .with_member_metadata(embedded(&subscription)?)
        .with_member_assignment(embedded(&assignment)?))
}

/// The consumer protocol's messages travel as opaque bytes that start with their version.
fn embedded(message: &impl Encodable) -> Result<Bytes, ConnectionError> {
    let mut bytes = BytesMut::new();
    bytes.put_i16(0);
    message.encode(&mut bytes, 0)?;
    Ok(bytes.freeze())
}

pub fn offsets(broker: &Broker, request: OffsetFetchRequest, version: i16) -> OffsetFetchResponse {
    let reply = OffsetFetchResponse::default();
    if version >= BATCHED_OFFSETS {
        let one = |OffsetFetchRequestGroup { group_id, topics, .. }| {
            let wanted = topics.map(|all| all.into_iter().map(|one| (one.name, one.partition_indexes)).collect());
            commits(broker, group_id, wanted)
        };
        return reply.with_groups(request.groups.into_iter().map(one).collect());
    }
    let wanted = request.topics.map(|all| all.into_iter().map(|one| (one.name, one.partition_indexes)).collect());
    let group = commits(broker, request.group_id, wanted);
    let topics = group.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.into_iter().map(|commit| {
            OffsetFetchResponsePartition::default()
                .with_partition_index(commit.partition_index)
                .with_committed_offset(commit.committed_offset)
        });
        OffsetFetchResponseTopic::default().with_name(topic.name).with_partitions(partitions.collect())
    });
    reply.with_error_code(group.error_code).with_topics(topics.collect())
}

/// With no partitions named, gives those that have a commit.
fn commits(broker: &Broker, name: GroupId, wanted: Option<Vec<(TopicName, Vec<i32>)>>) -> OffsetFetchResponseGroup {
    let reply = OffsetFetchResponseGroup::default().with_group_id(name.clone());
    if !broker.coordinates(&name) {
        return reply.with_error_code(ResponseError::NotCoordinator.code());
    }
    let (shop, now) = (&broker.cluster.shop, broker.cluster.now());
    let committed = |topic: &str, index| shop.group(&name)?.committed(shop.topic(topic)?.partition(index)?, now);
    let wanted = wanted.unwrap_or_else(|| {
        let topics = shop.topics.iter().map(|topic| {
            let indexes = topic.partitions().map(|log| log.index).filter(|&at| committed(topic.name, at).is_some());
            (TopicName(topic.name.into()), indexes.collect::<Vec<_>>())
        });
        topics.filter(|(_, indexes)| !indexes.is_empty()).collect()
    });
    let topics = wanted.into_iter().map(|(topic, indexes)| {
        let partitions = indexes.into_iter().map(|index| {
            let offset = committed(&topic, index).unwrap_or(NO_COMMIT);
            OffsetFetchResponsePartitions::default().with_partition_index(index).with_committed_offset(offset)
        });
        OffsetFetchResponseTopics::default().with_partitions(partitions.collect()).with_name(topic)
    });
    reply.with_topics(topics.collect())
}
