//! The configs of topics and brokers.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::TopicId;
use crate::model::Problem;

/// The configs of all topics and brokers.
#[derive(Clone, Debug, Default)]
pub struct Configs {
    pub topics: HashMap<Arc<str>, (TopicId, ConfigsResult)>,
    pub brokers: BTreeMap<i32, ConfigsResult>,
}

/// One topic's or broker's configs. Rights are given topic by topic, so each fails alone.
pub type ConfigsResult = Result<ConfigSet, Arc<Problem>>;

/// The configs of one topic or broker.
/// Overrides first, then by name. Most entries are the same in every topic, and are shared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConfigSet(Arc<[Arc<ConfigEntry>]>);

/// One config of a topic or broker.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConfigEntry {
    pub name: String,
    pub value: ConfigValue,
    pub source: ConfigSource,
    /// Changing it takes a restart.
    pub read_only: bool,
}

/// A config's value, as far as it may be shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConfigValue {
    Text(String),
    Unset,
    /// A secret. If the broker sent it, it was dropped on arrival.
    Sensitive,
}

/// Where a value comes from, the strongest first, numbered as in the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ConfigSource {
    Topic = 1,
    /// Set on one running broker.
    Broker,
    /// Set on all running brokers.
    Cluster,
    /// A broker's properties file.
    File,
    Default,
    Unknown,
}

impl ConfigSource {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether somebody chose the value.
    pub fn is_override(self) -> bool {
        self < Self::Default
    }
}

impl ConfigValue {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Unset | Self::Sensitive => None,
        }
    }
}

impl ConfigSet {
    pub fn entries(&self) -> &[Arc<ConfigEntry>] {
        &self.0
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|config| config.name == name)?.value.text()
    }
}

impl FromIterator<Arc<ConfigEntry>> for ConfigSet {
    fn from_iter<Entries: IntoIterator<Item = Arc<ConfigEntry>>>(entries: Entries) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_unstable_by(|a, b| (a.source, &a.name).cmp(&(b.source, &b.name)));
        Self(entries.into())
    }
}
