//! Decides which fetches to send next, within the budget and the brokers' quotas.

use std::time::{Duration, Instant};

use super::pieces::BudgetCharge;
use super::replies::{self, PieceId};
use super::sizing::{BrokerBudget, Density};
use super::{RangeReader, Replica};
use crate::kafka::client::{Fetch, PartitionFetch};

/// Sent ahead on one connection.
const MOST_PIECES: usize = 512;
/// Up to this many partitions get a request each, which is sure to bring its first batch whatever its size.
const MOST_SINGLE_REQUESTS: usize = 32;
const LEAST_PIECE_BYTES: usize = 16_000;
/// For offsets at a log's end, where asking for too much costs nothing.
const LOG_END_BYTES: usize = 1_000_000;
/// Kafka before 3.8 gives up a read of tiered storage after this long, which can spoil the broker's cache of that
/// segment. It doubles when a fetch comes back empty. Records that are on the broker's disk come at once.
const FIRST_WAIT: Duration = Duration::from_secs(2);

/// What a broker's throttling has shown. It withholds a whole reply that would break the quota, so a smaller one passes.
pub struct ObservedQuota {
    bytes: usize,
    until: Instant,
    /// When replies began to be withheld, if none has passed since.
    pub withheld_since: Option<Instant>,
}

impl ObservedQuota {
    const FIRST_BYTES: usize = 500_000;

    pub fn observe(quota: &mut Option<Self>, throttle: Duration, is_withheld: bool) {
        let now = Instant::now();
        if !throttle.is_zero() {
            quota.get_or_insert(Self { bytes: 2 * Self::FIRST_BYTES, until: now, withheld_since: None });
        }
        let Some(quota) = quota else { return };
        quota.until = quota.until.max(now + throttle);
        quota.withheld_since = is_withheld.then(|| quota.withheld_since.unwrap_or(now));
        let bytes = if is_withheld { quota.bytes / 2 } else { quota.bytes + quota.bytes / 4 };
        quota.bytes = bytes.clamp(LEAST_PIECE_BYTES, super::MOST_BYTES_IN_FLIGHT);
    }

    pub fn is_in_force(&self) -> bool {
        self.withheld_since.is_some() || Instant::now() < self.until
    }

    fn narrow(&self, share: BrokerBudget) -> BrokerBudget {
        let connection_bytes = share.connection_bytes.min(self.bytes);
        BrokerBudget {
            connections: (self.bytes / connection_bytes.max(1)).min(share.connections),
            connection_bytes,
            ..share
        }
    }
}

impl RangeReader {
    pub(super) fn ask(&mut self) {
        let busy = self.brokers.iter().filter(|(_, state)| state.bytes > 0 || !state.queue.is_empty());
        let busy: Vec<i32> = busy.map(|(&broker, _)| broker).collect();
        let share = self.budget.share(busy.len());
        for broker in busy {
            let share = self.brokers[&broker].quota.as_ref().map_or(share, |quota| quota.narrow(share));
            while self.brokers[&broker].connections < share.connections {
                let pieces = self.choose_pieces(broker, share);
                if pieces.is_empty() {
                    break;
                }
                self.send(broker, pieces);
            }
        }
    }

    /// For one connection, from each log in turn.
    fn choose_pieces(&mut self, broker: i32, share: BrokerBudget) -> Vec<(PieceId, PartitionFetch)> {
        let mut chosen = Vec::new();
        let Some(state) = self.brokers.get_mut(&broker) else { return chosen };
        let has_room = state.bytes + share.connection_bytes <= share.bytes || state.bytes == 0;
        let mut room = share.connection_bytes.max(1);
        let most_bytes = self.client.max_fetch_bytes();
        let fair_bytes = (room / state.queue.len().max(1)).max(4 * LEAST_PIECE_BYTES);
        while chosen.len() < MOST_PIECES
            && room > 0
            && let Some(&log) = state.queue.front()
        {
            let reading = &mut self.logs[log];
            let is_here = reading.queued_at == Some(broker);
            let may_ask = is_here && reading.broker() == Some(broker) && reading.may_ask();
            let known = reading.density.or_else(|| self.densities.get(&reading.source.partition.topic).copied());
            // With no idea of sizes, a second piece might fetch the same batch as the first.
            let Some(pieces) =
                reading.pieces.as_mut().filter(|pieces| may_ask && (known.is_some() || pieces.is_empty()))
            else {
                reading.queued_at = reading.queued_at.filter(|_| !is_here);
                state.queue.pop_front();
                continue;
            };
            // A hole holds up the pieces behind it, which may be what fills the budget.
            if !has_room && !pieces.has_hole() {
                break;
            }
            let density = known.unwrap_or(Density::GUESS);
            let most = if known.is_some() { share.connection_bytes } else { fair_bytes };
            let most = most.max(LEAST_PIECE_BYTES).min(most_bytes);
            let Some(offsets) = pieces.propose(density, most) else { break };
            let width = offsets.end.abs_diff(offsets.start);
            let bytes = density.bytes_for(width).min(most_bytes.max(1));
            if bytes > room && !chosen.is_empty() && known.is_some() {
                break;
            }
            let max_bytes = match width {
                1 => 1,
                _ if known.is_none() && offsets.end >= reading.source.end => {
                    bytes.max((share.bytes / state.queue.len()).min(LOG_END_BYTES)).min(most_bytes)
                }
                _ => bytes,
            };
            self.requests += 1;
            pieces.ask(offsets.clone(), self.requests, BudgetCharge { broker, bytes });
            (state.bytes, room) = (state.bytes + bytes, room.saturating_sub(bytes));
            state.queue.rotate_left(1);
            let source = &reading.source;
            let (topic, partition) = (source.partition.topic.clone(), source.partition.partition);
            let fetch = PartitionFetch {
                topic,
                partition,
                leader_epoch: source.leader_epoch,
                offset: offsets.start,
                max_bytes,
            };
            chosen.push((PieceId { log, start: offsets.start, request: self.requests }, fetch));
        }
        chosen
    }

    fn send(&mut self, broker: i32, pieces: Vec<(PieceId, PartitionFetch)>) {
        let may_share = pieces.len() > MOST_SINGLE_REQUESTS;
        let mut piece_ids = Vec::<Vec<PieceId>>::new();
        let mut fetches = Vec::<Fetch>::new();
        let mut shared: Option<usize> = None;
        for (piece_id, piece) in pieces {
            let state = &self.logs[piece_id.log];
            let shares = may_share && !state.needs_own_request && piece.max_bytes > 1 && state.failing.is_none();
            match shared.filter(|&place| shares && piece_ids[place].iter().all(|other| other.log != piece_id.log)) {
                Some(place) => {
                    piece_ids[place].push(piece_id);
                    fetches[place].partitions.push(piece);
                }
                None => {
                    shared = if shares { Some(fetches.len()) } else { shared };
                    piece_ids.push(vec![piece_id]);
                    fetches.push(Fetch {
                        partitions: vec![piece],
                        isolation: self.limits.isolation,
                        wait: FIRST_WAIT * (1 << state.failing.as_ref().map_or(0, |failing| failing.attempts.min(3))),
                        prefers_near_replica: state.replica != Replica::Leader,
                    });
                }
            }
        }
        self.brokers.entry(broker).or_default().connections += 1;
        let client = self.client.clone();
        let events = self.sender.clone();
        let fetching = replies::fetch(client, broker, fetches, piece_ids, self.limits.silence, events);
        self.tasks.spawn_on(fetching, &self.runtime);
    }
}
