//! Tables that another klane's lanes have read, in place of this one's.

use std::sync::Arc;

use arc_swap::ArcSwapOption;

use super::{Lanes, run};
use crate::projection::{Attachment, LaneId, LaneState, Snapshot, TableOrigin};

/// Says whether it was another table.
fn replace<T>(slot: &ArcSwapOption<T>, table: &Option<Arc<T>>) -> bool {
    slot.swap(table.clone()).as_ref().map(Arc::as_ptr) != table.as_ref().map(Arc::as_ptr)
}

impl Lanes {
    /// Once it returns, no lane writes to the projection.
    pub async fn stop(&self) {
        let mut tasks = std::mem::take(&mut *self.tasks.lock());
        tasks.shutdown().await;
    }

    /// Takes the tables and the health of these lanes.
    pub fn adopt(&self, shared: &Snapshot, lanes: &[LaneId]) {
        let own = &self.context.projection;
        let mut changed = Vec::new();
        for health in shared.lanes.iter().filter(|health| lanes.contains(&health.id)) {
            let has_new_table = match health.id {
                LaneId::Topology => replace(&own.topology, &shared.topology) | replace(&own.groups, &shared.groups),
                LaneId::Watermarks => replace(&own.watermarks, &shared.watermarks),
                LaneId::Offsets => replace(&own.offsets, &shared.offsets) | replace(&own.evidence, &shared.evidence),
                LaneId::Subjects => replace(&own.subjects, &shared.subjects),
                LaneId::Connect => continue,
                LaneId::Configs => replace(&own.configs, &shared.configs),
                LaneId::LogDirs => replace(&own.log_dirs, &shared.log_dirs),
                LaneId::Acls => replace(&own.acls, &shared.acls),
                LaneId::Quotas => replace(&own.quotas, &shared.quotas),
                LaneId::Users => replace(&own.users, &shared.users),
            };
            if has_new_table || own.health(health.id) != *health {
                own.set_health((**health).clone());
                changed.push(health.id);
            }
        }
        changed.into_iter().for_each(|lane| own.commit(lane));
    }

    /// Takes all of them. If the publisher has no registry, this klane's own is read, which costs the brokers nothing.
    pub fn adopt_all(&self, shared: &Snapshot) {
        let has_registry = shared.lane(LaneId::Subjects).is_some_and(|lane| lane.state != LaneState::Off);
        let mut own_subjects = self.own_subjects.lock();
        if has_registry {
            *own_subjects = Default::default();
        } else if own_subjects.is_empty() {
            own_subjects.spawn_on(run(self.subjects.clone(), self.context.clone()), &self.runtime);
        }
        let lanes = LaneId::ALL.into_iter().filter(|&lane| has_registry || lane != LaneId::Subjects);
        self.adopt(shared, &Vec::from_iter(lanes));
    }

    pub fn set_origin(&self, topic: &Arc<str>, origin: TableOrigin) {
        let projection = &self.context.projection;
        let now = Arc::new(Attachment { topic: topic.clone(), origin });
        if projection.attachment.swap(Some(now.clone())).as_ref() != Some(&now) {
            projection.commit(LaneId::Topology);
        }
    }
}
