//! Waiting until a change shows: on every broker, and then in the projection.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::moves::replica_list;
use super::observe::{in_acls, in_configs, in_quotas, in_users};
use super::{ChangeReport, Changes, Item, ItemValue, Step, StepResult};
use crate::kafka::change::ConfigOwner;
use crate::model::ErrorCode;
use crate::projection::{Reassignment, Snapshot};

/// How long klane waits for a change to show, and for one whose outcome is unknown.
pub const SETTLING: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(40);

impl Changes {
    /// Gives `false` if this user may not look, and otherwise waits for as long as it takes.
    pub(super) async fn wait_until_met(&self, steps: &[Step], broker: Option<i32>) -> bool {
        for turn in 1.. {
            broker.into_iter().for_each(|id| self.client.prefer_broker(id));
            match self.observe_steps(steps).await {
                Ok(_) if broker.is_some_and(|id| !self.client.still_prefers(id)) => {}
                Ok(values) if steps.iter().zip(&values).all(|(step, value)| step.is_met_by(value)) => break,
                Err(problem) if problem.code == ErrorCode::Denied => return false,
                _ => tokio::time::sleep(PAUSE * turn.min(12)).await,
            }
        }
        true
    }

    /// The next command may ask any broker. The caller bounds the wait.
    pub async fn wait_for_brokers(&self, report: &ChangeReport) -> bool {
        let done = report.steps.iter().filter(|(_, result)| result.outcome.is_ok());
        let steps: Vec<Step> = done.map(|(step, _)| step.clone()).collect();
        match steps.first().map(|step| &step.item) {
            // Whoever took the change is also who answers for it.
            None | Some(Item::Records { .. } | Item::Subject { .. } | Item::Compatibility { .. }) => true,
            Some(Item::Offset { .. } | Item::Group { .. } | Item::LogStart { .. }) => true,
            Some(Item::Connector(_)) => self.wait_for_workers(&steps).await,
            Some(_) => self.wait_on_every_broker(&steps).await,
        }
    }

    pub(super) async fn wait_on_every_broker(&self, steps: &[Step]) -> bool {
        let Ok(metadata) = self.client.metadata(Some(&[])).await else { return false };
        let each: Vec<(Self, i32)> = (metadata.topology.brokers.iter())
            .map(|broker| (Self { client: Arc::new(self.client.separate_client()), ..self.clone() }, broker.id))
            .collect();
        let waits: Vec<_> = each.iter().map(|(changes, id)| changes.wait_until_met(steps, Some(*id))).collect();
        join_all(waits).await.into_iter().all(|is_met| is_met)
    }
}

impl ChangeReport {
    pub fn is_shown_in(&self, snapshot: &Snapshot) -> bool {
        let mut done = self.steps.iter().filter(|(_, result)| result.outcome.is_ok() || result.written.is_some());
        done.all(|(step, result)| is_shown(step, result, snapshot).unwrap_or(true))
    }
}

/// `None` where the projection has no such table, so that no screen can show a stale one.
fn is_shown(step: &Step, result: &StepResult, snapshot: &Snapshot) -> Option<bool> {
    let item = &step.item;
    let marks = |topic: &str, partition: i32| {
        Some(*snapshot.watermarks.as_ref()?.topics.get(topic)?.partitions.get(partition as usize)?)
    };
    let value = match item {
        Item::Offset { group, topic, partition } => {
            let offsets = snapshot.offsets.as_ref()?.groups.get(group.as_str());
            let mut partitions = offsets.into_iter().flat_map(|offsets| &offsets.partitions);
            ItemValue::of_number(
                partitions
                    .find(|offsets| *offsets.topic == **topic && offsets.partition == *partition)
                    .and_then(|offsets| offsets.committed),
            )
        }
        Item::Group { group } => ItemValue::present_if(snapshot.groups.as_ref()?.by_name.contains_key(group.as_str())),
        Item::Topic { topic } => ItemValue::present_if(snapshot.topology.as_ref()?.topics.contains_key(topic.as_str())),
        Item::Partitions { topic } => {
            ItemValue::Number(snapshot.topology.as_ref()?.topics.get(topic.as_str())?.partitions.len() as i64)
        }
        Item::Records { topic, partition } => {
            return Some(marks(topic, *partition)?.end? > result.written?.last_offset?);
        }
        Item::LogStart { topic, partition } => ItemValue::Number(marks(topic, *partition)?.start?),
        Item::Replicas { topic, partition } => {
            let topology = snapshot.topology.as_ref()?;
            let target = topology.reassignments.as_ref()?.get(topic, *partition).map(Reassignment::target);
            ItemValue::Text(replica_list(target.as_ref().unwrap_or(&topology.partition(topic, *partition)?.replicas)))
        }
        Item::Leader { topic, partition } => {
            ItemValue::of_number(snapshot.topology.as_ref()?.partition(topic, *partition)?.leader.map(i64::from))
        }
        Item::Config { owner: ConfigOwner::Topic(topic), .. } => {
            in_configs(item, snapshot.configs.as_ref()?.topics.get(topic.as_str())?.1.as_ref().ok()?)
        }
        Item::Config { owner: ConfigOwner::Broker(id), key } => {
            let brokers = snapshot.configs.as_ref()?.brokers.iter().filter(|(at, _)| id.is_none_or(|id| id == **at));
            let mut sets = brokers.filter_map(|(_, set)| set.as_ref().ok());
            // A broker's own value hides the one for all brokers.
            let own = Item::Config { owner: ConfigOwner::Broker(Some(0)), key: key.clone() };
            let is_hidden = |set| id.is_none() && in_configs(&own, set) != ItemValue::Absent;
            return Some(sets.all(|set| is_hidden(set) || step.is_met_by(&in_configs(item, set))));
        }
        Item::Acl(_) => in_acls(item, snapshot.acls.as_ref()?),
        Item::Connector(item) => return item.is_shown(&step.after, snapshot),
        Item::Quota { .. } => in_quotas(item, snapshot.quotas.as_ref()?),
        Item::User { .. } => in_users(item, snapshot.users.as_ref()?),
        Item::Subject { subject } => {
            let found = snapshot.subjects.as_ref()?.get(subject);
            let mut versions = found.into_iter().flat_map(|subject| subject.versions.iter().flatten());
            return Some(
                result
                    .schema_id
                    .map_or(found.is_none(), |id| versions.any(|version| version.id.is_none_or(|own_id| own_id == id))),
            );
        }
        Item::Compatibility { .. } => return None,
    };
    Some(step.is_met_by(&value))
}
