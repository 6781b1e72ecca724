//! How fast partitions are written to, and from that the throttle at which their moves can end.
//!
//! A broker counts all replication of a throttled partition against its rate, also what goes to followers that are in
//! sync. A move gains only by what is left over.

use std::collections::BTreeMap;
use std::time::Duration;

use super::survey::{Survey, largest};
use crate::changes::Changes;
use crate::kafka::{OffsetSpec, PartitionRef};
use crate::model::time;
use crate::projection::{PartitionName, Reassignment, ThrottleSide};

/// What the default throttle leaves for copying, in bytes per second.
const COPYING_RATE: u64 = 20_000_000;
const MEGABYTE: u64 = 1_000_000;
/// The logs' growth over this long shows the traffic now.
const WATCH: Duration = Duration::from_secs(1);
/// The records' timestamps over this long show traffic that comes in bursts.
const RECENT: Duration = Duration::from_secs(300);

/// A move that is planned or under way.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub name: PartitionName,
    pub reassignment: Reassignment,
    pub leader: Option<i32>,
    /// What each new replica still lacks.
    pub bytes: u64,
    /// Bytes per second that are written to the partition.
    pub traffic: u64,
}

/// What one side of one broker has to carry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    pub bytes: u64,
    pub traffic: u64,
}

pub fn demands(transfers: &[Transfer]) -> BTreeMap<(i32, ThrottleSide), Demand> {
    let mut demands: BTreeMap<(i32, ThrottleSide), Demand> = BTreeMap::new();
    for Transfer { reassignment, leader, bytes, traffic, .. } in transfers {
        let mut add = |broker: i32, side: ThrottleSide, copies: usize, followers: usize| {
            let demand = demands.entry((broker, side)).or_default();
            demand.bytes = demand.bytes.saturating_add(bytes.saturating_mul(copies as u64));
            demand.traffic = demand.traffic.saturating_add(traffic.saturating_mul(followers as u64));
        };
        if let Some(leader) = *leader {
            add(leader, ThrottleSide::Leader, reassignment.adding.len(), reassignment.replicas.len().saturating_sub(1));
        }
        reassignment.adding.iter().for_each(|&broker| add(broker, ThrottleSide::Follower, 1, 1));
    }
    demands
}

/// The most that new records take of any broker's throttle.
pub fn busiest(transfers: &[Transfer]) -> u64 {
    demands(transfers).values().map(|demand| demand.traffic).max().unwrap_or(0)
}

/// The traffic may double before it takes anything from the copying.
pub fn default_rate(transfers: &[Transfer]) -> u64 {
    let rate = busiest(transfers).saturating_mul(2).saturating_add(COPYING_RATE);
    rate.div_ceil(MEGABYTE).saturating_mul(MEGABYTE).min(i64::MAX.unsigned_abs())
}

/// How long the slowest broker takes at these rates. `None` if one never catches up.
pub fn duration(transfers: &[Transfer], rates: &BTreeMap<(i32, ThrottleSide), u64>) -> Option<Duration> {
    let mut longest = 0;
    for (place, demand) in demands(transfers) {
        if let Some(rate) = rates.get(&place) {
            longest = demand.bytes.div_ceil(rate.checked_sub(demand.traffic).filter(|&left| left > 0)?).max(longest);
        }
    }
    Some(Duration::from_secs(longest))
}

impl Changes {
    /// Fills in each one's traffic: the higher of what is written now, and the mean of the last minutes.
    pub(super) async fn measure_traffic(&self, survey: &Survey, transfers: &mut [Transfer]) {
        let partitions: Vec<PartitionRef> = (transfers.iter())
            .map(|one| PartitionRef { topic: one.name.0.clone(), partition: one.name.1, leader: one.leader })
            .collect();
        let since = OffsetSpec::Time(time::now_ms() - RECENT.as_millis() as i64);
        let offsets = |at| self.client.log_offsets(&partitions, at);
        let watch = tokio::time::sleep_until((survey.measured_at + WATCH).into());
        let (starts, recents, ends, ()) =
            tokio::join!(offsets(OffsetSpec::Start), offsets(since), offsets(OffsetSpec::End), watch);

        let leaders = transfers.iter().map(|one| (one.name.clone(), Vec::from_iter(one.leader))).collect();
        let watched = survey.measured_at.elapsed();
        let (later, _) = self.client.log_sizes(&leaders).await;
        for (place, one) in transfers.iter_mut().enumerate() {
            let size = survey.sizes.get(&one.name).and_then(largest).unwrap_or(0);
            let growth = later.get(&one.name).and_then(largest).unwrap_or(0).saturating_sub(size);
            let recent_share = match (&starts[place], &recents[place], &ends[place]) {
                (Ok(start), Ok(recent), Ok(end)) if start < end && recent < end => {
                    (end.abs_diff(*recent) as f64 / end.abs_diff(*start) as f64).min(1.0)
                }
                _ => 0.0,
            };
            let recent_mean = size as f64 * recent_share / RECENT.as_secs_f64();
            one.traffic = recent_mean.max(growth as f64 / watched.as_secs_f64()) as u64;
        }
    }
}
