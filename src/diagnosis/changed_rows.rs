//! What differs between two states of one lane's tables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::projection::{LaneId, Snapshot};

/// Those that came, went or changed. Ages and trends move with every read, and do not count.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ChangedRows {
    pub topics: BTreeSet<Arc<str>>,
    pub groups: BTreeSet<Arc<str>>,
    pub brokers: BTreeSet<i32>,
    pub subjects: BTreeSet<Arc<str>>,
    pub connectors: BTreeSet<Arc<str>>,
    /// An ACL, a quota or a user.
    pub access: bool,
}

/// `rows` gives each key of a table with what counts of its row.
fn differing<'a, Table, Rows, Key: Ord, Row: PartialEq>(
    before: &'a Option<Arc<Table>>,
    now: &'a Option<Arc<Table>>,
    rows: impl Fn(&'a Table) -> Rows,
) -> BTreeSet<Key>
where
    Rows: Iterator<Item = (Key, Row)>,
{
    if before.as_ref().map(Arc::as_ptr) == now.as_ref().map(Arc::as_ptr) {
        return BTreeSet::new();
    }
    let mut old: BTreeMap<Key, Row> = before.as_deref().into_iter().flat_map(&rows).collect();
    let new = now.as_deref().into_iter().flat_map(&rows).filter(|(key, row)| old.remove(key).as_ref() != Some(row));
    let mut keys: BTreeSet<Key> = new.map(|(key, _)| key).collect();
    keys.extend(old.into_keys());
    keys
}

pub fn touched(lane: LaneId, before: &Snapshot, now: &Snapshot) -> ChangedRows {
    let mut touched = ChangedRows::default();
    match lane {
        LaneId::Topology => {
            let (old, new) = (&before.topology, &now.topology);
            touched.topics =
                differing(old, new, |table| table.topics.iter().map(|(name, topic)| (name.clone(), topic)));
            touched.brokers = differing(old, new, |table| table.brokers.iter().map(|broker| (broker.id, broker)));
            let (old, new) = (&before.groups, &now.groups);
            touched.groups =
                differing(old, new, |table| table.by_name.iter().map(|(name, group)| (name.clone(), group)));
        }
        LaneId::Watermarks => {
            touched.topics = differing(&before.watermarks, &now.watermarks, |table| {
                table.topics.iter().map(|(name, marks)| (name.clone(), &marks.partitions))
            });
        }
        LaneId::Offsets => {
            touched.groups = differing(&before.offsets, &now.offsets, |table| {
                table.groups.iter().map(|(name, group)| {
                    let figures = group
                        .partitions
                        .iter()
                        .map(|commit| (&commit.topic, commit.partition, commit.committed, commit.start, commit.end));
                    (name.clone(), (Vec::from_iter(figures), &group.error))
                })
            });
        }
        LaneId::Subjects => {
            touched.subjects = differing(&before.subjects, &now.subjects, |table| {
                table.subjects.iter().map(|subject| {
                    let versions = subject.versions.iter().flatten().map(|version| (version.version, version.id));
                    (subject.name.clone(), (Vec::from_iter(versions), &subject.topics, &subject.referenced_by))
                })
            });
        }
        LaneId::Connect => {
            touched.connectors = differing(&before.connectors, &now.connectors, |table| {
                table.all().map(|(_, connector)| {
                    (connector.id.clone(), (&connector.status, &connector.tasks, &connector.config))
                })
            });
        }
        LaneId::Configs => {
            let (old, new) = (&before.configs, &now.configs);
            touched.topics =
                differing(old, new, |table| table.topics.iter().map(|(name, configs)| (name.clone(), configs)));
            touched.brokers = differing(old, new, |table| table.brokers.iter().map(|(id, configs)| (*id, configs)));
        }
        LaneId::LogDirs => {
            let (old, new) = (&before.log_dirs, &now.log_dirs);
            touched.topics = differing(old, new, |table| {
                table.topics.iter().map(|(name, sizes)| (name.clone(), (sizes.one_copy, sizes.all_copies)))
            });
            touched.brokers = differing(old, new, |table| {
                table
                    .brokers
                    .iter()
                    .map(|(id, dirs)| (*id, Vec::from_iter(dirs.iter().map(|dir| (dir.bytes, &dir.error)))))
            });
        }
        LaneId::Acls => touched.access = before.acls != now.acls,
        LaneId::Quotas => touched.access = before.quotas != now.quotas,
        LaneId::Users => touched.access = before.users != now.users,
    }
    touched
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::projection::{PartitionWatermarks, TopicWatermarks, Watermarks};

    fn with_ends(ends: &[(&str, i64)]) -> Snapshot {
        let marks = |end| TopicWatermarks {
            partitions: vec![PartitionWatermarks { end: Some(end), ..PartitionWatermarks::default() }],
            ..Default::default()
        };
        let topics = ends.iter().map(|&(name, end)| (name.into(), marks(end))).collect();
        Snapshot { watermarks: Some(Arc::new(Watermarks { read_at: Instant::now(), topics })), ..Snapshot::default() }
    }

    #[test]
    fn what_came_went_or_moved_is_named_and_nothing_else() {
        let before = with_ends(&[("gone", 1), ("moved", 1), ("still", 1)]);
        let now = with_ends(&[("moved", 2), ("new", 0), ("still", 1)]);
        assert_eq!(touched(LaneId::Watermarks, &before, &now).topics, ["gone", "moved", "new"].map(Arc::from).into());
        assert_eq!(touched(LaneId::Topology, &before, &now), ChangedRows::default());
    }
}
