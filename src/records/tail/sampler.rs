//! The records of the next frame: the newest that fit, and a count of the rest.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::model::{Record, RecordRef};
use crate::records::read::window::WindowLimit;

/// Keeps the newest records for the next frame, and counts the rest.
#[derive(Default)]
pub struct Sampler {
    /// By time, then by arrival.
    held: BTreeMap<(i64, u64), Record>,
    held_bytes: usize,
    arrivals: u64,
    /// The latest time seen in each partition. A record counts as no older, so that offsets keep their order.
    latest: HashMap<(usize, i32), i64, foldhash::fast::RandomState>,
    dropped: u64,
}

impl Sampler {
    /// With `room`, the oldest records give way. Fetches come a partition at a time, so arrival alone would favour one.
    pub fn offer(&mut self, topic: usize, record: &RecordRef, room: Option<WindowLimit>) {
        let latest = self.latest.entry((topic, record.partition)).or_insert(i64::MIN);
        *latest = record.millis().map_or(*latest, |millis| millis.max(*latest));
        self.arrivals += 1;
        let rank = (*latest, self.arrivals);
        let Some(room) = room else { return self.hold(rank, record) };

        if self.held.len() >= room.records && self.held.first_key_value().is_some_and(|(oldest, _)| rank < *oldest) {
            self.dropped += 1;
            return;
        }
        self.hold(rank, record);
        while self.held.len() > 1 && (self.held.len() > room.records || self.held_bytes > room.bytes) {
            self.held_bytes -= self.held.pop_first().map_or(0, |(_, oldest)| oldest.footprint());
            self.dropped += 1;
        }
    }

    fn hold(&mut self, rank: (i64, u64), record: &RecordRef) {
        let record = record.to_record();
        self.held_bytes += record.footprint();
        self.held.insert(rank, record);
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn fills(&self, room: WindowLimit) -> bool {
        self.held.len() >= room.records || self.held_bytes >= room.bytes
    }

    /// The records, oldest first, and how many were dropped.
    pub fn take(&mut self) -> (Vec<Arc<Record>>, u64) {
        let Self { held, dropped, .. } = std::mem::take(self);
        (held.into_values().map(Arc::new).collect(), dropped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Timestamp, TimestampKind};

    fn sample(room: Option<WindowLimit>, records: &[(i32, i64, i64)]) -> (Vec<(i32, i64)>, u64) {
        let mut sampler = Sampler::default();
        for &(partition, offset, millis) in records {
            let timestamp = Some(Timestamp { millis, kind: TimestampKind::Create });
            let value = Some(vec![0; 1_000]);
            let record = Record { topic: "t".into(), partition, offset, timestamp, value, ..Record::default() };
            sampler.offer(0, &record.view(), room);
        }
        let (records, dropped) = sampler.take();
        (records.iter().map(|record| (record.partition, record.offset)).collect(), dropped)
    }

    #[test]
    fn keeps_the_newest_across_partitions_and_counts_the_rest() {
        let room = WindowLimit { records: 2, bytes: usize::MAX };
        let arrivals = [(0, 0, 10), (0, 1, 30), (0, 2, 50), (1, 0, 20), (1, 1, 40)];
        assert_eq!(sample(Some(room), &arrivals), (vec![(1, 1), (0, 2)], 3));
    }

    #[test]
    fn large_records_make_a_frame_shorter() {
        let room = WindowLimit { records: 100, bytes: 10 };
        assert_eq!(sample(Some(room), &[(0, 0, 1), (0, 1, 2), (0, 2, 3)]), (vec![(0, 2)], 2));
    }

    #[test]
    fn offsets_keep_their_order_when_times_tie_or_go_backwards() {
        let arrivals = [(0, 0, 100), (0, 1, 100), (0, 2, 200), (0, 3, 50)];
        assert_eq!(sample(None, &arrivals), (vec![(0, 0), (0, 1), (0, 2), (0, 3)], 0));
    }
}
