//! How the cluster last looked, and what differs now.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::change::{ChangeAction, ChangeKind, ClusterChange, FieldChange};
use super::facts::{Facts, Observation};

/// How the cluster last looked.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LastSeen(BTreeMap<ChangeKind, KnownKind>);

#[derive(Debug, Serialize, Deserialize)]
struct KnownKind {
    at: i64,
    /// Tells logins apart, since each may see other topics and groups.
    viewer: u32,
    /// Tells the ways to the cluster apart, since each listener gives the brokers other addresses.
    listener: Option<u32>,
    #[serde(rename = "things")]
    entities: BTreeMap<String, PackedFacts>,
    /// Those that the last look could not read, and when each last could be, if ever.
    unread: BTreeMap<String, Option<i64>>,
}

/// Facts in one allocation. As two strings each, a large cluster's leaders would take twenty times the memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Facts", into = "Facts")]
struct PackedFacts(Box<[u8]>);

impl From<Facts> for PackedFacts {
    fn from(facts: Facts) -> Self {
        Self(postcard::to_allocvec(&facts).unwrap_or_default().into())
    }
}

impl From<PackedFacts> for Facts {
    fn from(packed: PackedFacts) -> Self {
        postcard::from_bytes(&packed.0).unwrap_or_default()
    }
}

/// When a look was taken, and by whom.
#[derive(Clone, Copy)]
pub struct ObservedAt {
    pub read_at: i64,
    pub noticed_at: i64,
    pub viewer: Viewer,
}

/// Hashes of the settings that decide what a klane sees.
#[derive(Clone, Copy, Debug, Default)]
pub struct Viewer {
    pub login: u32,
    pub listener: u32,
}

impl LastSeen {
    pub fn seen_at(&self, kind: ChangeKind) -> Option<i64> {
        self.0.get(&kind).map(|seen| seen.at)
    }

    /// A later read found everything of this kind as it was.
    pub fn confirm(&mut self, kind: ChangeKind, read_at: i64) {
        self.0.entry(kind).and_modify(|seen| seen.at = read_at.max(seen.at));
    }

    /// Takes each look of the other's that is later than its own.
    pub fn catch_up(&mut self, other: Self) {
        for (kind, seen) in other.0 {
            if self.seen_at(kind).is_none_or(|at| at < seen.at) {
                self.0.insert(kind, seen);
            }
        }
    }

    /// Adds what differs to `changes`, and says whether anything was learnt. The first look at a kind is no change.
    pub fn learn(
        &mut self,
        kind: ChangeKind,
        observation: Observation,
        observed: ObservedAt,
        changes: &mut Vec<ClusterChange>,
    ) -> bool {
        let ObservedAt { read_at, noticed_at, viewer: Viewer { login: viewer, listener } } = observed;
        let listener = Some(listener);
        let fresh = || KnownKind { at: read_at, viewer, listener, entities: BTreeMap::new(), unread: BTreeMap::new() };
        let earlier = self.0.remove(&kind);
        let is_comparable = earlier.as_ref().is_some_and(|earlier| earlier.viewer == viewer);
        let mut before = earlier.unwrap_or_else(fresh);
        let mut now = fresh();
        let has_other_addresses = kind == ChangeKind::Broker && before.listener != listener;
        // The coming and going of these is told by their topic or broker.
        let is_an_aspect = matches!(kind, ChangeKind::Leader | ChangeKind::TopicConfig | ChangeKind::BrokerConfig);
        let mut has_learnt = !is_comparable || has_other_addresses;
        let mut record = |name: &str, action, after: i64, details: Vec<FieldChange>| {
            has_learnt = true;
            let is_change =
                if action == ChangeAction::Changed { !details.is_empty() } else { is_comparable && !is_an_aspect };
            if is_change {
                let at = noticed_at;
                let after = after.min(noticed_at);
                changes.push(ClusterChange { at, after, kind, name: name.to_owned(), action, details });
            }
        };
        for (name, facts) in observation.entities {
            let old = before.entities.remove(&name).map(Facts::from);
            let last_read = before.unread.get(&name).copied().unwrap_or(old.as_ref().map(|_| before.at));
            match (&old, &facts, last_read) {
                (None, new, _) => {
                    record(&name, ChangeAction::Added, before.at, differences(&[], new.as_deref().unwrap_or(&[])))
                }
                (Some(old), Some(new), Some(after)) if old != new && !has_other_addresses => {
                    let mut details = differences(old, new);
                    details
                        .retain(|detail| kind != ChangeKind::Leader || (detail.old.is_some() && detail.new.is_some()));
                    record(&name, ChangeAction::Changed, after, details);
                }
                (Some(_), Some(_), None) => record(&name, ChangeAction::Changed, before.at, Vec::new()),
                _ => {}
            }
            if facts.is_none() {
                now.unread.insert(name.clone(), last_read);
            }
            now.entities.insert(name, facts.or(old).unwrap_or_default().into());
        }
        for (name, old) in before.entities {
            let last_read = before.unread.get(&name).copied().unwrap_or(Some(before.at));
            if observation.is_whole {
                record(
                    &name,
                    ChangeAction::Removed,
                    last_read.unwrap_or(before.at),
                    differences(&Facts::from(old), &[]),
                );
            } else {
                now.unread.insert(name.clone(), last_read);
                now.entities.insert(name, old);
            }
        }
        self.0.insert(kind, now);
        has_learnt
    }
}

fn differences(old: &[(String, String)], new: &[(String, String)]) -> Vec<FieldChange> {
    let mut fields: BTreeMap<&String, [Option<&String>; 2]> = BTreeMap::new();
    for (side, facts) in [old, new].into_iter().enumerate() {
        for (field, value) in facts {
            fields.entry(field).or_default()[side] = Some(value);
        }
    }
    let differing = fields.into_iter().filter(|(_, [old, new])| old != new);
    differing
        .map(|(field, [old, new])| FieldChange { field: field.clone(), old: old.cloned(), new: new.cloned() })
        .collect()
}
