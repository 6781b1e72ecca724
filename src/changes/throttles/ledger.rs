//! Which throttles klane has set and not yet removed, and what they replaced. Kafka keeps no owner for a config.
//!
//! The file is written before a throttle is sent, and an entry goes only once the cluster has taken its removal.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Throttle;
use super::configs::ThrottleConfigs;
use crate::changes::journal::{self, Journal};
use crate::changes::{ItemValue, Step};
use crate::config::{VersionedFile, create_private_dir, lock_file};
use crate::model::{ErrorCode, Problem, off_thread};
use crate::projection::{PartitionName, Reassignments, ThrottleSide, ThrottledReplica, ThrottledReplicas};

/// This is a stored format: it may only gain optional fields.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Ledger {
    rates: Vec<OwnRate>,
    replicas: Vec<OwnReplicas>,
    /// The moves that the rates were set for.
    moves: BTreeSet<PartitionName>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
struct OwnRate {
    broker: i32,
    side: ThrottleSide,
    /// What someone else had set, if anything.
    before: ItemValue,
    /// The value that klane set last, after any earlier one of its own. A crash may leave either in force.
    set: Vec<ItemValue>,
    /// Its broker was down when it was to be removed, and the user has been told.
    is_overdue: bool,
}

/// The entries that klane added to a topic's list.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
struct OwnReplicas {
    /// Its number in the journal. One change's entries go together, so that a long drain adds few changes to it.
    change: u64,
    topic: Arc<str>,
    side: ThrottleSide,
    added: BTreeSet<ThrottledReplica>,
}

impl OwnRate {
    /// If not, it was removed or someone has set another since, which is theirs. Kafka before 2.6 hides the value.
    fn is_in_force(&self, now: &ItemValue) -> bool {
        self.set.contains(now) || *now == ItemValue::Secret
    }
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        self.rates.is_empty() && self.replicas.is_empty()
    }

    pub fn brokers(&self) -> BTreeSet<i32> {
        self.rates.iter().map(|own| own.broker).collect()
    }

    pub fn topics(&self) -> BTreeSet<Arc<str>> {
        self.replicas.iter().map(|own| own.topic.clone()).collect()
    }

    /// Takes note of a throttle, and gives the steps that set it. What is there already does not become klane's.
    pub fn claim(&mut self, change: u64, throttle: &Throttle, configs: &ThrottleConfigs) -> Vec<Step> {
        let mut steps = Vec::new();
        for (&(broker, side), rate) in &throttle.rates {
            let Some(step) = configs.rate_step(broker, side, ItemValue::Text(rate.to_string())) else { continue };
            let earlier = self.rates.iter().position(|own| own.broker == broker && own.side == side);
            let own = match earlier.map(|place| self.rates.remove(place)).filter(|own| own.is_in_force(&step.before)) {
                Some(own) => OwnRate { set: vec![step.before.clone(), step.after.clone()], is_overdue: false, ..own },
                // A value that cannot be read could not be restored.
                None if step.before == ItemValue::Secret => continue,
                None => OwnRate {
                    broker,
                    side,
                    before: step.before.clone(),
                    set: vec![step.after.clone()],
                    is_overdue: false,
                },
            };
            self.rates.push(own);
            steps.push(step);
        }
        for ((topic, side), wanted) in &throttle.replicas {
            self.moves.extend(wanted.iter().map(|replica| (topic.clone(), replica.partition)));
            let Some(ThrottledReplicas::Listed(mut listed)) = configs.replicas(topic, *side) else { continue };
            let added = wanted - &BTreeSet::from_iter(listed.iter().copied());
            listed.extend(&added);
            if let Some(step) = configs.replicas_step(topic, *side, &listed) {
                self.replicas.push(OwnReplicas { change, topic: topic.clone(), side: *side, added });
                steps.push(step);
            }
        }
        steps
    }

    /// The part that no move under way needs. Someone else's move needs klane's rate only if the broker has no other.
    pub fn unneeded(&self, moves: &Reassignments) -> Self {
        let is_moving =
            |own: &&OwnReplicas| own.added.iter().any(|entry| moves.get(&own.topic, entry.partition).is_some());
        let running: BTreeSet<u64> = self.replicas.iter().filter(is_moving).map(|own| own.change).collect();
        let own_moves = self.moves.iter().filter_map(|(topic, id)| moves.get(topic, *id));
        let in_own_moves: BTreeSet<i32> = own_moves.flat_map(|one| one.replicas.iter().copied()).collect();
        let is_needed = |own: &OwnRate| {
            in_own_moves.contains(&own.broker) || own.before == ItemValue::Absent && moves.has_broker(own.broker)
        };
        Self {
            moves: self.moves.iter().filter(|(topic, id)| moves.get(topic, *id).is_none()).cloned().collect(),
            rates: self.rates.iter().filter(|own| !is_needed(own)).cloned().collect(),
            replicas: self.replicas.iter().filter(|own| !running.contains(&own.change)).cloned().collect(),
        }
    }

    /// The steps that remove all of it, from the brokers and topics that have answered.
    pub fn removal(&self, configs: &ThrottleConfigs) -> Vec<Step> {
        let mut steps = Vec::new();
        for topic in self.topics() {
            for side in ThrottleSide::BOTH {
                let own = self.replicas.iter().filter(|own| own.topic == topic && own.side == side);
                let added: BTreeSet<&ThrottledReplica> = own.flat_map(|own| &own.added).collect();
                let Some(ThrottledReplicas::Listed(mut listed)) = configs.replicas(&topic, side) else { continue };
                listed.retain(|entry| !added.contains(entry));
                steps.extend(configs.replicas_step(&topic, side, &listed));
            }
        }
        for own in &self.rates {
            let before = self.replaced_rate(own.broker, own.side, configs);
            steps.extend(before.and_then(|before| configs.rate_step(own.broker, own.side, before)));
        }
        steps
    }

    /// If the broker's rate is klane's, what it had before.
    pub fn replaced_rate(&self, broker: i32, side: ThrottleSide, configs: &ThrottleConfigs) -> Option<ItemValue> {
        let now = configs.own_rate(broker, side)?;
        let own = self.rates.iter().find(|own| own.broker == broker && own.side == side && own.is_in_force(&now))?;
        Some(own.before.clone())
    }

    /// Gives those of these brokers that were not overdue yet. One that never comes back is then reported only once.
    pub fn mark_overdue(&mut self, brokers: &BTreeSet<i32>) -> BTreeSet<i32> {
        let mut newly = BTreeSet::new();
        for own in self.rates.iter_mut().filter(|own| brokers.contains(&own.broker) && !own.is_overdue) {
            own.is_overdue = true;
            newly.insert(own.broker);
        }
        newly
    }

    /// Drops what has been removed, which is as much of `removed` as these configs were read for.
    pub fn forget(&mut self, removed: &Self, configs: &ThrottleConfigs) {
        self.moves = &self.moves - &removed.moves;
        self.rates.retain(|own| !(removed.rates.contains(own) && configs.brokers.contains_key(&own.broker)));
        self.replicas.retain(|own| !(removed.replicas.contains(own) && configs.topics.contains_key(&own.topic)));
    }
}

/// One cluster's ledger, beside its journal.
#[derive(Clone)]
pub struct LedgerFile(pub Journal);

impl LedgerFile {
    pub const NAME: &str = "throttles";

    fn file(&self) -> VersionedFile {
        VersionedFile { folder: self.0.path(""), name: Self::NAME, error_code: ErrorCode::Store }
    }

    pub async fn load(&self) -> Result<Ledger, Problem> {
        let file = self.file();
        off_thread(move || file.load()).await
    }

    /// The caller holds the lock. An empty ledger leaves no file, which is how other klanes see at a glance that it is.
    pub async fn save(&self, ledger: Ledger) -> Result<(), Problem> {
        let file = self.file();
        off_thread(move || match ledger.is_empty() {
            true if !file.path().exists() => Ok(()),
            true => std::fs::remove_file(file.path()).map_err(|error| journal::failed(&file.path(), &error)),
            false => file.change(|stored| *stored = ledger),
        })
        .await
    }

    /// Held from reading the cluster's throttles until they have been changed. It ends when the file is dropped.
    pub async fn lock(&self, patience: Duration) -> Result<File, Problem> {
        let folder = self.0.path("");
        off_thread(move || {
            let path = folder.join("moves.lock");
            let locked = create_private_dir(&folder).and_then(|()| lock_file(&path, patience));
            locked.map_err(|error| journal::failed(&path, &error))?.ok_or_else(|| {
                Problem::new(ErrorCode::Busy, "another klane is changing this cluster's throttles", "Try again.")
            })
        })
        .await
    }
}
