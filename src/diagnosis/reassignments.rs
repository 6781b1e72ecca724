//! The moves under way, with the bytes that they have left and their time to go.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::throttles::rate_for;
use crate::model::text;
use crate::projection::{LogSizes, MoveSizes, Reassignment, Snapshot, ThrottleSide, ThrottledReplica, Topology};

/// A throttled copy comes in bursts, so a shorter look says nothing of its pace.
const STEADY: Duration = Duration::from_secs(30);

/// How a move is getting on. The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum MoveState {
    Copying,
    /// It has come no closer to its end for a while, as when records arrive faster than its throttle.
    NotGaining,
    /// A broker that it waits for is down, or the partition has no leader.
    Blocked,
}

impl MoveState {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One partition's move. A figure is `None` where a broker gave no size.
#[derive(Clone, Debug)]
pub struct MoveRow {
    pub topic: Arc<str>,
    pub partition: i32,
    pub reassignment: Reassignment,
    pub state: MoveState,
    /// The brokers that it waits for and that are down.
    pub brokers_down: Vec<i32>,
    /// Of all its new replicas together.
    pub bytes: Option<u64>,
    pub bytes_left: Option<u64>,
    /// The lowest rate that holds it back, in bytes per second. A broker's moves share that.
    pub throttle: Option<u64>,
    pub time_left: Option<Duration>,
}

impl MoveRow {
    /// Such as `12 MB left, 3m`, for a partition's row.
    pub fn progress(&self) -> Option<String> {
        let time = match self.state {
            MoveState::Copying => self.time_left.map(text::span),
            state => Some(state.name().to_owned()),
        };
        let parts = [self.bytes_left.map(|bytes| format!("{} left", text::size(bytes))), time];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|words| !words.is_empty())
    }
}

/// One move's use of one broker's throttle.
struct Claim {
    /// Its place among the rows.
    row: usize,
    bytes: f64,
    /// Bytes per second of new records.
    traffic: f64,
}

type Claims = BTreeMap<(i32, ThrottleSide), (u64, Vec<Claim>)>;

/// Those of the topics that the user may see, by topic and partition.
pub fn move_rows(snapshot: &Snapshot) -> Vec<MoveRow> {
    let Some(topology) = &snapshot.topology else { return Vec::new() };
    let unmeasured = MoveSizes::default();
    let mut rows = Vec::new();
    let mut claims = Claims::new();
    for (topic, partition, reassignment) in topology.moves().into_iter().flat_map(|moves| moves.iter()) {
        let sizes = snapshot.log_dirs.as_ref().and_then(|table| table.moves.get(&(topic.clone(), partition)));
        let Some(copy) = Copying::new(topology, topic, partition, reassignment, sizes.unwrap_or(&unmeasured)) else {
            continue;
        };
        let mut row = copy.row(topology);
        for (broker, side, claim) in copy.claims(rows.len()) {
            let Some(rate) = rate_for(snapshot, topic, side, ThrottledReplica { partition, broker }) else { continue };
            row.throttle = Some(row.throttle.map_or(rate, |other| other.min(rate)));
            if row.state != MoveState::Blocked {
                claims.entry((broker, side)).or_insert_with(|| (rate, Vec::new())).1.push(claim);
            }
        }
        if row.state == MoveState::Copying && (row.throttle.is_none() || copy.sizes.span >= STEADY) {
            row.time_left = copy.time_at_its_pace();
        }
        rows.push(row);
    }
    for (rate, claims) in claims.into_values() {
        share_out(rate, claims, &mut rows);
    }
    rows
}

/// A broker's moves get equal parts of what new records leave of its rate, so the smallest ends first and frees its part.
fn share_out(rate: u64, mut claims: Vec<Claim>, rows: &mut [MoveRow]) {
    let free = rate as f64 - claims.iter().map(|claim| claim.traffic).sum::<f64>();
    claims.sort_by(|left, right| left.bytes.total_cmp(&right.bytes));
    let mut copied = 0.0;
    for (place, claim) in claims.iter().enumerate() {
        let by_its_end = copied + claim.bytes * (claims.len() - place) as f64;
        copied += claim.bytes;
        let row = &mut rows[claim.row];
        if row.state == MoveState::Copying && row.bytes_left.is_some() && free > 0.0 {
            row.time_left = row.time_left.max(whole_seconds(by_its_end / free));
        }
    }
}

fn whole_seconds(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds.ceil().max(1.0)).ok()
}

struct Copying<'a> {
    topic: &'a Arc<str>,
    partition: i32,
    reassignment: &'a Reassignment,
    leader: Option<i32>,
    in_sync: &'a [i32],
    sizes: &'a MoveSizes,
}

impl<'a> Copying<'a> {
    fn new(
        topology: &'a Topology,
        topic: &'a Arc<str>,
        partition: i32,
        reassignment: &'a Reassignment,
        sizes: &'a MoveSizes,
    ) -> Option<Self> {
        let found = topology.partition(topic, partition)?;
        Some(Self { topic, partition, reassignment, leader: found.leader, in_sync: &found.in_sync, sizes })
    }

    fn whole(&self, logs: &LogSizes) -> Option<u64> {
        logs.get(&self.leader?).copied()
    }

    /// A replica that is in sync lacks nothing, though compaction may have left its log another size.
    fn lacking(&self, logs: &LogSizes, broker: i32) -> Option<u64> {
        if self.in_sync.contains(&broker) {
            Some(0)
        } else {
            Some(self.whole(logs)?.saturating_sub(*logs.get(&broker)?))
        }
    }

    fn left(&self, logs: &LogSizes) -> Option<u64> {
        self.reassignment.adding.iter().try_fold(0, |sum: u64, &id| Some(sum.saturating_add(self.lacking(logs, id)?)))
    }

    /// By how much it has come closer to its end between the two looks.
    fn gain(&self) -> Option<u64> {
        Some(self.left(&self.sizes.earlier)?.saturating_sub(self.left(&self.sizes.now)?))
    }

    fn time_at_its_pace(&self) -> Option<Duration> {
        let gain = self.gain().filter(|&gain| gain > 0)?;
        whole_seconds(self.left(&self.sizes.now)? as f64 / gain as f64 * self.sizes.span.as_secs_f64())
    }

    fn row(&self, topology: &Topology) -> MoveRow {
        let Reassignment { adding, removing, .. } = self.reassignment;
        // A move that lowers the replication factor waits for every replica that stays.
        let awaited = if adding.len() < removing.len() { self.reassignment.target() } else { adding.clone() };
        let brokers_down: Vec<i32> = awaited.into_iter().filter(|&id| !topology.is_up(id)).collect();
        let bytes_left = self.left(&self.sizes.now);
        let state = if self.leader.is_none() || !brokers_down.is_empty() {
            MoveState::Blocked
        } else if self.sizes.span >= STEADY && self.gain() == Some(0) && bytes_left > Some(0) {
            MoveState::NotGaining
        } else {
            MoveState::Copying
        };
        MoveRow {
            topic: self.topic.clone(),
            partition: self.partition,
            reassignment: self.reassignment.clone(),
            state,
            brokers_down,
            bytes: self.whole(&self.sizes.now).map(|whole| whole.saturating_mul(adding.len() as u64)),
            bytes_left,
            throttle: None,
            time_left: None,
        }
    }

    /// A leader counts what it sends to followers that are in sync against its rate too.
    fn claims(&self, row: usize) -> Vec<(i32, ThrottleSide, Claim)> {
        let MoveSizes { now, earlier, span } = self.sizes;
        let growth = self.whole(now).zip(self.whole(earlier)).map_or(0, |(now, earlier)| now.saturating_sub(earlier));
        let traffic = growth as f64 / span.as_secs_f64().max(f64::MIN_POSITIVE);
        let followers = self.reassignment.replicas.len().saturating_sub(1) as f64;
        let sending = self.leader.map(|leader| {
            let claim = Claim { row, bytes: self.left(now).unwrap_or(0) as f64, traffic: traffic * followers };
            (leader, ThrottleSide::Leader, claim)
        });
        let receiving = self.reassignment.adding.iter().map(|&id| {
            (id, ThrottleSide::Follower, Claim { row, bytes: self.lacking(now, id).unwrap_or(0) as f64, traffic })
        });
        sending.into_iter().chain(receiving).collect()
    }
}
