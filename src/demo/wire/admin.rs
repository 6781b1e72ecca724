//! Configs, log directories, ACLs, quotas and SCRAM users. The last three ignore filters, as klane sends none.

use std::collections::BTreeSet;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_acls_response::{AclDescription, DescribeAclsResource};
use kafka_protocol::messages::describe_client_quotas_response::{EntityData, EntryData, ValueData};
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{DescribeConfigsResourceResult, DescribeConfigsResult};
use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::describe_user_scram_credentials_response::{
    CredentialInfo, DescribeUserScramCredentialsResult,
};
use kafka_protocol::messages::{
    DescribeAclsResponse, DescribeClientQuotasResponse, DescribeConfigsRequest, DescribeConfigsResponse,
    DescribeLogDirsRequest, DescribeLogDirsResponse, DescribeUserScramCredentialsResponse, TopicName,
};

use super::cluster::Broker;
use super::settings::{self, Setting};
use crate::demo::shop::{Partition, Shop, Topic};
use crate::projection::ConfigSource;

const TOPIC: i8 = 2;
const GROUP: i8 = 3;
const BROKER: i8 = 4;
const LITERAL: i8 = 3;
const ALLOW: i8 = 3;
const READ: i8 = 3;
const WRITE: i8 = 4;
const SCRAM_SHA_512: i8 = 2;
const VOLUME_BYTES: i64 = 20_000_000_000;

pub fn configs(broker: &Broker, request: DescribeConfigsRequest) -> DescribeConfigsResponse {
    let describe = |DescribeConfigsResource { resource_type, resource_name, configuration_keys, .. }| {
        let found = match resource_type {
            TOPIC => broker
                .cluster
                .shop
                .topic(&resource_name)
                .map(settings::of_topic)
                .ok_or(ResponseError::UnknownTopicOrPartition),
            BROKER if resource_name.parse() == Ok(broker.id) => Ok(settings::of_broker(broker.id)),
            _ => Err(ResponseError::InvalidRequest),
        };
        let is_wanted =
            |setting: &Setting| configuration_keys.as_ref().is_none_or(|keys| keys.contains(&setting.name.into()));
        let result =
            DescribeConfigsResult::default().with_resource_type(resource_type).with_resource_name(resource_name);
        match found {
            Ok(all) => result.with_configs(all.into_iter().filter(is_wanted).map(config).collect()),
            Err(error) => result.with_error_code(error.code()),
        }
    };
    DescribeConfigsResponse::default().with_results(request.resources.into_iter().map(describe).collect())
}

fn config(setting: Setting) -> DescribeConfigsResourceResult {
    DescribeConfigsResourceResult::default()
        .with_name(setting.name.into())
        .with_is_sensitive(setting.value.is_none())
        .with_value(setting.value.map(Into::into))
        .with_config_source(setting.source as i8)
        .with_read_only(setting.source == ConfigSource::File)
}

/// An estimate, from the first few records.
fn bytes(log: Partition<'_>, now: i64) -> i64 {
    const SAMPLE: i64 = 8;
    const RECORD_OVERHEAD: usize = 12;
    let held = log.offsets(now);
    let sizes = (0..SAMPLE.min(held.end)).map(|offset| log.event(offset)).map(|event| {
        let headers: usize = event.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        RECORD_OVERHEAD + event.key.len() + event.value.map_or(0, |value| value.len()) + headers
    });
    (held.end - held.start) * sizes.sum::<usize>() as i64 / SAMPLE
}

/// Every broker has a replica of everything.
pub fn log_dirs(broker: &Broker, request: DescribeLogDirsRequest) -> DescribeLogDirsResponse {
    let topics = &broker.cluster.shop.topics;
    let now = broker.cluster.now();
    let used: i64 = topics.iter().flat_map(|topic| topic.partitions()).map(|log| bytes(log, now)).sum();
    let is_wanted = |topic: &&Arc<Topic>| {
        request.topics.as_ref().is_none_or(|all| all.iter().any(|asked| asked.topic.as_str() == topic.name))
    };
    let logs = topics.iter().filter(is_wanted).map(|topic| {
        let partitions = topic.partitions().map(|log| {
            DescribeLogDirsPartition::default().with_partition_index(log.index).with_partition_size(bytes(log, now))
        });
        DescribeLogDirsTopic::default().with_name(TopicName(topic.name.into())).with_partitions(partitions.collect())
    });
    let dir = DescribeLogDirsResult::default()
        .with_log_dir(settings::LOG_DIR.into())
        .with_topics(logs.collect())
        .with_total_bytes(VOLUME_BYTES)
        .with_usable_bytes((VOLUME_BYTES - used).max(0));
    DescribeLogDirsResponse::default().with_results(vec![dir])
}

/// Each a user, an operation, and a resource's type and name. A group's members log in under the group's name.
fn rights(shop: &Shop) -> Vec<(&'static str, i8, i8, &'static str)> {
    let mut rights = Vec::from(settings::WRITERS.map(|(user, topic)| (user, WRITE, TOPIC, topic)));
    for group in &shop.groups {
        rights.push((group.name, READ, GROUP, group.name));
        rights.extend(group.topics.iter().map(|&topic| (group.name, READ, TOPIC, topic)));
    }
    rights
}

pub fn acls(shop: &Shop) -> DescribeAclsResponse {
    let resources = rights(shop).into_iter().map(|(user, operation, kind, name)| {
        let acl = AclDescription::default().with_principal(format!("User:{user}").into()).with_host("*".into());
        DescribeAclsResource::default()
            .with_resource_type(kind)
            .with_resource_name(name.into())
            .with_pattern_type(LITERAL)
            .with_acls(vec![acl.with_operation(operation).with_permission_type(ALLOW)])
    });
    DescribeAclsResponse::default().with_resources(resources.collect())
}

pub fn quotas() -> DescribeClientQuotasResponse {
    let entries = settings::QUOTAS.map(|(user, key, value)| {
        let entity = EntityData::default().with_entity_type("user".into()).with_entity_name(user.map(Into::into));
        let limit = ValueData::default().with_key(key.into()).with_value(value);
        EntryData::default().with_entity(vec![entity]).with_values(vec![limit])
    });
    DescribeClientQuotasResponse::default().with_entries(Some(entries.into()))
}

pub fn users(shop: &Shop) -> DescribeUserScramCredentialsResponse {
    let names: BTreeSet<&str> = rights(shop).into_iter().map(|(user, ..)| user).collect();
    let results = names.into_iter().map(|name| {
        let credential = CredentialInfo::default().with_mechanism(SCRAM_SHA_512).with_iterations(4096);
        DescribeUserScramCredentialsResult::default().with_user(name.into()).with_credential_infos(vec![credential])
    });
    DescribeUserScramCredentialsResponse::default().with_results(results.collect())
}
