//! An index that was built before a masking rule holds what the rule hides, so its records must not stay on disk.

use std::sync::Arc;
use std::time::Duration;

use super::{IndexContext, notice};
use crate::config::decoding::MaskRule;
use crate::index::store::{IndexIdentity, IndexStore, IndexWriter};
use crate::model::Warning;
use crate::payload::{Decoder, Mask};

/// For another klane's slice of a sync to end.
const PATIENCE: Duration = Duration::from_secs(1);

impl IndexContext {
    /// For every cluster that the config file masks, the open one or not. It asks no broker.
    pub fn enforce_masks(&self) -> Vec<Warning> {
        let protection = &self.records.client_settings.protection;
        let mut warnings = Vec::new();
        let mut enforce = |cluster_id: &str, rules: &[Arc<MaskRule>]| {
            for store in self.index_folder.stores(cluster_id) {
                warnings.extend(remove_exposed(&store, rules));
            }
        };
        for cluster in protection.masked_clusters() {
            let by_name =
                || cluster.names.iter().filter_map(|name| self.index_folder.cluster_ids(name).into_iter().next());
            let ids = cluster.id.clone().map_or_else(|| by_name().collect(), |id| vec![id]);
            let rules = Vec::from_iter(cluster.rules.into_iter().map(Arc::new));
            ids.iter().for_each(|id| enforce(id, &rules));
        }
        let rules = &protection.in_force().rules;
        if let Some(id) = (!rules.is_empty()).then(|| self.known_cluster()).flatten() {
            enforce(&id, rules);
        }
        warnings.dedup();
        warnings
    }
}

pub(super) fn digests(rules: &[Arc<MaskRule>], topic: &str) -> Vec<u64> {
    rules.iter().filter(|rule| rule.applies_to(topic)).flat_map(|rule| rule.digests()).collect()
}

/// Deletes the index's records unless all that the rules hide was hidden in them. Its policy stays for the next sync.
///
/// The first release did not note its rules, so of its indexes only the segments that show such a thing are deleted.
pub(super) fn remove_exposed(store: &Arc<IndexStore>, rules: &[Arc<MaskRule>]) -> Option<Warning> {
    let topic = &store.topic;
    let digests = digests(rules, topic);
    let exposed = || store.manifest().ok().filter(|manifest| !manifest.identity.hides(&digests));
    (!digests.is_empty()).then(exposed)??;
    let emptied = format!("so it was emptied; `klane index sync {topic}` builds it again");
    let remove = |writer: IndexWriter| {
        let Some(manifest) = exposed() else { return Ok(None) };
        let built = manifest.identity;
        let masked = Some([built.masked.as_deref().unwrap_or_default(), &digests].concat());
        // A klane that still runs without the rule must not fill the index again.
        let identity = IndexIdentity { decoding: IndexIdentity::NO_DECODING, masked, inherited: None, ..built.clone() };
        if built.masked.is_some() {
            return writer.start_anew(identity, manifest.policy).map(|()| Some(emptied));
        }
        let lost = writer.discard_exposed(&Decoder::with_mask(Mask::for_topic(rules, topic)))?;
        store.set_identity(IndexIdentity { inherited: Some(built.decoding), ..identity })?;
        Ok(match (lost, writer.latest()?.records()) {
            (0, _) => None,
            (_, 0) => Some(emptied),
            _ => Some(format!("so {lost} of its records were taken out; `klane index sync {topic}` reads them again")),
        })
    };
    let outcome = IndexWriter::new(store, PATIENCE).and_then(remove);
    let outcome =
        outcome.unwrap_or_else(|error| Some(format!("and could not be emptied: {}", error.problem(topic))))?;
    Some(notice(format!("the index of `{topic}` may hold something that today's masking rules hide, {outcome}")))
}
