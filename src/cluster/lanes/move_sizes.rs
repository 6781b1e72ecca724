//! Follows the logs of the partitions that are moving, which is how their progress is measured.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use crate::kafka::{Client, KafkaError};
use crate::projection::{LogSizes, MoveSizes, PartitionName, Reassignments};

/// A throttled copy comes in bursts some ten seconds apart, so its pace takes several of them to see.
const WINDOW: Duration = Duration::from_secs(60);
/// Samples that are closer than this are not kept, which bounds their number.
const SPACING: Duration = Duration::from_secs(10);

/// Earlier sizes of each moving partition, the oldest first.
#[derive(Clone, Default)]
pub(super) struct MoveSamples(BTreeMap<PartitionName, VecDeque<(Instant, LogSizes)>>);

impl MoveSamples {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With the first error of a broker that is listed as up.
    pub async fn read(
        &mut self,
        client: &Client,
        moves: &Reassignments,
    ) -> (BTreeMap<PartitionName, MoveSizes>, Option<KafkaError>) {
        let (sizes, error) = client.log_sizes(&moves.replicas()).await;
        (self.add(sizes, Instant::now()), error)
    }

    fn add(&mut self, sizes: BTreeMap<PartitionName, LogSizes>, at: Instant) -> BTreeMap<PartitionName, MoveSizes> {
        self.0.retain(|name, _| sizes.contains_key(name));
        let mut table = BTreeMap::new();
        for (name, now) in sizes {
            let samples = self.0.entry(name.clone()).or_default();
            // What was measured before a broker came or went says nothing of the pace now.
            samples.retain(|(then, earlier)| at - *then <= WINDOW && earlier.keys().eq(now.keys()));
            let (span, earlier) = samples.front().map(|(then, sizes)| (at - *then, sizes.clone())).unwrap_or_default();
            if samples.back().is_none_or(|(then, _)| at - *then >= SPACING) {
                samples.push_back((at, now.clone()));
            }
            table.insert(name, MoveSizes { now, earlier, span });
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pace_is_of_the_last_minute_and_starts_again_when_a_broker_goes() {
        let name: PartitionName = ("orders".into(), 0);
        let began = Instant::now();
        let mut samples = MoveSamples::default();
        let mut look = |second: u64, sizes: &[(i32, u64)]| {
            let sizes = BTreeMap::from([(name.clone(), sizes.iter().copied().collect())]);
            let found = samples.add(sizes, began + Duration::from_secs(second)).remove(&name).unwrap();
            (found.span.as_secs(), found.earlier.get(&2).copied())
        };
        assert_eq!(look(0, &[(1, 900), (2, 0)]), (0, None));
        let seen: Vec<_> = (1..=15).map(|turn| look(turn * 5, &[(1, 900), (2, turn * 5)])).collect();
        assert_eq!([seen[0], seen[11], seen[14]], [(5, Some(0)), (60, Some(0)), (55, Some(20))]);
        assert_eq!(look(80, &[(1, 900)]), (0, None));
    }
}
