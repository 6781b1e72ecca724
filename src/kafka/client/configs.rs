//! DescribeConfigs.

use std::collections::HashMap;
use std::sync::Arc;

use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{DescribeConfigsResourceResult, DescribeConfigsResult};
use kafka_protocol::protocol::StrBytes;

use super::routing::{RoutedResults, unanswered};
use super::{Client, call};
use crate::kafka::KafkaError;
use crate::projection::{ConfigEntry, ConfigSet, ConfigSource, ConfigValue};

const TOPIC_RESOURCE: i8 = 2;
pub(super) const BROKER_RESOURCE: i8 = 4;
const PASSWORD_TYPE: i8 = 9;
/// A topic's configs take about 2 KB, so a reply stays near 1 MB.
const TOPICS_PER_REQUEST: usize = 500;
/// A broker marks the secrets that it knows of. These endings catch those of plug-ins, and of servers that mark none.
const SECRET_ENDINGS: [&str; 9] =
    ["password", "secret", "token", "jaas.config", "user.info", "keystore.key", "secret.key", "access.key", "api.key"];

pub(super) type SharedConfigs = foldhash::HashSet<Arc<ConfigEntry>>;

pub(super) fn resource(kind: i8, name: &str) -> DescribeConfigsResource {
    DescribeConfigsResource::default()
        .with_resource_type(kind)
        .with_resource_name(StrBytes::from_string(name.to_owned()))
        .with_configuration_keys(None)
}

impl Client {
    /// In the order of `topics`. It fails as a whole only if a request does.
    pub async fn topic_configs(&self, topics: &[Arc<str>]) -> Result<RoutedResults<ConfigSet>, KafkaError> {
        let mut answers = Vec::with_capacity(topics.len());
        let mut shared = SharedConfigs::default();
        for batch in topics.chunks(TOPICS_PER_REQUEST) {
            let resources = || batch.iter().map(|name| resource(TOPIC_RESOURCE, name)).collect();
            let reply =
                self.ask_any(&call(1..=4, |_| DescribeConfigsRequest::default().with_resources(resources()))).await?;
            let found: HashMap<&str, _> = reply.results.iter().map(|one| (one.resource_name.as_str(), one)).collect();
            let mut previous: Option<&DescribeConfigsResult> = None;
            for result in batch.iter().map(|name| found.get(&**name).copied()) {
                // Most topics are set up like their neighbours.
                let is_same = previous.zip(result).is_some_and(|(previous, result)| {
                    (previous.error_code, &previous.configs) == (result.error_code, &result.configs)
                });
                let same = answers.last().filter(|_| is_same).cloned();
                answers.push(same.unwrap_or_else(|| described(result, &mut shared)));
                previous = result;
            }
        }
        Ok(answers)
    }

    /// Only the broker itself can tell.
    pub async fn broker_configs(&self, id: i32) -> Result<ConfigSet, KafkaError> {
        let resources = || vec![resource(BROKER_RESOURCE, &id.to_string())];
        let reply = self
            .ask_broker(id, &call(1..=4, |_| DescribeConfigsRequest::default().with_resources(resources())))
            .await?;
        described(reply.results.first(), &mut SharedConfigs::default())
    }

    /// Whether the log cleaner may remove records from the middle of the topic's logs.
    pub async fn is_compacted(&self, topic: &str) -> Result<bool, KafkaError> {
        let configs = self.topic_configs(&[topic.into()]).await?.pop().unwrap_or_else(unanswered)?;
        configs.get("cleanup.policy").map_or_else(unanswered, |policy| Ok(policy.contains("compact")))
    }
}

pub(super) fn described(
    result: Option<&DescribeConfigsResult>,
    shared: &mut SharedConfigs,
) -> Result<ConfigSet, KafkaError> {
    let Some(result) = result else { return unanswered() };
    KafkaError::check(result.error_code)?;
    let share = |config: ConfigEntry| {
        shared.get(&config).cloned().unwrap_or_else(|| {
            let config = Arc::new(config);
            shared.insert(config.clone());
            config
        })
    };
    Ok(result.configs.iter().map(config).map(share).collect())
}

pub fn names_a_secret(name: &str) -> bool {
    let ends_in = |ending: &&str| {
        name.as_bytes()[name.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
    };
    SECRET_ENDINGS.iter().any(ends_in)
}

fn config(entry: &DescribeConfigsResourceResult) -> ConfigEntry {
    let is_secret = entry.is_sensitive || entry.config_type == PASSWORD_TYPE || names_a_secret(&entry.name);
    ConfigEntry {
        name: entry.name.as_str().to_owned(),
        value: match &entry.value {
            _ if is_secret => ConfigValue::Sensitive,
            Some(value) => ConfigValue::Text(value.as_str().to_owned()),
            None => ConfigValue::Unset,
        },
        source: match entry.config_source {
            1 => ConfigSource::Topic,
            2 => ConfigSource::Broker,
            3 => ConfigSource::Cluster,
            4 => ConfigSource::File,
            5 => ConfigSource::Default,
            _ => ConfigSource::Unknown,
        },
        read_only: entry.read_only,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_dropped_even_if_the_broker_sends_it_unmarked() {
        let entry = |name: &'static str| {
            DescribeConfigsResourceResult::default().with_name(name.into()).with_value(Some("hunter2".into()))
        };
        for secret in [
            entry("anything").with_is_sensitive(true),
            entry("anything").with_config_type(PASSWORD_TYPE),
            entry("listener.name.sasl.plain.sasl.jaas.config"),
            entry("rsm.config.s3.secret.access.key"),
            entry("reporter.PASSWORD"),
        ] {
            assert_eq!(config(&secret).value, ConfigValue::Sensitive, "{}", secret.name);
        }
        for plain in ["delegation.token.max.lifetime.ms", "ssl.keystore.type", "é"] {
            assert_eq!(config(&entry(plain)).value.text(), Some("hunter2"));
        }
    }
}
