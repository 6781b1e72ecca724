//! How the shop's cluster is set up: configs, ACLs, quotas and users.

use crate::demo::shop::Topic;
use crate::projection::COMMIT_LOG_TOPIC;
use crate::projection::ConfigSource::{self, Broker, Cluster, Default, File};

/// A config. A secret has no value.
pub struct Setting {
    pub name: &'static str,
    pub value: Option<String>,
    pub source: ConfigSource,
}

const OF_TOPICS: [(&str, &str, ConfigSource); 14] = [
    ("cleanup.policy", "delete", Default),
    ("compression.type", "producer", Default),
    ("delete.retention.ms", "86400000", Default),
    ("flush.messages", "9223372036854775807", Default),
    ("flush.ms", "9223372036854775807", Default),
    ("max.message.bytes", "1048588", Default),
    ("message.timestamp.type", "CreateTime", Default),
    ("min.cleanable.dirty.ratio", "0.5", Default),
    ("min.insync.replicas", "2", Cluster),
    ("retention.bytes", "-1", Default),
    ("retention.ms", "604800000", Default),
    ("segment.bytes", "1073741824", Default),
    ("segment.ms", "604800000", Default),
    ("unclean.leader.election.enable", "false", Default),
];

const OF_BROKERS: [(&str, &str, ConfigSource); 15] = [
    ("auto.create.topics.enable", "false", File),
    ("default.replication.factor", "3", File),
    ("log.dirs", LOG_DIR, File),
    ("log.retention.hours", "168", Default),
    ("log.segment.bytes", "1073741824", Default),
    ("message.max.bytes", "1048588", Default),
    ("min.insync.replicas", "2", Cluster),
    ("num.io.threads", "8", Default),
    ("num.network.threads", "3", Default),
    ("num.replica.fetchers", "2", Broker),
    ("queued.max.requests", "500", Default),
    ("replica.lag.time.max.ms", "30000", Default),
    ("socket.receive.buffer.bytes", "102400", Default),
    ("socket.request.max.bytes", "104857600", Default),
    ("socket.send.buffer.bytes", "102400", Default),
];

pub const LOG_DIR: &str = "/var/lib/kafka/data";

fn settings(table: &[(&'static str, &str, ConfigSource)]) -> Vec<Setting> {
    table.iter().map(|&(name, value, source)| Setting { name, value: Some(value.to_owned()), source }).collect()
}

pub fn of_topic(topic: &Topic) -> Vec<Setting> {
    let (name, value) = match topic.name {
        "clicks" => ("retention.ms", "600000"),
        "customers" | COMMIT_LOG_TOPIC => ("cleanup.policy", "compact"),
        _ => ("retention.ms", "-1"),
    };
    let mut all = settings(&OF_TOPICS);
    all.retain(|setting| setting.name != name);
    all.push(Setting { name, value: Some(value.to_owned()), source: ConfigSource::Topic });
    all
}

pub fn of_broker(id: i32) -> Vec<Setting> {
    let mut all = settings(&OF_BROKERS);
    all.push(Setting { name: "node.id", value: Some(id.to_string()), source: File });
    all.push(Setting { name: "ssl.keystore.password", value: None, source: File });
    all
}

/// The partition whose last replica has fallen behind.
pub const SHORT_OF_A_REPLICA: (&str, i32) = ("clicks", 7);

/// The service that writes each topic.
pub const WRITERS: [(&str, &str); 3] = [("checkout", "orders"), ("checkout", "payments"), ("website", "clicks")];

/// Each a user, or the default for all; the quota; and its value.
pub const QUOTAS: [(Option<&str>, &str, f64); 4] = [
    (None, "consumer_byte_rate", 50e6),
    (None, "producer_byte_rate", 10e6),
    (Some("analytics"), "request_percentage", 50.0),
    (Some("website"), "producer_byte_rate", 40e6),
];
