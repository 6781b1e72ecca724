//! An index that was built before a masking rule holds what the rule hides, so its records must not stay on disk.

use std::sync::Arc;
use std::time::Duration;

use super::{IndexContext, notice};
use crate::config::decoding::MaskRule;
use crate::index::store::{IndexIdentity, IndexStore, IndexWriter};
use crate::model::Warning;

/// For another klane's slice of a sync to end.
const PATIENCE: Duration = Duration::from_secs(1);

impl IndexContext {
    /// For every cluster that the config file masks, the open one or not. It asks no broker.
    pub fn enforce_masks(&self) -> Vec<Warning> {
        let protection = &self.records.client.protection;
        let mut warnings = Vec::new();
        let mut enforce = |cluster_id: &str, rules: &[&MaskRule]| {
            for store in self.shelf.stores(cluster_id) {
                warnings.extend(empty_unless_masked(&store, &digests(rules.iter().copied(), &store.topic)));
            }
        };
        for cluster in protection.masked_clusters() {
            let by_name = || cluster.names.iter().filter_map(|name| self.shelf.cluster_ids(name).into_iter().next());
            let ids = cluster.id.clone().map_or_else(|| by_name().collect(), |id| vec![id]);
            ids.iter().for_each(|id| enforce(id, &Vec::from_iter(&cluster.rules)));
        }
        let rules = &protection.in_force().rules;
        if let Some(id) = (!rules.is_empty()).then(|| self.known_cluster()).flatten() {
            enforce(&id, &Vec::from_iter(rules.iter().map(Arc::as_ref)));
        }
        warnings.dedup();
        warnings
    }
}

pub(super) fn digests<'a>(rules: impl Iterator<Item = &'a MaskRule>, topic: &str) -> Vec<u64> {
    rules.filter(|rule| rule.applies_to(topic)).flat_map(MaskRule::digests).collect()
}

/// Deletes the index's records unless all of `masked` was hidden in them. Its policy stays for the next sync.
pub(super) fn empty_unless_masked(store: &Arc<IndexStore>, masked: &[u64]) -> Option<Warning> {
    let exposed = || store.manifest().ok().filter(|it| masked.iter().any(|rule| !it.identity.masked.contains(rule)));
    (!masked.is_empty()).then(exposed)??;
    let emptied = IndexWriter::new(store, PATIENCE).and_then(|writer| {
        let Some(manifest) = exposed() else { return Ok(()) };
        // No klane has this fingerprint, so one that still runs without the rule does not fill the index again.
        let masked = [&manifest.identity.masked, masked].concat();
        writer.start_anew(IndexIdentity { decoding: 0, masked, ..manifest.identity }, manifest.policy)
    });
    let topic = &store.topic;
    let found = "was built without one of today's masking rules";
    Some(notice(match emptied {
        Ok(()) => {
            format!("the index of `{topic}` {found}, so it was emptied; `klane index sync {topic}` builds it again")
        }
        Err(error) => format!("the index of `{topic}` {found}, and could not be emptied: {}", error.problem(topic)),
    }))
}
