//! Masking rules, the production mark and `writable = false` belong to a cluster, so they hold however it is reached.
//!
//! An entry of the config file applies at once if the connection dials one of its addresses. It also applies as soon as
//! the cluster turns out to have the entry's id.

mod ids;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::{ArcSwap, ArcSwapOption};

use super::decoding::{MaskRule, mask};
use super::file::{ClusterConfig, ConfigFile};
use super::{Address, CliOverrides, ConnectionSettings, Paths};
use crate::model::{ErrorCode, Problem, time};
use ids::ClusterIds;

/// What the entries that apply ask for. Nothing is ever taken out of it.
#[derive(Clone, Default)]
pub struct ActiveProtection {
    entries: BTreeSet<String>,
    pub production: bool,
    pub forbids_unlock: bool,
    pub rules: Vec<Arc<MaskRule>>,
}

/// A cluster that the config file masks, whether or not it is the open one.
pub struct MaskedCluster {
    pub id: Option<String>,
    /// The entry's name and its addresses.
    pub names: Vec<String>,
    /// They say what is hidden. No hash key has been read for them.
    pub rules: Vec<MaskRule>,
}

/// What an entry's own brokers gave as their id, if they answered.
pub type ClusterIdReply = (String, Option<String>);

/// Decides which entries' masking rules and production mark apply to the open cluster.
#[derive(Default)]
pub struct Protection {
    config: Option<ConfigSources>,
    /// Those that mask or mark their cluster, or forbid unlocking it.
    entries: Vec<ProtectedEntry>,
    route: Addresses,
    expected_id: Option<String>,
    in_force: ArcSwap<ActiveProtection>,
    /// The id of the cluster for which `in_force` is known to be complete.
    settled_for: ArcSwapOption<Option<String>>,
    wants_unlock: AtomicBool,
}

struct ConfigSources {
    file: Arc<ConfigFile>,
    overrides: CliOverrides,
    paths: Paths,
}

struct ProtectedEntry {
    name: String,
    /// As the config file gives it. It leaves addresses no say.
    id: Option<String>,
    route: Addresses,
}

#[derive(Default, PartialEq)]
struct Addresses {
    /// The bootstrap addresses, after any mapping.
    dialled: BTreeSet<Address>,
    /// The local ends of the tunnels to the other brokers.
    tunnel_ends: BTreeSet<Address>,
    /// The bootstrap addresses and the brokers behind the tunnels.
    named: BTreeSet<Address>,
}

impl Addresses {
    fn of(ConnectionSettings { bootstrap, broker_map, .. }: &ConnectionSettings) -> Self {
        Self {
            dialled: bootstrap.iter().map(|address| broker_map.get(address).unwrap_or(address).clone()).collect(),
            tunnel_ends: broker_map.values().cloned().collect(),
            named: bootstrap.iter().chain(broker_map.keys()).cloned().collect(),
        }
    }

    fn key(&self) -> String {
        Vec::from_iter(self.dialled.iter().map(Address::to_string)).join(",")
    }

    fn includes(&self, address: &Address) -> bool {
        self.dialled.iter().chain(&self.tunnel_ends).any(|own| own.is_same_as(address))
    }

    /// Whether these may be its brokers. Another port of a host is most often another listener, but not on this machine.
    fn resembles<'a>(&self, mut brokers: impl Iterator<Item = &'a Address>) -> bool {
        brokers.any(|broker| {
            self.named.iter().any(|own| own.is_same_as(broker) || own.has_host_of(broker) && !own.is_loopback())
        })
    }
}

impl fmt::Debug for Protection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Protection").field(&self.in_force().entries).finish()
    }
}

impl Protection {
    /// Blocks while a command that gives a hash key runs.
    pub(super) fn new(
        overrides: &CliOverrides,
        file: Arc<ConfigFile>,
        paths: &Paths,
        chosen: Option<&str>,
        connection: &ConnectionSettings,
    ) -> Result<Self, Problem> {
        let id_of = |cluster: &ClusterConfig| cluster.cluster_id.as_deref().map(|id| id.trim().to_owned());
        let protects = |(_, cluster): &(&String, &ClusterConfig)| {
            cluster.production || !cluster.mask.is_empty() || cluster.writable == Some(false)
        };
        let entry = |(name, cluster): (&String, &ClusterConfig)| ProtectedEntry {
            name: name.clone(),
            id: id_of(cluster),
            route: overrides.route_of(name, &file).as_ref().map(Addresses::of).unwrap_or_default(),
        };
        let protection = Self {
            entries: file.clusters.iter().filter(protects).map(entry).collect(),
            route: Addresses::of(connection),
            expected_id: overrides.cluster_id.clone().or_else(|| id_of(file.clusters.get(chosen?)?)),
            config: Some(ConfigSources { file: file.clone(), overrides: overrides.clone(), paths: paths.clone() }),
            ..Self::default()
        };
        protection.adopt(|entry| {
            let is_dialled = || protection.route.dialled.iter().any(|address| entry.route.includes(address));
            chosen == Some(&entry.name) || entry.id.is_none() && is_dialled()
        })?;
        protection.expected_id.iter().try_for_each(|id| protection.adopt_by_id(id))?;
        Ok(protection)
    }

    pub fn in_force(&self) -> Arc<ActiveProtection> {
        self.in_force.load_full()
    }

    pub fn set_unlocked(&self, is_unlocked: bool) {
        self.wants_unlock.store(is_unlocked, Ordering::SeqCst);
    }

    /// An entry that forbids it ends it, even one that comes to apply later.
    pub fn is_unlocked(&self) -> bool {
        self.wants_unlock.load(Ordering::SeqCst) && !self.in_force.load().forbids_unlock
    }

    /// Rises whenever another entry comes to apply.
    pub fn generation(&self) -> u64 {
        self.in_force.load().entries.len() as u64
    }

    pub fn expected_id(&self) -> Option<&str> {
        self.expected_id.as_deref()
    }

    /// Whether what is in force can depend on the cluster's answer.
    pub fn needs_id(&self) -> bool {
        !self.entries.is_empty() || self.expected_id.is_some()
    }

    pub fn is_settled_for(&self, id: Option<&str>) -> bool {
        !self.needs_id() || self.settled_for.load().as_deref().is_some_and(|settled| settled.as_deref() == id)
    }

    /// The entries whose own brokers must be asked for their id, to tell whether they are this cluster.
    pub fn unidentified(&self, id: Option<&str>, brokers: &[Address]) -> Vec<(String, CliOverrides)> {
        let Some(config) = &self.config else { return Vec::new() };
        let ids = self.ids();
        let in_force = self.in_force();
        let now = time::now_ms();
        let is_due = |entry: &&ProtectedEntry| {
            // A cluster that was built anew has another id, behind the same addresses.
            let is_doubtful = ids.of(&entry.route.key()) != id && entry.route.resembles(brokers.iter());
            entry.id.is_none()
                && !in_force.entries.contains(&entry.name)
                && ids.is_due(&entry.route.key(), is_doubtful, now)
        };
        let due = self.entries.iter().filter(|_| id.is_some()).filter(is_due);
        due.map(|entry| (entry.name.clone(), config.overrides.of_cluster(&entry.name))).collect()
    }

    /// Takes on the entries of the cluster with this id and these brokers. It may block.
    pub fn settle(&self, id: Option<&str>, brokers: &[Address], answers: &[ClusterIdReply]) -> Result<(), Problem> {
        if let Some(expected) = self.expected_id().filter(|&expected| id != Some(expected)) {
            let cause = format!("this address leads to the cluster {}, not {expected}", id.unwrap_or("with no id"));
            let next_step = "Check the address and any tunnel, or correct `cluster_id`.";
            return Err(Problem::new(ErrorCode::WrongCluster, cause, next_step));
        }
        let mut ids = self.ids();
        let replies = self.entries.iter().filter(|entry| entry.id.is_none()).filter_map(|entry| {
            let key = entry.route.key();
            match answers.iter().find(|(name, _)| *name == entry.name) {
                Some((_, answer)) => Some((key, answer.clone())),
                None => (entry.route == self.route && ids.of(&key) != id).then(|| (key, id.map(str::to_owned))),
            }
        });
        let replies: Vec<_> = replies.collect();
        if let Some(config) = self.config.as_ref().filter(|_| !replies.is_empty()) {
            ids.learn(&config.paths, &replies, time::now_ms());
        }
        self.adopt(|entry| match (entry.id(&ids), id) {
            (Some(own), Some(id)) => own == id,
            _ => entry.route.resembles(brokers.iter().chain(&self.route.named)),
        })?;
        self.settled_for.store(Some(Arc::new(id.map(str::to_owned))));
        Ok(())
    }

    /// For a cluster that cannot be asked: takes on the entries that are known to have this id. It may block.
    pub fn adopt_by_id(&self, id: &str) -> Result<(), Problem> {
        let ids = self.ids();
        self.adopt(|entry| entry.id(&ids) == Some(id))
    }

    /// A rule with a mistake is left out here. Opening its cluster reports it.
    pub fn masked_clusters(&self) -> Vec<MaskedCluster> {
        let (Some(config), ids) = (&self.config, self.ids()) else { return Vec::new() };
        let masked = |entry: &ProtectedEntry| {
            let written = config.file.clusters.get(&entry.name).into_iter().flat_map(|cluster| &cluster.mask);
            let addresses = entry.route.named.iter().chain(&entry.route.dialled).map(Address::to_string);
            MaskedCluster {
                id: entry.id(&ids).map(str::to_owned),
                names: [entry.name.clone()].into_iter().chain(addresses).collect(),
                rules: written.filter_map(|rule| mask::parse(rule, &config.file).ok()).collect(),
            }
        };
        self.entries.iter().map(masked).filter(|cluster| !cluster.rules.is_empty()).collect()
    }

    fn ids(&self) -> ClusterIds {
        let config = self.config.as_ref().filter(|_| !self.entries.is_empty());
        config.map(|config| ClusterIds::load(&config.paths)).unwrap_or_default()
    }

    fn adopt(&self, applies: impl Fn(&ProtectedEntry) -> bool) -> Result<(), Problem> {
        let Some(ConfigSources { file, paths, .. }) = &self.config else { return Ok(()) };
        let is_new = |entry: &&ProtectedEntry| !self.in_force().entries.contains(&entry.name) && applies(entry);
        for (name, cluster) in
            self.entries.iter().filter(is_new).filter_map(|entry| file.clusters.get_key_value(&entry.name))
        {
            let rules = cluster.mask.iter().map(|rule| mask::resolve(rule, file, paths).map(Arc::new));
            let rules: Vec<_> = rules.collect::<Result<_, _>>()?;
            self.in_force.rcu(|before| {
                let mut now = ActiveProtection::clone(before);
                if now.entries.insert(name.clone()) {
                    now.production |= cluster.production;
                    now.forbids_unlock |= cluster.writable == Some(false);
                    now.rules.extend(rules.iter().cloned());
                    // An index's fingerprint follows the rules' order, which must not depend on how they came to apply.
                    now.rules.sort_by_key(|rule| rule.place);
                }
                now
            });
        }
        Ok(())
    }
}

impl ProtectedEntry {
    fn id<'a>(&'a self, ids: &'a ClusterIds) -> Option<&'a str> {
        self.id.as_deref().or_else(|| ids.of(&self.route.key()))
    }
}
