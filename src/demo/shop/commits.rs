//! The records of `__consumer_offsets`: every commit that the shop's groups have made.

use std::sync::Arc;

use bytes::BufMut;

use super::{Event, Group, Topic};
use crate::projection::commit_log_partition;

/// With this many, no two of the shop's groups share a partition.
pub const PARTITIONS: usize = 8;
/// How many times each group has committed when the demo starts.
const PAST_COMMITS: i64 = 200;
/// The time of a record that will not come.
const NEVER: i64 = i64::MAX / 2;

/// One partition. Each commit of its group is a record for each partition that the group reads.
#[derive(Default)]
pub struct CommitLog {
    group: Option<Arc<Group>>,
    places: Vec<(Arc<Topic>, i32)>,
    first_time: i64,
}

impl CommitLog {
    pub fn all(topics: &[Arc<Topic>], groups: &[Arc<Group>], opened: i64) -> Vec<Self> {
        let mut logs: Vec<Self> = (0..PARTITIONS).map(|_| Self::default()).collect();
        for group in groups {
            let read = topics.iter().filter(|topic| group.topics.contains(&topic.name));
            let places = read.flat_map(|topic| topic.partitions().map(|log| (topic.clone(), log.index)));
            logs[commit_log_partition(group.name, PARTITIONS)] = Self {
                group: Some(group.clone()),
                places: places.filter(|(_, index)| group.commits_in(*index)).collect(),
                first_time: group.last_commit(opened) - PAST_COMMITS * group.commit_interval,
            };
        }
        logs
    }

    pub fn count_before(&self, time: i64) -> i64 {
        let Some(group) = self.group.as_ref().filter(|_| time > self.first_time) else { return 0 };
        let commits = (group.last_commit(time.min(NEVER) - 1) - self.first_time) / group.commit_interval + 1;
        commits * self.places.len() as i64
    }

    pub fn time_of(&self, offset: i64) -> i64 {
        let Some(group) = &self.group else { return NEVER };
        let time = self.first_time + offset / self.places.len() as i64 * group.commit_interval;
        if group.last_commit(time) == time { time } else { NEVER }
    }

    /// `None` in a partition that holds no group.
    pub fn event(&self, offset: i64) -> Option<Event> {
        let group = self.group.as_ref()?;
        let (topic, index) = &self.places[offset as usize % self.places.len()];
        let time = self.time_of(offset);
        let mut key = vec![0, 1];
        for name in [group.name, topic.name] {
            key.put_u16(name.len() as u16);
            key.extend(name.bytes());
        }
        key.put_i32(*index);
        let value = group.committed(topic.partition(*index)?, time).map(|committed| {
            let mut value = vec![0, 3];
            value.put_i64(committed);
            // The leader's epoch, and no metadata.
            value.extend([0; 6]);
            value.put_i64(time);
            value
        });
        // Every number in the key is small, so its bytes are ASCII.
        Some(Event { key: String::from_utf8(key).ok()?, value, headers: Vec::new() })
    }
}
