//! Kafka's protocol by hand, for what librdkafka will not do.

use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::describe_acls_request::DescribeAclsRequest;
use kafka_protocol::messages::describe_configs_request::{DescribeConfigsRequest, DescribeConfigsResource};
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    CreateAclsRequest, IncrementalAlterConfigsRequest, MetadataRequest, RequestHeader, ResponseHeader, TopicName,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

use super::{eventually, lab};

pub const TOPIC: i8 = 2;
pub const BROKER: i8 = 4;
pub const GROUP: i8 = 32;

pub fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}

pub fn ask<R: Request>(address: &str, version: i16, request: &R) -> R::Response {
    let mut body = BytesMut::new();
    let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    header.with_client_id(Some(text("by-hand"))).encode(&mut body, R::header_version(version)).unwrap();
    request.encode(&mut body, version).unwrap();
    let mut reply = exchange(address, &body);
    ResponseHeader::decode(&mut reply, R::Response::header_version(version)).unwrap();
    R::Response::decode(&mut reply, version).unwrap()
}

/// Each side is a header and a message.
pub fn exchange(address: &str, body: &[u8]) -> Bytes {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(&[&(body.len() as u32).to_be_bytes(), body].concat()).unwrap();

    let mut length = [0; 4];
    socket.read_exact(&mut length).unwrap();
    let mut reply = vec![0; u32::from_be_bytes(length) as usize];
    socket.read_exact(&mut reply).unwrap();
    reply.into()
}

pub fn set_config(resource_type: i8, resource: &str, name: &str, value: &str) {
    // Only a broker itself takes its settings.
    let address = if resource_type == BROKER { lab::listener(resource.parse().unwrap(), 0) } else { lab::bootstrap() };
    let resource = AlterConfigsResource::default()
        .with_resource_type(resource_type)
        .with_resource_name(text(resource))
        .with_configs(vec![AlterableConfig::default().with_name(text(name)).with_value(Some(text(value)))]);
    let reply = ask(&address, 1, &IncrementalAlterConfigsRequest::default().with_resources(vec![resource]));
    assert_eq!(reply.responses[0].error_code, 0, "{reply:?}");
}

/// The values of the throttle configs that are set on a broker or a topic, the follower's before the leader's.
pub fn throttles(resource_type: i8, resource: &str) -> Vec<String> {
    let address = if resource_type == BROKER { lab::listener(resource.parse().unwrap(), 0) } else { lab::bootstrap() };
    let resource = DescribeConfigsResource::default()
        .with_resource_type(resource_type)
        .with_resource_name(text(resource))
        .with_configuration_keys(None);
    let result = ask(&address, 4, &DescribeConfigsRequest::default().with_resources(vec![resource])).results.remove(0);
    assert_eq!(result.error_code, 0, "{result:?}");
    let mut configs = result.configs;
    configs.retain(|config| config.name.contains(".replication.throttled.") && config.config_source <= 2);
    configs.sort_by_key(|config| config.name.to_string());
    configs.into_iter().map(|config| config.value.unwrap().to_string()).collect()
}

/// Each partition's, in their order.
pub fn replicas(topic: &str) -> Vec<Vec<i32>> {
    let wanted = MetadataRequestTopic::default().with_name(Some(TopicName(text(topic))));
    let request = MetadataRequest::default().with_topics(Some(vec![wanted])).with_allow_auto_topic_creation(false);
    let mut partitions = ask(&lab::bootstrap(), 9, &request).topics.remove(0).partitions;
    partitions.sort_by_key(|partition| partition.partition_index);
    partitions.iter().map(|partition| partition.replica_nodes.iter().map(|id| id.0).collect()).collect()
}

/// How many partitions with a leader one broker knows the topic to have.
pub fn partitions(address: &str, topic: &str) -> usize {
    let wanted = MetadataRequestTopic::default().with_name(Some(TopicName(text(topic))));
    let request = MetadataRequest::default().with_topics(Some(vec![wanted])).with_allow_auto_topic_creation(false);
    ask(address, 9, &request).topics[0].partitions.iter().filter(|partition| partition.leader_id.0 >= 0).count()
}

#[derive(Clone, Copy)]
pub enum Right {
    Read = 3,
    Describe = 8,
    DescribeConfigs = 10,
}

/// Gives the user `reader` a right on a topic, and waits until every broker has it.
pub fn grant(topic: &str, right: Right) {
    grant_to("reader", Resource::Topic, topic, right);
}

/// As ACLs number them.
#[derive(Clone, Copy)]
pub enum Resource {
    Topic = 2,
    Group = 3,
}

pub fn grant_to(user: &str, resource: Resource, name: &str, right: Right) {
    let principal = text(&format!("User:{user}"));
    const LITERAL: i8 = 3;
    const ALLOW: i8 = 3;
    let acl = AclCreation::default()
        .with_resource_type(resource as i8)
        .with_resource_name(text(name))
        .with_resource_pattern_type(LITERAL);
    let acl = acl
        .with_principal(principal.clone())
        .with_host(text("*"))
        .with_operation(right as i8)
        .with_permission_type(ALLOW);
    assert_eq!(
        ask(&lab::bootstrap(), 2, &CreateAclsRequest::default().with_creations(vec![acl])).results[0].error_code,
        0
    );

    let mut filter = DescribeAclsRequest::default()
        .with_resource_type_filter(resource as i8)
        .with_resource_name_filter(Some(text(name)));
    (filter.principal_filter, filter.host_filter, filter.operation, filter.permission_type) =
        (Some(principal), None, right as i8, ALLOW);
    for broker in ask(&lab::bootstrap(), 9, &MetadataRequest::default().with_topics(Some(Vec::new()))).brokers {
        let address = format!("{}:{}", broker.host, broker.port);
        eventually("every broker has the ACL", || ask(&address, 2, &filter).resources.pop());
    }
}
