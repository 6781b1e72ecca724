//! A change is a list of steps, each taking one item from one value to another.
//!
//! The journal stores these types, and scripts read them in a plan: their serialized names must not change.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::connect::ConnectorItem;
use crate::kafka::CommitExtras;
use crate::kafka::change::ConfigOwner;
use crate::model::number::Decimal;
use crate::projection::{Acl, PartitionName};

/// One item's value before and after a change.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub item: Item,
    pub before: ItemValue,
    pub after: ItemValue,
    /// What the values mean, such as `lag 120 → 0`.
    pub note: Option<String>,
    /// For a commit, what is stored beside its offset.
    #[serde(default, skip_serializing_if = "CommitExtras::is_empty")]
    pub commit_before: CommitExtras,
    #[serde(default, skip_serializing_if = "CommitExtras::is_empty")]
    pub commit_after: CommitExtras,
}

/// Kinds of client, such as `user`, each with a name or `None` for the default.
pub type QuotaClient = Vec<(String, Option<String>)>;

/// Something in a cluster, a registry or Kafka Connect that a change can set.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(tag = "item", rename_all = "snake_case")]
pub enum Item {
    Offset {
        group: String,
        topic: String,
        partition: i32,
    },
    Group {
        group: String,
    },
    /// Its value after is how many are added.
    Records {
        topic: String,
        partition: i32,
    },
    Topic {
        topic: String,
    },
    Partitions {
        topic: String,
    },
    LogStart {
        topic: String,
        partition: i32,
    },
    /// Its value is the brokers' ids with commas between. During a move they are those that it is moving to.
    Replicas {
        topic: String,
        partition: i32,
    },
    Leader {
        topic: String,
        partition: i32,
    },
    /// The override alone: with none, it is absent.
    Config {
        owner: ConfigOwner,
        key: String,
    },
    Acl(Acl),
    Connector(ConnectorItem),
    Quota {
        entity: QuotaClient,
        key: String,
    },
    User {
        user: String,
        mechanism: String,
    },
    /// Its value before is the latest version.
    Subject {
        subject: String,
    },
    Compatibility {
        subject: String,
    },
}

impl Item {
    /// The partition whose replicas or leader it is.
    pub fn partition(&self) -> Option<PartitionName> {
        match self {
            Self::Replicas { topic, partition } | Self::Leader { topic, partition } => {
                Some((topic.as_str().into(), *partition))
            }
            _ => None,
        }
    }

    /// The journal stores the others so that a klane which lacks them can still list their change.
    pub(super) fn is_in_first_release(&self) -> bool {
        use Item::*;
        matches!(
            self,
            Offset { .. } | Group { .. } | Records { .. } | Topic { .. } | Partitions { .. } | LogStart { .. }
        ) || matches!(self, Config { .. } | Acl(_) | Quota { .. } | User { .. } | Subject { .. } | Compatibility { .. })
    }

    pub(super) fn config_owner(&self) -> Option<&ConfigOwner> {
        if let Self::Config { owner, .. } = self { Some(owner) } else { None }
    }

    /// The topic's name, for an item that is about all of it.
    pub(super) fn whole_topic(&self) -> Option<&str> {
        if let Self::Topic { topic } | Self::Partitions { topic } = self { Some(topic) } else { None }
    }
}

/// In JSON: `null`, `true`, a number, a string or `{"secret":true}`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(from = "serde_json::Value", into = "serde_json::Value")]
pub enum ItemValue {
    Absent,
    Present,
    Number(i64),
    Text(String),
    /// Set, to something that klane neither shows nor stores.
    Secret,
}

impl From<ItemValue> for serde_json::Value {
    fn from(value: ItemValue) -> Self {
        match value {
            ItemValue::Absent => Self::Null,
            ItemValue::Present => true.into(),
            ItemValue::Number(number) => number.into(),
            ItemValue::Text(text) => text.into(),
            ItemValue::Secret => json!({"secret": true}),
        }
    }
}

impl From<serde_json::Value> for ItemValue {
    fn from(json: serde_json::Value) -> Self {
        match json {
            serde_json::Value::Null => Self::Absent,
            serde_json::Value::Bool(_) => Self::Present,
            serde_json::Value::String(text) => Self::Text(text),
            other => other.as_i64().map_or(Self::Secret, Self::Number),
        }
    }
}

impl ItemValue {
    pub(super) fn present_if(is_there: bool) -> Self {
        if is_there { Self::Present } else { Self::Absent }
    }

    pub(super) fn of_number(number: Option<i64>) -> Self {
        number.map_or(Self::Absent, Self::Number)
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A broker gives a config back in its own spelling: `0.50` as `0.5`, `TRUE` as `true`, a list with no spaces.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let (Self::Text(left), Self::Text(right)) = (self, other) else { return self == other };
        let is_same = |(left, right): (&str, &str)| match (left.trim(), right.trim()) {
            (left, right) if left.to_ascii_lowercase().parse::<bool>().is_ok() => left.eq_ignore_ascii_case(right),
            (left, right) => {
                left == right || Decimal::parse(left).is_some_and(|number| Some(number) == Decimal::parse(right))
            }
        };
        left.split(',').count() == right.split(',').count() && left.split(',').zip(right.split(',')).all(is_same)
    }
}

impl fmt::Display for ItemValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => out.write_str("(none)"),
            Self::Present => out.write_str("exists"),
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) if text.is_empty() => out.write_str("(empty)"),
            Self::Text(text) => out.write_str(text),
            Self::Secret => out.write_str("(secret)"),
        }
    }
}

impl Step {
    pub fn new(item: Item, before: ItemValue, after: ItemValue) -> Self {
        let (commit_before, commit_after) = Default::default();
        Self { item, before, after, note: None, commit_before, commit_after }
    }

    pub(super) fn noting(self, note: impl Into<Option<String>>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// Whether an item with this value is as the step would leave it.
    pub(super) fn is_met_by(&self, seen: &ItemValue) -> bool {
        match (&self.item, &self.after) {
            // Retention may have gone further.
            (Item::LogStart { .. }, after) => seen.number() >= after.number(),
            (Item::Subject { .. }, ItemValue::Text(_)) => seen.number() > self.before.number(),
            (_, after) => seen.agrees_with(after),
        }
    }
}

pub(super) fn owner_name(owner: &ConfigOwner) -> String {
    match owner {
        ConfigOwner::Topic(topic) => topic.clone(),
        ConfigOwner::Broker(Some(id)) => format!("broker {id}"),
        ConfigOwner::Broker(None) => "all brokers".to_owned(),
    }
}

pub(super) fn entity_name(entity: &QuotaClient) -> String {
    let part = |(kind, name): &(String, Option<String>)| format!("{kind}={}", name.as_deref().unwrap_or("(default)"));
    entity.iter().map(part).collect::<Vec<_>>().join(" ")
}

/// Outside text, for a row of a plan.
impl fmt::Display for Item {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset { topic, partition, .. } => write!(out, "commit in {topic} p{partition}"),
            Self::Group { group } => write!(out, "group {group}"),
            Self::Records { topic, partition } => write!(out, "new records in {topic} p{partition}"),
            Self::Topic { topic } => write!(out, "topic {topic}"),
            Self::Partitions { topic } => write!(out, "partitions of {topic}"),
            Self::LogStart { topic, partition } => write!(out, "first offset of {topic} p{partition}"),
            Self::Replicas { topic, partition } => write!(out, "replicas of {topic} p{partition}"),
            Self::Leader { topic, partition } => write!(out, "leader of {topic} p{partition}"),
            Self::Config { owner, key } => write!(out, "{key} of {}", owner_name(owner)),
            Self::Acl(Acl { principal, resource_type, resource, pattern, operation, permission, host }) => {
                write!(
                    out,
                    "{permission} {principal} {operation} on {resource_type} {resource} ({pattern}) from {host}"
                )
            }
            Self::Connector(item) => write!(out, "{item}"),
            Self::Quota { entity, key } => write!(out, "{key} of {}", entity_name(entity)),
            Self::User { user, mechanism } => write!(out, "{mechanism} password of {user}"),
            Self::Subject { subject } => write!(out, "latest version of {subject}"),
            Self::Compatibility { subject } => write!(out, "compatibility of {subject}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brokers_own_spelling_of_a_config_is_the_same_value() {
        let agree = |left: &str, right: &str| ItemValue::Text(left.into()).agrees_with(&ItemValue::Text(right.into()));
        assert!(agree("0.50", "0.5") && agree("TRUE", "true") && agree("compact, delete", "compact,delete"));
        assert!(!agree("compact", "compact,delete") && !agree("1", "10") && !agree("Gzip", "gzip") && !agree("", "0"));
    }

    #[test]
    fn stored_steps_keep_their_form() {
        for stored in [
            r#"{"item":"offset","group":"g","topic":"t","partition":3,"before":null,"after":9007199254740993,"note":null}"#,
            r#"{"item":"config","owner":{"broker":null},"key":"k","before":{"secret":true},"after":"1","note":null}"#,
            r#"{"item":"quota","entity":[["user",null]],"key":"k","before":"1","after":null,"note":"n"}"#,
            r#"{"item":"offset","group":"g","topic":"t","partition":0,"before":1,"after":null,"note":null,"commit_before":{"metadata":"m","leader_epoch":2}}"#,
            r#"{"item":"replicas","topic":"t","partition":0,"before":"1,2","after":"3,2","note":null}"#,
            r#"{"item":"leader","topic":"t","partition":0,"before":2,"after":1,"note":null}"#,
            r#"{"item":"group","group":"g","before":true,"after":null,"note":null}"#,
        ] {
            assert_eq!(serde_json::to_string(&serde_json::from_str::<Step>(stored).unwrap()).unwrap(), stored);
        }
    }
}
