//! DescribeConfigs.

use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::protocol::StrBytes;

use super::routing::unanswered;
use super::{Admin, call};
use crate::kafka::Fault;

const TOPIC_RESOURCE: i8 = 2;

impl Admin {
    /// Whether the log cleaner may remove records from the middle of the topic's logs.
    pub async fn is_compacted(&self, topic: &str) -> Result<bool, Fault> {
        let request = call(1..=4, |_| {
            let resource = DescribeConfigsResource::default()
                .with_resource_type(TOPIC_RESOURCE)
                .with_resource_name(StrBytes::from_string(topic.to_owned()))
                .with_configuration_keys(Some(vec![StrBytes::from_static_str("cleanup.policy")]));
            DescribeConfigsRequest::default().with_resources(vec![resource])
        });
        let reply = self.ask_any(&request).await?;
        let Some(result) = reply.results.first() else { return unanswered() };
        Fault::check(result.error_code)?;
        let policy = result.configs.iter().find(|config| config.name.as_str() == "cleanup.policy");
        policy.and_then(|policy| policy.value.as_ref()).map_or_else(unanswered, |policy| Ok(policy.contains("compact")))
    }
}
