//! A group's past commits, from the end of its partition of `__consumer_offsets`.
//!
//! The newest commit's time does not say since when a consumer has stood: one that polls commits the same offset again
//! and again. The first commit of that offset does.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use bytes::Buf;

use super::reading::{drain, selection};
use crate::engine::Engine;
use crate::kafka::{OffsetSpec, PartitionRef};
use crate::model::{ErrorCode, Problem, Record};
use crate::projection::evidence::{GroupProbe, LoggedCommit, StartTime};
use crate::projection::{COMMIT_LOG_TOPIC, Snapshot, commit_log_partition};

const MOST_OFFSETS: i64 = 100_000;
const PAUSES_KEPT: usize = 64;

/// The commits of one partition.
struct Trail {
    offset: i64,
    logged: LoggedCommit,
    last_ms: i64,
    pauses: VecDeque<i64>,
}

impl Trail {
    /// The upper quartile, so that neither a burst of commits nor one outage sets it.
    fn usual_pause(&self) -> Option<Duration> {
        let mut pauses = Vec::from(self.pauses.clone());
        pauses.sort_unstable();
        (pauses.len() >= 2).then(|| Duration::from_millis(pauses[pauses.len() * 3 / 4].unsigned_abs()))
    }
}

#[derive(Default)]
struct Trails(HashMap<(Vec<u8>, i32), Trail>);

impl Trails {
    fn note(&mut self, group: &str, record: &Record) -> Option<()> {
        fn text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
            let length = bytes.try_get_u16().ok()?;
            bytes.split_off(..usize::from(length))
        }
        let mut key = record.key.as_deref().filter(|_| record.masked.is_none())?;
        (matches!(key.try_get_i16(), Ok(0 | 1)) && text(&mut key)? == group.as_bytes()).then_some(())?;
        let place = (text(&mut key)?.to_vec(), key.try_get_i32().ok()?);
        let Some(value) = &record.value else { return self.0.remove(&place).map(drop) };
        let offset = value.get(2..)?.try_get_i64().ok()?;
        let millis = record.millis()?;
        // What came before the first that is seen may have been the same offset, and compacted away.
        let began = |is_exact| LoggedCommit { onset: StartTime { millis, is_exact }, repeats: 0, usual_pause: None };
        let Some(trail) = self.0.get_mut(&place) else {
            self.0.insert(place, Trail { offset, logged: began(false), last_ms: millis, pauses: VecDeque::new() });
            return Some(());
        };
        if trail.pauses.len() == PAUSES_KEPT {
            trail.pauses.pop_front();
        }
        trail.pauses.push_back(millis.saturating_sub(trail.last_ms).max(0));
        trail.logged.repeats += 1;
        if trail.offset != offset {
            trail.logged = began(true);
        }
        (trail.offset, trail.last_ms) = (offset, millis);
        Some(())
    }

    fn tell(&self, group_probe: &mut GroupProbe) {
        let mut pauses: Vec<Duration> = self.0.values().filter_map(Trail::usual_pause).collect();
        pauses.sort_unstable();
        group_probe.usual_pause = pauses.get(pauses.len() / 2).copied();
        for probe in &mut group_probe.probes {
            let trail = self.0.get(&(probe.topic.as_bytes().to_vec(), probe.partition));
            let trail = trail.filter(|trail| trail.offset == probe.committed);
            probe.logged = trail.map(|trail| LoggedCommit { usual_pause: trail.usual_pause(), ..trail.logged });
        }
    }
}

impl Engine {
    pub(super) async fn read_commit_log(
        &self,
        snapshot: &Snapshot,
        group: &str,
        into: &mut GroupProbe,
    ) -> Result<(), Problem> {
        let error = |code, cause: String| Problem::new(code, cause, "It needs Describe and Read on that topic.");
        let topic = snapshot.topology.as_ref().and_then(|topology| topology.topics.get(COMMIT_LOG_TOPIC));
        let log = topic
            .and_then(|topic| PartitionRef::all_of(topic).nth(commit_log_partition(group, topic.partitions.len())));
        let log = log.ok_or_else(|| error(ErrorCode::Denied, "it is not visible to this user".to_owned()))?;
        let end = self.0.client.log_offsets(std::slice::from_ref(&log), OffsetSpec::End).await.remove(0)?;
        let selection = selection(COMMIT_LOG_TOPIC, log.partition, &format!(">={}", (end - MOST_OFFSETS).max(0)))?;
        let mut trails = Trails::default();
        let note = |records: Vec<std::sync::Arc<Record>>| {
            for record in records {
                trails.note(group, &record);
            }
        };
        if let Some(gap) = drain(self.export(selection), note).await?.gaps.first() {
            return Err(error(gap.reason.error_code(), gap.detail.clone()));
        }
        trails.tell(into);
        match into.probes.iter().any(|probe| probe.logged.is_some()) {
            true => Ok(()),
            false => {
                Err(Problem::new(ErrorCode::NotFound, "the commit is not among its latest records", "It is older."))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Timestamp, TimestampKind};
    use crate::projection::evidence::{NextRecord, PartitionProbe};

    fn logged(commits: &[(&str, i64, i64)], committed: i64) -> Option<LoggedCommit> {
        let mut trails = Trails::default();
        for &(group, seconds, offset) in commits {
            let record = Record {
                topic: COMMIT_LOG_TOPIC.into(),
                partition: 0,
                offset: 0,
                timestamp: Some(Timestamp { millis: seconds * 1000, kind: TimestampKind::Create }),
                key: Some([b"\0\x01\0\x01", group.as_bytes(), b"\0\x01t\0\0\0\x02"].concat()),
                value: Some([&b"\0\x03"[..], &offset.to_be_bytes()].concat()),
                headers: Vec::new(),
                masked: None,
            };
            trails.note("g", &record);
        }
        let probe =
            PartitionProbe { topic: "t".into(), partition: 2, committed, next: NextRecord::Unknown, logged: None };
        let mut group_probe = GroupProbe { probes: vec![probe], ..GroupProbe::default() };
        trails.tell(&mut group_probe);
        group_probe.probes[0].logged
    }

    #[test]
    fn a_standstill_dates_from_the_first_commit_of_its_offset() {
        let commits = [("g", 0, 5), ("g", 5, 9), ("h", 7, 3), ("g", 10, 9), ("g", 15, 9)];
        let usual_pause = Some(Duration::from_secs(5));
        let exact = LoggedCommit { onset: StartTime { millis: 5000, is_exact: true }, repeats: 2, usual_pause };
        assert_eq!(logged(&commits, 9), Some(exact));
        assert_eq!(logged(&commits[1..], 9).unwrap().onset, StartTime { millis: 5000, is_exact: false });
        assert_eq!(logged(&commits, 5), None);
    }

    #[test]
    fn a_group_lies_where_javas_hash_puts_it() {
        // The hashes are 99162322, the least 32-bit number, and 1772899.
        assert_eq!(["hello", "polygenelubricants", "😀"].map(|group| commit_log_partition(group, 50)), [22, 0, 49]);
    }
}
