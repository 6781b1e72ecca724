//! Configs, subjects, ACLs, quotas and users.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::values::{LaneError, hex, topic_id};
use super::{RunClock, Wire};
use crate::cluster::history::looks_like_a_login;
use crate::projection as own;
use crate::projection::subjects;

/// The published configs.
#[derive(Serialize, Deserialize)]
pub struct Configs {
    /// Each once, since most are the same in every topic.
    entries: Vec<Config>,
    /// Each with its id.
    topics: BTreeMap<Arc<str>, (String, Described)>,
    brokers: BTreeMap<i32, Described>,
}

#[derive(Serialize, Deserialize)]
struct Config {
    name: String,
    value: Option<String>,
    sensitive: bool,
    source: String,
    read_only: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Described {
    /// By their places.
    Entries(Vec<usize>),
    Error(LaneError),
}

impl Config {
    fn of(config: &own::ConfigEntry) -> Self {
        let value = config.value.text().filter(|text| !looks_like_a_login(text)).map(str::to_owned);
        let sensitive = value.is_none() && config.value != own::ConfigValue::Unset;
        Self {
            name: config.name.clone(),
            value,
            sensitive,
            source: config.source.name().into(),
            read_only: config.read_only,
        }
    }

    fn restore(self) -> Arc<own::ConfigEntry> {
        use own::ConfigSource::*;
        let source = [Topic, Broker, Cluster, File, Default].into_iter().find(|known| known.name() == self.source);
        let value = match self.value {
            _ if self.sensitive => own::ConfigValue::Sensitive,
            Some(text) => own::ConfigValue::Text(text),
            None => own::ConfigValue::Unset,
        };
        Arc::new(own::ConfigEntry {
            name: self.name,
            value,
            source: source.unwrap_or(Unknown),
            read_only: self.read_only,
        })
    }
}

impl Wire for Configs {
    type Table = own::Configs;

    fn of(table: &own::Configs, _: RunClock) -> Self {
        let mut entries = Vec::new();
        let mut places = HashMap::new();
        let mut place_of = |config: &Arc<own::ConfigEntry>| {
            *places.entry(config.clone()).or_insert_with(|| {
                entries.push(Config::of(config));
                entries.len() - 1
            })
        };
        let mut described = |result: &own::ConfigsResult| match result {
            Ok(set) => Described::Entries(set.entries().iter().map(&mut place_of).collect()),
            Err(problem) => Described::Error(LaneError::of(problem)),
        };
        // In order, so that the same configs give the same bytes.
        let topics = BTreeMap::from_iter(&table.topics).into_iter();
        let topics = topics.map(|(name, (id, result))| (name.clone(), (hex(*id), described(result)))).collect();
        let brokers = table.brokers.iter().map(|(&id, it)| (id, described(it))).collect();
        Self { entries, topics, brokers }
    }

    fn restore(self, _: RunClock) -> own::Configs {
        let entries: Vec<_> = self.entries.into_iter().map(Config::restore).collect();
        let described = |result| match result {
            Described::Entries(places) => Ok(places.into_iter().filter_map(|at| entries.get(at).cloned()).collect()),
            Described::Error(error) => Err(Arc::new(error.restore())),
        };
        own::Configs {
            topics: self.topics.into_iter().map(|(name, (id, it))| (name, (topic_id(&id), described(it)))).collect(),
            brokers: self.brokers.into_iter().map(|(id, it)| (id, described(it))).collect(),
        }
    }
}

/// The published subjects.
#[derive(Serialize, Deserialize)]
pub struct Subjects {
    subjects: BTreeMap<Arc<str>, Subject>,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    versions: Option<BTreeMap<u32, Version>>,
    topics: Vec<Arc<str>>,
    referenced_by: Vec<Arc<str>>,
}

#[derive(Serialize, Deserialize)]
struct Version {
    id: Option<u32>,
    kind: String,
    /// Each name, subject and version.
    references: Vec<(String, String, i32)>,
    seen_in: Vec<Arc<str>>,
}

impl Wire for Subjects {
    type Table = subjects::Subjects;

    fn of(table: &Self::Table, _: RunClock) -> Self {
        let version = |version: &subjects::SubjectVersion| {
            let reference = |to: &subjects::Reference| (to.name.clone(), to.subject.clone(), to.version);
            let references = version.references.iter().map(reference).collect();
            (
                version.version,
                Version {
                    id: version.id,
                    kind: version.kind.name().into(),
                    references,
                    seen_in: version.seen_in.clone(),
                },
            )
        };
        let subject = |subject: &Arc<subjects::Subject>| {
            let versions = subject.versions.as_ref().map(|versions| versions.iter().map(version).collect());
            (
                subject.name.clone(),
                Subject { versions, topics: subject.topics.clone(), referenced_by: subject.referenced_by.clone() },
            )
        };
        Self { subjects: table.subjects.iter().map(subject).collect() }
    }

    fn restore(self, _: RunClock) -> Self::Table {
        use subjects::SchemaKind::*;
        let reference = |(name, subject, version)| subjects::Reference { name, subject, version };
        let version = |(version, Version { id, kind, references, seen_in })| {
            let kind = [Avro, Protobuf, Json].into_iter().find(|known| known.name() == kind).unwrap_or(Other);
            let references = references.into_iter().map(reference).collect();
            subjects::SubjectVersion { version, id, kind, references, seen_in }
        };
        let subject = |(name, Subject { versions, topics, referenced_by })| {
            let versions = versions.map(|versions| versions.into_iter().map(version).collect());
            Arc::new(subjects::Subject { name, versions, topics, referenced_by })
        };
        subjects::Subjects { subjects: self.subjects.into_iter().map(subject).collect() }
    }
}

/// The published ACLs.
#[derive(Serialize, Deserialize)]
pub struct Acls {
    acls: Vec<own::Acl>,
}

impl Wire for Acls {
    type Table = Vec<own::Acl>;

    fn of(table: &Self::Table, _: RunClock) -> Self {
        Self { acls: table.clone() }
    }

    fn restore(self, _: RunClock) -> Self::Table {
        self.acls
    }
}

/// The published quotas.
#[derive(Serialize, Deserialize)]
pub struct Quotas {
    quotas: Vec<Quota>,
}

#[derive(Serialize, Deserialize)]
struct Quota {
    /// Each kind and name.
    entity: Vec<(String, Option<String>)>,
    name: String,
    value: f64,
}

impl Wire for Quotas {
    type Table = Vec<own::Quota>;

    fn of(table: &Self::Table, _: RunClock) -> Self {
        let quota = |quota: &own::Quota| Quota {
            entity: quota.entity.iter().map(|part| (part.kind.clone(), part.name.clone())).collect(),
            name: quota.key.clone(),
            // JSON has neither infinities nor NaN.
            value: if quota.value.is_finite() { quota.value } else { f64::MAX },
        };
        Self { quotas: table.iter().map(quota).collect() }
    }

    fn restore(self, _: RunClock) -> Self::Table {
        let quota = |Quota { entity, name, value }| {
            let entity = entity.into_iter().map(|(kind, name)| own::QuotaEntity { kind, name }).collect();
            own::Quota { entity, key: name, value }
        };
        self.quotas.into_iter().map(quota).collect()
    }
}

/// The published SCRAM users.
#[derive(Serialize, Deserialize)]
pub struct Users {
    /// The iterations of each mechanism.
    users: BTreeMap<String, BTreeMap<String, i32>>,
}

impl Wire for Users {
    type Table = Vec<own::ScramUser>;

    fn of(table: &Self::Table, _: RunClock) -> Self {
        let credential = |credential: &own::ScramCredential| (credential.mechanism.to_owned(), credential.iterations);
        Self {
            users: table
                .iter()
                .map(|user| (user.name.clone(), user.credentials.iter().map(credential).collect()))
                .collect(),
        }
    }

    fn restore(self, _: RunClock) -> Self::Table {
        let credential = |(mechanism, iterations): (String, _)| own::ScramCredential { mechanism, iterations };
        let user = |(name, all): (_, BTreeMap<_, _>)| own::ScramUser {
            name,
            credentials: all.into_iter().map(credential).collect(),
        };
        self.users.into_iter().map(user).collect()
    }
}
