//! What is worth remembering of each table, as plain fields that can be compared. No secret gets past here.

use std::any::Any;
use std::sync::{Arc, LazyLock, Weak};

use regex::Regex;

use super::ChangeKind;
use crate::projection::{Broker, ConfigEntry, ConfigSource, ConfigValue, ConfigsResult, LaneId, Snapshot};

/// Each field and its value, in the order of the fields.
pub type Facts = Vec<(String, String)>;

const HIDDEN: &str = "(hidden)";
const MAX_VALUE_BYTES: usize = 1000;

/// One look at the things of one kind.
pub struct Observation<'a> {
    /// `None` for one that is there but could not be read.
    pub entities: Box<dyn Iterator<Item = (String, Option<Facts>)> + 'a>,
    /// Whether a thing that it lacks has gone.
    pub is_whole: bool,
}

pub fn lane_of(kind: ChangeKind) -> LaneId {
    match kind {
        ChangeKind::Broker | ChangeKind::Topic | ChangeKind::Leader | ChangeKind::Group => LaneId::Topology,
        ChangeKind::BrokerConfig | ChangeKind::TopicConfig => LaneId::Configs,
        ChangeKind::Schema => LaneId::Subjects,
    }
}

/// The table that a kind is read from. It tells that table from a later one, and does not keep it in memory.
pub type WeakTable = Weak<dyn Any + Send + Sync>;

pub fn table_of(kind: ChangeKind, snapshot: &Snapshot) -> Option<WeakTable> {
    fn weak<T: Any + Send + Sync>(table: &Option<Arc<T>>) -> Option<WeakTable> {
        Some(Arc::<T>::downgrade(table.as_ref()?))
    }
    match kind {
        ChangeKind::Broker | ChangeKind::Topic | ChangeKind::Leader => weak(&snapshot.topology),
        ChangeKind::Group => weak(&snapshot.groups),
        ChangeKind::BrokerConfig | ChangeKind::TopicConfig => weak(&snapshot.configs),
        ChangeKind::Schema => weak(&snapshot.subjects),
    }
}

fn entity(name: impl ToString, facts: Option<impl IntoIterator<Item = (String, String)>>) -> (String, Option<Facts>) {
    let mut facts = facts.map(Vec::from_iter);
    facts.iter_mut().for_each(|facts| facts.sort_unstable());
    (name.to_string(), facts)
}

fn whole<'a>(entities: impl Iterator<Item = (String, Option<Facts>)> + 'a) -> Observation<'a> {
    Observation { entities: Box::new(entities), is_whole: true }
}

/// `None` until its table has been read.
pub fn observe(kind: ChangeKind, snapshot: &Snapshot) -> Option<Observation<'_>> {
    let topology = snapshot.topology.as_ref()?;
    let topics = topology.topics.values();
    Some(match kind {
        ChangeKind::Broker => {
            let brokers = topology.brokers.iter();
            let address = |broker: &Broker| Some([("address".into(), broker.address.to_string())]);
            whole(brokers.map(move |broker| entity(broker.id, address(broker))))
        }
        ChangeKind::Topic => whole(topics.map(|topic| {
            let id = ("id".into(), format!("{:032x}", u128::from_be_bytes(topic.id.0)));
            entity(&topic.name, Some([id, ("partitions".into(), topic.partitions.len().to_string())]))
        })),
        ChangeKind::Leader => whole(topics.map(|topic| {
            let leader = |id: Option<i32>| id.map_or("none".into(), |id| id.to_string());
            let leaders =
                topic.partitions.iter().map(|partition| (format!("p{}", partition.id), leader(partition.leader)));
            entity(&topic.name, Some(leaders))
        })),
        ChangeKind::TopicConfig => {
            let configs = snapshot.configs.as_ref()?;
            whole(topics.map(|topic| {
                let described = configs.topics.get(&topic.name).map(|(_, described)| described);
                let is_own = |source| source == ConfigSource::Topic;
                entity(&topic.name, described.and_then(|result| settings(result, is_own)))
            }))
        }
        // A broker that is down is remembered, to be compared when it returns.
        ChangeKind::BrokerConfig => {
            let brokers = snapshot.configs.as_ref()?.brokers.iter();
            let entities = brokers.map(|(id, described)| entity(id, settings(described, ConfigSource::is_override)));
            Observation { is_whole: false, ..whole(entities) }
        }
        ChangeKind::Group => {
            let groups = snapshot.groups.as_ref()?;
            let entities = groups.by_name.values().map(|group| {
                let members = group.members.as_ref().map(|members| {
                    let host = |host: &str| host.trim_start_matches('/').to_owned();
                    members.iter().map(move |member| {
                        (member.id.clone(), format!("{} on {}", member.client_id, host(&member.host)))
                    })
                });
                entity(&group.name, members)
            });
            Observation { is_whole: !groups.partial, ..whole(entities) }
        }
        ChangeKind::Schema => {
            let entities = snapshot.subjects.as_ref()?.subjects.iter().map(|subject| {
                let versions = subject.versions.as_ref().map(|versions| {
                    let id = |id: Option<u32>| id.map_or("no id".into(), |id| format!("id {id}"));
                    versions.iter().map(move |version| (format!("v{}", version.version), id(version.id)))
                });
                entity(&subject.name, versions)
            });
            Observation {
                entities: Box::new(entities),
                is_whole: snapshot.lane(LaneId::Subjects).is_none_or(|health| health.error.is_none()),
            }
        }
    })
}

fn settings(described: &ConfigsResult, is_own: fn(ConfigSource) -> bool) -> Option<Facts> {
    let own = described.as_ref().ok()?.entries().iter().filter(|config| is_own(config.source));
    Some(own.filter_map(|config| Some((config.name.clone(), stored_value(config)?))).collect())
}

/// A plug-in's setting can carry a login under any name, so the value's shape counts too.
pub fn looks_like_a_login(text: &str) -> bool {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?i)://\S*@|(password|passwd|pwd|secret|token|credentials?|key|sig)["']?\s*[=:]|-----BEGIN"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    LOGIN.is_match(text)
}

fn stored_value(config: &ConfigEntry) -> Option<String> {
    match &config.value {
        ConfigValue::Unset => None,
        ConfigValue::Text(text) if text.len() > MAX_VALUE_BYTES && !looks_like_a_login(text) => {
            Some(format!("({} bytes, checksum {:08x})", text.len(), crc32c::crc32c(text.as_bytes())))
        }
        ConfigValue::Text(text) if !looks_like_a_login(text) => Some(text.clone()),
        ConfigValue::Text(_) | ConfigValue::Sensitive => Some(HIDDEN.into()),
    }
}
